"""What the reader is told of how the answers were coded, and what in that is doubtful."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from mireport.data.coding.labels import reworded_labels
from mireport.data.coding.objections import tally
from mireport.data.coding.scores import Scores
from mireport.data.coding.strays import ORDINAL_UP_TO, find_strays, is_usual_code
from mireport.data.coding.vocabulary import alphabetical_by_mistake
from mireport.data.disclosure import FEWEST_TO_QUOTE
from mireport.data.reading.cells import BLANKS, as_text, key, tidy
from mireport.data.reading.table import Column
from mireport.errors import Notice
from mireport.spec.phrases import counted, listing, quoted
from mireport.spec.schema import Spec

_SEVERAL_NUMBERS = re.compile(r"-?[0-9]+(([ ,;:–-]+|\.\.| (to|thru) -?)[0-9]+)+", re.I)


def coding_notices(
    spec: Spec, scores: dict[str, list[Scores]], columns: dict[str, Column], ordinal: bool, remarks: Sequence[Notice]
) -> Iterator[Notice]:
    """`scores` are by item, and `remarks` are the notices of cells that were taken out of them."""
    every = [one for own in scores.values() for one in own]
    yield from _missing_notices(every)
    yield from _type_notices(spec, {item: len(tally(scores[item])[0]) for item in spec.items}, ordinal)
    yield from _order_notices(scores)
    if not spec.scale.categories:
        yield from _alphabet_notices(scores)
        yield from reworded_labels(scores)
    yield from remarks
    yield from _joined_code_notices(spec, columns)
    yield from _code_notices(scores, tally(every)[0]) if ordinal else _minus_one_notices(scores)


def is_missing_code(text: str) -> bool:
    """Such as NA or -99, which are nobody's own words."""
    return key(text) in BLANKS or bool(re.fullmatch(r"-?[0-9]{1,3}|-?9+[0-9]", key(text)))


def _missing_notices(columns: Sequence[Scores]) -> Iterator[Notice]:
    found: Counter[str] = Counter()
    people: dict[str, int] = {}
    for one in columns:
        for place in np.flatnonzero(one.missing & (one.counts > 0)):
            if text := tidy(one.text(place)):
                label = one.column.value_labels.get(text)
                name = f"{quoted(text)} ({label})" if label else quoted(text)
                found[name] += int(one.counts[place])
                if not (label or is_missing_code(text)):
                    people[name] = max(people.get(name, 0), int(one.counts[place]))  # one person may fill a row with it
    rare = sum(found.pop(name) for name, count in people.items() if count < FEWEST_TO_QUOTE)
    cells = [f"{text} in {counted(count, 'cell')}" for text, count in sorted(found.items())]
    if cells := cells + [f"text that few people gave in {counted(rare, 'cell')}"] * bool(rare):
        yield Notice("missing-values", f"Read as no answer: {listing(cells)}.")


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
