"""Partial invariance: one factor's steps with some items' parameters left free."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from mireport.battery.ladder import Ladder, climb
from mireport.battery.methods import hold
from mireport.battery.statistics import OfTest
from mireport.models.estimators import Estimator
from mireport.models.fitting import Solution


@dataclass(frozen=True)
class Release:
    item: int
    loading: bool  # else its thresholds or intercept
    source: str  # declared, flagged or search


@dataclass(frozen=True)
class PartialSteps:
    releases: tuple[Release, ...]
    tests: np.ndarray  # (loadings / locations, OfTest)
    rejected: np.ndarray  # per test: 1, 0, or NaN if it failed
    equal_items: tuple[int, int]  # with equal loadings; with equal loadings and locations


def fit_partial(ladder: Ladder, items: Iterable[int], releases: Sequence[Release]) -> list[Solution]:
    """The partial metric and the partial scalar model that constrain these items."""
    items = set(items)
    loadings, locations = (items - {own.item for own in releases if own.loading == kind} for kind in (True, False))
    metric = hold(ladder.objective.layout.configural, loadings=loadings)
    return ladder.fit([metric, hold(metric, locations=locations)])


def partial_steps(
    ladder: Ladder,
    estimator: Estimator,
    members: Sequence[int],
    releases: Sequence[Release],
    rejects: Callable[[np.ndarray], np.ndarray],
) -> PartialSteps:
    """The other factors are left free."""
    tests = climb(estimator, [ladder.solutions[0], *fit_partial(ladder, members, releases)])[1]
    equal = len(members) - sum(own.loading for own in releases), len(members) - len({own.item for own in releases})
    return PartialSteps(tuple(releases), tests, rejects(tests), equal)


def search_partial(
    ladder: Ladder,
    estimator: Estimator,
    members: Sequence[int],
    flagged: Sequence[tuple[int, bool]],
    suspects: Sequence[tuple[int, bool]],
    rejects: Callable[[np.ndarray], np.ndarray],
) -> PartialSteps | None:
    """Free the flagged (item, loading) pairs, then suspects in turn until the steps hold.

    A majority of the items stays equal, and a suspect whose model fails is passed over.
    """
    releases: tuple[Release, ...] = ()
    for item, loading in flagged:
        releases = _with(releases, item, loading, "flagged")
    best = partial_steps(ladder, estimator, members, releases, rejects) if releases else None
    for item, loading in suspects:
        if best and (best.rejected == 0).all():
            break
        wider = _with(best.releases if best else (), item, loading, "search")
        if len({own.item for own in wider}) < len(members) / 2 and (not best or wider != best.releases):
            tried = partial_steps(ladder, estimator, members, wider, rejects)
            if not np.isnan(tried.tests[tried.tests[:, OfTest.DF] > 0, OfTest.STATISTIC]).any():
                best = tried
    return best


def _with(releases: tuple[Release, ...], item: int, loading: bool, source: str) -> tuple[Release, ...]:
    """A free loading takes its location along: held equal alone, that would depend on which group is the reference."""
    present = {(own.item, own.loading) for own in releases}
    kinds = (True, False) if loading else (False,)
    return releases + tuple(Release(item, kind, source) for kind in kinds if (item, kind) not in present)
