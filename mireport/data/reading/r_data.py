"""R's .rds and .RData files.

Columns are taken from the library's parse tree, as its own data frame drops haven's labels and repeated names, and
stops at any column or attribute that it cannot convert.
"""

import warnings
from collections.abc import Collection
from dataclasses import replace
from datetime import UTC, datetime, timedelta, tzinfo
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
from rdata.parser import DEFAULT_ALTREP_MAP, CharFlags, RObject, RObjectType, parse_data

from mireport.data.reading.cells import as_text, folded
from mireport.data.reading.layout import places_to_read
from mireport.data.reading.stored import labelled, stored_table
from mireport.data.reading.table import Column, Table
from mireport.data.reading.text import Decoder, with_encoding_notice
from mireport.errors import InputError
from mireport.spec.phrases import listing, quoted

_VECTORS = {RObjectType.LGL, RObjectType.INT, RObjectType.REAL, RObjectType.STR}
_WRAPPERS = {**DEFAULT_ALTREP_MAP, b"wrap_list": DEFAULT_ALTREP_MAP[b"wrap_real"]}
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_SECONDS_A_DAY = 86_400


def read_r(path: Path, wanted: Collection[str], encoding: str | None) -> Table:
    with warnings.catch_warnings(action="ignore"):  # about the extension, and NA in numbers that R turned into text
        parsed = parse_data(path.read_bytes(), altrep_constructor_dict=_WRAPPERS)
    decoder = Decoder(encoding or _codec(parsed.extra.encoding), set())
    frame = _data_frame(path, parsed.object, decoder)
    names = [name or "" for name in _attribute(frame, "names", decoder)]
    columns = []
    for place in places_to_read(names, wanted):
        vector = frame.value[place]
        if vector.info.type in _VECTORS and np.prod(_attribute(vector, "dim", decoder)[1:]) == 1:
            columns.append(_column(names[place], vector, decoder))
        elif folded(names[place]) in map(folded, wanted):
            raise InputError(
                f"{path.name}, column {quoted(names[place])}: it holds a list or a table, not one value a row. "
                "In R, make it a plain column, as unlist() does."
            )
    # save() writes a list of named objects, whatever the file is called.
    kind = "rdata" if parsed.object.info.type == RObjectType.LIST else "rds"
    table = stored_table(path.name, names, columns, len(columns[0].codes) if columns else 0, kind)
    table = replace(table, layout=table.layout | ({"encoding": encoding} if encoding else {}))
    return with_encoding_notice(table, wanted, decoder.assumed)


def _codec(declared: str | None) -> str:
    try:
        "a".encode(declared or "")
    except LookupError:  # version 2 declares none
        return "utf_8"
    return "utf_8" if declared in (None, "ANSI_X3.4-1968", "US-ASCII", "ASCII") else str(declared)


def _data_frame(path: Path, content: RObject, decoder: Decoder) -> RObject:
    objects = _named(content) if content.info.type == RObjectType.LIST else {path.stem: content}
    frames = {name: one for name, one in objects.items() if "data.frame" in _attribute(one, "class", decoder)}
    if not frames:
        raise InputError(f"{path.name} does not hold a data frame. In R, use saveRDS(as.data.frame(x), file).")
    if len(frames) > 1:
        raise InputError(
            f"{path.name} holds several data frames: {listing(map(quoted, frames))}. "
            'In R, save the one with the answers by itself: saveRDS(x, "data.rds").'
        )
    return next(iter(frames.values()))


def _named(link: RObject | None) -> dict[str, RObject]:
    """The entries of a pairlist."""
    entries = {}
    while link is not None and link.info.type == RObjectType.LIST and link.tag is not None:
        symbol = link.tag.referenced_object or link.tag
        entries[symbol.value.value.decode("utf_8", "replace")], link = link.value
    return entries


def _attribute(owner: RObject, name: str, decoder: Decoder) -> list[Any]:
    vector = _named(owner.attributes).get(name)
    return _cells(vector, decoder).tolist() if vector is not None and vector.info.type in _VECTORS else []


def _cells(vector: RObject, decoder: Decoder) -> np.ndarray:
    """(cells,), with None or NaN for NA."""
    if vector.info.type == RObjectType.STR:
        return np.array([_string(cell, decoder) for cell in vector.value], object)
    if not np.ma.is_masked(vector.value):
        return np.asarray(vector.value)
    if vector.info.type == RObjectType.LGL:
        return np.array(vector.value.tolist(), object)
    return vector.value.astype(float).filled(np.nan)


def _string(cell: RObject, decoder: Decoder) -> str | None:
    if cell.value is None:
        return None
    marked = "utf_8" if cell.info.gp & CharFlags.UTF8 else "cp1252" if cell.info.gp & CharFlags.LATIN1 else None
    return decoder(cell.value, marked)


def _column(name: str, vector: RObject, decoder: Decoder) -> Column:
    def attribute(which: str) -> list[Any]:
        return _attribute(vector, which, decoder)

    cells, classes = pd.Series(_cells(vector, decoder)), attribute("class")
    if "factor" in classes:
        levels = attribute("levels")  # addNA() makes NA one of them
        known = list(dict.fromkeys(level for level in levels if level is not None))
        cells = cells.map(dict(enumerate(levels, 1))).astype(pd.CategoricalDtype(known, "ordered" in classes))
    elif "integer64" in classes:  # bit64 keeps them in the bits of doubles, with the lowest for NA
        whole = cells.to_numpy().view(np.int64)
        cells = pd.Series(pd.arrays.IntegerArray(whole, whole == np.iinfo(np.int64).min))
    elif {"Date", "POSIXct"} & set(classes) and cells.dtype.kind in "if":
        unit, zone = _SECONDS_A_DAY if "Date" in classes else 1, _zone(attribute("tzone"))
        cells = cells.map({value: _moment(value * unit, zone) for value in cells.dropna().unique().tolist()})
    labels = _named(vector.attributes).get("labels")
    value_labels = zip(attribute("labels"), _attribute(labels, "names", decoder) if labels else [], strict=False)
    missing = [(value, value) for value in attribute("na_values")]
    missing += [tuple(attribute("na_range"))] if attribute("na_range") else []
    return labelled(Column.of(name, cells), next(iter(attribute("label")), None), dict(value_labels), missing)


def _zone(names: list[str]) -> tzinfo:
    try:
        return ZoneInfo(names[0])
    except (LookupError, ValueError, OSError):  # none is stored, or this computer does not know it
        return UTC


def _moment(seconds: float, zone: tzinfo) -> str:
    try:
        return as_text((_EPOCH + timedelta(seconds=seconds)).astimezone(zone))
    except OverflowError:
        return as_text(seconds)
