"""Alignment of one factor, from the groups' own fits."""

from collections.abc import Sequence

import numpy as np

from mireport.battery.alone import OwnFit
from mireport.models.alignment import Alignment, align
from mireport.models.estimators import block_covariances


def align_fits(fits: Sequence[OwnFit], sizes: np.ndarray, factor: int) -> Alignment:
    """The fits are the configural model's, group by group. Raises ValueError where they cannot be aligned."""
    layout = fits[0].solution.model.layout
    members = layout.scale.members(factor)
    loadings, locations = (layout.columns(kind, members) for kind in ("loading", layout.location))
    slots = layout.positions[0, np.concatenate([loadings, locations])]
    # A threshold is an intercept with the sign changed.
    signs = np.repeat([1, -1 if layout.location == "threshold" else 1], [len(loadings), len(locations)])
    estimates = np.array([fit.solution.theta[0, slots] for fit in fits]) * signs
    covariances = np.array([block_covariances(*fit)[0][np.ix_(slots, slots)] for fit in fits]) * np.outer(signs, signs)
    by_item = [estimates[:, len(loadings) :][:, layout.owner[locations] == item] for item in members]
    return align(estimates[:, : len(loadings)], by_item, sizes, covariances)
