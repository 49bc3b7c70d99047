"""ML and MLR for any likelihood: differences between models, and standard errors."""

import numpy as np
from numpy.typing import ArrayLike

from mireport.models import indices
from mireport.models.estimators.base import Difference, Estimator, raw_difference, sandwich_times
from mireport.models.fitting import Solution
from mireport.models.indices import PowerSums
from mireport.models.inverse import Inverse
from mireport.models.refits import Refits
from mireport.models.sandwich import Traces

POSITIVE_FORM = "The usual scaled difference was negative, so the strictly positive form is given."


class Ml(Estimator):
    """Likelihood ratios as they are."""

    name = "ML"
    robust = False

    def difference(self, null: Solution, free: Solution) -> Difference:
        return Difference(float(raw_difference(null.value, free.value)))

    def scaled(self, raw: np.ndarray, df: ArrayLike, sums: PowerSums) -> np.ndarray:
        return raw

    def covariance(self, solution: Solution, columns: np.ndarray, *, within_blocks: bool = False) -> np.ndarray:
        return solution.inverse @ columns


class Mlr(Estimator):
    """Scaled by the mean of the sandwich (Yuan & Bentler, 2000; Satorra & Bentler, 2001)."""

    name = "MLR"
    robust = True

    def difference(self, null: Solution, free: Solution) -> Difference:
        raw, df = raw_difference(null.value, free.value), free.model.n_parameters - null.model.n_parameters
        if np.isnan(raw):
            return Difference(np.nan)
        trace, note = free.product.trace - null.product.trace, None
        if trace <= 0:
            # Both traces at the null model's estimates (Satorra & Bentler, 2010), with a definite curvature.
            curvature, meat = self.objective.curvature(null.theta), null.sandwich.meat
            wide, narrow = (meat.after(Inverse(side.model, curvature)).trace for side in (free, null))
            trace, note = wide - narrow, POSITIVE_FORM
        return Difference(float(indices.scale(raw, df, trace)), note=note)

    def scaled(self, raw: np.ndarray, df: ArrayLike, sums: PowerSums) -> np.ndarray:
        return indices.scale(raw, df, sums.first)

    def covariance(self, solution: Solution, columns: np.ndarray, *, within_blocks: bool = False) -> np.ndarray:
        return sandwich_times(solution, columns, within_blocks)

    def traces(self, solution: Solution) -> Traces:
        return Traces(first=solution.product.trace if solution.converged else np.nan)

    def frozen_traces(self, base: Solution, refits: Refits) -> Traces:
        return Traces(first=self.traces(base).first + refits.change_in_trace())


class Mlrs(Mlr):
    """MLR's likelihood ratios, referred to their distribution under a survey design (Lumley & Scott, 2014).

    MLR's scaling matches only the mean, and takes the meat as known. With few clusters it then rejects too often.
    """

    name = "MLRS"
    own_fit = False
    moments = 3
    for_designs = True

    def difference(self, null: Solution, free: Solution) -> Difference:
        raw, df = raw_difference(null.value, free.value), free.model.n_parameters - null.model.n_parameters
        if np.isnan(raw):
            return Difference(np.nan)
        sums = free.sandwich.meat.moments(free.inverse - Inverse(null.model, free.sandwich.hessian))
        return Difference(float(self.scaled(raw, df, sums)))

    def scaled(self, raw: np.ndarray, df: ArrayLike, sums: PowerSums) -> np.ndarray:
        return indices.match_moments(raw / self.leverage, df, sums, self.design_df)

    def covariance(self, solution: Solution, columns: np.ndarray, *, within_blocks: bool = False) -> np.ndarray:
        return sandwich_times(solution, columns, within_blocks) * self.leverage
