"""Tail probabilities and fit indices, by lavaan's conventions. All but the interval take arrays."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import chdtrc, chdtri, chndtr, chndtrinc, fdtrc

_SMALLEST_P = 1e-250


class PowerSums(NamedTuple):
    """Of the weights of a sum of χ²(1) variables."""

    first: ArrayLike
    second: ArrayLike
    third: ArrayLike | None = None


def chisq_p(statistic: ArrayLike, df: ArrayLike) -> np.ndarray:
    """NaN without degrees of freedom."""
    return np.where(np.greater(df, 0), chdtrc(np.maximum(df, 1e-9), statistic), np.nan)


def rmsea(chisq: ArrayLike, df: ArrayLike, people_per_group: float) -> np.ndarray:
    excess = np.maximum(np.subtract(chisq, df), 0) * np.greater(df, 0)
    return np.sqrt(excess / (np.maximum(df, 1) * people_per_group))


def rmsea_interval(chisq: float, df: float, people_per_group: float) -> tuple[float, float]:
    """90%: at the noncentralities that put `chisq` at the 95th and 5th percentiles."""
    if not np.isfinite(chisq + df) or df <= 0:
        return np.nan, np.nan
    low, high = (chndtrinc(chisq, df, share) if chndtr(chisq, df, 0) > share else 0.0 for share in (0.95, 0.05))
    return float(np.sqrt(low / (df * people_per_group))), float(np.sqrt(high / (df * people_per_group)))


def cfi(chisq: ArrayLike, df: ArrayLike, baseline: float, baseline_df: float) -> np.ndarray:
    excess = np.maximum(np.subtract(chisq, df), 0)
    return 1 - excess / np.maximum(np.maximum(excess, baseline - baseline_df), 1e-300)


def tli(chisq: float, df: float, baseline: float, baseline_df: float) -> float:
    return 1 - (chisq / df - 1) / (baseline / baseline_df - 1) if df > 0 else np.nan


def scale(statistic: ArrayLike, df: ArrayLike, trace: ArrayLike) -> np.ndarray:
    """Gives the statistic a chi-square's mean; NaN where the estimate of its own mean is not positive."""
    return np.multiply(statistic, df) / np.where(np.greater(trace, 0), trace, np.nan)


def scale_and_shift(statistic: ArrayLike, df: ArrayLike, trace: ArrayLike, trace_of_square: ArrayLike) -> np.ndarray:
    """Gives the statistic a chi-square's mean and variance (Asparouhov & Muthén, 2010).

    The shift can take a very small statistic below zero, where its p value is 1 as it is at zero.
    """
    adjusted = df + np.sqrt(np.divide(df, np.maximum(trace_of_square, 1e-300))) * np.subtract(statistic, trace)
    return np.where(np.greater(df, 0), np.maximum(adjusted, 0), 0 * np.asarray(statistic))


def match_moments(statistic: ArrayLike, df: ArrayLike, sums: PowerSums, design_df: float = np.inf) -> np.ndarray:
    """The χ²(df) value with the p value of a weighted sum of χ²(1) variables, given its weights' power sums.

    That p is of the chi-square with the sum's mean, variance and skewness (Hall, 1983; Buckley & Eagleson, 1988). Two
    moments would reject twice too often in the far tail, where corrected p values are decided. Weights that were
    estimated on `design_df` turn that chi-square into an F (Rao & Scott, 1984; Thomas & Rao, 1987).
    """
    first, second, third = sums
    if np.isfinite(design_df):
        second, third = _without_noise(df, np.asarray(first), np.asarray(second), third, design_df)
    third = np.divide(np.square(second), first) if third is None else third
    second = np.where(np.greater(second, 0) & np.greater(third, 0), second, np.nan)
    skew_df = second**3 / np.square(third)
    matched = scale_and_shift(statistic, skew_df, first, second)
    if np.isfinite(design_df):
        return chisq_with_p(fdtrc(skew_df, np.square(first) / second * design_df, matched / skew_df), df)
    # Where p underflows, the statistic goes on rising in step.
    beyond = np.maximum(matched - chdtri(skew_df, _SMALLEST_P), 0)
    return chisq_with_p(chdtrc(skew_df, matched), df) + beyond


def _without_noise(
    df: ArrayLike, first: np.ndarray, second: np.ndarray, third: ArrayLike | None, design_df: float
) -> tuple[np.ndarray, np.ndarray | None]:
    """Estimated eigenvalues spread wider than the true ones. These sums are unbiased for a Wishart matrix.

    They are kept within what `df` eigenvalues can give (Srivastava, 2005).
    """
    n = design_df
    if n < 3:
        return second, None
    squares = np.clip(n**2 / ((n - 1) * (n + 2)) * (second - first**2 / n), first**2 / np.maximum(df, 1), first**2)
    if third is None:
        return squares, None
    cubes = n**4 / ((n - 1) * (n - 2) * (n + 2) * (n + 4)) * (third - 3 * first * second / n + 2 * first**3 / n**2)
    return squares, np.clip(cubes, squares**2 / first, squares**1.5)


def allow_for_design(wald: ArrayLike, df: ArrayLike, design_df: ArrayLike) -> np.ndarray:
    """The χ²(df) value with the p value of a Wald statistic whose covariance has `design_df` (Hotelling, 1931).

    NaN where that is too few to estimate the covariance.
    """
    if np.isinf(design_df).all():
        return np.asarray(wald)
    left = np.subtract(design_df, df) + 1
    left = np.where(left >= 1, left, np.nan)
    return chisq_with_p(fdtrc(df, left, np.maximum(wald, 0) * left / np.multiply(design_df, df)), df)


def chisq_with_p(p: ArrayLike, df: ArrayLike) -> np.ndarray:
    return chdtri(df, np.maximum(p, _SMALLEST_P))
