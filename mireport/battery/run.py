"""The battery: every ladder and item test that a plan asks for, on one sample."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, cached_property

import numpy as np

from mireport.battery.anchors import Anchors, choose_anchors
from mireport.battery.items import ItemTester, regression_tests
from mireport.battery.ladder import Ladder, climb, fit_ladder, fit_statistics
from mireport.battery.mends import choose_mends
from mireport.battery.methods import METHODS
from mireport.battery.plan import Plan
from mireport.battery.sample import Sample
from mireport.battery.statistics import Key, OfFit, OfTest, Statistics, blank, p_values
from mireport.models.estimators import Estimator
from mireport.models.fitting import Solution
from mireport.models.modification import Scores, covariance_scores
from mireport.responses import Responses, Scale

# Up to this many items, freezing the anchored tests' traces would change their error rate and save little.
_SHORT_SCALE = 6


def run_battery(responses: Responses, plan: Plan) -> "Battery":
    """Trial steps overflow now and then, and the optimiser takes that as its answer: NumPy need not warn."""
    _reuse_freed_memory()
    with np.errstate(all="ignore"):
        return Battery(Sample(responses, plan), plan, responses.scale)


@cache
def _reuse_freed_memory() -> None:
    """glibc hands large arrays back to the system and faults them in again, which costs a tenth of a small battery.

    Freeing one larger block raises the size from which it does so (mallopt(3), M_MMAP_THRESHOLD).
    """
    np.empty(30_000_000, np.uint8)


class Battery:
    """`statistics` has every test of the plan, NaN where it failed. The rest is kept for the user's own data."""

    def __init__(self, sample: Sample, plan: Plan, scale: Scale) -> None:
        self.sample, self.plan, self.scale = sample, plan, scale
        self.statistics = Statistics()
        self.notes: dict[tuple[Key, int | None, int], str] = {}  # by key, item and place of the hypothesis
        self.anchored: Solution | None = None  # the structural method's model with only the anchors equal
        self.mends: tuple[tuple[int, int], ...] = ()
        self._mended = scale != sample.responses.scale  # then only the tests that decide are wanted
        self._ladders: dict[tuple[str, int | None], Ladder | None] = {}
        for method in plan.methods:
            for factor in self.parts(method):
                self._prepare(method, factor)
                with suppress(np.linalg.LinAlgError):  # what is singular stays failed, and the others go on
                    self._run(method, factor)
        for factor, battery in enumerate(self.alone):
            self._take_over(factor, battery)
        if plan.primary in plan.methods and METHODS[plan.primary].steps and not self._mended:
            lowest = [self.reliabilities(factor).min() for factor in range(len(scale.factors))]
            self.statistics.reliability = np.array(lowest)
        if plan.misfit_alpha or "anchored" in plan.baselines or self._mended:
            with suppress(np.linalg.LinAlgError):
                self._check_base_model()

    def parts(self, method: str) -> Sequence[int | None]:
        return [None] if METHODS[method].joint else range(len(self.scale.factors))

    def ladder(self, method: str, factor: int | None = None) -> Ladder | None:
        """None if the data do not even give the method a start."""
        if (method, factor) not in self._ladders:
            self._ladders[method, factor] = None
            with suppress(np.linalg.LinAlgError):
                if factor is None or not METHODS[method].joint:
                    self._ladders[method, factor] = fit_ladder(*self.sample.objective(method, self.scale, factor))
                elif whole := self.ladder(method):
                    self._ladders[method, factor] = whole.of_factor(factor)
        return self._ladders[method, factor]

    @cached_property
    def base(self) -> tuple[Estimator, Solution] | None:
        """The structural method's configural model, if it has a usable solution."""
        ladder = self.ladder(self.plan.structural)
        if ladder is None or not ladder.solutions[0].usable:
            return None
        return ladder.estimator(METHODS[self.plan.structural].deciding), ladder.solutions[0]

    @cached_property
    def alone(self) -> "list[Battery]":
        """Where the factors have no solution together, a battery for each, so that one does not condemn the rest."""
        if len(self.scale.factors) == 1 or self._mended or self.base:
            return []
        plan = self.plan.restricted(tuple(name for name in METHODS if METHODS[name].joint))
        batteries = []
        for factor in range(len(self.scale.factors)):
            members, responses = self.scale.members(factor), self.sample.responses.of_factor(factor)
            anchors = plan.anchors and tuple(place for place, item in enumerate(members) if item in plan.anchors)
            own = replace(plan, anchors=anchors, misfit_alpha=0)
            batteries.append(Battery(Sample(responses, own), own, responses.scale))
        return batteries

    def deciding_ladder(self, factor: int) -> Ladder | None:
        joint = METHODS[self.plan.primary].joint
        if joint and self.alone:
            return self.alone[factor].deciding_ladder(0)
        return self.ladder(self.plan.primary, None if joint and len(self.scale.factors) == 1 else factor)

    def reliabilities(self, factor: int) -> np.ndarray:
        """Per group, the maximal reliability that the deciding metric model implies; NaN without that model."""
        ladder = self.deciding_ladder(factor)
        metric = ladder.solutions[METHODS[self.plan.primary].models.index("metric")] if ladder else None
        if metric is None or not metric.converged:
            return blank(1)
        scale, names = metric.model.layout.scale, [self.scale.items[item] for item in self.scale.members(factor)]
        shares = metric.objective.residual_shares(metric.theta).reshape(-1, len(scale.items))
        signal = (1 / np.maximum(shares[:, [item in names for item in scale.items]], 0.01) - 1).sum(axis=1)
        return np.maximum(signal, 0) / (1 + np.abs(signal))

    @cached_property
    def anchors(self) -> Anchors | None:
        if self.alone:
            return Anchors.joined([own.anchors for own in self.alone], [len(own.scale.items) for own in self.alone])
        with suppress(np.linalg.LinAlgError):
            return choose_anchors(*self.base, self.plan.anchors) if self.base else None
        return None

    @cached_property
    def scores(self) -> Scores | None:
        with suppress(np.linalg.LinAlgError):
            return covariance_scores(*self.base) if self.base else None
        return None

    def _step_keys(self, method: str, factor: int | None) -> Iterator[Key]:
        by_factor = factor is None and method == self.plan.primary and len(self.scale.factors) > 1
        if METHODS[method].steps and not (self._mended and (by_factor or method != self.plan.primary)):
            yield from (Key(method, estimator, factor) for estimator in self.plan.estimators(method))
        if by_factor:
            yield from (Key(method, METHODS[method].deciding, own) for own in range(len(self.scale.factors)))

    @cached_property
    def checked_factors(self) -> list[int]:
        """In a mended battery, those with a mended item: a mend elsewhere says nothing of a factor."""
        added = set(self.scale.covariances) - set(self.sample.responses.scale.covariances)
        factors = {self.scale.factor_of[item] for pair in added for item in pair}
        return sorted(factors) if self._mended else list(range(len(self.scale.factors)))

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
        with_fits = not self._mended or self.plan.indices_decide
        for key in self._step_keys(method, factor):
            if key.factor in (None, *self.checked_factors) and (ladder := self.ladder(method, key.factor)):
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
        if "anchored" in self.plan.baselines and (
            anchors := self.plan.anchors or (self.anchors and self.anchors.items)
        ):
            held["anchored"] = [place for place, item in enumerate(members) if item in anchors]
        if method == "lor" and factor is not None and held:
            for baseline, tests in regression_tests(self.sample, factor, held).items():
                self.statistics.items[Key(method, "ML", None, baseline)][members] = tests
        elif method != "lor" and (ladder := self.ladder(method, factor)):
            tester, names = ItemTester(ladder), self.plan.item_estimators(method)
            for baseline, items in held.items():
                base = tester.base(items)
                frozen = self.plan.simulated and (
                    baseline == "constrained" or len(members) > _SHORT_SCALE or self._mended
                )
                results = tester.test(base, items, baseline, [ladder.estimator(name) for name in names], frozen)
                for name, (tests, notes) in zip(names, results, strict=True):
                    key = Key(method, name, None, baseline)
                    tests[[self.scale.factor_of[item] not in self.checked_factors for item in members]] = np.nan
                    self.statistics.items[key][members] = tests
                    self.notes |= {(key, members[item], hypothesis): note for (item, hypothesis), note in notes.items()}
                if (method, baseline) == (self.plan.structural, "anchored"):
                    self.anchored = base

    def _take_over(self, factor: int, battery: "Battery") -> None:
        own, theirs = self.statistics, battery.statistics
        for key in own.steps.keys() & {key._replace(factor=factor) for key in theirs.steps}:
            own.fits[key], own.steps[key] = (table[key._replace(factor=None)] for table in (theirs.fits, theirs.steps))
        for key, tests in theirs.items.items():
            own.items[key][list(self.scale.members(factor))] = tests

    def _check_base_model(self) -> None:
        if "anchored" in self.plan.baselines and self.plan.anchors is None and self.anchors:
            self.statistics.disputed = self.anchors.disputed.astype(float)
        if not self.base:
            return
        self.statistics.base_fit = fit_statistics(self.base[0], [self.base[1]])[0]
        if p_values(self.statistics.base_fit) < self.plan.misfit_alpha and self.scores:
            self.mends = choose_mends(self.scores, len(self.scale.items), self.plan.misfit_alpha)
        if self.mends:
            scale = replace(self.scale, covariances=self.scale.covariances + self.mends)
            self.statistics.mended = Battery(self.sample, self.plan.for_mended(), scale).statistics
