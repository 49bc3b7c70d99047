"""Running the battery on every condition's samples, from where an earlier run stopped."""

import time
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import cast

from mireport.battery.methods import usual_primary
from mireport.battery.plan import Plan, item_methods
from mireport.battery.statistics import Statistics
from mireport.calibration.replicate import Draw, replicate
from mireport.study.conditions import Condition
from mireport.study.schema import Study
from mireport.study.store import Store

_SAVE_EVERY = 10  # seconds: the most that a crash or a power cut loses


def plan_of(study: Study) -> Plan:
    analysis = study.analysis
    primary = analysis.primary or usual_primary(analysis.methods, ordinal=True)
    methods = tuple(dict.fromkeys([*analysis.methods, primary]))
    plan = Plan.of(
        methods,
        primary,
        item_methods(methods, primary, ordinal=True),
        baselines=tuple(analysis.baselines),
        anchors=tuple(sorted(number - 1 for number in analysis.anchors)) if analysis.anchors else None,
        lor_score=analysis.lor_score,
        censoring=analysis.censoring,
        misfit_alpha=study.criteria.alpha,
    )
    return plan.without_idle(() if analysis.graded_mlr else ("grm", "grm-logit")).for_simulation()


class Simulation:
    def __init__(self, study: Study, conditions: Sequence[Condition], folder: Path) -> None:
        self._study, self._conditions, self.plan = study, conditions, plan_of(study)
        self._stores = [Store(folder, condition, self.plan, study.seed) for condition in conditions]
        self.stored = [len(store.load(study.replications)) for store in self._stores]

    def complete(self, jobs: int | None, progress: Callable[[int, int], None]) -> None:
        """Draw the samples that are not stored yet. All conditions share one queue, which keeps a cluster busy."""
        wanted = self._study.replications
        draws = [
            Draw(condition.population, (condition.key, turn))
            for condition, first in zip(self._conditions, self.stored, strict=True)
            for turn in range(first, wanted)
        ]
        # Closing the generator is what stops the workers.
        with closing(cast(Generator, replicate(draws, self.plan, self._study.seed, jobs))) as results:
            counted = enumerate(results, start=1)
            for place, store in enumerate(self._stores):
                while self.stored[place] < wanted:
                    runs, deadline = [], time.monotonic() + _SAVE_EVERY
                    try:
                        for done, run in counted:
                            runs.append(run)
                            progress(done, len(draws))
                            if self.stored[place] + len(runs) == wanted or time.monotonic() > deadline:
                                break
                    finally:  # on Ctrl-C too
                        if runs:
                            store.save(self.stored[place], runs)
                            self.stored[place] += len(runs)

    def stacks(self) -> Iterator[Statistics]:
        """One condition at a time, as a large study does not fit in memory."""
        for store in self._stores:
            runs = store.load(self._study.replications)
            if len(runs) < self._study.replications:
                raise OSError(
                    "Stored replications were removed during the study. Run the command again to redraw them."
                )
            yield Statistics.stack(runs)
