"""Fresh data and their spec, as a folder that both mireport and the R scripts read."""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from benchmarks.patterned import patterned, patterned_spec
from benchmarks.populations import as_frame, correlated_factors
from mireport.calibration.population import Population

_CLUSTER_SIZE = 20
_SURVEYS = {
    "weights": {"weights": "weight"},
    "clusters": {"weights": "weight", "cluster": "within"},
    "strata": {"weights": "weight", "cluster": "across", "strata": "zone"},  # their clusters span the groups
}


@dataclass(frozen=True)
class Shape:
    items: int = 10
    groups: int = 2  # or waves, or roles
    n: int = 500  # per group
    factors: int = 1
    categories: int | None = 5
    missing: float = 0.0
    scattered: bool = False  # each focal group has biased items of its own
    correlated: bool = False  # the spec frees two residual covariances
    pattern: str | None = None  # one of `patterned`'s, which sets the items and factors
    design: Literal["weights", "clusters", "strata", "waves", "trial", "pairs", "unasked"] | None = None

    @property
    def paired(self) -> bool:
        return self.design in ("waves", "trial", "pairs")

    def __str__(self) -> str:
        parts = [self.design, self.pattern or f"{self.items} items", f"{self.groups} x {self.n:,}"]
        parts += [f"{self.factors} factors"] * (self.factors > 1)
        parts += [f"{self.categories} categories" if self.categories else "continuous"] * (self.categories != 5)
        parts += [f"{self.missing:.0%} missing"] * bool(self.missing) + ["bias in every group"] * self.scattered
        parts += ["correlated residuals"] * self.correlated
        return ", ".join(filter(None, parts))


TYPICAL, LONG = Shape(), Shape(25, n=1000)


def write_case(folder: Path, shape: Shape, seed: int, **settings: Any) -> Path:
    """Returns the spec, which does not calibrate unless `settings` say so. They are further keys of it."""
    rng = np.random.default_rng(seed)
    population = _population(shape, rng)
    sample = population.draw(rng)
    frame, spec = as_frame(sample), patterned_spec(sample, data={"path": "data.csv"})
    if shape.design in _SURVEYS:
        across = rng.permutation(len(frame)) // _CLUSTER_SIZE
        frame = frame.assign(within=frame.index // _CLUSTER_SIZE, across=across, zone=across // 2)
        frame["weight"] = rng.lognormal(0, 0.4, len(frame))
        spec["data"] |= _SURVEYS[shape.design]
    elif shape.design == "trial":
        treated = as_frame(population.draw(rng)).assign(arm="Treated", person=lambda own: own.person + shape.n)
        frame, spec["groups"] = pd.concat([frame.assign(arm="Control"), treated]), {"column": "arm"}
    elif shape.design == "pairs":
        spec["pairs"] = spec.pop("time")
    elif shape.design == "unasked":
        frame.loc[frame.group == sample.groups[-1], list(sample.scale.items[-2:])] = np.nan
    if shape.correlated:
        spec["scale"]["residual_covariances"] = [sample.scale.items[:2], sample.scale.items[2:4]]
    folder.mkdir()
    frame = frame if shape.paired else frame.drop(columns="person")
    frame.to_csv(folder / "data.csv", index=False, float_format="%.5g")
    spec["scale"] |= settings.pop("scale", {})
    (folder / "spec.yaml").write_text(json.dumps(spec | settings))
    return folder / "spec.yaml"


def _population(shape: Shape, rng: np.random.Generator) -> Population:
    """A fifth of the items are shifted in the second group, or with `scattered` any fifth in each focal group."""
    sizes = [shape.n] * shape.groups
    if shape.pattern:
        population = patterned(shape.pattern, sizes)
    else:
        population = correlated_factors(
            rng.uniform(0.55, 0.8, shape.items),
            sizes,
            np.append(0, rng.normal(0, 0.25, shape.groups - 1)),
            rng.uniform(-0.3, 0.3, shape.items),
            factors=shape.factors,
            categories=shape.categories,
            paired=shape.paired,
        )
    items = len(population.scale.items)
    for group in range(1, shape.groups if shape.scattered else 2):
        order = rng.permutation(items) if shape.scattered else np.arange(items)
        population = population.with_thresholds_shifted(group, order[4::5].tolist(), 0.3)
    return replace(population, missing=tuple(rng.random(group.shape) < shape.missing for group in population.missing))
