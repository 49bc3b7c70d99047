"""Many models that each differ from one base model in a single item, fitted together.

Each one's inverse curvature is V + ZCZ', with V the base model's. Freeing positions E gives Z = E - VHE and
C = (Z'HZ)⁻¹; adding equalities A gives Z = VA' and C = -(AVA')⁻¹. An item's models use subsets of the same columns.
"""

from enum import IntEnum
from functools import cached_property

import numpy as np

from mireport.models.fitting import Solution, finish
from mireport.models.inverse import Inverse, invert_definite, trace_of_product
from mireport.models.optimize import Stack, descend
from mireport.models.parameters import Model, Role
from mireport.models.sandwich import Meat


class State(IntEnum):
    """What of the item is free: its loadings, its thresholds or intercept, or both."""

    EQUAL = 0
    L = 1
    T = 2
    LT = 3


class ItemChanges:
    """Z and C. `wanted` says for which states. In the base model each of these items is wholly equal or wholly free."""

    def __init__(
        self, base: Solution, curvature: np.ndarray, inverse: Inverse, items: np.ndarray, wanted: np.ndarray
    ) -> None:
        self._base, self._inverse, layout = base, inverse, base.model.layout
        self.items, self.wanted = items, wanted
        self._columns = layout.item_columns[items]
        self._held = base.model.roles[self._columns[:, 0]] == Role.EQUAL
        real, is_loading = self._columns >= 0, layout.kind[self._columns] == "loading"  # (items, columns)
        free = np.arange(len(State))[:, None] & np.where(is_loading, State.L, State.T)[:, None, :] > 0
        self._changed = (free == self._held[:, None, None]) & real[:, None, :]  # (items, states, columns)
        self._rows = np.nonzero(wanted & self._changed.any(axis=2))
        added = self._changed.sum(axis=2) * np.where(self._held, 1, -1)[:, None]
        # Per item, the groups that were asked it come first, and the first of them is its reference.
        order = np.argsort(~layout.asked[:, items].T, axis=1, kind="stable")
        asked = np.take_along_axis(layout.asked[:, items].T, order, axis=1)[:, 1:]  # (items, focal groups)
        self.n_parameters = base.model.n_parameters + asked.sum(axis=1, keepdims=True) * added
        asked = np.repeat(asked, real.shape[1], axis=1)

        # E for a held item and A' for a free one, as (items, positions, focal groups x columns).
        positions = layout.positions[order[:, :, None], self._columns[:, None, :]]
        self._focal = positions[:, 1:].reshape(len(items), -1)
        self._reference = np.tile(positions[:, 0], layout.groups - 1)
        marks = np.zeros((len(items), base.theta.size, self._focal.shape[1]))
        item, column = np.nonzero(np.tile(real, layout.groups - 1) & asked)
        marks[item, self._focal[item, column], column] = 1
        marks[item, self._reference[item, column], column] = np.where(self._held[item], 0, -1)
        held = self._held[:, None, None]
        pulls = np.where(held, self._times(curvature, marks), marks)
        moved = self._times(inverse, pulls)
        self._z = np.where(held, marks - moved, moved)

        self._used = used = np.tile(self._changed[self._rows], layout.groups - 1) & asked[self._rows[0]]
        both_used = used[:, :, None] & used[:, None, :]
        gram = (pulls.mT @ self._z)[self._rows[0]]
        core = invert_definite(np.where(both_used, (gram + gram.mT) / 2, np.eye(used.shape[1]))) * both_used
        self._c = np.zeros((len(items), len(State), *core.shape[1:]))
        self._c[self._rows] = np.where(held[self._rows[0]], core, -core)

    def weights(self, null: np.ndarray, free: np.ndarray, meat: Meat) -> np.ndarray:
        """(items, comparisons, n, n): matrices with the eigenvalues of (V_free - V_null) B between pairs of states."""
        return self._between(null, free) @ (self._z.mT @ self._times(meat, self._z))[:, None]

    def gains(self, null: np.ndarray, free: np.ndarray, gradients: np.ndarray) -> np.ndarray:
        """(items, comparisons): g'(V_free - V_null) g, for gradients (items, comparisons, positions)."""
        along = gradients @ self._z
        return np.vecdot(along, (self._between(null, free) @ along[..., None])[..., 0])

    def _between(self, null: np.ndarray, free: np.ndarray) -> np.ndarray:
        """(items, comparisons, n, n): V_free - V_null is Z times this times Z'."""
        return self._c[:, free] - self._c[:, null]

    def _times(self, matrix: np.ndarray | Inverse | Meat, columns: np.ndarray) -> np.ndarray:
        product = matrix @ columns.swapaxes(0, 1).reshape(*self._base.theta.shape, -1)
        return np.ascontiguousarray(product.reshape(columns.shape[1], len(columns), -1).swapaxes(0, 1))


class Refits(ItemChanges):
    """`values` is (items, states), and `points` (items, states, positions)."""

    def __init__(
        self,
        base: Solution,
        curvature: np.ndarray,
        inverse: Inverse,
        items: np.ndarray,
        wanted: np.ndarray,
        tolerance: float,
    ) -> None:
        super().__init__(base, curvature, inverse, items, wanted)
        self.values, self.points = self._fit(self._used, tolerance)

    def solution(self, item: int, state: int) -> Solution:
        """`item` counts within these refits."""
        if not self._changed[item, state].any():
            return self._base
        theta = self.points[item, state].reshape(self._base.theta.shape)
        return Solution(self._base.objective, self._model(item, state), theta, float(self.values[item, state]))

    def change_in_trace(self) -> np.ndarray:
        """(items, states): in tr VB from the base model's, if the sandwich stays the same. That is tr CZ'BZ."""
        return np.einsum("...ii", self._c_times_meat)

    def change_in_trace_of_square(self) -> np.ndarray:
        """Likewise in tr (VB)²: 2 tr CZ'BVBZ + tr (CZ'BZ)²."""
        cross = (self._meat_times_z.mT @ self._times(self._inverse, self._meat_times_z))[:, None]
        return 2 * trace_of_product(self._c, cross) + trace_of_product(self._c_times_meat, self._c_times_meat)

    def change_in_trace_with(self, meat: Meat) -> np.ndarray:
        """As `change_in_trace`, for another B."""
        return trace_of_product(self._c, (self._z.mT @ self._times(meat, self._z))[:, None])

    def frozen_weights(self, null: np.ndarray, free: np.ndarray) -> np.ndarray:
        """`weights` with the base model's meat."""
        return self._between(null, free) @ self._meat[:, None]

    @cached_property
    def _meat_times_z(self) -> np.ndarray:
        return self._times(self._base.sandwich.meat, self._z)

    @cached_property
    def _meat(self) -> np.ndarray:
        return self._z.mT @ self._meat_times_z

    @cached_property
    def _c_times_meat(self) -> np.ndarray:
        return self._c @ self._meat[:, None]

    def _model(self, item: int, state: int) -> Model:
        role = Role.FREE if self._held[item] else Role.EQUAL
        return self._base.model.assign_columns(role, self._columns[item, self._changed[item, state]])

    def _precondition(self, gradients: np.ndarray, rows: np.ndarray) -> np.ndarray:
        place = self._rows[0][rows], self._rows[1][rows]
        spread = np.zeros((*self._c.shape[:2], gradients.shape[1]))
        spread[place] = gradients
        extra = ((self._c @ (spread @ self._z)[..., None])[..., 0] @ self._z.mT)[place]
        common = self._inverse @ gradients.T.reshape(*self._base.theta.shape, -1)
        return common.reshape(-1, len(rows)).T + extra

    def _fit(self, used: np.ndarray, tolerance: float) -> tuple[np.ndarray, np.ndarray]:
        objective, theta, item = self._base.objective, self._base.theta.reshape(-1), self._rows[0]
        # A freed model starts at the base model; a constrained one at the nearest point that it allows.
        moving = np.flatnonzero(~self._held[item])
        gaps = (theta[self._focal] - theta[self._reference])[:, None, :, None]
        nearest = theta + ((self._c @ gaps)[..., 0] @ self._z.mT)[self._rows][moving]
        starts = Stack.at(np.vstack([theta, nearest]), objective.evaluate_flat)
        for start in np.flatnonzero(~np.isfinite(starts.values[1:])).tolist():
            row = moving[start]
            point = theta.copy()
            point[self._focal[item[row], used[row]]] = theta[self._reference[item[row], used[row]]]
            starts.update([start + 1], Stack.at(point[None], objective.evaluate_flat))
        source = np.zeros(len(item), int)
        source[moving] = 1 + np.arange(len(moving))
        stack = starts.take(source)

        descend(
            stack, stack.unfinished, objective.evaluate_flat, self._precondition, tolerance, objective.precision.noise
        )
        if len(rows := stack.unfinished):
            slow = stack.take(rows)
            finish(objective, [self._model(item[row], self._rows[1][row]) for row in rows.tolist()], slow)
            stack.update(rows, slow)

        values = np.where(self._changed.any(axis=2), np.nan, starts.values[0])
        values[self._rows] = np.where(stack.converged, stack.values, np.nan)
        points = np.tile(theta, (*values.shape, 1))
        points[self._rows] = stack.points
        return values, points
