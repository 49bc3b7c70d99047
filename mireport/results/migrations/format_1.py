"""From format 1, which mireport 0.1.0 wrote."""

from typing import Any

from mireport.results.migrations.format_1_tables import add_decisions


def to_format_2(stored: dict[str, Any]) -> dict[str, Any]:
    """Format 1 has only the path of the logo, which is not followed."""
    return stored | {"logo": None} | add_decisions(stored)
