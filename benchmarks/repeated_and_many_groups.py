"""Change under selective dropout, and aligned means of many groups, against the truth.

Run from the repository's root: python -m benchmarks.repeated_and_many_groups
"""

import argparse
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import expit

from benchmarks.populations import one_factor, report_on
from mireport.sample.responses import Responses

SEED = 1
GROUPS, ITEMS = 20, 10


def change_under_dropout(rng: np.random.Generator, people: int = 500) -> dict[str, float]:
    """Six items, waves correlated .7, no change; the 30% with the highest totals at wave one do not return."""
    sample = one_factor(rng.uniform(0.6, 0.85, 6), np.zeros(2), np.ones(2), people, stability=0.7).draw(rng)
    before, after = sample.answers
    after[np.argsort(before.sum(axis=1), kind="stable")[-round(0.3 * people) :]] = np.nan
    results = report_on(sample, analysis={"methods": ["ccfa"]})
    change = results.differences.set_index("basis")
    full = change.loc["full-information"]
    return {
        "dropout related": results.dropout.related.all(),
        "the conclusion's d": results.conclusions.d[0],
        "the conclusion covers 0": results.conclusions.low[0] < 0 < results.conclusions.high[0],
        "linear full-information change": full.difference,
        "its d": full.d,
        "interval covers 0": full.low < 0 < full.high,
        "pairwise WLSMV change": change.difference.get("scalar", np.nan),
        "d of the total": change.d["observed"],
        "partial model": "partial" in change.index,
    }


def waves_with_dropout(rng: np.random.Generator, people: int, slope: float, change: float, lowest: int) -> Responses:
    """The log odds of leaving rise by `slope` for each SD of the first total. No answer is under `lowest`."""
    sample = one_factor(np.full(6, 0.75), np.array([0, change]), np.ones(2), people, stability=0.7).draw(rng)
    before, after = np.maximum(sample.answers, lowest)
    totals = before.sum(axis=1)
    after[rng.random(people) < expit(slope * (totals - totals.mean()) / totals.std() - 1.2)] = np.nan
    return replace(sample, answers=(before, after))


def conclusion_under_dropout(rng: np.random.Generator) -> dict[str, float]:
    """Six items, waves correlated .7; about a quarter leave, and the higher they scored the likelier."""
    designs = {"mild": (3000, 0.25, 0, 1), "floor": (1000, 1.5, -0.5, 3), "binary": (1000, 1.5, -0.5, 4)}
    found = {}
    for name, (people, slope, change, lowest) in designs.items():
        sample = waves_with_dropout(rng, people, slope, change, lowest)
        row = report_on(sample, analysis={"methods": ["ccfa", "linear"], "baselines": []}).conclusions.iloc[0]
        found |= {f"{name}: error of d": row.d - change, f"{name}: covered": row.low < change < row.high}
    return found


def two_cells_in_each_group(rng: np.random.Generator) -> dict[str, float]:
    """20 groups of 500, ten items; in each group two items drawn at random are shifted by .5 SD, both the same way."""
    shifted = rng.permuted(np.tile(np.arange(ITEMS) < ITEMS / 5, (GROUPS, 1)), axis=1)
    return _aligned_means(shifted * rng.choice([-0.5, 0.5], (GROUPS, 1)), rng)


def cells_at_random(rng: np.random.Generator) -> dict[str, float]:
    """20 groups of 500, ten items; a fifth of all cells, drawn at random, are each shifted by .5 SD up or down."""
    shifted = rng.permutation(GROUPS * ITEMS).reshape(GROUPS, ITEMS) < GROUPS * ITEMS / 5
    return _aligned_means(shifted * rng.choice([-0.5, 0.5], shifted.shape), rng)


def _aligned_means(shifts: np.ndarray, rng: np.random.Generator) -> dict[str, float]:
    means, variances, shifted = rng.normal(0, 0.4, GROUPS), rng.uniform(0.75, 1.3, GROUPS), shifts != 0
    population = one_factor(rng.uniform(0.55, 0.85, ITEMS), means, variances, 500)
    for group, own in enumerate(shifts):
        population = population.with_thresholds_shifted(group, list(range(ITEMS)), own)
    results = report_on(population.draw(rng), analysis={"methods": ["ccfa", "alignment"], "baselines": []})

    order = list(population.groups)
    aligned = results.latent.query("model == 'aligned'").set_index("group").loc[order]
    errors = aligned["mean"] - (means - means[0]) / np.sqrt(variances[0])
    cells = results.alignment_cells.groupby(["group", "item"]).non_invariant.any()
    flagged = cells.unstack().loc[order, list(population.scale.items)].to_numpy()
    correlation = np.corrcoef(aligned["mean"], means)[0, 1]
    return {
        "correlation with the true means": correlation,
        "correlation reaches .98": correlation >= 0.98,
        "intervals that cover": (errors.abs() < 1.96 * aligned.mean_se).iloc[1:].mean(),
        "shifted cells found": flagged[shifted].mean(),
        "clean cells flagged": flagged[~shifted].mean(),
        "groups comparable": results.comparable.comparable.eq(True).mean(),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replications", type=int, default=100)
    replications = parser.parse_args().replications
    for simulation in (change_under_dropout, conclusion_under_dropout, two_cells_in_each_group, cells_at_random):
        rng = np.random.default_rng(SEED)
        outcomes = pd.DataFrame([simulation(rng) for _ in range(replications)], dtype=float)
        print(simulation.__doc__, outcomes.agg(["mean", "sem", "min", "max"]).T.round(4), sep="\n", end="\n\n")


if __name__ == "__main__":
    main()
