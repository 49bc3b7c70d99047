"""The ladders of models: their fit, their tests and their estimates."""

from typing import Annotated, Literal

from mireport.results.records.base import (
    Baseline,
    Criterion,
    Estimator,
    Fields,
    Hypothesis,
    Method,
    Model,
    Number,
    Share,
    TableRecord,
    one_of,
)

Status = Literal["ok", "untestable", "failed"]
_Parameter = Literal[
    "loading",
    "threshold",
    "intercept",
    "residual_variance",
    "residual_covariance",
    "factor_covariance",
    "second_order_loading",
]
Parameter = Annotated[str, one_of(_Parameter)]


class FitFields(Fields):
    chisq: Number = None
    df: int | None = None
    p: Share = None
    rmsea: Number = None
    rmsea_low: Number = None
    rmsea_high: Number = None
    cfi: Number = None
    tli: Number = None
    srmr: Number = None
    loglik: Number = None
    n_parameters: int | None = None
    converged: bool
    proper: bool | None = None


class TestFields(Fields):
    status: Status
    statistic: Number = None
    df: int | None = None
    p: Share = None
    delta_rmsea: Number = None
    delta_cfi: Number = None
    rmsea_d: Number = None
    rmsea_d_low: Number = None
    rmsea_d_high: Number = None


class FitRecord(TableRecord):
    """The fit of one model of a ladder."""

    factor: str | None
    method: Method
    estimator: Estimator
    model: Model
    fit: FitFields


class TestRecord(TableRecord):
    """The test of a ladder's step, or of an item."""

    factor: str | None
    method: Method
    estimator: Estimator
    item: str | None = None
    hypothesis: Hypothesis
    baseline: Baseline | None = None
    model: Model | None = None
    against: Model | None = None
    test: TestFields
    p_adjusted: Share = None
    p_calibrated: Share = None
    delta_r2: Number = None
    flagged: bool | None
    deciding: bool
    note: str | None = None


class MethodVerdictRecord(TableRecord):
    """What one scale-level criterion of one method says, on nominal values."""

    factor: str | None
    method: Method
    estimator: Estimator
    hypothesis: Hypothesis
    criterion: Criterion | Literal["any_item", "any_item_delta_r2"]
    rejected: bool | None


class LatentRecord(TableRecord):
    """A group's latent mean and variance under one model."""

    factor: str
    method: Method
    estimator: Estimator
    model: Model
    group: str
    mean: Number
    mean_se: Number = None
    variance: Number
    variance_se: Number = None


class EstimateRecord(TableRecord):
    """An item parameter or a covariance."""

    factor: str
    method: Method
    estimator: Estimator
    model: Model
    group: str | None
    parameter: Parameter
    item: str | None = None
    other: str | None = None
    index: int | None = None
    estimate: Number
    se: Number
    standardised: Number
