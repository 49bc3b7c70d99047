"""Each group's difference from the reference with its interval, from the deciding method's own estimates."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from mireport.battery.fits import Fits
from mireport.battery.implied import Contrasts, ItemLines, item_lines
from mireport.battery.ladder import Ladder
from mireport.battery.majorities import Interval, Majorities
from mireport.battery.methods import FULL_INFORMATION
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

    @property
    def solution(self) -> Solution:
        return self.ladder.solution(self.model)


def source_of(fits: Fits, factor: int) -> Source | None:
    """Equal loadings serve where one runs away in the configural model, as happens with few items or people.

    Where it runs away in all groups, the linear model serves. An improper solution never does.
    """
    plan = fits.plan
    for method in dict.fromkeys((plan.primary, FULL_INFORMATION)):
        if method == plan.primary:
            ladder = fits.deciding_ladder(factor)
        else:
            ladder = (fits.alone[factor] if fits.alone else fits).ladder(method)
        for model in _MODELS:
            place = ladder.objective.layout.scale.factors.index(fits.scale.factors[factor]) if ladder else 0
            if ladder and ladder.solution(model).usable and not ladder.solution(model).improper_factors[place]:
                estimator = ladder.estimator(plan.deciding(method))
                with suppress(np.linalg.LinAlgError):
                    lines = item_lines(estimator, ladder.solution(model), place)
                    if (np.einsum("ccjjpp->cjp", lines.covariance) > 0).all():
                        return Source(method, ladder, estimator, model, place, lines)
    return None


def reference_intervals(fits: Fits) -> np.ndarray:
    """(factors, focal groups, the fields of `Interval`); NaN for a factor without estimates."""
    contrasts = Contrasts.with_reference(fits.responses.sizes)
    found = np.full((len(fits.scale.factors), len(contrasts.cells), len(Interval._fields)), np.nan)
    for factor in range(len(found)):
        if source := source_of(fits, factor):
            found[factor] = np.transpose(Majorities(source.lines.differences(contrasts)).interval)
    return found
