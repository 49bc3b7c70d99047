"""A finished study, and its rates.csv."""

import csv
import io
import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import isnan
from typing import Any

from mireport.battery.plan import Plan
from mireport.report.spreadsheet import as_text
from mireport.report.text import printable
from mireport.study.conditions import Condition, Pattern
from mireport.study.rates import Rates
from mireport.study.schema import Study


@dataclass(frozen=True)
class StudyResults:
    study: Study
    plan: Plan
    rates: dict[Condition, Rates]  # in the grid's order
    versions: dict[str, str]

    @cached_property
    def numbers(self) -> dict[Condition, int]:
        return {condition: number for number, condition in enumerate(self.rates, start=1)}

    @property
    def settings(self) -> dict[str, Any]:
        """All of the spec that the rates rest on. It names no person and no path."""
        return self.study.model_dump(mode="json", exclude={"extends", "report"}, exclude_none=True)

    def to_json(self) -> str:
        return json.dumps({"study": self.settings, "versions": self.versions}, indent=2)

    def to_csv(self) -> bytes:
        stream = io.StringIO()
        writer = csv.writer(stream)
        for condition, rates in self.rates.items():
            design = {"condition": self.numbers[condition]} | _design(condition)
            for (check, outcome), rate in rates.items():
                shares = {name: getattr(rate, name) for name in ("rate", "low", "high")}
                row = design | check._asdict() | {"outcome": outcome}
                row |= {name: None if isnan(share) else f"{share:.6f}" for name, share in shares.items()}
                row |= {"replications": rate.usable, "failed": rate.failed}
                writer.writerows([row.values()] if stream.tell() else [row.keys(), row.values()])
        return stream.getvalue().encode("utf-8-sig")  # Excel needs the mark to read UTF-8


def _design(condition: Condition) -> dict[str, Any]:
    design = {
        "items": condition.items,
        "categories": condition.categories,
        "groups": len(condition.sizes),
        "group_sizes": _numbers(condition.sizes),
        "loadings": _name(condition.loadings) or _numbers(condition.loadings.values),
        "thresholds": _name(condition.thresholds) or _numbers(condition.thresholds.values),
        "item_offsets": _numbers(condition.item_offsets),
        "latent_mean": _numbers(condition.latent_means),
        "latent_sd": _numbers(condition.latent_sds),
    }
    for kind, bias in (("loading_dif", condition.loading_dif), ("threshold_dif", condition.threshold_dif)):
        design |= {f"{kind}_{key}": value for key, value in bias._asdict().items()}
        design[f"{kind}_items"] = bias.count(condition.items)
    return design


def _name(pattern: Pattern) -> str:
    return as_text(" ".join(printable(pattern.name or "").split()))


def _numbers(values: Sequence[float]) -> str:
    """One number if all are the same; else in brackets, which no spreadsheet takes for a date or a formula."""
    texts = [f"{value:.10g}" for value in values]
    return texts[0] if len(set(texts)) == 1 else f"[{', '.join(texts)}]"
