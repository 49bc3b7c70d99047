"""WLSR: WLSMV's estimates and fit, with tests and standard errors that need neither normality nor a true model.

WLSMV's fail on real answers for three reasons, and each has its remedy here.

- Response styles make the polychorics vary more than normal theory says. Γ is therefore the robust one.
- Where the model misfits, the groups' estimates differ just because their weights do. Tests weight all groups alike.
- The curvature of a misfitting model is not D'WD. Standard errors use the observed Hessian, and tests are score tests,
  in which it cancels between groups that misfit alike.

With e the null model's weighted residuals, D their Jacobian and V the inverse of D'D within a model, a test's statistic
is e'D (V_free − V_null) D'e (Neyman, 1959). It is distributed as a sum of χ²(1) variables, weighted by the eigenvalues
of (V_free − V_null) D'ΓD.
"""

from dataclasses import replace
from functools import cached_property
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import ArrayLike

from mireport.models import indices
from mireport.models.dwls import DwlsSandwich, Jacobian
from mireport.models.estimators.base import Difference, raw_difference
from mireport.models.estimators.wlsmv import Wlsmv
from mireport.models.fitting import Solution
from mireport.models.indices import PowerSums
from mireport.models.inverse import Inverse
from mireport.models.item_changes import ItemChanges
from mireport.models.modification import ScoreTests, dwls_score_tests
from mireport.models.parameters import Role
from mireport.models.refits import Refits
from mireport.models.sampling import Sampling
from mireport.models.sandwich import Meat

_STEP = 1e-5  # of the central differences of the gradient


class _Robust(NamedTuple):
    inverse: Inverse  # of the observed Hessian
    meat: Meat


class _Common(NamedTuple):
    """At one model's estimates, under the weights that all groups share."""

    jacobian: Jacobian
    hessian: np.ndarray
    inverse: Inverse
    meat: Meat


class Wlsr(Wlsmv):
    name = "WLSR"
    own_fit = False
    moments = 3
    _latest: tuple[Solution, _Common] | None = None  # the scalar step's serves the constrained item tests too

    def difference(self, null: Solution[DwlsSandwich], free: Solution[DwlsSandwich]) -> Difference:
        """By two moments of the sum (Satterthwaite, 1941), whose cost is linear in the groups."""
        if np.isnan(raw_difference(null.value, free.value)):
            return Difference(np.nan)
        jacobian, hessian, inverse, meat = self._common(null)
        score, change = self._scores(jacobian, null.theta[None]), Inverse(free.model, hessian) - inverse
        raw, df = np.maximum(np.vdot(score, change @ score), 0), free.model.n_parameters - null.model.n_parameters
        return Difference(float(self.scaled(raw, df, meat.moments(change))))

    def scaled(self, raw: np.ndarray, df: ArrayLike, sums: PowerSums) -> np.ndarray:
        return indices.match_moments(raw / self.leverage, df, sums, self.design_df)

    def item_statistics(self, base: Solution, refits: Refits, null: np.ndarray, free: np.ndarray) -> np.ndarray:
        """Each item's own null residuals, and one Jacobian for all, at which every item is the same in all groups."""
        jacobian, hessian, inverse, meat = self._common(_with_items_equal(base))
        changes = ItemChanges(refits.models, hessian, inverse, self.objective.precision)
        states, of_comparison = np.unique(null, return_inverse=True)
        scores = self._scores(jacobian, refits.points[:, states].reshape(-1, *base.theta.shape))
        scores = scores.reshape(base.theta.size, -1, len(states)).transpose(1, 2, 0)[:, of_comparison]
        raw = np.maximum(changes.gains(null, free, scores), 0)
        raw[np.isnan(refits.values[:, null])] = np.nan
        sums = changes.power_sums(null, free, changes.weights(meat), self.moments)
        return self.scaled(raw, refits.models.df(null, free), sums)

    def covariance(self, solution: Solution, columns: np.ndarray, *, within_blocks: bool = False) -> np.ndarray:
        if solution not in self._robust:
            meat = self._meat(solution.sandwich.weighted, self.objective.weights)
            self._robust[solution] = _Robust(Inverse(solution.model, self._observed_hessian(solution)), meat)
        inverse, meat = self._robust[solution]
        sandwich = inverse @ ((meat.blocks if within_blocks else meat) @ (inverse @ columns)) * self.leverage
        return sandwich * (1 + 1 / self.people_per_group)

    def score_tests(self, configural: Solution[DwlsSandwich]) -> ScoreTests:
        return dwls_score_tests(self.objective, configural, self._sampling)

    @cached_property
    def common_weights(self) -> np.ndarray:
        """(blocks, statistics): from each statistic's variance per person, averaged over the groups or waves."""
        statistics, layout = self.objective.statistics, self.objective.layout
        items, (first, second) = len(layout.scale.items), statistics.pairs
        low, high = np.sort([first % items, second % items], axis=0)
        of_pairs = 2 * (low * items + high) + (first // items != second // items)
        cuts = len(statistics.threshold_variable)
        alike = np.append(np.arange(cuts) % (cuts // layout.waves), cuts + of_pairs)[self._sampling.kept]

        weights = self.objective.weights
        people = statistics.answering[:, self._sampling.kept] * (weights > 0)
        spread = np.divide(people, weights, out=np.zeros_like(weights), where=weights > 0) ** 2
        total, everyone = (np.bincount(alike, values.sum(axis=0))[alike] for values in (spread, people))
        return np.sqrt(np.divide(people * everyone, total, out=np.zeros_like(weights), where=weights > 0))

    @cached_property
    def _sampling(self) -> Sampling:
        return self.objective.statistics.robust_sampling.with_thresholds(self.objective.sampling.thresholds)

    @cached_property
    def _robust(self) -> "WeakKeyDictionary[Solution, _Robust]":
        return WeakKeyDictionary()

    def _common(self, solution: Solution[DwlsSandwich]) -> _Common:
        latest = self._latest
        if not (latest and latest[0].model == solution.model and np.array_equal(latest[0].theta, solution.theta)):
            jacobian = solution.sandwich.jacobian.weighted(self.common_weights)
            hessian, meat = jacobian.gram(jacobian), self._meat(jacobian, self.common_weights)
            latest = self._latest = solution, _Common(jacobian, hessian, Inverse(solution.model, hessian), meat)
        return latest[1]

    def _scores(self, jacobian: Jacobian, thetas: np.ndarray) -> np.ndarray:
        """(blocks, slots, models): D'e."""
        return jacobian.transposed_times((self.objective.residuals(thetas) * self.common_weights).transpose(1, 2, 0))

    def _meat(self, weighted: Jacobian, weights: np.ndarray) -> Meat:
        """Of a Jacobian that has these weights."""
        return weighted.weighted(self._sampling.sds_under(weights)).meat(self._sampling)

    def _observed_hessian(self, solution: Solution[DwlsSandwich]) -> np.ndarray:
        """The objective is quadratic in the thresholds, so only the other slots need differences of the gradient."""
        cuts, hessian = self.objective.cuts, solution.sandwich.hessian.copy()
        steps = _STEP * np.eye(solution.theta.shape[1])[cuts:, None]
        ahead, behind = np.split(self.objective.evaluate(solution.theta + np.concatenate([steps, -steps]))[1], 2)
        per_person = self.objective.statistics.counts / self.objective.statistics.df  # T weights a group by n − 1
        hessian[:, cuts:] = ((ahead - behind) * per_person[:, None] / (2 * _STEP)).swapaxes(0, 1)
        hessian[:, :cuts, cuts:] = hessian[:, cuts:, :cuts].mT
        return (hessian + hessian.mT) / 2


def _with_items_equal(base: Solution) -> Solution:
    """The estimates, with each free item's averaged over the groups.

    At a group's own estimates a steeper item would count for more, and its loading would be flagged too often.
    """
    layout, theta = base.model.layout, base.theta.copy()
    columns = np.append(layout.columns("loading"), layout.columns("threshold"))
    columns = columns[base.model.roles[columns] == Role.FREE]
    if not len(columns):
        return base
    positions = layout.positions[:, columns]
    people = np.repeat([len(block) for block in base.objective.people], layout.waves)[:, None]
    people = people * layout.exists[:, columns]
    theta.flat[positions] = np.tile(np.average(theta.flat[positions], axis=0, weights=people), (layout.groups, 1))
    return replace(base, theta=theta)
