"""How the inverse curvature V of a base model changes when one item is freed or held equal: by ±ZCZ'.

Freeing positions E gives Z = E − VHE and C = (Z'HZ)⁻¹; adding equalities A gives Z = VA' and C = (AVA')⁻¹. With
C = W'W for a triangular W, the columns of ZW' are *directions*, of which each of the item's models takes a subset.

Z has a column for each parameter in each focal group, and is never formed. As V = L + PSP', it is YR + PK: Y moves one
block alone, R takes the focal groups or their contrasts with the reference, and K moves the shared parameters.
"""

from enum import IntEnum
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from mireport.models.indices import PowerSums
from mireport.models.inverse import Inverse, inverse_root
from mireport.models.parameters import Model, Role
from mireport.models.precision import Precision
from mireport.models.sandwich import BlockMeat, Meat


class State(IntEnum):
    """What of the item is free: its loadings, its thresholds or intercept, or both."""

    EQUAL = 0
    L = 1
    T = 2
    LT = 3


class ItemModels(NamedTuple):
    """What follows from the base model's table alone. Directions go column by column, and within that by group."""

    columns: np.ndarray  # (items, width): of the layout, padded with -1
    held: np.ndarray  # (items,): equal in the base model
    changed: np.ndarray  # (items, states, width)
    used: np.ndarray  # (items, states, directions): 1 where the state takes it, and else 0
    coupled: np.ndarray  # (items, directions, directions): some state takes both
    n_parameters: np.ndarray  # (items, states)
    slots: np.ndarray  # (items x waves x width,)
    focal: np.ndarray  # (items, directions): positions
    reference: np.ndarray
    contrasts: np.ndarray  # (items, 1, focal groups, groups): R'

    def df(self, null: np.ndarray, free: np.ndarray) -> np.ndarray:
        """(items, comparisons), between pairs of states."""
        return self.n_parameters.take(free, 1) - self.n_parameters.take(null, 1)


@lru_cache(maxsize=64)
def item_models(base: Model, items: tuple[int, ...], states: tuple[State, ...]) -> ItemModels:
    """In the base model each of these items is wholly equal or wholly free. A free one has no state L.

    The columns of state T come first and the rest of the item's follow, so that W keeps their subset apart. State L is
    not nested in that order, and has a copy of its columns at the end.
    """
    layout, count = base.layout, len(items)
    own = layout.item_columns[list(items)]
    held = base.roles[own[:, 0]] == Role.EQUAL
    is_loading = (layout.kind[own] == "loading") & (own >= 0)
    copies = is_loading.sum(axis=1).max() * (State.L in states)
    first = np.take_along_axis(own, np.argsort(is_loading == held[:, None], axis=1, kind="stable"), axis=1)
    columns = np.hstack([first, np.where(is_loading, own, -1)[:, :copies]])
    state, is_copy = np.arange(len(State))[:, None], np.arange(columns.shape[1]) >= own.shape[1]
    free = state & np.where(layout.kind[columns] == "loading", State.L, State.T)[:, None, :] > 0
    changed = (free == held[:, None, None]) & (columns >= 0)[:, None] & (is_copy == (state == State.L))
    changed &= np.isin(state, states)

    # Per item, the groups that were asked it come first, and the first of them is its reference.
    order = np.argsort(~layout.asked[:, items].T, axis=1, kind="stable")
    asked = np.take_along_axis(layout.asked[:, items].T, order, axis=1)[:, 1:]  # (items, focal groups)
    used = (changed[..., None] & asked[:, None, None]).reshape(count, len(State), -1).astype(float)
    positions, unit = layout.positions[order[:, None, :], columns[:, :, None]], np.eye(layout.groups)
    contrasts = unit[order[:, 1:]] - unit[order[:, :1]] * ~held[:, None, None]
    return ItemModels(
        columns=columns,
        held=held,
        changed=changed,
        used=used,
        coupled=used.mT @ used > 0,
        n_parameters=base.n_parameters + used.sum(axis=2).astype(int) * np.where(held, 1, -1)[:, None],
        slots=layout.wave_slots[:, columns].swapaxes(0, 1).ravel(),
        focal=positions[..., 1:].reshape(count, -1),
        reference=positions[..., 0].repeat(layout.groups - 1, axis=1),
        contrasts=contrasts[:, None],
    )


class ItemChanges:
    """Vectors are (items, n, positions), and coordinates (items, n, directions)."""

    def __init__(self, models: ItemModels, curvature: np.ndarray, inverse: Inverse, precision: Precision) -> None:
        self.models, self._inverse, self._dtype = models, inverse, precision.dtype
        (self._items, self._width), (self._blocks, self._size, _) = models.columns.shape, curvature.shape
        self.signs = np.where(models.held, 1.0, -1.0)[:, None]
        held = models.held.repeat(len(models.slots) // self._items)
        marks = np.eye(self._size).take(models.slots, 1)
        pulls = np.where(held, curvature.take(models.slots, 2), marks)  # HE or A', before R
        moved = inverse.within_blocks(pulls)
        self._flat = np.where(held, marks - moved, moved)  # Y: (blocks, slots, items x waves x width)
        self._local = np.ascontiguousarray(self._by_item(self._flat))
        on_shared = self._contrasted(inverse.onto_shared(pulls))
        self._shared = _by_rows(on_shared, inverse.shared) * -self.signs[..., None]  # K': (items, directions, shared)
        gram = self._within_blocks(pulls) + on_shared @ self._shared.mT
        self._root = inverse_root(np.where(models.coupled, gram, np.eye(gram.shape[1])))  # W

    def coordinates(self, gradients: np.ndarray) -> np.ndarray:
        """WZ'g."""
        count = gradients.shape[1]
        by_block = gradients.reshape(self._items, count, self._blocks, -1).transpose(0, 2, 3, 1)
        own = (self._local.mT @ by_block).reshape(self._items, -1, self._width, count).swapaxes(1, 2)
        along = (self.models.contrasts @ own).reshape(self._items, -1, count)
        return (self._root @ (along + self._shared @ _by_rows(gradients, self._basis).mT)).mT

    def moves(self, coordinates: np.ndarray) -> np.ndarray:
        """±ZW'c, of each state's own directions: the coordinates are (items, states, directions)."""
        along, states = (coordinates * self.models.used * self.signs[..., None]) @ self._root, len(State)
        own = self.models.contrasts.mT @ along.mT.reshape(self._items, self._width, -1, states)
        own = self._local @ own.swapaxes(1, 2).reshape(self._items, self._blocks, -1, states)
        return own.reshape(self._items, -1, states).mT + _by_rows(along @ self._shared, self._basis.T)

    def to_equalities(self, theta: np.ndarray) -> np.ndarray:
        """(items, states, positions): from a free item's estimates to the nearest that each state allows."""
        gaps = theta[self.models.focal] - theta[self.models.reference]
        return self.moves((self._root @ gaps[..., None]).mT)

    def gains(self, null: np.ndarray, free: np.ndarray, gradients: np.ndarray) -> np.ndarray:
        """(items, comparisons): g'(V_free − V_null) g, for one gradient a comparison."""
        return np.vecdot(self._between(null, free), self.coordinates(gradients) ** 2)

    def power_sums(self, null: np.ndarray, free: np.ndarray, weights: np.ndarray, highest: int) -> PowerSums:
        """(items, comparisons): of the eigenvalues of (V_free − V_null) B, given `weights(B)`."""
        between = self._between(null, free)
        first, second = _traces(between, weights)
        if highest < 3:
            return PowerSums(first, second)
        third = np.empty(first.shape)
        for place, kept in enumerate(between.swapaxes(0, 1)):
            taken = np.flatnonzero(kept.any(axis=0))
            span = slice(taken[0], taken[-1] + 1)
            kept = kept[:, span].astype(self._dtype)
            part = weights[:, span, span] * kept[:, None] * kept[..., None]
            third[:, place] = np.vecdot(part @ part.mT, part).sum(axis=1, dtype=float)
        return PowerSums(first, second, third)

    def changes_in_traces(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(items, states): tr ΔVB and tr (ΔVB)², given `weights(B)`."""
        first, second = _traces(self.models.used, weights)
        return first * self.signs, second

    def weights(self, meat: Meat) -> np.ndarray:
        """(items, directions, directions): the meat between the directions, WZ'BZW'."""
        if not isinstance(meat, BlockMeat):
            return self._dense.mT @ self._times(meat, self._dense)
        across, shared = self._onto_shared(meat.blocks)
        half = (across + _by_rows(self._shared, shared / 2)) @ self._shared.mT
        half += self._within_blocks(meat.blocks @ self._flat) / 2
        root = self._root.astype(self._dtype, copy=False)
        half = root @ half.astype(self._dtype, copy=False) @ root.mT
        return half + half.mT

    def weights_around_inverse(self, meat: Meat) -> np.ndarray:
        """`weights(BVB)`."""
        if not isinstance(meat, BlockMeat):
            through = self._times(meat, self._dense)
            return through.mT @ self._times(self._inverse, through)
        across, shared = self._onto_shared(meat.blocks)
        reach = self._root @ (across + _by_rows(self._shared, shared))  # WZ'BP
        local = self.weights(BlockMeat(meat.blocks @ self._inverse.within_blocks(meat.blocks)))
        return local + _by_rows(reach, self._inverse.shared) @ reach.mT

    def _onto_shared(self, blocks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """R'Y'BP and P'BP."""
        rows = self._inverse.onto_shared(blocks)
        return self._contrasted(rows @ self._flat), self._inverse.onto_shared(rows.mT).sum(axis=0)

    def _between(self, null: np.ndarray, free: np.ndarray) -> np.ndarray:
        return np.abs(self.models.used.take(free, 1) - self.models.used.take(null, 1))

    def _by_item(self, columns: np.ndarray) -> np.ndarray:
        """(items, blocks, slots, waves x width), from the shape of Y."""
        return columns.reshape(self._blocks, self._size, self._items, -1).transpose(2, 0, 1, 3)

    def _contrasted(self, rows: np.ndarray) -> np.ndarray:
        """(items, directions, n): R'X', for an X (blocks, n, items x waves x width)."""
        items, width, count, (focal, groups) = self._items, self._width, rows.shape[1], self.models.contrasts.shape[2:]
        by_group = rows.reshape(self._blocks, count, items, groups // self._blocks, width).transpose(2, 4, 0, 3, 1)
        return (self.models.contrasts @ by_group.reshape(items, width, groups, count)).reshape(items, width * focal, -1)

    def _within_blocks(self, columns: np.ndarray) -> np.ndarray:
        """R'X'YR, for an X in the shape of Y."""
        items, width, (focal, groups) = self._items, self._width, self.models.contrasts.shape[2:]
        waves = groups // self._blocks
        products = (self._by_item(columns).mT @ self._local).reshape(items, self._blocks, waves, width, waves, width)
        contrasts = self.models.contrasts.reshape(items, focal, self._blocks, waves)
        half = np.einsum("iabv,ibvpwq->ipaqbw", contrasts, products).reshape(items, -1, groups)
        return (half @ self.models.contrasts[:, 0].mT).reshape(items, width * focal, -1)

    @cached_property
    def _basis(self) -> np.ndarray:
        return self._inverse.basis.reshape(self._blocks * self._size, -1)

    @cached_property
    def _dense(self) -> np.ndarray:
        """ZW' as (items, positions, directions), for a meat that links the blocks."""
        root = self._root.mT.reshape(self._items, self._width, -1, self._root.shape[1])
        own = (self.models.contrasts.mT @ root).swapaxes(1, 2).reshape(self._items, self._blocks, -1, root.shape[-1])
        own = (self._local @ own).reshape(self._items, len(self._basis), -1)
        return own + self._basis @ (self._root @ self._shared).mT

    def _times(self, matrix: Inverse | Meat, columns: np.ndarray) -> np.ndarray:
        product = matrix @ columns.swapaxes(0, 1).reshape(self._blocks, self._size, -1)
        return product.reshape(columns.shape[1], len(columns), -1).swapaxes(0, 1)


def _by_rows(stack: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """`stack @ matrix` in one product, where NumPy would make one for each item."""
    return (stack.reshape(len(stack) * stack.shape[1], len(matrix)) @ matrix).reshape(*stack.shape[:2], matrix.shape[1])


def _traces(kept: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of the parts of `weights` that the rows of `kept` mark, and of their squares."""
    diagonal = weights.diagonal(axis1=1, axis2=2)
    return np.vecdot(kept, diagonal[:, None]), np.vecdot(kept.astype(weights.dtype) @ np.square(weights), kept)
