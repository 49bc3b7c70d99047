"""Correlations within groups, and which items run against their factor."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from threadpoolctl import ThreadpoolController

_FEW_PAIRS = 10  # people who answered both of two items
_thread_pools = cache(ThreadpoolController)  # finding the libraries takes milliseconds


@dataclass(frozen=True)
class Correlations:
    """Pairwise sums about a group's own means, each (items, items)."""

    products: np.ndarray
    squares: np.ndarray  # of the row's item, among those who answered both
    pairs: np.ndarray  # the people who answered both

    @classmethod
    def of(cls, answers: np.ndarray) -> "Correlations":
        given = ~np.isnan(answers)
        filled = np.where(given, answers, 0)
        weights = given.astype(float)
        centred = (filled - filled.sum(axis=0) / np.maximum(given.sum(axis=0), 1)) * weights
        with _thread_pools().limit(limits=1):  # threads only get in each other's way on so narrow a matrix
            return cls(centred.T @ centred, (centred**2).T @ weights, weights.T @ weights)

    @classmethod
    def pooled(cls, groups: Sequence["Correlations"]) -> "Correlations":
        return cls(*np.sum([(group.products, group.squares, group.pairs) for group in groups], axis=0))

    @cached_property
    def r(self) -> np.ndarray:
        """0 where it cannot be computed."""
        spread = np.sqrt(self.squares) * np.sqrt(self.squares.T)
        return np.divide(self.products, spread, out=np.zeros_like(spread), where=spread > 0)

    def with_rest(self, members: Sequence[int], signs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each member's correlation with the signed sum of the others, and about how many standard errors that is.

        The others are those that were asked with it. Two of them that were never asked together correlate as is usual.
        """
        block = np.ix_(members, members)
        signed = self.r[block] * np.outer(signs, signs)
        pairs = self.pairs[block] * ~np.eye(len(members), dtype=bool)
        together = pairs >= np.clip(pairs.max(axis=1, keepdims=True) / 2, 1, _FEW_PAIRS)
        signed = np.where(together | together.T, signed, signed[together].sum() / max(together.sum(), 1))
        np.fill_diagonal(signed, 1)
        variance_of_sum = np.vecdot(together @ signed, together)
        rest = signs * (signed * together).sum(axis=1) / np.sqrt(np.maximum(variance_of_sum, 1))
        people = (pairs * together).sum(axis=1) / np.maximum(together.sum(axis=1), 1)
        return rest, rest * np.sqrt(people)

    def of_sums(self, weights: np.ndarray) -> "Correlations":
        """Of sums of the standardised items. `weights` is (items, sums)."""
        products, counted = weights.T @ self.r @ weights, np.abs(weights) / np.abs(weights).sum(axis=0)
        squares = np.tile(np.maximum(products.diagonal(), 0)[:, None], len(products))
        return Correlations(products, squares, counted.T @ self.pairs @ counted)

    def turned(self, members: Sequence[int], names: Sequence[str]) -> list[int]:
        """The members that clearly run against most of the others. A tie goes to the side that hangs together more."""
        members = sorted(members, key=names.__getitem__)  # so that even an exact tie is settled whatever the order
        block = self.r[np.ix_(members, members)].copy()
        np.fill_diagonal(block, 0)
        weights = np.linalg.eigh(block)[1][:, -1]
        signs = np.where(weights < 0, -1.0, 1.0)
        clear = np.abs(self.with_rest(members, signs)[1]) > 2
        signs *= np.sign(signs[clear].sum()) or np.sign(np.round(weights.sum(), 9)) or signs[0]
        return sorted(member for member, sign, sure in zip(members, signs, clear, strict=True) if sure and sign < 0)
