"""Every pair of groups compared as each is with the reference, and the ranks that this leaves open."""

from itertools import combinations
from typing import NamedTuple

import numpy as np

from mireport.battery.implied import Contrasts, ItemLines
from mireport.battery.majorities import Majorities
from mireport.verdicts.codes import DifferenceFinding
from mireport.verdicts.conclusions import findings

_PAIRS_AT_ONCE = 200  # each takes a covariance matrix of its items' parameters


class Pair(NamedTuple):
    other: int
    group: int
    d: float  # the group minus the other
    low: float
    high: float
    finding: DifferenceFinding
    ordered: bool  # the interval excludes 0 even after allowing for all of a group's comparisons


class Rank(NamedTuple):
    """1 is the highest. The data do not tell the ranks from `best` to `worst` apart."""

    group: int
    mean: float  # of its d against every group, itself included
    best: int
    worst: int


class Ranking(NamedTuple):
    pairs: list[Pair]
    ranks: list[Rank]  # the highest mean first


def rank_groups(lines: ItemLines, groups: np.ndarray, sizes: np.ndarray, margin: float) -> Ranking | None:
    """None unless each two of the groups share items."""
    every = np.array(list(combinations(groups, 2)))
    pairs = []
    batches = (
        (some, shared)
        for places, _, shared in lines.by_shared_items(every)
        for some in np.array_split(every[places], 1 + len(places) // _PAIRS_AT_ONCE)
    )
    for some, shared in batches:
        implied = shared.differences(Contrasts.between(some, sizes))
        single = Majorities(implied).interval
        joint = Majorities(implied, sampling_level=1 - 0.05 / (len(groups) - 1)).interval
        columns = *some.T, *single[:3], findings(single, margin), (joint.low > 0) | (joint.high < 0)
        pairs += [Pair(*row) for row in zip(*(column.tolist() for column in columns), strict=True)]
    if len(pairs) < len(every):
        return None

    gaps, ordered = np.zeros((2, len(sizes), len(sizes)))
    for pair in pairs:
        gaps[pair.group, pair.other], ordered[pair.group, pair.other] = pair.d, pair.ordered * np.sign(pair.d)
    gaps, ordered = gaps - gaps.T, ordered - ordered.T
    ranks = [
        Rank(
            group,
            mean=gaps[group].sum() / len(groups),
            best=1 + int((ordered[group] < 0).sum()),
            worst=len(groups) - int((ordered[group] > 0).sum()),
        )
        for group in groups.tolist()
    ]
    return Ranking(sorted(pairs), sorted(ranks, key=lambda rank: -rank.mean))
