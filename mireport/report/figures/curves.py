"""Small multiples: answer distributions and expected scores."""

from collections.abc import Iterator
from math import ceil, exp

from mireport.report.factor import Factor
from mireport.report.figures.panel import Axis, Legend, Series, bottom_axis, fit_label, left_axis
from mireport.report.figures.sheet import FAINT, TALLEST, Pen, Sheet
from mireport.report.grouping import Grouping
from mireport.report.look import Look
from mireport.report.rows import distinct

_OTHERS = Pen("#a6a6a6", 0.4)
_LEFT, _TITLE, _TICKS, _AXIS_TITLE = 16.0, 13.0, 15.0, 12.0
_MOST_PANELS = 24


def answers(g: Grouping, look: Look) -> Sheet | None:
    """Each item's share of answers by value, a line per group."""
    items = distinct(g.rows("categories"), "item")
    if not items:
        return None
    shares = {(item, group): _shares(g, item, group) for item in items for group in g.groups}
    highest = max((share for line in shares.values() for _, share in line), default=1.0)
    series, legend = _series(g, look)
    columns = ceil(len(items) / ceil(len(items) / (6 if len(items) <= 42 else 9)))
    sheet, panels = _grid(len(items), columns, 78, legend, "Answer", "% of answers", tick_room=(16, 8))
    for place, (item, (left, right, top, bottom)) in enumerate(zip(items, panels, strict=True)):
        values = distinct(g.rows("categories", item=item), "value")
        x, y = Axis.around(values, left, right), Axis(0, 1.08 * highest, bottom, top)
        sheet.text((left + right) / 2, top - 6, fit_label(item, right - left + 6), "center")
        bottom_axis(sheet, x, bottom, x.ticks(6 if g.ordinal and columns < 7 else 4, whole=g.ordinal))
        left_axis(sheet, y, left, y.ticks(4), labelled=place % columns == 0)
        for group, entry in series.items():
            points = [(x(value), y(share)) for value, share in shares[item, group]]
            sheet.line(points, entry.pen)
            if len(series) > 2 and not g.many:
                entry.mark(sheet, points, 1.5)
    legend.draw(sheet)
    return sheet


def _shares(g: Grouping, item: str, group: str) -> list[tuple[float, float]]:
    rows = g.rows("categories", item=item, group=group)
    count = "weighted_count" if g.rows("survey") else "count"
    total = sum(row[count] for row in rows)
    return sorted((row["value"], 100 * row[count] / total) for row in rows if total)


def expected_scores(g: Grouping, look: Look) -> Sheet | None:
    """Flagged items and totals against the trait, over the focal group's density where there is one such group."""
    drawn = [(f, item) for f in g.factors for item in [*f.item_names, None] if f.rows("curves", item=item)]
    if len(drawn) > _MOST_PANELS:
        drawn = [(factor, item) for factor, item in drawn if item is None]
    if not drawn:
        return None
    series, legend = _series(g, look)
    columns = min(max(len(drawn), 2), 3 if len(drawn) == 6 else 4 if len(drawn) in (7, 8) else 5)
    trait = f"Trait (SD of {fit_label(g.called(g.reference), 200)})"
    sheet, panels = _grid(len(drawn), columns, 112, legend, trait, "Expected score", tick_room=(16, 22))
    for (factor, item), (left, right, top, bottom) in zip(drawn, panels, strict=True):
        rows = [row for row in factor.rows("curves", item=item) if row["expected"] is not None]
        if not rows:
            continue
        traits = sorted(distinct(rows, "trait"))
        x, y = Axis(traits[0], traits[-1], left, right), Axis.around((row["expected"] for row in rows), bottom, top)
        if density := _density(factor, traits):
            outline = [(x(trait), bottom - 0.3 * (bottom - top) * height) for trait, height in density]
            sheet.line([(left, bottom), *outline, (right, bottom)], Pen(width=0, fill=FAINT))
        title = item or (f"Total: {factor.name}" if len(g.factors) > 1 else "Total score")
        sheet.text((left + right) / 2, top - 6, fit_label(title, right - left + 10), "center")
        bottom_axis(sheet, x, bottom, x.ticks(4))
        left_axis(sheet, y, left, y.ticks(5))
        for group, entry in series.items():
            curve = factor.rows("curves", item=item, group=group)
            points = [(x(row["trait"]), y(row["expected"])) for row in curve if row["expected"] is not None]
            sheet.line(points, entry.pen)
            if len(series) > 2 and entry.shape is not None:
                entry.mark(sheet, points[entry.shape + 1 :: max(len(points) // 4, 1)], 1.6)
    legend.draw(sheet)
    return sheet


def _density(factor: Factor, traits: list[float]) -> list[tuple[float, float]]:
    g = factor.grouping
    drawn = len(g.focal) == 1 and factor.rows("effects", model="partial")  # results hold no other model's density
    latent = factor.row("latent", model="partial", group=g.focal[0]) if drawn else None
    if not latent or latent["mean"] is None or (latent["variance"] or 0) <= 0:
        return []
    return [(trait, exp(-((trait - latent["mean"]) ** 2) / (2 * latent["variance"]))) for trait in traits]


def _series(g: Grouping, look: Look) -> tuple[dict[str, Series], Legend]:
    """With many groups only the reference stands out. With two, dashes tell them apart without marks."""
    if g.many:
        reference = Series(fit_label(g.called(g.reference), 200), Series.nth(0, "", look).pen, None)
        others = Series(f"Other {g.unit}s", _OTHERS, None)
        return dict.fromkeys(g.focal, others) | {g.reference: reference}, Legend([reference, others])
    series = {group: Series.nth(place, g.called(group), look) for place, group in enumerate(g.groups)}
    if len(series) == 2:
        series = {group: Series(entry.label, entry.pen, None) for group, entry in series.items()}
    return series, Legend(series[group] for group in g.listed)


def _grid(
    count: int, columns: int, row_height: float, legend: Legend, across: str, up: str, tick_room: tuple[float, float]
) -> tuple[Sheet, list[tuple[float, float, float, float]]]:
    """A sheet with room for the legend, its axis titles, and each panel's left, right, top and bottom.

    `tick_room` is the space left of the first column, and between columns.
    """
    rows = ceil(count / columns)
    row_height = min(row_height + 20 * (rows == 1), (TALLEST - legend.height - _AXIS_TITLE) / rows)
    sheet = Sheet(legend.height + rows * row_height + _AXIS_TITLE)
    first, gap = _LEFT + tick_room[0], tick_room[1]
    step = (sheet.width - 4 - first + gap) / columns
    sheet.text(first + (min(count, columns) * step - gap) / 2, sheet.height - 6, across, "center")
    sheet.text(5, legend.height + rows * row_height / 2, up, "center", turned=True)

    def panels() -> Iterator[tuple[float, float, float, float]]:
        for place in range(count):
            left, top = first + place % columns * step, legend.height + place // columns * row_height
            yield left, left + step - gap, top + _TITLE, top + row_height - _TICKS

    return sheet, list(panels())
