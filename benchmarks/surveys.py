"""Error rates under survey designs: python -m benchmarks.surveys [CELL...] [--method ccfa] [--samples 400] [--bias 0]

The population is invariant, and its groups lie 0.4 SD apart. Calibrated rates use one simulated sample for each drawn
one, and rank all of a cell's samples among them. docs/surveys.md has the results.
"""

import argparse
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from mireport.battery.majorities import Interval
from mireport.battery.plan import Plan
from mireport.battery.run import run_battery
from mireport.battery.statistics import Statistics
from mireport.calibration.design import own_rows
from mireport.calibration.replicate import thread_pools
from mireport.sample.people import SurveyDesign
from mireport.sample.responses import Responses, Scale
from mireport.spec.schema import Criteria
from mireport.verdicts.rule import Finding, Rule

APART = 0.4
LOADINGS = np.linspace(0.6, 0.8, 6)
CUTS = np.array([-1.0, -0.2, 0.5, 1.2])
SCALE = Scale(tuple(f"x{item + 1}" for item in range(len(LOADINGS))), ("Trait",), (0,) * len(LOADINGS))
# Shares of the variance of the trait, and of each item's residual: between clusters, and between a cluster's groups.
OF_CLUSTERS, OF_CELLS = np.array([0.12] + [0.06] * len(LOADINGS)), np.array([0.03] + [0.03] * len(LOADINGS))


@dataclass(frozen=True)
class Survey:
    """Clusters and people high on the trait are sampled more often, as are the second group's high on item 1."""

    clusters: int
    groups_lie: Literal["within", "across", "waves"]  # clusters within groups or across them; or the same people twice
    stratified: bool = False  # two clusters to a stratum
    people: int = 1500
    bias: float = 0.0  # by which the second group's last item is shifted

    def draw(self, rng: np.random.Generator) -> Responses:
        sizes = np.rint(rng.uniform(0.5, 1.5, self.clusters) * self.people / self.clusters).astype(int)
        cluster, paired, width = np.repeat(np.arange(self.clusters), sizes), self.groups_lie == "waves", len(OF_CELLS)
        if self.groups_lie == "within":
            group = (cluster >= self.clusters // 4 * 2).astype(int)
        else:
            group = (rng.random(len(cluster)) < rng.uniform(0.25, 0.75, self.clusters)[cluster]) * (not paired) + 0

        # Sampling with a chance in proportion to exp(a z) moves a standard normal z by a.
        of_clusters, of_people = (
            np.eye(width)[0] * 0.3,
            np.eye(width)[0] * 0.3 + np.outer(group, np.eye(width)[1] * 0.3),
        )
        shared = rng.standard_normal((self.clusters, width)) + of_clusters
        own = rng.standard_normal((len(cluster), width)) + of_people
        weights = np.exp(-(shared @ of_clusters)[cluster] - np.vecdot(own, of_people) + (of_people**2).sum(axis=1) / 2)
        cells, answers = rng.standard_normal((2, self.clusters, width)), []
        for place in range(2):
            if paired and place:
                stability = np.array([0.7] + [0.2] * len(LOADINGS))
                own = stability * own + np.sqrt(1 - stability**2) * rng.standard_normal(own.shape)
            z = np.sqrt(OF_CLUSTERS) * shared[cluster] + np.sqrt(OF_CELLS) * cells[place, cluster]
            z += np.sqrt(1 - OF_CLUSTERS - OF_CELLS) * own
            latent = (z[:, :1] + APART * place) * LOADINGS + z[:, 1:] * np.sqrt(1 - LOADINGS**2)
            latent[:, -1] -= self.bias * place
            answers.append(np.searchsorted(CUTS, latent) + 1.0)

        design = SurveyDesign(weights, cluster, np.arange(self.clusters) // 2 if self.stratified else None)
        rows = [paired | (group == place) for place in range(2)]
        kept = tuple(given[own] for given, own in zip(answers, rows, strict=True))
        return Responses(SCALE, ("a", "b"), kept, paired, tuple(map(design.take, rows)))


def as_frame(sample: Responses) -> pd.DataFrame:
    """One row per person and group, or per person and wave."""
    frames = [
        pd.DataFrame(group.answers, columns=list(sample.scale.items)).assign(
            group=label, person=np.arange(len(group)), weight=design.weights, psu=design.cluster, zone=design.stratum
        )
        for label, group in zip(sample.groups, sample.people, strict=True)
        if (design := group.design)
    ]
    return pd.concat(frames, ignore_index=True)


CELLS = {
    "within-30": Survey(30, "within"),
    "within-100": Survey(100, "within"),
    "across-30": Survey(30, "across"),
    "across-100": Survey(100, "across"),
    "strata-30": Survey(30, "across", stratified=True),
    "waves-30": Survey(30, "waves", people=750),
}


def plan_for(method: str, surveyed: bool) -> Plan:
    """Only the tests that decide."""
    plan = Plan.of([method], method, [method], baselines=("anchored",), indices_decide=False, surveyed=surveyed)
    return plan.only_deciding([method]).for_simulation()


def one_sample(survey: Survey, method: str, key: list[int]) -> list[Statistics | None]:
    """Of a sample, of one that calibration would draw from it, and of the sample without its design."""
    rng, plan = np.random.default_rng(key), plan_for(method, True)
    with thread_pools().limit(limits=1), np.errstate(all="ignore"):
        sample = survey.draw(rng)
        battery = run_battery(sample, plan)
        pool = own_rows(battery.fits)
        redrawn = run_battery(pool.invariant.draw(rng), plan).statistics if pool else None
        ignored = run_battery(replace(sample, designs=()), plan_for(method, False))
    return [battery.statistics, redrawn, ignored.statistics]


def rates(plan: Plan, observed: Statistics, null: Statistics | None) -> dict[str, float]:
    decision = Rule(plan, SCALE, Criteria(), null).decide(observed)
    interval = Interval(*observed.intervals[:, 0, 0].T)
    return {
        "loadings": (decision.step_rejected[:, 0, 0] == 1).mean(),
        "locations": (decision.step_rejected[:, 0, 1] == 1).mean(),
        "rule": (decision.scale == Finding.VIOLATED).mean(),
        "any item": (decision.items == Finding.VIOLATED).any(axis=1).mean(),
        "failed": (decision.scale == Finding.FAILED).mean(),
        "covers": ((interval.low <= APART) & (interval.high >= APART)).mean(),
        "width": np.nanmean(interval.high - interval.low),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cells", nargs="*", metavar="CELL", help=", ".join(CELLS))
    parser.add_argument("--method", default="ccfa")
    parser.add_argument("--samples", type=int, default=400)
    parser.add_argument("--bias", type=float, default=0, help="a shift of one item, for power")
    parser.add_argument("--seed", type=int, default=2027)
    parser.add_argument("--jobs", type=int, default=2)
    asked = parser.parse_args()
    for name in asked.cells or CELLS:
        survey, plan = replace(CELLS[name], bias=asked.bias), plan_for(asked.method, True)
        keys = ([asked.seed, list(CELLS).index(name), turn] for turn in range(asked.samples))
        runs = Parallel(asked.jobs)(delayed(one_sample)(survey, asked.method, key) for key in keys)
        observed, null, ignored = map(Statistics.stack, zip(*runs, strict=True))
        for label, found in {
            "calibrated": rates(plan, observed, null),
            "uncalibrated": rates(plan, observed, None),
            "design ignored": rates(plan_for(asked.method, False), ignored, None),
        }.items():
            print(
                f"{name:11}{label:18}", *(f"{rate} {value:.3f}" for rate, value in found.items()), sep=" | ", flush=True
            )


if __name__ == "__main__":
    main()
