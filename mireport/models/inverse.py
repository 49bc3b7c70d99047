"""V = K (K'HK)⁻¹ K': a block-diagonal curvature H inverted within a model K, at a cost linear in the groups.

K'HK is an arrow. Each block's local parameters are eliminated, and the Schur complement of the shared ones inverted.
That gives V = L + PSP': L inverts each block's local part, S the complement, and P says how all slots move with the
shared parameters.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri

from mireport.models.parameters import Model

# LAPACK's Cholesky routines, one matrix at a time, beat NumPy's batched ones for large matrices and for few.
_LARGE, _FEW = 16, 6


def inverse_root(matrices: np.ndarray) -> np.ndarray:
    """Lower triangular W with W'W the inverse.

    Where a matrix is not positive definite, its eigenvalues are made so: steps along it then still go downhill.
    """
    try:
        return _inverse_root(matrices)
    except np.linalg.LinAlgError:
        scale = np.sqrt(np.abs(np.diagonal(matrices, axis1=-2, axis2=-1)))[..., None, :] + 1e-12
        values, vectors = np.linalg.eigh(np.nan_to_num(matrices / (scale * scale.mT)))
        return _inverse_root(vectors * np.maximum(np.abs(values), 1e-6)[..., None, :] @ vectors.mT) / scale


def _inverse_root(matrices: np.ndarray) -> np.ndarray:
    size = matrices.shape[-1]
    if size < _LARGE and not 0 < matrices.size <= _FEW * size**2:
        return np.linalg.inv(np.linalg.cholesky(matrices))
    roots = np.empty(matrices.shape)
    for matrix, inverse in zip(matrices.reshape(-1, size, size), roots.reshape(-1, size, size), strict=True):
        root, failed = dpotrf(matrix.T, lower=True)
        if failed:
            raise np.linalg.LinAlgError
        inverse[...] = dtrtri(root, lower=True, overwrite_c=True)[0]
    return roots


def invert_definite(matrices: np.ndarray) -> np.ndarray:
    root = inverse_root(matrices)
    return root.mT @ root


def trace_of_product(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return np.einsum("...ij,...ji->...", left, right)


def inner(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Of two sets of columns (blocks, slots, n)."""
    rows = left.shape[0] * left.shape[1]
    return left.reshape(rows, -1).T @ right.reshape(rows, -1)


class BlocksAndLowRank(NamedTuple):
    """L + PSP', as the difference of two inverses is."""

    blocks: np.ndarray | None  # (blocks, slots, slots); None for zeros
    basis: np.ndarray  # (blocks, slots, rank)
    core: np.ndarray  # (rank, rank)

    def __matmul__(self, columns: np.ndarray) -> np.ndarray:
        product = self.basis @ (self.core @ inner(self.basis, columns))
        return product if self.blocks is None else product + self.blocks @ columns


class Inverse:
    """`curvature` is (..., blocks, slots, slots); leading axes hold separate problems with the same model."""

    def __init__(self, model: Model, curvature: np.ndarray, *, symmetric: bool = True) -> None:
        self._model, self._local = model, model.untied_slots
        invert = invert_definite if symmetric else np.linalg.inv

        local_local, local_shared, shared_shared = self._parts(curvature)
        shared_local = local_shared.mT if symmetric else model.sum_ties(curvature.take(self._local, -1), -2)
        block, fixed = model.fixed_among_untied
        if len(fixed):
            local_local[..., block, fixed, :] = local_local[..., block, :, fixed] = 0
            local_local[..., block, fixed, fixed] = 1
        self._local_inverse = invert(local_local)
        if len(fixed):
            self._local_inverse[..., block, fixed, fixed] = 0
        self._link = self._local_inverse @ local_shared  # how the local parameters give way to the shared ones
        self._back = self._link.mT if symmetric else shared_local @ self._local_inverse
        self._shares = bool(model.ties.size)
        self.shared = invert(shared_shared - (shared_local @ self._link).sum(-3)) if self._shares else shared_shared

    def __matmul__(self, columns: np.ndarray) -> np.ndarray:
        """V times columns of shape (..., blocks, slots, n)."""
        if not self._shares:
            return self.within_blocks(columns)
        local, result = columns.take(self._local, -2), np.zeros(columns.shape)
        shared = self.shared @ (self._model.sum_ties(columns, -2) - self._back @ local).sum(-3)
        shared = shared[..., None, :, :]
        result[..., self._local, :] = self._local_inverse @ local - self._link @ shared
        for slots in self._model.ties:
            result[..., slots, :] = shared
        return result

    def within_blocks(self, columns: np.ndarray) -> np.ndarray:
        """L times columns."""
        result = np.zeros(columns.shape)
        result[..., self._local, :] = self._local_inverse @ columns.take(self._local, -2)
        return result

    def onto_shared(self, columns: np.ndarray) -> np.ndarray:
        """(blocks, shared, n): each block's part of P' times columns."""
        return self._model.sum_ties(columns, -2) - self._back @ columns.take(self._local, -2)

    @cached_property
    def basis(self) -> np.ndarray:
        """P, (blocks, slots, shared)."""
        layout, shared = self._model.layout, np.arange(len(self.shared))
        basis = np.zeros((layout.blocks, layout.size, len(shared)))
        basis[:, self._local] = -self._link
        basis[:, self._model.ties, shared] = 1
        return basis

    @property
    def blocks(self) -> np.ndarray:
        """L, (blocks, slots, slots)."""
        layout = self._model.layout
        blocks = np.zeros((layout.blocks, layout.size, layout.size))
        blocks[:, self._local[:, None], self._local] = self._local_inverse
        return blocks

    def less(self, blocks: np.ndarray, basis: np.ndarray, core: np.ndarray) -> BlocksAndLowRank:
        """V less another matrix of its form."""
        rank = len(self.shared)
        both = np.zeros((rank + len(core),) * 2)
        both[:rank, :rank], both[rank:, rank:] = self.shared, -core
        return BlocksAndLowRank(self.blocks - blocks, np.concatenate([self.basis, basis], axis=2), both)

    def __sub__(self, other: "Inverse") -> BlocksAndLowRank:
        return self.less(other.blocks, other.basis, other.shared)

    def reduce(self, middle: np.ndarray) -> "ArrowProduct":
        """VB for a symmetric block-diagonal B."""
        local_local, local_shared, shared_shared = self._parts(middle)
        cross = local_shared - local_local @ self._link
        shared = shared_shared - (local_shared.mT @ self._link + self._link.mT @ cross).sum(-3)
        return ArrowProduct(self._local_inverse, self.shared, local_local, cross, shared)

    def _parts(self, matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        rows, sum_ties = matrix.take(self._local, -2), self._model.sum_ties
        return rows.take(self._local, -1), sum_ties(rows, -1), sum_ties(sum_ties(matrix.sum(-3), -2), -1)


class ArrowProduct:
    """The traces of VB and (VB)², from B in the coordinates in which V is block diagonal."""

    def __init__(
        self,
        local_inverse: np.ndarray,
        shared_inverse: np.ndarray,
        local: np.ndarray,
        cross: np.ndarray,
        shared: np.ndarray,
    ) -> None:
        self._local_inverse, self._shared_inverse = local_inverse, shared_inverse
        self._local, self._cross, self._shared = local, cross, shared

    @cached_property
    def trace(self) -> float:
        return float(np.vdot(self._local_inverse, self._local) + np.vdot(self._shared_inverse, self._shared))

    @cached_property
    def trace_of_square(self) -> float:
        local, shared = self._local_inverse @ self._local, self._shared_inverse @ self._shared
        cross = np.vdot(self._local_inverse @ self._cross, self._cross @ self._shared_inverse)
        return float(trace_of_product(local, local).sum() + 2 * cross + trace_of_product(shared, shared))
