"""A study's power curves, and each criterion's rates across its conditions."""

from collections.abc import Sequence

from mireport.report.figures.panel import GUIDE, Axis, Legend, Series, bottom_axis, left_axis
from mireport.report.figures.sheet import FAINT, TALLEST, Pen, Sheet, text_width
from mireport.report.look import Look
from mireport.study.rates import FALSE_POSITIVE, TRUE_POSITIVE, Check
from mireport.study.report import labels
from mireport.study.results import StudyResults
from mireport.study.sample_size import Need

_MOST_SERIES = 8
_CURVES_HEIGHT = 180.0
_ROW = 14.0


def power_curves(results: StudyResults, needs: Sequence[Need], look: Look) -> Sheet | None:
    """None where there are too many designs to tell apart."""
    factors = labels.varying(need.condition for need in needs)
    checks = list(dict.fromkeys(need.check for need in needs))
    panels = [[need for need in needs if need.check == check] for check in checks]
    if not panels or len(panels[0]) > _MOST_SERIES:
        return None
    series = [Series.nth(place, labels.design(need.condition, factors), look) for place, need in enumerate(panels[0])]
    legend = Legend(series)
    sheet = Sheet(legend.height + _CURVES_HEIGHT)
    y, step = Axis(0, 1.02, sheet.height - 28, legend.height + 16), (sheet.width - 36) / len(panels)
    largest = max(condition.sizes[0] for need in needs for condition in need.curve)
    for place, (check, panel) in enumerate(zip(checks, panels, strict=True)):
        x = Axis(0, 1.04 * largest, 36 + place * step, 36 + (place + 1) * step - 14)
        sheet.text((x.start + x.end) / 2, y.end - 8, labels.VERDICTS[check], "center")
        sheet.line([(x.start, y(results.study.power)), (x.end, y(results.study.power))], GUIDE)
        bottom_axis(sheet, x, y.start, x.ticks(6, whole=True))
        left_axis(sheet, y, x.start, y.rate_ticks(6), labelled=place == 0)
        for need, entry in zip(panel, series, strict=True):
            usable = [(x(condition.sizes[0]), rate) for condition, rate in need.curve.items() if rate.usable]
            for across, rate in usable:
                sheet.line([(across, y(rate.low)), (across, y(rate.high))], Pen(entry.pen.colour, 0.6))
            points = [(across, y(rate.rate)) for across, rate in usable]
            sheet.line(points, entry.pen)
            entry.mark(sheet, points)
    sheet.text(36 + (sheet.width - 50) / 2, sheet.height - 6, "People in the reference group", "center")
    sheet.text(5, (y.start + y.end) / 2, "Power", "center", turned=True)
    legend.draw(sheet)
    return sheet


def criteria(results: StudyResults, checks: Sequence[Check], look: Look) -> Sheet | None:
    """A row per criterion and a mark per condition, told apart by the scale's length or else the groups' sizes."""
    found = {
        outcome: [
            (row, condition, rate.rate)
            for row, check in enumerate(checks)
            for condition, rates in results.rates.items()
            if (rate := rates.get((check, outcome))) and rate.usable
        ]
        for outcome in (FALSE_POSITIVE, TRUE_POSITIVE)
    }
    panels = {outcome: marks for outcome, marks in found.items() if marks}
    if not panels:
        return None
    by_length = "Items" in labels.varying(results.rates)
    levels = {own: f"{own.items} items" if by_length else labels.sizes(own.sizes) for own in results.rates}
    if len(set(levels.values())) > _MOST_SERIES:
        levels = dict.fromkeys(levels, "A condition")
    series = {name: Series.nth(place, name, look) for place, name in enumerate(dict.fromkeys(levels.values()))}
    legend, names = Legend(series.values(), lines=False), [f"{labels.method(c)}: {labels.criterion(c)}" for c in checks]
    top, left = legend.height + 14, max(map(text_width, names)) + 8
    height = min(_ROW, (TALLEST - top - 16) / len(checks))
    sheet, bottom = Sheet(top + height * len(checks) + 16), top + height * len(checks)
    step, alpha = (sheet.width - left) / len(panels), results.study.criteria.alpha
    for row, name in enumerate(names):
        sheet.text(0, top + height * (row + 0.5), name)
    for place, (outcome, marks) in enumerate(panels.items()):
        guide = alpha if outcome == FALSE_POSITIVE else results.study.power
        highest = 1.0 if outcome == TRUE_POSITIVE else min(1.0, max(2 * alpha, *(value for _, _, value in marks)))
        x = Axis(-0.03 * highest, 1.03 * highest, left + place * step, left + (place + 1) * step - 10)
        sheet.text((x.start + x.end) / 2, top - 6, labels.OUTCOMES[outcome], "center")
        for row in range(len(checks)):
            sheet.line([(end, top + height * (row + 0.5)) for end in (x.start, x.end)], Pen(FAINT, 0.4))
        sheet.line([(x(guide), top), (x(guide), bottom)], GUIDE)
        bottom_axis(sheet, x, bottom, x.rate_ticks(6))
        for row, condition, value in marks:
            entry = series[levels[condition]]
            lane = 0.2 + 0.6 * ((entry.shape or 0) + 0.5) / len(series)
            entry.mark(sheet, [(x(value), top + height * (row + lane))], 1.7)
    legend.draw(sheet)
    return sheet
