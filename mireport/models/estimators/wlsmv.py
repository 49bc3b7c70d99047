"""WLSMV: the DWLS minimum, scaled and shifted to the mean and variance of a chi-square, as in lavaan."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg.lapack import dpotrf, dpstrf, dsygst

from mireport.models import indices
from mireport.models.dwls import Dwls, DwlsSandwich
from mireport.models.estimators.base import (
    Baseline,
    Difference,
    Estimator,
    raw_difference,
    sandwich_times,
    unit_columns,
)
from mireport.models.fitting import Solution
from mireport.models.inverse import Inverse, trace_of_product
from mireport.models.modification import ScoreTests, dwls_score_tests
from mireport.models.refits import Refits
from mireport.models.sandwich import Traces

_STRIP = 96


class Wlsmv(Estimator):
    name = "WLSMV"
    robust = True
    objective: Dwls

    def difference(self, null: Solution[DwlsSandwich], free: Solution[DwlsSandwich]) -> Difference:
        """Satorra's (2000) test, with the null model's Jacobian projected onto the freer model's, as in lavaan.

        With constraints A, the weights are the eigenvalues of (AVA')⁻¹ AVBVA'.
        """
        raw, df = raw_difference(null.value, free.value), free.model.n_parameters - null.model.n_parameters
        if np.isnan(raw):
            return Difference(np.nan)
        at_null, at_free = null.sandwich.jacobian, free.sandwich.jacobian
        if self.objective.layout.unasked:  # their statistics do not exist
            at_null, at_free = (side.weighted(self.objective.weights > 0) for side in (at_null, at_free))
        across, within = at_null.gram(at_free), at_free.gram(at_free)  # (blocks, slots, slots)
        projection, freed = Inverse(null.model, across, symmetric=False), free.model.freed_from(null.model)
        constraints, away = np.empty((2, *null.theta.shape, len(freed)))  # A' and VA'
        for strip in _strips(len(freed)):
            # Moves of the freer model that are orthogonal to all of the null model's, and the constraints they set.
            units = unit_columns(null.theta.shape, freed[strip])
            constraints[..., strip] = part = within @ (units - projection @ (across @ units))
            away[..., strip] = free.inverse @ part
        gram = _inner(constraints, away)  # AVA'
        if len(gram) > df:  # where the null model frees a latent scale, some of the moves are redundant
            kept = np.sort(dpstrf(gram.T, lower=True)[1][:df] - 1)
            gram, away = gram.take(kept, 0).take(kept, 1), away.take(kept, -1)
        root, singular = dpotrf(gram.T, lower=True)
        if singular:
            return Difference(np.nan)
        half = np.tril(dsygst(_inner(away, free.sandwich.meat @ away).T, root, lower=True)[0])
        weights = half + half.T
        np.fill_diagonal(weights, half.diagonal())
        return Difference(float(self.scaled(raw, df, weights)))

    def scaled(self, raw: np.ndarray, df: ArrayLike, weights: np.ndarray) -> np.ndarray:
        return indices.scale_and_shift(raw, df, np.einsum("...ii", weights), trace_of_product(weights, weights))

    def covariance(self, solution: Solution, columns: np.ndarray, *, within_blocks: bool = False) -> np.ndarray:
        return sandwich_times(solution, columns, within_blocks) * (1 + 1 / self.people_per_group)

    def traces(self, solution: Solution[DwlsSandwich]) -> Traces:
        if not solution.converged:
            return Traces(np.nan, np.nan, np.nan)
        return Traces(
            first=solution.product.trace,
            second=solution.product.trace_of_square,
            of_gamma_squared=solution.sandwich.second_meat.after(solution.inverse).trace,
        )

    def frozen_traces(self, base: Solution[DwlsSandwich], refits: Refits) -> Traces:
        at_base = self.traces(base)
        return Traces(
            first=at_base.first + refits.change_in_trace(),
            second=at_base.second + refits.change_in_trace_of_square(),
            of_gamma_squared=at_base.of_gamma_squared + refits.change_in_trace_with(base.sandwich.second_meat),
        )

    def degrees(self, n_parameters: ArrayLike) -> np.ndarray:
        return np.subtract(self.objective.moments, n_parameters)

    def chisq(self, value: ArrayLike, df: ArrayLike, traces: Traces) -> np.ndarray:
        """tr UΓ = tr Γ - tr VB, and tr (UΓ)² = tr Γ² - 2 tr V D'Γ²D + tr (VB)²."""
        square = self.objective.gamma_squared_trace - 2 * traces.of_gamma_squared + traces.second
        return indices.scale_and_shift(np.multiply(value, 2), df, self.objective.gamma_trace - traces.first, square)

    def residual_correlations(self, solution: Solution[DwlsSandwich]) -> np.ndarray:
        statistics = self.objective.statistics
        return statistics.square(np.where(statistics.observed, solution.sandwich.residuals, np.nan))

    def srmr(self, solution: Solution[DwlsSandwich]) -> float:
        statistics = self.objective.statistics
        squares = (solution.sandwich.residuals * statistics.observed) ** 2
        asked = self.objective.layout.asked.reshape(len(squares), -1).sum(axis=1)
        values = np.sqrt(squares.sum(axis=1) / (statistics.observed.sum(axis=1) + asked))
        return float(np.average(values, weights=statistics.counts))

    def score_tests(self, configural: Solution[DwlsSandwich]) -> ScoreTests:
        return dwls_score_tests(self.objective, configural, self.objective.sampling)

    @cached_property
    def people_per_group(self) -> float:
        return float(self.objective.statistics.df.mean())

    @cached_property
    def baseline(self) -> Baseline:
        objective = self.objective
        df = int(np.count_nonzero(objective.weights[:, objective.cuts :]))
        trace, square = objective.sampling.trace(pairs_only=True), objective.sampling.trace_of_square(pairs_only=True)
        return Baseline(float(indices.scale_and_shift(2 * objective.independence_value, df, trace, square)), df)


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
