"""What the commands print, and how they end. Text is printed as it is, never as markup."""

import codecs
import io
import os
import re
import sys
import threading
import time
import unicodedata
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import typer

from mireport.errors import InputError

FAILED, UNUSABLE = 1, 2
LONG_RUN = 120  # seconds
_FIRST_ESTIMATE = 3  # seconds of work to judge the pace by
_AT_ONCE = 0.05  # seconds
_MOST_PROBLEMS = 40
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_IN_ASCII = {"−": "-", "–": "-", "—": "-", "≤": "<=", "≥": ">=", "²": "2", "×": "x", "±": "+/-", "→": "->", "≈": "~"}
_IN_ASCII |= {"‘": "'", "’": "'", "“": '"', "”": '"', "…": "...", "\u00a0": " ", "\u202f": " ", "\u2060": ""}


def prepare_streams() -> None:
    """Windows gives redirected output a code page without − or χ. It is kept, since the shell reads by it too."""
    codecs.register_error("spell", _spell)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="spell")


def _spell(error: UnicodeError) -> tuple[str, int]:
    """For one character that the encoding lacks: a sign's plain form, a Greek letter's name, or else its escape."""
    assert isinstance(error, UnicodeEncodeError)
    character = error.object[error.start]
    greek = re.fullmatch(r"GREEK (SMALL|CAPITAL) LETTER (\w+)", unicodedata.name(character, ""))
    spelt = (greek[2].lower() if greek[1] == "SMALL" else f"{greek[2].title()} ") if greek else ascii(character)[1:-1]
    return _IN_ASCII.get(character, spelt), error.start + 1


def say(text: str = "") -> None:
    print(_CONTROLS.sub("?", text), flush=True)


def warn(text: str) -> None:
    print(_CONTROLS.sub("?", text), file=sys.stderr, flush=True)


def describe_failure(error: Exception) -> tuple[int, str]:
    """The exit status and the message."""
    if isinstance(error, InputError):
        if len(error.problems) == 1:
            return UNUSABLE, str(error)
        lines = [f"- {problem}" for problem in error.problems[:_MOST_PROBLEMS]]
        more = ["- and more of the same."] if len(error.problems) > _MOST_PROBLEMS else []
        return UNUSABLE, "\n".join([f"{len(error.problems)} things need mending:", *lines, *more])
    if os.environ.get("MIREPORT_DEBUG"):
        raise error
    if isinstance(error, OSError):
        return FAILED, f"{error.filename}: {error.strerror}." if error.filename else str(error)
    if isinstance(error, MemoryError):
        return FAILED, "Out of memory. Analyse fewer factors at a time, or lower --jobs."
    fault = f"mireport failed through a fault of its own ({type(error).__name__}: {error})."
    return FAILED, f"{fault} Please report it; MIREPORT_DEBUG=1 shows where it happened."


def _unless_workers_were_stopped(failure: threading.ExceptHookArgs) -> None:
    """Stopped in their first moment, joblib's workers leave its thread looking for a task that it has just dropped."""
    if not (failure.exc_type is KeyError and failure.thread and failure.thread.name == "ExecutorManagerThread"):
        threading.__excepthook__(failure)


@contextmanager
def exit_status() -> Iterator[None]:
    """Ends a command that fails with a message and a status in place of a traceback."""
    warnings.filterwarnings("ignore", r"\d+ tasks ", module="joblib")  # its remark on work that Ctrl-C cut short
    threading.excepthook = _unless_workers_were_stopped
    warnings.filterwarnings("ignore", "Trying to resize", module="joblib")  # `head_start` chose another number
    try:
        yield
    except KeyboardInterrupt:
        warn("Interrupted.")
        raise typer.Exit(FAILED) from None
    except BrokenPipeError:
        raise  # the reader has left, as `| head` does; typer ends quietly
    except Exception as error:
        status, message = describe_failure(error)
        warn(f"Error: {message}")
        raise typer.Exit(status) from None


@contextmanager
def progress_bar(
    title: str, advice: str, clock: Callable[[], float] = time.monotonic
) -> Iterator[Callable[[int, int], None]]:
    """Gives `progress(done, total)`. A run that promises to be long says so once, with `advice`, in a log file too."""
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

    console = Console(stderr=True, markup=False, highlight=False, emoji=False)
    columns = TextColumn(title, markup=False), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn(), "left"
    bar = Progress(*columns, console=console, transient=True, disable=not console.is_terminal)
    task = bar.add_task(title)
    first: tuple[float, int] | None = None
    advised = False

    def progress(done: int, total: int) -> None:
        nonlocal first, advised
        bar.update(task, completed=done, total=total)
        bar.start()
        # The pace is timed from the first finished samples, which have waited for the workers and the study's own fits.
        if first is None or done < first[1]:
            first = (clock(), done) if done else None
        elif clock() - first[0] < _AT_ONCE:
            first = first[0], done
        elif not advised and done > first[1] and (spent := clock() - first[0]) >= _FIRST_ESTIMATE:
            left = spent / (done - first[1]) * (total - done)
            if advised := spent + left > LONG_RUN and left > LONG_RUN / 2:
                console.print(f"{title} will take about {_duration(left)} more. {advice}", soft_wrap=True)

    try:
        yield progress
    finally:
        if console.is_terminal:
            bar.stop()


def _duration(seconds: float) -> str:
    minutes = round(seconds / 60)
    return f"{minutes / 60:.1f} hours" if minutes >= 120 else f"{minutes} minute{'' if minutes == 1 else 's'}"
