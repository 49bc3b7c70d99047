"""Value labels that say that an item's codes changed their meaning between waves."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations

from mireport.data.coding.scores import Scores
from mireport.data.coding.vocabulary import likely_order, means_no_answer
from mireport.data.reading.cells import as_text, code_and_words, folded, is_number
from mireport.data.reading.table import Table
from mireport.errors import Notice
from mireport.spec.phrases import in_spec, listing, quoted


def label_conflicts(table: Table, scores: Mapping[str, Sequence[Scores]]) -> Iterator[str]:
    """The codes or the labels may be the wrong ones, as after a recode that left the labels, so the user decides."""
    found = {
        item: (first, second, conflict)
        for item, columns in scores.items()
        for first, second in combinations(columns, 2)
        if (conflict := _conflict(first, second))
    }
    if found:
        first, second, conflict = next(iter(found.values()))
        words = _labels(first)
        others = f" The same goes for {listing(list(found)[1:], 8)}." if len(found) > 1 else ""
        yield (
            f"{table.name}, columns {quoted(first.column.name)} and {quoted(second.column.name)}: the value labels "
            f"differ between waves: {conflict}.{others} To go by the labels, list those of all waves from lowest to "
            f"highest under scale, as in `categories: {in_spec(list(words.values()))}`. If the codes are right and the "
            "labels are not, list the codes there."
        )


def reworded_labels(scores: Mapping[str, Sequence[Scores]]) -> Iterator[Notice]:
    items = [
        item
        for item, columns in scores.items()
        if len(columns) > 1  # listing the labels of a continuous item takes long
        for first, second in combinations(map(_labels, columns), 2)
        if any(_words(first[code]) != _words(second[code]) for code in first.keys() & second.keys())
    ]
    if items:
        message = f"The answers of {listing(dict.fromkeys(items))} are worded differently between waves."
        yield Notice("labels-differ", f"{message} They were matched by their codes.", prominent=True)


def _conflict(first: Scores, second: Scores) -> str | None:
    codes: list[dict[str, list[float]]] = [defaultdict(list), defaultdict(list)]
    labels = _labels(first), _labels(second)
    for own, of_code in zip(codes, labels, strict=True):
        for code, label in of_code.items():
            own[_words(label)].append(code)
    for words, here in codes[0].items():
        if (there := codes[1].get(words)) and set(here).isdisjoint(there):
            return f"{quoted(labels[0][here[0]])} is {as_text(here[0])} in one and {as_text(there[0])} in the other"
    rising = [likely_order(own) == list(own) for own in codes if len(own) > 1 and likely_order(own)]
    if len(set(rising)) > 1:
        return " and ".join(f"from {quoted(own[min(own)])} to {quoted(own[max(own)])}" for own in labels)
    return None


def _labels(one: Scores) -> dict[float, str]:
    """By rising code. A label counts even if nobody chose it."""
    labels = {float(one.numbers[place]): label for place, label in one.labels.items() if one.answered[place]}
    if not one.vouched:
        unused = one.column.value_labels.keys() - set(one.column.texts)
        stored = {float(text): one.column.value_labels[text] for text in unused if text.isdecimal()}
        near = [code for code in stored if labels and min(labels) - 2 <= code <= max(labels) + 2]
        labels |= {code: stored[code] for code in near if not means_no_answer(stored[code])}
    return {code: labels[code] for code in sorted(labels) if not is_number(labels[code])}


def _words(label: str) -> str:
    return folded((code_and_words(label) or (0, label))[1])
