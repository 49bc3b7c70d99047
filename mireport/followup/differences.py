"""Each focal group's mean against the reference group's, observed and under each model."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

import numpy as np

from mireport.battery.fits import Fits
from mireport.battery.methods import FULL_INFORMATION, METHODS
from mireport.battery.partial import Release, fit_partial, fit_second_order
from mireport.followup.everyone import Totals, everyones_differences
from mireport.followup.latent import latent_differences
from mireport.followup.scores import Difference, observed_differences
from mireport.models.estimators import Estimator
from mireport.models.fitting import Solution
from mireport.verdicts.records import Verdicts
from mireport.verdicts.sizes import excludes_zero

Basis = Literal["observed", "scalar", "strict", "partial", "full-information"]


class GroupDifference(NamedTuple):
    factor: int
    group: int
    basis: Basis
    estimate: Difference
    excludes_zero: bool | None  # of d's interval


def group_differences(
    fits: Fits, verdicts: Verdicts, partial: Mapping[int | None, Solution], totals: Sequence[Totals]
) -> list[GroupDifference]:
    # Beside a partial model the scalar one is of the same method, so that only the releases set them apart.
    name = fits.plan.linking if partial else fits.plan.primary
    method, found = METHODS[name], []
    for factor in range(len(fits.scale.traits)):
        observed = everyones_differences(totals[factor]) or observed_differences(fits.responses, factor)
        found += _by_group(factor, "observed", observed)
        if ladder := fits.ladder(name, None if method.joint else factor):
            scalar = ladder.solution(method.on(fits.scale, factor).means_model)
            found += _latent(fits, factor, "scalar", ladder.estimator(fits.plan.deciding(name)), scalar)
        if verdicts.scales[factor].level == "strict" and (ladder := fits.deciding_ladder(factor)):
            deciding = ladder.estimator(fits.plan.deciding(fits.plan.primary))
            found += _latent(fits, factor, "strict", deciding, ladder.solution("strict"))
        if (solution := partial.get(fits.linking_part(factor))) and (linking := fits.linking(factor)):
            if factor in fits.scale.higher:
                solution = fit_second_order(linking.ladder, factor, verdicts.releases)[-1]
            found += _latent(fits, factor, "partial", linking.estimator, solution)
    return found


def full_information_change(fits: Fits, releases: Sequence[Release]) -> list[GroupDifference]:
    """For every factor: dropout that depends on one of them also selects on the others. Empty if the model fails."""
    if not (ladder := fits.ladder(FULL_INFORMATION)):
        return []
    estimator, found = ladder.estimator(fits.plan.deciding(FULL_INFORMATION)), []
    try:
        solution = fit_partial(ladder, ladder.items, releases).scalar
        for factor in range(len(fits.scale.factors)):
            found += _latent(fits, factor, "full-information", estimator, solution)
        for higher in fits.scale.higher:
            found += _latent(
                fits, higher, "full-information", estimator, fit_second_order(ladder, higher, releases)[-1]
            )
    except np.linalg.LinAlgError:
        return []
    return found


def _latent(fits: Fits, factor: int, basis: Basis, estimator: Estimator, solution: Solution) -> list[GroupDifference]:
    scale, unsound = solution.model.layout.scale, fits.unsound(factor)
    place = scale.traits.index(fits.scale.traits[factor])
    sound = scale.is_simple or (solution.usable and not solution.improper_factors[place] and not unsound[0])
    if not (solution.converged and sound):
        return []
    found = latent_differences(estimator, solution, place, fits.responses.sizes)
    return [difference for difference in _by_group(factor, basis, found) if not unsound[difference.group]]


def _by_group(factor: int, basis: Basis, estimates: Sequence[Difference]) -> list[GroupDifference]:
    return [
        GroupDifference(factor, group, basis, estimate, excludes_zero(estimate.d_low, estimate.d_high))
        for group, estimate in enumerate(estimates, start=1)
    ]
