"""SPSS, Stata and SAS files."""

import re
import struct
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from mireport.data.reading.cells import folded
from mireport.data.reading.layout import places_to_read
from mireport.data.reading.stored import labelled, stored_table
from mireport.data.reading.table import Column, Table, check_row_limit
from mireport.data.reading.text import Decoder, with_encoding_notice
from mireport.errors import InputError
from mireport.spec.phrases import quoted

READSTAT = {"sav": "sav", "zsav": "sav", "por": "por", "dta": "dta", "sas7bdat": "sas7bdat", "xpt": "xport"}
_BYTES = "ISO-8859-1"  # one character for each byte, so the library hands strings over as they are stored
_SAV_HEADER = 176  # bytes


def read_statistical(path: Path, wanted: Collection[str], encoding: str | None) -> Table:
    from pyreadstat import ReadstatError

    if path.suffix.lower() == ".por":  # has a character table of its own
        return _read(path, wanted, None)
    if encoding is None and not _is_stata_before_unicode(path):
        with suppress(ReadstatError, UnicodeError):  # a fault other than an odd byte comes again below
            return _read(path, wanted, None)
    decoder = Decoder(encoding or "utf_8", set())
    table = _read(path, wanted, decoder)
    table = replace(table, layout=table.layout | {"encoding": decoder.encoding})
    return with_encoding_notice(table, wanted, decoder.assumed)


def _read(path: Path, wanted: Collection[str], decoder: Decoder | None) -> Table:
    import pyreadstat

    def decoded(value: Any) -> Any:
        return decoder(value.encode(_BYTES)) if decoder and isinstance(value, str) else value

    kind = path.suffix.lower()[1:]
    # SPSS's user-defined missing values are kept, to be counted; Stata's and SAS's arrive as empty.
    options: dict[str, Any] = {"user_missing": True} if READSTAT[kind] == "sav" else {}
    options |= {"encoding": _BYTES} if decoder else {}
    read = partial(getattr(pyreadstat, f"read_{READSTAT[kind]}"), path, **options)
    _, outline = read(metadataonly=True)
    check_row_limit(path.name, outline.number_rows or 0, len(wanted))
    names = [decoded(name) for name in outline.column_names]
    stored_names = [outline.column_names[place] for place in places_to_read(names, wanted)]
    try:
        frame, meta = read(usecols=stored_names)
    except OverflowError:  # an impossible date, which matters only in a column that is used
        frame, meta = read(usecols=stored_names, disable_datetime_conversion=True)
        for name in (name for name in stored_names if folded(decoded(name)) in map(folded, wanted)):
            frame[name] = _with_dates(path, read, name)
    columns = [
        labelled(
            Column.of(
                decoded(name), frame[name].map(decoded) if decoder and frame[name].dtype.kind == "O" else frame[name]
            ),
            decoded(meta.column_names_to_labels.get(name)),
            {decoded(value): decoded(label) for value, label in meta.variable_value_labels.get(name, {}).items()},
            [(decoded(span["lo"]), decoded(span["hi"])) for span in meta.missing_ranges.get(name, [])],
        )
        for name in stored_names
    ]
    table = stored_table(path.name, names, columns, len(frame), kind)
    if READSTAT[kind] == "sav":
        types = outline.readstat_variable_types
        return replace(table, weight=_sav_weight(path, [decoded(name) for name in types if types[name] != "string"]))
    return replace(table, weight=_por_weight(path, names)) if kind == "por" else table


def _with_dates(path: Path, read: Any, name: str) -> pd.Series:
    try:
        return read(usecols=[name])[0][name]
    except OverflowError:
        raise InputError(
            f"{path.name}, column {quoted(name)}: a date is outside the years 1 to 9999. Correct it."
        ) from None


def _is_stata_before_unicode(path: Path) -> bool:
    """Formats before 118 (Stata 14) do not say what their encoding is."""
    with path.open("rb") as file:
        release = re.search(rb"<release>([0-9]+)", file.read(64))
    return path.suffix.lower() == ".dta" and (release is None or int(release[1]) < 118)


def _sav_weight(path: Path, numeric: Sequence[str]) -> str | None:
    """The library does not tell it. The header gives its place among the variable records (PSPP's System File Format).

    A string takes several records, so the weight is found by counting the numeric ones.
    """
    with path.open("rb") as file:
        header = file.read(_SAV_HEADER)
        order = "<" if struct.unpack_from("<i", header, 64)[0] in (2, 3) else ">"
        count = 0
        for _ in range(struct.unpack_from(f"{order}i", header, 76)[0]):
            record, width, has_label, missing_values = struct.unpack_from(f"{order}4i", file.read(32))
            if record != 2:
                return None
            label = struct.unpack(f"{order}i", file.read(4))[0] if has_label else 0
            file.read(-(-label // 4) * 4 + 8 * abs(missing_values))
            count += width == 0
    return numeric[count - 1] if count else None


def _por_weight(path: Path, names: Sequence[str]) -> str | None:
    """Record 6 follows the count of variables and the precision; lengths are in base 30."""
    with path.open("rb") as file:
        head = "".join(line.ljust(80) for line in file.read(2000).decode("latin_1").splitlines())
    found = re.search(r"4[0-9A-T]+/(?:5[0-9A-T]+/)?6([1-9A-T])/(.+)", head)
    weight = found[2][: int(found[1], 30)] if found else None
    return weight if weight in names else None
