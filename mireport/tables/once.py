"""Work that several tables share."""

from collections.abc import Callable
from functools import wraps
from typing import TypeVar

from mireport.analysis import Analysis

Shared = TypeVar("Shared")


def once_per_analysis(compute: Callable[[Analysis], Shared]) -> Callable[[Analysis], Shared]:
    """The result is kept on the analysis, as `cached_property` would keep it."""
    key = f"{compute.__module__}.{compute.__name__}"

    @wraps(compute)
    def cached(analysis: Analysis) -> Shared:
        kept = vars(analysis)
        if key not in kept:
            kept[key] = compute(analysis)
        return kept[key]

    return cached
