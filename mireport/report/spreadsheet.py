"""A table of the report as CSV, with the digits that the report shows."""

import csv
import io

from mireport.report.apa import NBSP
from mireport.report.grid import Cell, Grid


def to_csv(grid: Grid) -> bytes:
    """One header row; rows that name a section become a first column."""
    heads = zip(*([cell.text for cell in row for _ in range(cell.span)] for row in grid.head), strict=False)
    sectioned = any(map(grid.is_section, grid.body))
    rows = [["Section"] * sectioned + [as_text(": ".join(filter(None, parts))) for parts in heads]]
    section = ""
    for row in grid.body:
        if grid.is_section(row):
            section = as_text(row[0].text)
        else:
            rows.append([section] * sectioned + [_value(cell) for cell in row])
    stream = io.StringIO()
    csv.writer(stream).writerows(rows)
    return stream.getvalue().replace(NBSP, " ").encode("utf-8-sig")  # Excel needs the mark to read UTF-8


def _value(cell: Cell) -> str:
    if cell.left:
        return as_text(cell.text)
    plain = cell.text.replace("−", "-").replace(",", "")
    return plain if plain.lstrip("-").replace(".", "", 1).isdigit() else as_text(cell.text)


def as_text(text: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{text}" if text.startswith(("=", "+", "-", "@")) else text
