"""Repeated measures: which row holds each person's answers in each wave."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from mireport.data.coding.vocabulary import number_order, occasion_order
from mireport.data.grouping.membership import NO_GROUP, NOT_ASKED_FOR, Membership, classify
from mireport.data.grouping.selection import MANY_ROWS
from mireport.data.reading.cells import key, tidy
from mireport.data.reading.table import Column, Table, refuse
from mireport.errors import InputError, Notice
from mireport.sample.people import People, SurveyDesign
from mireport.spec import limits
from mireport.spec.load import locate
from mireport.spec.phrases import counted, in_spec, listing, quoted
from mireport.spec.schema import Spec, Time

ABSENT = -1
TIME_NAME = re.compile(r"(time|wave|occasion|visit|session|measurement|assessment)[\W_]?(point|number|no|nr|id)?", re.I)
_TIME_VALUE = re.compile(r"(t|w|time|wave|visit|week|month)[\W_]?[0-9]+", re.I)
_ISO_DATE = re.compile(r"[0-9]{4}-[0-9]{2}(-[0-9]{2})?")
_MONTH_AND_YEAR = re.compile(r"(0?[1-9]|1[0-2])\.(19|20)[0-9]{2}")  # 03.2020, which would pass for a number


@dataclass(frozen=True)
class Panel:
    waves: tuple[str, ...]  # earliest first
    rows: np.ndarray  # (waves, people): a row of the table, or ABSENT
    label_of: dict[str, str]  # in a long file, each wave by its raw values
    notices: tuple[Notice, ...] = ()
    withheld: tuple[str, ...] = ()  # what the notices only count, for the terminal

    def people(self, values: np.ndarray, wave: int, survey: SurveyDesign | None) -> People:
        return People(self.answers(values, wave), survey)

    def answers(self, values: np.ndarray, wave: int) -> np.ndarray:
        """(people, items), from the coded columns of a wide or a long file."""
        rows = self.rows[wave]
        return np.where((rows != ABSENT)[:, None], values[wave if len(values) > 1 else 0, rows], np.nan)


def read_panel(spec: Spec, time: Time, table: Table, columns: dict[str, Column]) -> Panel:
    if time.waves:
        if time.id:
            refuse(_repeated_people(time, table, columns[time.id], columns[time.id].as_ids(), "the file", [time.id]))
        return Panel(tuple(time.waves), np.tile(np.arange(len(table)), (len(time.waves), 1)), {})
    assert time.column and time.id
    waves = _read_waves(spec, time, columns[time.column])
    person = columns[time.id].as_ids()
    problems: list[str] = []
    for wave, label in enumerate(waves.labels):
        in_wave = np.where(waves.of_row == wave, person, ABSENT)
        within = f"the {time.unit} {label}"
        problems += _repeated_people(time, table, columns[time.id], in_wave, within, [time.id, time.column])
    refuse(problems)
    placed = np.flatnonzero((person != ABSENT) & (waves.of_row >= 0))
    people, place = np.unique(person[placed], return_inverse=True)
    rows = np.full((len(waves.labels), len(people)), ABSENT)
    rows[waves.of_row[placed], place] = placed
    if not ((rows != ABSENT).sum(axis=0) > 1).any():
        raise InputError(
            f"{locate(spec, time.key, 'id')}: no value of {quoted(time.id)} occurs in two {time.unit}s. Name the "
            f"column that identifies a {time.person} in every {time.unit}; if the {time.unit}s are "
            f"{'unrelated' if spec.pairs else 'different'} people, use groups in place of {time.key}."
        )
    notices = list(waves.notices)
    for lost, why in (
        (waves.of_row == NO_GROUP, f"with no {time.unit} in the column {time.column}"),
        ((waves.of_row == NOT_ASKED_FOR) & bool(time.order), f"of {time.unit}s that are not in {time.key}.order"),
        ((waves.of_row >= 0) & (person == ABSENT), f"with no {time.person} in the column {time.id}"),
    ):
        if lost.any():
            message = f"Left out: {counted(int(lost.sum()), 'row')} {why}."
            notices.append(Notice("rows-without-wave", message, prominent=bool(lost.mean() > MANY_ROWS)))
    return Panel(waves.labels, rows, waves.label_of, tuple(notices), waves.withheld)


def group_of_people(
    time: Time, panel: Panel, groups: Membership, table: Table, column: Column, ids: Column | None
) -> np.ndarray:
    """A person's group, which a long file may give in one wave only."""
    found = np.where(panel.rows == ABSENT, NO_GROUP, groups.of_row[panel.rows])
    highest = np.where(found == NO_GROUP, NOT_ASKED_FOR - 1, found).max(axis=0)
    torn = np.flatnonzero(((found != highest) & (found != NO_GROUP)).any(axis=0))
    if torn.size and ids:
        rows = np.sort(panel.rows[:, torn[0]][panel.rows[:, torn[0]] != ABSENT])
        more = f", as do {counted(len(torn) - 1, 'other')}" if len(torn) > 1 else ""
        raise InputError(
            f"{table.where(column, rows)}: the {time.person} {quoted(ids.texts[ids.codes[rows[0]]])} changes group "
            f"between {time.unit}s{more}. Give each {time.person} one group; if ids restart in each group, make them "
            "unique."
        )
    return np.where(highest < NOT_ASKED_FOR, NO_GROUP, highest)


def waves_as_groups(column: Column, groups: Membership) -> Notice | None:
    """A notice if the groups are named like waves."""
    worded = occasion_order(groups.labels) and not {"first", "second"} & set(map(key, groups.labels))
    if not (TIME_NAME.fullmatch(column.name.strip()) or worded or all(map(_TIME_VALUE.fullmatch, groups.labels))):
        return None
    message = (
        f"The groups of {column.name} ({listing(groups.labels, 4)}) look like waves: their names speak of time. They "
        "were analysed as independent groups, which is wrong for repeated measures. If they are the same people, "
        f"replace groups by time: {{column: {column.name}, id: …}}."
    )
    return Notice("groups-like-waves", message, prominent=True)


def _repeated_people(
    time: Time, table: Table, ids: Column, person: np.ndarray, within: str, per: list[str]
) -> Iterator[str]:
    people, counts = np.unique(person[person != ABSENT], return_counts=True)
    if (twice := people[counts > 1]).size:
        rows = np.flatnonzero(person == twice[0])
        names = [quoted(tidy(ids.texts[ids.codes[np.argmax(person == one)]])) for one in twice[:6]]
        more = f" That goes for {len(twice):,} {time.people}, among them {listing(names[1:])}."
        yield (
            f"{table.where(ids, rows)}: the {time.person} {names[0]} is in {within} more than once."
            f"{more if len(twice) > 1 else ''} Correct the id, or choose rows with data.keep. To use the first row of "
            f"each, add under data: `one_row_per: {in_spec(per)}`."
        )


def _read_waves(spec: Spec, time: Time, column: Column) -> Membership:
    waves = classify(column, time.labels, spec.data.missing_codes, time.order or ())
    found = [waves.find(name) for name in time.order or ()]
    refuse(
        f"{locate(spec, time.key, 'order', place)}: {waves.unknown(name, column)}"
        for place, name in enumerate(time.order or ())
        if found[place] is None
    )
    if time.order:
        waves = waves.only(list(dict.fromkeys(place for place in found if place is not None)))
    everyone, waves = waves, waves.without_private(column)
    if not 2 <= len(waves.labels) <= limits.WAVES:
        raise InputError(
            f"{locate(spec, time.key, 'column')}: {quoted(column.name)} gives "
            f"{counted(len(waves.labels), time.unit)}: "
            f"{everyone.listing(True)}. At least two are needed, and the limit is {limits.WAVES}; "
            f"{time.key}.order chooses some."
        )
    return waves if time.order or spec.pairs else _in_time_order(time, column, waves)


def _in_time_order(time: Time, column: Column, waves: Membership) -> Membership:
    if column.ordered:
        return waves
    by_value, by_label = _time_order([key(texts[0]) for texts in waves.written]), _time_order(waves.labels)
    if by_value and by_label and by_value != by_label:  # as Stata's encode numbers post before pre
        order, doubt = by_label, "The waves' codes and names differ in order, so they were taken by name"
    elif known := by_value or by_label:
        return waves.only(known)
    elif set(waves.labels) <= set(time.labels.values()):
        order = [waves.labels.index(label) for label in dict.fromkeys(time.labels.values()) if label in waves.labels]
        doubt = "The waves' names do not tell their order, so they were taken as time.labels lists them"
    else:
        order = sorted(range(len(waves.labels)), key=lambda wave: int(np.argmax(waves.of_row == wave)))
        doubt = "The waves' names do not tell their order, so they were taken as they first appear in the file"
    waves = waves.only(order)
    message = f"{doubt}: {', '.join(waves.labels)}. Change is measured from the first."
    notice = Notice("wave-order", f"{message} If that is wrong, give time.order.", prominent=True)
    return replace(waves, notices=(*waves.notices, notice))


def _time_order(names: Sequence[str]) -> list[int] | None:
    """The names' places from earliest to latest, if the names tell."""
    if all(_ISO_DATE.fullmatch(name) for name in names):
        order = sorted(names)
    elif all(_MONTH_AND_YEAR.fullmatch(name) for name in names):
        order = sorted(names, key=lambda name: [int(part) for part in reversed(name.split("."))])
    else:
        order = number_order(names) or occasion_order(names) or []
    return [names.index(name) for name in order] or None
