"""Whose aligned means can be compared, and on which items."""

from dataclasses import dataclass

import numpy as np

from mireport.verdicts.codes import Obstacle

MOST_NON_INVARIANT = 0.25  # the usual guide to the share of parameters at which aligned means can still be trusted


@dataclass(frozen=True)
class Comparability:
    """Of one group on one factor. Items are counted within the factor."""

    comparable: bool | None
    cause: Obstacle | None
    equal_items: tuple[int, ...] = ()
    departing_items: tuple[int, ...] = ()


NOT_ALIGNED = Comparability(False, "no-solution")


def within_guide(non_invariant_share: float) -> bool:
    return bool(non_invariant_share <= MOST_NON_INVARIANT)


def judge_group(non_invariant: np.ndarray, group: int, ambiguous: bool, misfits: bool) -> Comparability:
    """`non_invariant` is (loading / intercept, aligned groups, items), and `group` a place among those groups."""
    departs = non_invariant[:, group].any(axis=0)
    equal, departing = tuple(np.flatnonzero(~departs).tolist()), tuple(np.flatnonzero(departs).tolist())
    if len(equal) <= len(departing):
        return Comparability(False, "most-items-depart", equal, departing)
    doubt: Obstacle | None = None
    if ambiguous:
        doubt = "ambiguous"
    elif not within_guide(non_invariant.mean()):
        doubt = "above-guide"
    elif misfits:
        doubt = "misfit"
    return Comparability(None if doubt else True, doubt, equal, departing)
