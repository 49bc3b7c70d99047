"""From the items' columns to numbers: missing codes out, gaps closed, reverse keys applied."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mireport.data.coding.columns import item_columns
from mireport.data.coding.comments import without_comments
from mireport.data.coding.homes import choose_homes
from mireport.data.coding.labels import label_conflicts, reworded_labels
from mireport.data.coding.objections import Objections, tally
from mireport.data.coding.scores import Scores, Scoring, find_decimal
from mireport.data.coding.strays import ORDINAL_UP_TO, find_strays, is_usual_code
from mireport.data.coding.vocabulary import alphabetical_by_mistake
from mireport.data.disclosure import FEWEST_TO_QUOTE
from mireport.data.reading.cells import BLANKS, as_text, is_number, key, tidy
from mireport.data.reading.table import Column, Table, refuse
from mireport.errors import Notice
from mireport.spec.load import locate
from mireport.spec.pattern import possible_homes
from mireport.spec.phrases import counted, listing, quoted
from mireport.spec.schema import Spec

_SEVERAL_NUMBERS = re.compile(r"-?[0-9]+(([ ,;:–-]+|\.\.| (to|thru) -?)[0-9]+)+", re.I)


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
        if not self.ordinal or not self.codes.size:
            return values
        return np.asarray(np.interp(values, np.floor(self.codes[0]) + np.arange(len(self.codes)), self.codes))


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

    distinct = {item: len(tally(scores[item])[0]) for item in spec.items}
    ordinal = spec.scale.type == "ordinal" or (spec.scale.type == "auto" and max(distinct.values()) <= ORDINAL_UP_TO)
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
    notices = [*_missing_notices(factors), *_type_notices(spec, distinct, ordinal), *_order_notices(scores)]
    if not spec.scale.categories:
        notices += [*_alphabet_notices(scores), *reworded_labels(scores)]
    notices += comments
    notices += _joined_code_notices(spec, columns)
    notices += _code_notices(scores, codes) if ordinal else _minus_one_notices(scores)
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
            missing = sorted(text for text in texts if text.strip() and (is_number(text) or _is_code(text)))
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


def _missing_notices(factors: dict[str, list[Scores]]) -> Iterator[Notice]:
    found: Counter[str] = Counter()
    people: dict[str, int] = {}
    for one in (one for factor in factors.values() for one in factor):
        for place in np.flatnonzero(one.missing & (one.counts > 0)):
            if text := tidy(one.text(place)):
                label = one.column.value_labels.get(text)
                name = f"{quoted(text)} ({label})" if label else quoted(text)
                found[name] += int(one.counts[place])
                if not (label or _is_code(text)):
                    people[name] = max(people.get(name, 0), int(one.counts[place]))  # one person may fill a row with it
    rare = sum(found.pop(name) for name, count in people.items() if count < FEWEST_TO_QUOTE)
    cells = [f"{text} in {counted(count, 'cell')}" for text, count in sorted(found.items())]
    if cells := cells + [f"text that few people gave in {counted(rare, 'cell')}"] * bool(rare):
        yield Notice("missing-values", f"Read as no answer: {listing(cells)}.")


def _is_code(text: str) -> bool:
    """Such as NA or -99, which are nobody's own words."""
    return key(text) in BLANKS or bool(re.fullmatch(r"-?[0-9]{1,3}|-?9+[0-9]", key(text)))


def _type_notices(spec: Spec, distinct: dict[str, int], ordinal: bool) -> Iterator[Notice]:
    most = max(distinct.values())
    if spec.scale.type == "auto" and not ordinal:
        many = [item for item, count in distinct.items() if count > ORDINAL_UP_TO]
        few = [item for item, count in distinct.items() if 0 < count <= ORDINAL_UP_TO]
        message = (
            f"The items are treated as continuous, as there are too many different answers for categories: up to "
            f"{most:,} in {listing(many, 6)}, where the most is {ORDINAL_UP_TO}. scale.type changes this."
        )
        yield Notice(
            "continuous",
            message + (f" That goes for {listing(few, 6)} too, with fewer answers." if few else ""),
            prominent=bool(few),
        )
    elif ordinal and most > 7:
        message = f"The items have up to {most} categories and are treated as ordinal. With so many, "
        yield Notice("many-categories", message + "scale.type: continuous is a fair alternative.")


def _order_notices(scores: dict[str, list[Scores]]) -> Iterator[Notice]:
    guessed: dict[str, list[str]] = {}
    for item, columns in scores.items():
        for one in columns:
            if one.guessed_order:
                places = sorted(np.flatnonzero(one.answered), key=one.numbers.__getitem__)
                guessed.setdefault(" < ".join(one.text(place) for place in places), []).append(item)
    for order, items in guessed.items():
        message = f"The levels of {listing(dict.fromkeys(items))} are not marked as ordered, and were taken as stored: "
        yield Notice("stored-order", f"{message}{order}. If that is wrong, give scale.categories.", prominent=True)


def _alphabet_notices(scores: dict[str, list[Scores]]) -> Iterator[Notice]:
    """Stata's encode, SPSS's AUTORECODE and R's ordered() number text answers by the alphabet."""
    doubted: dict[str, list[str]] = {}
    for item, columns in scores.items():
        for one in columns:
            places = sorted((place for place in one.labels if one.answered[place]), key=one.numbers.__getitem__)
            words = [one.labels[place] for place in places]
            if not one.guessed_order and alphabetical_by_mistake(words):
                doubted.setdefault(" < ".join(words), []).append(item)
    for order, items in doubted.items():
        message = f"The answers of {listing(dict.fromkeys(items))} are coded in alphabetical order, and were taken so: "
        yield Notice("stored-order", f"{message}{order}. If that is wrong, give scale.categories.", prominent=True)


def _joined_code_notices(spec: Spec, columns: dict[str, Column]) -> Iterator[Notice]:
    """`missing_codes: 0, 99` and `[97-99]` are each one text, which takes no answer out."""
    for code in spec.data.missing_codes:
        if _SEVERAL_NUMBERS.fullmatch(code) and not any(code in column.texts for column in columns.values()):
            message = f"No cell holds {quoted(code)}, which data.missing_codes gives as one code."
            fix = "If it stands for several, list each in brackets, as in [97, 98, 99]."
            yield Notice("doubtful-code", f"{message} {fix}", prominent=True)


def _minus_one_notices(scores: dict[str, list[Scores]]) -> Iterator[Notice]:
    """-1 under a slider that starts at 0 is too near to be refused."""
    for item, columns in scores.items():
        values = tally(columns)[0]
        if values[values < 0].tolist() == [-1]:
            yield _doubtful(item, [-1])


def _doubtful(item: str, values: Sequence[float]) -> Notice:
    message = f"{item} has the value {listing(map(as_text, values))}, which was analysed as an answer."
    fix = "If it means no answer, add it to data.missing_codes."
    return Notice("doubtful-code", f"{message} {fix}", item=item, prominent=True)


def _code_notices(scores: dict[str, list[Scores]], codes: np.ndarray) -> Iterator[Notice]:
    vouched = all(one.vouched for columns in scores.values() for one in columns)
    gaps = np.diff(codes)
    if (gaps != 1).any():
        uneven = not vouched and not np.allclose(gaps, gaps[0])
        message = f"The answer codes {listing(map(as_text, codes), 15)} were taken as consecutive steps, in this order."
        check = " Check that each is an answer, and that they run from lowest to highest." if uneven else ""
        yield Notice("code-gaps", message + check, prominent=uneven)
    if vouched:
        return
    for item, columns in scores.items():
        values, counts = tally(columns)
        # Alone, an item may show a code that its factor hides: a 9 beside answers 1 to 5, where others reach 10.
        doubtful = [value for value in find_strays(values, counts) if counts[values == value].sum() >= 3]
        doubtful = [value for value in doubtful if is_usual_code(float(value))]
        if len(values) > 3 and values[0] == codes[0] == -1 and codes[-1] > 2 and -1 not in doubtful:
            doubtful.append(-1)
        if doubtful:
            yield _doubtful(item, doubtful)
