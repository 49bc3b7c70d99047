"""Many groups, and repeated measures."""

from typing import Literal

from mireport.results.records.base import Count, Number, Share, TableRecord
from mireport.verdicts.codes import Obstacle

AlignedParameter = Literal["loading", "intercept"]


class ComparableRecord(TableRecord):
    """Whether a group's aligned mean can be compared with the others'."""

    factor: str
    group: str
    comparable: bool | None
    cause: Obstacle | None
    equal_items: str | None = None
    reason: str


class AlignmentRecord(TableRecord):
    """How well an item's parameter aligns; with no item, the factor's."""

    factor: str
    item: str | None = None
    parameter: AlignedParameter | None = None
    r2: Number
    non_invariant_share: float
    within_guide: bool | None = None


class AlignmentCellRecord(TableRecord):
    """An aligned parameter in one group."""

    factor: str
    item: str
    parameter: AlignedParameter
    group: str
    estimate: Number
    deviation: Number
    p: Share
    non_invariant: bool


class DropoutRecord(TableRecord):
    """The earlier scores of those who are absent from a wave, against those who are present."""

    factor: str
    group: str
    stayed: Count
    left: Count
    d: Number
    statistic: Number
    p: Share
    related: bool | None
