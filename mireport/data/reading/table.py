"""A data file's columns, in the same form whatever the format."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from mireport.data.reading.cells import BLANKS, as_text, folded, key, numbers
from mireport.errors import InputError, Notice
from mireport.spec import limits
from mireport.spec.phrases import listing, quoted


@dataclass(frozen=True)
class Column:
    """Each distinct value is held once, so that it is converted once."""

    name: str
    values: np.ndarray  # distinct; numbers if the file types the whole column so, else text
    codes: np.ndarray  # per row, its place in `values`; -1 where the file stores no value
    label: str | None = None
    value_labels: dict[str, str] = field(default_factory=dict)  # by the value's text
    missing: frozenset[str] = frozenset()  # the texts of the values that the file itself declares missing
    levels: tuple[str, ...] = ()  # the stored categories of a factor
    ordered: bool = False
    stored_numbers: frozenset[str] = frozenset()  # among text, the values that the file stores as numbers

    @classmethod
    def of(cls, name: str, cells: Any, **known: Any) -> "Column":
        series = cells if isinstance(cells, pd.Series) else pd.Series(cells, dtype=object)
        if isinstance(series.dtype, pd.CategoricalDtype):
            levels = tuple(as_text(level) for level in series.cat.categories)
            known |= {"levels": levels, "ordered": bool(series.cat.ordered)}
            series = series.astype(object)
        if series.dtype == object and pd.api.types.infer_dtype(series) == "string":
            codes, distinct = pd.factorize(series.to_numpy())
            return cls(name, distinct, codes, **known)
        try:
            codes, distinct = pd.factorize(series)
        except (TypeError, NotImplementedError):  # cells that hold lists
            codes, distinct = pd.factorize(series.map(str))
        if series.dtype.kind in "iuf":
            return cls(name, distinct.to_numpy(float if series.dtype.kind == "f" else None), codes, **known)
        # A workbook can hold both 3 and "3".
        values = distinct.tolist()
        places, texts = pd.factorize(np.array([as_text(value) for value in values], object))
        stored = frozenset(text for value, text in zip(values, texts[places], strict=True) if isinstance(value, float))
        return cls(name, texts, np.append(places, -1)[codes], stored_numbers=stored, **known)

    @property
    def typed_as_numbers(self) -> bool:
        return self.values.dtype != object

    @cached_property
    def texts(self) -> list[str]:
        return [as_text(value) for value in self.values.tolist()]

    @cached_property
    def keys(self) -> list[str]:
        """Per value, the same for those that differ only in case, spaces or the digits shown."""
        return [key(text) for text in self.texts]

    @property
    def blank(self) -> np.ndarray:
        """Per value, whether it is a way to write an empty cell, or the file declares it missing."""
        pairs = zip(self.keys, self.texts, strict=True)
        return np.array([name in BLANKS or text in self.missing for name, text in pairs], bool)

    def as_ids(self) -> np.ndarray:
        """Per row, a number for its key that does not depend on the order of the rows; -1 where it is blank."""
        places = np.unique(np.array(self.keys, object), return_inverse=True)[1]
        return self.spread(np.where(self.blank, -1, places), -1).astype(np.int64)

    @cached_property
    def stored_as_number(self) -> np.ndarray:
        """Per value. No decimal mark applies to these."""
        if not self.stored_numbers:
            return np.full(len(self.values), self.typed_as_numbers)
        return np.array([text in self.stored_numbers for text in self.values])

    def numbers(self, decimal: str) -> np.ndarray:
        """Per value; NaN for one that is no number."""
        if self.typed_as_numbers:
            return self.values.astype(float)
        parsed = numbers(self.values, decimal)
        parsed[self.stored_as_number] = self.values[self.stored_as_number].astype(float)
        return parsed

    def counts(self, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """How often each value occurs."""
        return np.bincount(self.codes[rows] + 1, minlength=len(self.values) + 1)[1:]

    def spread(self, per_value: np.ndarray, empty: float) -> np.ndarray:
        """From one entry per distinct value to one per row."""
        return np.append(per_value, empty)[self.codes]

    def take(self, rows: np.ndarray | slice) -> "Column":
        """Without the values that only other rows have."""
        used, codes = np.unique(np.append(self.codes[rows], -1), return_inverse=True)
        return replace(self, values=self.values[used[1:]], codes=codes[:-1] - 1)


@dataclass(frozen=True)
class Table:
    name: str  # what messages call it
    names: tuple[str, ...]  # of all columns
    columns: tuple[Column, ...]  # those that were asked for
    row_numbers: np.ndarray  # where a user finds each row
    layout: dict[str, Any]  # how the file was read
    notices: tuple[Notice, ...] = ()
    weight: str | None = None  # the column that an SPSS file is weighted by

    def __len__(self) -> int:
        return len(self.row_numbers)

    def named(self, name: str) -> list[Column]:
        """The columns of this name; failing that, those that differ from it only in case or spaces."""
        exact = [column for column in self.columns if column.name.strip() == name.strip()]
        return exact or [column for column in self.columns if folded(column.name) == folded(name)]

    def asked_for(self, wanted: Collection[str]) -> list[Column]:
        """The columns with these names, or with none given all."""
        keys = set(map(folded, wanted))
        return [column for column in self.columns if not keys or folded(column.name) in keys]

    def rows_text(self, rows: Sequence[int] | np.ndarray) -> str:
        """'lines 4, 9 and 12'."""
        word = "line" if self.layout["format"] == "csv" else "row"
        return f"{word}{'s' if len(rows) > 1 else ''} {listing(self.row_numbers[rows], 5)}"

    def where(self, column: Column, rows: Sequence[int] | np.ndarray = ()) -> str:
        return f"{self.name}, column {quoted(column.name)}" + (f", {self.rows_text(rows)}" if len(rows) else "")


def check_row_limit(name: str, rows: int, columns: int = 0) -> None:
    if rows > limits.ROWS:
        raise InputError(f"{name} has more than {limits.ROWS:,} rows, which is the limit. Analyse a random sample.")
    if rows * columns > limits.CELLS:
        raise InputError(
            f"{name} has more than {limits.CELLS:,} cells in the {columns} columns that are used, which is the limit. "
            "Analyse a random sample, or put the factors into specs of their own."
        )


def refuse(problems: Iterable[str]) -> None:
    """Raise if there are any."""
    distinct = list(dict.fromkeys(problems))
    if distinct:
        raise InputError(*distinct)
