"""Putting off Ctrl-C for a moment."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def interrupts_deferred() -> Iterator[None]:
    """Ctrl-C, or a request to terminate, takes effect when the block ends."""
    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    arrived: list[int] = []
    handlers = {
        number: signal.signal(number, lambda own, _: arrived.append(own))
        for number in numbers
        if signal.getsignal(number) is not None  # else a program that embeds Python handles it
    }
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        for own in dict.fromkeys(arrived):
            signal.raise_signal(own)
