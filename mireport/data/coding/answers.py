"""From the items' columns to numbers: missing codes out, gaps closed, reverse keys applied."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mireport.data.coding.columns import item_columns
from mireport.data.coding.comments import without_comments
from mireport.data.coding.homes import choose_homes
from mireport.data.coding.labels import label_conflicts
from mireport.data.coding.notices import coding_notices, is_missing_code
from mireport.data.coding.objections import Objections, tally
from mireport.data.coding.scores import Scores, Scoring, find_decimal
from mireport.data.coding.strays import ORDINAL_UP_TO
from mireport.data.reading.cells import is_number, key
from mireport.data.reading.table import Column, Table, refuse
from mireport.errors import Notice
from mireport.sample.responses import steps_as_codes
from mireport.spec.load import locate
from mireport.spec.pattern import possible_homes
from mireport.spec.phrases import quoted
from mireport.spec.schema import Spec


@dataclass(frozen=True)
class Item:
    name: str
    factor: str
    wording: str | None
    reversed: bool
    labels: dict[float, str]  # by coded answer, its words
    written: dict[float, str]  # by coded answer, how the file has it
    reading: tuple[dict[str, Any], ...]  # how each of its columns was coded
    mirror: float | None  # what a reversed item's answers were subtracted from


@dataclass(frozen=True)
class Answers:
    values: np.ndarray  # (columns per item, rows, items); NaN for no answer, and in rows that are not analysed
    items: tuple[Item, ...]
    ordinal: bool
    decimal: str
    notices: tuple[Notice, ...]
    codes: np.ndarray  # the distinct answers of all items, rising, as the file numbers them

    def as_in_file(self, values: np.ndarray) -> np.ndarray:
        """(people, items), without reverse keys and with any gaps between the codes."""
        mirrors = np.array([item.mirror for item in self.items], float)
        values = np.where(np.isnan(mirrors), values, mirrors - values)
        return steps_as_codes(values, self.codes) if self.ordinal else values


def code_answers(spec: Spec, table: Table, columns: dict[str, Column], rows: np.ndarray) -> Answers:
    """Only `rows` are looked at, so that a totals line or a group left out has no say in the coding."""
    refuse(_repeated_categories(spec))
    of_item = {item: [columns[name] for name in item_columns(spec, item)] for item in spec.items}
    every = [column for item in spec.items for column in of_item[item]]
    decimal = spec.data.decimal or find_decimal(table, every, rows)
    scoring = Scoring(decimal, spec.data.missing_codes, spec.scale.categories or ())
    scores: dict[str, list[Scores]] = {}
    possible = possible_homes(spec.scale)
    listed = _by_factor(spec, {item: factors[0] for item, factors in possible.items()})
    for items in listed.values():
        siblings = [column for item in items for column in of_item[item]]
        scores |= {item: [scoring.score(column, rows, siblings) for column in of_item[item]] for item in items}
    scores, comments = without_comments(scores)
    factors = {factor: [one for item in items for one in scores[item]] for factor, items in listed.items()}
    refuse(Objections(spec, table, rows).to(list(factors.values())))
    if not spec.scale.categories:
        refuse(label_conflicts(table, scores))

    most = max(len(tally(own)[0]) for own in scores.values())
    ordinal = spec.scale.type == "ordinal" or (spec.scale.type == "auto" and most <= ORDINAL_UP_TO)
    codes = tally([one for factor in factors.values() for one in factor])[0]

    def steps(numbers: np.ndarray) -> np.ndarray:
        if not ordinal or not codes.size:
            return numbers
        return np.where(np.isin(numbers, codes), np.searchsorted(codes, numbers) + np.floor(codes[0]), np.nan)

    values = np.full((len(every) // len(spec.items), len(table), len(spec.items)), np.nan)
    described: list[Item] = []
    for factor, items in listed.items():
        used = steps(tally(factors[factor])[0])
        for item in items:
            mirror = float(used[0] + used[-1]) if item in spec.scale.reverse and used.size else None
            coded = [np.where(one.answered, steps(one.numbers), np.nan) for one in scores[item]]
            coded = coded if mirror is None else [mirror - numbers for numbers in coded]
            for wave, (one, numbers) in enumerate(zip(scores[item], coded, strict=True)):
                values[wave, :, len(described)] = one.column.spread(numbers, np.nan)
            described.append(_describe(spec, item, factor, scores[item], coded, ordinal, mirror))
    values[:, ~rows] = np.nan
    if any(len(factors) > 1 for factors in possible.values()):
        place = {item.name: place for place, item in enumerate(described)}
        homes = choose_homes({name: possible[name] for name in place}, values.reshape(-1, len(place)))
        order = [name for items in _by_factor(spec, homes).values() for name in items]
        values = values[..., [place[name] for name in order]]
        described = [replace(described[place[name]], factor=homes[name]) for name in order]
    notices = coding_notices(spec, scores, columns, ordinal, comments)
    return Answers(values, tuple(described), ordinal, decimal, tuple(notices), codes)


def _by_factor(spec: Spec, homes: dict[str, str]) -> dict[str, list[str]]:
    """The items of each factor that has any reported under it."""
    own = {factor: [item for item in items if homes[item] == factor] for factor, items in spec.scale.factors.items()}
    return {factor: items for factor, items in own.items() if items}


def _repeated_categories(spec: Spec) -> Iterator[str]:
    """An answer can have only one place, so a repeat would put one of its sets out of order."""
    categories = spec.scale.categories or []
    keys = [key(category) for category in categories]
    for place, category in enumerate(categories):
        if keys[place] in keys[:place]:
            yield (
                f"{locate(spec, 'scale', 'categories', place)}: {quoted(category)} is listed twice. Remove one; if it "
                "belongs to two different sets of answers, give their factors a spec each."
            )


def _describe(
    spec: Spec,
    item: str,
    factor: str,
    columns: Sequence[Scores],
    coded: Sequence[np.ndarray],
    ordinal: bool,
    mirror: float | None,
) -> Item:
    labels: dict[float, str] = {}
    written: dict[float, str] = {}
    reading: list[dict[str, Any]] = []
    for one, numbers in zip(columns, coded, strict=True):
        if not (ordinal or one.vouched or any(one.answered[place] for place in one.labels)):
            # Other text is no number, so a script need not be told of it.
            texts = (one.text(place) for place in np.flatnonzero(one.missing))
            missing = sorted(text for text in texts if text.strip() and (is_number(text) or is_missing_code(text)))
            reading.append({"column": one.column.name, "missing_codes": missing, "reverse_from": mirror})
            continue
        # The commonest spelling comes last, and stays.
        places = sorted(np.flatnonzero(one.answered).tolist(), key=lambda place: (one.counts[place], one.text(place)))
        labels |= {float(numbers[place]): one.labels[place] for place in places if place in one.labels}
        written |= {float(numbers[place]): key(one.text(place)) for place in places}
        answers = sorted((float(numbers[place]), one.text(place)) for place in places)
        reading.append({"column": one.column.name, "answers": {text: number for number, text in answers}})
    wording = spec.scale.wording.get(item) or next((one.column.label for one in columns if one.column.label), None)
    return Item(item, factor, wording, item in spec.scale.reverse, labels, written, tuple(reading), mirror)
