"""Running the battery on many simulated samples, with the same result for any number of processes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from joblib import delayed
from threadpoolctl import ThreadpoolController

from mireport.battery.plan import Plan
from mireport.battery.run import run_battery
from mireport.battery.statistics import Statistics
from mireport.calibration.population import Population
from mireport.calibration.workers import in_workers

_BATCH_CELLS = 80_000  # answers simulated per task: enough to hide its overhead, few enough to show progress


@dataclass(frozen=True)
class Draw:
    """One sample. Its numbers depend on the population, the seed and the key alone."""

    population: Population
    key: tuple[int, ...]


def replicate(draws: Sequence[Draw], plan: Plan, seed: int, jobs: int | None) -> Iterator[Statistics]:
    """In the order of `draws`. With `jobs` None all cores work."""
    if not draws:
        return
    cells = sum(missing.size for missing in draws[0].population.missing)
    size = int(np.clip(_BATCH_CELLS // cells, 1, 1 + len(draws) // 16))
    tasks = (delayed(_run)(draws[first : first + size], plan, seed) for first in range(0, len(draws), size))
    with in_workers(tasks, jobs) as batches:
        for batch in batches:
            yield from batch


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
