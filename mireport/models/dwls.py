"""Categorical CFA by diagonally weighted least squares on thresholds and polychoric correlations."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mireport.models.fitting import Objective
from mireport.models.parameters import Layout, marked
from mireport.models.polychoric import Polychorics
from mireport.models.precision import Precision
from mireport.models.sampling import Sampling
from mireport.models.sandwich import BlockMeat, Meat
from mireport.models.structure import Structure
from mireport.sample.people import People

_STACK_ELEMENTS = 60_000  # keeps a stack's matrices in the processor's cache


@dataclass(frozen=True)
class Jacobian:
    """Of the statistics in the slots. A threshold moves only its own statistic, so that corner is a diagonal."""

    diagonal: np.ndarray  # (blocks, thresholds)
    dense: np.ndarray  # (blocks, statistics, the other slots)

    def weighted(self, weights: np.ndarray) -> "Jacobian":
        return Jacobian(self.diagonal * weights[:, : self.diagonal.shape[1]], self.dense * weights[:, :, None])

    def transposed_times(self, columns: np.ndarray) -> np.ndarray:
        top = self.diagonal[:, :, None] * columns[:, : self.diagonal.shape[1]]
        return np.concatenate([top, self.dense.mT @ columns], axis=1)

    def gram(self, other: "Jacobian") -> np.ndarray:
        cuts = self.diagonal.shape[1]
        blocks, size = len(self.dense), cuts + self.dense.shape[2]
        result = np.zeros((blocks, size, size))
        np.einsum("bii->bi", result)[:, :cuts] = self.diagonal * other.diagonal
        result[:, :, cuts:] = self.transposed_times(other.dense)
        result[:, cuts:, :cuts] = self.dense[:, :cuts].mT * other.diagonal[:, None, :]
        return result

    def meat(self, sampling: Sampling, through: np.ndarray | None = None) -> Meat:
        """D'ΓD. `through` is Γ times `dense`, where that is at hand."""
        if sampling.linked:
            return sampling.linked.transformed(self.transposed_times)
        cuts, through = self.diagonal.shape[1], sampling.gamma_times(self.dense) if through is None else through
        return BlockMeat(self.around(sampling.gamma_of_cuts[:, :, :cuts], through[:, :cuts], self.dense.mT @ through))

    def around(self, corner: np.ndarray, side: np.ndarray, core: np.ndarray) -> np.ndarray:
        """D'MD, from M's threshold corner, the threshold rows of M times `dense`, and dense'M dense."""
        cuts = self.diagonal.shape[1]
        result = np.empty((len(core), cuts + core.shape[1], cuts + core.shape[1]))
        result[:, :cuts, :cuts] = corner * self.diagonal[:, :, None] * self.diagonal[:, None, :]
        result[:, :cuts, cuts:] = side * self.diagonal[:, :, None]
        result[:, cuts:, :cuts] = result[:, :cuts, cuts:].mT
        result[:, cuts:, cuts:] = core
        return result


class Dwls(Objective["DwlsSandwich"]):
    """Half of T = Σ (n - 1) e'We. Γ below is the statistics' correlation matrix, and D their Jacobian over the SE."""

    is_likelihood = False
    curvature_is_hessian = True

    def __init__(self, layout: Layout, people: Sequence[People], statistics: Polychorics, precision: Precision) -> None:
        """The thresholds of a variable that has none in the layout are left out, as if they were free."""
        self.layout, self.people, self.statistics, self.precision = layout, people, statistics, precision
        fitted = marked(layout.location_variable, layout.variables)[statistics.threshold_variable]
        self._thresholds, self.cuts = statistics.thresholds[:, fitted], len(layout.location_variable)
        self.sampling = statistics.sampling.with_thresholds(fitted)
        self.weights = self.sampling.weights
        self.moments = int(np.count_nonzero(self.weights))
        fit_weights = self.weights**2 * (1 - 1 / statistics.counts[:, None])  # df over count
        self._cut_weights = fit_weights[:, : self.cuts]
        self._pair_weights = statistics.square(fit_weights[:, self.cuts :])

    def evaluate(self, thetas: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        size = max(1, _STACK_ELEMENTS // self._pair_weights.size)
        if len(thetas) > size:
            parts = [self.evaluate(thetas[first : first + size]) for first in range(0, len(thetas), size)]
            return np.concatenate([part[0] for part in parts]), np.concatenate([part[1] for part in parts])
        structure = Structure(self.layout, thetas)
        scale, cuts = self._standardise(structure, thetas)
        outer = scale[..., :, None] * scale[..., None, :]
        correlations = structure.covariances * outer
        cut_errors, pair_errors = cuts - self._thresholds, correlations - self.statistics.matrices
        in_cuts, in_pairs = self._cut_weights * cut_errors, self._pair_weights * pair_errors
        values = np.einsum("mbt,mbt->m", in_cuts, cut_errors) / 2 + np.einsum("mbij,mbij->m", in_pairs, pair_errors) / 4

        owner = self.layout.location_owner
        in_scale = np.einsum("mbij,mbij->mbi", in_pairs, correlations) + (in_cuts * cuts) @ owner
        np.einsum("mbii->mbi", in_pairs)[...] = -in_scale
        in_pairs *= outer
        gradients = structure.pull_back(-2 * scale * (in_cuts @ owner), in_pairs) / 2
        gradients[..., : self.cuts] = in_cuts * scale[..., self.layout.location_variable]
        return values, gradients

    def curvature(self, theta: np.ndarray) -> np.ndarray:
        return self.sandwich(theta).hessian

    def sandwich(self, theta: np.ndarray) -> "DwlsSandwich":
        structure = Structure(self.layout, theta)
        scale, cuts = self._standardise(structure, theta)
        means, a, b = structure.derivatives()[..., self.cuts :] * scale[:, :, None]
        log_sd = a * b
        (first, second), owner = self.statistics.pairs, self.layout.location_variable
        correlations = (structure.covariances * scale[:, :, None] * scale[:, None, :])[:, first, second]
        dense = np.empty((len(theta), self.weights.shape[1], a.shape[2]))
        dense[:, : self.cuts] = -means.take(owner, 1) - cuts[:, :, None] * log_sd.take(owner, 1)
        of_pairs = np.multiply(a.take(first, 1), b.take(second, 1), out=dense[:, self.cuts :])
        of_pairs += a.take(second, 1) * b.take(first, 1)
        of_pairs -= correlations[:, :, None] * (log_sd.take(first, 1) + log_sd.take(second, 1))
        return DwlsSandwich(self, Jacobian(scale[:, owner], dense), self.statistics.correlations - correlations)

    def scores(self, theta: np.ndarray) -> list[np.ndarray]:
        """D' times a person's influence on the statistics. They sum to 0, as the influences are centred."""
        jacobian = self.sandwich(theta).weighted.weighted(self.weights)
        parts: list[list[np.ndarray]] = [[] for _ in theta]
        for block, influence in self.statistics.influences():
            of_block = Jacobian(jacobian.diagonal[[block]], jacobian.dense[[block]])
            parts[block].append(of_block.transposed_times(influence[None, self.sampling.kept])[0].T)
        return [np.vstack(part) for part in parts]

    def residuals(self, thetas: np.ndarray) -> np.ndarray:
        """(..., blocks, statistics): observed minus implied."""
        structure, (first, second) = Structure(self.layout, thetas), self.statistics.pairs
        scale, cuts = self._standardise(structure, thetas)
        correlations = structure.covariances[..., first, second] * scale[..., first] * scale[..., second]
        return np.concatenate([self._thresholds - cuts, self.statistics.correlations - correlations], axis=-1)

    def residual_shares(self, theta: np.ndarray) -> np.ndarray:
        return Structure(self.layout, theta).residual_shares

    def for_constraints_on(self, items: Sequence[int]) -> tuple["Dwls", np.ndarray]:
        """The other items' thresholds fit exactly, and would only cost time."""
        layout, kept = self.layout.with_thresholds_of(items)
        return Dwls(layout, self.people, self.statistics, self.precision), kept

    @cached_property
    def gamma_squared_corner(self) -> np.ndarray:
        return self.sampling.gamma_of_cuts @ self.sampling.gamma_of_cuts.mT

    @cached_property
    def gamma_squared_trace(self) -> float:
        return self.sampling.trace_of_square()

    @cached_property
    def gamma_trace(self) -> float:
        return self.sampling.trace()

    @cached_property
    def independence_value(self) -> float:
        """Of the baseline model: no correlations, and thresholds free."""
        return float((self._pair_weights * self.statistics.matrices**2).sum() / 4)

    def _standardise(self, structure: Structure, theta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        scale, owner = 1 / np.sqrt(structure.variances), self.layout.location_variable
        return scale, (theta[..., : self.cuts] - structure.means[..., owner]) * scale[..., owner]


@dataclass(frozen=True)
class DwlsSandwich:
    objective: Dwls
    jacobian: Jacobian  # not weighted
    residuals: np.ndarray  # (blocks, pairs): observed minus implied correlations

    @cached_property
    def weighted(self) -> Jacobian:
        return self.jacobian.weighted(self.objective.weights)

    @cached_property
    def hessian(self) -> np.ndarray:
        return self.weighted.gram(self.weighted)

    @cached_property
    def _through_gamma(self) -> np.ndarray:
        return self.objective.sampling.gamma_times(self.weighted.dense)

    @cached_property
    def meat(self) -> Meat:
        sampling = self.objective.sampling
        return self.weighted.meat(sampling, None if sampling.linked else self._through_gamma)

    @cached_property
    def second_meat(self) -> Meat:
        """D'Γ²D."""
        if squared := self.objective.sampling.linked_squared:
            return squared.transformed(self.weighted.transposed_times)
        objective, through = self.objective, self._through_gamma
        side = objective.sampling.gamma_of_cuts @ through
        return BlockMeat(self.weighted.around(objective.gamma_squared_corner, side, through.mT @ through))
