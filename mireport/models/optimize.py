"""The one optimiser: L-BFGS on a stack of models, started from each model's inverse curvature."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

# Both take vectors (n, parameters) and the rows of the stack that they belong to.
Evaluate = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]
Precondition = Callable[[np.ndarray, np.ndarray], np.ndarray]

STEPS_PER_CURVATURE = 8
_BACKTRACKS = 12


@dataclass
class Stack:
    """Where each model stands. The value is half a chi-square, or minus a log-likelihood."""

    points: np.ndarray  # (models, parameters)
    values: np.ndarray
    gradients: np.ndarray
    converged: np.ndarray

    @classmethod
    def at(cls, points: np.ndarray, evaluate: Evaluate) -> "Stack":
        return cls(points, *evaluate(points, np.arange(len(points))), np.zeros(len(points), bool))

    def take(self, rows: Sequence[int] | np.ndarray) -> "Stack":
        return Stack(self.points[rows], self.values[rows], self.gradients[rows], self.converged[rows])

    def update(self, rows: Sequence[int] | np.ndarray, other: "Stack") -> None:
        self.points[rows], self.values[rows] = other.points, other.values
        self.gradients[rows], self.converged[rows] = other.gradients, other.converged

    @property
    def unfinished(self) -> np.ndarray:
        return np.flatnonzero(~self.converged & np.isfinite(self.values))


def descend(
    stack: Stack, rows: np.ndarray, evaluate: Evaluate, precondition: Precondition, tolerance: float, noise: float
) -> None:
    """Move these rows of the stack in place. Steps along a model's own inverse curvature keep its constraints.

    A model that has converged takes its last step, and is credited with the predicted gain, without an evaluation.
    """
    if not len(rows):
        return
    history: list[tuple[np.ndarray, np.ndarray, np.ndarray]] = []
    going = np.ones(len(rows), bool)
    for steps_left in range(STEPS_PER_CURVATURE, -1, -1):
        gradient = stack.gradients[rows]
        step = _direction(gradient, rows, history, precondition)
        gain = np.vecdot(gradient, step)
        done = np.abs(gain) < tolerance
        finished = rows[done]
        stack.points[finished] -= step[done]
        stack.values[finished] -= gain[done] / 2
        stack.converged[finished] = True
        going &= gain >= tolerance
        if not steps_left or not going.any():
            return
        if not going.all():
            rows, gradient, step, gain = rows[going], gradient[going], step[going], gain[going]
            history = [(moved[going], change[going], weight[going]) for moved, change, weight in history]

        length = _line_search(stack, rows, step, gain, evaluate, noise)
        moved, change = -length[:, None] * step, stack.gradients[rows] - gradient
        curvature = np.vecdot(moved, change)
        weight = np.divide(1, curvature, out=np.zeros_like(curvature), where=curvature > 1e-3 * length**2 * gain)
        history.append((moved, change, weight))
        going = length > 0


def _direction(
    gradient: np.ndarray,
    rows: np.ndarray,
    history: list[tuple[np.ndarray, np.ndarray, np.ndarray]],
    precondition: Precondition,
) -> np.ndarray:
    """The two-loop recursion (Nocedal & Wright, 2006, Algorithm 7.4)."""
    shares = []
    for moved, change, weight in reversed(history):
        shares.append(weight * np.vecdot(moved, gradient))
        gradient = gradient - shares[-1][:, None] * change
    step = precondition(gradient, rows)
    for (moved, change, weight), share in zip(history, reversed(shares), strict=True):
        step = step + (share - weight * np.vecdot(change, step))[:, None] * moved
    return step


def _line_search(
    stack: Stack, rows: np.ndarray, step: np.ndarray, gain: np.ndarray, evaluate: Evaluate, noise: float
) -> np.ndarray:
    """Backtrack until the value falls; returns the lengths taken, 0 where none would do."""
    length = np.ones(len(rows))
    pending = np.arange(len(rows))
    for _ in range(_BACKTRACKS):
        tried = rows[pending]
        points = stack.points[tried] - length[pending, None] * step[pending]
        values, gradients = evaluate(points, tried)
        good = values <= stack.values[tried] - 1e-4 * length[pending] * gain[pending] + noise
        good &= np.isfinite(values + gradients.sum(axis=1))
        accepted = tried[good]
        stack.points[accepted], stack.values[accepted] = points[good], values[good]
        stack.gradients[accepted] = gradients[good]
        pending = pending[~good]
        if not len(pending):
            break
        length[pending] *= 0.35
    length[pending] = 0
    return length
