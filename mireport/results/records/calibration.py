"""The error rates of each criterion in this study."""

from typing import Literal

from mireport.results.records.base import Baseline, Criterion, Estimator, Hypothesis, Number, TableRecord
from mireport.spec.schema import Method

Reading = Literal["trustworthy", "cries wolf", "blind", "inconclusive", "unreliable"]
Topic = Literal["trust", "cries-wolf", "blind", "power", "scale-length", "verdict", "monte-carlo"]


class CalibrationRecord(TableRecord):
    """The false-positive rate and the power of one criterion."""

    factor: str | None
    method: Method
    estimator: Estimator
    level: Literal["scale", "item", "any_item", "verdict"]
    hypothesis: Hypothesis
    baseline: Baseline | None
    criterion: Criterion
    fpr: Number
    fpr_low: Number
    fpr_high: Number
    cutoff: Number = None
    power_small: Number
    power_large: Number
    replications: int
    failed: int
    reliable: bool
    reading: Reading | None


class RecommendationRecord(TableRecord):
    """The calibration in words."""

    factor: str | None = None
    topic: Topic
    text: str
