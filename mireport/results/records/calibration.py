"""The error rates of each criterion in this study."""

from typing import Annotated, Literal

from mireport.results.records.base import (
    Baseline,
    Count,
    Criterion,
    Estimator,
    Hypothesis,
    Method,
    Number,
    Share,
    TableRecord,
    one_of,
)
from mireport.verdicts.codes import Reading

_Topic = Literal["trust", "cries-wolf", "blind", "power", "scale-length", "verdict", "lower-bound", "monte-carlo"]
Topic = Annotated[str, one_of(_Topic)]


class CalibrationRecord(TableRecord):
    """The false-positive rate and the power of one criterion."""

    factor: str | None
    method: Method
    estimator: Estimator
    level: Annotated[str, one_of(Literal["scale", "item", "any_item", "verdict", "partial"])]
    hypothesis: Hypothesis
    baseline: Baseline | None
    criterion: Criterion
    fpr: Share
    fpr_low: Share
    fpr_high: Share
    cutoff: Number = None
    power_small: Share
    power_large: Share
    replications: Count
    failed: Count
    reliable: bool
    reading: Reading | None


class RecommendationRecord(TableRecord):
    """The calibration in words."""

    factor: str | None = None
    topic: Topic
    text: str
