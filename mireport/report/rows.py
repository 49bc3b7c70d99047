"""Reading stored records."""

from collections.abc import Iterable
from typing import Any

from mireport.results import Row


def distinct(rows: Iterable[Row], field: str) -> list[Any]:
    """A field's values, in the order of the rows."""
    return list(dict.fromkeys(row[field] for row in rows))
