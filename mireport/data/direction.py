"""Correlations within groups, and which items run against their factor."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Correlations:
    r: np.ndarray  # (items, items); 0 where it cannot be computed
    pairs: np.ndarray  # the people who answered both

    @classmethod
    def within(cls, groups: Sequence[np.ndarray]) -> "Correlations":
        """Pairwise and pooled, with each group about its own means."""
        products = squares = pairs = np.zeros((groups[0].shape[1],) * 2)
        for answers in groups:
            given = (~np.isnan(answers)).astype(float)
            centred = np.nan_to_num(answers - np.nansum(answers, axis=0) / np.maximum(given.sum(axis=0), 1))
            products = products + centred.T @ centred
            squares = squares + (centred**2).T @ given
            pairs = pairs + given.T @ given
        spread = np.sqrt(squares) * np.sqrt(squares.T)
        return cls(np.divide(products, spread, out=np.zeros_like(spread), where=spread > 0), pairs)

    def with_rest(self, members: Sequence[int], signs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each member's correlation with the signed sum of the others, and about how many standard errors that is."""
        block = np.ix_(members, members)
        signed = self.r[block] * np.outer(signs, signs)
        np.fill_diagonal(signed, 1)
        shared = signed.sum(axis=1) - 1
        rest = signs * shared / np.sqrt(np.maximum(signed.sum() - 2 * shared - 1, 1))
        people = (self.pairs[block].sum(axis=1) - self.pairs[block].diagonal()) / (len(members) - 1)
        return rest, rest * np.sqrt(people)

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
