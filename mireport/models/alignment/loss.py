"""The alignment loss, its minima, and how the best one moves with the estimates.

With shift = a / s, the loadings' loss depends on the log SDs alone and the locations' on the shifts alone. So there are
two problems, each in one number x per group.
"""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike
from scipy.sparse import csr_array

from mireport.models.alignment.estimates import Estimates
from mireport.models.optimize import Stack, descend

# A local minimum rivals the best one when it adds less than this share of one group's part of the loss.
RIVAL_MARGIN = 0.05
_SAME_MINIMUM = 0.005  # in every group
# Where a group is tried, from its present place. A dip that competes is wide in proportion to its distance.
_MOVES = np.sinh(np.arange(-17, 18) / 4) / 10
_ROUNDS = 100
_DENSE_GROUPS = 40  # dense products are quicker for few groups, but grow with the cube
_ELEMENTS = 400_000  # of starts times pairs times columns at a time


class Minimum(NamedTuple):
    best: np.ndarray  # (groups,)
    influence: np.ndarray  # (groups, groups, estimates): the derivatives of each group's x in each group's estimates
    rivals: np.ndarray  # (minima, groups): those nearly as good


def _pairs(weights: np.ndarray, dtype: DTypeLike) -> tuple[Any, ...]:
    """The pairs' weights; the matrix from groups to pairs' gaps; and two back, weighted, with and without signs."""
    members = np.argwhere(np.tri(len(weights), k=-1, dtype=bool))
    of_pairs = weights[tuple(members.T)].astype(dtype)
    signs, starts = np.tile(np.array([1, -1], dtype), len(members)), np.arange(0, members.size + 1, 2)
    to_pairs = csr_array((signs, members.ravel(), starts), shape=(len(members), len(weights)))
    if len(weights) <= _DENSE_GROUPS:
        to_pairs = to_pairs.toarray()
    signed = to_pairs.T * of_pairs
    return of_pairs, to_pairs, signed, abs(signed)


class Loss(ABC):
    """Subject to `origin` · x = 0. A column is one aligned parameter."""

    def __init__(self, estimates: Estimates, column_weights: np.ndarray, origin: np.ndarray, epsilon: float) -> None:
        self._estimates, self._origin, self._epsilon = estimates, origin, epsilon
        self._column_weights = column_weights / column_weights.sum()
        group_weights = np.sqrt(estimates.shares) / np.sqrt(estimates.shares).mean()
        self._weights = np.outer(group_weights, group_weights) / len(origin)

    @abstractmethod
    def _aligned(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """At x (..., groups): the parameters (..., groups, columns), and their derivatives in their own group's x."""

    @abstractmethod
    def _gradient_changes(self, x: np.ndarray, response: np.ndarray, pull: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The gradient's derivatives in x (groups, groups) and in the estimates (groups, groups, estimates).

        `response` has those in the aligned parameters with their slopes held; `pull` has those in a group's own slopes.
        """

    def minimise(self, starts: np.ndarray) -> Minimum:
        """From the best of these starts' minima, single groups move to other minima of their own while that gains."""
        # A large ε makes the loss nearly quadratic, so the first start follows its one minimum as ε shrinks.
        starts = starts.copy()
        for smoother in (100, 10):
            starts[:1] = self._descend(starts[:1], smoother * self._epsilon, 1e-4, np.float32).points
        # Single precision tells the minima apart, and only the best few are then found exactly.
        found = self._descend(starts, self._epsilon, 1e-6, np.float32)
        points, losses = found.points, found.values
        while len(moved := self._other_dips(points[losses.argmin()])):
            found, lowest = self._descend(moved, self._epsilon, 1e-6, np.float32), losses.min()
            points, losses = np.vstack([points, found.points]), np.append(losses, found.values)
            if not found.values.min() < lowest * (1 - 1e-5):
                break
        margin = 1 + RIVAL_MARGIN * 2 / len(self._origin)  # a group is in 2 / G of the pairs
        near = points[losses <= losses.min() * margin]
        repeated = np.tril(np.abs(near[:, None] - near).max(axis=2) < _SAME_MINIMUM, -1).any(axis=1)
        exact = self._descend(near[~repeated], self._epsilon, 1e-13, np.float64)
        best, rivals = exact.points[exact.values.argmin()], exact.points[exact.values <= exact.values.min() * margin]
        return Minimum(best, self._influence(best), rivals)

    def _other_dips(self, x: np.ndarray) -> np.ndarray:
        """(points, groups): x with one group moved to another dip of the loss, as it lies with the others held."""
        held, tried = (self._aligned(at)[0].astype(np.float32) for at in (x, x + _MOVES[:, None]))
        weights = (self._weights * (1 - np.eye(len(x))))[..., None] * self._column_weights
        weights, profiles = weights.reshape(len(x), -1).astype(np.float32), np.empty(tried.shape[:2])
        for profile, values in zip(profiles, tried, strict=True):
            terms = values.repeat(len(x), axis=0).reshape(weights.shape) - held.ravel()
            terms *= terms
            terms += self._epsilon
            profile[:] = np.vecdot(np.sqrt(np.sqrt(terms, out=terms), out=terms), weights)
        dips = (profiles[1:-1] < profiles[:-2]) & (profiles[1:-1] < profiles[2:]) & (_MOVES[1:-1, None] != 0)
        move, group = np.nonzero(dips)
        return x + np.eye(len(x))[group] * _MOVES[move + 1, None]

    def _descend(self, starts: np.ndarray, epsilon: float, tolerance: float, dtype: DTypeLike) -> Stack:
        groups, stiffness = len(self._origin), np.empty(starts.shape)
        weights, to_pairs, signed, unsigned = _pairs(self._weights, dtype)
        at_once = 1 + _ELEMENTS // (len(weights) * len(self._column_weights))

        def evaluate(points: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            values, slopes = self._aligned(self._constrained(points))
            sums = np.empty((2, groups, *values.shape[::2]))
            losses = np.empty(values.shape[::2])
            for part in (slice(at, at + at_once) for at in range(0, len(points), at_once)):
                gaps = to_pairs @ values[part].swapaxes(0, 1).astype(dtype, order="C").reshape(groups, -1)
                smoothed = gaps * gaps
                smoothed += epsilon
                terms = np.sqrt(smoothed)
                losses[part] = (weights @ np.sqrt(terms, out=terms)).reshape(losses[part].shape)
                terms /= smoothed
                gaps *= terms
                sums[:, :, part] = np.reshape([signed @ gaps, unsigned @ terms], sums[:, :, part].shape)
            pull, firmness = sums.swapaxes(1, 2) * slopes
            # Half the curvature of the parabola that lies above the loss, which is about the loss's own at a minimum.
            stiffness[rows] = firmness * slopes @ self._column_weights / 4
            gradients = pull @ self._column_weights / 2
            return losses @ self._column_weights, gradients - self._origin * gradients.sum(axis=1, keepdims=True)

        stack, noise = Stack.at(starts.copy(), evaluate), 100 * float(np.finfo(dtype).eps)
        for _ in range(_ROUNDS):
            if not len(rows := stack.unfinished):
                break
            descend(stack, rows, evaluate, lambda gradients, rows: gradients / stiffness[rows], tolerance, noise)
        stack.points = self._constrained(stack.points)
        return stack

    def _constrained(self, points: np.ndarray) -> np.ndarray:
        return points - (points @ self._origin)[:, None]

    def _influence(self, x: np.ndarray) -> np.ndarray:
        """By the implicit function theorem."""
        values, slopes = self._aligned(x)
        gaps = values[:, None] - values
        smoothed = gaps**2 + self._epsilon
        terms = self._weights[..., None] * self._column_weights * np.sqrt(np.sqrt(smoothed)) / smoothed
        curvature = terms * (gaps**2 / 4 - self._epsilon / 2) / smoothed
        np.einsum("ggc->gc", curvature)[...] -= curvature.sum(axis=1)
        hessian, mixed = self._gradient_changes(x, slopes[:, None] * curvature, (terms * gaps).sum(axis=1) / 2)
        bordered = np.block([[hessian, self._origin[:, None]], [self._origin, np.zeros(1)]])
        try:
            inverse = np.linalg.inv(bordered)[: len(x), : len(x)]
        except np.linalg.LinAlgError:
            raise np.linalg.LinAlgError("the estimates do not determine an aligned solution") from None
        return -np.tensordot(inverse, mixed, axes=1)


class ScaleLoss(Loss):
    """Of the loadings, in the log SDs, which sum to 0."""

    def __init__(self, estimates: Estimates, epsilon: float) -> None:
        groups, items = estimates.loadings.shape
        super().__init__(estimates, np.ones(items), np.full(groups, 1 / groups), epsilon)

    def _aligned(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        values = self._estimates.loadings * np.exp(-x)[..., None]
        return values, -values

    def _gradient_changes(self, x: np.ndarray, response: np.ndarray, pull: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        np.einsum("ggc->gc", response)[...] -= pull
        in_loadings, in_locations = response * np.exp(-x)[:, None], np.zeros((len(x), *self._estimates.locations.shape))
        return -np.vecdot(in_loadings, self._estimates.loadings), np.dstack([in_loadings, in_locations])


class ShiftLoss(Loss):
    """Of the locations, in the shifts, of which the central group's is 0."""

    def __init__(self, estimates: Estimates, epsilon: float, central: int) -> None:
        super().__init__(estimates, estimates.averaging.sum(axis=1), np.eye(len(estimates.shares))[central], epsilon)
        self._slopes = -estimates.loadings[:, estimates.item_of]
        self._locations = estimates.locations - estimates.locations[central]  # so that single precision holds the gaps

    def _aligned(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self._locations + x[..., None] * self._slopes, self._slopes

    def _gradient_changes(self, x: np.ndarray, response: np.ndarray, pull: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        in_slopes = response * x[:, None]
        np.einsum("ggc->gc", in_slopes)[...] += pull
        return np.vecdot(response, self._slopes), np.dstack([-in_slopes @ self._estimates.membership, response])
