"""Differences between latent means."""

import numpy as np

from mireport.followup.scores import Difference, Z
from mireport.models.estimators import Estimator, covariance_at
from mireport.models.fitting import Solution
from mireport.models.parameters import LATENT_KINDS, Layout


def latent_positions(layout: Layout, factor: int) -> np.ndarray:
    """(groups, mean / variance)."""
    return layout.positions[:, np.concatenate([layout.columns(kind, [factor]) for kind in LATENT_KINDS])]


def latent_differences(estimator: Estimator, solution: Solution, factor: int, sizes: np.ndarray) -> list[Difference]:
    """Each focal group's, by the delta method, in a model whose reference group has mean 0 and variance 1."""
    positions = latent_positions(solution.model.layout, factor)[1:]
    mean, variance = solution.theta.reshape(-1)[positions].T
    covariance = covariance_at(estimator, solution, positions.ravel()).reshape(*positions.shape, *positions.shape)
    covariance = np.einsum("gagb->gab", covariance)
    share = sizes[1:] / (sizes[0] + sizes[1:])
    pooled = np.where(variance > 0, 1 - share + share * variance, np.nan)
    d = mean / np.sqrt(pooled)
    gradient = np.column_stack([1 / np.sqrt(pooled), -d * share / (2 * pooled)])
    reach, d_reach = Z * np.sqrt([covariance[:, 0, 0], np.einsum("ga,gab,gb->g", gradient, covariance, gradient)])
    columns = mean, mean - reach, mean + reach, d, d - d_reach, d + d_reach
    return [Difference(*row) for row in np.transpose(columns).tolist()]
