"""Files of earlier formats, brought up to today's one step at a time. tests/stored holds files of each format."""

from collections.abc import Callable
from typing import Any

from mireport.results.migrations import format_1

_STEPS: dict[int, Callable[[dict[str, Any]], dict[str, Any]]] = {1: format_1.to_format_2}

FORMAT = max(_STEPS) + 1


def migrate(stored: dict[str, Any]) -> dict[str, Any]:
    """`stored` is a whole file, and is not checked yet."""
    while step := _STEPS.get(stored["schema"]):
        stored = step(stored) | {"schema": stored["schema"] + 1}
    return stored
