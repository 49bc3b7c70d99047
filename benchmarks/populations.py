"""Populations for the benchmarks and the tests."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

import mireport
from mireport.calibration.population import Population
from mireport.sample.responses import Responses, Scale

CUTS = np.array([-1.3, -0.5, 0.5, 1.3])


def correlated_factors(
    loadings: Sequence[float] | np.ndarray,
    sizes: Sequence[int],
    means: Sequence[float] | np.ndarray,
    difficulties: np.ndarray | float = 0.0,
    *,
    factors: int = 1,
    categories: int | Sequence[int] | None = 5,
    paired: bool = False,
) -> Population:
    """Standardised loadings; equally likely categories before the difficulties, or None for continuous items.

    Factors correlate .3. Waves correlate .7, and an item's residuals .2 across waves.
    """
    items, groups = len(loadings), len(sizes)
    factor_of = tuple(item * factors // items for item in range(items))
    names = tuple(f"q{item + 1:02}" for item in range(items))
    scale = Scale(
        names, tuple(f"F{factor + 1}" for factor in range(factors)), factor_of, ordinal=categories is not None
    )
    latent, residual, blocks = 0.3 + 0.7 * np.eye(factors), np.eye(items), groups
    if paired:
        latent, residual = np.kron(0.7 + 0.3 * np.eye(groups), latent), np.kron(0.2 + 0.8 * np.eye(groups), residual)
        blocks = 1
    counts = np.broadcast_to(0 if categories is None else categories, items)
    standard = np.tile(loadings, (groups, 1))
    return Population(
        scale=scale,
        groups=tuple(f"G{group + 1:02}" for group in range(groups)),
        paired=paired,
        loadings=standard,
        intercepts=np.zeros((groups, items)) - difficulties,
        residual_sds=np.sqrt(1 - standard**2),
        latent_means=np.tile(np.array(means, float)[:, None], factors),
        latent_covariances=np.array([latent] * blocks),
        residual_correlations=np.array([residual] * blocks),
        thresholds=tuple(ndtri(np.arange(1, count) / count) for count in counts) if scale.ordinal else None,
        values=tuple(np.arange(1.0, count + 1) for count in counts) if scale.ordinal else None,
        missing=tuple(np.zeros((size, items), bool) for size in sizes),
    )


def one_factor(
    loadings: np.ndarray,
    means: np.ndarray,
    variances: np.ndarray,
    people: int,
    ordinal: bool = True,
    stability: float | None = None,
) -> Population:
    """Groups of one size with these latent variances, and bell-shaped answers. With `stability` they are waves."""
    items, groups, paired = len(loadings), len(means), stability is not None
    population = correlated_factors(
        loadings, [people] * groups, means, categories=5 if ordinal else None, paired=paired
    )
    latent = variances[:, None, None]
    if stability is not None:
        latent = (np.where(np.eye(groups), 1, stability) * np.sqrt(np.outer(variances, variances)))[None]
    return replace(
        population,
        scale=replace(population.scale, items=tuple(f"x{item + 1}" for item in range(items)), factors=("Trait",)),
        groups=tuple(map(str.lower, population.groups)),
        latent_covariances=latent,
        thresholds=tuple(CUTS + offset for offset in np.linspace(-0.3, 0.3, items)) if ordinal else None,
    )


def as_frame(sample: Responses) -> pd.DataFrame:
    """One row per person and group, or per person and wave."""
    frames = [
        pd.DataFrame(answers, columns=list(sample.scale.items)).assign(group=group, person=np.arange(len(answers)))
        for group, answers in zip(sample.groups, sample.answers, strict=True)
    ]
    return pd.concat(frames, ignore_index=True)


def spec_for(sample: Responses, **settings: Any) -> dict[str, Any]:
    """For `as_frame`'s table, without calibration. `settings` are further keys of the spec."""
    scale = sample.scale
    factors = {name: [scale.items[item] for item in scale.members(place)] for place, name in enumerate(scale.factors)}
    design = {"groups": {"column": "group", "reference": sample.groups[0]}}
    if sample.paired:
        design = {"time": {"column": "group", "id": "person"}}
    return {"scale": {"factors": factors}, "calibration": {"replications": 0}} | design | settings


def report_on(sample: Responses, **settings: Any) -> "mireport.Results":
    return mireport.run(spec_for(sample, **settings), as_frame(sample), jobs=1)
