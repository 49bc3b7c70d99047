"""Estimates with their intervals, one to a line."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from mireport.report import names
from mireport.report.factor import Factor
from mireport.report.figures.panel import GUIDE, Axis, Legend, Series, bottom_axis, fit_label
from mireport.report.figures.sheet import TALLEST, TYPE_SIZE, Pen, Sheet, text_width
from mireport.report.grouping import Grouping
from mireport.report.look import Look
from mireport.report.rows import distinct
from mireport.report.tables.consequences import effect_rows

_COMPARABLE = {True: "Comparable", False: "Not comparable", None: "Undecided"}
_LINE, _FOOT, _WIDEST_LABEL = 12.0, 28.0, 210.0


@dataclass(frozen=True)
class _Estimate:
    label: str
    value: float
    low: float | None
    high: float | None
    series: Series


def effects(g: Grouping, look: Look) -> Sheet | None:
    series = Series.nth(0, "", look)
    estimates = [
        _Estimate(
            _joined(row["item"], g.called(row["group"]) * (len(g.focal) > 1)),
            row["dmacs"],
            row["dmacs_low"],
            row["dmacs_high"],
            series,
        )
        for row in effect_rows(g)
        if row["item"] is not None and row["dmacs"] is not None
    ]
    return _forest(estimates, "dMACS, with 95% interval", g.effect_sizes, Legend([]))


def differences(g: Grouping, look: Look) -> Sheet | None:
    """With many groups the ranking takes this figure's place."""
    rows = [row for row in g.rows("differences") if row["d"] is not None and not g.many]
    series = {basis: Series.nth(place, names.BASES[basis], look) for place, basis in enumerate(distinct(rows, "basis"))}
    several = len(g.factors) > 1
    estimates = [
        _Estimate(
            _joined(factor.name * several, g.called(group) * (len(g.focal) > 1 or not several)),
            row["d"],
            row["d_low"],
            row["d_high"],
            series[row["basis"]],
        )
        for factor in g.factors
        for group in g.focal
        for row in rows
        if (row["factor"], row["group"]) == (factor.name, group)
    ]
    kind = "Change" if g.timed else "Difference"
    title = f"{kind} from {fit_label(g.called(g.reference), 120)} (d), with 95% interval"
    return _forest(estimates, title, {0: ""}, Legend(series.values(), lines=False), line=8.0)


def ranking(factor: Factor, look: Look) -> Sheet | None:
    """The caterpillar of aligned means, highest first."""
    if not factor.ranking:
        return None
    from scipy.special import stdtrit  # takes 0.25 s to import, and no other figure needs SciPy

    g = factor.grouping
    kinds = {judged: Series.nth(place, name, look) for place, (judged, name) in enumerate(_COMPARABLE.items())}
    estimates = []
    for rank, row in enumerate(factor.ranking, 1):
        df = min(g.value("survey", "df", group=own) or math.inf for own in (row["group"], factor.aligned_reference))
        margin = stdtrit(df, 0.975) * (row["mean_se"] or 0)
        kind = kinds[g.value("comparable", "comparable", factor=factor.name, group=row["group"])]
        label = f"{rank}. {g.called(row['group'])}"
        estimates.append(_Estimate(label, row["mean"], row["mean"] - margin, row["mean"] + margin, kind))
    legend = Legend((kinds[judged] for judged in kinds if factor.groups_judged(judged)), lines=False)
    title = f"Aligned mean (SD of {fit_label(g.called(factor.aligned_reference), 120)}), with 95% interval"
    return _forest(estimates, title, {0: ""}, legend)


def _joined(first: str, second: str) -> str:
    return ": ".join(fit_label(part, _WIDEST_LABEL / (1 + bool(first and second))) for part in (first, second) if part)


def _forest(
    estimates: Sequence[_Estimate], title: str, guides: dict[float, str], legend: Legend, line: float = _LINE
) -> Sheet | None:
    """Neighbouring estimates with one label and different series are set close, and labelled once."""
    if not estimates:
        return None
    top = legend.height + (12 if any(guides.values()) else 2)
    places, blocks = [], [[0]]
    for place in range(1, len(estimates)):
        joins = estimates[place].label == estimates[place - 1].label and all(
            estimates[place].series != estimates[member].series for member in blocks[-1]
        )
        if joins:
            blocks[-1].append(place)
        else:
            blocks.append([place])
    gap = 0.7 * (len(blocks) < len(estimates))
    for number, block in enumerate(blocks):
        places += [place + number * gap + 0.7 for place in block]
    line = min(line if gap else _LINE, (TALLEST - top - _FOOT) / (places[-1] + 0.7))
    size = min(TYPE_SIZE, 0.9 * line * len(estimates) / len(blocks))
    sheet = Sheet(top + line * (places[-1] + 0.7) + _FOOT)
    bottom = sheet.height - _FOOT
    labels = [fit_label(estimates[block[0]].label, _WIDEST_LABEL + 10, size) for block in blocks]
    ends = [end for estimate in estimates for end in (estimate.value, estimate.low, estimate.high) if end is not None]
    x = Axis.around([0, *guides, *ends], max(text_width(label, size) for label in labels) + 10, sheet.width - 14)
    for value, name in guides.items():
        sheet.line([(x(value), top), (x(value), bottom)], GUIDE)
        sheet.text(x(value), top - 6, name, "center", TYPE_SIZE - 0.5)
    for estimate, middle in zip(estimates, places, strict=True):
        if estimate.low is not None and estimate.high is not None:
            y = top + line * middle
            sheet.line([(x(estimate.low), y), (x(estimate.high), y)], Pen(estimate.series.pen.colour, 0.9))
    for estimate, middle in zip(estimates, places, strict=True):
        estimate.series.mark(sheet, [(x(estimate.value), top + line * middle)], min(2.4, line / 3))
    for label, block in zip(labels, blocks, strict=True):
        sheet.text(x.start - 6, top + line * (places[block[0]] + places[block[-1]]) / 2, label, "right", size)
    bottom_axis(sheet, x, bottom, x.ticks(8))
    sheet.text((x.start + x.end) / 2, sheet.height - 6, title, "center")
    legend.draw(sheet)
    return sheet
