"""Whether calibration is itself true: python -m benchmarks.calibration [--samples 200] [--jobs 2]

Fresh invariant samples of a design in which WLSMV's nominal test is liberal: 10 items loading .5, 200 per group. Each
is calibrated as in a report. The rates that the calibrations predict are set against the real ones, which come from
many more samples of the true population.
"""

import argparse
from dataclasses import replace

import numpy as np
from joblib import Parallel, delayed

from benchmarks.populations import correlated_factors
from mireport.battery.plan import Plan
from mireport.battery.run import run_battery
from mireport.battery.statistics import Statistics
from mireport.calibration.design import own_population, simulated_plan
from mireport.calibration.rates import rate_of
from mireport.calibration.replicate import Draw, replicate
from mireport.spec.schema import Criteria
from mireport.verdicts.criteria import all_flags
from mireport.verdicts.rule import Rule

SEED = 2027
PLAN = Plan.of(["ccfa"], "ccfa", baselines=(), misfit_alpha=0)
# Koziol and Bovaird's approximately normal condition.
TRUTH = replace(
    correlated_factors([0.5] * 10, [200] * 2, [0, 0]), thresholds=(np.array([-1.645, -0.643, 0.643, 1.645]),) * 10
)


def nominal_rates(runs: Statistics) -> dict[tuple[str, str], float]:
    return {
        (label.hypothesis, label.criterion): rate_of(flags.flagged, flags.tested).rate
        for label, flags in all_flags(runs, TRUTH.scale, Criteria(), "none")
    }


def calibrate_one(turn: int, replications: int) -> tuple[np.ndarray, np.ndarray, dict[tuple[str, str], float]]:
    """Whether each step is rejected by the nominal and by the calibrated p, and the predicted rates."""
    battery = run_battery(TRUTH.draw(np.random.default_rng([SEED, turn])), PLAN)
    population = own_population(battery, Criteria().alpha)
    draws = [Draw(population, (turn, own)) for own in range(replications)]
    null = Statistics.stack(list(replicate(draws, simulated_plan(PLAN, None), SEED, jobs=1)))
    nominal, calibrated = (Rule(PLAN, TRUTH.scale, Criteria(), own).decide(battery.statistics) for own in (None, null))
    return nominal.step_rejected[0], calibrated.step_rejected[0], nominal_rates(null)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=200)
    parser.add_argument("--replications", type=int, default=500)
    parser.add_argument("--jobs", type=int, default=2)
    arguments = parser.parse_args()
    tasks = (delayed(calibrate_one)(turn, arguments.replications) for turn in range(arguments.samples))
    nominal, calibrated, predicted = zip(*Parallel(arguments.jobs)(tasks), strict=True)
    for name, rejected in (("nominal", np.array(nominal)), ("calibrated", np.array(calibrated))):
        for place, hypothesis in enumerate(("loadings", "thresholds")):
            rate = rate_of(rejected[:, [place]], np.ones((len(rejected), 1), bool))
            print(f"{name} {hypothesis} step rejects {rate.rate:.3f} [{rate.low:.3f}, {rate.high:.3f}]")
    draws = [Draw(TRUTH, (turn,)) for turn in range(20 * arguments.samples)]
    for key, real in nominal_rates(Statistics.stack(list(replicate(draws, PLAN, SEED + 1, arguments.jobs)))).items():
        rates = [own[key] for own in predicted]
        print(f"{' '.join(key):24} real {real:.3f} | predicted {np.mean(rates):.3f} (SD {np.std(rates):.3f})")
