"""The comparisons that a spec asks for: groups, waves, or each within the other."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mireport.data.coding.answers import Answers
from mireport.data.grouping.groups import read_groups
from mireport.data.grouping.membership import NO_GROUP, Membership
from mireport.data.grouping.repeats import Rows, repeated_rows
from mireport.data.grouping.selection import MANY_ROWS, Comparison, Group, answering, largest
from mireport.data.grouping.waves import ABSENT, Panel, group_of_people, read_panel, waves_as_groups
from mireport.data.reading.table import Column, Table, refuse
from mireport.errors import InputError, Notice
from mireport.sample.people import People
from mireport.spec.load import locate
from mireport.spec.phrases import counted
from mireport.spec.schema import Spec


@dataclass(frozen=True)
class Planned:
    comparison: Comparison
    reading: dict[str, Any]  # which rows and columns of the file it takes
    layers: Sequence[int] = (0,)  # which of each item's columns


@dataclass(frozen=True)
class Design:
    spec: Spec
    table: Table
    columns: dict[str, Column]
    groupings: tuple[Membership, ...]
    panel: Panel | None

    @classmethod
    def read(cls, spec: Spec, table: Table, columns: dict[str, Column]) -> "Design":
        groupings, panel, problems = [], None, list[str]()
        ids = columns[spec.time.id] if spec.time and spec.time.id else None
        for place, asked in enumerate(spec.groups):
            try:
                groupings.append(read_groups(spec, place, table, columns[asked.column], ids))
            except InputError as error:
                problems += error.problems
        try:
            panel = read_panel(spec, spec.time, table, columns) if spec.time else None
        except InputError as error:
            problems += error.problems
        refuse(problems)
        return cls(spec, table, columns, tuple(groupings), panel)

    def rows(self) -> np.ndarray:
        """Whether each row may be analysed in some comparison."""
        rows = np.zeros(len(self.table), bool)
        for place, asked in enumerate(self.spec.groups):
            group_of = self._group_of(place)
            large = np.isin(group_of, np.flatnonzero(np.bincount(group_of[group_of >= 0]) >= asked.min_size))
            if self.panel is None:
                rows |= large
            else:
                rows[_rows_of(self.panel, large)] = True
        if self.panel and not self.groupings:
            rows[_rows_of(self.panel, slice(None))] = True
        return rows

    def plans(self, answers: Answers) -> Iterator[Planned]:
        if self.panel is None:
            yield from (self._groups(place, answers) for place in range(len(self.groupings)))
        elif not self.groupings:
            yield self._time("time", self.panel, answers, slice(None), self._reading())
        else:
            yield from self._crossed(self.panel, answers)

    def notices(self) -> Iterator[Notice]:
        """What concerns several comparisons at once."""
        if self.panel:
            yield from self.panel.notices
            for place, groups in enumerate(self.groupings):
                yield from groups.notices
                yield from self._without_group(place, "person", "people")

    def withheld(self) -> tuple[str, ...]:
        parts: list[Membership | Panel] = [*self.groupings, *([self.panel] if self.panel else [])]
        return tuple(line for part in parts for line in part.withheld)

    def dependence(self, answers: Answers) -> str | None:
        """Why the people are not independent of each other, if they evidently are not."""
        spec, panel = self.spec, self.panel
        if spec.data.independent:
            return None
        choosing = {*spec.data.keep, *spec.data.one_row_per} - {asked.column for asked in spec.groups}
        used = {column.name for name, column in self.columns.items() if name not in choosing or name in spec.items}
        wave = None if spec.time is None else [spec.time.column] if spec.time.column else []
        for place in range(max(len(self.groupings), 1)):
            group_of, layer = self._group_of(place) if self.groupings else 0, 0
            if panel:  # each person once: in the wave with most answers
                fullest = np.argmax(
                    [answering(panel.answers(answers.values, at)).sum() for at in range(len(panel.waves))]
                )
                of_row = np.full(len(self.table) + 1, NO_GROUP)  # the last takes those who are ABSENT
                of_row[panel.rows[fullest]] = group_of
                group_of, layer = of_row[:-1], int(fullest) if len(answers.values) > 1 else 0
            rows = Rows.of(self.table, used, np.asarray(group_of), answers.values[layer])
            if problem := repeated_rows(
                rows, self.columns[spec.groups[place].column] if self.groupings else None, wave
            ):
                return problem
        return None

    def _groups(self, place: int, answers: Answers) -> Planned:
        asked, groups = self.spec.groups[place], self.groupings[place]
        notices = [*groups.notices, *self._without_group(place, "row", "rows")]
        if like_waves := waves_as_groups(self.columns[asked.column], groups):
            notices.append(like_waves)
        samples = _split(groups.labels, groups.of_row, People(answers.values[0]))
        where = locate(self.spec, "groups", place, "column")
        comparison = Comparison(
            asked.column, samples, False, asked.min_size, where, len(self.table), groups.reference, tuple(notices)
        )
        return Planned(comparison, self._reading(place))

    def _time(self, name: str, panel: Panel, answers: Answers, people: Any, reading: dict[str, Any]) -> Planned:
        assert self.spec.time
        samples = tuple(
            Group(
                label, panel.people(answers.values, wave).take(people), int((panel.rows[wave, people] != ABSENT).sum())
            )
            for wave, label in enumerate(panel.waves)
        )
        rows = len(_rows_of(panel, people)) if self.groupings else len(self.table)
        comparison = Comparison(name, samples, True, self.spec.time.min_size, locate(self.spec, "time"), rows)
        return Planned(comparison, reading, range(len(answers.values)))

    def _crossed(self, panel: Panel, answers: Answers) -> Iterator[Planned]:
        repeats = Counter(label for groups in self.groupings for label in groups.labels)
        for place, (asked, groups) in enumerate(zip(self.spec.groups, self.groupings, strict=True)):
            group_of = self._group_of(place)
            sizes = np.bincount(group_of[group_of >= 0], minlength=len(groups.labels))
            first = groups.reference or largest(dict(zip(groups.labels, sizes.tolist(), strict=True)))
            for group in sorted(np.flatnonzero(sizes >= asked.min_size), key=lambda at: groups.labels[at] != first):
                label = groups.labels[group]
                name = f"time ({label})" if repeats[label] == 1 else f"time ({asked.column}: {label})"
                yield self._time(name, panel, answers, group_of == group, self._reading(place, group=label))
            for wave, label in enumerate(panel.waves):
                present = panel.rows[wave] != ABSENT
                samples = _split(groups.labels, group_of[present], panel.people(answers.values, wave).take(present))
                where = locate(self.spec, "groups", place, "column")
                # One reference in every wave, so that the differences can be read side by side.
                comparison = Comparison(
                    f"{asked.column} ({label})", samples, False, asked.min_size, where, int(present.sum()), first
                )
                yield Planned(comparison, self._reading(place, wave=label), [wave if len(answers.values) > 1 else 0])

    def _group_of(self, place: int) -> np.ndarray:
        """Per row, or with waves per person."""
        groups, time = self.groupings[place], self.spec.time
        if self.panel is None or time is None:
            return groups.of_row
        ids = self.columns[time.id] if time.id else None
        return group_of_people(self.panel, groups, self.table, self.columns[self.spec.groups[place].column], ids)

    def _without_group(self, place: int, unit: str, units: str) -> Iterator[Notice]:
        lost = self._group_of(place) == NO_GROUP
        if lost.any():
            count, column = counted(int(lost.sum()), unit, units), self.spec.groups[place].column
            message = f"Left out: {count} with no group in the column {column}."
            yield Notice("rows-without-group", message, prominent=bool(lost.mean() > MANY_ROWS))

    def _reading(self, place: int | None = None, group: str | None = None, wave: str | None = None) -> dict[str, Any]:
        time = self.spec.time
        long = time is not None and time.column is not None
        groups = {} if place is None else self.groupings[place].label_of
        waves = self.panel.label_of if self.panel else {}
        return {
            "group_column": None if place is None else self.columns[self.spec.groups[place].column].name,
            "groups": {text: label for text, label in groups.items() if group in (None, label)},
            "wave_column": self.columns[time.column].name if time and time.column else None,
            "id_column": self.columns[time.id].name if time and time.id and long else None,
            "waves": {text: label for text, label in waves.items() if wave in (None, label)},
        }


def _rows_of(panel: Panel, people: np.ndarray | slice) -> np.ndarray:
    rows = np.unique(panel.rows[:, people])
    return rows[rows != ABSENT]


def _split(labels: Sequence[str], group_of: np.ndarray, everyone: People) -> tuple[Group, ...]:
    order = np.argsort(group_of, kind="stable")
    parts = np.split(order, np.searchsorted(group_of[order], np.arange(len(labels))))[1:]
    return tuple(Group(label, everyone.take(rows), len(rows)) for label, rows in zip(labels, parts, strict=True))
