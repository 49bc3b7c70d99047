"""Quantities that follow from a solution's parameters, with their sampling covariance by the delta method."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mireport.models.estimators import Estimator
from mireport.models.fitting import Solution
from mireport.models.parameters import Layout
from mireport.models.structure import Structure

_STEP = 1e-6  # of the central differences, as a share of the parameter's size


class Cells(NamedTuple):
    """The model within each group or wave. Arrays are (..., groups, items or latents, latents)."""

    loadings: np.ndarray
    effects: np.ndarray  # those of a second-order factor too
    latent: np.ndarray  # total covariances
    latent_means: np.ndarray
    means: np.ndarray  # of the items' responses
    variances: np.ndarray
    residuals: np.ndarray

    @classmethod
    def of(cls, layout: Layout, thetas: np.ndarray) -> "Cells":
        structure, stack, waves = Structure(layout, thetas), (*thetas.shape[:-2], layout.groups), layout.waves

        def within_waves(matrix: np.ndarray) -> np.ndarray:
            shape = matrix.shape[-2] // waves, matrix.shape[-1] // waves
            return np.einsum("bwiwj->bwij", matrix.reshape(-1, waves, shape[0], waves, shape[1])).reshape(
                *stack, *shape
            )

        vectors = structure.latent_means, structure.means, structure.variances, structure.residuals
        matrices = structure.loading_matrix, structure.effects, structure.latent
        return cls(*map(within_waves, matrices), *(vector.reshape(*stack, -1) for vector in vectors))

    @property
    def latent_variances(self) -> np.ndarray:
        return np.einsum("...ii->...i", self.latent)

    @property
    def standardised(self) -> np.ndarray:
        """The loadings."""
        return self.loadings * np.sqrt(np.abs(self.latent_variances[..., None, :] / self.variances[..., None]))


class Estimates:
    """A solution's own parameters. Positions are in the flattened `values`."""

    def __init__(self, estimator: Estimator, solution: Solution) -> None:
        self.estimator, self.solution, self.values = estimator, solution, solution.theta

    def in_parameters(self, gradients: np.ndarray) -> np.ndarray:
        """Gradients (positions, n) in these values, as gradients (blocks, slots, n) in the solution's parameters."""
        return gradients.reshape(*self.values.shape, -1)

    def covariance_at(self, positions: np.ndarray) -> np.ndarray:
        units = np.zeros((self.values.size, len(positions)))
        units[positions, np.arange(len(positions))] = 1
        columns = self.in_parameters(units)
        return np.tensordot(columns, self.estimator.covariance(self.solution, columns), ((0, 1), (0, 1)))


class Derived(Estimates):
    """`function` takes full vectors (..., blocks, slots) to values (..., groups, n), each from its own block."""

    def __init__(self, estimator: Estimator, solution: Solution, function: Callable[[np.ndarray], np.ndarray]) -> None:
        super().__init__(estimator, solution)
        self._function, self.values = function, function(solution.theta)

    def in_parameters(self, gradients: np.ndarray) -> np.ndarray:
        return self._jacobian @ gradients.reshape(*self._jacobian.shape[::2], -1)

    @cached_property
    def _jacobian(self) -> np.ndarray:
        """(blocks, slots, a block's values)."""
        theta = self.solution.theta
        sizes = np.abs(theta).max(axis=0)
        sizes = _STEP * np.where(sizes > 0, sizes, 1)
        steps = np.diag(sizes)[:, None]
        slopes = (self._function(theta + steps) - self._function(theta - steps)) / (2 * sizes[:, None, None])
        return slopes.reshape(len(sizes), len(theta), -1).swapaxes(0, 1)


class LatentMoments(NamedTuple):
    """One factor's total mean and variance, in units of the reference group's total SD."""

    values: np.ndarray  # (groups, mean / variance)
    covariance: np.ndarray  # (groups, 2, 2)


def latent_moments(estimator: Estimator, solution: Solution, factor: int) -> LatentMoments:
    layout = solution.model.layout

    def totals(thetas: np.ndarray) -> np.ndarray:
        cells = Cells.of(layout, thetas)
        return np.stack([cells.latent_means[..., factor], cells.latent_variances[..., factor]], axis=-1)

    derived, powers = Derived(estimator, solution, totals), np.array([0.5, 1])
    units = derived.values[0, 1] ** powers
    values = derived.values / units
    gradients = np.eye(values.size) / np.tile(units, layout.groups)  # (values, totals)
    gradients[:, 1] -= (powers * values).ravel() / units[1]
    gradients[:2] = 0  # the reference group's are 0 and 1 by definition
    covariance = gradients @ derived.covariance_at(np.arange(values.size)) @ gradients.T
    return LatentMoments(values, np.einsum("gagb->gab", covariance.reshape(*values.shape, *values.shape)))
