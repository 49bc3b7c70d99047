"""The columns and tables that format 2 adds, worked out from what format 1 stored."""

from typing import Any

from mireport.results.tables import Tables


def add_decisions(stored: dict[str, Any]) -> Tables:
    """The tables that differ in format 2, each with all of its columns."""
    return {}
