"""People's scores, and the traces that the information is made of. A slot moves the covariances by ab' + ba'."""

from collections.abc import Callable
from functools import cached_property, partial

import numpy as np
from scipy.linalg import block_diag

_ELEMENTS = 30_000  # of features at a time, which keeps them in the processor's cache


class ScoreProducts:
    """Of a block's complete rows. `whole` holds them as centred columns, above a row of ones."""

    def __init__(self, whole: np.ndarray, scatter: np.ndarray) -> None:
        self._whole, self._scatter, self._models = whole, scatter, 0

    def summed(self, factors: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        """A score is a quadratic form, so many people can enter by their fourth moments.

        Those cost as much as summing for about variables² / 60 models, and are made once that many were asked for.
        """
        variables = len(self._scatter)
        self._models += 1
        if self._whole.shape[1] > variables**3 and self._models > variables**2 / 60:
            root, moments = self._fourth_moments
            quadratic = vech_of_products(*(factors @ root).mT)
            quadratic[-1] -= offsets
            return quadratic.T @ moments @ quadratic
        return self._products_of(partial(scores_of, factors, offsets[:, None]), len(offsets))

    @cached_property
    def _fourth_moments(self) -> tuple[np.ndarray, np.ndarray]:
        """Of uncorrelated variables, and what takes those to `whole`. Nearly collinear items' moments would cancel."""
        sd = np.sqrt(np.where(self._scatter.diagonal() > 0, self._scatter.diagonal(), 1))
        values, vectors = np.linalg.eigh(self._scatter / np.outer(sd, sd))
        spread, (first, second) = np.sqrt(np.maximum(values, 1e-14)), np.triu_indices(len(self._whole))
        root, whiten = block_diag(sd[:, None] * vectors * spread, 1), block_diag((vectors / spread).T / sd, 1)

        def pairs(people: np.ndarray) -> np.ndarray:
            white = whiten @ people
            return white[first] * white[second]

        return root, self._products_of(pairs, len(first))

    def _products_of(self, features: Callable[[np.ndarray], np.ndarray], size: int) -> np.ndarray:
        products, people = np.zeros((size, size)), max(_ELEMENTS // size, 256)
        for first in range(0, self._whole.shape[1], people):
            part = features(self._whole[:, first : first + people])
            products += part @ part.T
        return products


def paired_traces(p: np.ndarray, q: np.ndarray, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """tr(Σ_s P Σ_t Q) for all pairs of slots, where Σ_s = a_s b_s' + b_s a_s'."""
    traces, rest = np.zeros((len(a), a.shape[2], a.shape[2])), slice(a.shape[1], None)
    a, b = a[..., rest], b[..., rest]
    ap, aq = a.mT @ p, a.mT @ q
    mixed = (ap @ b) * (b.mT @ aq.mT)
    traces[:, rest, rest] = (ap @ a) * (b.mT @ q @ b) + (b.mT @ p @ b) * (aq @ a) + mixed + mixed.mT
    return traces


def score_factors(derivatives: np.ndarray) -> np.ndarray:
    """(..., 2, slots, variables + 1): two linear forms in z = P(y - μ) and 1, whose product is a slot's score.

    That is μ_s'z + (a_s'z)(b_s'z) but for an offset, and a slot that moves both the means and the covariances moves
    the means along a_s.
    """
    moves, a, b = derivatives.mT
    lengths, factors = np.vecdot(a, a), np.zeros((*a.shape[:-2], 2, a.shape[-2], a.shape[-1] + 1))
    factors[..., 0, :, :-1], factors[..., 1, :, :-1] = np.where(lengths[..., None] > 0, a, moves), b
    factors[..., 1, :, -1] = np.divide(np.vecdot(moves, a), lengths, out=np.ones_like(lengths), where=lengths > 0)
    return factors


def scores_of(factors: np.ndarray, offsets: np.ndarray, people: np.ndarray) -> np.ndarray:
    """(slots, people). `offsets` (slots, people or 1) are tr(P Σ_s) / 2. The means' own slots need one factor only."""
    means = len(people) - 1
    scores = factors[0] @ people
    scores[means:] *= factors[1, means:] @ people
    scores[means:] -= offsets[means:]
    return scores


def vech_of_products(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Per column, the weights of the products x_i x_j (i ≤ j) in (a'x)(b'x)."""
    first, second = np.triu_indices(len(a))
    return (a[first] * b[second] + a[second] * b[first]) * np.where(first == second, 0.5, 1)[:, None]
