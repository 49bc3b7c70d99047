"""The report's figures. Each is a `Sheet`, or None where the results have nothing to draw."""

from mireport.report.figures.curves import answers, expected_scores
from mireport.report.figures.forests import differences, effects, ranking
from mireport.report.figures.implied import implied
from mireport.report.figures.maps import items_by_groups, residuals
from mireport.report.figures.rates import rates

__all__ = [
    "answers",
    "differences",
    "effects",
    "expected_scores",
    "implied",
    "items_by_groups",
    "ranking",
    "rates",
    "residuals",
]
