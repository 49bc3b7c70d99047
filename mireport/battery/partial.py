"""Partial invariance: one factor's steps with some items' parameters left free."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from mireport.battery.ladder import Ladder, climb
from mireport.battery.restrictions import hold, hold_factor_intercepts, hold_paths
from mireport.battery.statistics import OfTest, is_improper
from mireport.models.estimators import Estimator
from mireport.models.fitting import Solution
from mireport.models.identification import tested_items
from mireport.models.parameters import Model
from mireport.sample.responses import Scale

Source = Literal["declared", "flagged", "search"]


class Judge(NamedTuple):
    rejects: Callable[[np.ndarray], np.ndarray]  # from tests to 1, 0, or NaN for one that failed
    with_fits: bool  # the tests need their changes in fit indices


class Suspect(NamedTuple):
    item: int
    loading: bool  # else its thresholds or intercept


class EqualItems(NamedTuple):
    """How many of a factor's items are held equal."""

    loadings: int
    locations: int  # with their loadings


class PartialModels(NamedTuple):
    metric: Solution
    scalar: Solution

    @property
    def usable_scalar(self) -> Solution | None:
        return self.scalar if self.scalar.usable else None


@dataclass(frozen=True)
class Release:
    item: int
    loading: bool  # else its thresholds or intercept
    source: Source


@dataclass(frozen=True)
class PartialSteps:
    releases: tuple[Release, ...]
    tests: np.ndarray  # (loadings / locations, OfTest)
    rejected: np.ndarray  # per test: 1, 0, or NaN if it failed
    equal_items: EqualItems

    @property
    def frees_loadings(self) -> bool:
        return any(release.loading for release in self.releases)


def fit_partial(ladder: Ladder, items: Iterable[int], releases: Sequence[Release]) -> PartialModels:
    """The partial metric and the partial scalar model that constrain these items."""
    return PartialModels(*ladder.fit(_partial_models(ladder, items, releases)))


def fit_second_order(ladder: Ladder, higher: int, releases: Sequence[Release]) -> list[Solution]:
    """The partial metric, metric-2, scalar and scalar-2 models of a second-order factor."""
    metric, scalar = _partial_models(ladder, tested_items(ladder.objective.layout.scale, higher), releases)
    scalar = hold_paths(scalar, [higher])
    return ladder.fit([metric, hold_paths(metric, [higher]), scalar, hold_factor_intercepts(scalar, [higher])])


def _partial_models(ladder: Ladder, items: Iterable[int], releases: Sequence[Release]) -> tuple[Model, Model]:
    items = set(items)
    loadings = items - {release.item for release in releases if release.loading}
    locations = items - {release.item for release in releases if not release.loading}
    metric = hold(ladder.objective.layout.configural, loadings=ladder.places(loadings))
    return metric, hold(metric, locations=ladder.places(locations))


def partial_steps(
    ladder: Ladder,
    estimator: Estimator,
    scale: Scale,
    trait: int,
    releases: Sequence[Release],
    judge: Judge,
) -> PartialSteps:
    """The other factors are left free. A second-order factor's two steps are its own, on top of those under it."""
    place, members = ladder.place_of(scale.traits[trait]), scale.members(trait)
    if trait in scale.higher:
        tests = climb(estimator, fit_second_order(ladder, trait, releases), judge.with_fits, place).tests[::2]
    else:
        models = fit_partial(ladder, tested_items(scale, trait), releases)
        tests = climb(estimator, [ladder.configural, *models], judge.with_fits, place).tests
    equal = EqualItems(
        loadings=len({*members} - {release.item for release in releases if release.loading}),
        locations=len({*members} - {release.item for release in releases}),
    )
    return PartialSteps(tuple(releases), tests, judge.rejects(tests), equal)


def search_partial(
    ladder: Ladder,
    estimator: Estimator,
    scale: Scale,
    trait: int,
    flagged: Sequence[Suspect],
    suspects: Sequence[Suspect],
    judge: Judge,
) -> PartialSteps | None:
    """Free the flagged parameters, then suspects in turn until the steps hold.

    Without a flagged one there is no search: freeing items on weaker evidence alone can make a difference out of noise.
    A majority of the items stays equal, and a suspect is passed over if its model fails or its own step holds.
    """
    if not flagged:
        return None
    releases: tuple[Release, ...] = ()
    for item, loading in flagged:
        releases = _with(releases, item, loading, "flagged")
    best = partial_steps(ladder, estimator, scale, trait, releases, judge)
    for item, loading in suspects:
        if (best.rejected[0 if loading else 1 :] == 0).all():  # a free loading takes its location along
            continue
        wider = _with(best.releases, item, loading, "search")
        members = {*scale.members(scale.factor_of[item])}
        if len(members & {release.item for release in wider}) < len(members) / 2 and wider != best.releases:
            tried = partial_steps(ladder, estimator, scale, trait, wider, judge)
            tested = tried.tests[tried.tests[:, OfTest.DF] > 0]
            if not (np.isnan(tested[:, OfTest.STATISTIC]) | is_improper(tested)).any():
                best = tried
    return best


def _with(releases: tuple[Release, ...], item: int, loading: bool, source: Source) -> tuple[Release, ...]:
    """A free loading takes its location along: held equal alone, that would depend on which group is the reference."""
    present = {(release.item, release.loading) for release in releases}
    kinds = (True, False) if loading else (False,)
    return releases + tuple(Release(item, kind, source) for kind in kinds if (item, kind) not in present)
