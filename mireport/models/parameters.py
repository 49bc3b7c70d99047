"""A model is a table that says, of each parameter, whether the groups share it.

Estimates live in a full vector of shape (blocks, slots). A block is an independent sample: one per group, or a single
one that holds all the waves of a repeated measure side by side.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property, lru_cache
from itertools import combinations

import numpy as np

from mireport.sample.responses import Responses, Scale

LATENT_KINDS = ("mean", "variance")
# Of item parameters, the location first.
GRADED_KINDS = ("threshold", "loading")
LINEAR_KINDS = ("intercept", "loading", "residual")


def marked(places: Iterable[int], size: int) -> np.ndarray:
    """True at these places. `np.isin` takes ten times as long over so few."""
    mask = np.zeros(size, bool)
    mask[list(places)] = True
    return mask


class Role(IntEnum):
    FREE = 0  # each group has its own
    EQUAL = 1
    FIXED = 2  # at its starting value
    FOCAL = 3  # fixed in the reference group, free in the others


class Layout:
    """Where each parameter sits in the full vector. Thresholds, or else intercepts, come first."""

    def __init__(
        self, scale: Scale, groups: int, paired: bool, kinds: tuple[str, ...], thresholds: tuple[int, ...]
    ) -> None:
        self.scale, self.groups, self.kinds = scale, groups, kinds
        self.location = kinds[0]
        self.location_sign = -1 if self.location == "threshold" else 1  # of its effect on the answers
        self.blocks, self.waves = (1, groups) if paired else (groups, 1)
        items, factors, waves = len(scale.items), len(scale.factors), range(self.waves)
        self.variables, self.factors = items * self.waves, factors * self.waves
        self.factor_of = np.concatenate([np.add(scale.factor_of, wave * factors) for wave in waves])
        self.membership = np.eye(self.factors)[self.factor_of]

        declared = [(i + wave * items, j + wave * items) for wave in waves for i, j in scale.covariances]
        repeated = [(i + a * items, i + b * items) for a, b in combinations(waves, 2) for i in range(items)]
        self.residual_pairs = tuple(np.array(declared + repeated, int).reshape(-1, 2).T)
        self.factor_pairs = np.triu_indices(self.factors, 1)

        # Within one wave: the item, or for a latent kind the factor, that each slot belongs to.
        owners = {kind: np.arange(items) for kind in kinds} | {kind: np.arange(factors) for kind in LATENT_KINDS}
        if "threshold" in kinds:
            owners["threshold"] = np.repeat(np.arange(items), thresholds)
        sizes = {kind: len(owner) * self.waves for kind, owner in owners.items()}
        sizes |= {"residual_covariance": len(self.residual_pairs[0]), "factor_covariance": len(self.factor_pairs[0])}
        ends = np.cumsum(list(sizes.values())).tolist()
        self.slots = {kind: slice(end - size, end) for (kind, size), end in zip(sizes.items(), ends, strict=True)}
        self.size = ends[-1]
        self.location_variable = np.concatenate([owners[self.location] + wave * items for wave in waves])
        self.location_owner = np.eye(self.variables)[self.location_variable]  # (locations, variables)

        # A column is one parameter that can be compared, with a position in the flattened vector for each group.
        self.kind = np.concatenate([np.full(len(owner), kind) for kind, owner in owners.items()])
        self.owner = np.concatenate(list(owners.values()))
        self.wave_slots = np.hstack([np.arange(self.size)[self.slots[kind]].reshape(self.waves, -1) for kind in owners])
        self.positions = self.wave_slots + self.size * np.arange(self.blocks)[:, None]
        self._of_kind = {kind: self.kind == kind for kind in owners}

    @classmethod
    def of(cls, responses: Responses, kinds: tuple[str, ...], scale: Scale | None = None) -> "Layout":
        thresholds = tuple((responses.categories.counts - 1).tolist()) if "threshold" in kinds else ()
        return shared_layout(scale or responses.scale, len(responses.groups), responses.paired, kinds, thresholds)

    def with_thresholds_of(self, items: Sequence[int]) -> tuple["Layout", np.ndarray]:
        """A layout without the other items' thresholds, and the slots of this one that it keeps."""
        owners, size = self.owner[self.columns("threshold", items)], len(self.scale.items)
        counts = tuple(np.bincount(owners, minlength=size).tolist())
        kept = np.ones(self.size, bool)
        kept[self.slots["threshold"]] = marked(items, size)[self.location_variable % size]
        return shared_layout(self.scale, self.groups, self.waves > 1, self.kinds, counts), np.flatnonzero(kept)

    def columns(self, kind: str, owners: Iterable[int] | None = None) -> np.ndarray:
        if owners is None:
            return np.flatnonzero(self._of_kind[kind])
        return np.flatnonzero(self._of_kind[kind] & marked(owners, len(self.scale.items))[self.owner])

    def by_group(self, theta: np.ndarray, kind: str, owners: Iterable[int] | None = None) -> np.ndarray:
        """The estimates of one kind, as (groups, parameters)."""
        return theta.reshape(-1)[self.positions[:, self.columns(kind, owners)]]

    @cached_property
    def item_columns(self) -> np.ndarray:
        """(items, most parameters): each item's loading, then its thresholds or intercept; padded with -1."""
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
        return Model(self, np.where(np.isin(self.kind, fixed), Role.FIXED, Role.FREE).astype(np.int8).tobytes())


shared_layout = lru_cache(maxsize=128)(Layout)  # replications have the same layout again and again


@dataclass(frozen=True)
class Model:
    """The role of each column of a layout. Covariances are free in every model."""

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

    @cached_property
    def own(self) -> np.ndarray:
        """(blocks, slots): free and tied to nothing."""
        layout, roles = self.layout, self.roles
        own = np.ones(layout.blocks * layout.size, bool)
        own[layout.positions[0]] = roles == Role.FREE
        own[layout.positions[1:]] = (roles == Role.FREE) | (roles == Role.FOCAL)
        return own.reshape(layout.blocks, layout.size)

    @cached_property
    def own_slots(self) -> np.ndarray:
        """Those that are some block's own."""
        return np.flatnonzero(self.own.any(axis=0))

    @cached_property
    def fixed_among_own(self) -> tuple[np.ndarray, ...]:
        """Blocks, and places in `own_slots` that they lack, as the reference group does its latent mean."""
        return np.nonzero(~self.own[:, self.own_slots])

    @cached_property
    def n_parameters(self) -> int:
        return int(np.count_nonzero(self.own)) + self.ties.shape[1]

    def freed_from(self, null: "Model") -> np.ndarray:
        """The focal groups' positions that can move alone here, and not in the null model."""
        focal = self.layout.positions[1:].ravel()
        return focal[(self.own & ~null.own).ravel()[focal]]
