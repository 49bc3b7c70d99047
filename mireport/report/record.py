"""What a reviewer needs to repeat the analysis, less what would name a machine or, in blind review, the authors."""

import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from mireport.results import StoredResults


def as_yaml(spec: dict[str, Any]) -> str:
    """One line per section, which JSON's brackets and quotes keep exact."""
    return "\n".join(f"{key}: {json.dumps(value, ensure_ascii=False)}" for key, value in spec.items())


@dataclass(frozen=True)
class Record:
    results: StoredResults

    @property
    def title(self) -> str:
        return self.results.spec.get("title") or "Measurement invariance report"

    @property
    def anonymous(self) -> bool:
        return self.results.spec["report"]["anonymous"]

    @cached_property
    def blinded(self) -> StoredResults:
        return self.results.shareable()

    @property
    def data_file(self) -> str | None:
        return self.blinded.data["file"]

    @property
    def spec_text(self) -> str:
        return as_yaml(_without_nulls(self.blinded.spec))


def _without_nulls(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    return {key: _without_nulls(inner) for key, inner in value.items() if inner is not None}
