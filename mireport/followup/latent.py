"""Differences between latent means."""

import numpy as np

from mireport.battery.faults import MOST_INFLATION, mean_inflation
from mireport.followup.scores import Difference, quantile_95
from mireport.models.derived import latent_moments
from mireport.models.estimators import Estimator
from mireport.models.fitting import Solution
from mireport.models.parameters import LATENT_KINDS, Layout
from mireport.sample.people import variance_df


def latent_positions(layout: Layout, factor: int) -> np.ndarray:
    """(groups, mean / variance)."""
    return layout.positions[:, np.concatenate([layout.columns(kind, [factor]) for kind in LATENT_KINDS])]


def df_with_reference(solution: Solution) -> np.ndarray:
    """(focal groups,): of the variance of each one's difference from the reference; infinite without clusters."""
    reference, *focal = (block for block in solution.objective.people for _ in range(solution.model.layout.waves))
    return np.array([variance_df([reference, own]) for own in focal])


def latent_differences(estimator: Estimator, solution: Solution, factor: int, sizes: np.ndarray) -> list[Difference]:
    """Each focal group's, in the reference group's SD. There is none for a mean that the data barely determine."""
    values, covariance = (moments[1:] for moments in latent_moments(estimator, solution, factor))
    mean, variance = values.T
    if solution.model.layout.scale.side_factors:
        mean = np.where(mean_inflation(estimator, solution, factor)[1:] <= MOST_INFLATION, mean, np.nan)
    share = sizes[1:] / (sizes[0] + sizes[1:])
    pooled = np.where(variance > 0, 1 - share + share * variance, np.nan)
    d = mean / np.sqrt(pooled)
    gradient = np.column_stack([1 / np.sqrt(pooled), -d * share / (2 * pooled)])
    reach, d_reach = quantile_95(df_with_reference(solution)) * np.sqrt(
        [covariance[:, 0, 0], np.einsum("ga,gab,gb->g", gradient, covariance, gradient)]
    )
    columns = mean, mean - reach, mean + reach, d, d - d_reach, d + d_reach
    return [Difference(*row) for row in np.transpose(columns).tolist()]
