"""The `samples`, `items` and `categories` tables."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from mireport.data.coding.answers import Item
from mireport.data.grouping.selection import Group, answering
from mireport.sample.people import People
from mireport.sample.responses import Responses

_Row = dict[str, Any]
_BINS = 12


def describe(name: str, responses: Responses, samples: Sequence[Group], items: Sequence[Item]) -> dict[str, list[_Row]]:
    tables = {
        "samples": _samples(samples),
        "items": _items(responses, items),
        "categories": _categories(responses, items),
    }
    return {table: [{"grouping": name, **row} for row in rows] for table, rows in tables.items()}


def category_counts(responses: Responses, item: int, weighted: bool = False) -> np.ndarray:
    """(groups, distinct answers), before merging."""
    values = responses.categories.values[item]
    return np.array(
        [  # NaN sorts last
            np.bincount(
                np.searchsorted(values, group.answers[:, item]), group.weights if weighted else None, len(values) + 1
            )
            for group in responses.people
        ]
    )[:, :-1]


def skewness(values: np.ndarray, shares: np.ndarray) -> float:
    deviations = values - shares @ values
    deviations = deviations / np.abs(deviations).max()
    return float(shares @ (deviations * deviations**2) / (shares @ deviations**2) ** 1.5)


def shape(values: np.ndarray, shares: np.ndarray) -> str:
    """The nearest of Koziol and Bovaird's (2018) distributions, or its mirror image.

    Theirs are 5, 21, 48, 21, 5% (normal); 20, 32, 32, 13.5, 2.5% (censored; skewness .25); and 50, 20, 10, 10, 10%
    (L-shaped; skewness .98). The limits lie about halfway between them.
    """
    skew = skewness(values, shares)
    at_floor = shares[0] >= shares[-1]
    heavy, light = (shares[0], shares[-1]) if at_floor else (shares[-1], shares[0])
    if heavy < 0.125 or heavy - light < 0.09:
        return "l-shaped" if abs(skew) >= 1 else "symmetric"
    if heavy >= 0.35 and heavy == shares.max() and abs(skew) >= 0.6:
        return "l-shaped"
    return "floor" if at_floor else "ceiling"


def _samples(samples: Sequence[Group]) -> Iterator[_Row]:
    for sample in samples:
        answers = sample.answers[answering(sample.answers)]
        yield {
            "group": sample.label,
            "n": len(answers),
            "rows_read": sample.rows_read,
            "rows_dropped": sample.rows_read - len(answers),
            "missing_answers": int(np.isnan(answers).sum()),
        }


def _items(responses: Responses, items: Sequence[Item]) -> Iterator[_Row]:
    for place, item in enumerate(items):
        everyone = People.together([group.of_items([place]) for group in responses.people])
        everyone = everyone.take(everyone.answering)
        values, places = np.unique(everyone.answers[:, 0], return_inverse=True)
        counts = np.bincount(places, everyone.weights)
        shares = counts / counts.sum()
        yield {
            "factor": item.factor,
            "item": item.name,
            "wording": item.wording,
            "reversed": item.reversed,
            "turned": place in responses.scale.turned,
            "categories": int(responses.categories.counts[place]) if responses.scale.ordinal else None,
            "shape": shape(values, shares),
            "skewness": skewness(values, shares),
            "floor": float(shares[0]),
            "ceiling": float(shares[-1]),
        }


def _categories(responses: Responses, items: Sequence[Item]) -> Iterator[_Row]:
    for place, item in enumerate(items):
        categories: Sequence[int | None]
        if responses.scale.ordinal:
            values = responses.categories.values[place]
            by_group, weighted = (category_counts(responses, place, weigh) for weigh in (False, True))
            categories = responses.categories.category_of[place].tolist()
        else:
            edges = _bin_edges(_given(responses, place))
            values = (edges[1:] + edges[:-1]) / 2
            categories = [None] * len(values)
            columns = [(group.answers[:, place], group.weights) for group in responses.people]
            by_group = np.array([np.histogram(column, edges)[0] for column, _ in columns])  # NaN is in no bin
            weighted = np.array([np.histogram(column, edges, weights=weights)[0] for column, weights in columns])
        for group, counts, weights in zip(responses.groups, by_group.tolist(), weighted.tolist(), strict=True):
            for value, category, count, weight in zip(values.tolist(), categories, counts, weights, strict=True):
                label = item.labels.get(value) if responses.scale.ordinal else None
                yield {
                    "item": item.name,
                    "group": group,
                    "value": value,
                    "label": label,
                    "category": category,
                    "count": count,
                    "weighted_count": max(weight, 0.0) if responses.designs else None,
                }


def _given(responses: Responses, item: int) -> np.ndarray:
    answers = np.concatenate([answers[:, item] for answers in responses.answers])
    return answers[~np.isnan(answers)]


def _bin_edges(answers: np.ndarray) -> np.ndarray:
    """Whole-number answers get bins of whole numbers, as uneven ones would draw false peaks."""
    low, high = answers.min(), answers.max()
    if (answers != np.round(answers)).any():
        return np.linspace(low, high, _BINS + 1)
    width = np.ceil((high - low + 1) / _BINS)
    return low - 0.5 + width * np.arange(np.ceil((high - low + 1) / width) + 1)
