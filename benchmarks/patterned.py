"""Populations with a wording factor, cross-loadings, a bifactor and a second-order structure."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from benchmarks.populations import CUTS, correlated_factors, spec_for
from mireport.calibration.population import Population
from mireport.sample.responses import Responses

PATTERNS = "wording", "cross-loading", "bifactor", "second-order"


def patterned(
    pattern: str,
    sizes: Sequence[int],
    difference: float = 0.3,
    side_difference: float = 0.0,
    *,
    ordinal: bool = True,
    paired: bool = False,
) -> Population:
    """Every later group is higher by `difference` SDs on the traits, and by `side_difference` on any side factor."""
    groups, paths = len(sizes), np.array([0.8, 0.7, 0.75])
    factors, loadings, cross, changes = _parts(pattern)
    plain = correlated_factors(loadings, sizes, [0] * groups, factors=factors, categories=5 if ordinal else None)
    scale = replace(plain.scale, cross_loadings=tuple(cross), **changes)
    latent = np.where(np.eye(len(scale.latents)), 1, 0.3 * scale.may_correlate)
    means = np.where(np.arange(len(latent)) < len(scale.traits), difference, side_difference)
    if scale.second_order:
        on_higher = np.append(paths, 1)
        latent, means = np.where(np.eye(4), 1, np.outer(on_higher, on_higher)), difference * on_higher
    matrix = np.zeros((len(loadings), len(latent)))
    matrix[*np.transpose(scale.loadings)] = [*loadings, *cross.values()]
    over_time = np.where(np.eye(groups), 1, 0.6)
    return replace(
        plain,
        scale=scale,
        paired=paired,
        cross_loadings=tuple(cross.values()),
        residual_sds=np.tile(np.sqrt(1 - np.vecdot(matrix @ latent, matrix)), (groups, 1)),
        latent_means=np.outer(np.arange(groups) > 0, means),
        latent_covariances=np.kron(over_time, latent)[None] if paired else np.array([latent] * groups),
        residual_correlations=np.eye(groups * len(loadings))[None] if paired else plain.residual_correlations,
        thresholds=tuple(CUTS + offset for offset in np.resize([-0.3, 0, 0.3], len(loadings))) if ordinal else None,
    )


def _parts(pattern: str) -> tuple[int, list[float], dict[tuple[int, int], float], dict[str, Any]]:
    """The number of factors, the items' standardised loadings on those, their further ones, and the scale's fields."""
    if pattern == "wording":
        cross = {(item, 1): loading for item, loading in zip(range(4, 8), (0.35, 0.55, 0.45, 0.5), strict=True)}
        side = {"side_factors": ("Wording",), "orthogonal": frozenset({1})}
        return 1, [0.8, 0.7, 0.75, 0.65, 0.7, 0.55, 0.65, 0.6], cross, side
    if pattern == "cross-loading":
        return 2, [0.8, 0.7, 0.75, 0.55, 0.7, 0.8, 0.65, 0.75], {(3, 1): 0.35}, {}
    if pattern == "bifactor":
        cross = {(item, 1 + item // 4): (0.35, 0.6, 0.45, 0.5)[item % 4] for item in range(12)}
        side = {"side_factors": ("S1", "S2", "S3"), "orthogonal": frozenset({1, 2, 3})}
        return 1, [0.75, 0.5, 0.65, 0.55] * 3, cross, side
    return 3, [0.8, 0.7, 0.75, 0.65] * 3, {}, {"second_order": (("General", (0, 1, 2)),)}


def patterned_spec(sample: Responses, **settings: Any) -> dict[str, Any]:
    """As `spec_for`, with the whole pattern."""
    scale = sample.scale
    first_order = [factor for factor in range(len(scale.latents)) if factor not in scale.higher]
    declared = {
        "factors": {scale.latents[one]: [scale.items[item] for item in scale.indicators(one)] for one in first_order},
        "orthogonal": [scale.latents[factor] for factor in sorted(scale.orthogonal)],
        "second_order": {name: [scale.latents[factor] for factor in lower] for name, lower in scale.second_order},
    }
    return spec_for(sample, **{"scale": declared} | settings)
