"""Starting the calibration's workers early, so that they import their modules while the command imports its own."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from joblib import delayed

from mireport.calibration.workers import affordable_jobs, in_workers
from mireport.report.garbage import collection_paused
from mireport.spec.schema import Spec

# The workers hold their memory before it is known how much the study needs, and a large one would not notice the gain.
_MOST_WORKERS, _SMALL_FILE, _IDLE_BYTES = 8, 1e6, 100e6


@contextmanager
def head_start(spec: Spec, jobs: int | None) -> Iterator[bool]:
    """Gives whether it started any: only for a small study. joblib hands them to later work that asks for as many."""
    affordable = affordable_jobs(_IDLE_BYTES, reserved=0)  # None on a cluster
    if not (affordable and 1 < (count := jobs or affordable) <= _MOST_WORKERS and _small_and_calibrated(spec)):
        yield False
        return
    with in_workers([delayed(_load)()] * count, count) as loaded:
        yield True
        list(loaded)  # or leaving would stop the workers, which the next spec can use


def _small_and_calibrated(spec: Spec) -> bool:
    if spec.calibration.most_replications and spec.data.path:
        with suppress(OSError):  # reading the data says what is wrong
            return spec.data.path.stat().st_size < _SMALL_FILE
    return False


def _load() -> None:
    with collection_paused():
        import mireport.calibration.simulation  # noqa: F401 (and with it all that a replication needs)
    gc.freeze()
