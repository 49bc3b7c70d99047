"""Anchors, partial invariance, what the differences amount to, and the verdicts."""

from typing import Annotated, Literal

from mireport.results.records.base import (
    Estimator,
    Hypothesis,
    Method,
    Model,
    Number,
    Share,
    Source,
    TableRecord,
    one_of,
)
from mireport.results.records.ladders import FitFields, TestFields
from mireport.verdicts.codes import Cause, EffectSize

_Level = Literal[
    "configural", "thresholds", "metric", "scalar", "strict", "metric-2", "scalar-2", "partial metric", "partial scalar"
]
Level = Annotated[str, one_of(_Level)]
Basis = Literal["observed", "scalar", "strict", "partial", "full-information"]


class AnchorRecord(TableRecord):
    """Whether an item is an anchor, and why."""

    factor: str
    item: str
    anchor: bool
    source: Source
    distance: Number = None
    df: int | None = None
    p: Share = None
    disputed: bool
    reason: str


class ReleaseRecord(TableRecord):
    """A parameter that the partial model frees."""

    factor: str
    order: int
    item: str
    parameter: Annotated[str, one_of(Literal["loadings", "thresholds", "intercepts"])]
    source: Source
    reason: str


class PartialFitRecord(TableRecord):
    """The fit of a partial model."""

    factor: str | None = None  # null for a model of all factors
    method: Method
    estimator: Estimator
    model: Model
    fit: FitFields


class PartialTestRecord(TableRecord):
    """A factor's step, with its releases."""

    factor: str
    method: Method
    estimator: Estimator
    model: Model
    against: Model
    hypothesis: Hypothesis
    test: TestFields
    flagged: bool | None
    deciding: bool
    equal_items: int
    enough_equal: bool


class EffectRecord(TableRecord):
    """The size of an item's bias in one focal group; with no item, of the total score's."""

    factor: str
    item: str | None
    group: str
    model: Literal["partial", "anchored"]
    dmacs: Number = None
    dmacs_low: Number = None
    dmacs_high: Number = None
    dmacs_signed: Number = None
    fmacs: Number = None
    size: EffectSize | None = None
    signed_size: EffectSize | None = None
    sids: Number = None
    uids: Number = None
    essd: Number = None
    bias: Number = None
    bias_low: Number = None
    bias_high: Number = None
    favours: str | None = None
    excludes_zero: bool | None


class CurveRecord(TableRecord):
    """A point on the expected score curve of an item; with no item, of the total."""

    factor: str
    item: str | None
    group: str
    trait: Number
    expected: Number


class DifferenceRecord(TableRecord):
    """A focal group's mean against the reference group's."""

    factor: str
    group: str
    basis: Basis
    difference: Number
    low: Number
    high: Number
    d: Number
    d_low: Number
    d_high: Number
    excludes_zero: bool | None


class ContrastRecord(TableRecord):
    """The Wald test of a flagged item between two groups."""

    factor: str
    item: str
    group: str
    other: str
    statistic: Number
    df: int
    p: Share
    p_adjusted: Share
    differ: bool | None


class VerdictRecord(TableRecord):
    """The verdict on an item; with no item, on the factor's scale."""

    factor: str
    item: str | None = None
    invariant: bool | None
    cause: Cause | None
    level: Level | None = None
    reason: str
    compare_means: bool | None = None
    compare_associations: bool | None = None
