"""CSV, TSV and other delimited text."""

import csv
import io
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

from mireport.data.reading.layout import HEAD_ROWS, find_header, gather
from mireport.data.reading.table import Table
from mireport.data.reading.text import with_encoding_notice
from mireport.errors import InputError, Notice
from mireport.spec.encoding import decode
from mireport.spec.phrases import counted, listing

_DELIMITERS = "\t;,| "
_LONGEST_CELL = 10_000_000

NumberedRow = tuple[int, list[str]]  # the line on which it starts, and its cells


def read_delimited(path: Path, wanted: Collection[str], delimiter: str | None, encoding: str | None) -> Table:
    text, read_as = _decode(path, encoding)
    lines = io.StringIO(text.lstrip("\ufeff").rstrip("\x1a"), newline=None).readlines()
    if not any(line.strip() for line in lines):
        raise InputError(f"{path.name} is empty. Export the data again.")
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))
    delimiter = delimiter or max(_DELIMITERS, key=lambda candidate: _evidence(lines, candidate, wanted))
    head = _head(lines, delimiter)
    header_line = head[find_header([cells for _, cells in head], wanted)[0]][0] if head else 1

    records = _records(path.name, lines, delimiter, header_line)
    _, header = next(records)
    # R's write.table leaves the row names without a heading.
    sample = [cells for line, cells in head if line > header_line and any(cells)]
    row_names = (
        {len(cells) for cells in sample} == {len(header) + 1}
        and any(cells[-1].strip() for cells in sample)
        and len({cells[0] for cells in sample}) == len(sample)
    )
    header = [""] * row_names + header
    shape = _Shape(path.name, len(header), delimiter)
    layout = {"format": "csv", "delimiter": delimiter, "encoding": read_as, "header_row": header_line}
    table = gather(path.name, header, shape.even(records), wanted, layout | {"row_names": row_names})
    notices = list(shape.notices(len(table)))
    if row_names:
        message = f"Each row of {path.name} has one cell more than the header; the first was read as a row name."
        fix = "If it is the last column that lacks a heading, add one: all others are then misread."
        notices.append(Notice("layout", f"{message} {fix}", prominent=True))
    table = replace(table, notices=(*table.notices, *notices))
    return table if encoding or read_as.startswith("utf") else with_encoding_notice(table, wanted)


def _decode(path: Path, encoding: str | None) -> tuple[str, str]:
    """The text, and its encoding."""
    if encoding:
        try:
            return path.read_bytes().decode(encoding), encoding
        except UnicodeError as error:
            raise InputError(f"{path.name} is not in {encoding} ({error}). Correct or remove data.encoding.") from None
    if (decoded := decode(path.read_bytes())) is None:
        raise InputError(
            f"{path.name} is not text in UTF-8 or Windows-1252. Save it as UTF-8, or set data.encoding, such as "
            "cp1250, cp1251 or gbk. If it is not text, give it the extension of its format."
        )
    return str(decoded), decoded.encoding


def _head(lines: list[str], delimiter: str) -> list[NumberedRow]:
    reader = csv.reader(_trimmed(lines, delimiter), delimiter=delimiter, skipinitialspace=True)
    head, start = [], 1
    try:
        for cells in islice(reader, HEAD_ROWS):
            head.append((start, cells))
            start = reader.line_num + 1
    except csv.Error:
        pass  # the wrong delimiter, or a fault that the full reading will report
    return head


def _evidence(lines: list[str], delimiter: str, wanted: Collection[str]) -> tuple[int, bool, float]:
    """The right delimiter yields the spec's column names, and rows as wide as the header."""
    rows = [cells for _, cells in _head(lines, delimiter) if cells]
    if not rows:
        return 0, False, 0
    place, hits = find_header(rows, wanted)
    widths = Counter(len(cells) for cells in rows[place:])
    width = len(rows[place])
    even = max(widths[width], widths[width + 1]) / len(rows) if width > 2 else 0
    return hits, even > 0 and delimiter != " ", round(even, 1)


def _trimmed(lines: list[str], delimiter: str) -> Iterator[str]:
    return (line.strip() + "\n" for line in lines) if delimiter == " " else iter(lines)


def _records(name: str, lines: list[str], delimiter: str, first: int) -> Iterator[NumberedRow]:
    """Strictly, as a stray quote would otherwise swallow the rows that follow it."""
    source = _trimmed(lines[first - 1 :], delimiter)
    reader = csv.reader(source, delimiter=delimiter, skipinitialspace=True, strict=True)
    start = first
    try:
        for cells in reader:
            end = first + reader.line_num
            if end - start > 1 and _are_whole_rows(lines[start - 1 : end - 1], delimiter, len(cells)):
                raise InputError(
                    f"{name}, lines {start} to {end - 1}: these look like rows of their own, but a quotation mark in "
                    "the first and one in the last join them into one. Remove the two marks, or the line breaks."
                )
            yield start, cells
            start = end
    except csv.Error as error:
        raise InputError(
            f"{name}, line {start}: a cell that starts with a quotation mark does not end with one ({error}). "
            "Remove the stray mark or export the file again; if the delimiter is wrong, set data.delimiter."
        ) from None


def _are_whole_rows(lines: list[str], delimiter: str, width: int) -> bool:
    widths = {len(line.split(None if delimiter == " " else delimiter)) for line in lines if line.strip()}
    return width > 2 and widths == {width}


class _Shape:
    """Brings rows to the header's width, and remembers those that differed."""

    def __init__(self, name: str, width: int, delimiter: str) -> None:
        self.name, self.width, self.delimiter = name, width, delimiter
        self.short: list[int] = []
        self.long: list[int] = []

    def even(self, records: Iterator[NumberedRow]) -> Iterator[NumberedRow]:
        for line, cells in records:
            if len(cells) != self.width:
                filled = sum(bool(cell.strip()) for cell in cells)
                shifted = self.delimiter == " " and filled  # between spaces an empty cell cannot be seen
                if shifted or any(cell.strip() for cell in cells[self.width :]):
                    raise InputError(
                        f"{self.name}, line {line}: {counted(len(cells), 'cell')} where the header has {self.width}, "
                        f"so answers may be in the wrong columns. Put quotes around cells that hold "
                        f"{self.delimiter!r}, or set data.delimiter if that is not the delimiter."
                    )
                if filled > 1:
                    (self.short if len(cells) < self.width else self.long).append(line)
                cells = (cells + [""] * self.width)[: self.width]
            yield line, cells

    def notices(self, rows: int) -> Iterator[Notice]:
        for lines, fault, reading in (
            (self.short, "fewer cells than the header", "The absent cells were taken to be the last, and empty."),
            (self.long, "empty cells beyond the last column", "These were ignored."),
        ):
            if 0 < len(lines) < rows:
                message = f"{self.name} has {counted(len(lines), 'row')} with {fault} (line {listing(lines, 5)})."
                yield Notice("ragged-rows", f"{message} {reading} Check that no answer has moved.", prominent=True)
