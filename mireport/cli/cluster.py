"""Sending joblib's work to a Dask cluster."""

from collections.abc import Iterator
from contextlib import contextmanager

_PATIENCE = 10  # seconds


@contextmanager
def cluster(address: str | None) -> Iterator[None]:
    """Inside, replications run on the scheduler's workers, which need mireport installed. None changes nothing."""
    if address is None:
        yield
        return
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise OSError("--scheduler needs Dask. Install mireport with its `dask` extra.") from None
    from joblib import parallel_config

    try:
        client = Client(address, timeout=_PATIENCE)
    except (OSError, ValueError) as error:
        raise OSError(f"No Dask scheduler answers at {address} ({error}). Check --scheduler.") from error
    try:
        with client, parallel_config("dask"):
            yield
    except KilledWorker as error:
        raise ChildProcessError("The cluster's workers were killed, as happens when memory runs out.") from error
