"""A model is a table that gives each parameter a role: free, shared by the groups, or fixed.

Estimates live in a full vector of shape (blocks, slots). There is one block per set of people: a group, or
an arm with all its waves side by side. A repeated measure without arms is a single block.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property, lru_cache
from itertools import combinations
from typing import NamedTuple

import numpy as np

from mireport.sample.responses import Responses, Scale, asked_table, linked_groups

LATENT_KINDS = ("mean", "variance")  # of a factor under a second-order one: its intercept and its disturbance
SECOND_ORDER_KIND = "second_order_loading"  # belongs to the lower factor
# Of item parameters, the location first.
GRADED_KINDS = ("threshold", "loading")
LINEAR_KINDS = ("intercept", "loading", "residual")


def marked(places: Iterable[int], size: int) -> np.ndarray:
    """True at these places. `np.isin` takes ten times as long over so few."""
    mask = np.zeros(size, bool)
    mask[list(places)] = True
    return mask


def unit_columns(shape: tuple[int, ...], positions: np.ndarray) -> np.ndarray:
    """(blocks, slots, positions): a 1 at each of these positions of the flattened vector."""
    columns = np.zeros((shape[0] * shape[1], len(positions)))
    columns[positions, np.arange(len(positions))] = 1
    return columns.reshape(*shape, -1)


class Role(IntEnum):
    FREE = 0  # each group has its own
    EQUAL = 1
    FIXED = 2
    FOCAL = 3  # fixed in the reference group, free in the others


class Covariance(NamedTuple):
    """A column for a pair of items or of factors."""

    kind: str
    pair: tuple[int, int]
    lagged: bool  # between two waves. It has a single slot, and so nothing to be equal to
    slots: list[int]  # per wave


def _covariances(
    kind: str, slots: dict[str, slice], pairs: tuple[np.ndarray, ...], per_wave: int, waves: int
) -> list[Covariance]:
    within: dict[tuple[int, int], list[int]] = {}
    between = []
    for slot, ends in enumerate(np.transpose(pairs).tolist(), start=slots[kind].start):
        (wave, first), (other_wave, second) = (divmod(end, per_wave) for end in ends)
        if wave == other_wave:
            within.setdefault((first, second), []).append(slot)
        else:
            between.append(Covariance(kind, (first, second), True, [slot] * waves))
    return [Covariance(kind, pair, False, of_waves) for pair, of_waves in within.items()] + between


class Layout:
    """Where each parameter sits in the full vector. Thresholds, or else intercepts, come first.

    A *slot* is a place in a block. A *variable* is an item in one wave, and `factors` counts each wave's latents.
    A *column* is one parameter that can be compared, with a position in the flattened vector for each group.
    The `groups` of a `paired` layout are waves, arm by arm. `unasked` holds the (group, item) that have no parameters.
    """

    def __init__(
        self,
        scale: Scale,
        groups: int,
        paired: bool,
        kinds: tuple[str, ...],
        thresholds: tuple[int, ...],
        arms: int = 1,
        unasked: frozenset[tuple[int, int]] = frozenset(),
    ) -> None:
        self.scale, self.groups, self.kinds, self.unasked = scale, groups, kinds, unasked
        self.location = kinds[0]
        self.location_sign = -1 if self.location == "threshold" else 1  # of its effect on the answers
        self.blocks, self.waves = (arms, groups // arms) if paired else (groups, 1)
        items, factors, waves = len(scale.items), len(scale.latents), range(self.waves)
        self.variables, self.factors = items * self.waves, factors * self.waves

        # Per slot of a loading, its row and column of Λ. Within each wave they are in the order of `scale.loadings`.
        loading_item, loading_factor = np.transpose(scale.loadings)
        self.loading_variable = np.concatenate([loading_item + wave * items for wave in waves])
        self.loading_factor = np.concatenate([loading_factor + wave * factors for wave in waves])
        # Per slot of a second-order loading, its row and column of B, in the order of `scale.paths`.
        paths = np.array(scale.paths, int).reshape(-1, 2)
        self.path_lower, self.path_higher = np.concatenate([paths + wave * factors for wave in waves]).T
        self.pattern = np.zeros((self.variables, self.factors))  # positive where a variable depends on a factor
        self.pattern[self.loading_variable, self.loading_factor] = 1
        np.add.at(self.pattern.T, self.path_higher, self.pattern.T[self.path_lower])

        declared = [(i + wave * items, j + wave * items) for wave in waves for i, j in scale.covariances]
        repeated = [(i + a * items, i + b * items) for a, b in combinations(waves, 2) for i in range(items)]
        self.residual_pairs = tuple(np.array(declared + repeated, int).reshape(-1, 2).T)
        self.factor_pairs = np.nonzero(np.triu(np.tile(scale.may_covary, (self.waves, self.waves)), 1))

        # Within one wave: the item, or for a latent kind the factor, that each slot belongs to.
        owners = {kind: np.arange(items) for kind in kinds} | {kind: np.arange(factors) for kind in LATENT_KINDS}
        owners["loading"] = loading_item
        if scale.second_order:
            owners[SECOND_ORDER_KIND] = paths[:, 0]
        if "threshold" in kinds:
            owners["threshold"] = np.repeat(np.arange(items), thresholds)
        sizes = {kind: len(owner) * self.waves for kind, owner in owners.items()}
        sizes |= {"residual_covariance": len(self.residual_pairs[0]), "factor_covariance": len(self.factor_pairs[0])}
        ends = np.cumsum(list(sizes.values())).tolist()
        self.slots = {kind: slice(end - size, end) for (kind, size), end in zip(sizes.items(), ends, strict=True)}
        self.size = ends[-1]
        slopes = [self.slots[kind] for kind in ("loading", SECOND_ORDER_KIND) if kind in owners]
        self.slope_slots = np.concatenate([np.arange(self.size)[slots] for slots in slopes])
        self.location_variable = np.concatenate([owners[self.location] + wave * items for wave in waves])
        self.location_owner = np.eye(self.variables)[self.location_variable]  # (locations, variables)

        # Per column that has one owner. The covariances' columns follow these.
        self.kind = np.concatenate([np.full(len(owner), kind) for kind, owner in owners.items()])
        self.owner = np.concatenate(list(owners.values()))
        self._of_kind = {kind: self.kind == kind for kind in owners}
        self.covariances = [
            *_covariances("residual_covariance", self.slots, self.residual_pairs, items, self.waves),
            *_covariances("factor_covariance", self.slots, self.factor_pairs, factors, self.waves),
        ]
        owned = [np.arange(self.size)[self.slots[kind]].reshape(self.waves, -1) for kind in owners]
        paired_slots = np.array([covariance.slots for covariance in self.covariances], int).reshape(-1, self.waves).T
        self.wave_slots = np.hstack([*owned, paired_slots])  # (waves, columns)
        starts = self.size * np.arange(self.blocks)[:, None, None]
        self.positions = (self.wave_slots + starts).reshape(groups, -1)  # (groups, columns)
        self.lagged = np.array([False] * len(self.kind) + [covariance.lagged for covariance in self.covariances])

    @classmethod
    def of(cls, responses: Responses, kinds: tuple[str, ...], scale: Scale | None = None) -> "Layout":
        thresholds = tuple((responses.categories.counts - 1).tolist()) if "threshold" in kinds else ()
        scale, groups = scale or responses.scale, len(responses.groups)
        return shared_layout(scale, groups, responses.paired, kinds, thresholds, responses.arms, responses.unasked)

    def with_thresholds_of(self, items: Sequence[int]) -> tuple["Layout", np.ndarray]:
        """A layout without the other items' thresholds, and the slots of this one that it keeps."""
        owners, size = self.owner[self.columns("threshold", items)], len(self.scale.items)
        counts = tuple(np.bincount(owners, minlength=size).tolist())
        kept = np.ones(self.size, bool)
        kept[self.slots["threshold"]] = marked(items, size)[self.location_variable % size]
        layout = shared_layout(self.scale, self.groups, self.waves > 1, self.kinds, counts, self.blocks, self.unasked)
        return layout, np.flatnonzero(kept)

    @cached_property
    def asked(self) -> np.ndarray:
        """(groups, items)."""
        return asked_table(self.groups, len(self.scale.items), self.unasked)

    def links(self, items: Iterable[int]) -> bool:
        """Whether a chain of these items joins all groups."""
        return bool(linked_groups(self.asked[:, list(items)]).all())

    @cached_property
    def exists(self) -> np.ndarray:
        """(groups, columns): False for the parameters of an item that the group was not asked."""
        exists = np.ones(self.positions.shape, bool)
        of_items = np.flatnonzero(np.isin(self.kind, self.kinds))
        exists[:, of_items] = self.asked[:, self.owner[of_items]]
        for column, covariance in enumerate(self.covariances, start=len(self.kind)):
            if covariance.kind == "residual_covariance":
                exists[:, column] = self.asked[:, covariance.pair].all(axis=1)
        return exists

    @cached_property
    def follows(self) -> np.ndarray:
        """(groups, columns): it exists here and in an earlier group. The first that has it is its reference."""
        return self.exists & (self.exists.cumsum(axis=0) > 1)

    def columns(self, kind: str, owners: Iterable[int] | None = None) -> np.ndarray:
        if owners is None:
            return np.flatnonzero(self._of_kind[kind])
        return np.flatnonzero(self._of_kind[kind] & marked(owners, self.variables + self.factors)[self.owner])

    def by_group(self, theta: np.ndarray, kind: str, owners: Iterable[int] | None = None) -> np.ndarray:
        """The estimates of one kind, as (groups, parameters)."""
        return theta.reshape(-1)[self.positions[:, self.columns(kind, owners)]]

    @cached_property
    def item_columns(self) -> np.ndarray:
        """(items, most parameters): each item's loadings, then its thresholds or intercept; padded with -1."""
        rows = [
            np.append(self.columns("loading", [item]), self.columns(self.location, [item]))
            for item in range(len(self.scale.items))
        ]
        width = max(map(len, rows))
        return np.array([np.pad(row, (0, width - len(row)), constant_values=-1) for row in rows])

    @cached_property
    def configural(self) -> "Model":
        """Nothing is equal. What does not exist apart from the other parameters is fixed."""
        fixed = LATENT_KINDS + (("intercept", "residual") if self.location == "threshold" else ())
        roles = np.full(len(self.lagged), Role.FREE, np.int8)
        roles[np.flatnonzero(np.isin(self.kind, fixed))] = Role.FIXED
        return Model(self, roles.tobytes())


shared_layout = lru_cache(maxsize=128)(Layout)  # replications have the same layout again and again


@dataclass(frozen=True)
class Model:
    """The role of each column of a layout. A fixed one keeps the start's value."""

    layout: Layout
    table: bytes

    @property
    def roles(self) -> np.ndarray:
        return np.frombuffer(self.table, np.int8)

    def assign(self, role: Role, kind: str, owners: Iterable[int] | None = None) -> "Model":
        return self.assign_columns(role, self.layout.columns(kind, owners))

    def assign_columns(self, role: Role, columns: Sequence[int] | np.ndarray) -> "Model":
        roles = self.roles.copy()
        roles[columns] = role
        return Model(self.layout, roles.tobytes())

    @cached_property
    def ties(self) -> np.ndarray:
        """(waves, shared parameters): the slots, the same in each block, that hold a shared parameter."""
        return self.layout.wave_slots[:, self.roles == Role.EQUAL]

    def sum_ties(self, array: np.ndarray, axis: int) -> np.ndarray:
        """From an axis of slots to one of shared parameters."""
        ties = self.ties
        total = array.take(ties[0], axis)
        for wave in range(1, len(ties)):
            total += array.take(ties[wave], axis)
        return total

    @cached_property
    def untied(self) -> np.ndarray:
        """(blocks, slots): free and tied to nothing."""
        layout, roles = self.layout, self.roles
        untied = np.empty(layout.blocks * layout.size, bool)
        untied[layout.positions] = (roles == Role.FREE) & layout.exists | (roles == Role.FOCAL) & layout.follows
        return untied.reshape(layout.blocks, layout.size)

    @cached_property
    def untied_slots(self) -> np.ndarray:
        """Those that are untied in some block."""
        return np.flatnonzero(self.untied.any(axis=0))

    @cached_property
    def fixed_among_untied(self) -> tuple[np.ndarray, ...]:
        """Blocks, and places in `untied_slots` that they lack, as the reference group does its latent mean."""
        return np.nonzero(~self.untied[:, self.untied_slots])

    @cached_property
    def linked(self) -> bool:
        """Whether the equal items join all groups, wherever a factor's scale is free. Only unasked items can fail."""
        layout = self.layout
        for kind, latent in (("loading", "variance"), (layout.location, "mean")) if layout.unasked else ():
            columns = layout.columns(kind)
            equal = set(layout.owner[columns[self.roles[columns] == Role.EQUAL]].tolist())
            for factor in np.flatnonzero(self.roles[layout.columns(latent)] == Role.FOCAL).tolist():
                if not layout.links(equal.intersection(layout.scale.indicators(factor))):
                    return False
        return True

    @cached_property
    def n_parameters(self) -> int:
        return int(np.count_nonzero(self.untied)) + self.ties.shape[1]

    def freed_from(self, null: "Model") -> np.ndarray:
        """Positions that can move alone here and not in the null model. Of an equality, the focal groups' suffice."""
        layout, freed = self.layout, (self.untied & ~null.untied).ravel()
        references = layout.positions[~layout.follows & ~layout.lagged & (null.roles != Role.EQUAL)]
        lagged = layout.positions[:: layout.waves, layout.lagged].ravel()
        candidates = np.concatenate([layout.positions[layout.follows & ~layout.lagged], references, lagged])
        return candidates[freed[candidates]]
