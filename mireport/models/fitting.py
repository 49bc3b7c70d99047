"""Fitting models to an objective, and what follows from one set of estimates."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from mireport.models.inverse import Inverse
from mireport.models.optimize import PARAMETERS, STEPS_PER_CURVATURE, Coordinates, Stack, descend
from mireport.models.parameters import LATENT_KINDS, SECOND_ORDER_KIND, Layout, Model, marked
from mireport.models.precision import Precision
from mireport.models.sandwich import Product, Sandwich
from mireport.models.structure import Structure
from mireport.sample.people import People

_MOST_STEPS = 96
# Shares of an item's variance left to its residual.
_IMPROPER_SHARE = 0.005
_HOPELESS_SHARE = 0.001
_TOO_STEEP_SHARE = 0.004  # where a quadrature would need hundreds of nodes to follow a model that is already improper


S = TypeVar("S", bound=Sandwich)


class Objective(ABC, Generic[S]):
    """Half a chi-square, or minus a log-likelihood, as a function of full vectors. It knows no constraints."""

    layout: Layout
    people: Sequence[People]  # per block, those whom it counts
    precision: Precision
    # Whether a residual variance cannot pass zero, so that a Heywood case shows as a loading that runs away.
    bounded = True
    is_likelihood = True
    curvature_is_hessian = False  # so that a solution's sandwich already holds it
    costly_curvature = False  # so that one should serve as many models as it can

    @abstractmethod
    def evaluate(self, thetas: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Values (models,) and gradients (models, blocks, slots). An impossible vector has no finite value."""

    @abstractmethod
    def curvature(self, theta: np.ndarray) -> np.ndarray:
        """A quick stand-in for the Hessian, (blocks, slots, slots)."""

    @abstractmethod
    def sandwich(self, theta: np.ndarray) -> S: ...

    @abstractmethod
    def scores(self, theta: np.ndarray) -> list[np.ndarray]:
        """Per block (its `people`, slots), unweighted. The sandwich's meat sums their products, by a faster way."""

    @abstractmethod
    def residual_shares(self, theta: np.ndarray) -> np.ndarray:
        """(blocks, variables): one minus the squared standardised loading."""

    def refined(self, thetas: np.ndarray) -> "Objective[S] | None":
        """A finer approximation of this objective, if estimates (models, blocks, slots) have outgrown this one."""
        return None

    def coordinates(self, origins: np.ndarray) -> Coordinates:
        """In which to descend from these points (models, positions)."""
        return PARAMETERS

    @property
    def steps_per_curvature(self) -> int:
        return 12 if self.costly_curvature else STEPS_PER_CURVATURE

    def for_constraints_on(self, items: Sequence[int]) -> tuple["Objective[S]", np.ndarray]:
        """A cheaper objective with the same tests, where only these items are constrained; and the slots it keeps."""
        return self, np.arange(self.layout.size)

    def evaluate_flat(self, points: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        values, gradients = self.evaluate(points.reshape(len(points), self.layout.blocks, self.layout.size))
        return values, gradients.reshape(points.shape)


class NotPositiveDefinite(NamedTuple):
    """Per block, whether that covariance matrix has a negative eigenvalue."""

    factors: np.ndarray
    residuals: np.ndarray


@dataclass(frozen=True, eq=False)
class Solution(Generic[S]):
    objective: Objective[S]
    model: Model
    theta: np.ndarray  # (blocks, slots)
    value: float  # NaN unless converged

    @property
    def converged(self) -> bool:
        return bool(np.isfinite(self.value))

    @property
    def loglik(self) -> float:
        return -self.value if self.objective.is_likelihood else np.nan

    @property
    def usable(self) -> bool:
        """For a test. At a bound a statistic loses its distribution; a linear model's negative variance is no bound."""
        if not self.converged or (self.model.layout.scale.second_order and self.absorbed_factors.any()):
            return False
        return not (self.objective.bounded and self.improper_items.any())

    @property
    def proper(self) -> bool:
        """Some population has these parameters, so that they can support a claim."""
        return self.converged and not self.improper_factors.any()

    @cached_property
    def sandwich(self) -> S:
        return self.objective.sandwich(self.theta)

    @cached_property
    def inverse(self) -> Inverse:
        return Inverse(self.model, self.sandwich.hessian)

    @cached_property
    def product(self) -> Product:
        """The inverse Hessian times the meat."""
        return self.sandwich.meat.after(self.inverse)

    @cached_property
    def standardised(self) -> "Solution":
        """A configural solution with every factor at mean 0 and variance 1, where the fit left the start's.

        The start is the groups' common one, so a group can end at its mirror image. That is turned back.
        """
        layout, unit = self.model.layout, np.zeros_like(self.theta)
        unit[:, layout.slots["variance"]] = 1
        return replace(self, theta=self.on_scales_of(unit))

    def on_scales_of(self, other: np.ndarray) -> np.ndarray:
        """A configural solution's estimates, with the factors' means and variances of another full vector."""
        layout, means, variances = self.model.layout, *(self.model.layout.slots[kind] for kind in LATENT_KINDS)
        units = self._directions * np.sqrt(self.theta[:, variances] / other[:, variances])
        theta = _in_units(layout, self.theta, units)
        shift = (Structure(layout, theta).effects @ (theta[:, means] - other[:, means])[..., None])[..., 0]  # ΛΔκ
        theta[:, layout.slots[layout.location]] += layout.location_sign * shift[:, layout.location_variable]
        theta[:, means], theta[:, variances] = other[:, means], other[:, variances]
        return theta

    @cached_property
    def oriented(self) -> "Solution":
        """One with equal loadings, each factor turned so that most of them are positive."""
        layout = self.model.layout
        signs = np.tile(self._directions[0, : len(layout.scale.latents)], (layout.blocks, layout.waves))
        return self if (signs > 0).all() else replace(self, theta=_in_units(layout, self.theta, signs))

    @property
    def _directions(self) -> np.ndarray:
        """(blocks, factors): 1 if it runs as its items are keyed, or as the factors under it do, and else -1."""
        layout, theta, on = self.model.layout, self.theta, np.eye(self.model.layout.factors)
        sizes = np.sqrt(np.abs(1 - self.objective.residual_shares(theta))) * np.tile(layout.scale.signs, layout.waves)
        keyed = np.copysign(1, theta[:, layout.slots["loading"]]) * sizes[:, layout.loading_variable]
        keyed = keyed @ on[layout.loading_factor]
        if layout.scale.second_order:
            paths = theta[:, layout.slots[SECOND_ORDER_KIND]] * np.copysign(1, keyed[:, layout.path_lower])
            paths *= np.tile(layout.scale.factor_signs, layout.waves)[layout.path_lower]
            keyed += np.tanh(paths) @ on[layout.path_higher]
        return np.copysign(1, keyed)

    @cached_property
    def disturbance_shares(self) -> np.ndarray:
        """(groups, latents): the share of a factor's variance that no second-order factor explains."""
        structure = Structure(self.model.layout, self.theta)
        own, total = (np.einsum("bii->bi", matrix) for matrix in (structure.psi, structure.latent))
        return (own / total).reshape(self.model.layout.groups, -1)

    @property
    def absorbed_factors(self) -> np.ndarray:
        """(groups, latents). Where a disturbance is the unit, a Heywood case shows as a loading that runs away."""
        return (self.disturbance_shares > 0) & (self.disturbance_shares <= _IMPROPER_SHARE)

    @cached_property
    def improper_items(self) -> np.ndarray:
        """(groups, items): Heywood cases and runaway loadings."""
        floor = _IMPROPER_SHARE if self.objective.bounded else 0.0
        return (self.objective.residual_shares(self.theta) <= floor).reshape(self.model.layout.groups, -1)

    @cached_property
    def impossible_covariances(self) -> NotPositiveDefinite:
        """Among the variables that have a residual variance: one without is among `improper_items`."""
        layout = self.model.layout
        structure, residuals = Structure(layout, self.theta), np.zeros(layout.blocks, bool)
        if len(layout.residual_pairs[0]):
            sound = ~self.improper_items.reshape(layout.blocks, -1)
            matrices = structure.covariances - structure.common_covariances
            residuals = _indefinite(np.where(sound[:, :, None] & sound[:, None], matrices, np.eye(layout.variables)))
        first_order = np.tile(~marked(layout.scale.higher, len(layout.scale.latents)), layout.waves)
        return NotPositiveDefinite(_indefinite(structure.latent[:, first_order][..., first_order]), residuals)

    @cached_property
    def improper_factors(self) -> np.ndarray:
        """Per trait of a converged solution. An improper item spoils those it measures, an impossible matrix all."""
        scale = self.model.layout.scale
        if not self.converged:
            return np.zeros(len(scale.traits), bool)
        spoilt = [self.improper_items[:, scale.indicators(trait)].any() for trait in range(len(scale.traits))]
        if scale.second_order and _indefinite(Structure(self.model.layout, self.theta).psi).any():
            spoilt[len(scale.factors) :] = [np.True_] * len(scale.higher)  # those under it are possible without it
        return np.array(spoilt) | np.any(self.impossible_covariances)


def _in_units(layout: Layout, theta: np.ndarray, units: np.ndarray) -> np.ndarray:
    """The same model with each factor divided by its unit (blocks, factors)."""
    theta, slots, (first, second) = theta.copy(), layout.slots, layout.factor_pairs
    theta[:, slots["loading"]] *= units[:, layout.loading_factor]
    if layout.scale.second_order:
        theta[:, slots[SECOND_ORDER_KIND]] *= units[:, layout.path_higher] / units[:, layout.path_lower]
    theta[:, slots["mean"]] /= units
    theta[:, slots["variance"]] /= units**2
    theta[:, slots["factor_covariance"]] /= units[:, first] * units[:, second]
    return theta


def _indefinite(matrices: np.ndarray) -> np.ndarray:
    return (matrices[:, 0] if matrices.shape[1] == 1 else np.linalg.eigvalsh(matrices))[:, 0] < 0


def fit_models(
    objective: Objective, models: Sequence[Model], start: np.ndarray, curvature: np.ndarray | None = None
) -> list[Solution]:
    """Fit each model from the same start, which has to satisfy their equalities and gives the fixed values."""
    stack = Stack.at(start.reshape(1, -1), objective.evaluate_flat).take([0] * len(models))
    return finish(objective, models, stack, objective.curvature(start) if curvature is None else curvature)


def fit_refined(
    objective: Objective, models: Sequence[Model], start: np.ndarray, curvature: np.ndarray | None = None
) -> list[Solution]:
    """Fit, and go on for as long as the estimates outgrow the objective, as slopes do a quadrature's nodes."""
    fitted = fit_models(objective, models, start, curvature)
    while finer := objective.refined(thetas := np.array([start, *(solution.theta for solution in fitted)])):
        objective = finer
        fitted = finish(objective, models, Stack.at(thetas[1:].reshape(len(models), -1), objective.evaluate_flat))
    return fitted


def finish(
    objective: Objective, models: Sequence[Model], stack: Stack, curvature: np.ndarray | None = None
) -> list[Solution]:
    """Descend until each model converges, with a fresh curvature every few steps. A model fails alone."""
    shape = objective.layout.blocks, objective.layout.size
    thetas = stack.points.reshape(-1, *shape)
    inverses: dict[int, Inverse] = {}

    def precondition(gradients: np.ndarray, rows: np.ndarray) -> np.ndarray:
        columns = gradients.reshape(-1, *shape, 1)
        return np.array([(inverses[row] @ column).ravel() for row, column in zip(rows, columns, strict=True)])

    rows = stack.unfinished
    for _ in range(_MOST_STEPS // objective.steps_per_curvature):
        if not len(rows):
            break
        for row in rows:
            inverses[row] = Inverse(models[row], objective.curvature(thetas[row]) if curvature is None else curvature)
        before = stack.values.copy()
        descend(
            stack,
            rows,
            objective.evaluate_flat,
            precondition,
            objective.precision.tolerance,
            objective.precision.noise,
            steps=objective.steps_per_curvature,
            coordinates=objective.coordinates(stack.points),
        )
        hopeful = [
            row
            for row in stack.unfinished
            if row in rows
            and (curvature is not None or stack.values[row] < before[row])
            and not _runs_away(objective, thetas[row])
        ]
        rows, curvature = np.array(hopeful, int), None
    # The last step is taken unseen. At the edge of what is possible, such as a variance of 0, it can cross that edge.
    inside = [np.isfinite(objective.residual_shares(theta)).all() for theta in thetas]
    stack.converged &= np.array(inside) & [model.linked for model in models]
    values = np.where(stack.converged, stack.values, np.nan)
    return [Solution(objective, *parts) for parts in zip(models, thetas, values.tolist(), strict=True)]


def _runs_away(objective: Objective, theta: np.ndarray) -> bool:
    least = _TOO_STEEP_SHARE if objective.costly_curvature else _HOPELESS_SHARE
    return objective.bounded and bool(objective.residual_shares(theta).min() < least)
