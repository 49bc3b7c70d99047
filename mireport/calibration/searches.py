"""The partial search in the simulated samples, which follows the calibrated rule."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from mireport.battery.fits import Fits
from mireport.battery.plan import Plan
from mireport.battery.run import Battery
from mireport.battery.statistics import Key, Statistics
from mireport.sample.responses import Responses
from mireport.verdicts.partial import find_partial, judge_partial, partial_level
from mireport.verdicts.rule import Decision, Finding, Rule


class Ending(NamedTuple):
    factor: int
    freed: list[int]
    comparable: bool


class Searches(NamedTuple):
    """Where the procedure ended in each sample of one condition."""

    freed: np.ndarray  # (samples, items)
    comparable: np.ndarray  # (samples, factors): the scale held, or a partial scalar model did
    findings: np.ndarray  # (samples, factors): the rule's

    @classmethod
    def of(cls, decision: Decision, endings: Mapping[int, Sequence[Ending]]) -> "Searches":
        """`endings` are by sample."""
        found = cls(np.zeros(decision.items.shape, bool), decision.scale == Finding.HOLDS, decision.scale)
        for run, of_factors in endings.items():
            for factor, freed, comparable in of_factors:
                found.freed[run, freed], found.comparable[run, factor] = True, comparable
        return found


@dataclass(frozen=True)
class Searcher:
    """Small enough to go to the workers."""

    calibrated: Rule
    nominal: Rule  # for the partial steps, which are not calibrated
    keys: frozenset[Key]  # of the item tests that guide the search

    @classmethod
    def of(cls, rule: Rule, plan: Plan, null: Statistics) -> "Searcher | None":
        """None if the partial model is not searched for, or the simulation left out the tests that guide the search."""
        keys = frozenset(key for factor in range(len(rule.scale.factors)) for key, _ in rule.deciding_family(factor))
        if rule.releases is not None or not keys or not keys <= null.items.keys():
            return None
        plan = replace(plan, scope=replace(plan.scope, fit_indices=plan.indices_decide))
        return cls(rule.only_deciding(), Rule(plan, rule.scale, rule.criteria), keys)

    def search(self, battery: Battery, decision: Decision | None = None) -> list[Ending]:
        decision, endings = decision or self.calibrated.decide(battery.statistics), []
        for factor, steps in find_partial(battery, self.nominal, decision).items():
            holds = partial_level(judge_partial(steps, self.nominal, decision, factor), None) == "partial scalar"
            endings.append(Ending(factor, [release.item for release in steps.releases], holds))
        return endings

    def again(self, runs: Statistics, decisions: Decision, run: int) -> Callable[[Responses], list[Ending]]:
        """The search in one sample of a stack, whose tests are known and whose fits are not."""
        tests = Statistics(items={key: runs.items[key][run] for key in self.keys})
        return partial(self._refit_and_search, tests, decisions.of_run(run))

    def _refit_and_search(self, tests: Statistics, decision: Decision, responses: Responses) -> list[Ending]:
        plan = self.nominal.plan
        return self.search(Battery(Fits(plan.summaries(responses), plan, responses.scale), tests), decision)
