"""Rows that are evidently one person or one pair, and would pass for independent people."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import rel_entr

from mireport.data.coding.direction import Correlations
from mireport.data.grouping.selection import answering
from mireport.data.reading.cells import natural
from mireport.data.reading.table import Column, Table
from mireport.spec.phrases import counted, in_spec, quoted

_PERSON = re.compile(r"^\W*(p|case|user)?_?id$|person|particip|subj|respond|patient|^pp", re.I)
_PAIR = re.compile(r"coupl|dyad|pair|twin|spous|partner", re.I)
_CLUSTER = re.compile(r"house|^hh|^hid|fam|school|sch_?id|class|teacher|team|site|clinic|cent[er]{2}|cluster|psu", re.I)
_OCCASION = re.compile(r"wave|time|year|visit|occasion|session|round|month|week|day|date|phase|sweep|^t$", re.I)
_IMPUTATION = re.compile(r"imputation|^[._]?imp(ut|num|_?n[or])?_?$|^_mi?_?[mj]$|^_?mult_?$", re.I)

_FEWEST_IDS = 20
_MOST_COPIES = 101  # the data and a hundred imputations
_MOST_PAIRS = 20_000  # more add nothing
_ALIKE = 0.8  # the share of answers that an imputed copy has in common with its original
_SURPRISE = 14  # minus the log of a chance of one in a million
_RELATED, _SAME_PERSON = 0.15, 0.5  # correlations between two rows' scores
_A_SCORE = 0.6  # a column's correlation with the scores


@dataclass(frozen=True)
class Rows:
    """The rows that one comparison would take for different people."""

    table: Table
    rows: np.ndarray  # in the table
    group: np.ndarray  # per row
    answers: np.ndarray  # (rows of the table, items)
    spare: tuple[Column, ...]  # the columns that the spec does not name, likeliest ids first
    cluster: np.ndarray | None = None  # per row, if the spec declares clusters. Rows of one need not be independent

    @classmethod
    def of(
        cls,
        table: Table,
        used: Collection[str],
        group_of: np.ndarray,
        answers: np.ndarray,
        cluster_of: np.ndarray | None = None,
    ) -> "Rows":
        rows = np.flatnonzero((group_of >= 0) & answering(answers))
        spare = [column for column in table.columns if column.name not in used]
        spare.sort(key=lambda column: not (_PERSON.search(column.name) or _PAIR.search(column.name)))
        return cls(table, rows, group_of[rows], answers, tuple(spare), None if cluster_of is None else cluster_of[rows])

    def ids(self) -> Iterator[Column]:
        """The columns with many values, of which some recur."""
        for column in self.spare:
            counts = column.counts(self.rows)
            distinct = np.count_nonzero(counts)
            if (
                _FEWEST_IDS <= distinct < counts.sum() <= _MOST_COPIES * distinct
                and not self._measures(column)
                and not self._within_clusters(column)
            ):
                yield column

    def _within_clusters(self, column: Column) -> bool:
        if self.cluster is None:
            return False
        known = self.codes(column) >= 0
        return bool(pd.Series(self.cluster[known]).groupby(self.codes(column)[known]).nunique().max() == 1)

    def _measures(self, column: Column) -> bool:
        """Fractions are no ids. Nor is a score made from the answers, which is equal where they are."""
        numbers = column.numbers(".")
        if (numbers % 1 > 0).mean() > 0.5:
            return True
        if _PERSON.search(column.name) or np.isnan(numbers).all():
            return False
        both = np.column_stack([column.spread(numbers, np.nan)[self.rows], self._scores])
        return bool(abs(Correlations.of(both).r[0, 1]) > _A_SCORE)

    def codes(self, column: Column) -> np.ndarray:
        return np.asarray(column.codes[self.rows])

    def pairs(self, ids: np.ndarray, within_group: bool) -> np.ndarray:
        """(2, ids): the first two rows of each id that recurs, as places in `rows`."""
        known = np.flatnonzero(ids >= 0)
        keys = ids[known].astype(np.int64) * (self.group.max() + 1) + (self.group[known] if within_group else 0)
        order = np.argsort(keys, kind="stable")
        same = np.diff(keys[order]) == 0
        first = np.flatnonzero(same & ~np.append(False, same[:-1]))[:_MOST_PAIRS]
        return np.asarray(known[order[np.array([first, first + 1])]])

    def are_copies(self, pairs: np.ndarray) -> bool:
        """Whether most pairs have the same answers, far more often than two rows of one group do."""
        if not pairs.size:
            return False
        by_group = np.argsort(self.group + np.random.default_rng(0).random(len(self.group)))
        strangers = np.array([by_group[:-1], by_group[1:]])[:, :: 1 + len(by_group) // _MOST_PAIRS]
        chance = (self._alike(strangers).sum() + 1) / (strangers.shape[1] + 2)
        share = self._alike(pairs).mean()
        surprise = pairs.shape[1] * (rel_entr(share, chance) + rel_entr(1 - share, 1 - chance))  # Chernoff's bound
        return bool(share - chance >= (1 - chance) / 2 and surprise >= _SURPRISE)

    def _alike(self, pairs: np.ndarray) -> np.ndarray:
        first, second = self.answers[self.rows[pairs]]
        both = (~np.isnan(first + second)).sum(axis=1)
        return np.asarray((first == second).sum(axis=1) >= np.maximum(_ALIKE * both, 2))

    def resemblance(self, ids: Column, pairs: np.ndarray, errors: float) -> float:
        """The correlation of the pairs' scores, or 0 unless it is this many standard errors above 0.

        Numbering that merely restarts brings none. A column that itself follows the scores, such as a total or the
        row numbers of a sorted file, is no id.
        """
        if pairs.shape[1] < _FEWEST_IDS:
            return 0
        numbers = ids.spread(ids.numbers("."), np.nan)[self.rows[pairs[0]]]
        r = Correlations.of(pd.DataFrame([*self._scores[pairs], numbers]).T.rank().to_numpy()).r
        clear = r[0, 1] >= _RELATED and r[0, 1] * np.sqrt(pairs.shape[1]) >= errors
        return float(r[0, 1]) if clear and abs(r[0, 2] * r[1, 2]) < r[0, 1] / 2 else 0

    @cached_property
    def _scores(self) -> np.ndarray:
        """Per row, the first principal component, about its group's mean."""
        weights = np.linalg.eigh(Correlations.of(self.answers[self.rows[:: 1 + len(self.rows) // _MOST_PAIRS]]).r)[1]
        scores = np.zeros(len(self.rows))
        for item, weight in enumerate(weights[:, -1]):
            answers = pd.Series(self.answers[self.rows, item])
            centred = answers - answers.groupby(self.group).transform("mean")
            scores += weight * (centred / centred.std()).fillna(0).to_numpy()
        return scores

    def tells_apart(self, ids: np.ndarray, levels: np.ndarray, within_group: bool = False) -> bool:
        """Whether an id's rows hardly ever share a level, as with waves or roles."""
        known = np.flatnonzero((ids >= 0) & (levels >= 0))
        frame = pd.DataFrame({"id": ids[known], "group": self.group[known] * within_group, "level": levels[known]})
        repeats = frame.duplicated(["id", "group"]).sum()
        chance = (frame["level"].value_counts(normalize=True) ** 2).sum()
        return bool(repeats * chance >= 3 and frame.duplicated().sum() <= 0.1 * repeats * chance)

    def occasion(self, ids: Column) -> Column | None:
        """The column that tells an id's rows within a group apart."""
        few = [column for column in self.spare if 2 <= len(column.values) <= _MOST_COPIES and column is not ids]
        few.sort(key=lambda column: not (_IMPUTATION.search(column.name) or _OCCASION.search(column.name)))
        return next((column for column in few if self.tells_apart(self.codes(ids), self.codes(column), True)), None)

    def across_groups(self, grouping: str = "") -> Column | None:
        """The id by which the same people, or partners, are found in several groups."""
        for ids in self.ids():
            codes = self.codes(ids)
            errors = 2 if _PAIR.search(ids.name) else 3 if _OCCASION.search(grouping) else 4  # a name is evidence too
            if self.tells_apart(codes, self.group) and self.resemblance(ids, self.pairs(codes, False), errors):
                return ids
        return None


def names_pairs(ids: Column, waves: Column) -> bool:
    """Whether these columns are named like a pair's id and its roles."""
    return bool(_PAIR.search(ids.name)) and not _OCCASION.search(waves.name)


def repeated_rows(rows: Rows, grouping: Column | None, wave: Sequence[str] | None = None) -> str | None:
    """Why the rows are not independent people, and the spec line that mends it.

    `wave` is given if the spec has `time` already: the column of waves, or none in a wide file.
    """
    if not len(rows.rows):
        return None
    problem = _within_groups(rows, grouping, wave) or _stacked(rows) or _pasted_again(rows)
    if not problem and grouping and (ids := rows.across_groups(grouping.name)):
        problem = _across_groups(rows, ids, grouping, wave)
    return problem and (
        f"{problem} If every row is a different, unrelated person, set `independent: true` under data; if they are "
        "related people, such as a household's, name their column there as `cluster`."
    )


def _within_groups(rows: Rows, grouping: Column | None, wave: Sequence[str] | None) -> str | None:
    for ids in rows.ids():
        codes = rows.codes(ids)
        pairs, anywhere = rows.pairs(codes, True), rows.pairs(codes, False)
        copies = rows.are_copies(pairs)
        r = 0 if copies or _CLUSTER.search(ids.name) else rows.resemblance(ids, pairs, 3)
        if not copies and not r:
            continue
        occasion = rows.occasion(ids)
        timed = occasion is not None and bool(_OCCASION.search(occasion.name) or _IMPUTATION.search(occasion.name))
        one_group = (rows.group[anywhere[0]] == rows.group[anywhere[1]]).mean() >= 0.9
        partners = _PAIR.search(ids.name) and not timed and not copies
        # The members of a household or class resemble each other too, but less, and they differ in sex or age.
        personal = _PERSON.search(ids.name) or (occasion is not None and r >= _SAME_PERSON)
        if not (copies or timed or partners or (one_group and personal and rows.resemblance(ids, pairs, 4))):
            continue
        found = f"{rows.table.where(ids, rows.rows[pairs[:, 0]])}: the same id comes more than once, with "
        found += "the same answers" if copies else f"related answers (r = {r:.2f} over all such ids)"
        found += f", so the rows repeat the same {'pairs' if partners else 'people'} and are not independent."
        if occasion is not None and _IMPUTATION.search(occasion.name):
            return f"{found} {_one_imputation(occasion)}"
        restarts = grouping is not None and not one_group and not partners and _restarts(rows, codes)
        per = [ids.name, *([grouping.name] if grouping and restarts else []), *(wave or ())]
        if occasion is None or partners:
            return f"{found} To use the first row of each, add under data: `one_row_per: {in_spec(per)}`."
        found += f" To use one {occasion.name}, add under data: {_keep_line(occasion, _fullest(rows, occasion))}."
        return found if copies or wave is not None else f"{found} To use them all, add {_time_line(occasion, ids)}."
    return None


def _restarts(rows: Rows, codes: np.ndarray) -> bool:
    """Whether most ids are in several groups."""
    groups = pd.Series(rows.group).groupby(codes).nunique()
    return bool((groups > 1).mean() > 0.1)


def _across_groups(rows: Rows, ids: Column, grouping: Column, wave: Sequence[str] | None) -> str:
    pairs = rows.pairs(rows.codes(ids), False)
    found = (
        f"{rows.table.where(ids, rows.rows[pairs[:, 0]])}: the same ids come back in the groups of {grouping.name} "
        "with related answers, so these are repeated measures or pairs (couples, twins), not independent groups."
    )
    if wave is not None:
        line = _keep_line(grouping, _fullest(rows, grouping))
        return f"{found} Analyse one at a time: remove this grouping, and add under data: {line}."
    as_waves, as_pairs = _time_line(grouping, ids), _time_line(grouping, ids, "pairs")
    if names_pairs(ids, grouping):
        return f"{found} Replace this grouping by {as_pairs}, or for repeated measures by {as_waves}."
    return f"{found} Replace this grouping by {as_waves}, or for pairs by {as_pairs}."


def _stacked(rows: Rows) -> str | None:
    """Imputed data sets without an id: the rows come in the same order in each."""
    for column in rows.spare:
        if _IMPUTATION.search(column.name) and 2 <= len(column.values) <= _MOST_COPIES:
            position = pd.Series(column.codes).groupby(column.codes).cumcount().to_numpy()
            if rows.are_copies(rows.pairs(position[rows.rows], True)):
                found = f"{rows.table.where(column)}: the same rows are repeated for each of its values."
                return f"{found} {_one_imputation(column)}"
    return None


def _pasted_again(rows: Rows) -> str | None:
    """Patterns of answers recur by chance, but not all of them an even number of times, or all a multiple of three."""
    patterns = pd.util.hash_pandas_object(pd.DataFrame(rows.answers, copy=False), index=False).to_numpy()[rows.rows]
    frame = pd.DataFrame({"pattern": patterns, "group": rows.group, "cluster": rows.cluster})
    for _, own in (frame if rows.cluster is None else frame.drop_duplicates()).groupby("group")["pattern"]:
        counts = own.value_counts()
        times = int(counts.mode().iloc[0])
        if times > 1 and len(counts) >= 2 * _FEWEST_IDS and (counts % times == 0).mean() >= 0.9:
            example = rows.rows[own.index[own == counts.index[counts == times][0]]]
            return (
                f"{rows.table.name}, {rows.table.rows_text(example)}: these rows have the same answers, and "
                f"{counted(len(own), 'row')} are repeated like them, {times} times over. Remove the duplicates from "
                "the file, or name the column that identifies a person under data: `one_row_per: COLUMN`."
            )
    return None


def _one_imputation(column: Column) -> str:
    return (
        f"{quoted(column.name)} numbers stacked imputations, which mireport does not pool; it uses incomplete rows as "
        f"they are. To use the original data, or else the first set, add under data: "
        f"{_keep_line(column, min(column.texts, key=natural))}."
    )


def _fullest(rows: Rows, column: Column) -> str:
    return column.texts[int(np.argmax(column.counts(rows.rows)))]


def _keep_line(column: Column, value: str) -> str:
    return f"`keep: {{{in_spec(column.name)}: {in_spec([value])}}}`"


def _time_line(waves: Column, ids: Column, key: str = "time") -> str:
    return f"`{key}: {{column: {in_spec(waves.name)}, id: {in_spec(ids.name)}}}`"
