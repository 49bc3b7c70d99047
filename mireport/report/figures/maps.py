"""Heat maps. Grey gives the size of a value and a plus or minus its sign, so that they need no colour."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from mireport.report import apa
from mireport.report.factor import Factor
from mireport.report.figures.panel import fit_label
from mireport.report.figures.sheet import INK, TALLEST, TYPE_SIZE, WHITE, Pen, Sheet, text_width
from mireport.report.grid import TEXT_WIDTH
from mireport.report.grouping import Grouping

_GREYS = ("#f0f0f0", "#c8c8c8", "#808080", "#303030")
_RESIDUAL_STEPS = (0.05, 0.1, 0.2)
_DEVIATION_STEPS = (0.1, 0.25, 0.5)
_KEY = 18.0


@dataclass(frozen=True)
class _Map:
    title: str
    cells: Mapping[tuple[str, str], tuple[float, bool]]  # by row and column: the value, and whether it gets its sign


def residuals(g: Grouping) -> Sheet | None:
    """Two groups side by side; of more, the largest residual of each pair."""
    order = {item: place for place, item in enumerate(g.item_names)}

    def cells(**where: str) -> dict[tuple[str, str], tuple[float, bool]]:
        found = {}
        rows = [row for row in g.rows("residuals", **where) if row["residual"] is not None]
        for row in sorted(rows, key=lambda row: abs(row["residual"])):
            first, second = sorted((row["item"], row["other"]), key=order.__getitem__)
            found[second, first] = (row["residual"], abs(row["residual"]) >= _RESIDUAL_STEPS[0])
        return found

    if len(g.groups) == 2:
        maps = [_Map(g.called(group), cells(group=group)) for group in g.groups]
    else:
        maps = [_Map(f"Largest in any {g.unit}", cells())]
    return _draw(maps, g.item_names[1:], g.item_names[:-1], _RESIDUAL_STEPS, "Size of residual")


def items_by_groups(factor: Factor) -> Sheet | None:
    """Aligned parameters' deviations, or without alignment and with many groups, signed dMACS."""
    g = factor.grouping
    if factor.rows("alignment_cells"):
        maps = [
            _Map(
                f"{apa.capital(parameter)}s",
                {
                    (row["group"], row["item"]): (row["deviation"], bool(row["non_invariant"]))
                    for row in factor.rows("alignment_cells", parameter=parameter)
                    if row["deviation"] is not None
                },
            )
            for parameter in ("loading", "intercept")
        ]
        steps = [step * 10.0**g.magnitude for step in _DEVIATION_STEPS]
        return _draw(maps, g.listed, factor.item_names, steps, "Size of deviation", g.points)
    cells = {
        (row["group"], row["item"]): (row["dmacs_signed"], row["signed_size"] != "negligible")
        for row in factor.rows("effects")
        if g.many and row["item"] is not None and row["dmacs_signed"] is not None
    }
    return _draw([_Map("Signed dMACS", cells)], g.focal, factor.item_names, list(g.effect_sizes), "Size of effect")


def _draw(
    maps: Sequence[_Map],
    rows: Sequence[str],
    columns: Sequence[str],
    steps: Sequence[float],
    key: str,
    style: apa.Style = apa.number,
) -> Sheet | None:
    if not any(heat.cells for heat in maps):
        return None
    row_labels, column_labels = ([fit_label(name, 110) for name in names] for names in (rows, columns))
    left, longest = max(map(text_width, row_labels)) + 6, max(map(text_width, column_labels))
    across = min(30.0, (TEXT_WIDTH - left - 12 * len(maps)) / (len(maps) * len(columns)))
    turned = longest > across - 1
    top, foot = _KEY + 13, (longest if turned else TYPE_SIZE) + 6
    down = min(12.0, (TALLEST - top - foot) / len(rows), max(across, 8.0))
    sheet = Sheet(top + down * len(rows) + foot)
    bottom, size = sheet.height - foot, min(TYPE_SIZE, 0.9 * down, 0.9 * across)
    _key(sheet, key, [style(step) for step in steps])
    for row, label in enumerate(row_labels):
        sheet.text(left - 4, top + (row + 0.5) * down, label, "right", size)
    signs = []
    for place, heat in enumerate(maps):
        start = left + place * (across * len(columns) + 12)
        sheet.text(start, top - 7, fit_label(heat.title, max(across * len(columns), 100.0)))
        for column, (name, label) in enumerate(zip(columns, column_labels, strict=True)):
            x = start + (column + 0.5) * across
            sheet.text(x, bottom + (3 if turned else 6), label, "right" if turned else "center", size, turned)
            for row, row_name in enumerate(rows):
                if cell := heat.cells.get((row_name, name)):
                    shade, y = bisect_right(steps, abs(cell[0])), top + (row + 0.5) * down
                    sheet.box(x - across / 2 + 0.4, y - down / 2 + 0.4, across - 0.8, down - 0.8, _GREYS[shade])
                    signs += [(x, y, cell[0] > 0, shade)] * cell[1]
    arm = 0.25 * min(across, down)
    for x, y, positive, shade in signs:
        pen = Pen(WHITE if shade > 1 else INK, 0.9)
        sheet.line([(x - arm, y), (x + arm, y)], pen)
        sheet.line([(x, y - arm), (x, y + arm)] * positive, pen)
    return sheet


def _key(sheet: Sheet, title: str, steps: Sequence[str]) -> None:
    sheet.text(2, 7, f"{title}:")
    x = text_width(title) + 10
    for grey, label in zip(_GREYS, [f"under {steps[0]}", *(f"from {step}" for step in steps)], strict=True):
        sheet.box(x, 2.5, 12, 9, grey)
        sheet.text(x + 15, 7, label)
        x += text_width(label) + 24
