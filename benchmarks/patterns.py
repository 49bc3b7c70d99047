"""Error rates for loading patterns: python -m benchmarks.patterns [PATTERN...] [--samples 400] [--jobs 2]

Two groups of 500 differ by 0.3 SD in the trait. Each sample gives one simulated sample, as calibration would draw it,
and is ranked among them all. The trait is the general or the second-order factor.
"""

import argparse
from functools import partial

import numpy as np
from joblib import Parallel, delayed

from benchmarks.patterned import PATTERNS, patterned
from benchmarks.real_splits import Rates, plan_for, show, with_redraw
from mireport.battery.majorities import Interval
from mireport.battery.statistics import Statistics
from mireport.calibration.population import Population
from mireport.sample.responses import Responses, Scale
from mireport.spec.schema import Criteria
from mireport.verdicts.rule import Finding, Rule

DIFFERENCE, SHIFT, SIZES = 0.3, 0.5, (500, 500)
# The side factors' difference in their means, and whether one item is shifted.
CELLS = {"invariant": (0.0, False), "shifted": (0.0, True), "side-means": (0.3, False)}


def rates(scale: Scale, observed: Statistics, null: Statistics, shifted: np.ndarray) -> Rates:
    """`shifted` is (samples, items). A step's rate and the coverage are among the samples that gave one."""
    rule, trait = Rule(plan_for(scale), scale, Criteria(), null), len(scale.traits) - 1
    decision, found = rule.decide(observed), {}
    for place, step in enumerate(rule.method_of(trait).steps):
        found[f"{step.hypothesis} rejected"] = np.nanmean(decision.step_rejected[:, trait, place])
    for factor in scale.lower(trait):
        found[f"{scale.traits[factor]}'s steps rejected"] = np.nanmean(decision.step_rejected[:, factor, :2])
    interval, flagged = Interval(*observed.intervals[:, trait, 0].T), decision.items == Finding.VIOLATED
    given = np.isfinite(interval.low)
    found |= {
        "verdict undecided": np.mean(decision.scale[:, trait] > Finding.VIOLATED),
        "unbiased item flagged": (flagged & ~shifted).any(axis=1).mean(),
        "no conclusion": 1 - given.mean(),
        "covered": ((interval.low <= DIFFERENCE) & (interval.high >= DIFFERENCE))[given].mean(),
        "mean d": interval.estimate[given].mean(),
        "mean width": (interval.high - interval.low)[given].mean(),
    }
    return found | ({"shifted item found": flagged[shifted].mean()} if shifted.any() else {})


def _draw(population: Population, shifted: np.ndarray, rng: np.random.Generator) -> Responses:
    return population.with_thresholds_shifted(1, np.flatnonzero(shifted).tolist(), SHIFT).draw(rng)


def measure(pattern: str, cell: str, samples: int, seed: int, jobs: int) -> Rates:
    side_difference, shift = CELLS[cell]
    population = patterned(pattern, SIZES, DIFFERENCE, side_difference)
    items = len(population.scale.items)
    shifted = np.eye(items, dtype=bool)[np.arange(samples) % items] & shift  # each item in turn
    key = seed, PATTERNS.index(pattern), list(CELLS).index(cell)
    tasks = (delayed(with_redraw)(partial(_draw, population, own), [*key, turn]) for turn, own in enumerate(shifted))
    observed, null = map(Statistics.stack, zip(*Parallel(jobs)(tasks), strict=True))
    return rates(population.scale, observed, null, shifted)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", metavar="PATTERN", help=", ".join(PATTERNS))
    parser.add_argument("--cells", nargs="+", choices=CELLS, default=["invariant", "shifted"])
    parser.add_argument("--samples", type=int, default=400)
    parser.add_argument("--seed", type=int, default=2027)
    parser.add_argument("--jobs", type=int, default=2)
    arguments = parser.parse_args()
    for name in arguments.patterns or PATTERNS:
        for condition in arguments.cells:
            found = measure(name, condition, arguments.samples, arguments.seed, arguments.jobs)
            show(f"{name}, {condition}", found, "\n    ")
