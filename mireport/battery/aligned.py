"""Alignment of one factor, from fits of the configural model."""

from collections.abc import Sequence

import numpy as np

from mireport.models.alignment.solution import Alignment, align
from mireport.models.estimators import Estimator, block_covariances
from mireport.models.fitting import Solution


def align_fits(fits: Sequence[tuple[Estimator, Solution]], sizes: np.ndarray, factor: int) -> Alignment:
    """Each fit holds the next one or more groups. Raises ValueError where they cannot be aligned."""
    layout = fits[0][1].model.layout
    members = layout.scale.members(factor)
    loadings, locations = (layout.columns(kind, members) for kind in ("loading", layout.location))
    slots = layout.positions[0, np.concatenate([loadings, locations])]
    signs = np.repeat([1, layout.location_sign], [len(loadings), len(locations)])
    estimates = np.concatenate([solution.standardised.theta[:, slots] for _, solution in fits]) * signs
    covariances = np.concatenate([block_covariances(estimator, solution.standardised) for estimator, solution in fits])
    covariances = covariances.take(slots, 1).take(slots, 2) * np.outer(signs, signs)
    by_item = [estimates[:, len(loadings) :][:, layout.owner[locations] == item] for item in members]
    return align(estimates[:, : len(loadings)], by_item, sizes, covariances)
