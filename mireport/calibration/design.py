"""The samples that calibrate a study: invariant ones, and ones with each of four violations."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from mireport.battery.ladder import fit_statistics
from mireport.battery.methods import usual_method
from mireport.battery.plan import Plan
from mireport.battery.run import Battery
from mireport.battery.statistics import OfFit, Statistics, p_values
from mireport.calibration.population import Population, population_of
from mireport.calibration.replicate import Draw, replicate
from mireport.sample.responses import Scale

BIASED_SHARE = 0.2
POWER_SHARE = 5  # null replications for each one of a violation


class Violation(NamedTuple):
    kind: str  # loadings or thresholds
    size: str
    amount: float


VIOLATIONS = (
    Violation("loadings", "small", 0.1),
    Violation("loadings", "large", 0.2),
    Violation("thresholds", "small", 0.25),
    Violation("thresholds", "large", 0.5),
)


@dataclass(frozen=True)
class Simulation:
    plan: Plan
    null: Statistics
    violated: dict[Violation, Statistics]
    biased: np.ndarray  # (replications of a violation, items)


def replications_in_all(replications: int) -> int:
    return replications + len(VIOLATIONS) * (replications // POWER_SHARE)


def simulated_plan(plan: Plan, methods: tuple[str, ...] | None) -> Plan:
    """The primary ladder is always calibrated. A graded model's MLR is left out unless it was asked for."""
    named = (plan.primary, *(methods or ()))
    chosen = plan.restricted(named if methods else (*named, "ccfa", "grm", "lor", *plan.item_methods))
    graded = {"grm", "grm-logit"} - set(named)
    return chosen.only_deciding(graded).for_simulation()


def own_population(battery: Battery, alpha: float) -> Population | None:
    """None if the scalar model has no solution. Ordinal answers are simulated as such whatever the primary method."""
    responses = battery.fits.responses
    method = usual_method(responses.scale.ordinal)
    ladder = battery.fits.ladder(method)
    if ladder is None or not ladder.scalar.usable:
        return None
    estimator, configural = ladder.estimator(battery.plan.deciding(method)), ladder.configural
    fit = fit_statistics(estimator, [configural])[0]
    # Shrunk so that sampling noise alone adds no misfit.
    kept = np.sqrt(max(1 - fit[OfFit.DF] / fit[OfFit.CHISQ], 0)) if p_values(fit) < alpha else 0.0
    return population_of(responses, estimator, ladder.scalar, configural, kept)


def simulate_study(
    population: Population, plan: Plan, replications: int, seed: int, jobs: int | None, advance: Callable[[], None]
) -> Simulation:
    each = replications // POWER_SHARE
    biased = np.array([_biased_items(population.scale, turn) for turn in range(each)], bool)
    focal_groups = len(population.groups) - 1

    @cache
    def violate(violation: Violation, group: int, items: tuple[int, ...]) -> Population:
        if violation.kind == "loadings":
            return population.with_loadings_changed(group, list(items), -violation.amount)
        return population.with_thresholds_shifted(group, list(items), violation.amount)

    draws = [Draw(population, (0, turn)) for turn in range(replications)]
    for condition, violation in enumerate(VIOLATIONS, start=1):
        for turn, items in enumerate(biased):
            # The extra step after each round keeps a group from always meeting the same items.
            group = 1 + (turn + turn // focal_groups) % focal_groups
            draws.append(Draw(violate(violation, group, tuple(np.flatnonzero(items).tolist())), (condition, turn)))
    runs = []
    for statistics in replicate(draws, plan, seed, jobs):
        runs.append(statistics)
        advance()
    violated = {
        violation: Statistics.stack(runs[replications + place * each :][:each])
        for place, violation in enumerate(VIOLATIONS if each else ())
    }
    return Simulation(plan, Statistics.stack(runs[:replications]), violated, biased)


def _biased_items(scale: Scale, turn: int) -> np.ndarray:
    """A fifth of each factor's items, at least one, moving on by one item each turn."""
    biased = np.zeros(len(scale.items), bool)
    for factor in range(len(scale.factors)):
        members = np.array(scale.members(factor))
        count = max(1, round(BIASED_SHARE * len(members)))
        biased[members[(turn + np.arange(count) * len(members) // count) % len(members)]] = True
    return biased
