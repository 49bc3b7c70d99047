"""Remarks typed after a number, which would pass for that answer's label and be printed."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from mireport.data.coding.scores import Scores
from mireport.data.coding.vocabulary import is_stock_answer
from mireport.data.disclosure import FEWEST_TO_QUOTE
from mireport.data.reading.cells import code_and_words, folded
from mireport.errors import Notice
from mireport.spec.phrases import counted, listing


def without_comments(scores: Mapping[str, Sequence[Scores]]) -> tuple[dict[str, list[Scores]], list[Notice]]:
    """Such a cell is no answer: a script could find it only by its text, which no file may hold."""
    every = [one for columns in scores.values() for one in columns]
    common = {folded(one.labels[at]) for one in every for at in _worded(one) if one.counts[at] >= FEWEST_TO_QUOTE}
    cells: dict[str, int] = {}
    cleaned: dict[str, list[Scores]] = {item: [] for item in scores}
    for item, columns in scores.items():
        for one in columns:
            if places := _comments(one, common):
                cells[item] = cells.get(item, 0) + int(one.counts[places].sum())
                numbers, counts = one.numbers.copy(), one.counts.copy()
                numbers[places], counts[places] = np.nan, 0
                cleaned[item].append(replace(one, numbers=numbers, counts=counts))
            else:
                cleaned[item].append(one)
    message = (
        f"Read as no answer: {counted(sum(cells.values()), 'cell')} of {listing(cells)} with a remark beside the "
        "number. To use them, leave only the number."
    )
    return cleaned, [Notice("answer-remarks", message)] if cells else []


def _worded(one: Scores) -> list[int]:
    """The answers that are written like '4 - Agree'."""
    return [at for at in one.labels if one.answered[at] and code_and_words(one.text(at))]


def _comments(one: Scores, common: set[str]) -> list[int]:
    """Words that few gave, where others gave that code otherwise or the column has no words."""
    worded = _worded(one)
    rare = [at for at in worded if folded(one.labels[at]) not in common]
    if len(rare) < len(worded) or len(worded) == one.answered.sum():  # labels are written out, and some are rare
        rare = [at for at in rare if (one.answered & (one.numbers == one.numbers[at])).sum() > 1]
    return [at for at in rare if not is_stock_answer(one.labels[at])]
