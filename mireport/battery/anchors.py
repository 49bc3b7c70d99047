"""Anchors as the majority of items that agrees best, by least trimmed squares on the configural estimates.

A *link* is a change in each focal group's latent mean and SD. Every item implies one, with a weight matrix; a set of
items implies their weighted mean; and an item's distance is its Wald statistic from that. No model is refitted.
"""

from collections.abc import Sequence
from dataclasses import astuple, dataclass

import numpy as np
from scipy.linalg import block_diag
from scipy.special import chdtri

from mireport.battery.restrictions import testable
from mireport.models.estimators import Estimator, block_covariances
from mireport.models.estimators.base import unclustered_covariances, whole_covariance
from mireport.models.fitting import Solution
from mireport.models.indices import chisq_p
from mireport.models.inverse import inverse_root
from mireport.models.parameters import Layout, marked
from mireport.models.sandwich import BlockMeat
from mireport.sample.people import variance_df
from mireport.sample.responses import Scale, linked_groups

JOINING_P = 0.2
# A majority rivals the best one if its total distance is less than this much larger: a likelihood ratio of 20.
RIVAL = 6.0
_UNKNOWN = 1e6  # times the largest variance of an item's estimates, in a group that was not asked it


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
    """An item's squared distance from the link d is rest + (d - implied)' weight (d - implied)."""

    implied: np.ndarray  # (items, 2 x focal groups): the link that each item implies
    weight: np.ndarray  # (items, 2 x focal groups, the same): the inverse of its covariance
    rest: np.ndarray  # (items,): what no link explains: the spacing of the thresholds
    rest_df: np.ndarray
    booklets: np.ndarray  # (different sets of items that groups were asked, items)

    def of_sets(self, sets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For sets (n, items) of 0 and 1: their links (Σ W)⁻¹ Σ W implied, and those links' weights Σ W."""
        weight = np.tensordot(sets, self.weight, 1)
        pulls = (self.weight @ self.implied[..., None])[..., 0]  # (items, 2 x focal groups)
        return np.linalg.solve(weight, (sets @ pulls)[..., None])[..., 0], weight

    def distances(self, links: np.ndarray) -> np.ndarray:
        """(links, items), without the rest."""
        gaps = links - self.implied[:, None, :]
        return np.vecdot(gaps @ self.weight, gaps).T

    def deleted_distances(self, chosen: np.ndarray) -> np.ndarray:
        """Each item against the chosen items other than itself, allowing for the error of their link.

        The gap's weight is (W_item⁻¹ + W_others⁻¹)⁻¹ = W_others (W_others + W_item)⁻¹ W_item.
        """
        unit = np.eye(len(chosen), dtype=bool)
        alone = ~(chosen & ~unit).any(axis=1)
        link, weight = self.of_sets(np.where(alone[:, None], unit, chosen & ~unit).astype(float))
        gaps = (link - self.implied)[..., None]
        distances = (gaps.mT @ weight @ np.linalg.solve(weight + self.weight, self.weight @ gaps)).ravel()
        return np.where(alone, np.nan, distances + self.rest)


def choose_anchors(estimator: Estimator, configural: Solution, declared: tuple[int, ...] | None) -> Anchors:
    layout = configural.model.layout
    size = len(layout.scale.items)
    anchor, majority, disputed = np.zeros((3, size), bool)
    distance, df = np.zeros((2, size))
    covariance = link_covariance(estimator, configural)
    for factor in range(len(layout.scale.factors)):
        members = list(layout.scale.members(factor))
        links = item_links(configural, covariance, members)
        asked = layout.asked[:, members]
        df[members] = links.rest_df + 2 * (asked.sum(axis=0) - 1)
        if declared is None:
            majority[members], disputed[members] = best_majority(links)
            near = chisq_p(links.deleted_distances(majority[members]), df[members]) > JOINING_P
            anchor[members] = majority[members] | near
            if not asked.all():
                anchor[members] = _linking(links, anchor[members], asked, layout.scale.of_factor(factor))
        else:
            anchor[members] = np.isin(members, declared)
        distance[members] = links.deleted_distances(anchor[members])
    return Anchors(anchor, majority, distance, df, disputed & ~anchor)


def _linking(links: Links, chosen: np.ndarray, asked: np.ndarray, scale: Scale) -> np.ndarray:
    """Adds the nearest items that help, until the anchors link all groups even without any one of them."""

    def gaps(items: np.ndarray) -> int:
        """The groups that cannot be reached, summed over each anchor's absence, and over each starting group."""
        sets = [items, *(items & ~own for own in np.eye(len(items), dtype=bool)[chosen])]
        starts = range(len(asked))
        return sum((~linked_groups(np.roll(asked[:, own], -first, 0))).sum() for own in sets for first in starts)

    chosen = chosen.copy()
    while not testable(scale, np.flatnonzero(chosen).tolist(), asked).all():
        now, nearest = gaps(chosen), np.argsort(links.deleted_distances(chosen))
        helpful = (item for item in nearest if not chosen[item] and gaps(chosen | marked([item], len(chosen))) < now)
        if (item := next(helpful, None)) is None:
            break
        chosen[item] = True
    return chosen


def best_majority(links: Links) -> tuple[np.ndarray, np.ndarray]:
    """The majority with the smallest total distance, and the items that are in a rival of it."""
    sets, totals = _majorities(links)
    return sets[totals.argmin()], totals - totals.min() < RIVAL


def rival_majorities(estimator: Estimator, configural: Solution, factor: int) -> np.ndarray:
    """(sets, the factor's items): the best majority, and then its rivals from the closest on."""
    members = list(configural.model.layout.scale.members(factor))
    sets, totals = _majorities(item_links(configural, link_covariance(estimator, configural), members))
    return sets[np.argsort(totals)[: np.count_nonzero(totals - totals.min() < RIVAL)]]


def _majorities(links: Links) -> tuple[np.ndarray, np.ndarray]:
    """(items, items) sets and their total distances.

    Each item in turn starts a set and stays in it. The set is linked, and refilled with the items nearest its link.
    Where groups were asked different items, it takes a majority of each group's.
    """
    size = len(links.implied)
    # Thresholds' spacing says nothing of the link. It only counts against an item as far as it is beyond chance.
    penalty = np.maximum(links.rest - chdtri(np.maximum(links.rest_df, 1), 0.01), 0)
    first = np.eye(size, dtype=bool)
    sets, distances = first, links.distances(links.implied) + penalty
    for _ in range(6):
        order = np.where(links.booklets[:, None], np.where(first, -1, distances), np.inf)
        ranks = np.argsort(np.argsort(order, axis=2), axis=2)
        sets, previous = (ranks <= links.booklets.sum(axis=1)[:, None, None] // 2).any(axis=0), sets
        if (sets == previous).all():
            break
        distances = links.distances(links.of_sets(sets.astype(float))[0]) + penalty
    return sets, (distances * sets).sum(axis=1)


def link_covariance(estimator: Estimator, configural: Solution) -> np.ndarray:
    """(blocks, slots, slots), where all groups make one block if clusters span them.

    An item's covariance is inverted, which few clusters cannot bear. It is therefore drawn toward that of people
    sampled one by one, the more so the larger it is beside its df.
    """
    if np.isinf(estimator.design_df):
        return block_covariances(estimator, configural)
    layout, steady = configural.model.layout, unclustered_covariances(configural)
    if isinstance(configural.sandwich.meat, BlockMeat):
        own = block_covariances(estimator, configural)
    else:
        own = whole_covariance(estimator, configural).reshape(1, configural.theta.size, -1)
        steady = block_diag(*steady)
    size = (layout.groups - 1) * layout.item_columns.shape[1]
    return own + (steady - own) * size / (size + estimator.design_df)


def item_links(configural: Solution, covariance: np.ndarray, members: list[int]) -> Links:
    """By generalised least squares. `covariance` is as `link_covariance` gives it.

    An item has its loading and then its locations in each group: `width` estimates, padded to the widest item. With g
    the focal groups' estimates less the reference's, W the inverse of g's covariance, and X how a link moves g, the
    item's link is (X'WX)⁻¹X'Wg. That is linear, as the configural model keeps the start's scales and links are small.
    """
    layout = configural.model.layout
    columns, groups = layout.item_columns[members], layout.groups
    items, width = columns.shape
    real = columns >= 0  # (items, width): not padding
    positions = layout.positions[:, columns].swapaxes(0, 1)  # (items, groups, width)
    estimates = configural.theta.reshape(-1)[positions] * real[:, None, :]
    # (items, width, 2): a group's latent SD moves the loading, and its mean the locations, each by the mean loading.
    moves = np.zeros((items, width, 2))
    moves[:, 0, 0], moves[:, 1:, 1] = 1, real[:, 1:]
    moves *= estimates[:, :, 0].mean(axis=1)[:, None, None]
    design = np.einsum("gh,jkm->jgkhm", np.eye(groups), moves).reshape(items, groups * width, 2 * groups)

    used = np.tile(real, groups)  # (items, groups x width)
    clustered = np.isfinite(variance_df(configural.objective.people))
    asked = np.repeat(layout.asked[:, members].T, width, axis=1)  # (items, groups x width)
    errors = _item_errors(
        layout, covariance, positions.reshape(items, -1), used & asked, moves, design * asked[..., None], clustered
    )
    diagonal = np.einsum("jii->ji", errors)
    diagonal += _UNKNOWN * diagonal.max(axis=1, keepdims=True) * (used & ~asked)
    errors = errors.reshape(items, groups, width, groups, width)
    errors = errors[:, 1:] - errors[:, :1]
    errors = (errors[:, :, :, 1:] - errors[:, :, :, :1]).reshape(items, *[(groups - 1) * width] * 2)  # of g
    np.einsum("jii->ji", errors)[...] += ~used[:, width:]  # keeps the padding invertible
    root = inverse_root(errors)  # of W
    gaps = root @ (estimates[:, 1:] - estimates[:, :1]).reshape(items, -1, 1)  # (items, focal groups x width, 1)
    design = root @ design[:, width:, 2:]  # (items, focal groups x width, 2 x focal groups)
    link_weight, pull = design.mT @ design, design.mT @ gaps
    link = np.linalg.solve(link_weight, pull)
    rest = np.maximum((gaps.mT @ gaps - pull.mT @ link).ravel(), 0)  # g'Wg less what the link explains
    booklets = np.unique(layout.asked[:, members], axis=0) if layout.unasked else layout.asked[:1, members]
    rest_df = (real.sum(axis=1) - 2) * (layout.asked[:, members].sum(axis=0) - 1)
    return Links(implied=link[..., 0], weight=link_weight, rest=rest, rest_df=rest_df, booklets=booklets)


def _item_errors(
    layout: Layout,
    covariance: np.ndarray,
    positions: np.ndarray,
    used: np.ndarray,
    moves: np.ndarray,
    design: np.ndarray,
    clustered: bool,
) -> np.ndarray:
    """(items, groups x width, the same): the covariance C_jj of each item's estimates, less what all items share.

    A sample's latent means and SDs move all items together, and any link absorbs that. With X_j the item's `design`
    and S their covariance, it makes C_jk = X_j S X_k' between items. For weights A_j, S is estimated entry by entry as
    Σ A_j'C_jk A_k over Σ diag(A_j'X_j) diag(A_k'X_k)', both summed over j ≠ k. The result is C_jj - X_j S X_j'.

    Clusters make S large and its estimate noisy. With M_j the covariance of the other items' link with the item, the
    noise cancels in C_jj - X_j M_j - M_j'X_j' + X_j S X_j' (Grubbs, 1948).
    """
    block, slot = np.divmod(positions, covariance.shape[1])  # each (items, groups x width)
    within = covariance[block[:, :, None], slot[:, :, None], slot[:, None, :]]  # C_jj
    within *= (block[:, :, None] == block[:, None, :]) & used[:, :, None] & used[:, None, :]
    # A_j, shaped as `design`. These weights keep the result the same whichever group sets the latent scale.
    loading_variance = np.diagonal(within, axis1=1, axis2=2)[:, :: moves.shape[1]].sum(axis=1, keepdims=True)
    weights = design / (np.tile(np.count_nonzero(moves, axis=1), layout.groups) * loading_variance)[:, None, :]
    pooled = np.zeros((*covariance.shape[:2], 2 * layout.groups))  # all items' A_j, in their slots
    np.add.at(pooled, (block, slot), weights)
    between = (pooled.mT @ covariance @ pooled).sum(axis=0) - (weights.mT @ within @ weights).sum(axis=0)
    strength = (weights * design).sum(axis=1)  # (items, 2 x groups): diag(A_j'X_j)
    shared = between / (np.outer(strength.sum(0), strength.sum(0)) - strength.T @ strength)  # S
    if not clustered:
        return within - design @ shared @ design.mT
    with_others = (covariance @ pooled)[block, slot] * used[:, :, None] - within @ weights
    across = with_others / (strength.sum(0) - strength)[:, None, :] @ design.mT
    return within - across - across.mT + design @ shared @ design.mT
