"""Each group's difference from the reference with its interval, from the deciding method's own estimates."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from mireport.battery.change import leading_contrasts
from mireport.battery.fits import Fits
from mireport.battery.implied import Contrasts, ItemLines, item_lines
from mireport.battery.ladder import Ladder
from mireport.battery.majorities import Interval, Majorities
from mireport.battery.methods import FULL_INFORMATION
from mireport.battery.pattern_lines import implying_items, pattern_lines
from mireport.models.estimators import Estimator
from mireport.models.fitting import Solution

# The models that leave each item's location free, the one that assumes least first.
_MODELS = "configural", "metric"


class Source(NamedTuple):
    """Where one factor's conclusion comes from."""

    method: str
    ladder: Ladder
    estimator: Estimator
    model: str
    factor: int  # its place in the ladder's scale
    lines: ItemLines
    items: tuple[int, ...]  # those of `lines`, as places in the whole scale

    @property
    def solution(self) -> Solution:
        return self.ladder.solution(self.model)


def source_of(fits: Fits, factor: int) -> Source | None:
    """Equal loadings serve where one runs away in the configural model, as happens with few items or people.

    Where it runs away in all groups, the linear model serves. An improper solution never does, and nothing
    stands in for a loading pattern that the data do not bear.
    """
    plan, scale, items = fits.plan, fits.scale, implying_items(fits.scale, factor)
    if fits.unsound(factor).all() or len(items) < 2 or (scale.side_factors and not fits.base):
        return None
    for method in dict.fromkeys((plan.primary, *[FULL_INFORMATION] * plan.has_base)):
        if method == plan.primary:
            ladder = fits.deciding_ladder(factor)
        else:
            ladder = (fits.alone[factor] if factor < len(fits.alone) else fits).ladder(method)
        for model in _MODELS:
            place = ladder.place_of(scale.traits[factor]) if ladder else 0
            if ladder and ladder.solution(model).usable and not ladder.solution(model).improper_factors[place]:
                estimator = ladder.estimator(plan.deciding(method))
                with suppress(np.linalg.LinAlgError):
                    lines_of = item_lines if ladder.objective.layout.scale.is_simple else pattern_lines
                    lines = lines_of(estimator, ladder.solution(model), place)
                    if lines.estimable:
                        return Source(method, ladder, estimator, model, place, lines, items)
    return None


def reference_intervals(fits: Fits) -> np.ndarray:
    """(traits, focal groups or arms, the fields of `Interval`); NaN for one without estimates."""
    contrasts = leading_contrasts(fits.responses)
    found = np.full((len(fits.scale.traits), len(contrasts.cells), len(Interval._fields)), np.nan)
    for factor in range(len(found)):
        if source := source_of(fits, factor):
            for at, _, lines in source.lines.by_shared_items(contrasts.cells):
                some = Contrasts(*(part[at] for part in contrasts))
                found[factor, at] = np.transpose(Majorities(lines.differences(some)).interval)
            found[factor, fits.unsound(factor)[contrasts.cells].any(axis=1)] = np.nan
    return found
