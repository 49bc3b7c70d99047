"""The sampling covariance of thresholds and polychoric correlations, as standard errors and the correlations Γ."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mireport.models.sandwich import LinkedMeat


@dataclass(frozen=True)
class Sampling:
    """The statistics are the thresholds that are kept, then the correlations. One without information has 0 in all.

    Γ is by far the largest array, so leaving out thresholds copies only the rows of those that stay. Under clusters
    the standard errors are still those of people drawn one by one, so that Γ's diagonal holds the design effects.
    """

    all_weights: np.ndarray  # (blocks, all statistics): 1 / standard error
    all_gamma: np.ndarray  # (blocks, all statistics, all statistics)
    thresholds: np.ndarray  # (all thresholds,): whether each is kept
    all_linked: LinkedMeat | None = None  # Γ of all blocks together, where clusters or strata span them
    clustered: bool = False

    def with_thresholds(self, kept: np.ndarray) -> "Sampling":
        return replace(self, thresholds=kept)

    @cached_property
    def kept(self) -> np.ndarray:
        """Places among all statistics."""
        return np.append(np.flatnonzero(self.thresholds), np.arange(len(self.thresholds), self.all_weights.shape[1]))

    @cached_property
    def weights(self) -> np.ndarray:
        return self.all_weights[:, self.kept]

    @property
    def gamma(self) -> np.ndarray:
        """A new copy, if some thresholds are left out."""
        return self.all_gamma if self.thresholds.all() else self.all_gamma.take(self.kept, 1).take(self.kept, 2)

    @cached_property
    def gamma_of_cuts(self) -> np.ndarray:
        """(blocks, thresholds, statistics)."""
        rows = self.all_gamma[:, : len(self.thresholds)]
        return rows if self.thresholds.all() else rows.compress(self.thresholds, 1).take(self.kept, 2)

    @property
    def gamma_of_pairs(self) -> np.ndarray:
        return self.all_gamma[:, len(self.thresholds) :, len(self.thresholds) :]

    @cached_property
    def linked(self) -> LinkedMeat | None:
        if self.all_linked is None or self.thresholds.all():
            return self.all_linked
        return self.all_linked.transformed(lambda columns: columns[:, self.kept])

    @cached_property
    def linked_squared(self) -> LinkedMeat | None:
        return self.linked and self.linked.squared

    def trace(self, pairs_only: bool = False) -> float:
        """Of Γ, or of the correlations' part of it."""
        diagonal = np.einsum("bii->bi", self.all_gamma) if self.clustered else self.all_weights > 0
        return float(diagonal[:, slice(len(self.thresholds), None) if pairs_only else self.kept].sum(dtype=float))

    def trace_of_square(self, pairs_only: bool = False) -> float:
        if self.linked:
            first = np.count_nonzero(self.thresholds) * pairs_only
            return self.linked.transformed(lambda columns: columns[:, first:]).trace_of_square
        gamma = self.gamma_of_pairs if pairs_only else self.gamma
        return float(np.vecdot(gamma, gamma).sum(dtype=float))

    def gamma_times(self, columns: np.ndarray) -> np.ndarray:
        """Of columns (blocks, statistics, n), in Γ's precision."""
        columns, cuts = columns.astype(self.all_gamma.dtype, copy=False), self.gamma_of_cuts.shape[1]
        if self.thresholds.all():
            return self.all_gamma @ columns
        of_pairs = self.gamma_of_pairs @ columns[:, cuts:]
        of_pairs += self.gamma_of_cuts[:, :, cuts:].mT @ columns[:, :cuts]
        return np.concatenate([self.gamma_of_cuts @ columns, of_pairs], axis=1)

    def sds_under(self, weights: np.ndarray) -> np.ndarray:
        """The standard errors of the statistics times these weights."""
        return np.divide(weights, self.weights, out=np.zeros_like(weights), where=self.weights > 0)
