"""Many groups, and repeated measures."""

from typing import Literal

from mireport.results.records.base import Count, Number, Share, TableRecord
from mireport.verdicts.codes import GoesWith, Obstacle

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


class BiasSourceRecord(TableRecord):
    """Whether an item's bias goes with the arm, the wave or both; with no item, that of all but the anchors."""

    factor: str
    item: str | None
    arm_statistic: Number
    arm_df: Count
    arm_p: Share
    wave_statistic: Number
    wave_df: Count
    wave_p: Share
    interaction_statistic: Number
    interaction_df: Count
    interaction_p: Share
    interacts: bool
    goes_with: GoesWith


class ArmChangeRecord(TableRecord):
    """An arm's change from the first wave to the last, in the unit of the difference in change."""

    factor: str
    group: str
    d: Number
    low: Number
    high: Number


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
