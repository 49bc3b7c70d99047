"""The people who lack some answers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from mireport.models.normal.scores import score_factors, scores_of, vech_of_products

ELEMENTS = 2_000_000  # of the largest temporary array


@dataclass(frozen=True)
class Gaps:
    """People who lack the same number of answers, sorted by which."""

    rows: np.ndarray  # (people,): their places in the block
    answers: np.ndarray  # (people, variables), 0 where missing
    patterns: np.ndarray  # (patterns, missing): the variables lacking
    counts: np.ndarray  # of people per pattern
    weights: np.ndarray  # (people, 1)

    @cached_property
    def totals(self) -> np.ndarray:
        """Of the weights, per pattern."""
        return np.bincount(self.pattern_of, self.weights[:, 0])

    @cached_property
    def pattern_of(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.counts)), self.counts)

    def complete(self, means: np.ndarray, precision: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For a stack of models: residuals with the missing ones at their expectation, and those ones' covariance."""
        unknown = np.linalg.inv(precision[:, self.patterns[:, :, None], self.patterns[:, None, :]])
        residuals = self.answers - means[:, None, :]
        cells = np.arange(len(self.answers))[:, None], self.patterns[self.pattern_of]
        pull = (residuals @ precision)[:, *cells]
        residuals[:, *cells] -= np.einsum("mnij,mnj->mni", unknown[:, self.pattern_of], pull)
        return residuals, unknown

    def inverses_and_pulls(self, means: np.ndarray, precision: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For one model: each pattern's P (patterns, variables, variables), and z = P(y - μ) (people, variables)."""
        (residuals,), (unknown,) = self.complete(means[None], precision[None])
        lacking = precision[self.patterns]
        return precision - lacking.mT @ unknown @ lacking, residuals @ precision


def find_gaps(answers: np.ndarray, weights: np.ndarray, lacking: np.ndarray) -> Iterator[Gaps]:
    """`lacking` counts each person's missing answers."""
    for number in np.flatnonzero(np.bincount(lacking)[1:]) + 1:
        people = np.flatnonzero(lacking == number)
        absent = np.nonzero(np.isnan(answers[people]))[1].reshape(-1, number)
        order = np.lexsort(absent.T)
        for part in np.array_split(order, 1 + len(order) * answers.shape[1] ** 2 // ELEMENTS):
            firsts = np.flatnonzero(np.diff(absent[part], axis=0, prepend=-1).any(axis=1))
            counts = np.diff(firsts, append=len(part))
            rows = people[part]
            yield Gaps(rows, np.nan_to_num(answers[rows]), absent[part][firsts], counts, weights[rows, None])


def sandwich_of_gaps(
    all_gaps: Sequence[Gaps], means: np.ndarray, precision: np.ndarray, derivatives: np.ndarray, with_products: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Each pattern has its own P, so people are summed in vech coordinates before the derivatives enter."""
    moves, a, b = derivatives
    upper = np.triu_indices(len(means))
    vech, factors = vech_of_products(a, b), score_factors(derivatives)
    outer, products = np.zeros((a.shape[1], a.shape[1])), np.zeros((len(vech), len(vech)))
    cube, summed = np.zeros((len(means),) * 3), np.zeros_like(precision)
    for gaps in all_gaps:
        (inverses, pulls), counts = gaps.inverses_and_pulls(means, precision), gaps.counts
        firsts, halves = np.cumsum(counts) - counts, inverses[:, *upper]
        weighted = pulls * gaps.weights
        spread = np.add.reduceat(weighted[:, upper[0]] * pulls[:, upper[1]], firsts)
        products += halves.T @ (spread - gaps.totals[:, None] * halves / 2)
        cube += np.tensordot(inverses, np.add.reduceat(weighted, firsts), (0, 0))
        summed += np.tensordot(gaps.totals, inverses, 1)
        if with_products:
            offsets = np.repeat(vech.T @ halves.T, counts, axis=1)
            scores = scores_of(factors, offsets, np.vstack([pulls.T, np.ones(len(pulls))]))
            outer += scores @ scores.T
    across = moves.T @ ((cube + cube.mT)[:, *upper] @ vech + summed @ moves / 2)
    straight, crossed = _regrouping(len(means))
    both = (products + products.T).ravel()
    return across + across.T + vech.T @ (both.take(straight) + both.take(crossed)) @ vech, outer


@lru_cache(maxsize=2)
def _regrouping(variables: int) -> tuple[np.ndarray, np.ndarray]:
    """For the pairs (i, k) and (j, l): where P[i, j] Q[k, l] and P[i, l] Q[k, j] lie in vech(P) vech(Q)'."""
    first, second = np.triu_indices(variables)
    place = np.zeros((variables, variables), np.int64)
    place[first, second] = place[second, first] = np.arange(len(first))
    straight = place[first][:, first] * len(first) + place[second][:, second]
    return straight, place[first][:, second] * len(first) + place[second][:, first]
