"""Populations for the benchmarks and the tests."""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtri

from mireport.calibration.population import Population
from mireport.responses import Scale


def correlated_factors(
    loadings: Sequence[float] | np.ndarray,
    sizes: Sequence[int],
    means: Sequence[float] | np.ndarray,
    difficulties: np.ndarray | float = 0.0,
    *,
    factors: int = 1,
    categories: int | Sequence[int] | None = 5,
    paired: bool = False,
) -> Population:
    """Standardised loadings; equally likely categories before the difficulties, or None for continuous items.

    Factors correlate .3. Waves correlate .7, and an item's residuals .2 across waves.
    """
    items, groups = len(loadings), len(sizes)
    factor_of = tuple(item * factors // items for item in range(items))
    names = tuple(f"q{item + 1:02}" for item in range(items))
    scale = Scale(
        names, tuple(f"F{factor + 1}" for factor in range(factors)), factor_of, ordinal=categories is not None
    )
    latent, residual, blocks = 0.3 + 0.7 * np.eye(factors), np.eye(items), groups
    if paired:
        latent, residual = np.kron(0.7 + 0.3 * np.eye(groups), latent), np.kron(0.2 + 0.8 * np.eye(groups), residual)
        blocks = 1
    counts = np.broadcast_to(categories or 0, items)
    standard = np.tile(loadings, (groups, 1))
    return Population(
        scale=scale,
        groups=tuple(f"G{group + 1:02}" for group in range(groups)),
        paired=paired,
        loadings=standard,
        intercepts=np.zeros((groups, items)) - difficulties,
        residual_sds=np.sqrt(1 - standard**2),
        latent_means=np.tile(np.array(means, float)[:, None], factors),
        latent_covariances=np.array([latent] * blocks),
        residual_correlations=np.array([residual] * blocks),
        thresholds=tuple(ndtri(np.arange(1, count) / count) for count in counts) if categories else None,
        values=tuple(np.arange(1.0, count + 1) for count in counts) if categories else None,
        missing=tuple(np.zeros((size, items), bool) for size in sizes),
    )
