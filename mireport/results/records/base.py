"""What all records share, and the codes that several tables use."""

from dataclasses import dataclass
from typing import Literal, dataclass_transform

Number = float | None  # NaN and infinities are stored as null

Estimator = Literal["ML", "MLR", "WLSMV"]
Model = Literal["configural", "thresholds", "metric", "scalar", "strict", "partial metric", "partial", "aligned"]
Hypothesis = Literal["loadings", "thresholds", "intercepts", "residuals", "both"]
Baseline = Literal["anchored", "constrained"]
Criterion = Literal["chisq", "delta_rmsea", "delta_cfi", "combined", "lrt", "delta_r2"]
Shape = Literal["symmetric", "floor", "ceiling", "l-shaped"]
Source = Literal["auto", "declared"]


@dataclass_transform(frozen_default=True, kw_only_default=True)
class Fields:
    """Subclasses are frozen, keyword-only dataclasses. One that is a field of another is stored flat in its place."""

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True, kw_only=True)(cls)


class TableRecord(Fields):
    """One row of a table, without the name of its grouping, which `rows_by_table` adds."""
