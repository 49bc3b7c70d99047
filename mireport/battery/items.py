"""Each item's tests of its loading, its location and both, against a baseline of other items held equal."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from mireport.battery.ladder import Ladder, compare, fit_statistics
from mireport.battery.methods import hold
from mireport.battery.statistics import OfFit, OfTest, blank
from mireport.models.estimators import Estimator, raw_difference
from mireport.models.fitting import Solution, fit_models
from mireport.models.inverse import Inverse
from mireport.models.marginal import Marginal
from mireport.models.parameters import marked
from mireport.models.refits import Refits, State

# The (null, freer) states of the tests of loadings, locations and both.
COMPARISONS = {
    "constrained": ((State.EQUAL, State.L), (State.EQUAL, State.T), (State.EQUAL, State.LT)),
    "anchored": ((State.T, State.LT), (State.EQUAL, State.T), (State.EQUAL, State.LT)),
}
_ELEMENTS = 4_000_000  # of the low-rank columns of the items refitted together

Notes = dict[tuple[int, int], str]  # by item and hypothesis


class ItemTester:
    """The item tests of one ladder, whose scalar model is the constrained baseline."""

    def __init__(self, ladder: Ladder) -> None:
        self._ladder, self._scalar = ladder, ladder.solutions[2]
        self._objective, self._layout = ladder.objective, ladder.objective.layout
        # The marginal likelihood's curvature is costly, so one serves both baselines. An item model moves its item
        # from the scalar estimates toward the configural ones, and the curvature halfway makes the best single step.
        self._curvature = None
        self._constrained: tuple[tuple, Refits] | None = None  # serves again where every item is an anchor
        if isinstance(self._objective, Marginal):
            ends = [own.theta if own.converged else ladder.start for own in (ladder.solutions[0], self._scalar)]
            self._curvature = self._objective.curvature(np.mean(ends, axis=0))

    def base(self, held: Sequence[int]) -> Solution:
        if len(held) == len(self._layout.scale.items):
            return self._scalar
        model = hold(self._layout.configural, held, held)
        if not self._scalar.converged:
            return self._ladder.fit([model])[0]
        curvature = self._scalar.tangent.bread if self._curvature is None else self._curvature
        return fit_models(self._objective, [model], self._scalar.theta, curvature)[0]

    def test(
        self, base: Solution, held: Sequence[int], baseline: str, estimators: Sequence[Estimator], frozen: bool
    ) -> list[tuple[np.ndarray, Notes]]:
        """Per estimator, (items, 3, OfTest). With `frozen`, every model's traces use the base model's tangent."""
        layout, comparisons = self._layout, COMPARISONS[baseline]
        results: list[tuple[np.ndarray, Notes]] = [
            (blank(len(layout.scale.items), 3, len(OfTest)), {}) for _ in estimators
        ]
        tested = np.flatnonzero(testable(layout.scale.factor_of, held))
        for tests, _ in results:
            tests[held_alone(layout.scale.factor_of, held), :, OfTest.DF] = 0
        if not base.usable or not len(tested):
            return results

        curvature = base.tangent.bread if self._curvature is None else self._curvature
        inverse = base.inverse if self._curvature is None else Inverse(base.model, curvature)
        # A scaled test with its own traces depends on the estimates, which settle more slowly than the minimum.
        precision, own_traces = self._objective.precision, not frozen and any(own.robust for own in estimators)
        tolerance = precision.tolerance if own_traces else precision.refit_tolerance
        wanted = marked(chain(*comparisons), len(State))
        per_item = base.theta.size * (layout.groups - 1) * layout.item_columns.shape[1]
        for items in np.array_split(tested, min(len(tested), 1 + len(tested) * per_item // _ELEMENTS)):
            request = items.tolist(), tolerance, base is self._scalar
            if self._constrained and self._constrained[0] == request:
                refits = self._constrained[1]
            else:
                refits = Refits(base, curvature, inverse, items, wanted, tolerance)
                self._constrained = (request, refits) if baseline == "constrained" else None
            for estimator, (tests, notes) in zip(estimators, results, strict=True):
                if frozen or not estimator.robust:
                    tests[items] = _from_one_tangent(estimator, base, refits, comparisons)
                    continue
                for place, item in enumerate(items):
                    solutions = [refits.solution(place, state if wanted[state] else State.EQUAL) for state in State]
                    tests[item], own = compare(estimator, solutions, fit_statistics(estimator, solutions), comparisons)
                    notes.update({(int(item), hypothesis): note for hypothesis, note in enumerate(own) if note})
        return results


def testable(factor_of: Sequence[int], held: Sequence[int]) -> np.ndarray:
    """An item needs another item of its factor to be held equal."""
    is_held = marked(held, len(factor_of))
    return np.bincount(factor_of, is_held)[list(factor_of)] > is_held


def held_alone(factor_of: Sequence[int], held: Sequence[int]) -> np.ndarray:
    """A factor's only held item links the scales, and has nothing to test."""
    return marked(held, len(factor_of)) & ~testable(factor_of, held)


def _from_one_tangent(
    estimator: Estimator, base: Solution, refits: Refits, comparisons: Sequence[tuple[State, State]]
) -> np.ndarray:
    null, free = np.transpose(comparisons)
    traces, weights = np.zeros((*refits.values.shape, 3)), np.empty(0)
    if estimator.robust:
        traces = estimator.traces(base) + refits.frozen_traces(getattr(base.tangent, "second_meat", None))
        weights = refits.frozen_weights(null, free)
    fits = estimator.fit(refits.values, refits.n_parameters, traces)
    tests = blank(len(fits), len(comparisons), len(OfTest))
    df = tests[..., OfTest.DF] = refits.n_parameters[:, free] - refits.n_parameters[:, null]
    raw = raw_difference(refits.values[:, null], refits.values[:, free])
    tests[..., OfTest.STATISTIC], tests[..., OfTest.SKEW_DF] = estimator.from_weights(raw, df, weights)
    tests[..., OfTest.DELTA_RMSEA : OfTest.DELTA_R2] = (fits[:, null] - fits[:, free])[..., OfFit.RMSEA :]
    return tests
