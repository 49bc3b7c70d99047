"""Weighted means of observed scores, with their variances under the survey design by linearisation."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mireport.models.clusters import Clusters
from mireport.sample.people import People, leverage_factor, variance_df


@dataclass(frozen=True)
class WeightedScores:
    values: np.ndarray  # (people,)
    people: People

    @classmethod
    def of(cls, values: np.ndarray, people: People) -> "WeightedScores":
        """Of those who have a value."""
        return cls(values[~np.isnan(values)], people.take(~np.isnan(values)))

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def mean(self) -> float:
        return float(self.people.weights @ self.values / len(self))

    @cached_property
    def deviations(self) -> np.ndarray:
        return self.values - self.mean

    @cached_property
    def variance(self) -> float:
        return self.people.weights @ self.deviations**2 / np.float64(len(self) - 1)

    @property
    def on_mean(self) -> np.ndarray:
        """Each person's influence, before weighting."""
        return self.deviations / len(self)

    @property
    def on_variance(self) -> np.ndarray:
        return (self.deviations**2 - self.people.weights @ self.deviations**2 / len(self)) / (len(self) - 1)

    @property
    def design_effect(self) -> float:
        """The mean's variance, over that in a simple random sample of as many people (Kish, 1965)."""
        variance = np.float64(Clusters([self.people]).variance_of_sum([self.on_mean]))
        return variance / (self.variance * (len(self) - 1) / len(self) ** 2)


def sampling_variance(groups: Sequence[WeightedScores], influences: Sequence[np.ndarray]) -> np.float64:
    """Of an estimate on which these groups' people have these influences."""
    people = [group.people for group in groups]
    return np.float64(Clusters(people).variance_of_sum(influences) * leverage_factor(people))


def df_of(groups: Sequence[WeightedScores]) -> float:
    return min(variance_df([group.people for group in groups]), sum(len(group) - 1 for group in groups))
