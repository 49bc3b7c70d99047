"""The battery: every ladder and item test that a plan asks for, on one sample."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import product

import numpy as np

from mireport.battery.conclusion import reference_intervals
from mireport.battery.covariances import choose_covariances
from mireport.battery.fits import Fits
from mireport.battery.items import ItemTester, Planted
from mireport.battery.ladder import climb, fit_statistics
from mireport.battery.methods import METHODS
from mireport.battery.pilots import Pilot, Pilots
from mireport.battery.plan import Plan
from mireport.battery.regressions import POOLED, fit_pooled
from mireport.battery.statistics import Key, OfFit, OfTest, Statistics, blank, p_values
from mireport.models.fitting import Solution
from mireport.models.identification import tested_items
from mireport.sample.responses import Responses, Scale


@dataclass
class Battery:
    """`statistics` has every test of the plan, NaN where it failed."""

    fits: Fits
    statistics: Statistics = field(default_factory=Statistics)
    # By key, item and place of the hypothesis.
    notes: dict[tuple[Key, int | None, int], str] = field(default_factory=dict)
    # By part, the linking method's model with only the anchors equal.
    anchored: dict[int | None, Solution] = field(default_factory=dict)
    added_covariances: tuple[tuple[int, int], ...] = ()  # the pairs of items that `statistics.mended` frees

    @property
    def plan(self) -> Plan:
        return self.fits.plan

    @property
    def scale(self) -> Scale:
        return self.fits.scale


def run_battery(
    responses: Responses, plan: Plan, pilots: Pilots | None = None, planted: Planted | None = None
) -> Battery:
    return battery_of(Fits(plan.summaries(responses, pilots), plan, responses.scale), planted)


def battery_of(fits: Fits, planted: Planted | None = None) -> Battery:
    """Trial steps overflow now and then, and the optimiser takes that as its answer: NumPy need not warn."""
    plan = fits.plan
    if fits.responses.designs and not plan.surveyed:
        raise ValueError("a sample with a survey design needs a plan for one")
    _reuse_freed_memory()
    with np.errstate(all="ignore"):
        battery = _run_tests(fits, planted)
        if any(METHODS[method].joint for method in plan.methods):
            for factor, alone in enumerate(fits.alone):
                _take_over(battery, factor, _run_tests(alone).statistics)
        if plan.primary in plan.wanted and plan.estimators(plan.primary):
            battery.statistics.intervals = reference_intervals(battery.fits)
        with suppress(np.linalg.LinAlgError):
            _mend(battery)
    return battery


def pilots_from(responses: Responses, plan: Plan) -> Pilots:
    """For the models whose curvature is costly. Anchors depend a little on the start, so theirs keeps its own."""
    fits, factors = Fits(plan.summaries(responses), plan, responses.scale), range(len(responses.scale.factors))
    solutions: dict[tuple[str, int | None], Solution] = {}
    with np.errstate(all="ignore"), suppress(np.linalg.LinAlgError):
        for name, factor in product(plan.methods, factors):
            if METHODS[name].item_tests:
                if plan.lor_score == "latent":
                    solutions[POOLED, factor] = fit_pooled(fits.summaries, factor)
            elif not METHODS[name].joint and name != plan.linking and (ladder := fits.ladder(name, factor)):
                solutions[name, factor] = ladder.solutions[-1]
        return {key: Pilot.of(solution) for key, solution in solutions.items() if solution.usable}
    return {}


@cache
def _reuse_freed_memory() -> None:
    """glibc hands large arrays back to the system and faults them in again, which costs a tenth of a small battery.

    Freeing one larger block raises the size from which it does so (mallopt(3), M_MMAP_THRESHOLD).
    """
    np.empty(30_000_000, np.uint8)


def _run_tests(fits: Fits, planted: Planted | None = None) -> Battery:
    """What is singular stays failed, and the rest goes on."""
    battery, plan, scale = Battery(fits), fits.plan, fits.scale
    statistics = battery.statistics
    for key in plan.step_keys(scale):
        steps = len(METHODS[key.method].on(scale, key.factor).steps)
        statistics.fits[key], statistics.steps[key] = blank(steps + 1, len(OfFit)), blank(steps, len(OfTest))
        with suppress(np.linalg.LinAlgError):
            _test_steps(battery, key)
    statistics.items = {key: blank(len(scale.items), 3, len(OfTest)) for key in plan.item_keys()}
    for method in plan.item_methods:
        for factor in fits.parts(method):
            with suppress(np.linalg.LinAlgError):
                _test_items(battery, method, factor, planted)
    if plan.scope.reliability and plan.primary in plan.wanted and plan.estimators(plan.primary):
        statistics.reliability = np.array([fits.reliabilities(factor).min() for factor in range(len(scale.traits))])
    if "anchored" in plan.baselines and plan.anchors is None and fits.anchors:
        statistics.disputed = fits.anchors.disputed.astype(float)
    if plan.judges_fit and (plan.scope.base_fit or plan.misfit_alpha or "anchored" in plan.baselines) and fits.base:
        with suppress(np.linalg.LinAlgError):
            statistics.base_fit = fit_statistics(fits.base.estimator, [fits.base.solution])[0]
    return battery


def _test_steps(battery: Battery, key: Key) -> None:
    scope, statistics = battery.plan.scope, battery.statistics
    if (key.factor is None or scope.covers(key.factor)) and (ladder := battery.fits.ladder(key.method, key.factor)):
        tested = key.factor if METHODS[key.method].joint else None
        climbed = climb(ladder.estimator(key.estimator), ladder.solutions, scope.fit_indices, tested)
        statistics.fits[key], statistics.steps[key] = climbed.fits, climbed.tests
        battery.notes |= {(key, None, step): note for step, note in enumerate(climbed.notes) if note}


def _test_items(battery: Battery, method: str, factor: int | None, planted: Planted | None) -> None:
    fits, plan, scale = battery.fits, battery.plan, battery.scale
    members = list(fits.items_of(factor))
    held, estimators = _held_by_baseline(fits, members), plan.wanted[method].items
    if not held:
        return

    def store(key: Key, tests: np.ndarray) -> None:
        tests[[not plan.scope.covers(scale.factor_of[item]) for item in members]] = np.nan
        battery.statistics.items[key][members] = tests

    if item_tests := METHODS[method].item_tests:
        (estimator,) = estimators
        for baseline, tests in item_tests(fits.summaries, held).items():
            store(Key(method, estimator, baseline=baseline), tests)
    elif ladder := (fits.first_order if METHODS[method].joint else fits).ladder(method, factor):
        # Fit indices seldom flag a biased item, and the deciding tests are needed of every item.
        brief = factor is not None and not METHODS[method].fit_indices and method != plan.item_decider(scale, factor)
        tester = ItemTester(ladder, planted if brief else None)
        for baseline, items in held.items():
            base = tester.base(items)
            results = tester.test(base, items, baseline, estimators, frozen=plan.freezes(baseline, len(members)))
            for estimator, (tests, notes) in results.items():
                store(key := Key(method, estimator, baseline=baseline), tests)
                battery.notes |= {(key, members[item], hypothesis): note for (item, hypothesis), note in notes.items()}
            if (method, baseline) == (plan.linking, "anchored") and not scale.second_order:
                battery.anchored[factor] = base


def _held_by_baseline(fits: Fits, members: Sequence[int]) -> dict[str, Sequence[int]]:
    """Places among `members`."""
    held: dict[str, Sequence[int]] = {}
    if "constrained" in fits.plan.baselines:
        held["constrained"] = range(len(members))
    if "anchored" in fits.plan.baselines and (anchors := fits.anchor_items):
        held["anchored"] = [place for place, item in enumerate(members) if item in anchors]
    return held


def _take_over(battery: Battery, factor: int, alone: Statistics) -> None:
    """A factor's tests from a battery on that factor alone."""
    statistics = battery.statistics
    for key in alone.steps:
        if (of_factor := key._replace(factor=factor)) in statistics.steps:
            statistics.fits[of_factor], statistics.steps[of_factor] = alone.fits[key], alone.steps[key]
    for key, tests in alone.items.items():
        statistics.items[key][list(battery.scale.members(factor))] = tests


def _mend(battery: Battery) -> None:
    """If the configural model is rejected, free a few residual covariances and test their factors again."""
    fits, plan, scale = battery.fits, battery.plan, battery.scale
    if not (p_values(battery.statistics.base_fit) < plan.misfit_alpha and fits.score_tests):
        return
    if added := choose_covariances(fits.score_tests, len(scale.items), plan.misfit_alpha):
        battery.added_covariances, plan = added, plan.for_mended(traits_with(scale, added))
        mended = Fits(fits.summaries, plan, replace(scale, covariances=scale.covariances + added))
        battery.statistics.mended = _run_tests(mended).statistics
        if mended.base and not mended.base.solution.proper:  # its fit mends nothing
            battery.statistics.mended.base_fit = blank(len(OfFit))


def traits_with(scale: Scale, pairs: Sequence[tuple[int, int]]) -> tuple[int, ...]:
    """Those whose steps hold an item of these pairs equal."""
    items = {item for pair in pairs for item in pair}
    return tuple(trait for trait in range(len(scale.traits)) if items & {*tested_items(scale, trait)})
