"""What all records share, and the codes that several tables use."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal, dataclass_transform

from pydantic import Field, GetPydanticSchema

from mireport.spec import schema

Number = float | None  # NaN and infinities are stored as null
Share = Annotated[float, Field(ge=0, le=1)] | None  # a probability or a rate
Count = Annotated[int, Field(ge=0)]


def one_of(codes: Any) -> GetPydanticSchema:
    """For names that the engine passes as plain strings: a stored one is checked against this `Literal`."""
    return GetPydanticSchema(lambda _, handler: handler.generate_schema(codes))


_Hypothesis = Literal[
    "loadings", "thresholds", "intercepts", "residuals", "second-order-loadings", "factor-intercepts", "both"
]
_Criterion = Literal["chisq", "delta_rmsea", "delta_cfi", "combined", "lrt", "delta_r2", "search", "means"]
_Model = Literal[
    "configural",
    "thresholds",
    "metric",
    "scalar",
    "strict",
    "metric-2",
    "scalar-2",
    "partial metric",
    "partial",
    "aligned",
]

Method = Annotated[str, one_of(schema.Method)]
Ladder = Annotated[str, one_of(schema.Ladder)]
Estimator = Annotated[str, one_of(Literal["ML", "MLR", "MLRS", "WLSMV", "WLSR"])]
Model = Annotated[str, one_of(_Model)]
Hypothesis = Annotated[str, one_of(_Hypothesis)]
Baseline = Annotated[str, one_of(Literal["anchored", "constrained"])]
Criterion = Annotated[str, one_of(_Criterion)]
Shape = Annotated[str, one_of(Literal["symmetric", "floor", "ceiling", "l-shaped"])]
Source = Literal["auto", "declared"]


@dataclass_transform(frozen_default=True, kw_only_default=True)
class Fields:
    """Subclasses are frozen, keyword-only dataclasses. One that is a field of another is stored flat in its place."""

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True, kw_only=True)(cls)


class TableRecord(Fields):
    """One row of a table, without the name of its grouping, which `rows_by_table` adds."""
