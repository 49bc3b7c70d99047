"""From an objective's minimum to chi-squares, difference tests and standard errors: ML, MLR and WLSMV.

With V the inverse bread and B the meat, a model's *traces* are tr VB, tr (VB)² and, for WLSMV, tr V D'Γ²D.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple, cast

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg.lapack import dpotrf, dpstrf, dsygst

from mireport.models import indices
from mireport.models.dwls import Dwls, DwlsTangent
from mireport.models.fitting import Objective, Solution
from mireport.models.inverse import Inverse, trace_of_product
from mireport.models.linear import Linear
from mireport.models.structure import Structure

POSITIVE_FORM = "The usual scaled difference was negative, so the strictly positive form is given."
_HARDLY_SKEWED = 300  # df
_STRIP = 96
_ROUNDING = 0.05  # a nested model may seem to fit better by this much chi-square; more is a failed fit


class Difference(NamedTuple):
    statistic: float
    skew_df: float = np.nan  # of a chi-square as skewed as the statistic, where that is known
    note: str | None = None


def raw_difference(null_value: ArrayLike, free_value: ArrayLike) -> np.ndarray:
    difference = 2 * np.subtract(null_value, free_value)
    return np.where(difference > -_ROUNDING, np.maximum(difference, 0), np.nan)


class Ml:
    """Likelihood ratios as they are. Only the linear model has a saturated model to be judged against."""

    name = "ML"
    robust = False

    def __init__(self, objective: Objective) -> None:
        self.objective = objective

    def traces(self, solution: Solution) -> np.ndarray:
        return np.zeros(3)

    def degrees(self, n_parameters: ArrayLike) -> np.ndarray:
        return np.subtract(getattr(self.objective, "moments", np.nan), n_parameters)

    def chisq(self, value: ArrayLike, df: ArrayLike, traces: np.ndarray) -> np.ndarray:
        return raw_difference(value, self._saturated_value)

    def fit(self, value: ArrayLike, n_parameters: ArrayLike, traces: np.ndarray) -> np.ndarray:
        """(..., 4): chi-square, df, RMSEA and CFI."""
        df = self.degrees(n_parameters)
        chisq = self.chisq(value, df, traces)
        rmsea = indices.rmsea(chisq, df, self.people_per_group)
        return np.stack([chisq, df, rmsea, indices.cfi(chisq, df, *self.baseline)], axis=-1)

    def from_weights(
        self, raw: np.ndarray, df: ArrayLike, weights: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray | float]:
        """The statistic and its skew df, if `raw` is a sum of χ²(1) variables times the eigenvalues of `weights`."""
        return raw, np.nan

    def difference(self, null: Solution, free: Solution) -> Difference:
        return Difference(float(raw_difference(null.value, free.value)))

    def covariance(self, solution: Solution, columns: np.ndarray) -> np.ndarray:
        """The estimates' sampling covariance times columns (blocks, slots, n)."""
        if isinstance(self.objective, Linear) and self.objective.complete:
            return Inverse(solution.model, self.objective.curvature(solution.theta)) @ columns
        return solution.inverse @ columns

    def rmsea_interval(self, solution: Solution, chisq: float, df: float) -> tuple[float, float]:
        return indices.rmsea_interval(chisq, df, self.people_per_group)

    def residual_correlations(self, solution: Solution) -> np.ndarray:
        """(blocks, variables, variables): observed minus implied; NaN where the saturated model has no maximum."""
        observed = np.array([block.saturated[2] for block in self._blocks])
        implied = Structure(self.objective.layout, solution.theta).covariances
        seen = np.array([block.observed & np.isfinite(block.saturated[0]) for block in self._blocks])
        return np.where(seen, _correlations(observed) - _correlations(implied), np.nan)

    def srmr(self, solution: Solution) -> float:
        if not self._blocks:
            return np.nan
        structure, values = Structure(self.objective.layout, solution.theta), []
        for block, means, covariances in zip(self._blocks, structure.means, structure.covariances, strict=True):
            value, observed_means, observed = block.saturated
            sd = np.sqrt(np.diagonal(observed))
            errors = ((observed - covariances) / np.outer(sd, sd))[np.triu(block.observed)]
            values.append(np.sqrt(np.mean(np.append(errors, (observed_means - means) / sd) ** 2)) + 0 * value)
        return float(np.average(values, weights=[block.size for block in self._blocks]))

    @cached_property
    def people_per_group(self) -> float:
        return float(np.mean([block.size for block in self._blocks])) if self._blocks else np.nan

    @cached_property
    def baseline(self) -> tuple[float, float]:
        """The chi-square and df of the model without covariances."""
        if not self._blocks:
            return np.nan, np.nan
        value, trace = np.sum([block.independence for block in self._blocks], axis=0)
        df = self.degrees(2 * self.objective.layout.variables * len(self._blocks))
        return float(self.chisq(value, df, np.array([trace, 0, 0]))), float(df)

    @property
    def _blocks(self) -> list:
        return list(self.objective.blocks) if isinstance(self.objective, Linear) else []

    @cached_property
    def _saturated_value(self) -> float:
        return sum(block.saturated[0] for block in self._blocks) if self._blocks else np.nan


class Mlr(Ml):
    """Scaled by the mean of the sandwich (Yuan & Bentler, 2000; Satorra & Bentler, 2001)."""

    name = "MLR"
    robust = True

    def traces(self, solution: Solution) -> np.ndarray:
        return np.array([solution.product.trace if solution.converged else np.nan, 0, 0])

    def chisq(self, value: ArrayLike, df: ArrayLike, traces: np.ndarray) -> np.ndarray:
        raw = super().chisq(value, df, traces)
        return np.where(np.greater(df, 0), indices.scale(raw, df, self._saturated_trace - traces[..., 0]), raw)

    def from_weights(
        self, raw: np.ndarray, df: ArrayLike, weights: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray | float]:
        return indices.scale(raw, df, np.einsum("...ii", weights)), np.nan

    def difference(self, null: Solution, free: Solution) -> Difference:
        raw, df = raw_difference(null.value, free.value), free.model.n_parameters - null.model.n_parameters
        if np.isnan(raw):
            return Difference(np.nan)
        trace, note = free.product.trace - null.product.trace, None
        if trace <= 0:
            # Both traces at the null model's estimates (Satorra & Bentler, 2010), with a definite curvature.
            curvature = self.objective.curvature(null.theta)
            wide, narrow = (Inverse(side.model, curvature).reduce(null.tangent.meat).trace for side in (free, null))
            trace, note = wide - narrow, POSITIVE_FORM
        return Difference(float(indices.scale(raw, df, trace)), note=note)

    def covariance(self, solution: Solution, columns: np.ndarray) -> np.ndarray:
        return solution.inverse @ (solution.tangent.meat @ (solution.inverse @ columns))

    def rmsea_interval(self, solution: Solution, chisq: float, df: float) -> tuple[float, float]:
        """From the unscaled statistic, on the scaled df."""
        raw = float(raw_difference(solution.value, self._saturated_value))
        scaled_df = self._saturated_trace - self.traces(solution)[0]
        return indices.rmsea_interval(raw, scaled_df * (df > 0), self.people_per_group)

    @cached_property
    def _saturated_trace(self) -> float:
        return sum(block.saturated_trace for block in self._blocks) if self._blocks else np.nan


class Wlsmv(Ml):
    name = "WLSMV"
    robust = True
    objective: Dwls

    def traces(self, solution: Solution) -> np.ndarray:
        if not solution.converged:
            return np.full(3, np.nan)
        second = solution.inverse.reduce(cast(DwlsTangent, solution.tangent).second_meat)
        return np.array([solution.product.trace, solution.product.trace_of_square, second.trace])

    def chisq(self, value: ArrayLike, df: ArrayLike, traces: np.ndarray) -> np.ndarray:
        square = self.objective.gamma_squared_traces[0] - 2 * traces[..., 2] + traces[..., 1]
        return indices.scale_and_shift(np.multiply(value, 2), df, self.objective.moments - traces[..., 0], square)

    def from_weights(
        self, raw: np.ndarray, df: ArrayLike, weights: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray | float]:
        second = trace_of_product(weights, weights)
        third = trace_of_product(weights @ weights, weights) if weights.shape[-1] < _HARDLY_SKEWED else np.nan
        return indices.scale_and_shift(raw, df, np.einsum("...ii", weights), second), second**3 / third**2

    def difference(self, null: Solution, free: Solution) -> Difference:
        """Satorra's (2000) test, with the null model's tangent space projected onto the freer model's, as in lavaan."""
        raw, df = raw_difference(null.value, free.value), free.model.n_parameters - null.model.n_parameters
        if np.isnan(raw):
            return Difference(np.nan)
        at_null, at_free = (cast(DwlsTangent, side.tangent).jacobian for side in (null, free))
        across, within = at_null.gram(at_free), at_free.gram(at_free)
        projection, freed = Inverse(null.model, across, symmetric=False), free.model.freed_from(null.model)
        constraints, away = np.empty((2, *null.theta.shape, len(freed)))
        for strip in _strips(len(freed)):
            # Moves of the freer model that are orthogonal to all of the null model's, and the constraints they set.
            units = unit_columns(null.theta.shape, freed[strip])
            constraints[..., strip] = part = within @ (units - projection @ (across @ units))
            away[..., strip] = free.inverse @ part
        gram = _inner(constraints, away)
        if len(gram) > df:  # where the null model frees a latent scale, some of the moves are redundant
            kept = np.sort(dpstrf(gram.T, lower=True)[1][:df] - 1)
            gram, away = gram.take(kept, 0).take(kept, 1), away.take(kept, -1)
        root, singular = dpotrf(gram.T, lower=True)
        if singular:
            return Difference(np.nan)
        half = np.tril(dsygst(_inner(away, free.tangent.meat @ away).T, root, lower=True)[0])
        weights = half + half.T
        np.fill_diagonal(weights, half.diagonal())
        statistic, skew_df = self.from_weights(raw, df, weights)
        return Difference(float(statistic), float(skew_df))

    def covariance(self, solution: Solution, columns: np.ndarray) -> np.ndarray:
        sandwich = solution.inverse @ (solution.tangent.meat @ (solution.inverse @ columns))
        return sandwich * (1 + 1 / self.people_per_group)

    def residual_correlations(self, solution: Solution) -> np.ndarray:
        statistics = self.objective.statistics
        return statistics.square(np.where(statistics.observed, cast(DwlsTangent, solution.tangent).residuals, np.nan))

    def srmr(self, solution: Solution) -> float:
        statistics = self.objective.statistics
        squares = (cast(DwlsTangent, solution.tangent).residuals * statistics.observed) ** 2
        values = np.sqrt(squares.sum(axis=1) / (statistics.observed.sum(axis=1) + statistics.variables))
        return float(np.average(values, weights=statistics.sizes))

    @cached_property
    def people_per_group(self) -> float:
        return float(self.objective.statistics.sizes.mean() - 1)

    @cached_property
    def baseline(self) -> tuple[float, float]:
        objective = self.objective
        df = objective.moments - objective.cuts * objective.layout.blocks
        chisq = indices.scale_and_shift(2 * objective.independence_value, df, df, objective.gamma_squared_traces[1])
        return float(chisq), df


Estimator = Ml
ESTIMATORS: dict[str, type[Estimator]] = {estimator.name: estimator for estimator in (Ml, Mlr, Wlsmv)}


def unit_columns(shape: tuple[int, ...], positions: np.ndarray) -> np.ndarray:
    columns = np.zeros((shape[0] * shape[1], len(positions)))
    columns[positions, np.arange(len(positions))] = 1
    return columns.reshape(*shape, -1)


def _strips(columns: int) -> Iterator[slice]:
    """Many groups bring thousands of columns, and these few stay in the processor's cache."""
    return (slice(first, first + _STRIP) for first in range(0, columns, _STRIP))


def _inner(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Of two sets of columns (blocks, slots, n), whose product is symmetric: only its upper triangle is complete."""
    left, right = left.reshape(-1, left.shape[-1]), right.reshape(-1, right.shape[-1])
    product = np.zeros((left.shape[1],) * 2)
    for strip in _strips(len(product)):
        product[strip, strip.start :] = left[:, strip].T @ right[:, strip.start :]
    return product


def covariance_at(estimator: Estimator, solution: Solution, positions: np.ndarray) -> np.ndarray:
    """The sampling covariance of the estimates at these positions of the flattened vector."""
    columns = estimator.covariance(solution, unit_columns(solution.theta.shape, positions))
    return columns.reshape(-1, len(positions))[positions]


def block_covariances(estimator: Estimator, configural: Solution) -> np.ndarray:
    """(blocks, slots, slots): the whole sampling covariance of a model in which the blocks share nothing."""
    blocks, slots = configural.theta.shape
    return estimator.covariance(configural, np.tile(np.eye(slots), (blocks, 1, 1)))


def _correlations(covariances: np.ndarray) -> np.ndarray:
    sd = np.sqrt(np.einsum("bii->bi", covariances))
    return covariances / (sd[:, :, None] * sd[:, None, :])
