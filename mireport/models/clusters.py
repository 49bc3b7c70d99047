"""The sampling covariance of weighted sums over people, under the design by which they were drawn (Binder, 1983).

Values are weighted and totalled per cluster. Without strata, a block in C clusters is scaled by C / (C - 1), as in
lavaan. With them, totals are centred within each stratum and scaled by its C / (C - 1); a stratum's only cluster is
left uncentred, which is conservative. A cluster that holds none of the people has a total of 0.
"""

from collections.abc import Sequence
from functools import cached_property
from itertools import combinations

import numpy as np
from scipy.sparse import csc_array

from mireport.models.sandwich import BlockMeat, ClusterMeat, LinkedMeat, WholeMeat
from mireport.sample.people import People


class Clusters:
    """Of the people in each block. Without clusters, each person is one."""

    def __init__(self, people: Sequence[People]) -> None:
        designs = [group.design for group in people if group.design and group.design.cluster is not None]
        self._weights, self.clustered = [group.weights for group in people], bool(designs)
        self._strata = designs[0].stratum_of_cluster if designs else None
        self._stratum_sizes = np.zeros(0, int) if self._strata is None else np.bincount(self._strata)
        self._held: list[np.ndarray] = []  # per block, the clusters that hold any of its people
        self._summing: list[csc_array] = []  # per block (those clusters, people)
        for design, weights in zip(designs, self._weights, strict=False):
            assert design.cluster is not None
            held, place = np.unique(design.cluster, return_inverse=True)
            count = len(held) if self._strata is None else self._stratum_sizes[design.stratum]
            scaled = weights * np.sqrt(count / np.maximum(count - 1, 1))
            self._held.append(held)
            self._summing.append(csc_array((scaled, place, np.arange(len(place) + 1)), (len(held), len(place))))

    def meat(self, values: Sequence[np.ndarray]) -> BlockMeat | LinkedMeat:
        """From each block's unweighted values (people, n)."""
        return self.covariance([self.totals(block, own) for block, own in enumerate(values)])

    def variances(self, values: Sequence[np.ndarray]) -> np.ndarray:
        """(blocks, n)."""
        return np.einsum("bii->bi", self.meat(values).blocks)

    def variance_of_sum(self, values: Sequence[np.ndarray]) -> float:
        """Over all blocks, of one value per person."""
        return float((self.meat([own[:, None] for own in values]) @ np.ones((len(values), 1, 1))).sum())

    def totals(self, block: int, values: np.ndarray, first: int = 0) -> np.ndarray:
        """(clusters, n), of values (people, n) that start at the block's person `first`. Such parts add up."""
        rows = slice(first, first + len(values))
        if not self.clustered:
            return values * self._weights[block][rows, None]
        summing = self._summing[block]
        return (summing if len(values) == summing.shape[1] else summing[:, rows]) @ values

    def covariance(self, totals: Sequence[np.ndarray]) -> BlockMeat | LinkedMeat:
        if not self.linked:
            return BlockMeat(np.array([self._products(totals, block, block) for block in range(len(totals))]))
        blocks, size = len(totals), totals[0].shape[1]
        if len(self._involved) <= blocks * size / 2:
            return ClusterMeat(self._centred(totals))
        whole = np.zeros((blocks, size, blocks, size))
        for block in range(blocks):
            whole[block, :, block] = self._products(totals, block, block)
        for block, other in combinations(range(blocks), 2):
            whole[block, :, other] = self._products(totals, block, other)
            whole[other, :, block] = whole[block, :, other].T
        return WholeMeat(whole.reshape(blocks, size, -1))

    @property
    def count(self) -> int:
        """0 without clusters."""
        return len(self._involved) if self.clustered else 0

    @cached_property
    def linked(self) -> bool:
        """Whether a cluster or a stratum holds people of two blocks."""
        units = self._held if self._strata is None else [np.unique(self._strata[held]) for held in self._held]
        return len(units) > 1 and np.bincount(np.concatenate(units)).max() > 1

    @cached_property
    def _involved(self) -> np.ndarray:
        """The clusters whose centred totals are not all 0."""
        held = np.unique(np.concatenate(self._held))
        return held if self._strata is None else np.flatnonzero(np.isin(self._strata, self._strata[held]))

    def _centred(self, totals: Sequence[np.ndarray]) -> np.ndarray:
        """(blocks, n, clusters)."""
        root = np.zeros((len(totals), len(self._involved), totals[0].shape[1]))
        for block, own in enumerate(totals):
            root[block, np.searchsorted(self._involved, self._held[block])] = own
            if self._strata is not None:
                root[block] -= self._stratum_means(block, own)[self._strata[self._involved]]
        return np.ascontiguousarray(root.mT)

    def _products(self, totals: Sequence[np.ndarray], block: int, other: int) -> np.ndarray:
        """Σ (t - m)(t - m)' = Σ tt' - Σ C mm', with m the mean total of a stratum of C clusters."""
        left, right = totals[block], totals[other]
        if block == other:
            products = left.T @ left
        else:
            _, in_left, in_right = np.intersect1d(self._held[block], self._held[other], True, return_indices=True)
            products = left[in_left].T @ right[in_right]
        if self._strata is not None:
            products -= self._stratum_means(block, left).T * self._stratum_sizes @ self._stratum_means(other, right)
        return products

    def _stratum_means(self, block: int, totals: np.ndarray) -> np.ndarray:
        """(strata, n); 0 for a stratum of one cluster."""
        return self._averaging[block] @ totals

    @cached_property
    def _averaging(self) -> list[csc_array]:
        assert self._strata is not None
        sizes = self._stratum_sizes
        shares, strata = (sizes > 1) / np.maximum(sizes, 1), [self._strata[held] for held in self._held]
        return [csc_array((shares[own], own, np.arange(len(own) + 1)), (len(sizes), len(own))) for own in strata]
