"""What the two published simulations found for designs like this one."""

import csv
from collections import defaultdict
from collections.abc import Iterator, Set
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from mireport.sample.responses import Responses

# Koziol and Bovaird's distribution for each of our shapes. Theirs pile up at the floor; a ceiling mirrors that.
_DISTRIBUTIONS = {"symmetric": "normal", "floor": "censored", "ceiling": "censored", "l-shaped": "l-shaped"}
SHAPE_NAMES = {
    "symmetric": "symmetric items",
    "floor": "items with a floor",
    "ceiling": "items with a ceiling",
    "l-shaped": "L-shaped items",
}
_TESTS = {
    "exact-fit": "true metric models, by the test of exact fit,",
    "equal-fit": "true hypotheses of equal loadings",
}
# The levels of D'Urso et al.'s design.
_LENGTHS, _CATEGORIES, _SIZES = (5, 25), (3, 5), (250, 1000)


class Condition(NamedTuple):
    distribution: str
    criterion: str
    method: str
    estimator: str


class PublishedRate(NamedTuple):
    shape: str
    condition: Condition
    low: float
    high: float
    text: str


@cache
def published_rates() -> dict[Condition, list[float]]:
    """Koziol and Bovaird's (2018) false-positive rates, over their sample sizes and loadings."""
    rates = defaultdict(list)
    text = (files("mireport.specs") / "studies" / "koziol-tables-2-3.csv").read_text(encoding="utf-8")
    for row in csv.DictReader(text.splitlines()):
        if row["outcome"] == "fpr":
            rates[Condition(row["distribution"], row["test"], row["method"], row["estimator"])].append(
                float(row["rate"])
            )
    return dict(rates)


def highest_rate(shape: str, criterion: str, method: str, estimator: str) -> float:
    return max(published_rates()[Condition(_DISTRIBUTIONS[shape], criterion, method, estimator)])


def published_rates_for(shapes: Set[str]) -> Iterator[PublishedRate]:
    for shape in filter(shapes.__contains__, _DISTRIBUTIONS):
        for condition, rates in published_rates().items():
            if condition.distribution == _DISTRIBUTIONS[shape]:
                text = (
                    f"On {SHAPE_NAMES[shape]}, {condition.method} with {condition.estimator} rejected "
                    f"{min(rates):.1%} to {max(rates):.1%} of {_TESTS[condition.criterion]} at α = .05 in Koziol and "
                    "Bovaird's simulation, which is not of this study."
                )
                yield PublishedRate(shape, condition, min(rates), max(rates), text)


def scale_length_finding(responses: Responses) -> str:
    """From the text of D'Urso et al. (2022), on their Tables 2, 3 and 6 to 9."""
    lengths = sorted({_nearest(count, _LENGTHS) for count in np.bincount(responses.scale.factor_of)})
    categories = _nearest(np.median(responses.categories.counts), _CATEGORIES)
    size = _nearest(np.median(responses.sizes), _SIZES)
    of_cfi = "as did ΔCFI" if size == _SIZES[0] else f"which ΔCFI did only with {_SIZES[0]} per group"
    by_length = (
        f"With {_LENGTHS[0]} items, ΔRMSEA rejected over 10% of invariant scales, {of_cfi}.",
        f"With {_LENGTHS[1]} items, ΔRMSEA and ΔCFI hardly detected differences in loadings or thresholds, least of "
        "all in single items.",
    )
    return (
        f"The nearest design of D'Urso et al., which is not this study's, has {' or '.join(map(str, lengths))} items "
        f"of {categories} categories and two independent groups of {size:,}. "
        + " ".join(by_length[_LENGTHS.index(length)] for length in lengths)
        + " They recommend the χ² test for the scale, alone or with a fit index, and no fit index for single items."
    )


def _nearest(value: float, levels: tuple[int, int]) -> int:
    """By ratio."""
    return levels[bool(value**2 > levels[0] * levels[1])]
