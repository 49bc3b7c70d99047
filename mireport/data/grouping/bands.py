"""Bands of a number such as age."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from mireport.data.coding.scores import find_decimal
from mireport.data.coding.strays import find_strays, is_usual_code
from mireport.data.coding.vocabulary import means_no_answer
from mireport.data.disclosure import CellError
from mireport.data.grouping.membership import NO_GROUP, Membership, missing_code_notice
from mireport.data.reading.cells import BLANKS, as_text, key
from mireport.data.reading.table import Column, Table, refuse
from mireport.errors import InputError
from mireport.spec.phrases import counted, in_spec, listing, quoted
from mireport.spec.schema import Spec


def band_names(breaks: Sequence[float]) -> list[str]:
    texts = [as_text(float(value)) for value in breaks]
    return [f"under {texts[0]}", *(f"{low} to under {high}" for low, high in pairwise(texts)), f"{texts[-1]} or over"]


def read_bands(
    spec: Spec, table: Table, column: Column, breaks: Sequence[float], labels: Mapping[str, str], where: str
) -> tuple[Membership, dict[str, Any]]:
    """The bands, lowest first and empty ones too, and how a script can repeat them. `where` locates the breaks."""
    decimal = spec.data.decimal or find_decimal(table, [column])
    numbers, keys = column.numbers(decimal), column.keys
    declared = set(map(key, spec.data.missing_codes))
    coded = np.array(
        [
            name not in BLANKS and (name in declared or key(column.value_labels.get(text, text)) in declared)
            for name, text in zip(keys, column.texts, strict=True)
        ],
        bool,
    )
    missing = column.blank | coded
    _check_numbers(table, column, ~missing & np.isnan(numbers), ~missing, where)
    refuse(_undeclared_codes(table, column, np.where(missing, np.nan, numbers), breaks))

    names, renamed = band_names(breaks), {key(name): label for name, label in labels.items()}
    if unknown := [name for name in labels if key(name) not in map(key, names)]:
        raise InputError(f"{where}: labels rename the bands {listing(map(quoted, names))}, not {quoted(unknown[0])}.")
    called = [renamed.get(key(name), name) for name in names]
    distinct = list(dict.fromkeys(called))
    band_of = np.array([distinct.index(label) for label in called])[np.searchsorted(breaks, numbers, side="right")]
    written = tuple(tuple(name for name, own in zip(names, called, strict=True) if own == label) for label in distinct)
    bands = Membership(
        labels=tuple(distinct),
        of_row=column.spread(np.where(missing, NO_GROUP, band_of), NO_GROUP),
        written=written,
        aliases=tuple(frozenset(map(key, texts)) for texts in written),
    )
    if coded.any():
        others = [name for name, out in zip(keys, missing, strict=True) if not out]
        bands = replace(bands, notices=(missing_code_notice(column, np.flatnonzero(coded).tolist(), others),))
    reading = {
        "column": column.name,
        "decimal": decimal,
        "missing_codes": sorted(column.texts[place] for place in np.flatnonzero(missing & ~np.isnan(numbers))),
        "breaks": [float(value) for value in breaks],
        "bands": called,
    }
    return bands, reading


def _check_numbers(table: Table, column: Column, text: np.ndarray, given: np.ndarray, where: str) -> None:
    """`text` and `given` mark the column's distinct values."""
    if not text.any():
        return
    counts, places = column.counts(), np.flatnonzero(text)
    examples = listing((quoted(column.texts[place]) for place in places[np.argsort(-counts[places])]), 4)
    if 2 * counts[text].sum() > counts[given].sum():
        raise CellError(
            f"{where}: breaks divide a column of numbers, and {quoted(column.name)} holds text: {examples}. Remove "
            "`breaks`; `labels` can join values into one group."
        )
    raise CellError(
        f"{table.where(column, np.flatnonzero(np.isin(column.codes, places)))}: {examples} cannot be put in a band. "
        "Write a number, or add what means no answer to data.missing_codes."
    )


def _undeclared_codes(table: Table, column: Column, numbers: np.ndarray, breaks: Sequence[float]) -> Iterator[str]:
    """An age of 999 would pass for the oldest band. A break at the value itself vouches for it."""
    given = ~np.isnan(numbers)
    values, place = np.unique(numbers[given], return_inverse=True)
    strays = set(find_strays(values, np.bincount(place, column.counts()[given])).tolist()) if len(values) > 1 else ()
    codes = {value for value in strays if is_usual_code(value)}
    for text, label in column.value_labels.items():
        if means_no_answer(label) and text in column.texts and given[at := column.texts.index(text)]:
            codes.add(float(numbers[at]))
    if doubtful := sorted(codes - set(breaks)):
        rows = np.flatnonzero(np.isin(column.spread(numbers, np.nan), doubtful))
        texts = [as_text(value) for value in doubtful]
        yield (
            f"{table.where(column, rows)}: {listing(texts)}, in {counted(len(rows), 'row')}, seems to mean no answer, "
            f"and would fall in a band. Add it under data: `missing_codes: {in_spec(texts)}`. If it is a real value, "
            "put a break at it; `labels` can give two bands one name."
        )
