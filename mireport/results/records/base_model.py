"""How well the configural model holds."""

from typing import Literal

from mireport.results.records.base import Count, Hypothesis, Number, Share, TableRecord
from mireport.results.records.ladders import FitFields


class GroupFitRecord(TableRecord):
    """The fit of the model in one group alone."""

    group: str
    fit: FitFields


class ReliabilityRecord(TableRecord):
    """A factor's sum score in one group: its reliability, mean and SD."""

    factor: str
    group: str
    alpha: Number
    omega: Number
    omega_hierarchical: Number
    ecv: Number
    total_n: Count | None
    total_mean: Number
    total_sd: Number


class ResidualRecord(TableRecord):
    """The observed minus the implied correlation of two items."""

    group: str
    item: str
    other: str
    residual: Number


class ModificationRecord(TableRecord):
    """The score test of freeing one residual covariance in all groups."""

    item: str
    other: str
    statistic: Number
    df: int
    p: Share
    mended: bool


class MisfitRecord(TableRecord):
    """A deciding test again, with the mended pairs free."""

    factor: str | None = None
    item: str | None = None
    hypothesis: Hypothesis | Literal["configural"]
    statistic: Number = None
    df: int | None = None
    p: Share = None
    flagged: bool | None = None
    rmsea: Number = None
    cfi: Number = None
