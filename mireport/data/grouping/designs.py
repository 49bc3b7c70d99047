"""The comparisons that a spec asks for: groups, waves, or groups by waves."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mireport.data.coding.answers import Answers
from mireport.data.grouping.groups import Grouped, read_groups
from mireport.data.grouping.membership import NO_GROUP, Membership
from mireport.data.grouping.repeats import Rows, repeated_rows
from mireport.data.grouping.selection import MANY_ROWS, Comparison, Group, Selection, answering, largest
from mireport.data.grouping.waves import ABSENT, Panel, group_of_people, read_panel, waves_as_groups
from mireport.data.reading.table import Column, Table, refuse
from mireport.errors import InputError, Notice
from mireport.sample.people import People, SurveyDesign
from mireport.spec.load import locate
from mireport.spec.phrases import counted, listing, with_noun
from mireport.spec.schema import CROSSED_BY, Groups, Spec, Time


@dataclass(frozen=True)
class Planned:
    comparison: Comparison
    reading: dict[str, Any]  # which rows and columns of the file it takes

    def reading_of(self, answers: Answers, selection: Selection) -> dict[str, Any]:
        """Groups that were left out are not named: in a small one, a value may be one person's own words."""
        groups = {sample.arm or sample.label for sample in selection.samples}
        waves, crossing = {sample.wave for sample in selection.samples}, self.comparison.crossing(selection.samples)
        every_wave = dict.fromkeys(sample.wave for sample in self.comparison.samples)
        layers = [at for at, wave in enumerate(every_wave) if wave in waves] if len(answers.values) > 1 else [0]
        items = [answers.items[item] for item in selection.items]
        reading = {
            "grouping": self.comparison.name,
            **self.reading,
            "groups": {text: label for text, label in self.reading["groups"].items() if label in groups},
            "waves": {text: label for text, label in self.reading["waves"].items() if label in waves},
            "items": {item.name: [item.reading[layer] for layer in layers] for item in items},
        }
        if crossing:
            reading["crossing"] = {"arms": [*crossing.arms], "waves": [*crossing.waves], "change": crossing.change}
        return reading


@dataclass(frozen=True)
class Design:
    spec: Spec
    table: Table
    columns: dict[str, Column]
    groupings: tuple[Grouped, ...]
    panel: Panel | None
    survey: SurveyDesign | None = None  # per row, or with waves per person

    @classmethod
    def read(cls, spec: Spec, table: Table, columns: dict[str, Column]) -> "Design":
        groupings, panel, problems = [], None, list[str]()
        time = spec.repeated
        ids = columns[time.id] if time and time.id else None
        for place in range(len(spec.groups)):
            try:
                groupings.append(read_groups(spec, place, table, columns, ids))
            except InputError as error:
                problems += error.problems
        try:
            panel = read_panel(spec, time, table, columns) if time else None
        except InputError as error:
            problems += error.problems
        refuse(problems)
        return cls(spec, table, columns, tuple(groupings), panel)

    def rows(self) -> np.ndarray:
        """Whether each row may be analysed in some comparison."""
        rows = np.zeros(len(self.table), bool)
        for place in range(len(self.groupings)):
            group_of = self._group_of(place)
            large = np.isin(group_of, np.flatnonzero(np.bincount(group_of[group_of >= 0]) >= self._min_size(place)))
            if self.panel is None:
                rows |= large
            else:
                rows[_rows_of(self.panel, large)] = True
        if self.panel and not self.groupings:
            rows[_rows_of(self.panel, slice(None))] = True
        return rows

    @property
    def rows_of_people(self) -> np.ndarray:
        """(waves, people): a row of the table, or ABSENT. Between groups there is one wave."""
        return self.panel.rows if self.panel else np.arange(len(self.table))[None]

    def plans(self, answers: Answers) -> Iterator[Planned]:
        time, places = self.spec.repeated, range(len(self.groupings))
        if self.panel is None or time is None:
            yield from (self._groups(place, answers) for place in places)
        elif not self.groupings:
            yield self._time(time, self.panel, answers)
        else:
            yield from (self._crossed(time, self.panel, answers, place) for place in places)

    def notices(self) -> Iterator[Notice]:
        """What concerns several comparisons at once."""
        if self.panel and (time := self.spec.repeated):
            yield from self.panel.notices
            for place, grouped in enumerate(self.groupings):
                yield from grouped.groups.notices
                yield from self._without_group(place, time.person, time.people)

    def withheld(self) -> tuple[str, ...]:
        parts: list[Membership | Panel] = [
            *(own.groups for own in self.groupings),
            *([self.panel] if self.panel else []),
        ]
        return tuple(line for part in parts for line in part.withheld)

    def dependence(self, answers: Answers) -> str | None:
        """Why the people are not independent of each other, if they evidently are not."""
        spec, panel = self.spec, self.panel
        if spec.data.independent:
            return None
        choosing = {*spec.data.keep, *spec.data.one_row_per} - {name for asked in spec.groups for name in asked.columns}
        used = {column.name for name, column in self.columns.items() if name not in choosing or name in spec.items}
        wave = None if spec.repeated is None else [spec.repeated.column] if spec.repeated.column else []
        cluster_of = None
        if spec.data.cluster and self.survey:
            cluster_of = np.zeros(len(self.table) + 1, int)
            cluster_of[self.rows_of_people] = self.survey.cluster
        for column, group_of in self._by_column():
            layer = 0
            if panel:  # each person once: in the wave with most answers
                fullest = np.argmax(
                    [answering(panel.answers(answers.values, at)).sum() for at in range(len(panel.waves))]
                )
                of_row = np.full(len(self.table) + 1, NO_GROUP)  # the last takes those who are ABSENT
                of_row[panel.rows[fullest]] = group_of
                group_of, layer = of_row[:-1], int(fullest) if len(answers.values) > 1 else 0
            rows = Rows.of(self.table, used, np.asarray(group_of), answers.values[layer], cluster_of)
            if problem := repeated_rows(rows, column, wave):
                return problem
        return None

    def _by_column(self) -> Iterator[tuple[Column | None, np.ndarray | int]]:
        """Each column of groups, with the group that it gives to those who are analysed."""
        if not self.groupings:
            yield None, 0
        for place, grouped in enumerate(self.groupings):
            analysed = self._group_of(place) >= 0
            for column, own in grouped.parts:
                yield column, np.where(analysed, self._per_person(own, column), NO_GROUP)

    def _groups(self, place: int, answers: Answers) -> Planned:
        asked, groups = self.spec.groups[place], self.groupings[place].groups
        notices = [*groups.notices, *self._without_group(place, "row", "rows")]
        for column, own in () if asked.breaks else self.groupings[place].parts:
            notices += filter(None, [waves_as_groups(column, own.without_private(column))])
        samples = _split(groups.labels, groups.of_row, People(answers.values[0], self.survey))
        where = locate(self.spec, "groups", place, "column")
        comparison = Comparison(
            asked.grouping, samples, None, asked.min_size, where, len(self.table), groups.reference, tuple(notices)
        )
        return Planned(comparison, self._reading(place))

    def _time(self, time: Time, panel: Panel, answers: Answers) -> Planned:
        samples = self._waves(panel, answers, slice(None))
        where = locate(self.spec, time.key)
        comparison = Comparison(time.key, samples, time, time.min_size, where, len(self.table))
        return Planned(comparison, self._reading())

    def _crossed(self, time: Time, panel: Panel, answers: Answers, place: int) -> Planned:
        asked, groups, group_of = self.spec.groups[place], self.groupings[place].groups, self._group_of(place)
        sizes = np.bincount(group_of[group_of >= 0], minlength=len(groups.labels))
        first = groups.reference or largest(dict(zip(groups.labels, sizes.tolist(), strict=True)))
        samples = tuple(
            replace(wave, label=_cell_label(time, arm, wave.label), arm=arm)
            for group, arm in sorted(enumerate(groups.labels), key=lambda own: own[1] != first)
            for wave in self._waves(panel, answers, group_of == group)
        )
        where, rows = locate(self.spec, "groups", place, "column"), len(self.table)
        name = CROSSED_BY.join([asked.grouping, time.key])
        comparison = Comparison(
            name, samples, time, self._min_size(place), where, rows, groups.reference, arm_column=asked.grouping
        )
        called = CROSSED_BY.join([self.groupings[place].called, "role" if self.spec.pairs else "time"])
        return Planned(comparison, self._reading(place) | {"called": called})

    def _waves(self, panel: Panel, answers: Answers, people: np.ndarray | slice) -> tuple[Group, ...]:
        rows = (panel.rows[:, people] != ABSENT).sum(axis=1).tolist()
        return tuple(
            Group(label, panel.people(answers.values, wave, self.survey).take(people), rows[wave], wave=label)
            for wave, label in enumerate(panel.waves)
        )

    def _min_size(self, place: int) -> int:
        """Of a group, or of a cell: there the larger of the two keys, of those that the spec changes."""
        sizes = [own.min_size for own in (self.spec.groups[place], self.spec.repeated) if own]
        return max((size for size in sizes if size != Groups.model_fields["min_size"].default), default=sizes[0])

    def _group_of(self, place: int) -> np.ndarray:
        """Per row, or with waves per person."""
        return self._per_person(self.groupings[place].groups, self.groupings[place].parts[0][0])

    def _per_person(self, groups: Membership, column: Column) -> np.ndarray:
        time = self.spec.repeated
        if self.panel is None or time is None:
            return groups.of_row
        ids = self.columns[time.id] if time.id else None
        return group_of_people(time, self.panel, groups, self.table, column, ids)

    def _without_group(self, place: int, unit: str, units: str) -> Iterator[Notice]:
        lost = self._group_of(place) == NO_GROUP
        if lost.any():
            count, columns = counted(int(lost.sum()), unit, units), self.spec.groups[place].columns
            message = f"Left out: {count} with no group in the column {listing(columns, last='or')}."
            yield Notice("rows-without-group", message, prominent=bool(lost.mean() > MANY_ROWS))

    def _reading(self, place: int | None = None) -> dict[str, Any]:
        time = self.spec.repeated
        of_groups: dict[str, Any] = {"group_column": None, "groups": {}}
        if place is not None:
            of_groups = self.groupings[place].reading | {"called": self.groupings[place].called}
        elif self.spec.pairs:
            of_groups["called"] = "role"
        return of_groups | {
            "wave_column": self.columns[time.column].name if time and time.column else None,
            "id_column": self.columns[time.id].name if time and time.id and time.column else None,
            "waves": self.panel.label_of if self.panel else {},
        }


def _cell_label(time: Time, arm: str, wave: str) -> str:
    if time.key == "pairs":
        return CROSSED_BY.join([arm, wave])
    return f"{with_noun(arm, 'group')} at {with_noun(wave, 'wave')}"


def _rows_of(panel: Panel, people: np.ndarray | slice) -> np.ndarray:
    rows = np.unique(panel.rows[:, people])
    return rows[rows != ABSENT]


def _split(labels: Sequence[str], group_of: np.ndarray, everyone: People) -> tuple[Group, ...]:
    order = np.argsort(group_of, kind="stable")
    parts = np.split(order, np.searchsorted(group_of[order], np.arange(len(labels))))[1:]
    return tuple(Group(label, everyone.take(rows), len(rows)) for label, rows in zip(labels, parts, strict=True))
