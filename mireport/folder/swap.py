"""Replacing several files as one step, and keeping other processes out meanwhile."""

import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from mireport.folder.in_use import denies_access
from mireport.folder.manifest import MANIFEST
from mireport.interrupts import interrupts_deferred

_LOCK, _DRAFT = ".mireport.lock", ".mireport.draft"


class InUse(OSError):
    """A file could not be moved, and nothing was changed."""

    def __init__(self, message: str, path: Path) -> None:
        super().__init__(message)
        self.path = path


@contextmanager
def locked(folder: Path, patience: float = 0) -> Iterator[None]:
    """The system lifts the lock of a process that dies. Folders that were made for nothing are removed again."""
    made = _absent_folders(folder)
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / _LOCK, timeout=patience)
    try:
        lock.acquire()
    except Timeout:
        raise OSError(f"Another mireport is writing to {folder}. Wait for it, or choose another --out.") from None
    try:
        yield
    finally:
        with suppress(OSError):  # Windows removes it on release
            (folder / _LOCK).unlink()
        lock.release()
        _remove_empty(made)


def swap(folder: Path, files: Mapping[str, bytes], stale: Iterable[str], meanwhile: bytes, manifest: bytes) -> None:
    """All is written aside and then renamed into place, which needs no space and can be undone.

    The manifest `meanwhile` vouches for the old and the new files, so that the next run can mend a killed one's work.
    """
    draft, stale = folder / _DRAFT, list(stale)
    shutil.rmtree(draft, ignore_errors=True)
    new = [(MANIFEST, meanwhile), *files.items(), (MANIFEST, manifest)]
    moves: list[tuple[Path, Path]] = []
    subfolders = {(folder / name).parent for name in [*files, *stale]} - {folder}
    try:
        draft.mkdir()
        for number, (_, content) in enumerate(new):
            with (draft / f"new-{number}").open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())  # a network drive may report a full disk only here
        for subfolder in subfolders:
            subfolder.mkdir(exist_ok=True)

        def take_out(name: str) -> None:
            if os.path.lexists(folder / name):
                moves.append((folder / name, (folder / name).rename(draft / f"old-{len(moves)}")))

        def put_in(number: int) -> None:
            source = draft / f"new-{number}"
            take_out(new[number][0])
            moves.append((source, source.rename(folder / new[number][0])))

        with interrupts_deferred():
            try:
                put_in(0)
                for name in [*files, *stale]:  # all of them first, so that old and new never stand side by side
                    take_out(name)
                for number in range(1, len(new)):
                    put_in(number)
            except OSError:
                for source, target in reversed(moves):
                    target.rename(source)
                moves.clear()
                raise
            moves.clear()
    except OSError as error:
        outcome = f"The earlier files are in {draft}." if moves else f"Nothing in {folder} was changed."
        message = f"{_cause(error, folder)} {outcome}"
        if denies_access(error) and error.filename and not moves:
            raise InUse(message, Path(error.filename)) from error
        raise OSError(message) from error
    finally:
        if not moves:
            shutil.rmtree(draft, ignore_errors=True)
        _remove_empty(subfolders)


def _cause(error: OSError, folder: Path) -> str:
    if denies_access(error):
        paths = [path for path in (error.filename, error.filename2) if path and _DRAFT not in str(path)]
        advice = "If it is open in Word, Excel or a PDF viewer, close it and run the command again."
        return f"{paths[0] if paths else folder} is in use or read-only. {advice}"
    return f"Writing to {folder} failed: {error.strerror}."


def _absent_folders(folder: Path) -> list[Path]:
    return [path for path in (folder, *folder.parents) if not os.path.lexists(path)]


def _remove_empty(folders: Iterable[Path]) -> None:
    for folder in folders:
        with suppress(OSError):
            folder.rmdir()
