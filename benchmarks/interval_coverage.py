"""How often the 95% intervals of `effects` and `differences` cover the truth.

Run from the repository's root: python -m benchmarks.interval_coverage
"""

import argparse
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import ndtr

from benchmarks.populations import one_factor, report_on
from mireport.calibration.population import Population

SEED = 1
DESIGNS = {"ordinal": (True, None), "continuous": (False, None), "ordinal waves": (True, 0.7)}
FREE = ("x1", "x2", "x3", "x4")  # no bias, a small shift, a large shift, and a lower loading
MEANS, VARIANCES = np.array([0, 0.3]), np.array([1, 1.2])
_Z, _WEIGHTS = np.polynomial.hermite_e.hermegauss(80)
_WEIGHTS /= _WEIGHTS.sum()


def biased_population(design: str, people: int) -> Population:
    population = one_factor(
        np.array([0.7, 0.6, 0.8, 0.75, 0.7, 0.8, 0.6, 0.75]), MEANS, VARIANCES, people, *DESIGNS[design]
    )
    loadings = population.loadings.copy()
    loadings[1, 3] = 0.45
    return replace(population, loadings=loadings).with_thresholds_shifted(1, [1, 2], np.array([0.15, 0.5]))


def true_values(population: Population) -> dict[str, float]:
    """Worked out from the generating parameters, without the package's own formulas."""
    traits = MEANS[:, None] + np.sqrt(VARIANCES)[:, None] * _Z
    truth = {"total bias": 0.0, "difference": MEANS[1], "d": MEANS[1] / np.sqrt(VARIANCES.mean())}
    for item, name in enumerate(FREE):
        gap = _moments(population, 1, item, traits[1])[0] - _moments(population, 0, item, traits[1])[0]
        moments = [_moments(population, group, item, traits[group]) @ _WEIGHTS for group in range(2)]
        sd = np.mean([np.sqrt(square - mean**2) for mean, square in moments])
        truth |= {f"{name} bias": gap @ _WEIGHTS, f"{name} dmacs": np.sqrt(gap**2 @ _WEIGHTS) / sd}
        truth["total bias"] += gap @ _WEIGHTS
    return truth


def _moments(population: Population, group: int, item: int, traits: np.ndarray) -> np.ndarray:
    """The answer's mean and mean square at each trait."""
    mean = population.intercepts[group, item] + population.loadings[group, item] * traits
    sd = population.residual_sds[group, item]
    if population.thresholds is None or population.values is None:
        return np.array([mean, mean**2 + sd**2])
    shares = np.diff(ndtr((population.thresholds[item] - mean[:, None]) / sd), prepend=0, append=1)
    return np.array([shares @ population.values[item], shares @ population.values[item] ** 2])


def intervals(population: Population, rng: np.random.Generator) -> dict[str, tuple[float, float, float]]:
    """One sample's estimates and limits, from a partial model that frees the first four items."""
    results = report_on(
        population.draw(rng),
        partial={"loadings": list(FREE), "thresholds": list(FREE)},
        analysis={"methods": ["ccfa" if population.scale.ordinal else "linear"], "baselines": []},
    )
    latent = next(row for row in results.tables["differences"] if row["basis"] == "partial")
    found = {
        "difference": (latent["difference"], latent["low"], latent["high"]),
        "d": (latent["d"], latent["d_low"], latent["d_high"]),
    }
    for row in results.tables["effects"]:
        for index in ("bias", "dmacs") if row["item"] else ("bias",):
            found[f"{row['item'] or 'total'} {index}"] = row[index], row[f"{index}_low"], row[f"{index}_high"]
    return found


def coverage(design: str, people: int, replications: int) -> pd.Series:
    population, rng = biased_population(design, people), np.random.default_rng(SEED)
    truth, samples = true_values(population), [intervals(population, rng) for _ in range(replications)]
    return pd.DataFrame(
        {name: low <= truth[name] <= high for name, (_, low, high) in sample.items()} for sample in samples
    ).mean()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replications", type=int, default=500)
    parser.add_argument("--people", type=int, default=250)
    arguments = parser.parse_args()
    table = {"truth (ordinal)": pd.Series(true_values(biased_population("ordinal", arguments.people)))}
    table |= {design: coverage(design, arguments.people, arguments.replications) for design in DESIGNS}
    print(pd.DataFrame(table).round(3))


if __name__ == "__main__":
    main()
