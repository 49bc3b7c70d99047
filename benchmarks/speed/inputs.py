"""Data and specs to time, as folders that both mireport and the R scripts read."""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from ruamel.yaml import YAML

from benchmarks.populations import as_frame, correlated_factors, spec_for
from benchmarks.speed.measure import REFERENCE


@dataclass(frozen=True)
class Shape:
    items: int = 10
    groups: int = 2
    n: int = 500  # per group
    factors: int = 1
    categories: int | None = 5
    skew: float = 0.0
    missing: float = 0.0
    paired: bool = False
    scattered: bool = False  # each focal group has biased items of its own

    def __str__(self) -> str:
        parts = [f"{self.items} items", f"{self.groups} {'waves of' if self.paired else 'x'} {self.n:,}"]
        parts += [f"{self.factors} factors"] * (self.factors > 1)
        parts += [f"{self.categories} categories" if self.categories else "continuous"]
        parts += ["skewed"] * bool(self.skew) + [f"{self.missing:.0%} missing"] * bool(self.missing)
        return ", ".join(parts + ["bias in every group"] * self.scattered)


def fresh_case(shape: Shape, root: Path, seed: int, **settings: Any) -> Path:
    """A fifth of the items are shifted in the second group, or with `scattered` any fifth in each focal group."""
    rng = np.random.default_rng(seed)
    population = correlated_factors(
        rng.uniform(0.55, 0.8, shape.items),
        [shape.n] * shape.groups,
        np.append(0, rng.normal(0, 0.25, shape.groups - 1)),
        shape.skew + rng.uniform(-0.3, 0.3, shape.items),
        factors=shape.factors,
        categories=shape.categories,
        paired=shape.paired,
    )
    for group in range(1, shape.groups if shape.scattered else 2):
        order = rng.permutation(shape.items) if shape.scattered else np.arange(shape.items)
        population = population.with_thresholds_shifted(group, order[4::5].tolist(), 0.3)
    missing = tuple(rng.random(group.shape) < shape.missing for group in population.missing)
    sample = replace(population, missing=missing).draw(rng)
    folder = root / f"case{len(list(root.iterdir()))}"
    folder.mkdir()
    as_frame(sample).to_csv(folder / "data.csv", index=False, float_format="%.5g")
    (folder / "spec.yaml").write_text(json.dumps(spec_for(sample, data={"path": "data.csv"}, **settings)))
    return folder


def minimal_spec(case: str, root: Path) -> Path:
    """A reference case's data with every setting at its default."""
    spec = YAML(typ="safe").load(REFERENCE / "cases" / case / "spec.yaml")
    scale = {key: value for key, value in spec["scale"].items() if key in ("factors", "reverse")}
    data = {"path": str(REFERENCE / "cases" / case / "data.csv")}
    path = root / f"{case}.json"
    path.write_text(json.dumps({"data": data, "groups": {"column": spec["groups"]["column"]}, "scale": scale}))
    return path
