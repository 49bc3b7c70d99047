"""People: rows of answers that keep their weight, cluster and stratum through every selection."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

Rows = np.ndarray | slice  # places, a mask or a slice


@dataclass(frozen=True)
class SurveyDesign:
    """How people were sampled. Clusters are numbered from 0 over all groups and waves, as they may span them."""

    weights: np.ndarray  # (people,)
    cluster: np.ndarray | None = None  # (people,); None if people were drawn one by one, without strata
    # (all the survey's clusters,). No selection shortens it: a subpopulation's variance rests on the whole design.
    stratum_of_cluster: np.ndarray | None = None

    def __post_init__(self) -> None:
        if self.cluster is None and self.stratum_of_cluster is not None:
            raise ValueError("strata need clusters; without any, each person is one")
        if self.cluster is not None and self.cluster.shape != self.weights.shape:
            raise ValueError("each person needs a weight and a cluster")

    @property
    def stratum(self) -> np.ndarray | None:
        """(people,)."""
        return None if self.stratum_of_cluster is None else self.stratum_of_cluster[self.cluster]

    @property
    def sort_keys(self) -> tuple[np.ndarray, ...]:
        """For an order of the people that the file's own does not affect."""
        return (self.weights,) if self.cluster is None else (self.weights, self.cluster)

    def take(self, rows: Rows) -> "SurveyDesign":
        return replace(self, weights=self.weights[rows], cluster=None if self.cluster is None else self.cluster[rows])


@dataclass(frozen=True)
class People:
    """`take` is the only way to select, sort or regroup them."""

    answers: np.ndarray  # (people, items); NaN for no answer, or among category codes -1
    design: SurveyDesign | None = None  # None: independent, and of equal weight

    def __post_init__(self) -> None:
        if self.design and len(self.design.weights) != len(self.answers):
            raise ValueError(f"{len(self.answers)} rows of answers have a design of {len(self.design.weights)} people")

    def __len__(self) -> int:
        return len(self.answers)

    @property
    def weights(self) -> np.ndarray:
        """With a mean of 1 among these people."""
        return self.design.weights / self.design.weights.mean() if self.design and len(self) else np.ones(len(self))

    @property
    def unclustered(self) -> "People":
        """With their weights, but as if drawn one by one."""
        return People(self.answers, self.design and SurveyDesign(self.design.weights))

    @property
    def answering(self) -> np.ndarray:
        """(people,): whether each gave any answer."""
        given = self.answers >= 0 if self.answers.dtype.kind == "i" else ~np.isnan(self.answers)
        return np.asarray(given.any(axis=1))

    def take(self, rows: Rows) -> "People":
        return People(self.answers[rows], self.design.take(rows) if self.design else None)

    def with_answers(self, answers: np.ndarray) -> "People":
        """The same people in the same order: recoded, or with other items."""
        return People(answers, self.design)

    def of_items(self, items: Sequence[int]) -> "People":
        return self.with_answers(self.answers[:, list(items)])

    @classmethod
    def together(cls, groups: Sequence["People"]) -> "People":
        """Groups of one survey, one after the other."""
        answers, designs = np.concatenate([group.answers for group in groups]), [group.design for group in groups]
        if not (present := [design for design in designs if design]):
            return cls(answers)
        clusters = [design.cluster for design in present if design.cluster is not None]
        weights = np.concatenate([design.weights for design in present])
        return cls(
            answers, replace(present[0], weights=weights, cluster=np.concatenate(clusters) if clusters else None)
        )


def variance_df(groups: Sequence[People]) -> float:
    """The df of a design-based variance that rests on these groups; infinite without clusters.

    It is their clusters less their strata, or fewer where one group lies in few clusters and so has most of the
    variance (Satterthwaite, 1946).
    """
    designs = [group.design for group in groups if group.design]
    held = [np.unique(design.cluster) for design in designs if design.cluster is not None]
    if not held:
        return np.inf
    strata = designs[0].stratum_of_cluster

    def df_of(clusters: np.ndarray) -> int:
        if strata is None:
            return max(len(clusters) - 1, 1)
        sizes = np.bincount(strata)
        by_stratum = np.minimum(np.bincount(strata[clusters], minlength=len(sizes)), sizes - 1)
        return max(min(int(by_stratum.sum()), len(clusters) - 1), 1)

    variances, own = np.array([(1 / len(clusters), df_of(clusters)) for clusters in held]).T
    return float(min(df_of(np.unique(np.concatenate(held))), variances.sum() ** 2 / (variances**2 / own).sum()))


def leverage_factor(groups: Sequence[People]) -> float:
    """By how much a variance between unequal clusters, without strata, falls short after the factor C / (C - 1).

    A cluster with the share h of its group's weight draws the estimate toward itself, which 1 / (1 - h) makes up for
    (Bell & McCaffrey, 2002). With equal clusters the two agree.
    """
    needed = given = 0.0
    for group in groups:
        if group.design is None or group.design.cluster is None or group.design.stratum_of_cluster is not None:
            return 1.0
        shares = np.bincount(group.design.cluster, group.weights) / len(group)
        count = int(np.count_nonzero(shares))
        needed += float(np.sum(shares**2 / np.maximum(1 - shares, 0.01)))
        given += float(shares @ shares) * count / max(count - 1, 1)
    return needed / given
