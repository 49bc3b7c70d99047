"""What every estimator offers. V is the inverse Hessian within a model, and B the sandwich's meat."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from mireport.models import indices
from mireport.models.clusters import Clusters
from mireport.models.fitting import Objective, Solution
from mireport.models.indices import PowerSums
from mireport.models.modification import ScoreTests
from mireport.models.parameters import unit_columns
from mireport.models.refits import Refits
from mireport.models.sandwich import Traces
from mireport.sample.people import leverage_factor, variance_df

_ROUNDING = 0.05  # a nested model may seem to fit better by this much chi-square; more is a failed fit


class Difference(NamedTuple):
    statistic: float
    note: str | None = None


class Baseline(NamedTuple):
    """The model without covariances, against which CFI and TLI are taken."""

    chisq: float = np.nan
    df: float = np.nan


def raw_difference(null_value: ArrayLike, free_value: ArrayLike) -> np.ndarray:
    difference = 2 * np.subtract(null_value, free_value)
    return np.where(difference > -_ROUNDING, np.maximum(difference, 0), np.nan)


class Estimator(ABC):
    """A model's own fit needs a saturated model to be judged against. Without one it is NaN, as here."""

    name: ClassVar[str]
    robust: ClassVar[bool]  # its statistics are scaled by the sandwich
    own_fit: ClassVar[bool] = True  # else its models' fit is another estimator's, and its item tests have no indices
    moments: ClassVar[int] = 2  # the most power sums that `scaled` uses
    for_designs: ClassVar[bool] = False  # it is run under a survey design only

    def __init__(self, objective: Objective) -> None:
        self.objective = objective

    @cached_property
    def design_df(self) -> float:
        """Of the sandwich's meat; infinite without clusters."""
        return variance_df(self.objective.people)

    @cached_property
    def leverage(self) -> float:
        """What the estimators that allow for few clusters multiply the meat by."""
        return leverage_factor(self.objective.people)

    @abstractmethod
    def difference(self, null: Solution, free: Solution) -> Difference:
        """The test of a model against a freer one."""

    @abstractmethod
    def scaled(self, raw: np.ndarray, df: ArrayLike, sums: PowerSums) -> np.ndarray:
        """`raw` is a weighted sum of χ²(1) variables."""

    @abstractmethod
    def covariance(self, solution: Solution, columns: np.ndarray, *, within_blocks: bool = False) -> np.ndarray:
        """The estimates' sampling covariance times columns (blocks, slots, n).

        `within_blocks` leaves out what clusters that span groups add between the blocks.
        """

    def item_statistics(self, base: Solution, refits: Refits, null: np.ndarray, free: np.ndarray) -> np.ndarray:
        """(items, comparisons) between pairs of states, with one sandwich for all the item models."""
        raw = raw_difference(refits.values[:, null], refits.values[:, free])
        if not self.robust:
            return raw
        sums = refits.changes.power_sums(null, free, refits.frozen_weights, self.moments)
        return self.scaled(raw, refits.models.df(null, free), sums)

    def traces(self, solution: Solution) -> Traces:
        return Traces()

    def frozen_traces(self, base: Solution, refits: Refits) -> Traces:
        """(items, states): those of the item models, if the sandwich stays the base model's."""
        return Traces()

    def degrees(self, n_parameters: ArrayLike) -> np.ndarray:
        return np.full(np.shape(n_parameters), np.nan)

    def chisq(self, value: ArrayLike, df: ArrayLike, traces: Traces) -> np.ndarray:
        return np.full(np.shape(value), np.nan)

    def fit(self, value: ArrayLike, n_parameters: ArrayLike, traces: Traces) -> np.ndarray:
        """(..., 4): chi-square, df, RMSEA and CFI."""
        df = self.degrees(n_parameters)
        chisq = self.chisq(value, df, traces)
        rmsea = indices.rmsea(chisq, df, self.people_per_group)
        return np.stack([chisq, df, rmsea, indices.cfi(chisq, df, *self.baseline)], axis=-1)

    def rmsea_interval(self, solution: Solution, chisq: float, df: float) -> tuple[float, float]:
        return indices.rmsea_interval(chisq, df, self.people_per_group)

    def srmr(self, solution: Solution) -> float:
        return np.nan

    def residual_correlations(self, solution: Solution) -> np.ndarray:
        """(blocks, variables, variables): observed minus implied; NaN where there is no observed one."""
        layout = self.objective.layout
        return np.full((layout.blocks, layout.variables, layout.variables), np.nan)

    def score_tests(self, configural: Solution) -> ScoreTests | None:
        """Of the residual covariances that the model leaves out; None if the objective cannot hold any."""
        return None

    @property
    def people_per_group(self) -> float:
        """The N of RMSEA."""
        return np.nan

    @property
    def baseline(self) -> Baseline:
        return Baseline()


def sandwich_times(solution: Solution, columns: np.ndarray, within_blocks: bool) -> np.ndarray:
    """VBV times columns (blocks, slots, n)."""
    meat = solution.sandwich.meat
    return solution.inverse @ ((meat.blocks if within_blocks else meat) @ (solution.inverse @ columns))


def covariance_at(estimator: Estimator, solution: Solution, positions: np.ndarray) -> np.ndarray:
    """The sampling covariance of the estimates at these positions of the flattened vector."""
    columns = estimator.covariance(solution, unit_columns(solution.theta.shape, positions))
    return columns.reshape(-1, len(positions))[positions]


def block_covariances(estimator: Estimator, configural: Solution) -> np.ndarray:
    """(blocks, slots, slots): each block's sampling covariance, in a model in which the blocks share no parameter."""
    blocks, slots = configural.theta.shape
    return estimator.covariance(configural, np.tile(np.eye(slots), (blocks, 1, 1)), within_blocks=True)


def whole_covariance(estimator: Estimator, solution: Solution) -> np.ndarray:
    """(blocks, slots, blocks, slots): with what clusters that span groups add between the blocks."""
    return covariance_at(estimator, solution, np.arange(solution.theta.size)).reshape(solution.theta.shape * 2)


def unclustered_covariances(configural: Solution) -> np.ndarray:
    """As `block_covariances`, had the same people been drawn one by one."""
    objective, (blocks, slots) = configural.objective, configural.theta.shape
    meat = Clusters([group.unclustered for group in objective.people]).meat(objective.scores(configural.theta))
    return configural.inverse @ (meat @ (configural.inverse @ np.tile(np.eye(slots), (blocks, 1, 1))))
