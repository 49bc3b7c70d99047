"""The sandwich VBV: V inverts the Hessian within a model, and the meat B is the covariance of the summed scores.

The meat is an operator, since it is block diagonal only while no cluster holds people of two groups.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np
from scipy.linalg.lapack import dpstrf

from mireport.models.indices import PowerSums
from mireport.models.inverse import BlocksAndLowRank, Inverse, inner, trace_of_product

Transform = Callable[[np.ndarray], np.ndarray]  # L times columns (blocks, slots, n), block by block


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

    def moments(self, change: BlocksAndLowRank) -> PowerSums:
        """tr M and tr M² for M = (V_free - V_null) B: the mean and half the variance of a difference test."""


@dataclass(frozen=True)
class BlockMeat:
    """Of groups that were sampled independently."""

    blocks: np.ndarray  # (blocks, slots, slots)

    def __matmul__(self, columns: np.ndarray) -> np.ndarray:
        return self.blocks @ columns

    def after(self, inverse: Inverse) -> Product:
        return inverse.reduce(self.blocks)

    def moments(self, change: BlocksAndLowRank) -> PowerSums:
        through = self.blocks @ change.basis
        shared = change.core @ inner(change.basis, through)
        first, second = shared.trace(), trace_of_product(shared, shared)
        if change.blocks is None:
            return PowerSums(first, second)
        local = change.blocks @ self.blocks
        cross = np.vdot(change.core, inner(through, change.blocks @ through))
        return PowerSums(first + np.einsum("bii->", local), second + 2 * cross + np.einsum("bij,bji->", local, local))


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
        return _RootProduct(inverse @ self.root, self.root)

    def moments(self, change: BlocksAndLowRank) -> PowerSums:
        product = _RootProduct(change @ self.root, self.root)
        return PowerSums(product.trace, product.trace_of_square)

    def transformed(self, linear: Transform) -> "ClusterMeat":
        """LBL'."""
        return ClusterMeat(linear(self.root))

    @property
    def squared(self) -> "ClusterMeat":
        flat = self.root.reshape(-1, self.root.shape[-1])
        return ClusterMeat(self.root @ root_of(flat.T @ flat))

    @property
    def trace_of_square(self) -> float:
        return _RootProduct(self.root, self.root).trace_of_square


@dataclass(frozen=True)
class WholeMeat:
    """B itself, where so many clusters span the groups that R would be larger."""

    matrix: np.ndarray  # (blocks, slots, blocks x slots)

    @cached_property
    def blocks(self) -> np.ndarray:
        return np.einsum("bibj->bij", self.matrix.reshape(self.matrix.shape[:2] * 2))

    @cached_property
    def root(self) -> np.ndarray:
        return root_of(_square(self.matrix)).reshape(*self.matrix.shape[:2], -1)

    def __matmul__(self, columns: np.ndarray) -> np.ndarray:
        return self.matrix @ columns.reshape(-1, columns.shape[-1])

    def after(self, inverse: Inverse) -> Product:
        return _DenseProduct(_square(inverse @ self.matrix))

    def moments(self, change: BlocksAndLowRank) -> PowerSums:
        product = _DenseProduct(_square(change @ self.matrix))
        return PowerSums(product.trace, product.trace_of_square)

    def transformed(self, linear: Transform) -> "WholeMeat":
        """LBL'."""
        half = linear(self.matrix).reshape(-1, self.matrix.shape[-1])
        return WholeMeat(linear(half.T.reshape(*self.matrix.shape[:2], -1)))

    @property
    def squared(self) -> "WholeMeat":
        return WholeMeat(self @ self.matrix)

    @property
    def trace_of_square(self) -> float:
        return float(np.vdot(self.matrix, self.matrix))


LinkedMeat = ClusterMeat | WholeMeat


def _square(matrix: np.ndarray) -> np.ndarray:
    return matrix.reshape(-1, matrix.shape[-1])


@dataclass(frozen=True)
class _DenseProduct:
    matrix: np.ndarray

    @property
    def trace(self) -> float:
        return float(self.matrix.trace())

    @cached_property
    def trace_of_square(self) -> float:
        return float(trace_of_product(self.matrix, self.matrix))


@dataclass(frozen=True)
class _RootProduct:
    """VRR'."""

    moved: np.ndarray  # VR
    root: np.ndarray

    @property
    def trace(self) -> float:
        return float(np.vdot(self.moved, self.root))

    @cached_property
    def trace_of_square(self) -> float:
        """R'VR has the same nonzero eigenvalues, so the smaller of the two serves."""
        moved, root = (part.reshape(-1, part.shape[-1]) for part in (self.moved, self.root))
        product = root.T @ moved if root.shape[1] < len(root) else moved @ root.T
        return float(trace_of_product(product, product))


def root_of(gram: np.ndarray) -> np.ndarray:
    """R with RR' equal to a positive semidefinite matrix, and as many columns as its rank."""
    sd = np.sqrt(np.abs(gram.diagonal()))
    sd[sd == 0] = 1
    triangle, pivots, rank, _ = dpstrf(gram / np.outer(sd, sd), lower=True)
    return np.tril(triangle)[np.argsort(pivots), : max(rank, 1)] * sd[:, None]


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
