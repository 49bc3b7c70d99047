"""V = K (K'HK)⁻¹ K': a block-diagonal curvature H inverted within a model K, at a cost linear in the groups.

K'HK is an arrow. Each block's local parameters are eliminated, and the Schur complement of the shared ones inverted.
"""

from functools import cached_property

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri

from mireport.models.parameters import Model

# LAPACK's Cholesky routines, one matrix at a time, beat NumPy's batched inverse for large matrices and for few.
_LARGE, _FEW = 16, 4


def invert_definite(matrices: np.ndarray) -> np.ndarray:
    """Where a matrix is not positive definite, its eigenvalues are made so: steps along it then still go downhill."""
    if not matrices.size:
        return np.empty(matrices.shape)
    try:
        if matrices.shape[-1] < _LARGE and matrices.size > _FEW * matrices.shape[-1] ** 2:
            np.linalg.cholesky(matrices)
            return np.linalg.inv(matrices)
        inverses = np.empty(matrices.shape)
        flat = -1, *matrices.shape[-2:]
        for matrix, inverse in zip(matrices.reshape(flat), inverses.reshape(flat), strict=True):
            root, failed = dpotrf(matrix.T, lower=True)
            if failed:
                raise np.linalg.LinAlgError
            root = dtrtri(root, lower=True, overwrite_c=True)[0]
            np.matmul(root.T, root, out=inverse)
        return inverses
    except np.linalg.LinAlgError:
        scale = np.sqrt(np.abs(np.diagonal(matrices, axis1=-2, axis2=-1))) + 1e-12
        outer = scale[..., :, None] * scale[..., None, :]
        values, vectors = np.linalg.eigh(np.nan_to_num(matrices / outer))
        return (vectors / np.maximum(np.abs(values), 1e-6)[..., None, :]) @ vectors.mT / outer


def trace_of_product(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return np.einsum("...ij,...ji->...", left, right)


class Inverse:
    """`curvature` is (..., blocks, slots, slots); leading axes hold separate problems with the same model."""

    def __init__(self, model: Model, curvature: np.ndarray, *, symmetric: bool = True) -> None:
        self._ties, self._local = list(model.ties), model.untied_slots
        invert = invert_definite if symmetric else np.linalg.inv

        local_local, local_shared, shared_shared = self._parts(curvature)
        shared_local = local_shared.mT if symmetric else self._collect(curvature.take(self._local, -1), -2)
        block, fixed = model.fixed_among_untied
        local_local[..., block, fixed, :] = local_local[..., block, :, fixed] = 0
        local_local[..., block, fixed, fixed] = 1
        self._local_inverse = invert(local_local)
        self._local_inverse[..., block, fixed, fixed] = 0
        self._link = self._local_inverse @ local_shared  # how the local parameters give way to the shared ones
        self._back = self._link.mT if symmetric else shared_local @ self._local_inverse
        self._shared_inverse = invert(shared_shared - (shared_local @ self._link).sum(-3))

    def __matmul__(self, columns: np.ndarray) -> np.ndarray:
        """V times columns of shape (..., blocks, slots, n)."""
        local = columns.take(self._local, -2)
        shared = self._shared_inverse @ (self._collect(columns, -2) - self._back @ local).sum(-3)
        shared = shared[..., None, :, :]
        result = np.zeros(columns.shape)
        result[..., self._local, :] = self._local_inverse @ local - self._link @ shared
        for slots in self._ties:
            result[..., slots, :] = shared
        return result

    def reduce(self, middle: np.ndarray) -> "ArrowProduct":
        """VB for a symmetric block-diagonal B."""
        local_local, local_shared, shared_shared = self._parts(middle)
        cross = local_shared - local_local @ self._link
        shared = shared_shared - (local_shared.mT @ self._link + self._link.mT @ cross).sum(-3)
        return ArrowProduct(self._local_inverse, self._shared_inverse, local_local, cross, shared)

    def trace_between(self, middle: np.ndarray, other: "Inverse") -> float:
        """tr VBWB, for a symmetric block-diagonal B and another inverse W.

        W is its blocks' local inverses plus LSL', where L says how all slots move with the shared parameters.
        """
        rows = middle.take(other._local, -1)
        of_shared = other._collect(middle, -1) - rows @ other._link  # BL
        shared = (of_shared.mT @ (self @ of_shared)).sum(axis=0)
        return self.reduce(rows @ other._local_inverse @ rows.mT).trace + float(np.vdot(other._shared_inverse, shared))

    def _parts(self, matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        rows = matrix.take(self._local, -2)
        shared = self._collect(self._collect(matrix.sum(-3), -2), -1)
        return rows.take(self._local, -1), self._collect(rows, -1), shared

    def _collect(self, matrix: np.ndarray, axis: int) -> np.ndarray:
        total = matrix.take(self._ties[0], axis)
        for slots in self._ties[1:]:
            total += matrix.take(slots, axis)
        return total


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
