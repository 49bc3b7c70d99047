"""Alignment of each factor from fits of the configural model, and whose means it makes comparable."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from mireport.battery.fits import Estimate, Fits
from mireport.battery.ladder import fit_statistics
from mireport.battery.run import Battery
from mireport.followup.base_model import has_improper_item
from mireport.models.alignment.cells import Cells
from mireport.models.alignment.solution import Alignment, align
from mireport.models.clusters import Clusters
from mireport.models.estimators import Estimator, block_covariances
from mireport.models.estimators.base import whole_covariance
from mireport.models.fitting import Solution
from mireport.sample.people import variance_df
from mireport.sample.responses import Responses
from mireport.verdicts.comparable import NOT_ALIGNED, Comparability, judge_group, within_guide
from mireport.verdicts.records import Verdicts
from mireport.verdicts.rule import Rule


@dataclass(frozen=True)
class AlignedFactor:
    groups: list[int]  # those with a proper solution of their own, which are the rows of `solution`
    solution: Alignment
    non_invariant_share: float  # of all parameters
    within_guide: bool
    comparability: list[Comparability]  # per group, aligned or not

    @property
    def cells(self) -> dict[Literal["loading", "intercept"], Cells]:
        return {"loading": self.solution.loadings, "intercept": self.solution.intercepts}


def align_factors(
    battery: Battery, rule: Rule, verdicts: Verdicts, group_fits: Sequence[Estimate | None]
) -> dict[int, AlignedFactor | None]:
    """None for a factor that cannot be aligned."""
    # As for the scale's verdict, a misfit that a few residual covariances remove in all groups does not count.
    misfits = [
        verdicts.base_fit != "mended"
        and fit is not None
        and rule.misses(fit_statistics(fit.estimator, [fit.solution])[0]) == 2
        for fit in group_fits
    ]
    return {factor: _align_factor(battery, group_fits, misfits, factor) for factor in range(len(rule.scale.factors))}


def _align_factor(
    battery: Battery, group_fits: Sequence[Estimate | None], misfits: Sequence[bool], factor: int
) -> AlignedFactor | None:
    fits = {group: fit for group, fit in enumerate(group_fits) if fit and not has_improper_item(fit, factor)}
    if len(fits) < 2:
        return None
    groups, estimates, place = list(fits), list(fits.values()), factor
    if len(fits) == len(group_fits) and not battery.fits.alone and (linked := battery.fits.linking_configural(factor)):
        estimates, place = [linked[0]], linked[1]
    elif Clusters(people := [battery.fits.responses.people[group] for group in groups]).linked:
        # Only one fit of them all gives the covariances between the groups.
        responses, plan = battery.fits.responses, battery.plan
        some = Responses.of_people(responses.scale, tuple(responses.groups[group] for group in groups), people, False)
        if not (linked := Fits(plan.summaries(some), plan, some.scale).linking_configural(factor)):
            return None
        estimates, place = [linked[0]], linked[1]
    try:
        solution = align_fits(estimates, battery.fits.responses.sizes[groups], place)
    except np.linalg.LinAlgError:
        return None
    non_invariant = np.array([solution.loadings.non_invariant, solution.intercepts.non_invariant])  # (2, groups, items)
    comparability = [NOT_ALIGNED] * len(group_fits)
    for row, group in enumerate(groups):
        comparability[group] = judge_group(non_invariant, row, solution.ambiguous[row], misfits[group])
    share = float(non_invariant.mean())
    return AlignedFactor(groups, solution, share, within_guide(share), comparability)


def align_fits(fits: Sequence[tuple[Estimator, Solution]], sizes: np.ndarray, factor: int) -> Alignment:
    """Each fit holds the next one or more groups. Raises LinAlgError where they cannot be aligned."""
    layout = fits[0][1].model.layout
    members = layout.scale.members(factor)
    loadings, locations = (layout.columns(kind, members) for kind in ("loading", layout.location))
    slots = layout.positions[0, np.concatenate([loadings, locations])]
    signs = np.repeat([1, layout.location_sign], [len(loadings), len(locations)])
    estimates = np.concatenate([solution.standardised.theta[:, slots] for _, solution in fits]) * signs
    people = [group for _, solution in fits for group in solution.objective.people]
    if Clusters(people).linked:
        ((estimator, solution),) = fits
        covariances = whole_covariance(estimator, solution.standardised)
        covariances = covariances.take(slots, 1).take(slots, 3) * np.outer(signs, signs)[:, None]
    else:
        covariances = np.concatenate([block_covariances(own, solution.standardised) for own, solution in fits])
        covariances = covariances.take(slots, 1).take(slots, 2) * np.outer(signs, signs)
    by_item = [estimates[:, len(loadings) :][:, layout.owner[locations] == item] for item in members]
    return align(
        estimates[:, : len(loadings)], by_item, sizes, covariances, df=np.array([variance_df([own]) for own in people])
    )
