"""One-factor populations with known parameters, and their samples' way through the whole pipeline."""

from typing import Any

import numpy as np
import pandas as pd

import mireport
from mireport.calibration.population import Population
from mireport.responses import Responses, Scale

CUTS = np.array([-1.3, -0.5, 0.5, 1.3])


def one_factor(
    loadings: np.ndarray,
    means: np.ndarray,
    variances: np.ndarray,
    people: int,
    ordinal: bool = True,
    stability: float | None = None,
) -> Population:
    """Invariant items with these standardised loadings, in five categories if ordinal.

    With `stability` the groups are waves whose traits correlate so, and an item's residuals correlate .2.
    """
    items, groups, paired = len(loadings), len(means), stability is not None
    latent, residual = variances[:, None, None], np.tile(np.eye(items), (groups, 1, 1))
    if stability is not None:
        same_wave = np.eye(groups, dtype=bool)
        latent = (np.where(same_wave, 1, stability) * np.sqrt(np.outer(variances, variances)))[None]
        residual = np.kron(np.where(same_wave, 1, 0.2), np.eye(items))[None]
    return Population(
        scale=Scale(tuple(f"x{item + 1}" for item in range(items)), ("Trait",), (0,) * items, ordinal=ordinal),
        groups=tuple(f"g{group + 1:02}" for group in range(groups)),
        paired=paired,
        loadings=np.tile(loadings, (groups, 1)),
        intercepts=np.zeros((groups, items)),
        residual_sds=np.tile(np.sqrt(1 - loadings**2), (groups, 1)),
        latent_means=means[:, None],
        latent_covariances=latent,
        residual_correlations=residual,
        thresholds=tuple(CUTS + offset for offset in np.linspace(-0.3, 0.3, items)) if ordinal else None,
        values=(np.arange(1.0, 6.0),) * items if ordinal else None,
        missing=(np.zeros((people, items), bool),) * groups,
    )


def report_on(sample: Responses, **settings: Any) -> mireport.Results:
    """`mireport.run` on the sample as a long table, without calibration. `settings` are further keys of the spec."""
    items = list(sample.scale.items)
    frames = [
        pd.DataFrame(answers, columns=items).assign(group=group, person=np.arange(len(answers)))
        for group, answers in zip(sample.groups, sample.answers, strict=True)
    ]
    spec: dict[str, Any] = {"scale": {"factors": {"Trait": items}}, "calibration": {"replications": 0}}
    if sample.paired:
        spec["time"] = {"column": "group", "id": "person"}
    else:
        spec["groups"] = {"column": "group", "reference": sample.groups[0]}
    return mireport.run(spec | settings, pd.concat(frames, ignore_index=True))
