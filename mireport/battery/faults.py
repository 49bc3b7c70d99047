"""Where the data do not bear a loading pattern. docs/models.md has the measurements behind the limits."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from mireport.models.derived import Cells, Estimates
from mireport.models.estimators import Estimator
from mireport.models.fitting import Solution
from mireport.models.parameters import Role
from mireport.sample.responses import Scale

# Of a variance left to its residual. A fit that is heading for the bound can give up short of it.
ALMOST_NOTHING = 0.02
_CLEAR_Z = 2.0
_CLEAR_LOADING = 0.15  # standardised; where there is no standard error
MOST_INFLATION = 10.0  # of a mean's sampling variance, by the side factors' means


class Fault(NamedTuple):
    """`collapsed`: a side factor has too few clear loadings to be identified.

    `runaway`: an item on several factors is left no residual, mostly by this one.
    `absorbed`: a second-order factor leaves this one no disturbance.
    """

    kind: Literal["collapsed", "runaway", "absorbed"]
    factor: int
    group: int
    item: int | None = None

    def spoils(self, scale: Scale, trait: int) -> bool:
        if self.kind == "absorbed":
            return self.factor in scale.lower(trait)
        return bool({*scale.indicators(self.factor)} & {*scale.members(trait)})


def find_faults(estimator: Estimator, configural: Solution) -> list[Fault]:
    """A loading that runs away drags the rest along, so nothing else is then said of its group."""
    scale, cells = configural.model.layout.scale, Cells.of(configural.model.layout, configural.theta)
    found = [*_runaways(configural, cells), *_absorbed(configural)]
    groups = {fault.group for fault in found}
    if configural.usable and scale.side_factors:
        clear = _z_values(estimator, configural) > _CLEAR_Z
    else:
        clear = np.abs(cells.standardised) > _CLEAR_LOADING
    for factor in range(len(scale.traits), len(scale.latents)):
        fewest = 3 if scale.may_correlate[factor].sum() == 1 else 2
        weak = np.flatnonzero(clear[..., factor].sum(axis=1) < fewest).tolist()
        found += [Fault("collapsed", factor, group) for group in weak if group not in groups]
    return found


def mean_inflation(estimator: Estimator, solution: Solution, trait: int) -> np.ndarray:
    """Per group: the sampling variance of the trait's mean, over what it would be if the side factors' were known.

    Bias that is too small to be seen is magnified as much, however many people there are.
    """
    layout, scale = solution.model.layout, solution.model.layout.scale
    columns = layout.columns("mean", range(len(scale.traits), len(scale.latents)))
    columns = np.append(layout.columns("mean", [trait]), columns)
    inflation = np.ones(layout.groups)
    if (solution.model.roles[columns] == Role.FOCAL).sum() > 1 and solution.model.roles[columns[0]] == Role.FOCAL:
        positions = layout.positions[1:, columns[solution.model.roles[columns] == Role.FOCAL]]
        covariance = Estimates(estimator, solution).covariance_at(positions.ravel())
        covariance = np.einsum("gagb->gab", covariance.reshape(*positions.shape, *positions.shape))
        inflation[1:] = covariance[:, 0, 0] * np.linalg.pinv(covariance)[:, 0, 0]
    return inflation


def _runaways(configural: Solution, cells: Cells) -> Iterator[Fault]:
    scale, shares = configural.model.layout.scale, cells.residuals / cells.variances
    away = configural.improper_items if configural.converged else shares < ALMOST_NOTHING
    for group, item in np.argwhere(away).tolist():
        if others := [factor for own, factor in scale.cross_loadings if own == item]:
            yield Fault("runaway", others[np.abs(cells.standardised[group, item, others]).argmax()], group, item)


def _absorbed(configural: Solution) -> Iterator[Fault]:
    away = configural.absorbed_factors if configural.converged else configural.disturbance_shares < ALMOST_NOTHING
    for group, factor in np.argwhere(away).tolist():
        yield Fault("absorbed", factor, group)


def _z_values(estimator: Estimator, configural: Solution) -> np.ndarray:
    """(groups, items, latents): the size of each cross-loading in standard errors."""
    layout, scale = configural.model.layout, configural.model.layout.scale
    positions = layout.positions[:, layout.columns("loading")[len(scale.items) :]]
    variances = Estimates(estimator, configural).covariance_at(positions.ravel()).diagonal().reshape(positions.shape)
    z = np.zeros((layout.groups, len(scale.items), len(scale.latents)))
    z[:, *np.transpose(scale.cross_loadings)] = np.abs(configural.theta.flat[positions]) / np.sqrt(variances)
    return z
