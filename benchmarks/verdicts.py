"""How often the default rule errs, by seeded simulation: python -m benchmarks.verdicts [--samples 500] [--jobs 2]"""

import argparse
from dataclasses import dataclass, replace

import numpy as np

from benchmarks.populations import correlated_factors
from mireport.battery.plan import Plan
from mireport.battery.statistics import OfFit, Statistics
from mireport.calibration.population import Population
from mireport.calibration.replicate import Draw, replicate
from mireport.spec.schema import Criteria
from mireport.verdicts.rule import Decision, Finding, Rule

SEED = 2027
# The tests that decide by default. The other methods and the constrained baseline take no part in a verdict.
PLAN = Plan.of(["ccfa"], "ccfa", ["ccfa"], baselines=("anchored",), indices_decide=False).only_deciding(["ccfa"])


@dataclass(frozen=True)
class Cell:
    items: int
    n: int
    share: float = 0.0
    shift: float = 0.0
    paired: bool = False


CELLS = [
    *(Cell(items, n) for items in (5, 10, 25) for n in (250, 1000)),
    *(Cell(items, n, share, 0.5) for share in (0.2, 0.4) for items in (5, 10, 25) for n in (250, 1000)),
    Cell(10, 250, 0.4, 0.25),
    Cell(10, 1000, 0.4, 0.25),
    Cell(6, 500, paired=True),
    Cell(6, 500, 1 / 6, 0.5, paired=True),
]


def decide(populations: list[Population], plan: Plan, jobs: int, seed: int = SEED) -> tuple[Decision, Statistics]:
    draws = [Draw(population, (turn,)) for turn, population in enumerate(populations)]
    runs = Statistics.stack(list(replicate(draws, plan, seed, jobs)))
    return Rule(plan, populations[0].scale, Criteria()).decide(runs), runs


def item_rates(cell: Cell, samples: int, jobs: int = 1, seed: int = SEED) -> dict[str, float]:
    """Loadings, difficulties and the biased items vary from sample to sample."""
    rng = np.random.default_rng(seed)
    biased = rng.permuted(np.tile(np.arange(cell.items) < round(cell.share * cell.items), (samples, 1)), axis=1)
    populations = [
        correlated_factors(
            rng.uniform(0.5, 0.8, cell.items),
            [cell.n] * 2,
            [0, 0.3],
            rng.uniform(-0.5, 0.5, cell.items),
            paired=cell.paired,
        ).with_thresholds_shifted(1, np.flatnonzero(own).tolist(), cell.shift)
        for own in biased
    ]
    items = decide(populations, PLAN, jobs, seed)[0].items
    flagged = items == Finding.VIOLATED
    return {
        "any clean item flagged": (flagged & ~biased).any(axis=1).mean(),
        "biased items found": flagged[biased].mean() if biased.any() else np.nan,
        "any item undecided": (items > Finding.VIOLATED).any(axis=1).mean(),
    }


def misfit_rates(shift: float, samples: int, jobs: int = 1) -> dict[str, float]:
    """Six items, two ignored residual correlations, latent means 0.8 apart; each item in turn is the shifted one."""
    correlations = np.eye(6)
    correlations[0, 1] = correlations[1, 0] = 0.5
    correlations[2, 3] = correlations[3, 2] = 0.25
    base = correlated_factors([0.7] * 6, [1000] * 2, [0, 0.8], np.tile([-0.4, 0, 0.4], 2))
    base = replace(base, residual_correlations=np.array([correlations] * 2))
    shifted = np.arange(samples) % 6
    decision, runs = decide([base.with_thresholds_shifted(1, [item], shift) for item in shifted], PLAN, jobs)
    return {
        "configural RMSEA": runs.base_fit[:, OfFit.RMSEA].mean(),
        "plain threshold step rejects": decision.step_rejected[:, 0, 1].mean(),
        "scale called non-invariant": (decision.scale == Finding.VIOLATED).mean(),
        "that item flagged": (decision.items[np.arange(samples), shifted] == Finding.VIOLATED).mean(),
    }


def show(label: str, rates: dict[str, float]) -> None:
    print(f"{label:52}", " | ".join(f"{name} {rate:.3f}" for name, rate in rates.items()), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=500)
    parser.add_argument("--jobs", type=int, default=2)
    arguments = parser.parse_args()
    for cell in CELLS:
        design = f"{cell.items} items, {cell.n} {'people twice' if cell.paired else 'per group'}"
        show(f"{design}, {cell.share:.0%} shifted by {cell.shift}", item_rates(cell, arguments.samples, arguments.jobs))
    for shift in (0.0, 0.5):
        show(f"misfit, one item shifted by {shift}", misfit_rates(shift, arguments.samples, arguments.jobs))
