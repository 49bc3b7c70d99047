"""A population to draw samples from: latent responses, cut into categories if the items are ordinal."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mireport.models.estimators import Estimator
from mireport.models.fitting import Solution
from mireport.models.normal.likelihood import Block
from mireport.models.structure import Structure
from mireport.sample.responses import Categories, Responses, Scale


@dataclass(frozen=True)
class Population:
    """A block is a group, or with `paired` all the waves side by side."""

    scale: Scale
    groups: tuple[str, ...]
    paired: bool
    loadings: np.ndarray  # (groups, items)
    intercepts: np.ndarray
    residual_sds: np.ndarray
    latent_means: np.ndarray  # (groups, factors)
    latent_covariances: np.ndarray  # (blocks, factors, factors)
    residual_correlations: np.ndarray  # (blocks, variables, variables)
    thresholds: tuple[np.ndarray, ...] | None  # per item; None for continuous items
    values: tuple[np.ndarray, ...] | None  # per item, the answer that stands for each category
    missing: tuple[np.ndarray, ...]  # per group (people, items), true for no answer
    # Draw groups and items in the order of their names, so that the order in a spec changes no sample.
    by_name: bool = False
    # Per block, uncorrelated rows with unit variances that are resampled in place of normal noise.
    shapes: tuple[np.ndarray, ...] | None = None

    def draw(self, rng: np.random.Generator) -> Responses:
        blocks, names = {}, self.groups[: len(self._roots)]
        for block in sorted(range(len(names)), key=names.__getitem__) if self.by_name else range(len(names)):
            people, root = len(self.missing[block]), self._roots[block]
            if self.shapes is None:
                noise = rng.standard_normal((people, len(root)))
            else:
                noise = self.shapes[block][rng.integers(people, size=people)]
            blocks[block] = noise @ (root[name_order(self.scale, len(root))] if self.by_name else root)
        answers = []
        for group, missing in enumerate(self.missing):
            noise = np.hsplit(blocks[0], len(self.groups))[group] if self.paired else blocks[group]
            latent = noise + (self.intercepts[group] + self.loadings[group] * self.latent_means[group, self._factor_of])
            answers.append(np.where(missing, np.nan, self._observe(latent)))
        return Responses(self.scale, self.groups, tuple(answers), self.paired)

    def with_loadings_changed(self, group: int, items: Sequence[int], change: float | np.ndarray) -> "Population":
        """The standardised loadings' sizes change, to no less than 0, and the items' variances stay.

        Here and below, an item's SD is the one that it has at the reference group's latent variance.
        """
        loadings, residual_sds = self.loadings.copy(), self.residual_sds.copy()
        sd = np.hypot(loadings[group, items], residual_sds[group, items])
        standard = np.clip(np.abs(loadings[group, items]) / sd + change, 0, 0.999)
        loadings[group, items] = np.copysign(standard * sd, loadings[group, items])
        residual_sds[group, items] = np.sqrt(1 - standard**2) * sd
        return replace(self, loadings=loadings, residual_sds=residual_sds)

    def with_thresholds_shifted(self, group: int, items: Sequence[int], shift: float | np.ndarray) -> "Population":
        """By this many SDs of the latent response. A positive shift lowers the group's answers on the trait."""
        intercepts, loadings = self.intercepts.copy(), self.loadings[group, items]
        intercepts[group, items] -= shift * np.copysign(np.hypot(loadings, self.residual_sds[group, items]), loadings)
        return replace(self, intercepts=intercepts)

    @cached_property
    def _factor_of(self) -> np.ndarray:
        return np.array(self.scale.factor_of)

    @cached_property
    def _roots(self) -> np.ndarray:
        """Symmetric roots of each block's covariances, any negative eigenvalue raised to just above zero."""
        blocks = len(self.latent_covariances)
        loadings, sds = self.loadings.reshape(blocks, -1), self.residual_sds.reshape(blocks, -1)
        waves = len(self.groups) // blocks
        factor = (self._factor_of + len(self.scale.factors) * np.arange(waves)[:, None]).ravel()
        covariances = self.latent_covariances[:, factor[:, None], factor] * loadings[:, :, None] * loadings[:, None, :]
        covariances += self.residual_correlations * sds[:, :, None] * sds[:, None, :]
        sd = np.sqrt(np.einsum("bii->bi", covariances))[:, None, :]
        values, vectors = np.linalg.eigh(covariances / (sd * sd.mT))
        return (vectors * np.sqrt(np.maximum(values, 1e-3))[:, None, :]) @ vectors.mT * sd

    @cached_property
    def _cuts_and_values(self) -> tuple[np.ndarray, np.ndarray]:
        assert self.thresholds is not None and self.values is not None
        cuts = np.full((max(map(len, self.thresholds)), len(self.thresholds)), np.inf)
        values = np.zeros((len(self.thresholds), len(cuts) + 1))
        for item, (own_cuts, own_values) in enumerate(zip(self.thresholds, self.values, strict=True)):
            cuts[: len(own_cuts), item], values[item, : len(own_values)] = own_cuts, own_values
        return cuts, values

    def _observe(self, latent: np.ndarray) -> np.ndarray:
        if self.thresholds is None:
            return latent
        cuts, values = self._cuts_and_values
        return values.take(
            (latent > cuts[:, None, :]).sum(axis=0, dtype=np.int16) + len(values.T) * np.arange(len(values))
        )


def population_of(
    responses: Responses, estimator: Estimator, scalar: Solution, configural: Solution, kept_misfit: float
) -> Population:
    """The user's study with invariance true: the scalar model's parameters, the same people and missing answers.

    `kept_misfit` is the share that is added of the configural model's residual correlations common to the groups.
    """
    layout, structure = scalar.model.layout, Structure(scalar.model.layout, scalar.theta)
    by_group = len(responses.groups), len(responses.scale.items)
    residual_sds = np.sqrt(np.maximum(structure.residuals, 0.01 * structure.variances))
    covariances = structure.covariances - structure.common_covariances
    if kept_misfit:
        sd = np.tile(np.sqrt(np.average(structure.variances.reshape(by_group), 0, responses.sizes)), layout.waves)
        shared = _shared_residuals(np.nan_to_num(estimator.residual_correlations(configural)), responses)
        covariances = covariances + kept_misfit * shared * np.outer(sd, sd)
    correlations = covariances / (residual_sds[:, :, None] * residual_sds[:, None, :])
    np.einsum("bii->bi", correlations)[...] = 1
    # The linear scalar model leaves these free, but the strict step's hypothesis has to be true too.
    pooled_sds = np.sqrt(np.average(residual_sds.reshape(by_group) ** 2, 0, responses.sizes))

    blocks = [_in_order(answers, responses.scale) for answers in responses.blocks]
    ordinal = layout.location == "threshold"
    items = range(by_group[1])
    return Population(
        scale=responses.scale,
        groups=responses.groups,
        paired=responses.paired,
        loadings=structure.loadings.reshape(by_group),
        intercepts=np.zeros(by_group) if ordinal else layout.by_group(scalar.theta, "intercept"),
        residual_sds=np.tile(pooled_sds, (by_group[0], 1)),
        latent_means=layout.by_group(scalar.theta, "mean"),
        latent_covariances=structure.latent,
        residual_correlations=correlations,
        thresholds=tuple(layout.by_group(scalar.theta, "threshold", [item])[0] for item in items) if ordinal else None,
        values=_category_values(responses.categories) if ordinal else None,
        missing=tuple(np.isnan(answers) for answers in np.hsplit(blocks[0], layout.waves))
        if responses.paired
        else tuple(np.isnan(answers) for answers in blocks),
        by_name=True,
        shapes=None if ordinal else _shapes(blocks, responses.scale),
    )


def name_order(scale: Scale, variables: int) -> np.ndarray:
    """A block's variables wave by wave, and by name within."""
    return (np.argsort(scale.items) + np.arange(0, variables, len(scale.items))[:, None]).ravel()


def _in_order(answers: np.ndarray, scale: Scale) -> np.ndarray:
    """Sorted, so that the file's order of rows changes no sample."""
    return answers[np.lexsort(answers[:, name_order(scale, answers.shape[1])].T)]


def _shapes(blocks: Sequence[np.ndarray], scale: Scale) -> tuple[np.ndarray, ...] | None:
    """The user's own rows without their means and covariances, which keeps their skew (Bollen & Stine, 1992).

    None where too few people leave the covariances singular.
    """
    shapes = []
    for answers in blocks:
        block = Block(answers[:, name_order(scale, answers.shape[1])])
        if np.isnan(block.saturated[0]):
            return None
        rows = block.completed(np.random.default_rng(0))
        rows = (rows - rows.mean(axis=0)) / rows.std(axis=0)
        values, vectors = np.linalg.eigh(rows.T @ rows / len(rows))
        shapes.append(rows @ (vectors / np.sqrt(values)) @ vectors.T)
    return tuple(shapes)


def _shared_residuals(residuals: np.ndarray, responses: Responses) -> np.ndarray:
    """The mean over groups; over time, one mean within waves and one between them."""
    if not responses.paired:
        return np.average(residuals, 0, responses.sizes)
    waves, items = len(responses.groups), len(responses.scale.items)
    by_waves, same = residuals.reshape(waves, items, waves, items).swapaxes(1, 2), np.eye(waves, dtype=bool)
    return np.kron(same, by_waves[same].mean(axis=0)) + np.kron(~same, by_waves[~same].mean(axis=0))


def _category_values(categories: Categories) -> tuple[np.ndarray, ...]:
    """A merged category stands for the middle of its answers."""
    pairs = zip(categories.values, categories.category_of, strict=True)
    return tuple(np.bincount(category_of, values) / np.bincount(category_of) for values, category_of in pairs)
