"""Estimates and a curvature from one simulated sample, from which all others like it start."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from mireport.models.fitting import Solution
from mireport.models.parameters import Layout


class Pilot(NamedTuple):
    theta: np.ndarray  # (blocks, slots), with all items equal
    curvature: np.ndarray  # (blocks, slots, slots)
    location_variable: np.ndarray

    @classmethod
    def of(cls, solution: Solution) -> "Pilot":
        objective = solution.objective
        return cls(solution.theta, objective.curvature(solution.theta), objective.layout.location_variable)

    def suits(self, layout: Layout) -> bool:
        """A sample that leaves a category empty has other parameters."""
        return np.array_equal(self.location_variable, layout.location_variable)


Pilots = Mapping[tuple[str, int | None], Pilot]  # by method and factor
