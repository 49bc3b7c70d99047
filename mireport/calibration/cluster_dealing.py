"""Dealing a clustered sample's rows to groups, so that invariance is true and the design still matters.

Each cluster keeps its rows and their weights, and takes the mix of groups of another cluster, chosen at random. Where
clusters lie within groups, whole clusters are thus dealt. Where they span groups, the rows are dealt inside each.

Dealing clusters by their odds would mostly return them to their own group, and its bias with them. They are dealt
without, and the groups' difference in the trait is restored by the weights: a row's is multiplied by the chance that
its odds give it of being in that group, over the chance that this dealing does.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import logit, softmax

from mireport.sample.people import People, SurveyDesign
from mireport.sample.responses import Responses

_MIXES = 200  # the most that a row's chance is averaged over
_SCALINGS = 4
_TRIES = 50  # to give every group two clusters


Block = tuple[np.ndarray, SurveyDesign | None]  # the rows that a group or arm gets, and their design


def pooled_design(responses: Responses) -> SurveyDesign | None:
    """Of all blocks' rows in turn. Clusters of one person each are left out: dealt one by one, they change nothing."""
    blocks = responses.people[:: responses.waves]
    if (design := People.together(blocks).design) is None:
        return None
    weights = np.concatenate([block.weights for block in blocks])
    alone = design.cluster is None or np.bincount(design.cluster).max() == 1
    return SurveyDesign(weights) if alone else replace(design, weights=weights)


def exchange_noise(design: SurveyDesign | None, rows: int, rng: np.random.Generator) -> np.ndarray:
    """Logistic, with one sign for all of a cluster. Where the odds are even, its people then change waves together."""
    if design is None or design.cluster is None:
        return rng.logistic(size=rows)
    return logit((rng.integers(2, size=design.cluster.max() + 1)[design.cluster] + rng.random(rows)) / 2)


@dataclass(frozen=True)
class ClusterDealer:
    weights: np.ndarray  # (rows,)
    cluster: np.ndarray  # (rows,), numbered from 0 by the group that most of their people are in
    real_group: np.ndarray  # (rows,)
    mixes: np.ndarray  # (clusters, groups): shares of the cluster's rows
    odds: np.ndarray  # (rows, groups), with the groups' sizes taken out
    tilts: np.ndarray  # (rows, groups)
    strata_per_cluster: float  # 0 without strata

    @classmethod
    def of(cls, design: SurveyDesign | None, real_group: np.ndarray, log_odds: np.ndarray) -> "ClusterDealer | None":
        """None without clusters. `log_odds` (rows, groups) are those of each row's answers in each group."""
        if design is None or design.cluster is None:
            return None
        chances = softmax(log_odds + np.log(np.bincount(real_group)), axis=1)
        _, cluster = np.unique(design.cluster, return_inverse=True)
        counts = np.zeros((cluster.max() + 1, chances.shape[1]))
        np.add.at(counts, (cluster, real_group), 1)
        order = np.argsort(counts.argmax(axis=1), kind="stable")
        cluster, counts = np.argsort(order)[cluster], counts[order]
        mixes, odds = counts / counts.sum(axis=1, keepdims=True), chances / counts.sum(axis=0) + 1e-300

        distinct, which = np.unique(mixes, axis=0, return_inverse=True)
        shares = np.bincount(which, counts.sum(axis=1)) / len(cluster)
        if len(distinct) > _MIXES:
            distinct = distinct[np.searchsorted(shares.cumsum(), (np.arange(_MIXES) + 0.5) / _MIXES)]
            shares = np.full(_MIXES, 1 / _MIXES)
        dealt = chances
        for _ in range(_SCALINGS):  # the odds are the weighted groups', and would change the groups' sizes
            odds = odds * counts.sum(axis=0) / dealt.sum(axis=0)
            dealt = odds * ((shares / (odds @ distinct.T)) @ distinct)
        tilts = np.divide(chances, dealt, out=np.ones_like(dealt), where=dealt > 0).clip(1e-6)
        strata = 0 if design.stratum is None else len(np.unique(design.stratum))
        return cls(design.weights, cluster, real_group, mixes, odds, tilts, strata / len(mixes))

    def deal(self, rng: np.random.Generator) -> list[Block]:
        """Per group, its rows and their design."""
        clusters, groups = self.mixes.shape
        for tried in range(_TRIES + 1):
            models = self._models(rng) if tried < _TRIES else np.arange(clusters)
            chances = (self.mixes[models[self.cluster]] * self.odds).cumsum(axis=1)
            group = (self._places(rng)[:, None] * chances[:, -1:] >= chances[:, :-1]).sum(axis=1)
            if np.bincount(np.unique(self.cluster * groups + group) % groups, minlength=groups).min() >= 2:
                break
        strata = self._strata(self.mixes[models].argmax(axis=1), rng) if self.strata_per_cluster else None
        return [
            (rows, SurveyDesign(self.weights[rows] * self.tilts[rows, own], self.cluster[rows], strata))
            for own, rows in enumerate(np.flatnonzero(group == own) for own in range(groups))
        ]

    def _models(self, rng: np.random.Generator) -> np.ndarray:
        """(clusters,): whose mix each takes. The shuffled clusters are laid along the real ones, so sizes stay."""
        sizes, order = np.bincount(self.cluster), rng.permutation(len(self.mixes))
        middles = (sizes[order].cumsum() - sizes[order] / 2 + rng.random() * sizes.sum()) % sizes.sum()
        return np.searchsorted(sizes.cumsum(), middles, side="right")[np.argsort(order)]

    def _places(self, rng: np.random.Generator) -> np.ndarray:
        """(rows,), each uniform on 0 to 1: a cluster's rows stand group by group in a circle, which is then turned.

        Neighbours are dealt together, which keeps part of what sets a cluster's groups apart, and all of a couple's.
        """
        sizes = np.bincount(self.cluster)
        order = np.argsort(self.cluster * self.mixes.shape[1] + self.real_group + rng.random(len(self.cluster)))
        ranks = np.empty(len(order))
        ranks[order] = np.arange(len(order))
        return (ranks / sizes[self.cluster] + rng.random(len(sizes))[self.cluster]) % 1

    def _strata(self, leading: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """(clusters,). After the dealing, strata explain nothing. These only take as many df as the real ones."""
        strata, used = np.empty(len(leading), int), 0
        for group in np.unique(leading):
            own = rng.permutation(np.flatnonzero(leading == group))
            count = max(min(round(len(own) * self.strata_per_cluster), len(own) // 2), 1)
            strata[own], used = used + np.arange(len(own)) % count, used + count
        return strata
