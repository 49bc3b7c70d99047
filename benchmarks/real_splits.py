"""Error rates on real answers: python -m benchmarks.real_splits [SECTION...] [--scales FOLDER] [--jobs 2]

A real sample that is split at random is invariant, so every rejection is a false alarm. Calibrated rates use one
simulated sample for each split, and rank every split of a scale among them all; the section `full` needs no shortcut.
"""

import argparse
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed

from benchmarks.populations import report_on
from benchmarks.real_answers import CASES, questionnaires, split, styled, swap_waves
from mireport.battery.plan import Plan
from mireport.battery.run import run_battery
from mireport.battery.statistics import Key, Statistics, p_values
from mireport.calibration.design import VIOLATIONS, Violation, biased_items, own_rows
from mireport.calibration.own_rows import Pool
from mireport.calibration.replicate import thread_pools
from mireport.data.prepare import prepare
from mireport.sample.responses import Responses, Scale
from mireport.spec.load import load_spec
from mireport.spec.schema import Criteria
from mireport.verdicts.rule import Finding, Rule

Sampler = Callable[[np.random.Generator], Responses]
Rates = dict[str, float]
ALPHA = Criteria().alpha


def plan_for(scale: Scale) -> Plan:
    """The tests that decide by default, and the usual test of the steps beside them."""
    method = "ccfa" if scale.ordinal else "linear"
    whole = Plan.of([method], method, [method], baselines=("anchored",), indices_decide=False)
    items = whole.only_deciding([method]).wanted[method].items
    return replace(whole, wanted={method: whole.wanted[method]._replace(items=items)}).for_simulation()


def with_redraw(sampler: Sampler, key: Sequence[int], violations: Sequence[Violation] = ()) -> list[Statistics | None]:
    """Of one sample, of one invariant sample that calibration would draw from it, and of one with each violation."""
    rng = np.random.default_rng(key)
    with thread_pools().limit(limits=1), np.errstate(all="ignore"):
        sample = sampler(rng)
        plan = plan_for(sample.scale)
        battery = run_battery(sample, plan)
        if (pool := own_rows(battery.fits)) is None:
            return [battery.statistics, None, *(None for _ in violations)]
        biased = biased_items(sample.scale, rng.integers(len(sample.scale.items)))
        sources = [pool.invariant, *(violation.planted(pool, 1, biased) for violation in violations)]
        return [battery.statistics, *(run_battery(source.draw(rng), plan).statistics for source in sources)]


def false_alarms(scale: Scale, observed: Statistics, null: Statistics) -> Rates:
    """Averaged over the factors."""
    plan, rates = plan_for(scale), {}
    usual = p_values(observed.steps[Key(plan.primary, plan.estimators(plan.primary)[0])])[:, :2] < ALPHA
    rates["usual test: loadings"], rates["locations"] = usual.mean(axis=0)
    for name, simulated in (("nominal", None), ("calibrated", null)):
        decision = Rule(plan, scale, Criteria(), simulated).decide(observed)
        steps = (decision.step_rejected[..., :2] == 1).mean(axis=(0, 1))
        by_factor = [decision.items[:, scale.members(factor)] for factor in range(len(scale.factors))]
        rates |= {
            f"{name}: loadings": steps[0],
            f"{name}: locations": steps[1],
            f"{name}: scale rejected": (decision.scale == Finding.VIOLATED).mean(),
            f"{name}: scale undecided": (decision.scale > Finding.VIOLATED).mean(),
            f"{name}: of that, poor base model": (decision.scale == Finding.POOR_BASE).mean(),
            f"{name}: any item flagged": np.mean([(own == Finding.VIOLATED).any(axis=1) for own in by_factor]),
            f"{name}: any item undecided": np.mean([(own > Finding.VIOLATED).any(axis=1) for own in by_factor]),
        }
    return rates


class Benchmark:
    def __init__(self, folder: Path | None, seed: int, share: float, jobs: int) -> None:
        self.questionnaires, self.seed, self.share, self.jobs = list(questionnaires(folder)), seed, share, jobs
        self.scales = {
            f"{own.name}: {factor}": own.answers([factor]) for own in self.questionnaires for factor in own.factors
        }
        self._cells = 0

    def each_scale(self) -> None:
        """Each scale at 2 x 300."""
        rates = []
        for name, (scale, answers) in self.scales.items():
            rates.append(false_alarms(scale, *self._stacks(partial(split, scale, answers, [300] * 2), 200)))
            show(name, {label: rates[-1][label] for label in _PER_SCALE})
        show("pooled", {label: np.mean([own[label] for own in rates]) for label in rates[0]}, "\n    ")
        show("highest", {label: max(own[label] for own in rates) for label in rates[0]}, "\n    ")

    def designs(self) -> None:
        """400 splits each, over four scales of up to ten items, two questionnaires, or four studies of waves."""
        short = [own for own in self.scales.values() if len(own[0].items) <= 10 and len(own[1]) >= 2700]
        four = short[:: max(1, len(short) // 4)][:4]
        several = [own.answers(list(own.factors)[-3:]) for own in self.questionnaires if len(own.factors) > 2][:2]
        waves = ("sai-two-waves", "sai-three-waves", "msq-two-factors-waves", "msq-sums-waves")
        studies = [prepare(load_spec(CASES / case / "spec.yaml")).groupings[0].responses for case in waves]
        for label, samplers in {
            "2 x 1,500": [partial(split, *own, [1500] * 2) for own in four],
            "5 x 300": [partial(split, *own, [300] * 5) for own in four],
            "600 and 100": [partial(split, *own, [600, 100]) for own in four],
            "three factors, 2 x 300": [partial(split, *own, [300] * 2) for own in several],
            "waves, 300 people": [partial(swap_waves, study, 300) for study in studies],
        }.items():
            rates = [
                false_alarms(sampler(np.random.default_rng()).scale, *self._stacks(sampler, 400 // len(samplers)))
                for sampler in samplers
            ]
            show(label, {name: np.mean([own[name] for own in rates]) for name in rates[0]}, "\n    ")

    def styled(self) -> None:
        """Misfit with different latent means, where no way of drawing is exact."""
        for people in (300, 1500):
            for apart in (0.5, 1):
                sampler = partial(styled, [people] * 2, [0, apart])
                rates = false_alarms(sampler(np.random.default_rng()).scale, *self._stacks(sampler, 300))
                show(f"styled, 2 x {people}, means {apart} apart", rates, "\n    ")

    def power(self) -> None:
        """Bias is planted in a whole real sample's answers, and 2 x 250 are drawn. Their calibration states a power.

        The biased items rotate, as they do in a report.
        """
        tens = [own for own in self.scales.values() if len(own[0].items) == 10] or list(self.scales.values())
        for violation in VIOLATIONS:
            rates = [self._power(*own, violation) for own in tens[:: max(1, len(tens) // 3)][:3]]
            show(" ".join(violation[:2]), {name: np.mean([own[name] for own in rates]) for name in rates[0]})

    def _power(self, scale: Scale, answers: np.ndarray, violation: Violation) -> Rates:
        halves = split(scale, answers, [len(answers) // 2] * 2, np.random.default_rng(self.seed))
        pool = own_rows(run_battery(halves, plan_for(scale)).fits)
        biased = np.array([biased_items(scale, turn) for turn in range(round(120 * self.share))])
        samplers = [partial(_planted, pool, violation, items, 250) for items in biased]
        runs, null, simulated = self._run(samplers, [violation])
        real, stated = map(Rule(plan_for(scale), scale, Criteria(), null).decide, (runs, simulated))
        return {
            "scale rejected": (real.scale == Finding.VIOLATED).mean(),
            "stated": (stated.scale == Finding.VIOLATED).mean(),
            "any item flagged": (real.items == Finding.VIOLATED).any(axis=1).mean(),
            "stated for that": (stated.items == Finding.VIOLATED).any(axis=1).mean(),
            "biased items found": (real.items == Finding.VIOLATED)[biased].mean(),
        }

    def full(self) -> None:
        """Whole reports with 119 replications: what they state, beside what they do."""
        chosen = [own for own in self.scales.values() if len(own[0].items) <= 10]
        tasks = [
            delayed(_report)(split(*own, [300] * 2, np.random.default_rng([self.seed, place, turn])), turn)
            for place, own in enumerate(chosen[:: max(1, len(chosen) // 3)][:3])
            for turn in range(round(50 * self.share))
        ]
        found = Parallel(self.jobs)(tasks)
        show(f"{len(found)} reports", {label: np.mean([own[label] for own in found]) for label in found[0]}, "\n    ")

    def _stacks(self, sampler: Sampler, samples: int) -> Iterator[Statistics]:
        return self._run([sampler] * round(samples * self.share))

    def _run(self, samplers: Sequence[Sampler], violations: Sequence[Violation] = ()) -> Iterator[Statistics]:
        self._cells += 1
        runs = Parallel(self.jobs)(
            delayed(with_redraw)(sampler, [self.seed, self._cells, turn], violations)
            for turn, sampler in enumerate(samplers)
        )
        return map(Statistics.stack, zip(*runs, strict=True))


_PER_SCALE = (
    "usual test: loadings",
    "nominal: scale rejected",
    "calibrated: loadings",
    "calibrated: locations",
    "calibrated: any item flagged",
)


def _planted(pool: Pool, violation: Violation, biased: np.ndarray, people: int, rng: np.random.Generator) -> Responses:
    whole = violation.planted(pool, 1, biased).draw(rng)
    return replace(whole, answers=tuple(rng.choice(group, people, replace=False) for group in whole.answers))


def _report(sample: Responses, seed: int) -> Rates:
    analysis = {"methods": ["ccfa"], "baselines": ["anchored"]}
    results = report_on(sample, analysis=analysis, calibration={"replications": 119, "seed": seed})
    stated = results.calibration.query("hypothesis == 'loadings'")
    rule, biased = stated.query("level == 'verdict'"), results.verdicts.query("invariant == False")
    return {
        "scale rejected": biased.item.isna().any(),
        "scale rejected, stated": rule.query("baseline.isna()").fpr.item(),
        "any item flagged": biased.item.notna().any(),
        "any item flagged, stated": rule.query("baseline.notna()").fpr.item(),
        "any item freed": len(results.releases) > 0,
        "any item freed, stated": stated.query("criterion == 'search'").fpr.item(),
    }


def show(label: str, rates: Rates, between: str = " | ") -> None:
    print(f"{label:36}", *(f"{name} {rate:.3f}" for name, rate in rates.items()), sep=between, flush=True)


if __name__ == "__main__":
    sections = {
        "scales": Benchmark.each_scale,
        "designs": Benchmark.designs,
        "styled": Benchmark.styled,
        "power": Benchmark.power,
        "full": Benchmark.full,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(sections))
    parser.add_argument("--scales", type=Path, help="a folder with scales.json and its files; default: the bfi data")
    parser.add_argument("--seed", type=int, default=2027)
    parser.add_argument("--share", type=float, default=1, help="of the samples to run")
    parser.add_argument("--jobs", type=int, default=2)
    arguments = parser.parse_args()
    benchmark = Benchmark(arguments.scales, arguments.seed, arguments.share, arguments.jobs)
    for section in arguments.sections or sections:
        sections[section](benchmark)
