"""WLSMV: the DWLS minimum, scaled and shifted to the mean and variance of a chi-square, as in lavaan."""

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from mireport.models import indices
from mireport.models.dwls import Dwls, DwlsSandwich
from mireport.models.estimators.base import Baseline, Difference, Estimator, raw_difference, sandwich_times
from mireport.models.fitting import Solution
from mireport.models.indices import PowerSums
from mireport.models.modification import ScoreTests, dwls_score_tests
from mireport.models.projection import projected_change
from mireport.models.refits import Refits
from mireport.models.sandwich import Traces


class Wlsmv(Estimator):
    name = "WLSMV"
    robust = True
    objective: Dwls

    def difference(self, null: Solution[DwlsSandwich], free: Solution[DwlsSandwich]) -> Difference:
        """Satorra's (2000) test, with the null model's Jacobian projected onto the freer model's, as in lavaan."""
        raw, df = raw_difference(null.value, free.value), free.model.n_parameters - null.model.n_parameters
        if np.isnan(raw):
            return Difference(np.nan)
        at_null, at_free = null.sandwich.jacobian, free.sandwich.jacobian
        if self.objective.layout.unasked:  # their statistics do not exist
            at_null, at_free = (side.weighted(self.objective.weights > 0) for side in (at_null, at_free))
        change = projected_change(null.model, free, within=at_free.gram(at_free), across=at_free.gram(at_null))
        return Difference(float(self.scaled(raw, df, free.sandwich.meat.moments(change))))

    def scaled(self, raw: np.ndarray, df: ArrayLike, sums: PowerSums) -> np.ndarray:
        return indices.scale_and_shift(raw, df, sums.first, sums.second)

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
            of_gamma_squared=at_base.of_gamma_squared + refits.change_in_trace(base.sandwich.second_meat),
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
