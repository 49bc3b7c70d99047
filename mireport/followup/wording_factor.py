"""Whether the base model's misfit follows the reverse-keyed items, so that a factor for their wording would mend it."""

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mireport.battery.faults import find_faults
from mireport.battery.fits import Fits
from mireport.battery.ladder import fit_statistics
from mireport.battery.methods import METHODS
from mireport.battery.run import Battery
from mireport.battery.statistics import OfFit, p_values
from mireport.models.derived import Cells
from mireport.models.fitting import fit_models
from mireport.models.identification import unidentified_factors
from mireport.models.parameters import marked
from mireport.sample.responses import Scale
from mireport.spec.pattern import FEWEST_ITEMS

_CLOSE_FIT = 0.05  # RMSEA (Browne & Cudeck, 1993)
_LEAST_GAIN = 0.2  # of the misfit per df, which is RMSEA²
_SHUFFLES, _MOST_BETTER = 200, 0.05  # other sets of as many items, and the share that the residuals may follow more


class WordingFactor(NamedTuple):
    items: tuple[int, ...]
    fit: np.ndarray  # (OfFit,): of the configural model with it


def better_with_wording_factor(battery: Battery, reverse: Collection[str], alpha: float) -> WordingFactor | None:
    """None unless it removes much of the misfit, with a sound solution in which these items all load one way."""
    declared, scale = battery.statistics.base_fit, battery.scale
    if not (p_values(declared) < alpha and declared[OfFit.RMSEA] > _CLOSE_FIT) or scale.side_factors:
        return None
    items, factor = _against_the_key(scale, reverse), len(scale.latents)
    scale = replace(
        scale,
        cross_loadings=scale.cross_loadings + tuple((item, factor) for item in items),
        side_factors=("",),
        orthogonal=scale.orthogonal | {factor},
    )
    if len(items) < FEWEST_ITEMS or not _residuals_follow(battery.fits, items) or unidentified_factors(scale):
        return None
    try:
        return _fitted(battery.fits, scale, items, declared[OfFit.RMSEA] * np.sqrt(1 - _LEAST_GAIN))
    except np.linalg.LinAlgError:
        return None


def _against_the_key(scale: Scale, reverse: Collection[str]) -> tuple[int, ...]:
    """Reversed or turned, but not both; of the factors that have items of either kind."""
    keyed = {item for item, name in enumerate(scale.items) if (name in reverse) != (item in scale.turned)}
    return tuple(item for item in sorted(keyed) if not {*scale.members(scale.factor_of[item])} <= keyed)


def _residuals_follow(fits: Fits, items: tuple[int, ...]) -> bool:
    """Whether they part these items from the rest more than they do nearly any other set, factor by factor as large."""
    assert fits.base
    scale, rng = fits.scale, np.random.default_rng(0)
    by_wave = fits.base.estimator.residual_correlations(fits.base.solution)
    by_wave = by_wave.reshape(len(by_wave), *(fits.base.solution.model.layout.waves, len(scale.items)) * 2)
    residuals = np.einsum("bwiwj->ij", np.nan_to_num(by_wave))
    sets = np.tile(marked(items, len(scale.items)).astype(float), (1 + _SHUFFLES, 1))
    for factor in range(len(scale.factors)):
        members = sorted(scale.members(factor), key=scale.items.__getitem__)
        sets[1:, members] = rng.permuted(sets[1:, members], axis=1)
        sets[:, members] -= sets[0, members].mean()
    parted = np.vecdot(sets @ residuals, sets)
    return bool(np.mean(parted[1:] > parted[0] + 1e-9) <= _MOST_BETTER)


def _fitted(fits: Fits, scale: Scale, items: tuple[int, ...], highest_rmsea: float) -> WordingFactor | None:
    plan, method = fits.plan, METHODS[fits.plan.structural]
    objective, start = method.problem(fits.summaries.of_scale(scale), scale)
    (solution,) = fit_models(objective, [objective.layout.configural], start)
    estimator = method.estimator(plan.deciding(plan.structural), objective)
    if not (solution.usable and solution.proper):
        return None
    fit = fit_statistics(estimator, [solution])[0]
    loadings = Cells.of(objective.layout, solution.standardised.theta).standardised[:, items, -1].mean(axis=0)
    one_way = (loadings * scale.signs[list(items)] > 0).all()
    if fit[OfFit.RMSEA] < highest_rmsea and one_way and not find_faults(estimator, solution):
        return WordingFactor(items, fit)
    return None
