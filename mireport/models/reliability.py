"""ω: the share of a sum score's model-implied variance that its factor explains."""

import numpy as np
from scipy.special import ndtr

from mireport.models.fitting import Solution
from mireport.models.structure import Structure

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(16)


def omega(solution: Solution, factor: int, points: np.ndarray | None = None, *, hierarchical: bool = False) -> float:
    """In a model of one group. With `points` (items, categories), Green and Yang's (2009) for ordinal answers.

    It counts what all factors explain, or if `hierarchical` what this one does.
    """
    layout = solution.model.layout
    structure = Structure(layout, solution.theta[0])
    members = [item for item in layout.scale.members(factor) if layout.asked[0, item]]
    matrices = _due_to(structure, factor) if hierarchical else structure.common_covariances, structure.covariances
    directions = layout.scale.signs_on(factor)
    if points is None:
        signs = directions[members]
        common, total = (signs @ matrix[np.ix_(members, members)] @ signs for matrix in matrices)
        return float(common / total)

    columns = layout.columns("threshold", members)
    item, sd = layout.owner[columns], np.sqrt(structure.variances)
    cuts = (layout.by_group(solution.theta, "threshold", members)[0] - structure.means[item]) / sd[item]
    steps = np.diff(points)[item, np.arange(len(item)) - np.searchsorted(item, item)] * directions[item]
    explained, implied = (
        _step_covariances(cuts, (matrix / np.outer(sd, sd))[np.ix_(item, item)]) for matrix in matrices
    )
    within_item = ndtr(np.minimum.outer(cuts, cuts)) - np.outer(ndtr(cuts), ndtr(cuts))
    return float(steps @ explained @ steps / (steps @ np.where(item[:, None] == item, within_item, implied) @ steps))


def explained_common_variance(solution: Solution, factor: int) -> float:
    """In a model of one group: this factor's share of what all factors explain of its standardised items."""
    layout = solution.model.layout
    structure, members = Structure(layout, solution.theta[0]), list(layout.scale.members(factor))
    matrices = _due_to(structure, factor), structure.common_covariances
    own, common = ((matrix.diagonal() / structure.variances)[members].sum() for matrix in matrices)
    return float(own / common)


def _due_to(structure: Structure, factor: int) -> np.ndarray:
    return np.outer(structure.effects[:, factor], structure.effects[:, factor]) * structure.latent[factor, factor]


def _step_covariances(cuts: np.ndarray, correlations: np.ndarray) -> np.ndarray:
    """Φ₂(a, b; ρ) − Φ(a)Φ(b) for each pair of cuts, integrated along asin ρ (Drezner & Wesolowsky, 1990)."""
    end = np.arcsin(np.clip(correlations, -1, 1))
    sines = np.sin(end[..., None] * (_NODES + 1) / 2)
    exponent = np.outer(cuts, cuts)[..., None] * sines - np.add.outer(cuts**2, cuts**2)[..., None] / 2
    return np.exp(np.maximum(exponent / (1 - sines**2), -200)) @ _WEIGHTS * end / (4 * np.pi)
