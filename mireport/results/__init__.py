"""What an analysis leaves behind: typed records, and results.json. docs/results.md describes every field."""

from typing import TYPE_CHECKING, Any

from mireport.results.stored import StoredResults
from mireport.results.tables import COLUMNS, Row, Tables, rows_by_table

if TYPE_CHECKING:
    from mireport.api import Results

Record = Row

__all__ = ["COLUMNS", "Record", "Results", "Row", "StoredResults", "Tables", "rows_by_table"]


def __getattr__(name: str) -> Any:
    if name != "Results":
        raise AttributeError(name)
    from mireport.api import Results

    return Results
