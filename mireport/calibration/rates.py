"""From many runs' flags to rates, intervals and cutoffs."""

from dataclasses import dataclass

import numpy as np

_Z = 1.959964


@dataclass(frozen=True)
class Rate:
    rate: float
    low: float
    high: float
    usable: int  # replications
    failed: int


def rate_of(flagged: np.ndarray, counted: np.ndarray) -> Rate:
    """Both are (replications, n). A replication with a failed test among those counted is set aside, and counted.

    The 95% interval is Wilson's. One sample's items are not independent, so it rests on their effective number.
    """
    failed = (np.isnan(flagged) & counted).any(axis=1)
    usable = ~failed & counted.any(axis=1)
    hits, trials = ((flagged == 1) & counted)[usable].sum(axis=1), counted[usable].sum(axis=1)
    if not usable.any():
        return Rate(np.nan, np.nan, np.nan, 0, int(failed.sum()))
    rate = hits.sum() / trials.sum()
    variance = ((hits - rate * trials) ** 2).sum() / trials.sum() ** 2
    size = np.clip(rate * (1 - rate) / variance, len(trials), trials.sum()) if variance > 0 else len(trials)
    centre, spread = rate + _Z**2 / (2 * size), _Z * np.sqrt(rate * (1 - rate) / size + _Z**2 / (4 * size**2))
    low, high = np.clip(np.array([centre - spread, centre + spread]) / (1 + _Z**2 / size), 0, 1)
    return Rate(float(rate), float(min(low, rate)), float(max(high, rate)), len(trials), int(failed.sum()))


def cutoff_for(values: np.ndarray, alpha: float, larger_is_worse: bool) -> float:
    """The value that a share α of the invariant samples pass."""
    values = values[~np.isnan(values)]
    return float(np.quantile(values, 1 - alpha if larger_is_worse else alpha)) if values.size else np.nan
