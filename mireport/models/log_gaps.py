"""Steps of a graded model, taken in the logarithms of the gaps between an item's thresholds.

A category of n people adds about −n log(gap) to the objective. Its curvature n / gap² changes fast where n is small,
and a straight step that closes one group's gap holds all groups back. In log(gap) the curvature at the minimum is n.
"""

import numpy as np

from mireport.models.optimize import Coordinates
from mireport.models.parameters import Layout


class LogGaps(Coordinates):
    """They agree with the parameters to first order at `origins` (models, positions). Equal items stay equal."""

    def __init__(self, layout: Layout, origins: np.ndarray) -> None:
        owner, unit = layout.location_variable, np.eye(layout.size)
        lower, slots = np.flatnonzero(owner[1:] == owner[:-1]), np.arange(len(owner))
        self._to_gaps = unit[:, lower + 1] - unit[:, lower]  # (slots, gaps)
        # A gap moves the thresholds on its outer side, as the central ones are the best known.
        cuts = np.nan_to_num(origins.reshape(-1, layout.size)[:, : len(owner)]).sum(axis=0)
        beyond = (slots > lower[:, None]).astype(float) - (cuts[lower] + cuts[lower + 1] < 0)[:, None]
        self._from_gaps = beyond * (owner == owner[lower, None]) @ unit[: len(owner)]  # (gaps, slots)
        self._units = _times(origins, self._to_gaps)

    def gradients(self, points: np.ndarray, in_parameters: np.ndarray, rows: np.ndarray) -> np.ndarray:
        stretch = _times(points, self._to_gaps) / self._units[rows] - 1
        return in_parameters + _times(stretch * _times(in_parameters, self._from_gaps.T), self._to_gaps.T)

    def less(self, points: np.ndarray, steps: np.ndarray, rows: np.ndarray) -> np.ndarray:
        straight = _times(steps, self._to_gaps)
        curved = _times(points, self._to_gaps) * np.expm1(-straight / self._units[rows])
        return points - steps + _times(curved + straight, self._from_gaps)


def _times(vectors: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Block by block."""
    return (vectors.reshape(-1, len(matrix)) @ matrix).reshape(len(vectors), -1)
