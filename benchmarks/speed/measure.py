"""Timing a call in this process, a command in another, and R."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

REFERENCE = Path(__file__).parents[2] / "tests" / "reference"
_SAMPLE_EVERY = 0.1  # seconds


@dataclass(frozen=True)
class Cost:
    seconds: float  # on the wall clock
    megabytes: float  # the peak of all processes together, in each of which the shared libraries count

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.megabytes:.0f} MB"


def warm(call: Callable[[], object], budget: float = 0.5) -> float:
    """Median CPU seconds over as many calls as fit the budget. The first counts only if it is long."""
    times: list[float] = []
    while not times or sum(times[1:] if times[0] < 4 * budget else times) < budget:
        start = time.process_time()
        call()
        times.append(time.process_time() - start)
    return statistics.median(times[1:] or times)


def command(*arguments: object) -> Cost:
    """One mireport command in a new process, in an empty folder."""
    words, ended = [sys.executable, "-m", "mireport", *map(str, arguments)], threading.Event()
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as errors, ThreadPoolExecutor(1) as watcher:
        start = time.perf_counter()
        process = subprocess.Popen(words, cwd=folder, stdout=subprocess.DEVNULL, stderr=errors)
        peak = watcher.submit(_peak_bytes, psutil.Process(process.pid), ended)
        try:
            status, seconds = process.wait(), time.perf_counter() - start
        finally:
            ended.set()
        if status:
            errors.seek(0)
            raise RuntimeError(errors.read().decode(errors="replace"))
    return Cost(seconds, peak.result() / 1024**2)


def _peak_bytes(process: psutil.Process, ended: threading.Event) -> int:
    peak = 0
    while not ended.wait(_SAMPLE_EVERY):
        with suppress(psutil.NoSuchProcess):
            peak = max(peak, sum(own.memory_info().rss for own in [process, *process.children(recursive=True)]))
    return peak


def run_r(rscript: str, *arguments: object) -> dict[str, float]:
    """The CPU seconds, by part, that a script prints last. Empty if R ends in an error."""
    one_thread = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    done = subprocess.run([rscript, *map(str, arguments)], capture_output=True, text=True, env=one_thread, check=False)
    if done.returncode:
        print(*done.stderr.splitlines()[-4:], sep="\n", file=sys.stderr)
        return {}
    return json.loads(done.stdout.splitlines()[-1])["cpu_seconds"]


def in_r(rscript: str, case: Path, *parts: str) -> dict[str, float]:
    """Of these parts of peer.R; without any, of one tuned pass of the battery."""
    if parts:
        return run_r(rscript, Path(__file__).with_name("peer.R"), case, *parts)
    return run_r(rscript, REFERENCE / "peer_battery.R", case, "--reuse")
