"""The report's tables. Each takes a `Grouping`, and is empty where the results have nothing for it."""

from mireport.report.tables import (
    conclusions,
    consequences,
    items,
    ladder,
    many,
    overview,
    paper,
    sample,
    survey,
    trust,
)

__all__ = ["conclusions", "consequences", "items", "ladder", "many", "overview", "paper", "sample", "survey", "trust"]
