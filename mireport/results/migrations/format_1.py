"""From format 1, which mireport 0.1.0 wrote."""

from typing import Any

from mireport.results.migrations.format_1_tables import add_decisions


def to_format_2(stored: dict[str, Any]) -> dict[str, Any]:
    return stored | add_decisions(stored)
