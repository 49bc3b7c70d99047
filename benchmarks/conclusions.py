"""How often the interval of `conclusions` covers the true difference, how wide it is, and the bias of its estimate.

Run from the repository's root: python -m benchmarks.conclusions [PART ...]
"""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from zlib import crc32

import numpy as np

from benchmarks.populations import one_factor
from mireport.battery.conclusion import source_of
from mireport.battery.fits import Fits
from mireport.battery.implied import Contrasts
from mireport.battery.majorities import Majorities
from mireport.battery.plan import Plan
from mireport.calibration.population import Population
from mireport.followup.latent import latent_differences
from mireport.sample.responses import Responses

SIZES = 250, 2000
# The share of the items that is shifted and by how much, or with no share the SD of every item's shift.
BIASES = (0, 0), (0.2, 0.25), (0.2, 0.5), (0.4, 0.25), (0.4, 0.5), (None, 0.1), (None, 0.2)
FOCAL_VARIANCE = 1.2


@dataclass(frozen=True)
class Cell:
    items: int
    people: int
    share: float | None = 0
    shift: float = 0
    groups: int = 2
    stability: float | None = None  # of waves
    loadings: tuple[float, float] = (0.55, 0.8)  # the lowest and the highest
    lowered: float = 0  # the loadings of 40% of the items, in the focal groups
    floor: float = 0  # added to all thresholds
    styled: bool = False
    mean: float = 0.4  # of the last group
    method: str = "ccfa"

    @property
    def truth(self) -> np.ndarray:
        return np.linspace(0, self.mean, self.groups)[1:] / np.sqrt((1 + FOCAL_VARIANCE) / 2)

    def population(self, rng: np.random.Generator) -> Population:
        """Which items are strong, and which are biased, is drawn anew for each sample and group."""
        population = one_factor(
            rng.permutation(np.linspace(*self.loadings, self.items)),
            np.linspace(0, self.mean, self.groups),
            np.array([1] + [FOCAL_VARIANCE] * (self.groups - 1)),
            self.people,
            self.method != "linear",
            self.stability,
        )
        if population.thresholds:
            population = replace(population, thresholds=tuple(cuts + self.floor for cuts in population.thresholds))
        for group in range(1, self.groups):
            order = rng.permutation(self.items).tolist()
            population = population.with_loadings_changed(group, order[: round(0.4 * self.items)], -self.lowered)
            if self.share is None:
                population = population.with_thresholds_shifted(group, order, rng.normal(0, self.shift, self.items))
            else:
                shifted = order[: round(self.share * self.items)]
                population = population.with_thresholds_shifted(group, shifted, self.shift)
        return population

    def draw(self, rng: np.random.Generator) -> Responses:
        population = self.population(rng)
        return _styled(population, rng) if self.styled else population.draw(rng)

    def label(self) -> str:
        plain = vars(Cell(self.items, self.people))
        others = " ".join(f"{name}={value}" for name, value in vars(self).items() if value != plain[name])
        return f"{self.items:2} items, {self.people:4} people {others}"


def _styled(population: Population, rng: np.random.Generator) -> Responses:
    """Every other item loads .35 on an ignored factor, and each person stretches their responses by exp(0.45 z)."""
    ignored = 0.35 * (np.arange(len(population.scale.items)) % 2)
    plain = replace(population, thresholds=None, residual_sds=np.sqrt(population.residual_sds**2 - ignored**2))
    sample, answers = plain.draw(rng), []
    for responses in sample.answers:
        other, style = rng.standard_normal((2, len(responses), 1))
        stretched = (responses + other * ignored) * np.exp(0.45 * style)
        answers.append(1.0 + (stretched[..., None] > np.array(population.thresholds)).sum(axis=-1))
    return replace(sample, answers=tuple(answers))


def cells(part: str) -> Iterator[Cell]:
    hardest = BIASES[0], *BIASES[3:5], BIASES[6]
    if part == "main":
        for items, people, bias in product((3, 5, 10, 25), SIZES, BIASES):
            if (items, bias[0]) != (3, 0.2):  # one item of three is both 20% and 40%
                yield Cell(items, people, *bias)
    elif part == "waves":
        yield from (Cell(*size, *bias, stability=0.8) for *size, bias in product((5, 10), SIZES, hardest))
    elif part == "groups":
        yield from (Cell(*size, *bias, groups=10) for *size, bias in product((5,), SIZES, hardest))
    elif part == "loadings":
        for items, people in product((5, 10), SIZES):
            yield Cell(items, people, lowered=0.2)
            yield Cell(items, people, 0.4, 0.25, lowered=0.2)
            yield from (Cell(items, people, *bias, loadings=(0.3, 0.9)) for bias in hardest)
    elif part == "skewed":
        yield from (Cell(*size, *bias, floor=1.6) for *size, bias in product((5,), SIZES, hardest))
    elif part == "styled":
        yield from (Cell(10, people, styled=True, mean=mean) for people, mean in product(SIZES, (0, 0.5, 1)))
    elif part == "methods":
        yield from (Cell(5, 250, *bias, method=method) for method, bias in product(("grm", "linear"), hardest))
    else:
        raise SystemExit(f"There is no part {part}.")


def measure(cell: Cell, samples: int, seed: int) -> str:
    rng, rows = np.random.default_rng([seed, crc32(cell.label().encode())]), []
    plan = Plan.of([cell.method], cell.method).for_simulation()
    for _ in range(samples):
        sample = cell.draw(rng)
        if source := source_of(Fits(plan.summaries(sample), plan, sample.scale), 0):
            found = Majorities(source.lines.differences(Contrasts.with_reference(sample.sizes))).interval
            equal = latent_differences(source.estimator, source.ladder.scalar, 0, sample.sizes)
            rows.append([found.estimate, found.low, found.high, *np.transpose([(d.d_low, d.d_high) for d in equal])])
    estimate, low, high, equal_low, equal_high = np.swapaxes(rows, 0, 1) - cell.truth
    return (
        f"{np.sum((low < 0) & (high > 0)) / (samples * len(cell.truth)):8.3f}"
        f"{np.mean((equal_low < 0) & (equal_high > 0)):8.3f}"
        f"{np.mean(high - low) / np.nanmean(equal_high - equal_low):7.2f}{estimate.mean():7.3f}{samples - len(rows):7}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "parts", nargs="*", default=["main", "waves", "groups", "styled", "loadings", "skewed", "methods"]
    )
    parser.add_argument("--samples", type=int, default=300)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    print("  covers  scalar  width   bias failed")
    with np.errstate(all="ignore"):
        for part in arguments.parts:
            for cell in cells(part):
                print(measure(cell, arguments.samples, arguments.seed), cell.label(), flush=True)


if __name__ == "__main__":
    main()
