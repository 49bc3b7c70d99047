"""The aligned loadings and intercepts, tested with the uncertainty of the alignment itself included."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import stdtr

from mireport.models.alignment.estimates import Estimates

# The paper's level for a cell against the groups that agree; low because the cells are many.
CELL_LEVEL = 0.001


@dataclass(frozen=True)
class Cells:
    """One kind of aligned parameter: arrays of groups by items, in the items' own units.

    `deviation` is a cell's distance from the size-weighted mean of the other groups that agree on the item, and `p`
    tests it. `r2` has one value per item: the share of the configural estimates' variance across groups that the
    factor's means and variances explain, not below 0.
    """

    estimate: np.ndarray
    deviation: np.ndarray
    p: np.ndarray
    non_invariant: np.ndarray
    r2: np.ndarray


@dataclass(frozen=True)
class Factors:
    """Each group's aligned mean and SD, with their sampling covariances by the delta method."""

    estimates: Estimates
    means: np.ndarray
    sd: np.ndarray
    influence: np.ndarray  # (mean / log SD, groups, groups, estimates): derivatives in each group's estimates

    @cached_property
    def with_estimates(self) -> np.ndarray:
        """(groups, means and then log SDs, that group's estimates)."""
        if (whole := self.estimates.whole_covariance) is not None:
            return np.tensordot(np.concatenate(self.influence), whole, 2).swapaxes(0, 1)
        return np.concatenate(self.influence).swapaxes(0, 1) @ self.estimates.covariance

    @cached_property
    def covariance(self) -> np.ndarray:
        """(mean / log SD, groups, mean / log SD, groups)."""
        influence = self.influence.reshape(2 * len(self.sd), -1)
        flat = self.with_estimates.swapaxes(0, 1).reshape(influence.shape) @ influence.T
        return flat.reshape(self.influence.shape[:2] * 2)


def aligned_cells(factors: Factors) -> tuple[Cells, Cells]:
    """The loadings, and the intercepts."""
    estimates, means, sd = factors.estimates, factors.means[:, None], factors.sd[:, None]
    loadings = estimates.loadings / sd
    typical, items = loadings.mean(axis=0), loadings.shape[1]

    def cells(values: np.ndarray, covariance: np.ndarray, observed: np.ndarray, explained: np.ndarray) -> Cells:
        deviation, p = (part.T for part in _against_agreeing(values.T, covariance, estimates.shares, estimates.df))
        # Equations 13 and 14 of the paper.
        unexplained = (observed - explained).var(axis=0) / np.maximum(observed.var(axis=0), 1e-20)
        r2 = np.maximum(1 - unexplained, 0)
        return Cells(values * estimates.units, deviation * estimates.units, p, p < CELL_LEVEL, r2)

    of_loading = np.eye(estimates.covariance.shape[1], items) / sd[..., None]
    of_intercept = np.vstack([np.zeros((items, items)), estimates.averaging]) - means[..., None] * of_loading
    loading_covariance = _covariances(factors, of_loading, np.array([0 * loadings, -loadings]))
    intercept_covariance = _covariances(factors, of_intercept, np.array([-loadings, means * loadings]))
    return (
        cells(loadings, loading_covariance, estimates.loadings, sd * typical),
        cells(estimates.intercepts - means * loadings, intercept_covariance, estimates.intercepts, means * typical),
    )


def _covariances(factors: Factors, direct: np.ndarray, through: np.ndarray) -> np.ndarray:
    """(items, groups, groups), from a cell's derivatives.

    `direct` (groups, estimates, items) are those in its group's estimates, and `through` (2, groups, items) those in
    its group's mean and log SD.
    """
    groups, through = len(direct), through.transpose(2, 0, 1)
    reached = (factors.with_estimates @ direct).T.reshape(-1, 2, groups, groups)
    reached += np.einsum("mgnh,jnh->jmgh", factors.covariance, through) / 2
    half = np.einsum("jmg,jmgh->jgh", through, reached)
    if (whole := factors.estimates.whole_covariance) is not None:
        return half + half.mT + np.einsum("gaj,gahb,hbj->jgh", direct, whole, direct, optimize=True)
    np.einsum("jgg->jg", half)[...] += (direct * (factors.estimates.covariance @ direct)).sum(axis=1).T / 2
    return half + half.mT


def _against_agreeing(
    values: np.ndarray, covariance: np.ndarray, shares: np.ndarray, df: np.ndarray | float
) -> tuple[np.ndarray, np.ndarray]:
    """(items, groups): each group's deviation from the other groups that agree, and its p value.

    The most deviant group leaves the set until all that remain agree, or two remain. The paper starts
    from the largest chain of pairwise agreements instead, which one imprecise group can stretch over all the others.
    """
    agreeing, items = np.ones(values.shape, bool), np.arange(len(values))
    while True:
        weights = shares * agreeing / (agreeing @ shares)[:, None]
        gap = values - np.vecdot(weights, values)[:, None]  # from the mean with the group itself in it
        with_mean = np.vecdot(covariance, weights[:, None])
        variance = np.einsum("jgg->jg", covariance) - 2 * with_mean + np.vecdot(weights, with_mean)[:, None]
        distance = np.abs(gap) / np.sqrt(np.maximum(variance, 1e-20))
        p, worst = 2 * stdtr(df, -distance), np.where(agreeing, distance, -1).argmax(axis=1)
        leaves = (p[items, worst] < CELL_LEVEL) & (agreeing.sum(axis=1) > 2)
        if not leaves.any():
            return gap / (1 - weights), p
        agreeing[items[leaves], worst[leaves]] = False
