"""How often the finding would be wrong in a study like this one."""

from typing import NamedTuple

import numpy as np

from mireport.battery.majorities import Interval
from mireport.calibration.design import Violation
from mireport.calibration.simulation import Simulation
from mireport.verdicts.conclusions import findings, is_false


class ConclusionRate(NamedTuple):
    """Of one factor under one condition, over all focal groups."""

    factor: int
    violation: Violation | None
    samples: int
    failed: int  # those that gave no interval
    wrong: float  # the finding was false
    missed: float  # the interval did not hold the truth
    decided: float  # the finding was higher, lower or equivalent


def conclusion_rates(simulation: Simulation, margin: float) -> list[ConclusionRate]:
    """A simulated study's true difference is the mean estimate over its invariant samples."""
    conditions = {condition: statistics.intervals for condition, statistics in simulation.stacks.items()}
    rates, shape = [], (*simulation.null.intervals.shape[1:3], len(Interval._fields))
    for factor in range(shape[0]):
        if not len(invariant := _usable(conditions[None], shape, factor).estimate):
            continue
        truth = invariant.mean(axis=0)
        for violation, stack in conditions.items():
            interval = _usable(stack, shape, factor)
            if samples := len(interval.estimate):
                found = findings(interval, margin)
                wrong, missed = is_false(found, truth, margin), (interval.low > truth) | (interval.high < truth)
                decided = np.isin(found, ["higher", "lower", "equivalent"])
                shares = (float(np.mean(events)) for events in (wrong, missed, decided))
                rates.append(ConclusionRate(factor, violation, len(stack), len(stack) - samples, *shares))
    return rates


def _usable(stack: np.ndarray, shape: tuple[int, ...], factor: int) -> Interval:
    """From (samples, factors, focal groups, fields) to fields of (samples that gave an interval, focal groups)."""
    own = np.broadcast_to(stack, (len(stack), *shape))[:, factor]
    return Interval(*np.moveaxis(own[~np.isnan(own).any(axis=(1, 2))], -1, 0))
