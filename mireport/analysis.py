"""One grouping from its answers to its decisions: the battery, the calibration, the rule and the partial model."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from mireport.battery.fits import Fits
from mireport.battery.methods import METHODS
from mireport.battery.partial import PartialSteps, fit_partial, partial_steps, search_partial
from mireport.battery.run import Battery, run_battery
from mireport.battery.statistics import Statistics, p_values
from mireport.calibration.design import Simulation, own_population, simulate_study, simulated_plan
from mireport.models.estimators import Estimator
from mireport.models.fitting import Solution
from mireport.planning import Choice
from mireport.sample.responses import Responses
from mireport.spec.schema import Spec
from mireport.verdicts.rule import Decision, Finding, Rule


@dataclass(frozen=True)
class Analysis:
    """All that the tables are made from."""

    spec: Spec
    responses: Responses
    choice: Choice
    battery: Battery
    simulation: Simulation | None
    ranked: Statistics  # the data's item tests, computed as those of the simulated samples were
    rule: Rule
    decision: Decision
    partial_steps: dict[int, PartialSteps]  # by factor, where anything was freed
    partial_models: list[Solution]  # partial metric and partial scalar, of all factors together; or empty

    @property
    def fits(self) -> Fits:
        return self.battery.fits

    @property
    def estimator(self) -> Estimator | None:
        """The structural method's, which serves the configural, anchored and partial models."""
        method = self.choice.plan.structural
        ladder = self.fits.ladder(method)
        return ladder.estimator(METHODS[method].deciding) if ladder else None

    @property
    def partial(self) -> Solution | None:
        return self.partial_models[1] if self.partial_models and self.partial_models[1].usable else None


def analyse(
    spec: Spec, responses: Responses, choice: Choice, jobs: int | None, advance: Callable[[], None]
) -> Analysis:
    plan, settings = choice.plan, spec.calibration
    battery = run_battery(responses, plan)
    simulation, ranked = None, battery.statistics
    if settings.replications and (population := own_population(battery, spec.criteria.alpha)):
        quick = simulated_plan(plan, tuple(settings.methods) if settings.methods else None)
        simulation = simulate_study(population, quick, settings.replications, settings.seed, jobs, advance)
        ranked = run_battery(responses, replace(quick, anchors=battery.fits.anchor_items, misfit_alpha=0)).statistics
    rule = Rule(plan, responses.scale, spec.criteria, simulation.null if simulation else None)
    decision = rule.decide(battery.statistics, ranked)
    steps, models = _partial_invariance(battery, choice, rule, decision)
    return Analysis(spec, responses, choice, battery, simulation, ranked, rule, decision, steps, models)


def _partial_invariance(
    battery: Battery, choice: Choice, rule: Rule, decision: Decision
) -> tuple[dict[int, PartialSteps], list[Solution]]:
    method, scale = METHODS[choice.plan.structural], battery.scale
    ladder = battery.fits.ladder(choice.plan.structural)
    if ladder is None or battery.fits.alone or choice.releases == ():
        return {}, []
    estimator = ladder.estimator(method.deciding)

    def rejects(tests: np.ndarray) -> np.ndarray:
        return rule.rejects(tests, method.item_hypotheses[:2])

    found = {}
    for factor in range(len(scale.factors)):
        members = scale.members(factor)
        if choice.releases is not None:
            own = [release for release in choice.releases if release.item in members]
            steps = partial_steps(ladder, estimator, members, own, rejects) if own else None
        elif decision.scale[factor] == Finding.VIOLATED and rule.deciding_family(factor):
            steps = search_partial(ladder, estimator, members, *_suspects(battery, rule, decision, factor), rejects)
        else:
            steps = None
        if steps:
            found[factor] = steps
    releases = [release for steps in found.values() for release in steps.releases]
    return found, fit_partial(ladder, range(len(scale.items)), releases) if found else []


def _suspects(
    battery: Battery, rule: Rule, decision: Decision, factor: int
) -> tuple[list[tuple[int, bool]], list[tuple[int, bool]]]:
    """(item, loading) pairs, the smallest p first: those flagged, and those significant only before correction."""
    alpha, members = rule.criteria.alpha, battery.scale.members(factor)
    tests = sorted(
        (p, item, place)
        for key, place in rule.deciding_family(factor)
        for item in members
        if (p := float(p_values(battery.statistics.items[key][item, place]))) < 1
    )
    flagged = [
        (item, place == 0)
        for _, item, place in tests
        if decision.items[item] == Finding.VIOLATED and decision.item_p[item, place] < alpha
    ]
    if (decision.items[list(members)] == Finding.DISPUTED).any():  # a search would only pick a side
        return flagged, []
    clear = (Finding.HOLDS, Finding.VIOLATED, Finding.BORDERLINE)
    doubted = [item for item in members if decision.items[item] in clear and item not in (rule.plan.anchors or ())]
    return flagged, [(item, place == 0) for p, item, place in tests if p < alpha and item in doubted]
