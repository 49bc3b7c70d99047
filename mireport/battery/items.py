"""Each item's tests of its loading, its location and both, against a baseline of other items held equal."""

from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np

from mireport.battery.ladder import Ladder, compare, fit_statistics
from mireport.battery.restrictions import held_alone, hold, testable
from mireport.battery.statistics import OfFit, OfTest, blank, p_values
from mireport.models.estimators import Estimator
from mireport.models.fitting import Solution, fit_models
from mireport.models.inverse import Inverse
from mireport.models.item_changes import State, item_models
from mireport.models.parameters import marked
from mireport.models.refits import Refits

# The (null, freer) states of the tests of loadings, locations and both.
COMPARISONS = {
    "constrained": ((State.EQUAL, State.L), (State.EQUAL, State.T), (State.EQUAL, State.LT)),
    "anchored": ((State.T, State.LT), (State.EQUAL, State.T), (State.EQUAL, State.LT)),
}
_ELEMENTS = 1_000_000  # of the matrices between the directions of the items that are refitted together
_NUMBERS = slice(OfTest.IMPROPER)  # of a test


class ItemResults(NamedTuple):
    tests: np.ndarray  # (items, loadings / location / both, OfTest)
    notes: dict[tuple[int, int], str]  # by item and hypothesis


class Planted(NamedTuple):
    """A simulated sample's bias. Power counts the biased items' tests, and whether any item is flagged."""

    items: tuple[int, ...]
    loadings: bool  # else thresholds or intercepts
    alpha: float

    def is_found(self, tests: np.ndarray, family: int) -> bool:
        """By its own test and that of both parameters, under any correction. `tests` is (items, 3, OfTest)."""
        return bool((p_values(tests[:, [0 if self.loadings else 1, 2]]) * family < self.alpha).any(axis=0).all())


class ItemTester:
    """The item tests of one ladder, whose scalar model is the constrained baseline.

    Once `planted` bias is found the other items could change no rate, and are left untested.
    """

    def __init__(self, ladder: Ladder, planted: Planted | None = None) -> None:
        self._planted = planted
        self._ladder, self._scalar = ladder, ladder.scalar
        self._objective, self._layout = ladder.objective, ladder.objective.layout
        self._constrained: tuple[tuple, Refits] | None = None  # serves again where every item is an anchor
        self._freed_alone: dict[int, np.ndarray] = {}  # by item, the move from the scalar estimates

    @cached_property
    def _halfway(self) -> np.ndarray:
        """A curvature for both baselines, where it is costly.

        An item model moves its item from the scalar estimates toward the configural ones, and the curvature halfway
        makes the best single step.
        """
        configural, scalar = self._ladder.configural, self._scalar
        near = scalar.theta if scalar.converged else self._ladder.start
        far = configural.on_scales_of(near) if configural.converged else near
        return self._objective.curvature((near + far) / 2)

    def base(self, held: Sequence[int]) -> Solution:
        if len(held) == len(self._layout.scale.items):
            return self._scalar
        model = hold(self._layout.configural, held, held)
        # A side factor bends toward a biased item in the scalar model, which is then a poor start.
        if not self._scalar.converged or self._layout.scale.cross_loadings:
            return self._ladder.fit([model])[0]
        if not self._objective.costly_curvature:
            return fit_models(self._objective, [model], self._scalar.theta, self._scalar.sandwich.hessian)[0]
        # What freeing each item alone did to the scalar model adds up to nearly this one.
        if moves := [move for item, move in self._freed_alone.items() if item not in held]:
            start = self._scalar.theta + np.sum(moves, axis=0).reshape(self._scalar.theta.shape)
            if (quick := fit_models(self._objective, [model], start, self._halfway)[0]).usable:
                return quick
        return fit_models(self._objective, [model], self._scalar.theta, self._halfway)[0]

    def test(
        self, base: Solution, held: Sequence[int], baseline: str, estimator_names: Sequence[str], frozen: bool
    ) -> dict[str, ItemResults]:
        """By estimator. With `frozen`, every model is scaled by the base model's sandwich."""
        layout, comparisons = self._layout, COMPARISONS[baseline]
        estimators = [self._ladder.estimator(name) for name in estimator_names]
        results = {name: ItemResults(blank(len(layout.scale.items), 3, len(OfTest)), {}) for name in estimator_names}
        tested = np.flatnonzero(testable(layout.scale, held, layout.asked))
        for result in results.values():
            result.tests[held_alone(layout.scale, held, layout.asked), :, OfTest.DF] = 0
        # The anchors were chosen from the configural model.
        improper = (base.improper_factors | self._ladder.configural.improper_factors)[list(layout.scale.factor_of)]
        for result in results.values():
            result.tests[..., OfTest.IMPROPER] = improper[:, None]
        if not base.usable or not len(tested):
            return results

        robust, precision = any(one.robust and one.own_fit for one in estimators), self._objective.precision
        # Scaling by the base model's sandwich is made from the refits' curvature, which then has to be its Hessian.
        by_base = any(one.robust and (frozen or not one.own_fit) for one in estimators)
        borrowed = self._objective.costly_curvature and not by_base
        curvature = self._halfway if borrowed else base.sandwich.hessian
        inverse = Inverse(base.model, curvature) if borrowed else base.inverse
        # A test scaled by its own sandwich depends on the estimates, which settle more slowly than the minimum.
        tolerance = precision.tolerance if robust and not frozen else precision.refit_tolerance
        wanted = tuple(sorted({*chain(*comparisons)}))
        per_item = ((layout.groups - 1) * layout.item_columns.shape[1]) ** 2 + base.theta.size * len(State)
        for items in self._batches(tested, per_item, results.values()):
            request = items.tolist(), tolerance, borrowed, base is self._scalar
            if self._constrained and self._constrained[0] == request:
                refits = self._constrained[1]
            else:
                refits = Refits(base, curvature, inverse, item_models(base.model, tuple(request[0]), wanted), tolerance)
                self._constrained = (request, refits) if baseline == "constrained" else None
            if baseline == "constrained" and self._objective.costly_curvature:
                fitted, moves = np.isfinite(refits.values[:, State.LT]), refits.points[:, State.LT] - base.theta.ravel()
                self._freed_alone |= zip(items[fitted].tolist(), moves[fitted], strict=True)
            for estimator in estimators:
                tests, notes = results[estimator.name]
                if frozen or not estimator.robust or not estimator.own_fit:
                    tests[items, :, _NUMBERS] = _with_base_sandwich(estimator, base, refits, comparisons)[..., _NUMBERS]
                    continue
                for place, item in enumerate(items.tolist()):
                    solutions = [refits.solution(place, state) for state in State]
                    fits = fit_statistics(estimator, solutions)
                    compared, remarks = compare(estimator, solutions, fits, comparisons)
                    tests[item, :, _NUMBERS] = compared[:, _NUMBERS]
                    notes.update({(item, hypothesis): note for hypothesis, note in enumerate(remarks) if note})
        return results

    def _batches(self, tested: np.ndarray, per_item: int, results: Collection[ItemResults]) -> Iterator[np.ndarray]:
        """Of items to refit together. `results` fill up as these are tested."""
        planted = self._planted
        first = marked(self._ladder.places(planted.items) if planted else (), len(self._layout.scale.items))[tested]
        for items in (tested[first], tested[~first]):
            if len(items):
                yield from np.array_split(items, min(len(items), 1 + len(items) * per_item // _ELEMENTS))
            if planted and all(planted.is_found(result.tests, len(tested)) for result in results):
                return


def _with_base_sandwich(
    estimator: Estimator, base: Solution, refits: Refits, comparisons: Sequence[tuple[State, State]]
) -> np.ndarray:
    null, free = np.transpose(comparisons)
    tests = blank(len(refits.values), len(comparisons), len(OfTest))
    tests[..., OfTest.DF] = refits.models.df(null, free)
    tests[..., OfTest.STATISTIC] = estimator.item_statistics(base, refits, null, free)
    if estimator.own_fit:
        fits = estimator.fit(refits.values, refits.models.n_parameters, estimator.frozen_traces(base, refits))
        tests[..., OfTest.DELTA_RMSEA : OfTest.DELTA_R2] = (fits[:, null] - fits[:, free])[..., OfFit.RMSEA :]
    return tests
