"""Cumulative-logit regressions of many items on their scores, Models 0 to 3 (Swaminathan & Rogers, 1990).

In group g, P(Y <= k) = logistic(threshold_k - shift_g - slope_g x). Rows are sorted by group and answer, so that every
sum is a sum over segments.
"""

from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np

from mireport.models.inverse import Inverse
from mireport.models.optimize import Stack, descend
from mireport.models.parameters import Layout, Model, Role
from mireport.models.precision import Precision
from mireport.sample.responses import Scale

_ELEMENTS = 60_000  # of regressions times people at a time, which keeps them in the processor's cache
_ROUNDS = 4


def regression_logliks(
    answers: Sequence[np.ndarray], scores: Sequence[np.ndarray], group_of: np.ndarray, precision: Precision
) -> Iterator[np.ndarray]:
    """Of each regression's four models; NaN where one has no maximum.

    A regression has each person's category in `answers`, -1 for none, and their score in `scores`, NaN for none.
    """
    size = max(1, _ELEMENTS // len(group_of))
    for part in (slice(first, first + size) for first in range(0, len(answers), size)):
        yield from Regressions(np.array(answers[part]), np.array(scores[part]), group_of, precision).logliks()


@cache
def _models(groups: int, categories: int) -> tuple[Model, Model, Model]:
    layout = Layout(Scale(("",), ("",), (0,)), groups, False, ("threshold", "intercept", "loading"), (categories - 1,))
    common = layout.configural.assign(Role.EQUAL, "threshold").assign(Role.EQUAL, "loading")
    uniform = common.assign(Role.FOCAL, "intercept")
    return common, uniform, uniform.assign(Role.FREE, "loading")


class Regressions:
    def __init__(self, answers: np.ndarray, scores: np.ndarray, group_of: np.ndarray, precision: Precision) -> None:
        self._precision, self._groups = precision, int(group_of.max()) + 1
        usable, rows = (answers >= 0) & np.isfinite(scores), np.arange(len(answers))[:, None]
        width = self._width = max(int(answers.max()) + 1, 2)
        used = np.zeros((len(answers), width + 1), bool)
        used[rows, np.where(usable, answers, width)] = True
        if not used[:, :-1].all():  # a category can go with the rows that lack a score
            answers = (np.cumsum(used, axis=1) - 1)[rows, answers]
        self._categories = used[:, :-1].sum(axis=1)

        segments = self._groups * width + 1  # the last holds the unusable rows
        segment = np.where(usable, group_of * width + answers, segments - 1).astype(np.int16)
        self._lengths = np.bincount((segment + rows * segments).ravel(), minlength=rows.size * segments)
        self._lengths = self._lengths.reshape(-1, segments)
        self._counts = self._lengths[:, :-1].reshape(-1, self._groups, width)
        people = np.maximum(self._counts.sum((1, 2)), 1)[:, None]
        x = np.where(usable, scores, 0)
        x = (x - x.sum(axis=1, keepdims=True) / people) * usable
        x /= np.sqrt(np.vecdot(x, x)[:, None] / people)
        self._order = np.argsort(segment, axis=1, kind="stable") + rows * segment.shape[1]
        self._x = x.astype(precision.dtype_for(len(group_of) // self._groups)).take(self._order)

        self._models = _models(self._groups, width)
        layout = self._models[0].layout
        self._shift, self._slope = layout.slots["intercept"].start, layout.slots["loading"].start
        # Each category's upper and lower bound, as linear functions of the slots.
        self._upper, self._lower = np.eye(width, layout.size), np.eye(width, layout.size, -1)
        self._upper[:, self._shift] = self._lower[:, self._shift] = -1
        self._has_upper = (np.arange(width) < self._categories[:, None] - 1)[:, None, :]
        self._has_lower = ((np.arange(width) > 0) & (np.arange(width) < self._categories[:, None]))[:, None, :]

    def logliks(self) -> np.ndarray:
        totals = self._counts.sum(axis=1)
        shares = totals / totals.sum(axis=1, keepdims=True)
        logliks = [(totals * np.log(np.where(totals > 0, shares, 1))).sum(axis=1)]
        stack = Stack.at(self._start(shares), self.evaluate)
        curvature = None
        for model in self._models:
            stack.converged[:] = False
            for _ in range(_ROUNDS):
                if curvature is None:
                    curvature = self._curvature(stack.points)
                self._descend(stack, Inverse(model, curvature))
                if not len(stack.unfinished):
                    break
                curvature = None
            logliks.append(np.where(stack.converged, -stack.values, np.nan))
            if model is not self._models[-1]:
                stack = Stack.at(stack.points, self.evaluate)
            if model is self._models[0]:
                curvature = None

        separated = self._separated()
        logliks[2][separated.all(axis=1)] = np.nan
        logliks[3][separated.all(axis=1) | (separated.any(axis=1) & (self._categories == 2))] = np.nan
        lacking = (self._categories < 2) | (self._counts.sum(axis=2).min(axis=1) == 0)
        return np.where(lacking[:, None], np.nan, np.transpose(logliks))

    def evaluate(self, points: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        x, below, above, width = self._probabilities(points, rows)
        counts = self._counts[rows]
        logs, below_sum, above_sum, moment = self._sums(rows, np.log(below * above), below, above, x * (above - below))
        narrow = counts / np.expm1(width)
        values = -(logs + counts * np.log(-np.expm1(-width))).sum((1, 2))
        gradients = (below_sum - counts - narrow) @ self._upper + (counts - above_sum + narrow) @ self._lower
        gradients[..., self._slope] = moment.sum(axis=2)
        return values, gradients.reshape(points.shape)

    def scores(self, points: np.ndarray) -> np.ndarray:
        """(regressions, people, slots): the gradient of each person's log-likelihood, in their group's slots."""
        x, below, above, width = self._probabilities(points, np.arange(len(points)))
        regression, segment = np.divmod(
            np.repeat(np.arange(self._lengths.size), self._lengths.ravel()), len(self._lengths.T)
        )
        usable = segment < self._groups * self._width
        group, category = np.divmod(segment * usable, self._width)
        narrow = 1 / np.expm1(width[regression, group, category])
        ranked = (1 - below + narrow)[:, None] * self._upper[category]
        ranked -= (1 - above + narrow)[:, None] * self._lower[category]
        ranked[:, self._slope] = x * (below - above)
        scores = np.zeros_like(ranked)
        scores[self._order.ravel()[usable]] = ranked[usable]
        return scores.reshape(*self._order.shape, -1)

    def _probabilities(self, points: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, ...]:
        """Per person x, P(Y <= y) and P(Y >= y); per category the distance between its bounds."""
        theta, x, lengths = points.reshape(len(rows), self._groups, -1), self._x[rows], self._lengths[rows].ravel()
        upper = np.where(self._has_upper[rows], theta @ self._upper.T, np.inf)
        lower = np.where(self._has_lower[rows], theta @ self._lower.T, -np.inf)
        values = np.empty((3, *upper.shape), x.dtype)
        values[0], values[1], values[2] = theta[..., self._slope, None], np.exp(-upper), np.exp(lower)
        by_segment = np.zeros((3, len(rows), self._lengths.shape[1]), x.dtype)
        by_segment[..., :-1] = values.reshape(3, len(rows), -1)
        slope, below, above = by_segment.reshape(3, -1).repeat(lengths, axis=1)
        odds = np.exp(slope * x.ravel())
        return x.ravel(), 1 / (1 + below * odds), 1 / (1 + above / odds), upper - lower

    def _sums(self, rows: np.ndarray, *terms: np.ndarray, reduce: np.ufunc = np.add) -> np.ndarray:
        """(terms, regressions, groups, categories); 0 for an empty segment."""
        lengths = self._lengths[rows].ravel()
        filled = lengths > 0
        firsts = (np.cumsum(lengths) - lengths)[filled]
        sums = np.zeros((len(terms), len(lengths)))
        sums[:, filled] = [reduce.reduceat(term, firsts) for term in terms]
        return sums.reshape(len(terms), len(rows), -1)[..., :-1].reshape(len(terms), len(rows), self._groups, -1)

    def _curvature(self, points: np.ndarray) -> np.ndarray:
        rows = np.arange(len(points))
        x, below, above, width = self._probabilities(points, rows)
        upper, lower = below * (1 - below), above * (1 - above)
        in_upper, in_lower, upper_x, lower_x, in_slope = self._sums(
            rows, upper, lower, upper * x, lower * x, (upper + lower) * x * x
        )
        narrow = self._counts / (4 * np.sinh(width / 2) ** 2)
        parts = (self._upper, in_upper), (self._lower, in_lower), (self._upper - self._lower, narrow)
        curvature = np.sum([design.T @ (weights[..., None] * design) for design, weights in parts], axis=0)
        across = -(upper_x @ self._upper + lower_x @ self._lower)
        curvature[..., self._slope, :] = curvature[..., :, self._slope] = across
        curvature[..., self._slope, self._slope] = in_slope.sum(axis=2)
        # Thresholds that an item lacks have no gradient, and stay put.
        np.einsum("rgii->rgi", curvature)[..., : self._width - 1] += ~self._has_upper[..., :-1]
        return np.nan_to_num(curvature, posinf=0, neginf=0)

    def _descend(self, stack: Stack, inverse: Inverse) -> None:
        def precondition(gradients: np.ndarray, rows: np.ndarray) -> np.ndarray:
            columns = np.zeros(stack.points.shape)
            columns[rows] = gradients
            return (inverse @ columns.reshape(len(columns), self._groups, -1, 1)).reshape(columns.shape)[rows]

        precision = self._precision
        descend(stack, stack.unfinished, self.evaluate, precondition, precision.refit_tolerance, precision.noise)

    def _start(self, shares: np.ndarray) -> np.ndarray:
        """As if the score and a logistic latent answer had a linear regression."""
        rows = np.arange(len(shares))
        below = np.clip(np.cumsum(shares, axis=1), 1e-9, 1 - 1e-9)
        entropy = -(below * np.log(below) + (1 - below) * np.log1p(-below))
        latent = -np.diff(entropy, axis=1, prepend=0) / np.maximum(shares, 1e-9)  # its mean in each category
        totals = self._sums(rows, self._x.ravel())[0].sum(axis=1) / self._counts.sum((1, 2))[:, None]
        correlation = np.vecdot(totals, latent) / np.vecdot(shares, latent**2) * np.pi / np.sqrt(3)
        stretch = 1 / np.sqrt(1 - np.minimum(correlation**2, 0.85))
        theta = np.zeros((len(rows), self._groups, self._upper.shape[1]))
        theta[..., : self._width - 1] = (np.log(below / (1 - below))[:, :-1] * stretch[:, None])[:, None]
        theta[..., self._slope] = (1.75 * correlation * stretch)[:, None]
        return theta.reshape(len(rows), -1)

    def _separated(self) -> np.ndarray:
        """(regressions, groups): the score alone puts the answers in order, so that the slope has no bound."""
        rows, filled = np.arange(len(self._x)), self._counts > 0
        highest, lowest = self._sums(rows, self._x.ravel(), -self._x.ravel(), reduce=np.maximum)
        rising, falling = (
            (
                np.maximum.accumulate(np.where(filled, top, -np.inf), axis=2)[..., :-1]
                <= np.where(filled, -bottom, np.inf)[..., 1:]
            )
            for top, bottom in ((highest, lowest), (lowest, highest))
        )
        return np.logical_or(rising.all(axis=2), falling.all(axis=2))
