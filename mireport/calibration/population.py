"""A population as the model has it, for planned studies: normal latent responses, cut into categories if ordinal."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.linalg import block_diag

from mireport.battery.memory import Shape
from mireport.sample.responses import Responses, Scale


@dataclass(frozen=True)
class Population:
    """A block is a group, or with `paired` all the waves side by side."""

    scale: Scale
    groups: tuple[str, ...]
    paired: bool
    loadings: np.ndarray  # (groups, items)
    intercepts: np.ndarray
    residual_sds: np.ndarray
    latent_means: np.ndarray  # (groups, latents), in all
    latent_covariances: np.ndarray  # (blocks, latents, latents)
    residual_correlations: np.ndarray  # (blocks, variables, variables)
    thresholds: tuple[np.ndarray, ...] | None  # per item; None for continuous items
    values: tuple[np.ndarray, ...] | None  # per item, the answer that stands for each category
    missing: tuple[np.ndarray, ...]  # per group (people, items), true for no answer
    cross_loadings: tuple[float, ...] = ()  # those of the scale, the same in every group

    @cached_property
    def shape(self) -> Shape:
        return Shape(
            factor_sizes=tuple(np.bincount(self.scale.factor_of).tolist()),
            categories=float(np.mean([len(cuts) + 1 for cuts in self.thresholds])) if self.thresholds else 0,
            groups=len(self.groups),
            rows=sum(map(len, self.missing)),
            paired=self.paired,
            gaps=any(missing.any() for missing in self.missing),
        )

    def draw(self, rng: np.random.Generator) -> Responses:
        blocks = [
            rng.standard_normal((len(self.missing[block]), len(root))) @ root for block, root in enumerate(self._roots)
        ]
        answers = []
        for group, missing in enumerate(self.missing):
            noise = np.hsplit(blocks[0], len(self.groups))[group] if self.paired else blocks[group]
            latent = noise + (self.intercepts[group] + self._matrices[group] @ self.latent_means[group])
            answers.append(np.where(missing, np.nan, self._observe(latent)))
        return Responses(self.scale, self.groups, tuple(answers), self.paired)

    def with_loadings_changed(self, group: int, items: Sequence[int], change: float | np.ndarray) -> "Population":
        """The standardised loadings' sizes change, to no less than 0, and the items' variances stay.

        Here and below, an item's SD is the one that it has at the reference group's latent variance.
        """
        loadings, residual_sds = self.loadings.copy(), self.residual_sds.copy()
        sd, own = self._sds(group)[items], np.hypot(loadings[group, items], residual_sds[group, items])
        size = np.clip(np.abs(loadings[group, items]) + change * sd, 0, 0.999 * own)
        loadings[group, items] = np.copysign(size, loadings[group, items])
        residual_sds[group, items] = np.sqrt(own**2 - size**2)
        return replace(self, loadings=loadings, residual_sds=residual_sds)

    def with_thresholds_shifted(self, group: int, items: Sequence[int], shift: float | np.ndarray) -> "Population":
        """By this many SDs of the latent response. A positive shift lowers the group's answers on the trait."""
        intercepts, loadings = self.intercepts.copy(), self.loadings[group, items]
        intercepts[group, items] -= shift * np.copysign(self._sds(group)[items], loadings)
        return replace(self, intercepts=intercepts)

    def _sds(self, group: int) -> np.ndarray:
        """Leaves out what correlated factors share."""
        return np.hypot(np.linalg.norm(self._matrices[group], axis=1), self.residual_sds[group])

    @cached_property
    def _matrices(self) -> np.ndarray:
        """(groups, items, latents): the loadings."""
        matrices = np.zeros((*self.loadings.shape, len(self.scale.latents)))
        cross = np.tile(self.cross_loadings, (len(matrices), 1))
        matrices[:, *np.transpose(self.scale.loadings)] = np.hstack([self.loadings, cross])
        return matrices

    @cached_property
    def _roots(self) -> np.ndarray:
        """Symmetric roots of each block's covariances, any negative eigenvalue raised to just above zero."""
        blocks = len(self.latent_covariances)
        sds = self.residual_sds.reshape(blocks, -1)
        loadings = np.array([block_diag(*waves) for waves in np.split(self._matrices, blocks)])
        covariances = loadings @ self.latent_covariances @ loadings.mT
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
