"""The configural model seen from each group: reliability and residual correlations."""

from collections.abc import Sequence

import numpy as np

from mireport.battery.fits import Estimate, Fits
from mireport.battery.methods import METHODS
from mireport.battery.pattern_lines import implying_items
from mireport.battery.statistics import blank
from mireport.followup.scores import category_points
from mireport.models.reliability import explained_common_variance, omega


def has_improper_item(fit: Estimate, factor: int) -> bool:
    """Whether an item of the factor is a Heywood case, or has a runaway loading."""
    return bool(fit.solution.improper_items[0, fit.solution.model.layout.scale.members(factor)].any())


def reliabilities(fits: Fits, group_fits: Sequence[Estimate | None]) -> np.ndarray:
    """(traits, groups, 3): the sum score's ω, its ω hierarchical, and the explained common variance.

    The last two are for a trait with specific factors beside or under it. All are NaN without a proper solution.
    """
    points = category_points(fits.responses) if METHODS[fits.plan.structural].categorical else None
    scale, omegas = fits.scale, blank(len(fits.scale.traits), len(group_fits), 3)
    for factor, group in np.ndindex(omegas.shape[:2]):
        if (fit := group_fits[group]) and not has_improper_item(fit, factor):
            omegas[factor, group, 0], members = omega(fit.solution, factor, points), scale.members(factor)
            specific = factor in scale.higher or any(item in members for item, _ in scale.cross_loadings)
            if specific and implying_items(scale, factor) == members:
                omegas[factor, group, 1] = omega(fit.solution, factor, points, hierarchical=True)
                omegas[factor, group, 2] = explained_common_variance(fit.solution, factor)
    return omegas


def residual_correlations(fits: Fits, group_fits: Sequence[Estimate | None]) -> dict[int, np.ndarray]:
    """By group; over time, within each wave. Where the configural model failed, the groups' own fits stand in."""
    if not fits.base:
        return {
            group: fit.estimator.residual_correlations(fit.solution)[0] for group, fit in enumerate(group_fits) if fit
        }
    estimator, configural = fits.base
    layout = configural.model.layout
    by_wave = estimator.residual_correlations(configural).reshape(
        layout.blocks, *(layout.waves, len(fits.scale.items)) * 2
    )
    return dict(enumerate(np.concatenate(np.einsum("bwiwj->bwij", by_wave))))
