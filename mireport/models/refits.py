"""Many models that each differ from one base model in a single item, fitted together."""

from functools import cached_property

import numpy as np

from mireport.models.fitting import Solution, finish
from mireport.models.inverse import Inverse
from mireport.models.item_changes import ItemChanges, ItemModels
from mireport.models.optimize import Stack, descend
from mireport.models.parameters import Model, Role
from mireport.models.sandwich import Meat


class Refits:
    """`values` is (items, states), and `points` (items, states, positions)."""

    def __init__(
        self, base: Solution, curvature: np.ndarray, inverse: Inverse, models: ItemModels, tolerance: float
    ) -> None:
        self._base, self._inverse, self.models = base, inverse, models
        self.changes = ItemChanges(models, curvature, inverse, base.objective.precision)
        self._rows = np.nonzero(models.changed.any(axis=2))
        self.values, self.points = self._fit(tolerance)

    def solution(self, item: int, state: int) -> Solution:
        """`item` counts within these refits."""
        if not self.models.changed[item, state].any():
            return self._base
        theta = self.points[item, state].reshape(self._base.theta.shape)
        return Solution(self._base.objective, self._model(item, state), theta, float(self.values[item, state]))

    @cached_property
    def frozen_weights(self) -> np.ndarray:
        """`ItemChanges.weights` of the base model's meat."""
        return self.changes.weights(self._base.sandwich.meat)

    def change_in_trace(self, meat: Meat | None = None) -> np.ndarray:
        """(items, states): in tr VB from the base model's, if the sandwich stays the same; or for another B."""
        return self.changes.changes_in_traces(self.changes.weights(meat) if meat else self.frozen_weights)[0]

    def change_in_trace_of_square(self) -> np.ndarray:
        """Likewise in tr (VB)²: 2 tr ΔV BVB + tr (ΔVB)²."""
        cross, _ = self.changes.changes_in_traces(self.changes.weights_around_inverse(self._base.sandwich.meat))
        return 2 * cross + self.changes.changes_in_traces(self.frozen_weights)[1]

    def _model(self, item: int, state: int) -> Model:
        role = Role.FREE if self.models.held[item] else Role.EQUAL
        return self._base.model.assign_columns(role, self.models.columns[item, self.models.changed[item, state]])

    def _precondition(self, gradients: np.ndarray, rows: np.ndarray) -> np.ndarray:
        place = self._rows[0][rows], self._rows[1][rows]
        spread = np.zeros((*self.models.n_parameters.shape, gradients.shape[1]))
        spread[place] = gradients
        common = self._inverse @ gradients.T.reshape(*self._base.theta.shape, -1)
        return common.reshape(-1, len(rows)).T + self.changes.moves(self.changes.coordinates(spread))[place]

    def _fit(self, tolerance: float) -> tuple[np.ndarray, np.ndarray]:
        objective, theta, (item, state) = self._base.objective, self._base.theta.reshape(-1), self._rows
        # A freed model starts at the base model; a constrained one at the nearest point that it allows.
        moving, points = np.flatnonzero(~self.models.held[item]), theta[None]
        if len(moving):
            points = np.vstack([theta, theta + self.changes.to_equalities(theta)[item[moving], state[moving]]])
        starts = Stack.at(points, objective.evaluate_flat)
        for start in np.flatnonzero(~np.isfinite(starts.values[1:])).tolist():
            own, used = item[moving[start]], self.models.used[self._rows][moving[start]] > 0
            point = theta.copy()
            point[self.models.focal[own, used]] = theta[self.models.reference[own, used]]
            starts.update([start + 1], Stack.at(point[None], objective.evaluate_flat))
        source = np.zeros(len(item), int)
        source[moving] = 1 + np.arange(len(moving))
        stack = starts.take(source)

        noise, steps = objective.precision.noise, objective.steps_per_curvature
        descend(stack, stack.unfinished, objective.evaluate_flat, self._precondition, tolerance, noise, steps=steps)
        if len(rows := stack.unfinished):
            slow = stack.take(rows)
            finish(objective, [self._model(item[row], state[row]) for row in rows.tolist()], slow)
            stack.update(rows, slow)

        values = np.full(self.models.n_parameters.shape, starts.values[0])
        values[self._rows] = np.where(stack.converged, stack.values, np.nan)
        points = np.empty((*values.shape, len(theta)))
        points[...] = theta
        points[self._rows] = stack.points
        return values, points
