"""The cells of a study's grid, and the population that each stands for."""

import hashlib
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from mireport.calibration.population import Population
from mireport.sample.responses import Scale
from mireport.study.schema import Dif, Grid, Study

_DEFAULT_CATEGORIES = 5


class Bias(NamedTuple):
    """One kind of DIF in one condition."""

    share: float = 0
    direction: str | None = None
    size: float = 0

    def count(self, items: int) -> int:
        """The nearest whole number, a half going up."""
        return int(round(self.share * items, 9) + 0.5)

    def changes(self, items: int) -> np.ndarray:
        """Per item, what is added to the last group's parameter."""
        signs = {"higher": [1], "mixed": [-1, 1]}.get(self.direction or "", [-1])
        changes = np.zeros(items)
        changes[: self.count(items)] = np.resize(signs, self.count(items)) * self.size
        return changes[::-1]


@dataclass(frozen=True)
class Pattern:
    values: tuple[float, ...]
    name: str | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Condition:
    items: int
    loadings: Pattern
    thresholds: Pattern
    item_offsets: tuple[float, ...]
    latent_means: tuple[float, ...]  # of the groups after the first
    latent_sds: tuple[float, ...]
    loading_dif: Bias
    threshold_dif: Bias
    sizes: tuple[int, ...]

    @property
    def categories(self) -> int:
        return len(self.thresholds.values) + 1

    @cached_property
    def population(self) -> Population:
        groups, items = len(self.sizes), self.items
        loadings = np.tile(np.resize(self.loadings.values, items), (groups, 1))
        invariant = Population(
            scale=Scale(tuple(f"item {item + 1}" for item in range(items)), ("factor",), (0,) * items),
            groups=tuple(f"group {group + 1}" for group in range(groups)),
            paired=False,
            loadings=loadings,
            intercepts=np.zeros((groups, items)),
            residual_sds=np.sqrt(1 - loadings**2),
            latent_means=np.array([0.0, *self.latent_means])[:, None],
            latent_covariances=np.array([1.0, *self.latent_sds])[:, None, None] ** 2,
            residual_correlations=np.tile(np.eye(items), (groups, 1, 1)),
            thresholds=tuple(np.add.outer(np.resize(self.item_offsets, items), self.thresholds.values)),
            values=(np.arange(self.categories, dtype=float),) * items,
            missing=tuple(np.broadcast_to(False, (size, items)) for size in self.sizes),
        )
        changes, shifts = self.loading_dif.changes(items), self.threshold_dif.changes(items)
        changed, shifted = np.flatnonzero(changes).tolist(), np.flatnonzero(shifts).tolist()
        biased = invariant.with_loadings_changed(groups - 1, changed, changes[changed])
        return biased.with_thresholds_shifted(groups - 1, shifted, shifts[shifted])

    @cached_property
    def key(self) -> int:
        """Seeds the samples. It rests on the population's numbers, not on names, spelling or the place in the grid."""
        own = self.population
        parts = own.loadings, own.intercepts, np.array(own.thresholds), own.latent_means, own.latent_covariances
        # Rounded, as the last bits differ between machines.
        text = repr((self.sizes, [np.rint(part * 1e8).astype(np.int64).tolist() for part in parts]))
        return int.from_bytes(hashlib.sha256(text.encode()).digest()[:16])


def conditions_of(study: Study) -> list[Condition]:
    """A condition that several grids or levels describe is kept once."""
    distinct: dict[int, Condition] = {}
    for grid in study.grid:
        for condition in cross(grid):
            distinct.setdefault(condition.key, condition)
    return list(distinct.values())


def cross(grid: Grid) -> Iterator[Condition]:
    """Group sizes change fastest, so that the rows of one design stand together."""
    for items, loadings, thresholds, means, sds, loading_dif, threshold_dif, sizes in itertools.product(*levels(grid)):
        means, sds = (tuple(map(float, np.resize(values, len(sizes) - 1))) for values in (means, sds))
        offsets = tuple(grid.item_offsets)
        yield Condition(items, loadings, thresholds, offsets, means, sds, loading_dif, threshold_dif, sizes)


def levels(grid: Grid) -> list[list]:
    return [
        grid.items,
        patterns(grid.loadings),
        threshold_sets(grid),
        grid.latent_mean,
        grid.latent_sd,
        biases(grid.loading_dif),
        biases(grid.threshold_dif),
        group_sizes(grid),
    ]


def threshold_sets(grid: Grid) -> list[Pattern]:
    if grid.thresholds:
        return patterns(grid.thresholds)
    counts = grid.categories or [_DEFAULT_CATEGORIES]
    return [Pattern(tuple(ndtri(np.arange(1, count) / count).tolist()), "even") for count in counts]


def group_sizes(grid: Grid) -> list[tuple[int, ...]]:
    """A single number stands for two groups."""
    return [tuple(sizes * 2 if len(sizes) == 1 else sizes) for sizes in grid.group_sizes]


def patterns(given: Sequence[Sequence[float]] | dict[str, list[float]]) -> list[Pattern]:
    if isinstance(given, dict):
        return [Pattern(tuple(values), name) for name, values in given.items()]
    return [Pattern(tuple(values)) for values in given]


def biases(entries: Sequence[Dif]) -> list[Bias]:
    crossed = (Bias(*level) for dif in entries for level in itertools.product(dif.share, dif.direction, dif.size))
    return list(dict.fromkeys(bias if bias.share and bias.size else Bias() for bias in crossed)) or [Bias()]
