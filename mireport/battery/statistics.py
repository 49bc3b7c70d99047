"""The numbers that one run of the battery gives. Those of many runs stack along a leading axis."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from mireport.models.indices import chisq_p


class Key(NamedTuple):
    method: str
    estimator: str
    factor: int | None = None  # of a ladder that constrains one factor
    baseline: str | None = None  # of item tests


class OfTest(IntEnum):
    """The last axis of a test. The statistic is NaN if a fit failed; df is 0 if there is nothing to test."""

    STATISTIC = 0
    DF = 1
    DELTA_RMSEA = 2
    DELTA_CFI = 3
    DELTA_R2 = 4
    IMPROPER = 5  # 1 if it rests on an improper solution


class OfFit(IntEnum):
    CHISQ = 0
    DF = 1
    RMSEA = 2
    CFI = 3


def p_values(records: np.ndarray) -> np.ndarray:
    """Of tests or of fits."""
    return chisq_p(records[..., 0], records[..., 1])


def is_improper(tests: np.ndarray) -> np.ndarray:
    return tests[..., OfTest.IMPROPER] == 1


def blank(*shape: int) -> np.ndarray:
    return np.full(shape, np.nan)


@dataclass
class Statistics:
    fits: dict[Key, np.ndarray] = field(default_factory=dict)  # (models, OfFit)
    steps: dict[Key, np.ndarray] = field(default_factory=dict)  # (steps, OfTest)
    items: dict[Key, np.ndarray] = field(default_factory=dict)  # (items, loadings / location / both, OfTest)
    base_fit: np.ndarray = field(default_factory=lambda: blank(len(OfFit)))  # of the structural configural model
    disputed: np.ndarray = field(default_factory=lambda: blank(1))  # per item, 1 if other anchors would clear it
    reliability: np.ndarray = field(default_factory=lambda: blank(1))  # per factor, its lowest in any group
    intervals: np.ndarray = field(default_factory=lambda: blank(1, 1, 1))  # (factors, focal groups, Interval's fields)
    mended: "Statistics | None" = None  # the deciding tests again, with a few residual covariances free

    @classmethod
    def stack(cls, runs: Sequence["Statistics | None"]) -> "Statistics":
        """What a run lacks is NaN."""
        present = [run or cls() for run in runs]
        tables = [
            {
                key: _stack([getattr(run, table).get(key) for run in present])
                for key in dict.fromkeys(key for run in present for key in getattr(run, table))
            }
            for table in ("fits", "steps", "items")
        ]
        mended = [run.mended for run in present]
        return cls(
            tables[0],
            tables[1],
            tables[2],
            _stack([run.base_fit for run in present]),
            _stack([run.disputed for run in present]),
            _stack([run.reliability for run in present]),
            _stack([run.intervals for run in present]),
            cls.stack(mended) if any(mended) else None,
        )


def _stack(arrays: Sequence[np.ndarray | None]) -> np.ndarray:
    return np.array(np.broadcast_arrays(*(np.nan if array is None else array for array in arrays)))
