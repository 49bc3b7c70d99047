"""The partial search in the simulated samples. It follows the calibrated rule, so it needs a second pass over them."""

from functools import partial
from typing import NamedTuple

import numpy as np

from mireport.battery.fits import Fits
from mireport.battery.run import Battery
from mireport.battery.statistics import Statistics
from mireport.calibration.design import Simulation, Violation
from mireport.calibration.replicate import on_samples
from mireport.sample.responses import Responses
from mireport.verdicts.partial import find_partial, judge_partial, partial_level
from mireport.verdicts.rule import Decision, Finding, Rule


class Searches(NamedTuple):
    """Where the procedure ended in each sample of one condition."""

    freed: np.ndarray  # (samples, items)
    comparable: np.ndarray  # (samples, factors): the scale held, or a partial scalar model did
    findings: np.ndarray  # (samples, factors): the rule's


def search_samples(
    simulation: Simulation, rule: Rule, decisions: dict[Violation | None, Decision], jobs: int | None
) -> dict[Violation | None, Searches]:
    """Empty if the partial model is not searched for, or the simulation left out the tests that guide the search."""
    keys = {key for factor in range(len(rule.scale.factors)) for key, _ in rule.deciding_family(factor)}
    if rule.releases is not None or not keys or not keys <= simulation.null.items.keys():
        return {}
    nominal = Rule(simulation.plan, rule.scale, rule.criteria)  # partial steps are not calibrated
    found, places, work = {}, [], []
    for condition, runs in simulation.stacks.items():
        decision = decisions[condition]
        found[condition] = Searches(
            np.zeros(decision.items.shape, bool), decision.scale == Finding.HOLDS, decision.scale
        )
        for run in np.flatnonzero((decision.scale == Finding.VIOLATED).any(axis=1)).tolist():
            tests = Statistics(items={key: runs.items[key][run] for key in keys})
            places.append((condition, run))
            work.append((simulation.draws[condition][run], partial(_search, nominal, tests, decision.of_run(run))))
    for (condition, run), endings in zip(places, on_samples(work, simulation.plan, simulation.seed, jobs), strict=True):
        for ending in endings:
            found[condition].freed[run, ending.freed] = True
            found[condition].comparable[run, ending.factor] = ending.comparable
    return found


class _Ending(NamedTuple):
    factor: int
    freed: list[int]
    comparable: bool


def _search(rule: Rule, tests: Statistics, decision: Decision, responses: Responses) -> list[_Ending]:
    battery = Battery(Fits(rule.plan.summaries(responses), rule.plan, responses.scale), tests)
    endings = []
    for factor, steps in find_partial(battery, rule, decision).items():
        holds = partial_level(judge_partial(steps, rule, decision, factor), None) == "partial scalar"
        endings.append(_Ending(factor, [release.item for release in steps.releases], holds))
    return endings
