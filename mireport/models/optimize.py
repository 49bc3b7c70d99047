"""The one optimiser: L-BFGS on a stack of models, started from each model's inverse curvature."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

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


class Coordinates:
    """Those in which steps are straight: here, the parameters themselves. `rows` are those of the stack."""

    def gradients(self, points: np.ndarray, in_parameters: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return in_parameters

    def less(self, points: np.ndarray, steps: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return points - steps


PARAMETERS = Coordinates()


class _Secant(NamedTuple):
    """What one step showed of the curvature."""

    step: np.ndarray  # (models, parameters)
    change: np.ndarray  # in the gradients
    weight: np.ndarray  # (models,): 1 / step'change, or 0 where that says nothing


def descend(
    stack: Stack,
    rows: np.ndarray,
    evaluate: Evaluate,
    precondition: Precondition,
    tolerance: float,
    noise: float,
    *,
    steps: int = STEPS_PER_CURVATURE,
    coordinates: Coordinates = PARAMETERS,
) -> None:
    """Move these rows of the stack in place. Steps along a model's own inverse curvature keep its constraints.

    A model that has converged takes its last step, and is credited with the predicted gain, without an evaluation.
    """
    if not len(rows):
        return
    history: list[_Secant] = []
    points, values, gradients, stalled = stack.points[rows], stack.values[rows], stack.gradients[rows], None
    for steps_left in range(steps, -1, -1):
        step = _direction(gradients, rows, history, precondition)
        gain = np.vecdot(gradients, step)
        going = gain >= tolerance if stalled is None else (gain >= tolerance) & ~stalled
        left = len(rows) - np.count_nonzero(going)
        if left and len(done := np.flatnonzero(np.abs(gain) < tolerance)):
            finished = rows[done]
            stack.points[finished] = coordinates.less(points[done], step[done], finished)
            stack.values[finished], stack.converged[finished] = values[done] - gain[done] / 2, True
        if not steps_left or left == len(rows):
            return
        if left:
            kept = np.flatnonzero(going)
            rows, points, values, gradients, step, gain = (
                part.take(kept, 0) for part in (rows, points, values, gradients, step, gain)
            )
            history = [_Secant(*(part.take(kept, 0) for part in secant)) for secant in history]

        moved = coordinates.less(points, step, rows)
        reached, in_parameters = evaluate(moved, rows)
        stalled, least = None, 1e-3 * gain
        if not (good := _falls(values, reached, in_parameters, gain, noise)).all():
            length = np.ones(len(rows))
            for _ in range(1, _BACKTRACKS):
                length[bad := np.flatnonzero(~good)] *= 0.35
                moved[bad] = coordinates.less(points[bad], length[bad, None] * step[bad], rows[bad])
                reached[bad], in_parameters[bad] = evaluate(moved[bad], rows[bad])
                if (good := _falls(values, reached, in_parameters, length * gain, noise)).all():
                    break
            stalled = ~good
            length[stalled], moved[stalled], reached[stalled] = 0, points[stalled], values[stalled]
            in_parameters[stalled] = stack.gradients[rows[stalled]]
            step, least = length[:, None] * step, least * length**2

        points, values, before, gradients = moved, reached, gradients, coordinates.gradients(moved, in_parameters, rows)
        stack.points[rows], stack.values[rows], stack.gradients[rows] = points, values, in_parameters
        change = before - gradients
        curvature = np.vecdot(step, change)
        history.append(_Secant(step, change, 1 / np.where(curvature > least, curvature, np.inf)))


def _falls(before: np.ndarray, values: np.ndarray, gradients: np.ndarray, gain: np.ndarray, noise: float) -> np.ndarray:
    """Armijo's condition."""
    return (values <= before - 1e-4 * gain + noise) & np.isfinite(values + gradients.sum(axis=1))


def _direction(
    gradients: np.ndarray, rows: np.ndarray, history: Sequence[_Secant], precondition: Precondition
) -> np.ndarray:
    """The two-loop recursion (Nocedal & Wright, 2006, Algorithm 7.4)."""
    shares = []
    for step, change, weight in reversed(history):
        shares.append(weight * np.vecdot(step, gradients))
        gradients = gradients - shares[-1][:, None] * change
    direction = precondition(gradients, rows)
    for (step, change, weight), share in zip(history, reversed(shares), strict=True):
        direction = direction + (share - weight * np.vecdot(change, direction))[:, None] * step
    return direction
