"""From a spec and its data to the answers of each grouping, with a notice for all that was done or found."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from mireport.data.coding.answers import Answers, code_answers
from mireport.data.coding.columns import find_columns, requests
from mireport.data.coding.cutoffs import cutoff_problems, turned_problems
from mireport.data.coding.direction import Correlations
from mireport.data.describe import describe
from mireport.data.disclosure import quoting_cells
from mireport.data.grouping.designs import Design
from mireport.data.grouping.selection import Comparison, Group, Selection, Unfit, answering, select
from mireport.data.grouping.waves import ABSENT
from mireport.data.keep import keep_rows
from mireport.data.pattern import loading_pattern
from mireport.data.ranges import coding_differences
from mireport.data.reading.read import missing_file, read_table
from mireport.data.reading.stored import read_frame
from mireport.data.reading.table import Column, Table, refuse
from mireport.data.screen import screen
from mireport.data.survey import check_groups, read_survey, refuse_undeclared_weight
from mireport.errors import InputError, Notice
from mireport.sample.responses import Responses, Scale
from mireport.spec.load import locate
from mireport.spec.phrases import counted, listing
from mireport.spec.schema import Spec

_LAYOUT = {"format": None, "sheet": None, "delimiter": None, "encoding": None, "header_row": None}


@dataclass(frozen=True)
class Grouping:
    name: str
    responses: Responses
    notices: tuple[Notice, ...]
    tables: dict[str, list[dict[str, Any]]]  # samples, items and categories
    rows_read: int
    everyone: Responses | None  # before listwise deletion, if that left anybody out


@dataclass(frozen=True)
class Dataset:
    source: dict[str, Any]  # file, sha256, rows and reading, as docs/data.md describes
    notices: tuple[Notice, ...]  # about the file as a whole
    groupings: tuple[Grouping, ...]
    withheld: tuple[str, ...] = ()  # the rare values that the notices only count: for `check`, and for no file


def prepare(spec: Spec, frame: pd.DataFrame | None = None, unfit: Mapping[str, Unfit] | None = None) -> Dataset:
    """`unfit` names, by grouping, the items and groups to leave out."""
    table = open_table(spec, frame)
    columns, renamed = find_columns(spec, table)
    refuse_undeclared_weight(spec, table)
    with quoting_cells():
        kept = keep_rows(spec, table, columns)
        design = Design.read(spec, kept.table, kept.columns)
        answers = code_answers(spec, kept.table, kept.columns, design.rows())
        notices = [*table.notices, *renamed, *kept.notices, *answers.notices, *design.notices()]
        rows = design.rows_of_people
        analysed = np.append(answering(answers.values).any(axis=0), False)[rows].any(axis=0)
        survey = read_survey(spec, table, columns, np.append(kept.rows, ABSENT)[rows], analysed)
        design, notices = replace(design, survey=survey.design), [*notices, *survey.notices]
        if problem := design.dependence(answers):
            raise InputError(problem)
        refuse(cutoff_problems(spec, answers))
    groupings, readings, problems = [], [], list[str]()
    for plan in design.plans(answers):
        refuse(coding_differences(spec, answers, plan.comparison))
        try:
            comparison = plan.comparison.without_unfit((unfit or {}).get(plan.comparison.name))
            selection = select(spec, answers, comparison)
            groupings.append(_grouping(spec, answers, comparison, selection))
            readings.append(plan.reading_of(answers, selection))
        except InputError as error:
            problems += error.problems
    refuse(problems)
    reading = _LAYOUT | {"skipped_rows": 0, "row_names": False} | table.layout | {"design": survey.reading}
    source = {
        "file": table.name,
        "sha256": _checksum(spec, frame, columns),
        "rows": len(table),
        "reading": reading | kept.reading | {"decimal": answers.decimal, "groupings": readings},
    }
    return Dataset(source, tuple(notices), tuple(groupings), design.withheld())


def open_table(spec: Spec, frame: pd.DataFrame | None = None) -> Table:
    wanted = [request.name for request in requests(spec)]
    if frame is not None:
        return read_frame(frame, wanted)
    if spec.data.path is None:
        raise InputError(f"{locate(spec, 'data', 'path')}: no data file is named. Add data.path.")
    if problem := missing_file(spec.data.path):
        raise InputError(f"{locate(spec, 'data', 'path')}: {problem}")
    with quoting_cells():
        return read_table(spec.data.path, wanted, spec.data.sheet, spec.data.delimiter, spec.data.encoding)


def _grouping(spec: Spec, answers: Answers, comparison: Comparison, selection: Selection) -> Grouping:
    items = [answers.items[item] for item in selection.items]
    names = tuple(item.name for item in items)
    pairs = [pair for pair in spec.scale.residual_covariances if set(pair) <= set(names)]
    scale = replace(
        loading_pattern(spec.scale, items),
        covariances=tuple((min(places), max(places)) for places in ([*map(names.index, pair)] for pair in pairs)),
        ordinal=answers.ordinal,
        codes=tuple(answers.codes.tolist()) if answers.ordinal else (),
    )
    _check_identified(spec, scale, comparison)
    alone = [Correlations.of(sample.answers) for sample in selection.samples]
    pooled = Correlations.pooled(alone)
    turned = frozenset(
        item for factor in range(len(scale.factors)) for item in pooled.turned(scale.members(factor), names)
    )
    scale = replace(scale, turned=turned)
    scale = replace(scale, turned_factors=frozenset(_turned_factors(scale, pooled)))
    refuse([*_undirected(spec, scale), *turned_problems(spec, scale)])
    responses = _responses(scale, comparison, selection.samples)
    notices = (
        *comparison.notices,
        *selection.notices,
        *check_groups(spec, responses),
        *screen(responses, items, pooled, alone),
    )
    return Grouping(
        name=comparison.name,
        responses=responses,
        notices=tuple(replace(notice, grouping=comparison.name) for notice in notices),
        tables=describe(comparison.name, responses, selection.samples, items),
        rows_read=comparison.rows_read,
        everyone=_responses(scale, comparison, selection.everyone) if selection.everyone else None,
    )


def _responses(scale: Scale, comparison: Comparison, samples: Sequence[Group]) -> Responses:
    groups = [sample.people.with_answers(np.ascontiguousarray(sample.answers)) for sample in samples]
    responses = Responses.of_people(scale, tuple(sample.label for sample in samples), groups, comparison.paired)
    return replace(responses, crossing=comparison.crossing(samples), partners=comparison.partners)


def _undirected(spec: Spec, scale: Scale) -> Iterator[str]:
    """With no majority to go by, the sign of every difference would be a toss-up."""
    for factor, name in enumerate(scale.factors):
        members = scale.members(factor)
        sides = [[scale.items[item] for item in members if (item in scale.turned) == side] for side in (True, False)]
        if len(sides[0]) == len(sides[1]):
            one, other = map(listing, sorted(sides))
            yield (
                f"{locate(spec, 'scale', 'factors', name)}: half of the items ({one}) run against the rest ({other}), "
                f"so the data cannot tell what a high {name} means. List in scale.reverse just those that are "
                "negatively keyed in the file."
            )


def _turned_factors(scale: Scale, pooled: Correlations) -> Iterator[int]:
    """A second-order factor runs as most of those under it do, and in a tie as the first that the spec lists."""
    for _, lower in scale.second_order:
        totals = pooled.of_sums(scale.signs[:, None] * np.equal.outer(scale.factor_of, range(len(scale.factors))))
        turned = set(totals.turned(lower, scale.factors))
        yield from set(lower) - turned if 2 * len(turned) == len(lower) and lower[0] in turned else turned


def _check_identified(spec: Spec, scale: Scale, comparison: Comparison) -> None:
    count = len(scale.items)
    room = count * (count - 3) // 2
    if len(scale.factors) == 1 and not comparison.paired and len(scale.covariances) > room:
        raise InputError(
            f"{locate(spec, 'scale', 'residual_covariances')}: one factor of {count} usable items is identified with "
            f"{counted(room, 'residual covariance')}, not {len(scale.covariances)}. Remove some, or add items."
        )


def _checksum(spec: Spec, frame: pd.DataFrame | None, columns: dict[str, Column]) -> str:
    """Of the file, or of the DataFrame's columns that the spec names."""
    if frame is None and spec.data.path:
        with spec.data.path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    digest = hashlib.sha256()
    for name, column in sorted(columns.items()):
        digest.update(repr((name, column.values.tolist())).encode() + column.codes.astype("<i8").tobytes())
    return digest.hexdigest()
