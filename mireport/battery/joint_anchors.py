"""Anchors where items load on several factors, so that no item implies a link by itself.

A set of items is judged by the Wald statistic g'Pg that its configural estimates differ between the groups only by
the latent means and SDs. Freeing an item sweeps its rows out of P. No model is refitted.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mireport.battery.anchors import RIVAL, Anchors
from mireport.models.estimators import Estimator, covariance_at
from mireport.models.fitting import Solution
from mireport.models.indices import chisq_p
from mireport.models.inverse import invert_definite
from mireport.sample.responses import Scale

# Stricter than for simple structures: a side factor has few items, and each one lost to its link costs much power.
_JOINING_P = 0.01
_ABSORBED = 1e-7  # an eigenvalue of P under this belongs to a direction that the link takes up


@dataclass(frozen=True)
class _Wald:
    gaps: np.ndarray  # g: (rows,), the focal groups' estimates less the reference's, in standard errors
    weights: np.ndarray  # P: (rows, rows)
    rows: np.ndarray  # (items, most rows), padded with the last row, which is 0
    df: int

    @property
    def excess(self) -> float:
        return float(self.gaps @ self.weights @ self.gaps) - self.df

    def freeing(self, items: Sequence[int] | np.ndarray) -> "_Wald":
        rows = self.rows[items].ravel()
        values, vectors = np.linalg.eigh(self.weights[np.ix_(rows, rows)])
        root = self.weights[:, rows] @ (vectors[:, values > _ABSORBED] / np.sqrt(values[values > _ABSORBED]))
        return _Wald(self.gaps, self.weights - root @ root.T, self.rows, self.df - root.shape[1])

    def distances(self, items: Sequence[int] | np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """What freeing each of these would take off the statistic, and off its df."""
        rows = self.rows[items]
        values, vectors = np.linalg.eigh(self.weights[rows[:, :, None], rows[:, None, :]])
        pulls = ((self.weights @ self.gaps)[rows][:, None] @ vectors)[:, 0]
        return (pulls**2 / np.where(values > _ABSORBED, values, np.inf)).sum(axis=1), (values > _ABSORBED).sum(axis=1)

    def against(self, held: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each item's distance from the held items other than itself, and its df."""
        free, (distance, df) = np.flatnonzero(~held), np.zeros((2, len(held)))
        distance[held], df[held] = self.freeing(free).distances(np.flatnonzero(held))
        for item in free.tolist():
            distance[[item]], df[[item]] = self.freeing(free[free != item]).distances([item])
        return np.where(df > 0, distance, np.nan), df


def choose_joint_anchors(estimator: Estimator, configural: Solution, declared: tuple[int, ...] | None) -> Anchors:
    scale, wald = configural.model.layout.scale, _wald(estimator, configural)
    majority, disputed = np.zeros((2, len(scale.items)), bool)
    if declared is None:
        families = _families(scale)
        first = _eliminate(wald, families)
        far = np.flatnonzero(~_with_near_items(wald, first[0])).tolist()
        sets, totals = map(np.array, zip(first, *(_eliminate(wald, families, item) for item in far), strict=True))
        majority, disputed = sets[totals.argmin()], sets[totals - totals.min() < RIVAL].any(axis=0)
        anchor = _with_near_items(wald, majority)
    else:
        anchor = np.isin(np.arange(len(scale.items)), declared)
    return Anchors(anchor, majority, *wald.against(anchor), disputed & ~anchor)


def _with_near_items(wald: _Wald, majority: np.ndarray) -> np.ndarray:
    return majority | (chisq_p(*wald.against(majority)) > _JOINING_P)


def _families(scale: Scale) -> np.ndarray:
    """(families, items), each of which keeps a majority: every factor's items, and those that load on it alone."""
    on = np.zeros((len(scale.latents), len(scale.items)), int)
    on[*np.transpose(scale.loadings)[::-1]] = 1
    return np.vstack([on, on * (on.sum(axis=0) == 1)])


def _eliminate(wald: _Wald, families: np.ndarray, kept: int | None = None) -> tuple[np.ndarray, float]:
    """Free the furthest item for as long as its families can spare one. Gives those left, and their excess χ²."""
    held = np.ones(families.shape[1], bool)
    while True:
        tight = 2 * (families @ held - 1) <= families.sum(axis=1)
        spare = np.flatnonzero(held & ~families[tight].any(axis=0) & (np.arange(len(held)) != kept))
        if not len(spare):
            return held, wald.excess
        furthest = spare[np.subtract(*wald.distances(spare)).argmax()]
        wald, held[furthest] = wald.freeing([furthest]), False


def _wald(estimator: Estimator, configural: Solution) -> _Wald:
    """With W the inverse of g's covariance, and X how a link moves g, P = W − WX(X'WX)⁻¹X'W."""
    layout, scale = configural.model.layout, configural.model.layout.scale
    of_loadings, of_locations = layout.columns("loading"), layout.columns(layout.location)
    columns, (item_of, factor_of) = np.append(of_loadings, of_locations), np.transpose(scale.loadings)
    positions, exists = layout.positions[:, columns], layout.exists[:, columns]
    on = np.eye(len(scale.latents))[factor_of]  # (loadings, latents)

    # A group can end at the mirror image of a factor.
    loadings, signs = (
        layout.by_group(configural.theta, "loading") * layout.exists[:, of_loadings],
        np.ones(exists.shape),
    )
    signs[:, : len(on)] = np.copysign(1, loadings * loadings[0] @ on) @ on.T
    average = np.average(loadings * signs[:, : len(on)], axis=0, weights=exists[:, : len(on)])[:, None] * on
    # (columns, SD / mean, latents): a latent SD moves its loadings, and a mean the locations, by the average loadings.
    moves = np.zeros((len(columns), 2, len(scale.latents)))
    moves[: len(on), 0], moves[len(on) :, 1] = average, (layout.owner[of_locations][:, None] == item_of) @ average

    group, column = np.nonzero(layout.follows[:, columns])
    first, row = exists.argmax(axis=0)[column], np.arange(len(group))
    later, earlier = group * len(columns) + column, first * len(columns) + column
    estimates = (configural.theta.flat[positions] * signs).ravel()
    covariance = covariance_at(estimator, configural, positions.ravel()) * np.outer(signs, signs)
    covariance = covariance[later] - covariance[earlier]
    covariance = covariance[:, later] - covariance[:, earlier]
    errors = np.sqrt(covariance.diagonal())
    design = np.zeros((len(row), layout.groups, *moves.shape[1:]))
    design[row, group], design[row, first] = moves[column], -moves[column]
    design = design[:, 1:].reshape(len(row), -1) / errors[:, None]
    design = design[:, design.any(axis=0)]

    weights = invert_definite(covariance / np.outer(errors, errors))
    pulls = weights @ design
    weights -= pulls @ np.linalg.solve(design.T @ pulls, pulls.T)
    by_item = [row[layout.owner[columns[column]] == item] for item in range(len(scale.items))]
    rows = np.full((len(by_item), max(map(len, by_item))), len(row))
    for padded, own in zip(rows, by_item, strict=True):
        padded[: len(own)] = own
    gaps = np.append((estimates[later] - estimates[earlier]) / errors, 0)
    return _Wald(gaps, np.pad(weights, (0, 1)), rows, len(row) - design.shape[1])
