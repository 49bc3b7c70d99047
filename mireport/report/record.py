"""What a reviewer needs to repeat the analysis, less what would name a machine or, in blind review, the authors."""

import json
from dataclasses import dataclass, replace
from typing import Any

from mireport.report.text import file_name
from mireport.results import Results

_PATHS = {("extends",), ("data", "path"), ("report", "logo"), ("report", "templates")}
_NAMES = {("report", "authors"), ("report", "lab")}


def as_yaml(spec: dict[str, Any]) -> str:
    """One line per section, which JSON's brackets and quotes keep exact."""
    return "\n".join(f"{key}: {json.dumps(value, ensure_ascii=False)}" for key, value in spec.items())


@dataclass(frozen=True)
class Record:
    results: Results

    @property
    def title(self) -> str:
        return self.results.spec.get("title") or "Measurement invariance report"

    @property
    def anonymous(self) -> bool:
        return self.results.spec["report"]["anonymous"]

    @property
    def data_file(self) -> str | None:
        path = self.results.data.get("file")
        return file_name(path) if path and not self.anonymous else None

    @property
    def blinded(self) -> Results:
        """The results, without the data file's name in their notices if the report is anonymous."""
        path, tables = self.results.data.get("file"), self.results.tables
        if not (self.anonymous and path):
            return self.results
        notices = [
            row | {"message": row["message"].replace(file_name(path), "[data file]")} for row in tables["notices"]
        ]
        return replace(self.results, tables=tables | {"notices": notices})

    @property
    def spec_text(self) -> str:
        return as_yaml(self._shown(self.results.spec, ()))

    def _shown(self, value: Any, place: tuple[str, ...]) -> Any:
        if place in _PATHS:
            return file_name(value)
        if not isinstance(value, dict):
            return value
        hidden = _PATHS | _NAMES if self.anonymous else set()
        return {
            key: self._shown(inner, (*place, key))
            for key, inner in value.items()
            if inner is not None and (*place, key) not in hidden
        }
