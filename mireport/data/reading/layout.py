"""Where the table lies in a text file or sheet: titles above the header, question rows below it, empty rows."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from operator import itemgetter
from typing import Any

import numpy as np

from mireport.data.reading.cells import BLANKS, as_text, code_and_words, folded, is_number, tidy
from mireport.data.reading.table import Column, Table, check_row_limit
from mireport.errors import InputError, Notice
from mireport.spec.phrases import counted, listing, quoted

HEAD_ROWS = 100  # the header is looked for in these
_QUESTION_ROWS = 3
_WHO = re.compile(
    r"id$|^id|person|particip|subj|respond|patient|record|case|code|^pp|coupl|dyad|pair|twin|partner", re.I
)
_WHEN = re.compile(r"role|wave|time|year|visit|occasion|session|round|imp|_mi_", re.I)
_SPARE_COLUMNS = 16

Row = Sequence[Any]


def places_to_read(names: Sequence[str], wanted: Collection[str]) -> list[int]:
    """All columns, or the wanted ones and the few others likeliest to show that rows repeat a person or pair."""
    if not wanted:
        return list(range(len(names)))
    keys = {folded(name) for name in wanted}
    used = [place for place, name in enumerate(names) if folded(name) in keys]
    unused = [place for place, name in enumerate(names) if folded(name) not in keys]
    people, occasions = ([place for place in unused if words.search(names[place].strip())] for words in (_WHO, _WHEN))
    likeliest = dict.fromkeys(
        [*unused[:2], *people[:7], *occasions[:5], *unused[:6], *unused[-4:], *people, *occasions]
    )
    return sorted(used + list(likeliest)[:_SPARE_COLUMNS])


def find_header(head: Sequence[Row], wanted: Collection[str]) -> tuple[int, int]:
    """The header's place among the first rows, and how many of the wanted names it holds."""
    keys = {folded(name) for name in wanted}
    cells = [[text for cell in row if (text := folded(as_text(cell)))] for row in head]
    hits = [len(keys.intersection(row)) for row in cells]
    if max(hits, default=0) > 1:
        return hits.index(max(hits)), max(hits)
    widths = sorted(len(row) for row in cells if row)
    usual = widths[len(widths) // 2] if widths else 0
    return next((place for place, row in enumerate(cells) if row and len(row) >= 0.8 * usual), 0), 0


def gather(
    name: str, header: Row, body: Iterable[tuple[int, Row]], wanted: Collection[str], layout: dict[str, Any]
) -> Table:
    """The table under a header, from rows that come with their numbers and are at least as wide as it."""
    names = tuple(as_text(cell) for cell in header)
    places = places_to_read(names, wanted)
    pick = itemgetter(*places, places[0])  # one more, so that it gives a tuple for a single column too
    headings = {text for text in names if text.strip() and not is_number(text)}
    needed = {folded(text) for text in wanted or names} & set(map(folded, names))
    if not wanted and len(needed - {""}) < sum(bool(text.strip()) for text in names):
        needed = set()  # names that repeat may be answers, in a file with no header
    cells: list[Any] = []
    numbers: list[int] = []
    repeats: list[int] = []
    empty = waiting = 0
    for number, row in body:
        if _is_empty(row):
            waiting += 1
            continue
        empty, waiting = empty + waiting, 0
        # Two cells are tried first, as this runs for every row.
        if row == header or ((row[0] in headings or row[places[-1]] in headings) and _names_all(row, needed)):
            _check_same_places(name, number, header, row, needed)
            repeats.append(number)
        else:
            cells += pick(row)
            numbers.append(number)
            check_row_limit(name, len(numbers), len(wanted))
    if not numbers:
        raise InputError(f"{name} has a header but no rows of data. Export it again with the answers.")
    grid = np.array(cells, object).reshape(len(numbers), -1)
    columns = tuple(Column.of(names[place], grid[:, order]) for order, place in enumerate(places))
    skipped = [
        *([f"{counted(layout['header_row'] - 1, 'row')} above the header"] if layout["header_row"] > 1 else []),
        *([counted(empty, "empty row")] if empty else []),
        *([f"the header repeated on row {listing(repeats, 5)}"] if repeats else []),
    ]
    notices = (Notice("layout", f"Skipped in {name}: {listing(skipped)}."),) if skipped else ()
    return without_question_rows(Table(name, names, columns, np.array(numbers), layout, notices), wanted)


def _names_all(row: Row, needed: set[str]) -> bool:
    return len(needed) > 1 and needed <= {folded(as_text(cell)) for cell in row}


def _check_same_places(name: str, number: int, header: Row, row: Row, needed: set[str]) -> None:
    """Files that were joined one under the other may not have their columns in the same order."""
    for first, again in zip(map(as_text, header), map(as_text, row), strict=False):
        if folded(first) in needed and folded(first) != folded(again):
            raise InputError(
                f"{name}, row {number}: the header comes again with {quoted(again)} in the place of {quoted(first)}, "
                "so the answers below it are in other columns. Give both parts the same order of columns."
            )


def without_question_rows(table: Table, wanted: Collection[str]) -> Table:
    """Qualtrics and others put the questions, and their internal names, in rows of their own under the header."""
    count, used = 0, table.asked_for(wanted)
    while count < min(_QUESTION_ROWS, len(table) - 1) and _is_question_row(used, count):
        count += 1
    if not count:
        return table
    columns = []
    for column in table.columns:
        question = tidy(_cell(column, 0))
        label = question if question and '"ImportId"' not in question else None
        columns.append(replace(column.take(slice(count, None)), label=label))
    message = f"Skipped in {table.name}: {counted(count, 'row')} under the header with questions in place of answers."
    return replace(
        table,
        columns=tuple(columns),
        row_numbers=table.row_numbers[count:],
        layout=table.layout | {"skipped_rows": count},
        notices=(*table.notices, Notice("layout", message)),
    )


def _is_question_row(columns: Sequence[Column], row: int) -> bool:
    """Its cells are words, and unlike answers they never come again."""
    filled = [(column, _cell(column, row)) for column in columns if folded(_cell(column, row)) not in BLANKS]
    words = [
        text
        for column, text in filled
        if not is_number(text) and not (column.codes[_QUESTION_ROWS:] == column.codes[row]).any()
    ]
    numbered = sum(code_and_words(text) is not None for text in words)
    # "1. I worry" is a question if every cell differs; "1 - Never" would be an answer.
    distinct = len(set(words)) == len(words) or not numbered
    return len(words) == len(filled) >= max(3, len(columns) / 2) and len(set(words)) > 1 and distinct


def _cell(column: Column, row: int) -> str:
    return as_text(column.values[column.codes[row]]) if column.codes[row] >= 0 else ""


def _is_empty(row: Row) -> bool:
    for cell in row:  # noqa: SIM110 (called for every row, and a generator doubles the time)
        if not isinstance(cell, str) or cell.strip():
            return False
    return True
