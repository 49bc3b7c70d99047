"""The sandwich VBV: V inverts the Hessian within a model, and the meat B is the covariance of the summed scores.

The meat is an operator, since it is block diagonal only while no cluster holds people of two groups.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from mireport.models.inverse import Inverse, trace_of_product
from mireport.sample.people import People


class Traces(NamedTuple):
    """Of one model, or of an array of them. An estimator fills in those that it uses."""

    first: np.ndarray | float = 0.0  # tr VB, which scales the chi-square's mean (Satorra & Bentler, 1994)
    second: np.ndarray | float = 0.0  # tr (VB)², which scales its variance
    of_gamma_squared: np.ndarray | float = 0.0  # tr V D'Γ²D, which that variance also needs under DWLS


class Product(Protocol):
    """VB, of which only traces are needed."""

    @property
    def trace(self) -> float: ...

    @property
    def trace_of_square(self) -> float: ...


class Meat(Protocol):
    @property
    def blocks(self) -> np.ndarray:
        """(blocks, slots, slots): the diagonal blocks of B."""

    def __matmul__(self, columns: np.ndarray) -> np.ndarray:
        """B times columns (blocks, slots, n)."""

    def after(self, inverse: Inverse) -> Product:
        """VB."""

    def moments(self, free: Inverse, null: Inverse) -> tuple[float, float]:
        """tr M and tr M² for M = (V_free - V_null) B: the mean and half the variance of a difference test."""


@dataclass(frozen=True)
class BlockMeat:
    """Of groups that were sampled independently."""

    blocks: np.ndarray  # (blocks, slots, slots)

    def __matmul__(self, columns: np.ndarray) -> np.ndarray:
        return self.blocks @ columns

    def after(self, inverse: Inverse) -> Product:
        return inverse.reduce(self.blocks)

    def moments(self, free: Inverse, null: Inverse) -> tuple[float, float]:
        wide, narrow = self.after(free), self.after(null)
        square = wide.trace_of_square - 2 * null.trace_between(self.blocks, free) + narrow.trace_of_square
        return wide.trace - narrow.trace, square


@dataclass(frozen=True)
class ClusterMeat:
    """B = RR', with a column of R for each cluster. A cluster that spans groups links their blocks."""

    root: np.ndarray  # (blocks, slots, columns)

    @cached_property
    def blocks(self) -> np.ndarray:
        return self.root @ self.root.mT

    def __matmul__(self, columns: np.ndarray) -> np.ndarray:
        return self.root @ (self.root.mT @ columns).sum(axis=0)

    def after(self, inverse: Inverse) -> Product:
        return _SmallProduct((self.root.mT @ (inverse @ self.root)).sum(axis=0))

    def moments(self, free: Inverse, null: Inverse) -> tuple[float, float]:
        product = _SmallProduct((self.root.mT @ (free @ self.root - null @ self.root)).sum(axis=0))
        return product.trace, product.trace_of_square


@dataclass(frozen=True)
class _SmallProduct:
    matrix: np.ndarray  # R'VR, which has the nonzero eigenvalues of VRR'

    @property
    def trace(self) -> float:
        return float(self.matrix.trace())

    @property
    def trace_of_square(self) -> float:
        return float(trace_of_product(self.matrix, self.matrix))


def meat_of(scores: Sequence[np.ndarray], people: Sequence[People]) -> Meat:
    """From each block's scores (people, slots), under those people's design (Binder, 1983).

    Scores are weighted and totalled per cluster. Without strata, a block in C clusters is scaled by C / (C - 1), as in
    lavaan. With them, totals are centred within each stratum and scaled by its C / (C - 1); a stratum's only cluster
    is left uncentred, which is conservative.
    """
    weighted = [rows * group.weights[:, None] for rows, group in zip(scores, people, strict=True)]
    clusters = [group.design.cluster for group in people if group.design and group.design.cluster is not None]
    if not clusters:
        return BlockMeat(np.array([rows.T @ rows for rows in weighted]))
    strata = people[0].design.stratum_of_cluster if people[0].design else None
    count = max(cluster.max() for cluster in clusters) + 1 if strata is None else len(strata)
    totals = np.zeros((count, len(weighted), weighted[0].shape[1]))  # (clusters, blocks, slots)
    for block, (rows, cluster) in enumerate(zip(weighted, clusters, strict=True)):
        np.add.at(totals[:, block], cluster, rows)
    if strata is None:
        totals *= _small_sample(np.array([len(np.unique(cluster)) for cluster in clusters]))[:, None]
    else:
        sums, sizes = np.zeros((strata.max() + 1, *totals.shape[1:])), np.bincount(strata)[strata][:, None, None]
        np.add.at(sums, strata, totals)
        totals = (totals - sums[strata] / sizes * (sizes > 1)) * _small_sample(sizes)
    flat = totals.reshape(count, -1)
    if count > flat.shape[1]:  # a triangle with the same products keeps R'VR small
        flat = np.linalg.qr(flat).R
    return ClusterMeat(np.ascontiguousarray(flat.T).reshape(*totals.shape[1:], -1))


def _small_sample(clusters: np.ndarray) -> np.ndarray:
    return np.sqrt(clusters / np.maximum(clusters - 1, 1))


class Sandwich(Protocol):
    """At one full vector."""

    @property
    def hessian(self) -> np.ndarray:
        """(blocks, slots, slots): the observed information, or for least squares D'WD."""

    @property
    def meat(self) -> Meat: ...


@dataclass(frozen=True)
class LikelihoodSandwich:
    hessian: np.ndarray
    meat: Meat
