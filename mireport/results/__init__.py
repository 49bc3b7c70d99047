"""What an analysis leaves behind: typed records, and results.json. docs/results.md describes every field."""

from mireport.results.stored import StoredResults
from mireport.results.tables import COLUMNS, Row, Tables, rows_by_table

__all__ = ["COLUMNS", "Row", "StoredResults", "Tables", "rows_by_table"]
