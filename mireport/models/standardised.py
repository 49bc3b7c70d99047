"""The completely standardised solution, which lavaan calls std.all."""

import numpy as np

from mireport.models.fitting import Solution
from mireport.models.parameters import SECOND_ORDER_KIND
from mireport.models.structure import Structure


def standardised_values(solution: Solution, link_variance: float) -> np.ndarray:
    """(blocks, slots), with each item's response and each factor in its own SD within the group or wave.

    A covariance becomes the correlation of the two residuals, factors or disturbances. `link_variance` is the
    residual's where that is no parameter. NaN for latent means and variances, and where an SD does not exist.
    """
    layout, theta = solution.model.layout, solution.theta
    structure, slots = Structure(layout, theta), layout.slots
    residuals = structure.residuals * link_variance
    item_sd, residual_sd = _sd(structure.variances - structure.residuals + residuals), _sd(residuals)
    factor_sd, own_sd = _sd(np.einsum("bii->bi", structure.latent)), _sd(theta[:, slots["variance"]])
    units = {
        "loading": item_sd[:, layout.loading_variable] / factor_sd[:, layout.loading_factor],
        SECOND_ORDER_KIND: factor_sd[:, layout.path_lower] / factor_sd[:, layout.path_higher],
        "intercept": item_sd,
        "threshold": item_sd[:, layout.location_variable],
        "residual": item_sd**2,
        "residual_covariance": residual_sd[:, layout.residual_pairs].prod(axis=1),
        "factor_covariance": own_sd[:, layout.factor_pairs].prod(axis=1),
    }
    values = np.full(theta.shape, np.nan)
    for kind in units.keys() & slots.keys():
        values[:, slots[kind]] = theta[:, slots[kind]] / units[kind]
    return values


def _sd(variances: np.ndarray) -> np.ndarray:
    return np.sqrt(np.where(variances > 0, variances, np.nan))
