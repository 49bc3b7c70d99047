"""One factor's items as functions of that factor alone, which is how effect sizes see them."""

from typing import NamedTuple

import numpy as np

from mireport.followup.latent import latent_positions
from mireport.models.derived import Cells, Derived, Estimates
from mireport.models.estimators import Estimator
from mireport.models.fitting import Solution
from mireport.models.parameters import Role


class OneFactor(NamedTuple):
    """An item's parameters are its loading and then its locations, padded to the widest item's."""

    estimates: Estimates
    items: np.ndarray  # (groups, items, parameters): positions. Padding has no derivative, so may point anywhere
    latent: np.ndarray  # (groups, mean / variance): positions
    real: np.ndarray  # (items, parameters): not padding
    free: np.ndarray  # (items, parameters)
    residuals: np.ndarray  # (groups, items): variances, of a linear model


def one_factor(estimator: Estimator, solution: Solution, factor: int) -> OneFactor:
    layout = solution.model.layout
    if not layout.scale.is_simple:
        return _averaged_over_others(estimator, solution, factor)
    members = list(layout.scale.members(factor))
    columns = layout.item_columns[members]
    free = (columns >= 0) & (solution.model.roles[columns] == Role.FREE)
    residuals = layout.by_group(solution.theta, "residual", members) if "residual" in layout.slots else np.empty(0)
    positions = layout.positions[:, columns], latent_positions(layout, factor)
    return OneFactor(Estimates(estimator, solution), *positions, columns >= 0, free, residuals)


def _averaged_over_others(estimator: Estimator, solution: Solution, factor: int) -> OneFactor:
    """Given this factor, the others have the same distribution in every group: the groups' average, taken as known.

    Items with equal parameters then have equal curves, however the groups differ in the other factors.
    """
    layout, is_free = solution.model.layout, solution.model.roles == Role.FREE
    members, cells = list(layout.scale.members(factor)), Cells.of(layout, solution.theta)
    covariances, means, unit = cells.latent.mean(axis=0), cells.latent_means.mean(axis=0), cells.latent_variances[0]
    slopes = covariances[factor] / covariances[factor, factor]  # of each factor's regression on this one
    left, offsets = covariances - np.outer(slopes, covariances[factor]), means - slopes * means[factor]

    locations = [layout.columns(layout.location, [item]) for item in members]
    columns = np.full((len(members), 1 + max(map(len, locations))), -1)
    for item, own, padded in zip(members, locations, columns, strict=True):
        padded[: 1 + len(own)] = layout.columns("loading", [item])[0], *own

    def parameters(thetas: np.ndarray) -> np.ndarray:
        at = Cells.of(layout, thetas)
        loadings = at.loadings[..., members, :]
        own = thetas.reshape(*thetas.shape[:-2], -1)[..., layout.positions[:, columns]]
        own += layout.location_sign * (loadings @ offsets)[..., None]
        own[..., 0] = loadings @ slopes * np.sqrt(unit[factor])
        if layout.location == "threshold":  # in units of all that this factor leaves
            own /= np.sqrt(1 + np.vecdot(loadings @ left, loadings))[..., None]
        latent = (
            at.latent_means[..., [factor]] / np.sqrt(unit[factor]),
            at.latent_variances[..., [factor]] / unit[factor],
        )
        return np.concatenate([own.reshape(*own.shape[:-2], -1), *latent], axis=-1)

    derived, loadings = Derived(estimator, solution, parameters), cells.loadings[:, members]
    positions = np.arange(derived.values.size).reshape(derived.values.shape)
    return OneFactor(
        derived,
        items=positions[:, :-2].reshape(-1, *columns.shape),
        latent=positions[:, -2:],
        real=columns >= 0,
        free=(columns >= 0) & is_free[columns],
        residuals=cells.residuals[:, members] + np.vecdot(loadings @ left, loadings),
    )
