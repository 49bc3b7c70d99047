"""A study's calibration samples, drawn and analysed: the invariant ones give the rule, which the others then meet."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import numpy as np

from mireport.battery.items import Planted
from mireport.battery.pilots import Pilots
from mireport.battery.plan import Plan
from mireport.battery.run import pilots_from, run_battery
from mireport.battery.statistics import Statistics
from mireport.calibration.design import Design, Violation, replications_in_all
from mireport.calibration.replicate import Meanwhile, on_samples
from mireport.calibration.searches import Ending, Searcher, Searches
from mireport.sample.responses import Responses
from mireport.verdicts.rule import Decision, Finding, Rule

T = TypeVar("T")


class Tally:
    """Of the samples of a whole run, for `progress(done, total)`. The total grows where a study goes past a look."""

    def __init__(self, total: int = 0, progress: Callable[[int, int], None] | None = None) -> None:
        self.done, self.total, self._progress = 0, total, progress

    def counting(self, results: Iterable[T]) -> Iterator[T]:
        for result in results:
            self.done += 1
            if self._progress:
                self._progress(self.done, self.total)
            yield result


@dataclass(frozen=True)
class Simulation:
    """The dictionaries are by condition, with None for the invariant samples."""

    rule: Rule  # calibrated by these samples
    stacks: dict[Violation | None, Statistics]
    decisions: dict[Violation | None, Decision]
    searches: dict[Violation | None, Searches]  # empty where the procedure has no search, or it was not simulated
    biased: np.ndarray  # (replications of a violation, items)

    @property
    def null(self) -> Statistics:
        return self.stacks[None]

    @property
    def violations(self) -> list[Violation]:
        return [condition for condition in self.stacks if condition]

    @property
    def replications(self) -> int:
        return len(self.null.base_fit)


@dataclass(frozen=True)
class Simulator:
    design: Design
    plan: Plan
    seed: int
    jobs: int | None
    tally: Tally

    def run(
        self,
        looks: Sequence[int],
        rule_for: Callable[[Statistics], Rule],
        is_enough: Callable[[Rule, int], bool],
        meanwhile: Meanwhile,
    ) -> Simulation:
        """It ends at the first of the `looks` that has enough invariant samples, or else at the last."""
        pilots, runs = pilots_from(self.design.pilot.sample(self.seed), self.plan), list[Statistics]()
        for count in looks:
            if runs:
                self.tally.total += replications_in_all(count) - replications_in_all(len(runs))
            measure = partial(_invariant, self.plan, pilots)
            work = [(self.design.invariant(turn), measure) for turn in range(len(runs), count)]
            results = on_samples(work, self.plan, self.seed, self.jobs, None if runs else meanwhile)
            runs += self.tally.counting(results)
            rule = rule_for(null := Statistics.stack(runs))
            if count < looks[-1] and is_enough(rule, count):
                break
        return self._meet(rule, null, pilots)

    def _meet(self, rule: Rule, null: Statistics, pilots: Pilots) -> Simulation:
        """The violated samples are searched while their fits are at hand. Rejected invariant ones are fitted again."""
        violated = self.design.violated(len(null.base_fit))
        searcher, decided = Searcher.of(rule, self.plan, null), rule.decide(null)
        rejected = np.flatnonzero((decided.scale == Finding.VIOLATED).any(axis=1)).tolist() if searcher else []
        work: list = [
            (self.design.invariant(turn), searcher.again(null, decided, turn)) for turn in rejected if searcher
        ]
        for violation, draws in violated.draws.items():
            for draw, items in zip(draws, violated.biased, strict=True):
                planted = Planted(
                    tuple(np.flatnonzero(items).tolist()), violation.kind == "loadings", rule.criteria.alpha
                )
                work.append((draw, partial(_violated, self.plan, pilots, planted, searcher)))

        results = on_samples(work, self.plan, self.seed, self.jobs)
        endings: dict[Violation | None, dict[int, list[Ending]]] = {None: {turn: next(results) for turn in rejected}}
        measured, stacks = iter(list(self.tally.counting(results))), dict[Violation | None, Statistics]({None: null})
        for violation, draws in violated.draws.items():
            runs, found = zip(*(next(measured) for _ in draws), strict=True)
            stacks[violation], endings[violation] = Statistics.stack(runs), dict(enumerate(found))
        decisions = {condition: rule.decide(runs) if condition else decided for condition, runs in stacks.items()}
        searches = {condition: Searches.of(decisions[condition], endings[condition]) for condition in stacks}
        return Simulation(rule, stacks, decisions, searches if searcher else {}, violated.biased)


def _invariant(plan: Plan, pilots: Pilots, responses: Responses) -> Statistics:
    return run_battery(responses, plan, pilots).statistics


def _violated(
    plan: Plan, pilots: Pilots, planted: Planted, searcher: Searcher | None, responses: Responses
) -> tuple[Statistics, list[Ending]]:
    battery = run_battery(responses, plan, pilots, planted)
    return battery.statistics, searcher.search(battery) if searcher else []
