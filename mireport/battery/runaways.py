"""Items that keep a deciding model from a proper solution: a runaway loading, or a negative residual variance."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from mireport.battery.faults import ALMOST_NOTHING
from mireport.battery.fits import Fits
from mireport.battery.items import ItemTester
from mireport.battery.methods import METHODS
from mireport.models.fitting import Solution
from mireport.models.parameters import marked

# Σ λ²/θ of the factor's other items, which makes a reliability of .25. Any item can run away where there is no factor.
_LEAST_SIGNAL = 1 / 3


class Runaway(NamedTuple):
    item: str
    factor: str
    groups: tuple[str, ...]


def find_runaways(fits: Fits) -> list[Runaway]:
    """Each factor's worst item, in the first deciding model that has one."""
    found: dict[str, Runaway] = {}
    with suppress(np.linalg.LinAlgError):
        for solution in _deciding_models(fits):
            found = {runaway.factor: runaway for runaway in runaways_in(solution, fits.responses.groups)} | found
    return list(found.values())


def runaways_in(solution: Solution, groups: tuple[str, ...]) -> Iterator[Runaway]:
    """At most one of each factor, as it drags the others' estimates along."""
    scale = solution.model.layout.scale
    shares = solution.objective.residual_shares(solution.theta).reshape(len(groups), -1)
    away = solution.improper_items if solution.converged else shares < ALMOST_NOTHING
    away = away & ~marked((item for item, _ in scale.cross_loadings), len(scale.items))  # the pattern's fault
    for factor, name in enumerate(scale.factors):
        members = list(scale.members(factor))
        signal = np.where(away, 0, 1 / shares - 1)[:, members].sum(axis=1, keepdims=True)
        own = away[:, members] & ((signal > _LEAST_SIGNAL) | (away[:, members].sum(axis=1, keepdims=True) > 1))
        if own.any():
            worst = np.where(own, shares[:, members], np.inf).min(axis=0).argmin()
            yield Runaway(scale.items[members[worst]], name, tuple(np.array(groups, object)[own[:, worst]]))


def _deciding_models(fits: Fits) -> Iterator[Solution]:
    plan = fits.plan
    for part in fits.parts(plan.primary):
        if ladder := fits.ladder(plan.primary, part):
            yield from ladder.solutions[: ladder.method.models.index("scalar") + 1]
    testers = dict.fromkeys(plan.item_decider(fits.scale, factor) for factor in range(len(fits.scale.factors)))
    for method in testers:
        for part in fits.parts(method) if method and METHODS[method].steps else ():
            if method and (ladder := fits.first_order.ladder(method, part)):
                yield ladder.configural
                if anchors := ladder.places(fits.anchor_items or ()):
                    yield ItemTester(ladder).base(anchors)
