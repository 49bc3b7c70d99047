"""Corrections of p values for a family of tests."""

import numpy as np


def adjust(p: np.ndarray, correction: str) -> np.ndarray:
    """The family lies along the last axis, and NaN is no member of it. The result is not capped at 1."""
    size = np.count_nonzero(~np.isnan(p), axis=-1, keepdims=True)
    if correction in ("none", "bonferroni"):
        return p if correction == "none" else p * size
    order = np.argsort(p, axis=-1)
    rising, rank = np.take_along_axis(p, order, -1), np.arange(p.shape[-1])
    if correction == "holm":
        adjusted = np.maximum.accumulate(rising * (size - rank), axis=-1)
    else:  # Benjamini and Hochberg (1995)
        adjusted = np.fmin.accumulate((rising * size / (rank + 1))[..., ::-1], axis=-1)[..., ::-1]
    return np.take_along_axis(adjusted, np.argsort(order, axis=-1), -1)
