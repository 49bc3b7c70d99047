"""The difference that a set of anchors implies: the declared set, or each of those that the data cannot tell apart."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from mireport.battery.anchors import rival_majorities
from mireport.battery.conclusion import Source
from mireport.battery.fits import Fits
from mireport.battery.restrictions import hold, hold_factor_intercepts, hold_paths
from mireport.followup.latent import latent_differences
from mireport.followup.scores import Difference
from mireport.models.identification import tested_items
from mireport.verdicts.records import Verdicts

_MOST_RIVALS = 2


class AnchorSet(NamedTuple):
    items: tuple[int, ...]  # places in the whole scale
    differences: list[Difference]  # per focal group, with only these items equal


def declared_set(fits: Fits, source: Source, factor: int) -> AnchorSet | None:
    declared = [item for item in fits.plan.anchors or () if item in tested_items(fits.scale, factor)]
    return _with_differences(fits, source, declared) if declared else None


def rival_sets(fits: Fits, verdicts: Verdicts, source: Source, factor: int) -> list[AnchorSet]:
    """The anchors that were used, then the best majorities that would clear items left undecided; or none."""
    if fits.scale.cross_loadings or factor in fits.scale.higher:  # their anchors are not one factor's majorities
        return []
    members = np.array(fits.scale.members(factor))
    disputed = np.array([verdicts.items[item].cause in ("rival-anchors", "most-flagged") for item in members])
    if not (disputed.any() and fits.anchors and (linked := fits.linking_configural(factor))):
        return []
    base, place = linked
    sets = [fits.anchors.anchor[members]]
    for rival in rival_majorities(*base, place):
        if (rival & disputed & ~np.any(sets, axis=0)).any() and len(sets) <= _MOST_RIVALS:
            sets.append(rival)
    return [_with_differences(fits, source, members[items].tolist()) for items in sets] if len(sets) > 1 else []


def _with_differences(fits: Fits, source: Source, items: Sequence[int]) -> AnchorSet:
    layout, differences = source.ladder.objective.layout, [Difference()] * (len(fits.responses.groups) - 1)
    places = [layout.scale.items.index(fits.scale.items[item]) for item in items]
    with suppress(np.linalg.LinAlgError):
        model, higher = hold(layout.configural, places, places), {source.factor} & {*layout.scale.higher}
        (solution,) = source.ladder.fit(
            [hold_factor_intercepts(hold_paths(model, higher), higher) if higher else model]
        )
        if solution.usable and not solution.improper_factors[source.factor]:
            differences = latent_differences(source.estimator, solution, source.factor, fits.responses.sizes)
    return AnchorSet(tuple(sorted(items)), differences)
