"""Numbers in place of item names that are whole questions, which would drown the tables, figures and sentences."""

import re
from dataclasses import replace
from typing import Any

from mireport.report.apa import NBSP
from mireport.results import StoredResults

_LONGEST_NAME = 28
_FIELDS = ("item", "other", "reason", "message", "text", "equal_items", "anchors")


def short_names(results: StoredResults) -> dict[str, str]:
    """By the items' places in the spec, so that they are the same in every grouping."""
    items = dict.fromkeys(item for members in results.spec["scale"]["factors"].values() for item in members)
    return {item: f"No.{NBSP}{place}" for place, item in enumerate(items, 1) if len(item) > _LONGEST_NAME}


def with_short_names(results: StoredResults) -> StoredResults:
    """A long name becomes its item's wording. One in quotation marks stays, as it may be a line for the spec."""
    if not (names := short_names(results)):
        return results
    pattern = re.compile(f'(?<!")(?:{"|".join(map(re.escape, sorted(names, key=len, reverse=True)))})')

    def shown(field: str, value: Any) -> Any:
        return pattern.sub(lambda name: names[name[0]], value) if field in _FIELDS and isinstance(value, str) else value

    tables = {
        table: [{field: shown(field, value) for field, value in row.items()} for row in rows]
        for table, rows in results.tables.items()
    }
    for row, original in zip(tables["items"], results.tables["items"], strict=True):
        if original["item"] in names:
            row["wording"] = ": ".join(dict.fromkeys(filter(None, [original["item"], original["wording"]])))
    return replace(results, tables=tables)
