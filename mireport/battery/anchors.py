"""Anchors as the majority of items that agrees best, by least trimmed squares on the configural estimates.

A *link* is a change in each focal group's latent mean and SD. Every item implies one, with a weight matrix; a set of
items implies their weighted mean; and an item's distance is its Wald statistic from that. No model is refitted.
"""

from collections.abc import Sequence
from dataclasses import astuple, dataclass

import numpy as np
from scipy.special import chdtri

from mireport.models.estimators import Estimator, block_covariances
from mireport.models.fitting import Solution
from mireport.models.indices import chisq_p
from mireport.models.inverse import invert_definite

JOINING_P = 0.2
# A majority rivals the best one if its total distance is less than this much larger: a likelihood ratio of 20.
RIVAL = 6.0


@dataclass(frozen=True)
class Anchors:
    """Per item."""

    anchor: np.ndarray
    majority: np.ndarray  # in the set that agrees best
    distance: np.ndarray  # from the link of the anchors other than itself
    df: np.ndarray
    disputed: np.ndarray  # it is no anchor, but a majority that holds it agrees nearly as well

    @classmethod
    def joined(cls, parts: Sequence["Anchors | None"], sizes: Sequence[int]) -> "Anchors":
        """Of factors in a row. One without a solution has no anchors."""
        none = [tuple(np.full(size, value) for value in (False, False, np.nan, np.nan, False)) for size in sizes]
        present = [astuple(part) if part else blank for part, blank in zip(parts, none, strict=True)]
        return cls(*map(np.concatenate, zip(*present, strict=True)))

    @property
    def items(self) -> tuple[int, ...]:
        return tuple(np.flatnonzero(self.anchor).tolist())


@dataclass(frozen=True)
class Links:
    """An item's squared distance from the link d is rest + (d - own)' weight (d - own)."""

    own: np.ndarray  # (items, 2 x focal groups)
    weight: np.ndarray
    rest: np.ndarray  # what no link explains: the spacing of the thresholds
    rest_df: np.ndarray

    def of_sets(self, sets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For sets (n, items) of 0 and 1: their links and those links' weights."""
        weight = np.tensordot(sets, self.weight, 1)
        return np.linalg.solve(weight, (sets @ (self.weight @ self.own[..., None])[..., 0])[..., None])[..., 0], weight

    def distances(self, links: np.ndarray) -> np.ndarray:
        """(links, items), without the rest."""
        gaps = links - self.own[:, None, :]
        return np.vecdot(gaps @ self.weight, gaps).T

    def deleted_distances(self, chosen: np.ndarray) -> np.ndarray:
        """Each item against the chosen items other than itself, allowing for their link's own error."""
        unit = np.eye(len(chosen), dtype=bool)
        alone = ~(chosen & ~unit).any(axis=1)
        link, weight = self.of_sets(np.where(alone[:, None], unit, chosen & ~unit).astype(float))
        gaps = (link - self.own)[..., None]
        distances = (gaps.mT @ weight @ np.linalg.solve(weight + self.weight, self.weight @ gaps)).ravel()
        return np.where(alone, np.nan, distances + self.rest)


def choose_anchors(estimator: Estimator, configural: Solution, declared: tuple[int, ...] | None) -> Anchors:
    layout = configural.model.layout
    size = len(layout.scale.items)
    anchor, majority, disputed = np.zeros((3, size), bool)
    distance, df = np.zeros((2, size))
    covariance = block_covariances(estimator, configural)
    for factor in range(len(layout.scale.factors)):
        members = list(layout.scale.members(factor))
        links = item_links(configural, covariance, members)
        df[members] = links.rest_df + links.own.shape[1]
        if declared is None:
            majority[members], disputed[members] = best_majority(links)
            near = chisq_p(links.deleted_distances(majority[members]), df[members]) > JOINING_P
            anchor[members] = majority[members] | near
        else:
            anchor[members] = np.isin(members, declared)
        distance[members] = links.deleted_distances(anchor[members])
    return Anchors(anchor, majority, distance, df, disputed & ~anchor)


def best_majority(links: Links) -> tuple[np.ndarray, np.ndarray]:
    """The majority with the smallest total distance, and the items that are in a rival of it.

    Each item in turn starts a set and stays in it. The set is linked, and refilled with the items nearest its link.
    """
    size = len(links.own)
    # Thresholds' spacing says nothing of the link. It only counts against an item as far as it is beyond chance.
    penalty = np.maximum(links.rest - chdtri(np.maximum(links.rest_df, 1), 0.01), 0)
    first = np.eye(size, dtype=bool)
    sets, distances = first, links.distances(links.own) + penalty
    for _ in range(6):
        ranks = np.argsort(np.argsort(np.where(first, -1, distances), axis=1), axis=1)
        sets, previous = ranks <= size // 2, sets
        if (sets == previous).all():
            break
        distances = links.distances(links.of_sets(sets.astype(float))[0]) + penalty
    totals = (distances * sets).sum(axis=1)
    return sets[totals.argmin()], totals - totals.min() < RIVAL


def item_links(configural: Solution, covariance: np.ndarray, members: list[int]) -> Links:
    """`covariance` is each block's. The configural model keeps the start's latent scales, so all links are small."""
    layout = configural.model.layout
    columns, groups = layout.item_columns[members], layout.groups
    real, positions = columns >= 0, layout.positions[:, columns].swapaxes(0, 1)  # (items, groups, columns)
    estimates = configural.theta.reshape(-1)[positions] * real[:, None, :]
    # How a group's scale and mean move its estimates.
    moves = np.zeros((*columns.shape, 2))
    moves[:, 0, 0], moves[:, 1:, 1] = 1, real[:, 1:]
    moves *= estimates[:, :, 0].mean(axis=1)[:, None, None]

    block, slot = np.divmod(positions.reshape(len(members), -1), layout.size)
    used = np.tile(real, groups)
    own = covariance[block[:, :, None], slot[:, :, None], slot[:, None, :]]
    own *= (block[:, :, None] == block[:, None, :]) & used[:, :, None] & used[:, None, :]
    # A sample's own latent means and SDs move all items together, and any link absorbs that. It shows in the
    # covariances between items, and is taken out of each item's own.
    design = np.einsum("gh,jkm->jgkhm", np.eye(groups), moves).reshape(len(members), -1, 2 * groups)
    # These weights keep the result the same whichever group sets the latent scale.
    loading_variance = np.diagonal(own, axis1=1, axis2=2)[:, :: columns.shape[1]].sum(axis=1, keepdims=True)
    scaled = design / (np.tile(np.count_nonzero(moves, axis=1), groups) * loading_variance)[:, None, :]
    pooled = np.zeros((layout.blocks, layout.size, 2 * groups))
    np.add.at(pooled, (block, slot), scaled)
    between = (pooled.mT @ covariance @ pooled).sum(axis=0) - (scaled.mT @ own @ scaled).sum(axis=0)
    strength = (scaled * design).sum(axis=1)
    own -= design @ (between / (np.outer(strength.sum(0), strength.sum(0)) - strength.T @ strength)) @ design.mT

    contrast = np.kron(np.eye(groups)[1:] - np.eye(groups)[0], np.eye(columns.shape[1]))
    used = used[:, columns.shape[1] :]
    weight = invert_definite(contrast @ own @ contrast.T + np.eye(len(contrast)) * ~used[:, None, :])
    gaps, design = contrast @ estimates.reshape(len(members), -1, 1), design[:, columns.shape[1] :, 2:]
    link_weight, pull = design.mT @ weight @ design, design.mT @ weight @ gaps
    link = np.linalg.solve(link_weight, pull)
    rest = np.maximum((gaps.mT @ weight @ gaps - pull.mT @ link).ravel(), 0)
    return Links(link[..., 0], link_weight, rest, (real.sum(axis=1) - 2) * (groups - 1))
