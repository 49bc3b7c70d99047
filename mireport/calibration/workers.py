"""Worker processes that end with their parent, and leave Ctrl-C to it."""

import os
import signal
import sys
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from multiprocessing import resource_tracker
from typing import Any

import psutil
from joblib import Parallel, effective_n_jobs
from joblib.externals.loky.backend import resource_tracker as loky_tracker
from joblib.externals.loky.process_executor import TerminatedWorkerError
from joblib.parallel import get_active_backend

from mireport.interrupts import interrupts_deferred
from mireport.spec import limits

_WATCH_EVERY = 0.5  # seconds
_KILLED = (
    "A worker process was killed, as happens when memory runs out. Close other programs or lower --jobs, and try again."
)


def affordable_jobs(each: float, reserved: float) -> int | None:
    """As many workers of `each` bytes as there are cores, and room for beside this process. None on a cluster."""
    if "Dask" in type(get_active_backend()[0]).__name__:
        return None
    room = min(limits.MEMORY - psutil.Process().memory_info().rss, psutil.virtual_memory().available) - reserved
    return max(1, min(effective_n_jobs(-1), int(room // each)))


@contextmanager
def in_workers(tasks: Iterable[Any], jobs: int | None) -> Iterator[Iterator[Any]]:
    """Gives the results of joblib's `tasks`, in order. Leaving the block early stops the workers."""
    parallel = Parallel(
        n_jobs=jobs or -1,
        return_as="generator",
        batch_size=1,
        max_nbytes=None,
        initializer=_serve,
        initargs=(os.getpid(),),
    )
    try:
        with ExitStack() as stack:
            with interrupts_deferred(), _ctrl_c_blocked(processes=jobs != 1):
                results = stack.enter_context(closing(parallel(tasks)))
            yield results
    except TerminatedWorkerError as error:
        raise ChildProcessError(_KILLED) from error


@contextmanager
def _ctrl_c_blocked(processes: bool) -> Iterator[None]:
    """Workers started meanwhile inherit the block, so Ctrl-C does not hit them as they import. We get it afterwards."""
    if sys.platform == "win32" or not processes:
        yield
        return
    for tracker in (resource_tracker, loky_tracker):
        tracker.ensure_running()  # joblib would start them later, which lifts the block
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _serve(parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with, args=(parent,), daemon=True).start()


def _end_with(parent: int) -> None:
    """A parent that is killed has no chance to stop its workers."""
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(parent)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(_WATCH_EVERY)
    os._exit(1)
