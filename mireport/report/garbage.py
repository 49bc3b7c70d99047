"""When Python searches for garbage. Imports and the PDF's layout make a million objects and keep nearly all."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collection_paused() -> Iterator[None]:
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@contextmanager
def collection_resumed() -> Iterator[None]:
    """For long work in a process that otherwise does without. What it has made so far is taken to last."""
    was_enabled = gc.isenabled()
    if not was_enabled:
        gc.freeze()
    gc.enable()
    try:
        yield
    finally:
        if not was_enabled:
            gc.disable()
