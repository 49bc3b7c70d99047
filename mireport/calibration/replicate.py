"""Running the battery on many simulated samples, with the same result for any number of processes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from joblib import delayed
from threadpoolctl import ThreadpoolController

from mireport.battery.memory import PROCESS, Shape, battery_bytes, replications_bytes
from mireport.battery.plan import Plan
from mireport.battery.run import run_battery
from mireport.battery.statistics import Statistics
from mireport.calibration.population import Population
from mireport.calibration.workers import affordable_jobs, in_workers

_BATCH_CELLS = 80_000  # answers simulated per task: enough to hide its overhead, few enough to show progress


@dataclass(frozen=True)
class Draw:
    """One sample. Its numbers depend on the population, the seed and the key alone."""

    population: Population
    key: tuple[int, ...]


def replicate(draws: Sequence[Draw], plan: Plan, seed: int, jobs: int | None) -> Iterator[Statistics]:
    """In the order of `draws`. With `jobs` None all cores work, as far as memory goes."""
    if not draws:
        return
    cells = sum(missing.size for missing in draws[0].population.missing)
    size = int(np.clip(_BATCH_CELLS // cells, 1, 1 + len(draws) // 16))
    tasks = (delayed(_run)(draws[first : first + size], plan, seed) for first in range(0, len(draws), size))
    with in_workers(tasks, jobs or _affordable_jobs(draws, plan)) as batches:
        for batch in batches:
            yield from batch


def _affordable_jobs(draws: Sequence[Draw], plan: Plan) -> int | None:
    shapes = set(map(_shape, {id(draw.population): draw.population for draw in draws}.values()))
    results = max(replications_bytes(shape, plan, len(draws) // len(shapes)) for shape in shapes)
    return affordable_jobs(PROCESS + max(battery_bytes(shape, plan) for shape in shapes), results)


def _shape(population: Population) -> Shape:
    scale, thresholds = population.scale, population.thresholds
    return Shape(
        factor_sizes=tuple(np.bincount(scale.factor_of).tolist()),
        categories=float(np.mean([len(own) + 1 for own in thresholds])) if thresholds else 0,
        groups=len(population.groups),
        rows=sum(map(len, population.missing)),
        paired=population.paired,
        gaps=any(missing.any() for missing in population.missing),
    )


@cache
def thread_pools() -> ThreadpoolController:
    """To be limited to one thread around any fit: BLAS rounds differently with more, and gains nothing here."""
    return ThreadpoolController()


def _run(draws: Sequence[Draw], plan: Plan, seed: int) -> list[Statistics]:
    with thread_pools().limit(limits=1):
        generators = (np.random.default_rng(np.random.SeedSequence(seed, spawn_key=draw.key)) for draw in draws)
        return [
            run_battery(draw.population.draw(rng), plan).statistics for draw, rng in zip(draws, generators, strict=True)
        ]
