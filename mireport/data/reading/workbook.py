"""Excel and OpenDocument workbooks."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any

from python_calamine import CalamineWorkbook, CellError, MergedCellsNotSupported, SheetTypeEnum, SheetVisibleEnum

from mireport.data.reading.cells import as_text, folded
from mireport.data.reading.layout import HEAD_ROWS, find_header, gather
from mireport.data.reading.table import Table
from mireport.errors import InputError, Notice
from mireport.spec.phrases import listing, quoted, suggestion


def read_workbook(path: Path, wanted: Collection[str], sheet: str | None) -> Table:
    with path.open("rb") as file:
        book = CalamineWorkbook.from_filelike(file)
    sheets = [meta for meta in book.sheets_metadata if meta.typ == SheetTypeEnum.WorkSheet]
    if sheet is None:
        names = [meta.name for meta in sheets if meta.visible == SheetVisibleEnum.Visible]
    else:
        names = [_sheet_named(path, sheet, [meta.name for meta in sheets])]
    read = {name: _cells(book, name) for name in names}
    grids = {name: grid for name, (grid, _) in read.items() if grid}
    if not grids:
        raise InputError(f"{path.name} is empty{f' in the sheet {quoted(sheet)}' if sheet else ''}. Check data.sheet.")
    chosen = _choose(path, grids, wanted)
    grid = grids[chosen]
    place, _ = find_header(grid[:HEAD_ROWS], wanted)
    layout: dict[str, Any] = {"format": path.suffix.lower()[1:], "sheet": chosen, "header_row": place + 1}
    places = [at for at, cell in enumerate(grid[place]) if folded(as_text(cell)) in map(folded, wanted)]
    if merged := [[top + 1, bottom + 1, column + 1] for top, bottom, column in read[chosen][1] if column in places]:
        layout["merged"] = merged
    table = gather(path.name, grid[place], enumerate(grid[place + 1 :], place + 2), wanted, layout)
    if len(grids) == 1:
        return table
    message = f"Of the {len(grids)} sheets of {path.name}, {quoted(chosen)} was read. data.sheet chooses another."
    return replace(table, notices=(Notice("sheet", message), *table.notices))


def _cells(book: CalamineWorkbook, name: str) -> tuple[list[list[Any]], list[tuple[int, int, int]]]:
    """The rows, and the first row, last row and column of each cell that is merged over rows.

    Such a cell, as a group's name often is, stands for each of its rows.
    """
    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
        merged = sheet.merged_cell_ranges
    except MergedCellsNotSupported:  # OpenDocument
        sheet, merged = book.get_sheet_by_name(name, load_merged_cells=False), None
    rows: list[list[Any]] = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    grid = [row if {CellError, bool}.isdisjoint(map(type, row)) else list(map(_as_in_csv, row)) for row in rows]
    spans = [
        (top, min(bottom, len(grid) - 1), left)
        for (top, left), (bottom, right) in merged or ()
        if left == right and top < len(grid) - 1 and left < len(grid[top])
    ]
    for top, bottom, column in spans:
        for row in grid[top + 1 : bottom + 1]:
            if any(cell != "" for cell in row):
                row[column] = grid[top][column]
    return grid, spans


def _as_in_csv(cell: Any) -> Any:
    """An error such as #REF! is not an empty cell, and TRUE is not the number 1."""
    return cell.value if isinstance(cell, CellError) else str(cell) if isinstance(cell, bool) else cell


def _sheet_named(path: Path, sheet: str, names: list[str]) -> str:
    for name in names:
        if folded(name) == folded(sheet):
            return name
    if sheet.isdecimal() and 1 <= int(sheet) <= len(names):
        return names[int(sheet) - 1]
    raise InputError(f"{path.name} has no sheet {quoted(sheet)} (data.sheet). {suggestion(sheet, names, 'sheets')}")


def _choose(path: Path, grids: dict[str, list[list[Any]]], wanted: Collection[str]) -> str:
    """The sheet with the spec's columns, or without a spec the largest."""
    hits = {name: find_header(grid[:HEAD_ROWS], wanted)[1] for name, grid in grids.items()}
    best = [name for name in grids if hits[name] == max(hits.values())]
    if len(best) > 1 and hits[best[0]]:
        raise InputError(
            f"{path.name} has the spec's columns in several sheets: {listing(map(quoted, best))}. "
            "Name one in data.sheet; if each holds a group, first put them in one sheet with a group column."
        )
    return max(best, key=lambda name: len(grids[name]) * len(grids[name][0]))
