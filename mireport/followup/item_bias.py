"""How far each item departs from the typical one, and what unequal loadings could do to associations."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from mireport.battery.implied import Contrasts, ItemLines
from mireport.battery.majorities import Majorities
from mireport.followup.effects import length_interval
from mireport.models.polychoric import normal_density
from mireport.verdicts.codes import Relevance
from mireport.verdicts.conclusions import relevance


class ItemBias(NamedTuple):
    d: float  # the difference that it implies
    low: float
    high: float
    effect: float  # in the item's own SD: dMACS to first order, with the median item as the link
    effect_low: float
    effect_high: float
    relevance: Relevance


def item_biases(
    lines: ItemLines, pairs: Contrasts, differences: Majorities, angles: Majorities, dmacs: np.ndarray, margin: float
) -> list[list[ItemBias]]:
    """By pair and item. `dmacs` (pairs, items) is by the anchors: an effect that they contradict is not shown."""
    per_sd = np.abs(lines.standardised_loadings(pairs)) * _score_slopes(lines)
    per_angle = 2 / np.sin(2 * angles.interval.estimate[:, None])  # the slope of log tan
    (shifts, shift_variances), (turns, turn_variances) = differences.departures, angles.departures
    parts = per_sd * np.array([shifts, turns * per_angle])
    variances = per_sd**2 * np.array([shift_variances, turn_variances * per_angle**2])
    effect = np.hypot(*parts)
    along = np.average(variances, axis=0, weights=parts**2 + np.finfo(float).tiny)
    low, high = length_interval(effect, along, variances.sum(axis=0), differences.quantile[..., None])
    shown = relevance(np.fmin(low, dmacs), np.fmax(high, dmacs), margin)

    values, covariance, _ = differences.implied
    reach = differences.quantile[..., None] * np.sqrt(np.diagonal(covariance, axis1=1, axis2=2))
    columns = [column.tolist() for column in (values, values - reach, values + reach, effect, low, high, shown)]
    return [[ItemBias(*item) for item in zip(*pair, strict=True)] for pair in zip(*columns, strict=True)]


def association_limits(lines: ItemLines, pairs: Contrasts, angles: Majorities) -> tuple[np.ndarray, np.ndarray]:
    """Per pair, the largest share by which a minority's loadings could change a ratio of slopes, and of correlations.

    A slope changes with the trait's unit. A total's correlation changes with the root of its reliability ω, whose
    elasticity in the loadings is 1 − ω.
    """
    limits = angles.equal + angles.bias_limits
    ratios = np.tan(np.where((limits > 0) & (limits < np.pi / 2), limits, np.nan)) / np.tan(angles.equal)
    log_change = np.abs(np.log(ratios)).max(axis=0)
    loadings = np.abs(lines.standardised_loadings(pairs))
    error = np.maximum(1 - loadings**2, 0).sum(axis=1)
    return np.expm1(log_change), np.expm1(log_change * error / (loadings.sum(axis=1) ** 2 + error))


def _score_slopes(lines: ItemLines) -> np.ndarray:
    """(items,): the correlation of each item's equally spaced scores with its latent response."""
    slopes = np.ones(lines.loadings.shape[1])
    for item, thresholds in enumerate(lines.thresholds):
        standardised = np.mean(thresholds / lines.response_sds[:, [item]], axis=0)
        below = ndtr(standardised)
        variance = (np.minimum.outer(below, below) - np.outer(below, below)).sum()
        slopes[item] = normal_density(standardised).sum() / np.sqrt(variance)
    return slopes
