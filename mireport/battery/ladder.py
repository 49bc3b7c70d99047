"""The scale-level steps of one method."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mireport.battery.methods import ladder_models
from mireport.battery.statistics import OfFit, OfTest, blank
from mireport.models.dwls import Dwls
from mireport.models.estimators import ESTIMATORS, Estimator
from mireport.models.fitting import Objective, Solution, fit_models
from mireport.models.marginal import Marginal
from mireport.models.parameters import LATENT_KINDS, Model

_IMPROPER = "One of its models is improper, with a negative residual variance."


@dataclass(frozen=True)
class Ladder:
    """A step that restricts nothing has the solution of the step before."""

    solutions: tuple[Solution, ...]
    start: np.ndarray

    @property
    def objective(self) -> Objective:
        return self.solutions[0].objective

    def estimator(self, name: str) -> Estimator:
        return self._estimators[name]

    @cached_property
    def _estimators(self) -> dict[str, Estimator]:
        return {name: estimator(self.objective) for name, estimator in ESTIMATORS.items()}

    @cached_property
    def curvature(self) -> np.ndarray:
        return self.objective.curvature(self.start)

    def fit(self, models: Sequence[Model]) -> list[Solution]:
        """Further models, with the same fixed values."""
        return fit_models(self.objective, models, self.start, self.curvature)

    def of_factor(self, factor: int) -> "Ladder":
        """This factor's steps, with the other factors left free."""
        objective, configural, last = self.objective, self.solutions[0], self.solutions[-1]
        layout, start = objective.layout, self.start
        members = layout.scale.members(factor)
        if configural.usable and last.usable:  # this factor as in the last model, the others as in the first
            owners = {kind: [factor] if kind in LATENT_KINDS else members for kind in (*layout.kinds, *LATENT_KINDS)}
            own = layout.positions[:, np.concatenate([layout.columns(*pair) for pair in owners.items()])]
            start = configural.theta.copy()
            start.flat[own] = last.theta.flat[own]
        if isinstance(objective, Dwls):  # the other factors' thresholds fit exactly, and would only cost time
            layout, kept = layout.with_thresholds_of(members)
            objective, start = Dwls(layout, objective.statistics, objective.precision), start[:, kept]
            configural = Solution(objective, layout.configural, configural.theta[:, kept], configural.value)
        models = ladder_models(objective.layout, members)
        steps, fitted = _restricting(models)[1:], []
        # The configural curvature is needed anyway, and nearly always serves.
        if configural.usable and isinstance(objective, Dwls):
            fitted = fit_models(objective, steps, start, configural.tangent.bread)
        if not (fitted and all(solution.usable for solution in fitted)):
            fitted = fit_models(objective, steps, start)
        return Ladder(_by_step(models, [configural, *fitted]), start)


def fit_ladder(objective: Objective, start: np.ndarray) -> Ladder:
    models = ladder_models(objective.layout)
    fitted = fit_refined(objective, _restricting(models), start)
    return Ladder(_by_step(models, fitted), start)


def fit_refined(objective: Objective, models: Sequence[Model], start: np.ndarray) -> list[Solution]:
    """Fit, and fit again for as long as the slopes outgrow a marginal likelihood's nodes."""
    while True:
        fitted = fit_models(objective, models, start)
        thetas = np.array([start, *(solution.theta for solution in fitted)])
        finer = objective.refined(thetas) if isinstance(objective, Marginal) else None
        if finer is None:
            return fitted
        objective = finer


def _restricting(models: Sequence[Model]) -> list[Model]:
    return [
        model for step, model in enumerate(models) if not step or model.n_parameters < models[step - 1].n_parameters
    ]


def _by_step(models: Sequence[Model], fitted: Sequence[Solution]) -> tuple[Solution, ...]:
    by_size = {solution.model.n_parameters: solution for solution in fitted}
    return tuple(by_size[model.n_parameters] for model in models)


def fit_statistics(estimator: Estimator, solutions: Sequence[Solution]) -> np.ndarray:
    """(solutions, OfFit)."""
    values, sizes = np.transpose([(solution.value, solution.model.n_parameters) for solution in solutions])
    return estimator.fit(values, sizes, np.array([estimator.traces(solution) for solution in solutions]))


def compare(
    estimator: Estimator, solutions: Sequence[Solution], fits: np.ndarray, pairs: Sequence[tuple[int, int]]
) -> tuple[np.ndarray, list[str | None]]:
    """(pairs, OfTest) for pairs of (null, freer) places in `solutions`, and each test's note."""
    tests, notes = blank(len(pairs), len(OfTest)), []
    for test, (null, free) in zip(tests, pairs, strict=True):
        note = None
        test[OfTest.DF] = solutions[free].model.n_parameters - solutions[null].model.n_parameters
        if test[OfTest.DF] and solutions[null].usable and solutions[free].usable:
            test[OfTest.STATISTIC], test[OfTest.SKEW_DF], note = estimator.difference(solutions[null], solutions[free])
            test[OfTest.DELTA_RMSEA : OfTest.DELTA_R2] = (fits[null] - fits[free])[OfFit.RMSEA :]
            if solutions[null].improper_items.any() or solutions[free].improper_items.any():
                note = f"{note or ''} {_IMPROPER}".strip()
        notes.append(note)
    return tests, notes


def climb(
    estimator: Estimator, solutions: Sequence[Solution], with_fits: bool = True
) -> tuple[np.ndarray, np.ndarray, list[str | None]]:
    """Each model's fit, and its test against the one before."""
    fits = fit_statistics(estimator, solutions) if with_fits else blank(len(solutions), len(OfFit))
    return fits, *compare(estimator, solutions, fits, [(step + 1, step) for step in range(len(solutions) - 1)])
