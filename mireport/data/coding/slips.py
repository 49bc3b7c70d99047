"""Usual slips in coding, each of which would be analysed as if it were an answer or their order."""

import re
from collections.abc import Iterator

import numpy as np

from mireport.data.coding.objections import tally
from mireport.data.coding.scores import Scores
from mireport.data.coding.vocabulary import alphabetical_by_mistake, likely_order
from mireport.data.reading.table import Column, Table
from mireport.spec.load import locate
from mireport.spec.phrases import in_spec, listing, quoted
from mireport.spec.schema import Spec

_SEVERAL_NUMBERS = re.compile(r"-?[0-9]+(([ ,;:–-]+|\.\.| (to|thru) -?)[0-9]+)+", re.I)


def joined_codes(spec: Spec, columns: dict[str, Column]) -> Iterator[str]:
    """`missing_codes: 0, 99` and `[97-99]` are each one text, which takes no answer out."""
    for code in spec.data.missing_codes:
        if _SEVERAL_NUMBERS.fullmatch(code) and not any(code in column.texts for column in columns.values()):
            yield (
                f"{locate(spec, 'data', 'missing_codes')}: {quoted(code)} is read as one code, which no cell holds. If "
                "it stands for several, list each in brackets, as in [97, 98, 99]; if not, remove it."
            )


def alphabetical(table: Table, scores: dict[str, list[Scores]]) -> Iterator[str]:
    """Stata's encode, SPSS's AUTORECODE and R's ordered() number text answers by the alphabet."""
    doubted: dict[tuple[str, ...], list[str]] = {}
    for item, columns in scores.items():
        for one in columns:
            places = sorted((place for place in one.labels if one.answered[place]), key=one.numbers.__getitem__)
            words = [one.labels[place] for place in places]
            if not one.guessed_order and alphabetical_by_mistake(words):
                doubted.setdefault(tuple(words), []).append(item)
    for order, items in doubted.items():
        likely = likely_order(order)
        yield (
            f"{table.name}: the answers of {listing(dict.fromkeys(items))} are coded in alphabetical order: "
            f"{' < '.join(order)}. List them from lowest to highest in scale.categories"
            + (f", perhaps as `categories: {in_spec(likely)}`." if likely else ", even if that is their order.")
        )


def minus_one(table: Table, scores: dict[str, list[Scores]], codes: np.ndarray, ordinal: bool) -> Iterator[str]:
    """It adjoins answers that start at 0, but no usual answer scale has it as its only negative code."""
    items = [item for item, columns in scores.items() if -1 in tally(columns)[0] and not columns[0].vouched]
    if items and codes[codes < 0].tolist() == [-1] and codes[-1] > 2:
        fix = "list all the answers in scale.categories" if ordinal else "set scale.type to continuous"
        yield (
            f"{table.name}: -1 in {listing(items, 8)} lies under answers that otherwise start at 0 or above. If it "
            f"means no answer, add it to data.missing_codes; if not, {fix}."
        )
