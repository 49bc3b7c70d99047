"""The scale-level steps of one method."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mireport.battery.methods import Method
from mireport.battery.statistics import OfFit, OfTest, blank
from mireport.models.estimators import Estimator
from mireport.models.fitting import Objective, Solution, fit_models, fit_refined
from mireport.models.identification import tested_items
from mireport.models.parameters import LATENT_KINDS, Model
from mireport.models.sandwich import Traces

_IMPROPER = "One of its models is improper, with a negative residual variance."


class Climb(NamedTuple):
    fits: np.ndarray  # (models, OfFit)
    tests: np.ndarray  # (steps, OfTest)
    notes: list[str | None]  # per step


@dataclass(frozen=True)
class Ladder:
    """A step that restricts nothing has the solution of the step before."""

    method: Method
    solutions: tuple[Solution, ...]  # of `method.models`
    start: np.ndarray  # (blocks, slots)
    items: tuple[int, ...]  # those that it models, as places in the whole scale
    curvature: np.ndarray | None = None  # to go from the start, if one is at hand

    def solution(self, model: str) -> Solution:
        return self.solutions[self.method.models.index(model)]

    @property
    def configural(self) -> Solution:
        return self.solutions[0]

    @property
    def scalar(self) -> Solution:
        return self.solution("scalar")

    @property
    def objective(self) -> Objective:
        return self.configural.objective

    def places(self, items: Iterable[int]) -> list[int]:
        """In its own models, of those of these items that it has."""
        return [self.items.index(item) for item in items if item in self.items]

    def place_of(self, trait: str) -> int:
        """In its own models."""
        return self.objective.layout.scale.traits.index(trait)

    def estimator(self, name: str) -> Estimator:
        return self._estimators[name]

    @cached_property
    def _estimators(self) -> dict[str, Estimator]:
        return {estimator.name: estimator(self.objective) for estimator in self.method.estimators}

    @cached_property
    def _fitted(self) -> dict[Model, Solution]:
        return {solution.model: solution for solution in self.solutions}

    def fit(self, models: Sequence[Model]) -> list[Solution]:
        """Further models, with the same fixed values. Those that it has fitted last are not fitted again."""
        known = self._fitted
        if new := [model for model in models if model not in known]:
            known |= zip(new, fit_models(self.objective, new, self.start, self.curvature), strict=True)
        for model in known.keys() - {*models, *(solution.model for solution in self.solutions)}:
            del known[model]
        return [known[model] for model in models]

    def of_factor(self, factor: int, method: Method) -> "Ladder":
        """The method's steps for this trait, with the other factors left free."""
        configural, last, layout, start = self.configural, self.solutions[-1], self.objective.layout, self.start
        members = tested_items(layout.scale, factor)
        # This factor starts as in the last model, and the others as in the first.
        if configural.usable and last.usable and layout.scale.is_simple:
            owners = {kind: [factor] if kind in LATENT_KINDS else members for kind in (*layout.kinds, *LATENT_KINDS)}
            positions = layout.positions[:, np.concatenate([layout.columns(*pair) for pair in owners.items()])]
            start = configural.theta.copy()
            start.flat[positions] = last.theta.flat[positions]
        objective, kept = self.objective.for_constraints_on(members)
        if objective is not self.objective:
            start = start[:, kept]
            configural = Solution(objective, objective.layout.configural, configural.theta[:, kept], configural.value)
        models = method.restrictions(objective.layout, members)
        steps, fitted = _restricting(models)[1:], []
        # The configural Hessian is needed anyway, and nearly always serves.
        if configural.usable and objective.curvature_is_hessian:
            fitted = fit_models(objective, steps, start, configural.sandwich.hessian)
        if not (fitted and all(solution.usable for solution in fitted)):
            fitted = fit_models(objective, steps, start)
        return Ladder(method, _by_step(models, [configural, *fitted]), start, self.items)


def fit_ladder(
    method: Method,
    objective: Objective,
    start: np.ndarray,
    curvature: np.ndarray,
    items: tuple[int, ...],
) -> Ladder:
    method = method.on(objective.layout.scale)
    models = method.restrictions(objective.layout, tuple(range(len(items))))
    fitted = fit_refined(objective, _restricting(models), start, curvature)
    return Ladder(method, _by_step(models, fitted), start, items, curvature)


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
    return estimator.fit(values, sizes, Traces(*np.transpose([estimator.traces(solution) for solution in solutions])))


def compare(
    estimator: Estimator, solutions: Sequence[Solution], fits: np.ndarray, pairs: Sequence[tuple[int, int]]
) -> tuple[np.ndarray, list[str | None]]:
    """(pairs, OfTest) for pairs of (null, freer) places in `solutions`, and each test's note."""
    tests, notes = blank(len(pairs), len(OfTest)), []
    for test, (null, free) in zip(tests, pairs, strict=True):
        note = None
        test[OfTest.DF] = solutions[free].model.n_parameters - solutions[null].model.n_parameters
        if test[OfTest.DF] and solutions[null].usable and solutions[free].usable:
            test[OfTest.STATISTIC], note = estimator.difference(solutions[null], solutions[free])
            test[OfTest.DELTA_RMSEA : OfTest.DELTA_R2] = (fits[null] - fits[free])[OfFit.RMSEA :]
            if solutions[null].improper_items.any() or solutions[free].improper_items.any():
                note = f"{note or ''} {_IMPROPER}".strip()
        notes.append(note)
    return tests, notes


def climb(
    estimator: Estimator, solutions: Sequence[Solution], with_fits: bool = True, factor: int | None = None
) -> Climb:
    """Each model's fit, and its test against the one before. `factor` is the one tested, if the others are free."""
    fits = fit_statistics(estimator, solutions) if with_fits else blank(len(solutions), len(OfFit))
    tests, notes = compare(estimator, solutions, fits, [(step + 1, step) for step in range(len(solutions) - 1)])
    improper = np.array([own.improper_factors[slice(None) if factor is None else factor].any() for own in solutions])
    # Every step builds on the configural model, and so on all the models before it.
    tests[:, OfTest.IMPROPER] = np.logical_or.accumulate(improper)[1:] & (tests[:, OfTest.DF] > 0)
    return Climb(fits, tests, notes)
