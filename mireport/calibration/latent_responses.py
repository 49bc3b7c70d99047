"""What each row's answers say of its latent responses and traits, under one model that knows nothing of groups.

A row holds one person's answers in all waves; between groups there is one wave.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import log_ndtr

from mireport.models.parameters import Layout
from mireport.models.structure import Structure

_SWEEPS = 6  # of expectation propagation; further ones move a trait score by under 0.002
_DAMPING = 0.8
_EXACT = 1e8  # the precision of a continuous answer, in units of its item's
_FAR = 12.0  # SDs: the outer bound of the first and the last category
_ELEMENTS = 2_000_000  # of the rows' covariance matrices held at a time


@dataclass(frozen=True)
class ResponseModel:
    """Normal latent responses y = ν + Λη + ε, the same in every group and in every wave."""

    loadings: np.ndarray  # (items, factors)
    means: np.ndarray  # (items,): of everyone
    latent: np.ndarray  # (waves x factors, the same): everyone's covariances, those between the groups included
    residual: np.ndarray  # (waves x items, the same)
    thresholds: tuple[np.ndarray, ...] | None  # per item; None for continuous items
    within_sds: np.ndarray  # (items,): in the average group
    standardised: np.ndarray  # (items,): each item's loading there, with its sign

    @classmethod
    def of(cls, layout: Layout, theta: np.ndarray, sizes: np.ndarray) -> "ResponseModel":
        """From estimates in which the groups share the items' loadings and locations.

        What a second-order factor leaves of those under it joins the residuals. The groups are then alike in it, as
        the second-order steps need.
        """
        structure, items, factors = Structure(layout, theta), len(layout.scale.items), len(layout.scale.latents)
        loadings, shares = structure.loading_matrix[0, :items, :factors], sizes / sizes.sum()
        by_block = shares.reshape(layout.blocks, -1).sum(axis=1) if layout.blocks > 1 else None
        within = _same_in_every_wave(np.average(structure.latent, 0, by_block), layout.waves)
        residual = np.average(structure.covariances - structure.common_covariances, 0, by_block)
        residual = _same_in_every_wave(residual, layout.waves)
        unique = np.diag(residual)[:items]
        common = np.maximum(np.vecdot(loadings @ within[:factors, :factors], loadings), 1e-4 * unique)
        variances = common + np.maximum(unique, 0.01 * common)

        signs, top = loadings[range(items), layout.scale.factor_of], np.ones(factors, bool)
        top[[lower for lower, _ in layout.scale.paths]] = False
        if not top.all():
            kept = np.tile(top, layout.waves)
            disturbances = structure.effects @ (structure.psi * np.outer(~kept, ~kept)) @ structure.effects.mT
            residual += _same_in_every_wave(np.average(disturbances, 0, by_block), layout.waves)
            loadings, within = structure.effects[0, :items, :factors][:, top], within[np.ix_(kept, kept)]

        gaps = (layout.by_group(theta, "mean") - shares @ layout.by_group(theta, "mean"))[:, top]  # (groups, factors)
        between = np.kron(np.eye(layout.waves), gaps.T * shares @ gaps)
        sds = np.tile(np.sqrt(variances), layout.waves)
        ordinal = layout.location == "threshold"
        return cls(
            loadings=loadings,
            means=shares @ structure.means.reshape(len(shares), items),
            latent=_definite(within + between, np.sqrt(np.abs(np.diag(within + between))) + 1e-6),
            residual=_definite(residual, sds),
            thresholds=tuple(layout.by_group(theta, "threshold", [j])[0] for j in range(items)) if ordinal else None,
            within_sds=np.sqrt(variances),
            standardised=np.copysign(np.sqrt(common / variances), signs),
        )


class Posterior(NamedTuple):
    """Given each row's answers."""

    traits: np.ndarray  # (rows, waves, factors): expected, from everyone's mean
    trait_variances: np.ndarray
    responses: np.ndarray  # (rows, waves, items): expected, from the item's mean
    response_variances: np.ndarray
    # The normal distribution of a latent response given the row's other answers, which its own answer truncates.
    cavity_means: np.ndarray
    cavity_sds: np.ndarray


def category_bounds(thresholds: Sequence[np.ndarray], codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The ends of each answer's category. `codes` (..., items) are -1 for no answer, whose category is everything."""
    low, high = np.empty((2, *codes.shape))
    for item, cuts in enumerate(thresholds):
        low[..., item] = np.concatenate([[-np.inf], cuts, [-np.inf]])[codes[..., item]]
        high[..., item] = np.concatenate([cuts, [np.inf, np.inf]])[codes[..., item]]
    return low, high


def posterior(model: ResponseModel, answers: np.ndarray) -> Posterior:
    """`answers` (rows, waves, items) are categories, -1 for none, or else continuous answers, NaN for none."""
    variables = answers[0].size
    parts = np.array_split(answers, 1 + len(answers) * variables**2 // _ELEMENTS)
    return Posterior(*map(np.concatenate, zip(*(_posterior(model, part) for part in parts), strict=True)))


def _posterior(model: ResponseModel, answers: np.ndarray) -> Posterior:
    """By expectation propagation (Minka, 2001): each answer stands in as a normal observation of its response."""
    rows, waves, _ = answers.shape
    with_traits = model.latent @ np.kron(np.eye(waves), model.loadings).T  # Cov(η, y)
    covariance = np.kron(np.eye(waves), model.loadings) @ with_traits + model.residual
    prior, unit = np.linalg.inv(covariance), np.eye(len(covariance))

    def update(precisions: np.ndarray, shifts: np.ndarray) -> tuple[np.ndarray, ...]:
        """From the stand-ins' precisions and precision-weighted values, both (rows, variables)."""
        covariances = np.linalg.inv(prior + precisions[:, :, None] * unit)
        means, variances = (covariances @ shifts[:, :, None])[..., 0], np.einsum("rvv->rv", covariances)
        cavity_variances = 1 / np.maximum(1 / variances - precisions, 1 / np.diag(covariance))
        return covariances, means, variances, (means / variances - shifts) * cavity_variances, cavity_variances

    if model.thresholds is None:
        centred = (answers - model.means).reshape(rows, -1)
        precisions = np.where(np.isnan(centred), 0, _EXACT / np.diag(covariance))
        shifts = precisions * np.nan_to_num(centred)
    else:
        low, high = ((end - model.means).reshape(rows, -1) for end in category_bounds(model.thresholds, answers))
        precisions, shifts = np.zeros((2, *low.shape))
        cavity_means, cavity_variances = np.zeros(low.shape), np.diag(covariance)
        for sweep in range(_SWEEPS):
            if sweep:
                cavity_means, cavity_variances = update(precisions, shifts)[3:]
            means, variances = _truncated_moments(cavity_means, cavity_variances, low, high)
            precisions += _DAMPING * (np.maximum(1 / variances - 1 / cavity_variances, 0) - precisions)
            shifts += _DAMPING * (means / variances - cavity_means / cavity_variances - shifts)

    covariances, means, variances, cavity_means, cavity_variances = update(precisions, shifts)
    weights = with_traits @ prior  # of the regression of the traits on the latent responses
    trait_variances = np.diag(model.latent - weights @ with_traits.T) + np.vecdot(weights @ covariances, weights)
    columns = means @ weights.T, trait_variances, means, variances, cavity_means, np.sqrt(cavity_variances)
    return Posterior(*(column.reshape(rows, waves, -1) for column in columns))


def _truncated_moments(
    means: np.ndarray, variances: np.ndarray, low: np.ndarray, high: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The mean and variance of a normal variable between two bounds."""
    sds = np.sqrt(variances)
    side, a, b = standard_interval(means, sds, low, high)
    log_mass = log_ndtr(b) + np.log(-np.expm1(log_ndtr(a) - log_ndtr(b)))
    at_a, at_b = (np.exp(-(end**2) / 2 - log_mass) / np.sqrt(2 * np.pi) for end in (a, b))
    shift = at_a - at_b
    return means + side * sds * shift, variances * np.clip(1 + a * at_a - b * at_b - shift**2, 1e-6, 1)


def standard_interval(
    means: np.ndarray, sds: np.ndarray, low: np.ndarray, high: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The bounds as finite z values, mirrored where the side is -1: Φ is accurate in the lower tail only."""
    a, b = (low - means) / sds, (high - means) / sds
    side = np.where(a > -b, -1.0, 1.0)
    a, b = np.minimum(side * a, side * b), np.minimum(np.maximum(side * a, side * b), _FAR)
    return side, np.clip(a, np.minimum(b, 0) - _FAR, b - 1e-6), b


def _same_in_every_wave(covariances: np.ndarray, waves: int) -> np.ndarray:
    """One mean within the waves and one between them, so that their order says nothing."""
    if waves == 1:
        return covariances
    size, same = len(covariances) // waves, np.eye(waves, dtype=bool)
    by_waves = covariances.reshape(waves, size, waves, size).swapaxes(1, 2)
    return np.kron(same, by_waves[same].mean(axis=0)) + np.kron(~same, by_waves[~same].mean(axis=0))


def _definite(covariances: np.ndarray, sds: np.ndarray) -> np.ndarray:
    """An improper solution's eigenvalues are raised to a hundredth, in units of these SDs."""
    values, vectors = np.linalg.eigh(covariances / np.outer(sds, sds))
    return (vectors * np.maximum(values, 0.01)) @ vectors.T * np.outer(sds, sds)
