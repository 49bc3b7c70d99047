"""The number that each distinct answer in an item's column stands for."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mireport.data.coding.vocabulary import means_no_answer
from mireport.data.reading.cells import BLANKS, as_text, code_and_words, folded, key, numbers, tidy
from mireport.data.reading.table import Column, Table
from mireport.errors import InputError
from mireport.spec.phrases import quoted

_NO_AND_YES = ({"false": 0.0, "true": 1.0}, {"no": 0.0, "yes": 1.0})
_MOST_LABELS = 1000  # a column with more distinct values is not a set of labelled answers


@dataclass(frozen=True)
class Scores:
    """Each array has one entry per distinct value of the column."""

    column: Column
    counts: np.ndarray  # in the rows that may be analysed
    numbers: np.ndarray  # NaN unless it is an answer that was understood
    labels: dict[int, str]  # an answer's words
    missing: np.ndarray  # it says that there is no answer
    vouched: bool = False  # by scale.categories or a stored order, so no value is a stray
    guessed_order: bool = False  # from a factor that is not marked as ordered

    @property
    def answered(self) -> np.ndarray:
        return ~np.isnan(self.numbers) & (self.counts > 0)

    @property
    def unread(self) -> np.ndarray:
        return np.flatnonzero(np.isnan(self.numbers) & ~self.missing & (self.counts > 0))

    @property
    def worded(self) -> bool:
        """Most answers are text that stands for no known number."""
        return bool(self.counts[self.unread].sum() > self.counts[self.answered].sum())

    @property
    def given(self) -> np.ndarray:
        return np.flatnonzero(~self.missing & (self.counts > 0))

    @property
    def non_answers(self) -> list[int]:
        """Values that count as answers although their label is, say, "Don't know"."""
        return [place for place, label in self.labels.items() if self.answered[place] and means_no_answer(label)]

    def text(self, place: int | np.integer) -> str:
        return as_text(self.column.values[place])


@dataclass(frozen=True)
class Scoring:
    """What a spec says about answers."""

    decimal: str = "."
    missing_codes: Sequence[str] = ()
    categories: Sequence[str] = ()

    def score(self, column: Column, rows: np.ndarray | slice, siblings: Sequence[Column] = ()) -> Scores:
        """`siblings` are the columns of the same factor, which may store a level that this one dropped."""
        counts = column.counts(rows)
        values = column.numbers(self.decimal)
        values[np.isinf(values)] = np.nan
        whole = np.abs(values - np.round(values)) < 1e-9 * np.fmax.reduce(np.minimum(np.abs(values), 1), initial=0)
        values = np.where(whole, np.round(values), values) + 0.0  # 2.9999999999 and -0, but not units that small
        labelled = len(values) <= _MOST_LABELS or column.value_labels or column.missing or self.categories
        places = range(len(values)) if labelled else np.flatnonzero(np.isnan(values))
        labels, names = {}, {}
        declared, listed = set(map(key, self.missing_codes)), set(map(key, self.categories))
        missing = np.zeros(len(values), bool)
        for place in map(int, places):
            text = as_text(column.values[place])
            label = column.value_labels.get(text)
            if np.isnan(values[place]):
                values[place], words = code_and_words(text) or (np.nan, tidy(text))
                label = label or words
            if label:
                labels[place] = label
            names[place] = [key(text), *([key(label)] if label else []), key(as_text(values[place]))]
            names[place] = names[place][: -1 if np.isnan(values[place]) else None]
            blank = names[place][0] in BLANKS and names[place][0] not in listed
            missing[place] = blank or text in column.missing or not declared.isdisjoint(names[place])
        missing |= np.isin(values, spec_numbers(self.missing_codes))
        values[missing] = np.nan
        given = [place for place in names if counts[place] and not missing[place]]

        if self.categories and (ranked := self._by_categories(values, names, given)) is not None:
            return Scores(column, counts, ranked, labels, missing, vouched=True)
        if not column.typed_as_numbers and _one_code_for_two_answers(values, labels, given):
            values[[place for place in given if place in labels]] = np.nan
        if np.isnan(values[given]).any():
            if levels := _stored_order(column, siblings):
                for place in given:
                    values[place] = levels.index(as_text(column.values[place])) + 1
                return Scores(column, counts, values, labels, missing, True, guessed_order=not column.ordered)
            for pair in _NO_AND_YES:
                if all(names[place][0] in pair for place in given):
                    values[given] = [pair[names[place][0]] for place in given]
        elif column.ordered and given:
            ranks = np.array([column.levels.index(as_text(column.values[place])) + 1 for place in given])
            if (np.diff(values[given][np.argsort(ranks)]) < 0).any():
                values[given] = ranks
        return Scores(column, counts, values, labels, missing)

    def _by_categories(self, values: np.ndarray, names: dict[int, list[str]], given: list[int]) -> np.ndarray | None:
        """None for a numeric column beside categories in words: the list is then meant for other items."""
        listed = spec_numbers(self.categories)
        steps = listed if (np.diff(listed) > 0).all() else np.arange(1.0, len(listed) + 1)
        step_of = dict(zip(map(key, self.categories), steps, strict=True))
        step_of |= {as_text(number): step for number, step in zip(listed, steps, strict=True) if not np.isnan(number)}
        ranked = np.full(len(values), np.nan)
        for place in given:
            ranked[place] = next((step_of[name] for name in names[place] if name in step_of), np.nan)
        if np.isnan(listed).all() and np.isnan(ranked).all() and not np.isnan(values[given]).any():
            return None
        return ranked


def spec_numbers(texts: Sequence[str]) -> np.ndarray:
    return numbers([text.replace(",", ".") for text in texts], ".")


def find_decimal(table: Table, columns: Sequence[Column], rows: np.ndarray | slice = slice(None)) -> str:
    """The decimal mark of the numbers that are stored as text. 1,234 alone does not settle it."""
    texts = [column.values[(column.counts(rows) > 0) & ~column.stored_as_number] for column in columns]
    cells = np.concatenate(texts, dtype=object)
    if not any("," in cell for cell in cells) and any(
        re.search(r"\.[0-9](?:[0-9]?|[0-9]{3,})$", cell) for cell in cells
    ):
        return "."  # the usual case, without parsing every cell twice
    point = numbers(cells, ".")
    comma = numbers(cells, ",")
    only_point, only_comma = ~np.isnan(point) & np.isnan(comma), np.isnan(point) & ~np.isnan(comma)
    either = np.abs(point - comma) > 0
    if only_point.any() != only_comma.any():
        return "." if only_point.any() else ","
    if only_point.any():
        rarer, other = sorted((cells[only_point], cells[only_comma]), key=len)
        example, fault = rarer[0], f"has another decimal mark than {quoted(other[0])}. Use one mark throughout, or set"
    elif not either.any():
        return "."
    else:
        example, fault = cells[either][0], "may have a decimal mark or a thousands separator. Set"
        marks = {"," if "," in cell else "." for cell in cells[either]}
        hundreds = (np.abs(point[point == comma]) >= 100) & (np.abs(point[point == comma]) % 100 < 88)  # not 999
        if not hundreds.any() and (marks == {"."} or (marks == {","} and table.layout.get("delimiter") != ",")):
            return marks.pop()
    column = next(column for column in columns if not column.typed_as_numbers and example in column.texts)
    where = table.where(column, np.flatnonzero(column.codes == column.texts.index(example)))
    raise InputError(f'{where}: {quoted(example)} {fault} data.decimal to "." or ",".')


def _one_code_for_two_answers(values: np.ndarray, labels: dict[int, str], given: list[int]) -> bool:
    """In '1 - Week' and '1 - Month' the number is no code."""
    pairs = {(values[place], folded(labels[place])) for place in given if place in labels}
    return len({value for value, _ in pairs}) < len(pairs)


def _stored_order(column: Column, siblings: Sequence[Column]) -> tuple[str, ...]:
    """A factor that is not marked as ordered counts only if someone has arranged its levels."""
    used = [level for level in column.levels if level in column.texts]
    automatic = (sorted(used), sorted(used, key=str.casefold), column.texts)  # by alphabet or by first appearance
    if not column.levels or (not column.ordered and used in automatic):
        return ()
    fuller = [
        other.levels
        for other in siblings
        if tuple(level for level in other.levels if level in column.levels) == column.levels
    ]
    return max([column.levels, *fuller], key=lambda levels: (len(levels), levels))
