"""The groups that one of the spec's groupings asks for, and why a column cannot give them."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mireport.data.coding.strays import is_usual_code
from mireport.data.coding.vocabulary import means_no_answer
from mireport.data.grouping.bands import read_bands
from mireport.data.grouping.crossing import cross
from mireport.data.grouping.membership import Membership, classify
from mireport.data.reading.cells import is_number, key, tidy
from mireport.data.reading.table import Column, Table, refuse
from mireport.errors import InputError, Notice
from mireport.spec import limits
from mireport.spec.load import locate
from mireport.spec.phrases import counted, listing, quoted
from mireport.spec.schema import CROSSED_BY, Spec

_LONGEST_LABEL = 40  # characters


@dataclass(frozen=True)
class Grouped:
    """One of the spec's groupings."""

    groups: Membership
    parts: tuple[tuple[Column, Membership], ...]  # each of its columns, with the groups that it alone gives
    called: str  # in sentences
    reading: dict[str, Any]  # how a script finds each row's group


def read_groups(spec: Spec, place: int, table: Table, columns: dict[str, Column], ids: Column | None) -> Grouped:
    asked = spec.groups[place]
    parts, readings = [], []
    for name in asked.columns:
        groups, reading = _of_column(spec, place, table, name, columns[name], ids)
        parts.append((columns[name], groups))
        readings.append(reading)
    column, everyone = parts[0]
    if len(parts) > 1:
        everyone = cross([own.without_private(of) for of, own in parts], locate(spec, "groups", place, "column"))
        column = replace(column, name=asked.grouping)
    groups = _chosen(spec, place, table, column, everyone)
    if len(parts) > 1 or not asked.breaks:
        doubts = [
            notice
            for name, (_, own) in zip(asked.columns, parts, strict=True)
            for notice in _doubtful_groups(own, asked.labels_of(name), asked.min_size, bool(asked.include))
        ]
        groups = replace(groups, notices=(*groups.notices, *doubts))
    plain = len(parts) == 1 and not asked.breaks
    reading = {"group_column": column.name if plain else None, "groups": groups.label_of}
    called = asked.name or CROSSED_BY.join(
        _called(of, name) for name, (of, _) in zip(asked.columns, parts, strict=True)
    )
    return Grouped(groups, tuple(parts), called, reading if plain else reading | {"group_parts": readings})


def _called(column: Column, name: str) -> str:
    """A label that is a whole question would not read as a noun."""
    label = tidy(column.label or "")
    return label if 0 < len(label) <= _LONGEST_LABEL and not label.endswith(("?", ":")) else name


def _of_column(
    spec: Spec, place: int, table: Table, name: str, column: Column, ids: Column | None
) -> tuple[Membership, dict[str, Any]]:
    asked = spec.groups[place]
    labels = asked.labels_of(name)
    if breaks := asked.breaks_of(name):
        return read_bands(spec, table, column, breaks, labels, locate(spec, "groups", place, "breaks"))
    named = [*(asked.include or ()), *([asked.reference] if asked.reference else ())]
    groups = classify(column, labels, spec.data.missing_codes, named, ids)
    refuse(_labels_for_ranges(locate(spec, "groups", place, "labels"), labels, column, groups))
    return groups, {"column": column.name, "groups": groups.without_private(column).label_of}


def _chosen(spec: Spec, place: int, table: Table, column: Column, everyone: Membership) -> Membership:
    """By `include` and `reference`, and without the values that few people gave."""
    asked = spec.groups[place]
    problems = [
        f"{locate(spec, 'groups', place, 'include', order)}: {everyone.unknown(name, column)}"
        for order, name in enumerate(asked.include or ())
        if everyone.find(name) is None
    ]
    included = {everyone.find(name) for name in asked.include or ()}
    chosen = [group for group in range(len(everyone.labels)) if not included or group in included]
    reference = everyone.find(asked.reference) if asked.reference else None
    if asked.reference and reference not in chosen:
        fault = everyone.unknown(asked.reference, column) if reference is None else "This group is not in `include`."
        problems.append(f"{locate(spec, 'groups', place, 'reference')}: {fault}")
    refuse(problems)
    groups = replace(everyone.only(chosen), reference=None if reference is None else everyone.labels[reference])
    _check_sizes(spec, place, table, column, groups)
    groups = groups.without_private(column)
    notices = list(groups.notices)
    if others := [label for group, label in enumerate(everyone.labels) if group not in chosen]:
        rows = counted(int(everyone.sizes.sum() - everyone.sizes[chosen].sum()), "row")
        public = [label for label in others if label not in everyone.private]
        names = listing(public + [counted(len(others) - len(public), "rare value")] * (len(public) < len(others)))
        notices.append(Notice("groups-not-included", f"Left out by groups.include: {rows} of {names}."))
    return replace(groups, notices=tuple(notices))


def _labels_for_ranges(where: str, labels: Mapping[str, str], column: Column, groups: Membership) -> Iterator[str]:
    """Labels meant to band a column such as age would leave each of its values a group."""
    unused = [value for value in labels if groups.find(value) is None]
    numeric = 2 * sum(is_number(texts[0]) for texts in groups.written) > len(groups.labels)
    ranges = [value for value in unused if numeric and re.search("[0-9]", value) and not is_number(value)]
    in_vain = len(groups.labels) > len(unused) == len(labels) > 0 and all(
        groups.find(name) is None for name in labels.values()
    )
    if ranges or in_vain:
        fix = (
            "A label names one value. For bands, replace `labels` by the values at which they begin, as in "
            f"`breaks: [{', '.join(_starts(ranges)) or '40, 60'}]`."
        )
        absent = listing(map(quoted, ranges or unused), last="or")
        yield (
            f"{where}: no row has {absent} "
            f"in the column {quoted(column.name)}, which has {groups.listing(True)}. "
            f"{fix if numeric else 'Give each label the value that the file has.'}"
        )


def _starts(ranges: list[str]) -> list[str]:
    """Of all but the lowest of ranges such as 18-39."""
    starts = {found[0] for text in ranges if (found := re.match(r"[0-9]+", text))}
    return sorted(starts, key=int)[1:]


def _check_sizes(spec: Spec, place: int, table: Table, column: Column, groups: Membership) -> None:
    where, count = locate(spec, "groups", place, "column"), len(groups.labels)
    name, fewest = quoted(column.name), spec.groups[place].min_size
    large = np.count_nonzero(groups.sizes >= fewest)
    if count < 2:
        has = f"only one group, {groups.listing(True)}" if count else "no groups: all of its cells are empty or missing"
        source = "groups.include leaves" if spec.groups[place].include else f"the column {name} of {table.name} has"
        raise InputError(f"{where}: {source} {has}. At least two groups are needed.")
    if large > limits.GROUPS:
        message = f"the column {name} has {large:,} groups, and the limit is {limits.GROUPS}"
        raise InputError(f"{where}: {message}. Choose some with groups.include, or band them with groups.breaks.")
    if large < 2 and count > 12:
        raise InputError(
            f"{where}: the column {name} has {count:,} different values in {len(table):,} rows, and fewer than two of "
            f"them have {fewest} rows (groups.min_size). It looks like an identifier or a measurement: name a column "
            "of groups, or band a number with groups.breaks."
        )
    if large < 2:
        raise InputError(
            f"{where}: at least two groups need {fewest} rows or more, and the column {name} has "
            f"{groups.listing(True)}. Combine groups with groups.labels, or lower groups.min_size."
        )


def _doubtful_groups(groups: Membership, labels: Mapping[str, str], fewest: int, chosen: bool) -> Iterator[Notice]:
    """Groups that may be a missing code."""
    codes = [float(name) for aliases in groups.aliases for name in aliases if re.fullmatch(r"-?[0-9]{1,9}", name)]
    for label, size in zip(groups.labels, groups.sizes, strict=True):
        if chosen or size < fewest or label in labels.values():
            continue
        code = float(label) if re.fullmatch(r"-?[0-9]{1,9}", label) else 0.0
        apart = is_usual_code(code) and code in (min(codes), max(codes)) and not {code - 1, code + 1} & set(codes)
        unlabelled = bool(set(labels.values()) & set(groups.labels)) and bool(re.fullmatch(r"-?[0-9]+", label))
        if apart or unlabelled or (means_no_answer(label) and key(label) not in ("na", "dk")):
            message = f"{quoted(label)} was analysed as a group ({counted(size, 'row')})."
            fix = "If it means no answer, add it to data.missing_codes; if not, name it in groups.labels."
            yield Notice("doubtful-group", f"{message} {fix}", group=label, prominent=True)
