"""Timing a call in this process, a command in another, and R."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

REFERENCE = Path(__file__).parents[2] / "tests" / "reference"
# A child's peak memory starts at its parent's, so a small process stands in between.
_LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


@dataclass(frozen=True)
class Cost:
    seconds: float  # on the wall clock
    megabytes: float  # the peak of the largest process

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.megabytes:.0f} MB"


def warm(call: Callable[[], object], budget: float = 1.0) -> float:
    """Median CPU seconds after a first call, over as many calls as fit the budget."""
    call()
    times: list[float] = []
    while sum(times) < budget:
        start = time.process_time()
        call()
        times.append(time.process_time() - start)
    return statistics.median(times)


def command(*arguments: object) -> Cost:
    """One mireport command in a new process, in an empty folder."""
    with tempfile.TemporaryDirectory() as folder:
        words = [sys.executable, "-c", _LAUNCHER, sys.executable, "-m", "mireport", *map(str, arguments)]
        done = subprocess.run(words, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode:
        raise RuntimeError(done.stderr)
    seconds, peak = map(float, done.stdout.split()[-2:])
    return Cost(seconds, peak / (1024**2 if sys.platform == "darwin" else 1024))


def in_r(rscript: str, case: Path, *parts: str) -> dict[str, float]:
    """CPU seconds by part; without `parts`, of one tuned pass of the battery. Empty if R ends in an error."""
    script = (
        [Path(__file__).with_name("peer.R"), case, *parts] if parts else [REFERENCE / "peer_battery.R", case, "--reuse"]
    )
    one_thread = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    done = subprocess.run([rscript, *script], capture_output=True, text=True, env=one_thread, check=False)
    return {} if done.returncode else json.loads(done.stdout.splitlines()[-1])["cpu_seconds"]
