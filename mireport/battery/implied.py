"""The difference between groups that each item implies by itself. No model is refitted.

A *cell* is a group or a wave. With its trait standardised, an unbiased item has the location ν + λμ and the loading λσ
in a cell whose trait has mean μ and SD σ. A contrast of its locations over the root mean square of its loadings is
therefore that contrast of the means in pooled SD, whatever ν and λ are.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from mireport.battery.majorities import Implied, Majorities
from mireport.models.estimators import Estimator
from mireport.models.fitting import Solution
from mireport.models.parameters import Role
from mireport.models.polychoric import normal_density
from mireport.models.sandwich import BlockMeat
from mireport.sample.people import People, variance_df


class Contrasts(NamedTuple):
    """Each array is (contrasts, the cells that a contrast involves)."""

    cells: np.ndarray
    weights: np.ndarray  # of their means
    shares: np.ndarray  # of their variances in the unit

    @classmethod
    def between(cls, pairs: np.ndarray, sizes: np.ndarray) -> "Contrasts":
        """The second cell of each pair minus the first, in the SD that their sizes pool."""
        people = sizes[pairs]
        return cls(pairs, np.tile([-1.0, 1.0], (len(pairs), 1)), people / people.sum(axis=1, keepdims=True))

    @classmethod
    def with_reference(cls, sizes: np.ndarray) -> "Contrasts":
        return cls.between(np.array([(0, focal) for focal in range(1, len(sizes))]), sizes)


@dataclass(frozen=True)
class ItemLines:
    """One factor's items in each cell, as regressions of the latent response on the cell's standardised trait."""

    locations: np.ndarray  # (cells, items)
    loadings: np.ndarray
    covariance: np.ndarray  # (cells, cells, items, items, location / loading, location / loading)
    response_sds: np.ndarray  # (cells, items)
    thresholds: tuple[np.ndarray, ...]  # per item (cells, its thresholds), from the response's mean; none if linear
    clustered: Sequence[People] = ()  # per cell, if they were sampled in clusters
    equal_loadings: bool = False  # the model holds them so
    asked: np.ndarray | None = None  # (cells, items), if some cells lack items. Their lines there mean nothing

    def from_model(self, estimator: Estimator, solution: Solution, items: Sequence[int]) -> "ItemLines":
        """With the clusters and the equalities of the model that these items' lines come from."""
        layout = solution.model.layout
        people = [block for block in solution.objective.people for _ in range(layout.waves)]
        equal = bool((solution.model.roles[layout.columns("loading", items)] == Role.EQUAL).all())
        clustered = people if np.isfinite(estimator.design_df) else ()
        asked = layout.asked[:, list(items)]
        return replace(self, clustered=clustered, equal_loadings=equal, asked=None if asked.all() else asked)

    @property
    def estimable(self) -> bool:
        """Every line has a sampling error."""
        known = (np.einsum("ccjjpp->cjp", self.covariance) > 0).all(axis=2)
        return bool(known.all() if self.asked is None else known[self.asked].all())

    def by_shared_items(self, pairs: np.ndarray) -> Iterator[tuple[np.ndarray, list[int], "ItemLines"]]:
        """Places in `pairs` (pairs, 2) of those that share the same two or more items, these items, and their lines."""
        if self.asked is None:
            yield np.arange(len(pairs)), list(range(self.loadings.shape[1])), self
            return
        sets, set_of = np.unique(self.asked[pairs].all(axis=1), axis=0, return_inverse=True)
        for at in np.flatnonzero(sets.sum(axis=1) >= 2):
            items = np.flatnonzero(sets[at]).tolist()
            lines = replace(
                self,
                locations=self.locations[:, items],
                loadings=self.loadings[:, items],
                covariance=self.covariance[:, :, items][:, :, :, items],
                response_sds=self.response_sds[:, items],
                thresholds=tuple(self.thresholds[item] for item in items) if self.thresholds else (),
                asked=None,
            )
            yield np.flatnonzero(set_of == at), items, lines

    def differences(self, contrasts: Contrasts) -> Implied:
        """(contrasts, items)."""
        unit = self.units(contrasts)
        values = np.einsum("nc,ncj->nj", contrasts.weights, self.locations[contrasts.cells]) / unit
        # At the items' common value, since an error that grew with an item's own would pull their mean toward 0.
        common = self._common(values, contrasts)[:, None, None]
        in_loadings = -common * contrasts.shares[..., None] * self.loadings[contrasts.cells] / unit[:, None] ** 2
        gradient = np.stack([contrasts.weights[..., None] / unit[:, None], in_loadings], axis=-1)
        implied = Implied(values, self._between(contrasts, gradient, gradient), self._df(contrasts))
        return implied if self.equal_loadings else self._without_loading_noise(contrasts, implied, gradient)

    def loading_angles(self, pairs: Contrasts) -> Implied:
        """(pairs, items): the arctangent of the second cell's SD over the first's, which a weak item leaves finite."""
        first, second = (self.loadings[pairs.cells] * np.sign(self.units(pairs))[:, None]).swapaxes(0, 1)
        values = np.pi / 4 + np.arctan2(second - first, second + first)
        common = self._common(values, pairs)[:, None, None]
        length = np.hypot(first, second) * np.sign(self.units(pairs))
        in_loadings = np.concatenate([-np.sin(common), np.cos(common)], axis=1) / length[:, None]
        gradient = _of_loadings_alone(in_loadings)
        return Implied(values, self._between(pairs, gradient, gradient), self._df(pairs))

    def units(self, contrasts: Contrasts) -> np.ndarray:
        """(contrasts, items): each item's loading on the trait in pooled SD, negative if the item is turned."""
        loadings = self.loadings[contrasts.cells]
        size = np.sqrt(np.einsum("nc,ncj->nj", contrasts.shares, loadings**2))
        return np.copysign(size, np.einsum("nc,ncj->nj", contrasts.shares, loadings))

    def standardised_loadings(self, contrasts: Contrasts) -> np.ndarray:
        """(contrasts, items), pooled."""
        variances = np.einsum("nc,ncj->nj", contrasts.shares, self.response_sds[contrasts.cells] ** 2)
        return self.units(contrasts) / np.sqrt(variances)

    def _without_loading_noise(self, contrasts: Contrasts, implied: Implied, gradient: np.ndarray) -> Implied:
        """A skewed item's location errs with its loading, so its gap in loadings predicts part of its error.

        That part is taken out by regression. The more the items' gaps vary beyond sampling error, the less they
        predict: this runs from about the metric model's estimates to the configural model's.
        """
        unit = self.units(contrasts)[:, None]
        relative = self.loadings[contrasts.cells] / unit  # (contrasts, its cells, items): each estimates the cell's SD
        strength = np.broadcast_to(self.standardised_loadings(contrasts)[:, None] ** 2, relative.shape)
        per_sd = contrasts.weights[..., None] / np.average(relative, axis=2, weights=strength, keepdims=True)
        of_gaps = _of_loadings_alone(per_sd / unit)
        gaps = Majorities(Implied((per_sd * relative).sum(axis=1), self._between(contrasts, of_gaps, of_gaps)))
        # (contrasts, items, items). A gap that all items share is a difference in the traits' SDs.
        centre = np.eye(gaps.items) - gaps.equal_weights[:, None, :]
        scatter = centre @ (gaps.implied.covariance + gaps.spread[:, None, None] ** 2 * np.eye(gaps.items)) @ centre.mT
        joint = centre @ self._between(contrasts, of_gaps, gradient)
        slopes = (np.einsum("njj->nj", joint) / np.einsum("njj->nj", scatter))[..., None]
        return implied._replace(
            values=implied.values - (slopes * centre @ gaps.implied.values[..., None])[..., 0],
            covariance=implied.covariance - slopes * joint - (slopes * joint).mT + slopes * scatter * slopes.mT,
        )

    def _between(self, contrasts: Contrasts, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """(contrasts, items, items): the covariances of one function of each item with another.

        Their gradients are (contrasts, its cells, items, location / loading).
        """
        involved = self.covariance[contrasts.cells[:, :, None], contrasts.cells[:, None, :]]
        return np.einsum("ncjp,ncdjkpq,ndkq->njk", first, involved, second)

    def _df(self, contrasts: Contrasts) -> np.ndarray | float:
        if not self.clustered:
            return np.inf
        return np.array([variance_df([self.clustered[cell] for cell in cells]) for cells in contrasts.cells])

    def _common(self, values: np.ndarray, contrasts: Contrasts) -> np.ndarray:
        return np.average(values, axis=1, weights=self.standardised_loadings(contrasts) ** 2)


def _of_loadings_alone(in_loadings: np.ndarray) -> np.ndarray:
    return np.stack([np.zeros_like(in_loadings), in_loadings], axis=-1)


def item_lines(estimator: Estimator, solution: Solution, factor: int) -> ItemLines:
    """From a model in which each cell has its own locations: the configural one, or else the metric one."""
    layout, theta = solution.model.layout, solution.theta.reshape(-1)
    members = list(layout.scale.members(factor))
    cells, items = layout.groups, len(members)

    def positions(kind: str, owners: list[int]) -> np.ndarray:
        return layout.positions[:, layout.columns(kind, owners)]

    at_loadings, at_mean, at_variance = (
        positions("loading", members),
        positions("mean", [factor]),
        positions("variance", [factor]),
    )
    loadings, mean, variance = theta[at_loadings], theta[at_mean], theta[at_variance]
    communalities = 1 - solution.objective.residual_shares(solution.theta).reshape(cells, -1)[:, members]
    response_sds = np.sqrt(loadings**2 * variance / communalities)
    # A cell can end at the mirror image of its trait.
    keyed = np.copysign(np.sqrt(communalities), loadings) @ layout.scale.signs[members]
    sd = np.copysign(np.sqrt(variance), keyed[:, None])

    # (cells, the slots of a cell's block, items, location / loading)
    gradients = np.zeros((cells, layout.size, items, 2))
    cell, item = np.arange(cells)[:, None], np.arange(items)
    gradients[cell, at_loadings % layout.size, item] = np.stack([mean, sd], axis=-1)
    gradients[cell, at_mean % layout.size, item, 0] = loadings
    gradients[cell, at_variance % layout.size, item, 1] = loadings / (2 * sd)
    locations, centred = loadings * mean, []
    if "intercept" in layout.slots:
        locations += theta[at_intercepts := positions("intercept", members)]
        gradients[cell, at_intercepts % layout.size, item, 0] = 1
    if "threshold" in layout.slots:
        for place, member in enumerate(members):
            thresholds = theta[at_thresholds := positions("threshold", [member])]
            centred.append(thresholds - locations[:, [place]])
            weights = threshold_weights(np.mean(centred[place] / response_sds[:, [place]], axis=0))
            locations[:, place] -= thresholds @ weights
            gradients[cell, at_thresholds % layout.size, place, 0] = -weights
    covariance = _covariance(estimator, solution, gradients)
    lines = ItemLines(locations, loadings * sd, covariance, response_sds, tuple(centred))
    return lines.from_model(estimator, solution, members)


def threshold_weights(thresholds: np.ndarray) -> np.ndarray:
    """Those of the best estimate of a normal variable's shift from its categories. They sum to 1."""
    bounds = np.concatenate([[-np.inf], thresholds, [np.inf]])
    density, below = normal_density(bounds), ndtr(bounds)
    means = (density[:-1] - density[1:]) / np.maximum(below[1:] - below[:-1], 1e-12)  # of each category
    weights = density[1:-1] * (means[1:] - means[:-1])
    return weights / weights.sum()


def _covariance(estimator: Estimator, solution: Solution, gradients: np.ndarray) -> np.ndarray:
    layout, (cells, _, items, _) = solution.model.layout, gradients.shape
    # (blocks, slots, the lines of a block's waves)
    by_block = np.moveaxis(gradients.reshape(layout.blocks, layout.waves, layout.size, -1), 1, 2)
    columns, blocks = by_block.reshape(layout.blocks, layout.size, -1), np.eye(layout.blocks)[:, :, None, None]
    if solution.model.ties.size == 0 and isinstance(solution.sandwich.meat, BlockMeat):
        between = blocks * (columns.mT @ estimator.covariance(solution, columns))
    else:
        between = np.stack([columns.mT @ estimator.covariance(solution, columns * only) for only in blocks], axis=1)
    return between.swapaxes(1, 2).reshape(cells, items, 2, cells, items, 2).transpose(0, 3, 1, 4, 2, 5)
