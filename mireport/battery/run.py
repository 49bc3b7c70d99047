"""The battery: every ladder and item test that a plan asks for, on one sample."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, cached_property

import numpy as np

from mireport.battery.fits import Fits
from mireport.battery.items import ItemTester
from mireport.battery.ladder import climb, fit_statistics
from mireport.battery.mends import choose_mends
from mireport.battery.methods import METHODS
from mireport.battery.plan import Plan
from mireport.battery.regressions import regression_tests
from mireport.battery.sample import Sample
from mireport.battery.statistics import Key, OfFit, OfTest, Statistics, blank, p_values
from mireport.models.fitting import Solution
from mireport.sample.responses import Responses

# Up to this many items, freezing the anchored tests' traces would change their error rate and save little.
_SHORT_SCALE = 6


def run_battery(responses: Responses, plan: Plan) -> "Battery":
    """Trial steps overflow now and then, and the optimiser takes that as its answer: NumPy need not warn."""
    _reuse_freed_memory()
    with np.errstate(all="ignore"):
        return Battery(Fits(Sample(responses, plan), plan, responses.scale))


@cache
def _reuse_freed_memory() -> None:
    """glibc hands large arrays back to the system and faults them in again, which costs a tenth of a small battery.

    Freeing one larger block raises the size from which it does so (mallopt(3), M_MMAP_THRESHOLD).
    """
    np.empty(30_000_000, np.uint8)


class Battery:
    """`statistics` has every test of the plan, NaN where it failed; of a mended scale, only the tests that decide."""

    def __init__(self, fits: Fits) -> None:
        plan, scale = fits.plan, fits.scale
        self.fits, self.plan, self.scale = fits, plan, scale
        self.statistics = Statistics()
        self.notes: dict[tuple[Key, int | None, int], str] = {}  # by key, item and place of the hypothesis
        self.anchored: Solution | None = None  # the structural method's model with only the anchors equal
        self.mends: tuple[tuple[int, int], ...] = ()
        for method in plan.methods:
            for factor in fits.parts(method):
                self._prepare(method, factor)
                with suppress(np.linalg.LinAlgError):  # what is singular stays failed, and the others go on
                    self._run(method, factor)
        if any(METHODS[method].joint for method in plan.methods):
            for factor, own in enumerate(fits.alone):
                self._take_over(factor, Battery(own).statistics)
        if plan.primary in plan.methods and METHODS[plan.primary].steps and not fits.mended:
            lowest = [fits.reliabilities(factor).min() for factor in range(len(scale.factors))]
            self.statistics.reliability = np.array(lowest)
        if plan.misfit_alpha or "anchored" in plan.baselines or fits.mended:
            with suppress(np.linalg.LinAlgError):
                self._check_base_model()

    def _step_keys(self, method: str, factor: int | None) -> Iterator[Key]:
        by_factor = METHODS[method].joint and method == self.plan.primary and len(self.scale.factors) > 1
        if METHODS[method].steps and not (self.fits.mended and (by_factor or method != self.plan.primary)):
            yield from (Key(method, estimator, factor) for estimator in self.plan.estimators(method))
        if by_factor:
            yield from (Key(method, METHODS[method].deciding, own) for own in range(len(self.scale.factors)))

    @cached_property
    def _checked_factors(self) -> list[int]:
        """In a mended battery, those with a mended item: a mend elsewhere says nothing of a factor."""
        added = set(self.scale.covariances) - set(self.fits.sample.responses.scale.covariances)
        factors = {self.scale.factor_of[item] for pair in added for item in pair}
        return sorted(factors) if self.fits.mended else list(range(len(self.scale.factors)))

    def _prepare(self, method: str, factor: int | None) -> None:
        steps = len(METHODS[method].steps)
        for key in self._step_keys(method, factor):
            self.statistics.fits[key], self.statistics.steps[key] = (
                blank(steps + 1, len(OfFit)),
                blank(steps, len(OfTest)),
            )
        for baseline in self.plan.baselines if method in self.plan.item_methods else ():
            for estimator in self.plan.item_estimators(method):
                key = Key(method, estimator, None, baseline)
                self.statistics.items.setdefault(key, blank(len(self.scale.items), 3, len(OfTest)))

    def _run(self, method: str, factor: int | None) -> None:
        with_fits = not self.fits.mended or self.plan.indices_decide
        for key in self._step_keys(method, factor):
            if key.factor in (None, *self._checked_factors) and (ladder := self.fits.ladder(method, key.factor)):
                fits, steps, notes = climb(ladder.estimator(key.estimator), ladder.solutions, with_fits)
                self.statistics.fits[key], self.statistics.steps[key] = fits, steps
                self.notes |= {(key, None, step): note for step, note in enumerate(notes) if note}
        if method in self.plan.item_methods and self.plan.baselines:
            self._test_items(method, factor)

    def _test_items(self, method: str, factor: int | None) -> None:
        members = list(range(len(self.scale.items)) if factor is None else self.scale.members(factor))
        held: dict[str, Sequence[int]] = {}
        if "constrained" in self.plan.baselines:
            held["constrained"] = range(len(members))
        if "anchored" in self.plan.baselines and (anchors := self.fits.anchor_items):
            held["anchored"] = [place for place, item in enumerate(members) if item in anchors]
        if not held:
            return
        if method == "lor":
            for baseline, tests in regression_tests(self.fits.sample, held).items():
                self.statistics.items[Key(method, "ML", None, baseline)] = tests
        elif ladder := self.fits.ladder(method, factor):
            tester, names = ItemTester(ladder), self.plan.item_estimators(method)
            for baseline, items in held.items():
                base = tester.base(items)
                frozen = self.plan.simulated and (
                    baseline == "constrained" or len(members) > _SHORT_SCALE or self.fits.mended
                )
                results = tester.test(base, items, baseline, [ladder.estimator(name) for name in names], frozen)
                for name, (tests, notes) in zip(names, results, strict=True):
                    key = Key(method, name, None, baseline)
                    tests[[self.scale.factor_of[item] not in self._checked_factors for item in members]] = np.nan
                    self.statistics.items[key][members] = tests
                    self.notes |= {(key, members[item], hypothesis): note for (item, hypothesis), note in notes.items()}
                if (method, baseline) == (self.plan.structural, "anchored"):
                    self.anchored = base

    def _take_over(self, factor: int, theirs: Statistics) -> None:
        own = self.statistics
        for key in own.steps.keys() & {key._replace(factor=factor) for key in theirs.steps}:
            own.fits[key], own.steps[key] = (table[key._replace(factor=None)] for table in (theirs.fits, theirs.steps))
        for key, tests in theirs.items.items():
            own.items[key][list(self.scale.members(factor))] = tests

    def _check_base_model(self) -> None:
        if "anchored" in self.plan.baselines and self.plan.anchors is None and self.fits.anchors:
            self.statistics.disputed = self.fits.anchors.disputed.astype(float)
        if not self.fits.base:
            return
        self.statistics.base_fit = fit_statistics(self.fits.base[0], [self.fits.base[1]])[0]
        if p_values(self.statistics.base_fit) < self.plan.misfit_alpha and self.fits.scores:
            self.mends = choose_mends(self.fits.scores, len(self.scale.items), self.plan.misfit_alpha)
        if self.mends:
            scale = replace(self.scale, covariances=self.scale.covariances + self.mends)
            self.statistics.mended = Battery(Fits(self.fits.sample, self.plan.for_mended(), scale)).statistics
