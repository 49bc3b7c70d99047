"""An interval for a quantity of which each item gives its own estimate, when most items, but not all, are unbiased.

It spans what the lowest and the highest majority of the items imply, and the interval that takes all items' biases as
random (the linking error). docs/conclusions.md has the steps. Leading axes hold any number of contrasts.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

_LEAST_UNIQUE_SHARE = 0.02  # of an item's sampling variance; the subtraction that gives it is itself noisy


class Implied(NamedTuple):
    """What each item implies, if it alone is unbiased."""

    values: np.ndarray  # (..., items)
    covariance: np.ndarray  # (..., items, items)
    df: np.ndarray | float = np.inf  # (...): of that covariance; infinite without clusters

    def variance_of(self, weights: np.ndarray) -> np.ndarray:
        """Of the sum with these weights (..., items)."""
        return np.vecdot(weights, (self.covariance @ weights[..., None])[..., 0])


class Interval(NamedTuple):
    estimate: np.ndarray
    low: np.ndarray
    high: np.ndarray
    lowest_majority: np.ndarray
    highest_majority: np.ndarray
    equal_low: np.ndarray  # the limits with all items taken as unbiased
    equal_high: np.ndarray


@dataclass(frozen=True)
class Majorities:
    implied: Implied
    sampling_level: float = 0.95  # above .95 to allow for many comparisons

    @cached_property
    def interval(self) -> Interval:
        (lowest, low), (highest, high) = self._outermost(-1), self._outermost(1)
        linking = np.maximum(1 / self._precisions.sum(-1) - 1 / (1 / self.unique_variances).sum(-1), 0)
        reach = np.hypot(self.quantile * self.equal_error, stdtrit(self.items - 1, 0.975) * np.sqrt(linking))
        return Interval(
            estimate=self._median,
            low=np.minimum(low, self.mean - reach),
            high=np.maximum(high, self.mean + reach),
            lowest_majority=lowest,
            highest_majority=highest,
            equal_low=self.equal - self.quantile * self.equal_error,
            equal_high=self.equal + self.quantile * self.equal_error,
        )

    @cached_property
    def bias_limits(self) -> np.ndarray:
        """(low / high, ...): how far from `equal` the unbiased majority could lie, whichever that is.

        Nothing is shrunk, since a bias too small to be seen in this sample is not thereby ruled out.
        """
        limits = []
        for side in (-1, 1):
            members = _ranks(-side * self.implied.values) < self.majority
            gap = _normalised(self._precisions * members) - self.equal_weights
            reach = self.quantile * np.sqrt(self.implied.variance_of(gap))
            limits.append(np.vecdot(gap, self.implied.values) + side * reach)
        return np.array(limits)

    @cached_property
    def departures(self) -> tuple[np.ndarray, np.ndarray]:
        """(..., items): each value minus the median, and the sampling variance of that."""
        of_median = np.pi / 2 / (1 / self.unique_variances).sum(-1, keepdims=True)
        return self.implied.values - self.interval.estimate[..., None], self.unique_variances + of_median

    def items_to_reach(self, bound: float | np.ndarray, side: int) -> np.ndarray:
        """The fewest items, all biased the same way, without which the rest could lie at `bound`.

        The bound is below the interval for `side` -1, and above it for 1. The interval already allows for a minority.
        """
        ranks = _ranks(-side * self.implied.values)
        needed = np.full(ranks.shape[:-1], self.items)
        for kept in range(1, self.majority):
            weights = _normalised((ranks < kept) / self.unique_variances)
            reach = self.quantile * np.sqrt(self.implied.variance_of(weights))
            needed[side * (np.vecdot(weights, self.implied.values) - bound) + reach >= 0] = self.items - kept
        return needed

    @property
    def items(self) -> int:
        return self.implied.values.shape[-1]

    @property
    def majority(self) -> int:
        return self.items // 2 + 1

    @property
    def quantile(self) -> np.ndarray:
        return np.asarray(stdtrit(self.implied.df, (1 + self.sampling_level) / 2))

    @cached_property
    def unique_variances(self) -> np.ndarray:
        """(..., items): without the error that all items share, which comes from the traits of the people sampled."""
        covariance = self.implied.covariance
        total = np.diagonal(covariance, axis1=-2, axis2=-1)
        pairs = (1 - np.eye(self.items)) / (total[..., :, None] * total[..., None, :])
        shared = (pairs * covariance).sum((-2, -1)) / pairs.sum((-2, -1))
        unique = total - shared[..., None]
        if np.isfinite(
            self.implied.df
        ).all():  # few clusters blur the shared error, and that noise cancels here (Grubbs, 1948)
            unique += 2 * (shared[..., None] - (pairs * covariance).sum(-1) / pairs.sum(-1))
        return np.maximum(unique, _LEAST_UNIQUE_SHARE * total)

    @cached_property
    def equal_weights(self) -> np.ndarray:
        """(..., items): the best ones if no item is biased."""
        return _normalised(1 / self.unique_variances)

    @cached_property
    def equal(self) -> np.ndarray:
        return np.vecdot(self.equal_weights, self.implied.values)

    @cached_property
    def equal_error(self) -> np.ndarray:
        return np.sqrt(self.implied.variance_of(self.equal_weights))

    @cached_property
    def spread(self) -> np.ndarray:
        """τ, the SD of the items' values beyond sampling error (DerSimonian & Laird, 1986)."""
        precisions = 1 / self.unique_variances
        scatter = np.vecdot(precisions, (self.implied.values - self.equal[..., None]) ** 2)
        per_unit = precisions.sum(-1) - np.vecdot(precisions, self.equal_weights)
        return np.sqrt(np.maximum(scatter - (self.items - 1), 0) / per_unit)

    @cached_property
    def mean(self) -> np.ndarray:
        """With the biases taken as random."""
        return np.vecdot(_normalised(self._precisions), self.implied.values)

    @cached_property
    def shrunken(self) -> np.ndarray:
        """(..., items): with the variance τ², so that noise alone spreads nothing."""
        return self.mean[..., None] + self._kept * (self.implied.values - self.mean[..., None])

    @cached_property
    def _median(self) -> np.ndarray:
        """Of the shrunken values, each standing at the centre of its weight, with straight lines between them."""
        order = np.argsort(self.shrunken, axis=-1)
        values = np.take_along_axis(self.shrunken, order, -1)
        weights = np.take_along_axis(_normalised(self._precisions), order, -1)
        centres = weights.cumsum(-1) - weights / 2
        return values[..., 0] + np.vecdot(np.clip((0.5 - centres[..., :-1]) / np.diff(centres), 0, 1), np.diff(values))

    @cached_property
    def _precisions(self) -> np.ndarray:
        return 1 / (self.unique_variances + self.spread[..., None] ** 2)

    @cached_property
    def _kept(self) -> np.ndarray:
        """(..., items): the share of its distance from the mean that shrinking leaves."""
        return self.spread[..., None] * np.sqrt(self._precisions)

    def _outermost(self, side: int) -> tuple[np.ndarray, np.ndarray]:
        """The estimate and the outer limit of the lowest (-1) or the highest (1) majority."""
        weights = _normalised(self._precisions * (_ranks(-side * self.shrunken) < self.majority))
        estimate, equal_variance = np.vecdot(weights, self.shrunken), self.equal_error**2
        # A majority has its own, larger error only as far as the items really differ.
        variance = equal_variance + np.vecdot(weights, self._kept) * (
            self.implied.variance_of(weights) - equal_variance
        )
        return estimate, estimate + side * self.quantile * np.sqrt(variance)


def _ranks(values: np.ndarray) -> np.ndarray:
    return np.argsort(np.argsort(values, axis=-1), axis=-1)


def _normalised(weights: np.ndarray) -> np.ndarray:
    return weights / weights.sum(-1, keepdims=True)
