"""`data.keep`: the rows of the file that are analysed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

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
    reading: dict[str, list[str]]  # by the file's column, the raw values that keep a row
    notices: tuple[Notice, ...] = ()


def keep_rows(spec: Spec, table: Table, columns: dict[str, Column]) -> Kept:
    """The file as if it had only the rows that meet every condition."""
    if not spec.data.keep:
        return Kept(table, columns, {})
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
    condition = " and ".join(f"{name} is {listing(values, last='or')}" for name, values in spec.data.keep.items())
    if not rows.any():
        raise InputError(f"{locate(spec, 'data', 'keep')}: there is no row in which {condition}. Keep more values.")
    message = (
        f"By data.keep, only the rows in which {condition} were used: {rows.sum():,} of {counted(len(table), 'row')}, "
        f"with {(~rows).sum():,} left out."
    )
    shorter = {id(column): _in_rows(column, rows) for column in table.columns}
    return Kept(
        replace(table, columns=tuple(shorter.values()), row_numbers=table.row_numbers[rows]),
        {name: shorter[id(column)] for name, column in columns.items()},
        reading,
        (Notice("rows-kept", message),),
    )


def _matching(column: Column, name: str) -> Sequence[int]:
    """By the file's label, or else by the raw value, as groups are found."""
    labels = {text for text, label in column.value_labels.items() if key(label) == name}
    by_label = [place for place, text in enumerate(column.texts) if text in labels]
    return by_label or [place for place, text in enumerate(column.texts) if key(text) == name]


def _values(column: Column) -> str:
    texts = sorted({tidy(text) for text in column.texts} - {""}, key=natural)
    labels = column.value_labels
    return listing((quoted(text) + (f" ({labels[text]})" if text in labels else "") for text in texts), 20) or "none"


def _in_rows(column: Column, rows: np.ndarray) -> Column:
    used, codes = np.unique(np.append(column.codes[rows], -1), return_inverse=True)
    return replace(column, values=column.values[used[1:]], codes=codes[:-1] - 1)
