"""The sample, and what was done with it."""

from typing import Literal

from mireport.results.records.base import Estimator, Number, Shape, TableRecord
from mireport.spec.schema import Ladder, Method

BaseFit = Literal["good", "doubtful", "mended", "poor", "saturated", "unjudged", "failed"]
Suitability = Literal["suits", "caution", "unsuited"]


class AnalysisRecord(TableRecord):
    """The design and the settings of one grouping's analysis."""

    design: Literal["groups", "time"]
    reference: str
    item_type: Literal["ordinal", "continuous"]
    primary_method: Ladder
    primary_estimator: Estimator
    rows_read: int
    rows_analysed: int
    base_fit: BaseFit
    replications: int
    power_replications: int
    seed: int
    calibration_decides: bool
    fingerprint: str


class MethodRecord(TableRecord):
    """Whether a method ran, and how well it suits the data."""

    method: Method
    ran: bool
    suitability: Suitability
    reason: str


class SampleRecord(TableRecord):
    """The rows of one group or wave."""

    group: str
    n: int
    rows_read: int
    rows_dropped: int
    missing_answers: int


class ItemRecord(TableRecord):
    """An item, and the shape of its answers."""

    factor: str
    item: str
    wording: str | None = None
    reversed: bool
    turned: bool
    categories: int | None = None
    shape: Shape
    skewness: Number
    floor: float
    ceiling: float


class CategoryRecord(TableRecord):
    """How many people of a group gave one answer to an item."""

    item: str
    group: str
    value: float
    label: str | None = None
    category: int | None = None
    count: int


class FindingRecord(TableRecord):
    """What a published simulation found for designs like this one."""

    source: Literal["koziol", "durso"]
    topic: Shape | Literal["scale-length"]
    method: Method | None = None
    estimator: Estimator | None = None
    criterion: Literal["exact-fit", "equal-fit"] | None = None
    rate_low: Number = None
    rate_high: Number = None
    text: str


class DepartureRecord(TableRecord):
    """A setting in which the study departs from the profile that it extends."""

    key: str
    lab: str
    study: str


class NoticeRecord(TableRecord):
    """One thing that was done to the data, or found in it."""

    code: str
    message: str
    grouping: str | None = None  # null for the file as a whole
    group: str | None = None
    item: str | None = None
    prominent: bool = False
    stage: Literal["data", "analysis"]
