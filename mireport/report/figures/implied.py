"""What each item implies for a difference, above the conclusion that allows for them all."""

from collections.abc import Sequence
from typing import NamedTuple

from mireport.report.factor import Factor
from mireport.report.figures.panel import GUIDE, Axis, bottom_axis, fit_label
from mireport.report.figures.sheet import GREY, TALLEST, TYPE_SIZE, Pen, Sheet, text_width
from mireport.report.look import Look
from mireport.results import Row

_TOP, _FOOT, _LINE, _WIDEST_LABEL = 12.0, 28.0, 9.0, 190.0
_MOST_LINES = 70
_MARGIN_FILL = "#eeeeee"


class _Line(NamedTuple):
    label: str
    row: Row | None = None  # of `implied` or `conclusions`; None for a gap
    dots: Sequence[Row] = ()  # the items, where they have no lines of their own


def implied(factors: Sequence[Factor], look: Look) -> Sheet | None:
    """Where a line for each item would not fit, the items are dots on their conclusion's line."""
    g, several = factors[0].grouping, len(factors) > 1
    panels = [(factor, row) for factor in factors for row in factor.conclusions.found]
    if not panels:
        return None
    compact = g.many or sum(len(factor.item_names) + 2 for factor, _ in panels) > _MOST_LINES
    lines = []
    for factor, row in sorted(panels, key=lambda panel: -panel[1]["d"]) if g.many else panels:
        items = sorted(factor.rows("implied", group=row["group"]), key=lambda item: (-item["d"], item["item"]))
        name = ": ".join([factor.name] * several + [g.called(row["group"])] * (len(g.focal) > 1)) or "Conclusion"
        if compact:
            lines.append(_Line(name, row, items))
        else:
            lines += [*[_Line("")] * bool(lines), *(_Line(item["item"], item) for item in items), _Line(name, row)]
    kind = f"{g.gap.capitalize()} {'relative to' if g.unit == 'arm' else 'from'}"
    return _draw(lines, f"{kind} {fit_label(g.called(g.reference), 120)} (d)", g.criteria["margin"], look)


def _draw(lines: Sequence[_Line], title: str, margin: float, look: Look) -> Sheet:
    step = min(_LINE, (TALLEST - _TOP - _FOOT) / (len(lines) + 0.6))
    size, sheet = min(TYPE_SIZE, 0.85 * step), Sheet(_TOP + step * (len(lines) + 0.6) + _FOOT)
    bottom, labels = sheet.height - _FOOT, [fit_label(line.label, _WIDEST_LABEL, size) for line in lines]
    # An item that hardly loads implies almost anything, and must not squeeze the rest into a corner.
    ends = [line.row[end] for line in lines if line.row and "finding" in line.row for end in ("low", "high")]
    least, most = min(*ends, -margin), max(*ends, margin)
    shown = [line.row[end] for line in lines if line.row for end in ("low", "high")]
    shown += [dot["d"] for line in lines for dot in line.dots]
    shown = [min(max(value, 2 * least - most), 2 * most - least) for value in shown]
    x = Axis.around([least, most, *shown], max(text_width(label, size) for label in labels) + 10, sheet.width - 14)

    def span(low: float, high: float, y: float, pen: Pen) -> None:
        sheet.line([(x(min(max(end, x.low), x.high)), y) for end in (low, high)], pen)
        for edge, inward in [(x.low, 3)] * (low < x.low) + [(x.high, -3)] * (high > x.high):
            sheet.line([(x(edge) + inward, y - 2), (x(edge), y), (x(edge) + inward, y + 2)], pen)

    def inside(rows: Sequence[Row], y: float) -> list[tuple[float, float]]:
        return [(x(row["d"]), y) for row in rows if x.low <= row["d"] <= x.high]

    sheet.box(x(-margin), _TOP, x(margin) - x(-margin), bottom - _TOP, _MARGIN_FILL)
    sheet.line([(x(0), _TOP), (x(0), bottom)], GUIDE)
    sheet.text(x(0), _TOP - 6, f"within ±{margin:g}", "center", TYPE_SIZE - 0.5)
    for place, (line, label) in enumerate(zip(lines, labels, strict=True)):
        if (row := line.row) is None:
            continue
        y = _TOP + step * (place + 0.8)
        sheet.text(x.start - 6, y, label, "right", size)
        if "finding" in row:
            span(row["low"], row["high"], y, Pen(look.accent, 1.1))
            span(row["lowest_majority"], row["highest_majority"], y, Pen(look.accent, 0.35 * step))
            sheet.marks(inside([row], y), 3, look.accent, filled=False, size=0.3 * step)
            sheet.marks(inside(line.dots, y), 0, GREY, size=0.1 * step)
        else:
            span(row["low"], row["high"], y, Pen(look.primary, 0.7))
            sheet.marks(inside([row], y), 0, look.primary, size=0.2 * step)
    bottom_axis(sheet, x, bottom, x.ticks(8))
    sheet.text((x.start + x.end) / 2, sheet.height - 6, title, "center")
    return sheet
