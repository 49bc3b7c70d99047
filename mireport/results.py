"""The tidy tables of one analysis, to and from results.json. docs/results.md describes every field."""

import json
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mireport.errors import InputError
from mireport.files import replace_file

if TYPE_CHECKING:
    import pandas as pd

SCHEMA = 1

Record = dict[str, Any]

_FIT = "chisq df p rmsea rmsea_low rmsea_high cfi tli srmr loglik n_parameters converged proper"
_TEST = "status statistic df p delta_rmsea delta_cfi rmsea_d rmsea_d_low rmsea_d_high"
_COLUMNS = {
    "analyses": "grouping design reference item_type primary_method primary_estimator rows_read rows_analysed "
    "base_fit replications power_replications seed calibration_decides fingerprint",
    "methods": "grouping method ran suitability reason",
    "samples": "grouping group n rows_read rows_dropped missing_answers",
    "items": "grouping factor item wording reversed turned categories shape skewness floor ceiling",
    "categories": "grouping item group value label category count",
    "findings": "grouping source topic method estimator criterion rate_low rate_high text",
    "fits": f"grouping factor method estimator model {_FIT}",
    "tests": f"grouping factor method estimator item hypothesis baseline model against {_TEST} "
    "p_adjusted p_calibrated delta_r2 flagged deciding note",
    "method_verdicts": "grouping factor method estimator hypothesis criterion rejected",
    "latent": "grouping factor method estimator model group mean mean_se variance variance_se",
    "estimates": "grouping factor method estimator model group parameter item other index estimate se",
    "group_fits": f"grouping group {_FIT}",
    "reliability": "grouping factor group omega",
    "residuals": "grouping group item other residual",
    "modifications": "grouping item other statistic df p mended",
    "misfit": "grouping factor item hypothesis statistic df p flagged rmsea cfi",
    "anchors": "grouping factor item anchor source distance df p disputed reason",
    "releases": "grouping factor order item parameter source reason",
    "partial_fits": f"grouping method estimator model {_FIT}",
    "partial_tests": f"grouping factor method estimator model against hypothesis {_TEST} flagged equal_items",
    "effects": "grouping factor item group model dmacs dmacs_low dmacs_high dmacs_signed fmacs size sids uids essd "
    "bias bias_low bias_high favours",
    "curves": "grouping factor item group trait expected",
    "differences": "grouping factor group basis difference low high d d_low d_high",
    "contrasts": "grouping factor item group other statistic df p p_adjusted differ",
    "comparable": "grouping factor group comparable equal_items reason",
    "alignment": "grouping factor item parameter r2 non_invariant_share",
    "alignment_cells": "grouping factor item parameter group estimate deviation p non_invariant",
    "dropout": "grouping factor group stayed left d statistic p related",
    "verdicts": "grouping factor item invariant level reason compare_means",
    "calibration": "grouping factor method estimator level hypothesis baseline criterion fpr fpr_low fpr_high "
    "cutoff power_small power_large replications failed reliable reading",
    "recommendations": "grouping factor topic text",
    "departures": "key lab study",
    "notices": "code message grouping group item prominent stage",
}
COLUMNS = {table: tuple(columns.split()) for table, columns in _COLUMNS.items()}


@dataclass(frozen=True, repr=False)
class Results:
    """Each table is a DataFrame attribute, such as `results.tests`, and a list of records in `tables`."""

    spec: Record  # resolved, with every default filled in
    versions: dict[str, str]
    data: Record  # file, sha256, rows
    tables: dict[str, list[Record]]

    @classmethod
    def collect(
        cls, spec: Record, versions: dict[str, str], data: Record, tables: Mapping[str, Iterable[Record]]
    ) -> "Results":
        """Every record gets all of its table's fields, as plain JSON values."""
        complete = {
            table: [{column: _plain(record.get(column)) for column in columns} for record in tables.get(table, ())]
            for table, columns in COLUMNS.items()
        }
        return cls(spec, versions, data, complete)

    @classmethod
    def read(cls, path: str | Path) -> "Results":
        try:
            stored = json.loads(Path(path).read_bytes())
            if stored["schema"] > SCHEMA:
                raise InputError(f"{path} was written by a newer mireport (format {stored['schema']}). Upgrade.")
            return cls.collect(stored["spec"], stored["versions"], stored["data"], stored)
        except OSError as error:
            raise InputError(f"{path} cannot be read: {error.strerror}.") from error
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise InputError(f"{path} is not a results.json that mireport wrote ({error!r}).") from error

    def to_json(self) -> str:
        """One record a line, so that two files can be compared with diff."""
        dump = json.JSONEncoder(allow_nan=False, ensure_ascii=False).encode
        head = {"schema": SCHEMA, "spec": self.spec, "versions": self.versions, "data": self.data}
        parts = [f"{dump(key)}: {dump(value)}" for key, value in head.items()]
        parts += [f"{dump(table)}: [\n" + ",\n".join(map(dump, rows)) + "\n]" for table, rows in self.tables.items()]
        return "{\n" + ",\n".join(parts) + "\n}\n"

    def write(self, directory: str | Path, formats: Iterable[str] | None = None) -> list[Path]:
        """Write results.json and the report, by default in the spec's formats. Returns the files written."""
        from mireport.report.write import write_report

        stored = replace_file(Path(directory) / "results.json", self.to_json())
        return [stored, *write_report(self, Path(directory), formats)]

    def __getattr__(self, table: str) -> "pd.DataFrame":
        if table not in COLUMNS:
            raise AttributeError(f"Results has no table {table!r}")
        import pandas as pd

        return pd.DataFrame(self.tables[table], columns=list(COLUMNS[table]))

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *COLUMNS]

    def __repr__(self) -> str:
        from mireport.report.summary import verdict_text

        return verdict_text(self)

    def _repr_html_(self) -> str:
        from mireport.report.summary import verdict_html

        return verdict_html(self)


def _plain(value: Any) -> Any:
    value = value.item() if hasattr(value, "item") else value
    return None if isinstance(value, float) and not math.isfinite(value) else value
