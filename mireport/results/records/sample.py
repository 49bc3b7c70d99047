"""The sample, and what was done with it."""

from typing import Annotated, Literal

from pydantic import Field

from mireport.results.records.base import Count, Estimator, Ladder, Method, Number, Shape, Share, TableRecord, one_of
from mireport.verdicts.codes import BaseFit

Design = Literal["groups", "time", "pairs", "groups-by-time", "groups-by-pairs"]
Suitability = Literal["suits", "caution", "unsuited"]


class AnalysisRecord(TableRecord):
    """The design and the settings of one grouping's analysis."""

    design: Design
    reference: str
    item_type: Literal["ordinal", "continuous"]
    primary_method: Ladder
    primary_estimator: Estimator
    fit_estimator: Estimator
    joint: bool
    fit_indices: bool
    location: Literal["threshold", "intercept"]
    base_method: Ladder
    base_estimator: Estimator
    rows_read: Count
    rows_analysed: Count
    base_fit: BaseFit
    supports_claims: bool
    replications: Count
    power_replications: Count
    seed: int
    drawn_from: Literal["own-rows", "model"] | None
    calibration_decides: bool
    rates_are_lower_bounds: bool
    fingerprint: str


class GuideRecord(TableRecord):
    """The fixed values, beside the spec's criteria, by which this analysis was read and calibrated."""

    fewest_equal_items: int
    most_non_invariant: float
    dmacs_small: float
    dmacs_medium: float
    dmacs_large: float
    biased_share: float
    loading_drop_small: float
    loading_drop_large: float
    shift_small: float
    shift_large: float
    most_failed: float


class MethodRecord(TableRecord):
    """Whether a method ran, and how well it suits the data."""

    method: Method
    ran: bool
    fit_indices: bool
    suitability: Suitability
    reason: str


class SampleRecord(TableRecord):
    """The rows of one group or wave."""

    group: str
    n: Count
    rows_read: Count
    rows_dropped: int
    missing_answers: Count


class SurveyRecord(TableRecord):
    """The survey design in one group or in all, and its effect on the mean score of one factor."""

    factor: str
    group: str | None
    n: Count
    clusters: Count | None
    strata: Count | None
    df: Count
    largest_weight: float
    weighting_effect: float
    design_effect: Number
    effective_n: Number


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
    count: Count
    weighted_count: Annotated[float, Field(ge=0)] | None = None


class FindingRecord(TableRecord):
    """What a published simulation found for designs like this one."""

    source: Literal["koziol", "durso"]
    topic: Shape | Literal["scale-length"]
    method: Method | None = None
    estimator: Estimator | None = None
    criterion: Annotated[str, one_of(Literal["exact-fit", "equal-fit"])] | None = None
    rate_low: Share = None
    rate_high: Share = None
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
