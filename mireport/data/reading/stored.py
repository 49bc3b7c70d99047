"""Parquet files and DataFrames, and what all formats that store types and labels have in common."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mireport.data.reading.cells import as_text, folded, tidy
from mireport.data.reading.layout import places_to_read, without_question_rows
from mireport.data.reading.table import Column, Table, check_row_limit
from mireport.errors import InputError


def read_parquet(path: Path, wanted: Collection[str]) -> Table:
    try:
        from pyarrow.parquet import ParquetFile
    except ImportError:
        raise InputError(
            f"{path.name} is a Parquet file, which needs the library pyarrow. Add it with `pip install pyarrow`, by "
            "the pip that installed mireport (with pixi: `pixi run pip install pyarrow`), or export the data as CSV."
        ) from None

    with ParquetFile(path) as file:
        check_row_limit(path.name, file.metadata.num_rows, len(wanted))
        stored = file.read()
    used = set(map(folded, wanted))
    odd = [name for name in stored.column_names if folded(name) not in used and not _converts(stored[name])]
    return read_frame(stored.drop_columns(odd).to_pandas(), wanted, path.name, "parquet")


def _converts(column: Any) -> bool:
    """Not if it has an odd byte or an impossible date."""
    try:
        column.validate(full=True)
        column.to_pandas()
    except (ValueError, OverflowError):
        return False
    return True


def read_frame(frame: pd.DataFrame, wanted: Collection[str], name: str = "DataFrame", kind: str = "dataframe") -> Table:
    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"`data` must be a pandas DataFrame, not a {type(frame).__name__}. A file goes in data.path.")
    if levels := [level for level in frame.index.names if level is not None and level not in frame.columns]:
        frame = frame.reset_index(levels)
    check_row_limit(name, len(frame), len(wanted))
    names = [as_text(column) for column in frame.columns]
    columns = [Column.of(names[place], frame.iloc[:, place]) for place in places_to_read(names, wanted)]
    return without_question_rows(stored_table(name, names, columns, len(frame), kind), wanted)


def labelled(column: Column, label: Any, value_labels: Mapping[Any, str], missing: Sequence[Any]) -> Column:
    declared = frozenset(
        as_text(value)
        for low, high in missing
        for value in column.values.tolist()
        if isinstance(value, str) == isinstance(low, str) and low <= value <= high
    )
    labels = {as_text(value): tidy(str(text)) for value, text in value_labels.items() if tidy(str(text))}
    return replace(column, label=tidy(str(label or "")) or None, value_labels=labels, missing=declared)


def stored_table(name: str, names: Sequence[str], columns: Sequence[Column], rows: int, kind: str) -> Table:
    check_row_limit(name, rows)
    if not rows or not names:
        raise InputError(f"{name} has no rows of data. Export it again with the answers.")
    return Table(name, tuple(names), tuple(columns), np.arange(1, rows + 1), {"format": kind})
