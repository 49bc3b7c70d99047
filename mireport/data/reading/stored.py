"""Formats that store types and labels: SPSS, Stata, SAS, R, Parquet, and a DataFrame."""

import warnings
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mireport.data.reading.cells import as_text, tidy
from mireport.data.reading.layout import places_to_read, without_question_rows
from mireport.data.reading.table import Column, Table, check_row_limit
from mireport.errors import InputError

READSTAT = {"sav": "sav", "zsav": "sav", "por": "por", "dta": "dta", "sas7bdat": "sas7bdat", "xpt": "xport"}


def read_statistical(path: Path, wanted: Collection[str]) -> Table:
    import pyreadstat

    kind = path.suffix.lower()[1:]
    reader = getattr(pyreadstat, f"read_{READSTAT[kind]}")
    _, outline = reader(path, metadataonly=True)
    check_row_limit(path.name, outline.number_rows or 0)
    names = [outline.column_names[place] for place in places_to_read(outline.column_names, wanted)]
    # SPSS's user-defined missing values are kept, to be counted; Stata's and SAS's arrive as empty.
    frame, meta = reader(path, usecols=names, **({"user_missing": True} if READSTAT[kind] == "sav" else {}))
    columns = [
        _labelled(
            Column.of(name, frame[name]),
            meta.column_names_to_labels.get(name),
            meta.variable_value_labels.get(name, {}),
            [(span["lo"], span["hi"]) for span in meta.missing_ranges.get(name, [])],
        )
        for name in names
    ]
    return _table(path.name, outline.column_names, columns, len(frame), kind)


def read_rds(path: Path, wanted: Collection[str]) -> Table:
    """Column by column, as the library's own data frame drops haven's labels and repeated names."""
    import rdata

    with warnings.catch_warnings(action="ignore"):  # about NA in numbers that R has turned into text
        parsed = rdata.parser.parse_data(path.read_bytes(), extension=".rds")

    def convert(value: Any) -> Any:
        with warnings.catch_warnings(action="ignore"):  # about classes that it has no constructor for
            return rdata.conversion.convert(replace(parsed, object=value), default_encoding="utf-8")

    def attributes(value: Any) -> dict[str, Any]:
        return convert(value.attributes) if value.attributes else {}

    about = attributes(parsed.object)
    if "data.frame" not in list(about.get("class", [])):
        raise InputError(f"{path.name} does not hold a data frame. In R, use saveRDS(as.data.frame(x), file).")
    names = [str(name) for name in about["names"]]
    columns = []
    for place in places_to_read(names, wanted):
        cells, known = convert(parsed.object.value[place]), attributes(parsed.object.value[place])
        if not isinstance(cells, np.ndarray | pd.Categorical) or cells.ndim != 1:
            continue  # a list, matrix or data frame inside the data frame
        labels = known.get("labels")
        spans = [(value, value) for value in known.get("na_values", [])]
        spans += [tuple(known["na_range"])] if "na_range" in known else []
        columns.append(
            _labelled(
                Column.of(names[place], pd.Series(cells)),
                next(iter(known.get("label", [])), None),
                {} if labels is None else _r_names(parsed.object.value[place], labels, attributes),
                spans,
            )
        )
    return _table(path.name, names, columns, len(columns[0].codes) if columns else 0, "rds")


def _r_names(column: Any, labels: Any, attributes: Any) -> dict[Any, str]:
    """The names of haven's `labels` vector, which are an attribute of that attribute."""
    link = column.attributes
    while str((link.tag.referenced_object or link.tag).value.value, "utf-8") != "labels":
        link = link.value[1]
    return dict(zip(np.asarray(labels).tolist(), attributes(link.value[0]).get("names", []), strict=False))


def read_parquet(path: Path, wanted: Collection[str]) -> Table:
    from pyarrow.parquet import ParquetFile

    with ParquetFile(path) as file:
        check_row_limit(path.name, file.metadata.num_rows)
        return read_frame(file.read().to_pandas(), wanted, path.name, "parquet")


def read_frame(frame: pd.DataFrame, wanted: Collection[str], name: str = "DataFrame", kind: str = "dataframe") -> Table:
    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"`data` must be a pandas DataFrame, not a {type(frame).__name__}. A file goes in data.path.")
    if levels := [level for level in frame.index.names if level is not None and level not in frame.columns]:
        frame = frame.reset_index(levels)
    names = [as_text(column) for column in frame.columns]
    columns = [Column.of(names[place], frame.iloc[:, place]) for place in places_to_read(names, wanted)]
    return without_question_rows(_table(name, names, columns, len(frame), kind))


def _labelled(column: Column, label: Any, value_labels: Mapping[Any, str], missing: Sequence[Any]) -> Column:
    declared = frozenset(
        as_text(value)
        for low, high in missing
        for value in column.values.tolist()
        if isinstance(value, str) == isinstance(low, str) and low <= value <= high
    )
    labels = {as_text(value): tidy(str(text)) for value, text in value_labels.items() if tidy(str(text))}
    return replace(column, label=tidy(str(label or "")) or None, value_labels=labels, missing=declared)


def _table(name: str, names: Sequence[str], columns: Sequence[Column], rows: int, kind: str) -> Table:
    check_row_limit(name, rows)
    if not rows or not names:
        raise InputError(f"{name} has no rows of data. Export it again with the answers.")
    return Table(name, tuple(names), tuple(columns), np.arange(1, rows + 1), {"format": kind})
