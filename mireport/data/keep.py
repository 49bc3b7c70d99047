"""`data.keep`, `data.one_row_per` and weights of 0: the rows of the file that are analysed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from mireport.data.reading.cells import key, natural, tidy
from mireport.data.reading.table import Column, Table, refuse
from mireport.errors import InputError, Notice
from mireport.spec.load import locate
from mireport.spec.phrases import counted, listing, quoted
from mireport.spec.schema import Spec

# YAML's yes is R's and Excel's TRUE. It is not 1, which often stands for no.
_SAME_TRUTH = {"yes": "true", "true": "yes", "no": "false", "false": "no"}


@dataclass(frozen=True)
class Kept:
    table: Table
    columns: dict[str, Column]  # by the spec's names for them
    reading: dict[str, Any]  # the two keys, in the file's own names and raw values
    rows: np.ndarray  # their places in the whole file
    notices: tuple[Notice, ...] = ()


def keep_rows(spec: Spec, table: Table, columns: dict[str, Column]) -> Kept:
    """The file as if it had only the rows that the spec chooses."""
    ids = [columns[name] for name in spec.data.one_row_per]
    rows, values = _meeting_conditions(spec, table, columns)
    reading = {"keep": values, "one_row_per": [column.name for column in ids]}
    notices = []
    if spec.data.keep:
        message = f"By data.keep, only the rows in which {_condition(spec)} were used: {rows.sum():,} of "
        notices.append(Notice("rows-kept", f"{message}{counted(len(table), 'row')}, with {(~rows).sum():,} left out."))
    if ids:
        later = _later_rows(ids, rows)
        rows &= ~later
        message = f"Left out by data.one_row_per: {counted(int(later.sum()), 'row')} with the same "
        notices.append(Notice("rows-repeated", f"{message}{listing(spec.data.one_row_per)} as an earlier row."))
    if weights := spec.data.design_columns.get("weights"):
        column = columns[weights]
        if (zero := rows & column.spread((column.numbers(".") == 0) | (column.numbers(",") == 0), False)).any():
            rows &= ~zero
            if not rows.any():
                raise InputError(
                    f"{table.where(column, np.flatnonzero(zero))}: every weight is 0. Name another column."
                )
            message = f"Left out: {counted(int(zero.sum()), 'row')} with a weight of 0 in the column {column.name}."
            notices.append(Notice("rows-zero-weight", message))
    if rows.all():
        return Kept(table, columns, reading, np.flatnonzero(rows), tuple(notices))
    shorter = {id(column): column.take(rows) for column in table.columns}
    return Kept(
        replace(table, columns=tuple(shorter.values()), row_numbers=table.row_numbers[rows]),
        {name: shorter[id(column)] for name, column in columns.items()},
        reading,
        np.flatnonzero(rows),
        tuple(notices),
    )


def _meeting_conditions(
    spec: Spec, table: Table, columns: dict[str, Column]
) -> tuple[np.ndarray, dict[str, list[str]]]:
    """Whether each row meets all of data.keep, and by column the raw values that do."""
    rows, reading, problems = np.ones(len(table), bool), {}, []
    for name, values in spec.data.keep.items():
        column, matched = columns[name], set[int]()
        for order, value in enumerate(values):
            places = _matching(column, key(value)) or _matching(column, _SAME_TRUTH.get(key(value), key(value)))
            matched.update(places)
            if not places:
                problems.append(
                    f"{locate(spec, 'data', 'keep', name, order)}: no row has {quoted(value)} in the column "
                    f"{quoted(column.name)}, which has {_values(column)}. List each value to keep."
                )
        rows &= np.isin(column.codes, list(matched))
        reading[column.name] = sorted((column.texts[place] for place in matched), key=natural)
    refuse(problems)
    if not rows.any():
        where = locate(spec, "data", "keep")
        raise InputError(f"{where}: there is no row in which {_condition(spec)}. Keep more values.")
    return rows, reading


def _condition(spec: Spec) -> str:
    return " and ".join(f"{name} is {listing(values, last='or')}" for name, values in spec.data.keep.items())


def _later_rows(ids: Sequence[Column], rows: np.ndarray) -> np.ndarray:
    """Rows without an id are not known to be anyone's second."""
    numbered = np.column_stack([column.as_ids() for column in ids])
    known = rows & (numbered >= 0).all(axis=1)
    later = np.zeros(len(rows), bool)
    later[known] = pd.DataFrame(numbered[known]).duplicated()
    return later


def _matching(column: Column, name: str) -> Sequence[int]:
    """By the file's label, or else by the raw value, as groups are found."""
    labels = {text for text, label in column.value_labels.items() if key(label) == name}
    by_label = [place for place, text in enumerate(column.texts) if text in labels]
    return by_label or [place for place, own in enumerate(column.keys) if own == name]


def _values(column: Column) -> str:
    texts = sorted({tidy(text) for text in column.texts} - {""}, key=natural)
    labels = column.value_labels
    return listing((quoted(text) + (f" ({labels[text]})" if text in labels else "") for text in texts), 20) or "none"
