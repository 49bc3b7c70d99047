"""Running the battery on many simulated samples, with the same result for any number of processes."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import NamedTuple, Protocol, TypeVar

import numpy as np
from joblib import delayed
from threadpoolctl import ThreadpoolController

from mireport.battery.memory import PROCESS, Shape, battery_bytes, replications_bytes
from mireport.battery.plan import Plan
from mireport.battery.run import run_battery
from mireport.battery.statistics import Statistics
from mireport.calibration.workers import affordable_jobs, in_workers
from mireport.sample.responses import Responses

_BATCH_CELLS = 80_000  # answers simulated per task: enough to hide its overhead, few enough to show progress


Result = TypeVar("Result")


class Source(Protocol):
    """Of samples."""

    @property
    def shape(self) -> Shape: ...

    def draw(self, rng: np.random.Generator) -> Responses: ...


@dataclass(frozen=True)
class Draw:
    """One sample. Its numbers depend on the population, the seed and the key alone."""

    population: Source
    key: tuple[int, ...]

    def sample(self, seed: int) -> Responses:
        return self.population.draw(np.random.default_rng(np.random.SeedSequence(seed, spawn_key=self.key)))


class Meanwhile(NamedTuple):
    """What this process does while the workers begin."""

    work: Callable[[], object]
    memory: float  # bytes that it will take


def replicate(draws: Sequence[Draw], plan: Plan, seed: int, jobs: int | None) -> Iterator[Statistics]:
    """In the order of `draws`. With `jobs` None all cores work, as far as memory goes."""
    return on_samples([(draw, partial(_statistics, plan=plan)) for draw in draws], plan, seed, jobs)


def on_samples(
    work: Sequence[tuple[Draw, Callable[[Responses], Result]]],
    plan: Plan,
    seed: int,
    jobs: int | None,
    meanwhile: Meanwhile | None = None,
) -> Iterator[Result]:
    """What each function makes of its sample, in order. None of them fits more than the plan has."""
    if not work:
        return
    shape = work[0][0].population.shape
    size = int(np.clip(_BATCH_CELLS // (shape.rows * shape.items), 1, 1 + len(work) // 16))
    tasks = (delayed(_run)(work[first : first + size], seed) for first in range(0, len(work), size))
    jobs = jobs or _affordable_jobs([draw for draw, _ in work], plan, meanwhile.memory if meanwhile else 0)
    with in_workers(tasks, jobs) as batches:
        if meanwhile:
            meanwhile.work()
        for batch in batches:
            yield from batch


def _affordable_jobs(draws: Sequence[Draw], plan: Plan, reserved: float) -> int | None:
    shapes = {draw.population.shape for draw in draws}
    results = max(replications_bytes(shape, plan, len(draws) // len(shapes)) for shape in shapes)
    return affordable_jobs(PROCESS + max(battery_bytes(shape, plan) for shape in shapes), results + reserved)


@cache
def thread_pools() -> ThreadpoolController:
    """To be limited to one thread around any fit: BLAS rounds differently with more, and gains nothing here."""
    return ThreadpoolController()


def _run(work: Sequence[tuple[Draw, Callable[[Responses], Result]]], seed: int) -> list[Result]:
    with thread_pools().limit(limits=1), np.errstate(all="ignore"):
        return [measure(draw.sample(seed)) for draw, measure in work]


def _statistics(responses: Responses, plan: Plan) -> Statistics:
    return run_battery(responses, plan).statistics
