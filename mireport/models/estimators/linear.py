"""ML and MLR for the linear model, whose saturated model also gives each model a chi-square and fit indices."""

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from mireport.models import indices
from mireport.models.estimators.base import Baseline, Estimator, raw_difference
from mireport.models.estimators.likelihood import Ml, Mlr, Mlrs
from mireport.models.fitting import Solution
from mireport.models.inverse import Inverse
from mireport.models.linear import Linear
from mireport.models.modification import ScoreTests, linear_score_tests
from mireport.models.sandwich import Traces
from mireport.models.structure import Structure


class _AgainstSaturated(Estimator):
    objective: Linear

    def degrees(self, n_parameters: ArrayLike) -> np.ndarray:
        return np.subtract(self.objective.moments, n_parameters)

    def chisq(self, value: ArrayLike, df: ArrayLike, traces: Traces) -> np.ndarray:
        return raw_difference(value, self._saturated_value)

    def residual_correlations(self, solution: Solution) -> np.ndarray:
        blocks = self.objective.blocks
        observed = np.array([block.saturated.covariances for block in blocks])
        implied = Structure(self.objective.layout, solution.theta).covariances
        seen = np.array([block.observed & np.isfinite(block.saturated.value) for block in blocks])
        return np.where(seen, _correlations(observed) - _correlations(implied), np.nan)

    def srmr(self, solution: Solution) -> float:
        if np.isnan(self._saturated_value):
            return np.nan
        blocks, structure, values = self.objective.blocks, Structure(self.objective.layout, solution.theta), []
        for block, means, covariances in zip(blocks, structure.means, structure.covariances, strict=True):
            observed = block.saturated
            sd = np.sqrt(np.diagonal(observed.covariances))
            errors = ((observed.covariances - covariances) / np.outer(sd, sd))[np.triu(block.observed)]
            values.append(np.sqrt(np.mean(np.append(errors, ((observed.means - means) / sd)[block.asked]) ** 2)))
        return float(np.average(values, weights=[block.weight for block in blocks]))

    def score_tests(self, configural: Solution) -> ScoreTests:
        """The configural model's own scaling corrects for non-normality."""
        df, raw = self.degrees(configural.model.n_parameters), 2 * (configural.value - self._saturated_value)
        scaling = np.nan_to_num(raw / self.chisq(configural.value, df, self.traces(configural)), nan=1)
        return linear_score_tests(self.objective, configural, float(scaling))

    @cached_property
    def people_per_group(self) -> float:
        return float(np.mean([block.count for block in self.objective.blocks]))

    @cached_property
    def baseline(self) -> Baseline:
        blocks = self.objective.blocks
        value, trace = np.sum([block.independence for block in blocks], axis=0)
        df = self.degrees(2 * self.objective.layout.asked.sum())
        return Baseline(float(self.chisq(value, df, Traces(first=trace))), float(df))

    @cached_property
    def _saturated_value(self) -> float:
        return sum(block.saturated.value for block in self.objective.blocks)


class LinearMl(_AgainstSaturated, Ml):
    def covariance(self, solution: Solution, columns: np.ndarray, *, within_blocks: bool = False) -> np.ndarray:
        """As in lavaan: from the expected information for complete data, and else from the observed."""
        if self.objective.complete:
            return Inverse(solution.model, self.objective.curvature(solution.theta)) @ columns
        return super().covariance(solution, columns)


class LinearMlr(_AgainstSaturated, Mlr):
    def chisq(self, value: ArrayLike, df: ArrayLike, traces: Traces) -> np.ndarray:
        raw = super().chisq(value, df, traces)
        return np.where(np.greater(df, 0), indices.scale(raw, df, self._saturated_trace - traces.first), raw)

    def rmsea_interval(self, solution: Solution, chisq: float, df: float) -> tuple[float, float]:
        """From the unscaled statistic, on the scaled df."""
        raw = float(raw_difference(solution.value, self._saturated_value))
        scaled_df = float(self._saturated_trace - self.traces(solution).first)
        return indices.rmsea_interval(raw, scaled_df * (df > 0), self.people_per_group)

    @cached_property
    def _saturated_trace(self) -> float:
        return sum(block.saturated_trace for block in self.objective.blocks)


class LinearMlrs(LinearMlr, Mlrs):
    """With MLR's fit."""


def _correlations(covariances: np.ndarray) -> np.ndarray:
    sd = np.sqrt(np.einsum("bii->bi", covariances))
    return covariances / (sd[:, :, None] * sd[:, None, :])
