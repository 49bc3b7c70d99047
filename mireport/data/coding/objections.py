"""Why an item's cells cannot be taken as answers, in words that say where they are and what to do."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from mireport.data.coding.scores import Scores
from mireport.data.coding.strays import ORDINAL_UP_TO, find_strays
from mireport.data.coding.vocabulary import likely_order, means_no_answer
from mireport.data.reading.cells import as_text, folded, natural, tidy
from mireport.data.reading.table import Table
from mireport.spec import limits
from mireport.spec.phrases import counted, in_spec, listing, nearest, quoted
from mireport.spec.schema import Spec

_RARE_FRACTIONS = 0.25


def tally(columns: Sequence[Scores]) -> tuple[np.ndarray, np.ndarray]:
    """The distinct answers of some columns in rising order, and their counts."""
    values, place = np.unique(np.concatenate([one.numbers[one.answered] for one in columns]), return_inverse=True)
    return values, np.bincount(place, np.concatenate([one.counts[one.answered] for one in columns]), len(values))


def stray_values(columns: Sequence[Scores], lenient: bool = False) -> list[tuple[Scores, np.ndarray]]:
    """Items with few answers share one answer scale and are judged together; the others alone."""
    open_to_doubt = [one for one in columns if not one.vouched and one.answered.any()]
    few = [one for one in open_to_doubt if len(tally([one])[0]) <= ORDINAL_UP_TO]
    many = [[one] for one in open_to_doubt if not any(one is other for other in few)]
    found = []
    for pool in [few, *many] if few else many:
        strays = find_strays(*tally(pool), lenient)
        found += [(one, np.flatnonzero(np.isin(one.numbers, strays) & one.answered)) for one in pool]
    return [(one, places) for one, places in found if places.size]


@dataclass(frozen=True)
class Objections:
    spec: Spec
    table: Table
    rows: np.ndarray  # whether each row may be analysed

    def to(self, factors: Sequence[Sequence[Scores]]) -> Iterator[str]:
        columns = [one for factor in factors for one in factor]
        yield from self._unread(columns)
        listed = {folded(category) for category in self.spec.scale.categories or ()}
        labelled = [
            (one, np.array([place for place in one.non_answers if folded(one.labels[place]) not in listed], int))
            for one in columns
        ]
        if any(places.size for _, places in labelled):
            yield self._about(labelled, "seems to mean that there is no answer", "list the answers in scale.categories")
            return
        lenient = self.spec.scale.type == "continuous"
        if strays := [found for factor in factors for found in stray_values(factor, lenient)]:
            many = len(tally([strays[0][0]])[0]) > ORDINAL_UP_TO + len(strays[0][1])
            fix = "correct it" if lenient else "correct it or set scale.type to continuous"
            fix = fix if many else "correct it, or list all the answers in scale.categories"
            yield self._about(strays, "is far outside the other answers", fix)
        elif not lenient:
            yield from self._fractions(columns)
        if self.spec.scale.type == "ordinal":
            for one in columns:
                if (distinct := len(tally([one])[0])) > limits.CATEGORIES:
                    yield (
                        f"{self.table.where(one.column)}: {distinct:,} different answers are over the limit of "
                        f"{limits.CATEGORIES} for ordinal items. Set scale.type to continuous."
                    )

    def _unread(self, columns: Sequence[Scores]) -> Iterator[str]:
        unread = [(one, one.unread) for one in columns if one.unread.size]
        if not unread:
            return
        if categories := self.spec.scale.categories:
            match = nearest(unread[0][0].text(unread[0][1][0]), categories)
            fix = "add it to scale.categories" + (f", or correct it to {quoted(match)}" if match else "")
            yield self._about(unread, f"is not in scale.categories ({listing(categories)})", fix)
            return
        if slips := [(one, places) for one, places in unread if not one.worded]:
            fix = "correct it, or list all the answers in order in scale.categories"
            yield self._about(slips, "is not a number, unlike the other answers", fix)
        if worded := [one for one, _ in unread if one.worded]:
            texts = [tidy(one.text(place)) for one in worded for place in one.given]
            answers = sorted({folded(text): text for text in sorted(texts, reverse=True)}.values(), key=natural)
            order = likely_order(answer for answer in answers if not means_no_answer(answer))
            yield (
                f"{self._columns(worded)}: the answers are text whose order the file does not store: "
                f"{listing(map(quoted, answers), 15)}. List them from lowest to highest in scale.categories"
                + (f", perhaps {in_spec(order)}" if order else "")
                + ", and any that mean no answer in data.missing_codes."
            )

    def _fractions(self, columns: Sequence[Scores]) -> Iterator[str]:
        """An imputed mean among whole numbers would become a category, or make the item continuous."""
        found = []
        for one in columns:
            between = one.answered & (one.numbers != np.round(one.numbers))
            whole = one.answered & ~between
            rare = 0 < one.counts[between].sum() < _RARE_FRACTIONS * one.counts[one.answered].sum()
            if rare and not one.vouched and len(np.unique(one.numbers[whole])) <= ORDINAL_UP_TO:
                found.append((one, np.flatnonzero(between)))
        if found:
            fix = "empty the cell, list all the answers in scale.categories, or set scale.type to continuous"
            yield self._about(found, "lies between the whole numbers of the answer scale, as imputed values do", fix)

    def _about(self, found: Sequence[tuple[Scores, np.ndarray]], fault: str, fix: str) -> str:
        """The first such value with its rows, then the others."""
        found = [(one, places) for one, places in found if places.size]
        first, place = found[0][0], found[0][1][0]
        rows = np.flatnonzero((first.column.codes == place) & self.rows)
        label = first.column.value_labels.get(first.text(place))
        texts = sorted({self._code(one, place) for one, places in found for place in places[:100]}, key=natural)
        cells = sum(int(one.counts[places].sum()) for one, places in found)
        others = ""
        if cells > len(rows):
            names = listing((one.column.name for one, _ in found), 8)
            others = f" In all, {counted(cells, 'cell')} of {names} hold {listing(map(quoted, texts), 8, 'or')}."
        return (
            f"{self.table.where(first.column, rows)}: {quoted(first.text(place))}{f' ({label})' if label else ''} "
            f"{fault}.{others} If it means no answer, add it to data.missing_codes; if not, {fix}."
        )

    def _columns(self, columns: Sequence[Scores]) -> str:
        names = listing((quoted(one.column.name) for one in columns), 6)
        return f"{self.table.name}, column{'s' if len(columns) > 1 else ''} {names}"

    @staticmethod
    def _code(one: Scores, place: int) -> str:
        return tidy(one.text(place)) if np.isnan(one.numbers[place]) else as_text(one.numbers[place])
