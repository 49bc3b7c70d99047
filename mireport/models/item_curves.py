"""How answers depend on a standard normal trait, for the marginal likelihood.

A person's log-likelihood at a node is their row of *features* times a column of a table. Parameters are
(blocks, models, item slots) with the trait standardised; tables are (blocks, nodes, models, features).
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.typing import DTypeLike
from scipy.special import erfcx, log_ndtr, ndtr

from mireport.models.parameters import Layout, marked
from mireport.models.polychoric import normal_density

# Takes the expected sums of the features at each node, and gives the log-likelihood's gradient in the parameters.
Gradient = Callable[[np.ndarray], np.ndarray]

_MILLS_SCALE = 0.25
_EM_STEPS = 25


class ItemCurves(ABC):
    layout: Layout
    feature_item: np.ndarray
    units: np.ndarray  # per item slot, the size of a change that matters
    inner_categories = np.empty(0, int)  # the features that lie between two thresholds

    @abstractmethod
    def features(self, answers: np.ndarray, dtype: DTypeLike) -> np.ndarray:
        """(people, features); all of an item's are 0 without an answer."""

    @abstractmethod
    def tabulate(self, parameters: np.ndarray, nodes: np.ndarray, table: np.ndarray) -> Gradient:
        """Fill the table with log-probabilities."""

    @abstractmethod
    def signal(self, parameters: np.ndarray) -> np.ndarray:
        """Per item, the variance that the trait explains over the residual variance."""

    @abstractmethod
    def possible(self, parameters: np.ndarray) -> np.ndarray:
        """Per model."""


class Graded(ItemCurves):
    """Samejima's (1969) graded response model. A feature is one category of one item."""

    def __init__(self, layout: Layout, logistic: bool) -> None:
        self.layout, self._logistic = layout, logistic
        self._categories = np.bincount(layout.location_variable) + 1
        self.feature_item = np.repeat(np.arange(layout.variables), self._categories)
        self._firsts = np.cumsum(self._categories) - self._categories
        self._is_first = marked(self._firsts, len(self.feature_item))
        self._has_cut = np.flatnonzero(~self._is_first[1:])  # all but the top categories
        self.inner_categories = self._has_cut[~self._is_first[self._has_cut]]
        self._same_item = np.diff(layout.location_variable) == 0
        self.units = np.ones(layout.slots["loading"].stop)

    def features(self, answers: np.ndarray, dtype: DTypeLike) -> np.ndarray:
        category = np.arange(len(self.feature_item)) - self._firsts[self.feature_item]
        return (answers.take(self.feature_item, axis=1) == category.astype(answers.dtype)).astype(dtype)

    def tabulate(self, parameters: np.ndarray, nodes: np.ndarray, table: np.ndarray) -> Gradient:
        blocks, models, dtype = *parameters.shape[:2], table.dtype
        lines = np.full((blocks, 2, models, len(self.feature_item)), 1e4, dtype)
        lines[:, 0][..., self._has_cut] = parameters[..., self.layout.slots["threshold"]]
        lines[:, 1] = parameters[..., self.layout.slots["loading"]].take(self.feature_item, -1)
        basis = np.array([nodes**0, -nodes], dtype)
        upper = (basis.T @ lines.reshape(blocks, 2, -1)).reshape(table.shape)  # each category's upper bound

        # Differences are taken between tails, which keeps small probabilities exact on both sides. An item's top
        # category has no upper tail, so it also serves as the lower bound of the next item's first.
        tail, density = self._tail(np.abs(upper))
        above = (upper > 0).astype(dtype)
        tail *= 1 - 2 * above
        probability = _steps(above)
        probability += self._is_first.astype(dtype)
        probability += _steps(tail)
        probability.clip(np.finfo(dtype).tiny ** 0.7, 1, out=probability)
        np.log(probability, out=table)

        def gradient(counts: np.ndarray) -> np.ndarray:
            ratio = (counts / probability).reshape(-1)
            pull = np.empty_like(ratio)
            np.subtract(ratio[:-1], ratio[1:], out=pull[:-1])
            pull[-1] = 0
            pull *= density.reshape(-1)
            sums = (basis @ pull.reshape(blocks, len(nodes), -1)).reshape(lines.shape).take(self._has_cut, -1)
            return np.concatenate([sums[:, 0], sums[:, 1] @ self.layout.location_owner], axis=-1, dtype=float)

        return gradient

    def _tail(self, distance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The probability beyond a distance from the centre, and the density there. Both stop short of underflow."""
        limit = -0.8 * float(np.log(np.finfo(distance.dtype).tiny))
        if self._logistic:
            odds = np.exp(-distance.clip(0, limit))
            tail = odds / (1 + odds)
            return tail, tail * (1 - tail)
        distance = distance.clip(0, (2 * limit) ** 0.5)
        density = normal_density(distance)
        return ndtr(-distance) if distance.dtype == np.float64 else _mills_ratio(distance) * density, density

    def signal(self, parameters: np.ndarray) -> np.ndarray:
        return parameters[..., self.layout.slots["loading"]] ** 2 / (2.5 if self._logistic else 1)

    def possible(self, parameters: np.ndarray) -> np.ndarray:
        cuts = parameters[..., self.layout.slots["threshold"]]
        return ((cuts[..., 1:] > cuts[..., :-1]) >= self._same_item).all(axis=(0, 2))


def _steps(values: np.ndarray) -> np.ndarray:
    """Each feature less the one before. The very first follows a top category, as every item's first does."""
    flat, steps = values.reshape(-1), np.empty_like(values)
    np.subtract(flat[1:], flat[:-1], out=steps.reshape(-1)[1:])
    steps.flat[0] = flat[0] - flat[-1]
    return steps


def _mills_ratio(distance: np.ndarray) -> np.ndarray:
    """The normal tail over the density, to float32's precision. SciPy's ndtr takes five times as long as this."""
    t = 1 / (1 + distance * _MILLS_SCALE)
    highest, *lower = _mills_polynomial()
    ratio = t * highest
    for coefficient in lower:
        ratio += coefficient
        ratio *= t
    return ratio


@cache
def _mills_polynomial() -> list[float]:
    def over_t(t: np.ndarray) -> np.ndarray:
        return erfcx((1 / t - 1) / _MILLS_SCALE / np.sqrt(2)) * np.sqrt(np.pi / 2) / t

    series = np.polynomial.Chebyshev.interpolate(over_t, 8, [1 / (1 + 12 * _MILLS_SCALE), 1])
    return series.convert(kind=np.polynomial.Polynomial).coef[::-1].tolist()


class Censored(ItemCurves):
    """Tobin's (1958) model. An item's five features: at the floor, at the ceiling, and inside 1, y and y²."""

    def __init__(self, layout: Layout, answers: np.ndarray, floor: bool, ceiling: bool) -> None:
        self.layout = layout
        self.feature_item = np.tile(np.arange(layout.variables), 5)
        self._ends = np.array([np.nanmin(answers, axis=0), np.nanmax(answers, axis=0)])
        self._censored = floor, ceiling
        self._centre, sd = np.nanmean(answers, axis=0), np.nanstd(answers, axis=0)
        self.units = np.concatenate([sd, sd, sd**2])

    def uncensor(self, answers: np.ndarray, theta: np.ndarray) -> np.ndarray:
        """Stretch a linear model's start to each item's normal distribution before censoring, found by EM."""
        floor, ceiling, inside, total, squares = np.split(self.features(answers, float).sum(axis=0), 5)
        outside, sides, ends = np.array([floor, ceiling]), np.array([[-1], [1]]), self._ends - self._centre
        mean, sd = np.zeros(len(inside)), self.units[: len(inside)]
        for _ in range(_EM_STEPS):
            beyond = sd * np.sqrt(2 / np.pi) / erfcx(sides * (ends - mean) / (sd * np.sqrt(2))) * sides
            first, second = mean + beyond, mean**2 + sd**2 + beyond * (mean + ends)  # a truncated normal's moments
            mean = (total + (outside * first).sum(axis=0)) / (floor + ceiling + inside)
            sd = np.sqrt((squares + (outside * second).sum(axis=0)) / (floor + ceiling + inside) - mean**2)
        slots, stretch, theta = self.layout.slots, sd / self.units[: len(inside)], theta.copy()
        theta[:, slots["intercept"]] = self._centre + mean + stretch * (theta[:, slots["intercept"]] - self._centre)
        theta[:, slots["loading"]] *= stretch
        theta[:, slots["residual"]] *= stretch**2
        return theta

    def features(self, answers: np.ndarray, dtype: DTypeLike) -> np.ndarray:
        floor, ceiling = ((answers == end) & used for end, used in zip(self._ends, self._censored, strict=True))
        inside = ~(floor | ceiling | np.isnan(answers))
        value = np.where(inside, answers - self._centre, 0)
        return np.hstack([floor, ceiling, inside, value, value**2], dtype=dtype)

    def tabulate(self, parameters: np.ndarray, nodes: np.ndarray, table: np.ndarray) -> Gradient:
        intercept, slope, variance = np.split(parameters[:, None], 3, axis=-1)
        mean, sd = intercept - self._centre + slope * nodes[:, None, None], np.sqrt(variance)
        low, high = self._ends - self._centre
        below, above = (low - mean) / sd, (mean - high) / sd
        log_below, log_above = log_ndtr(below), log_ndtr(above)
        inside = -(np.log(2 * np.pi * variance) + mean**2 / variance) / 2
        parts = np.broadcast_arrays(log_below, log_above, inside, mean / variance, -0.5 / variance)
        np.concatenate(parts, axis=-1, out=table, casting="same_kind")

        def gradient(counts: np.ndarray) -> np.ndarray:
            at_floor, at_ceiling, people, total, squares = np.split(counts, 5, axis=-1)
            down = at_floor * np.exp(-(below**2 + np.log(2 * np.pi)) / 2 - log_below)
            up = at_ceiling * np.exp(-(above**2 + np.log(2 * np.pi)) / 2 - log_above)
            in_mean = (up - down) / sd + (total - people * mean) / variance
            scatter = (squares - 2 * total * mean + people * mean**2) / variance
            in_variance = (scatter - people - down * below - up * above) / (2 * variance)
            return np.concatenate([in_mean, in_mean * nodes[:, None, None], in_variance], axis=-1).sum(axis=1)

        return gradient

    def signal(self, parameters: np.ndarray) -> np.ndarray:
        return parameters[..., self.layout.slots["loading"]] ** 2 / parameters[..., self.layout.slots["residual"]]

    def possible(self, parameters: np.ndarray) -> np.ndarray:
        return parameters[..., self.layout.slots["residual"]].min(axis=(0, 2)) > 0
