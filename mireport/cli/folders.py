"""Which folder a spec's output goes to, and what the commands say of it."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, suppress
from itertools import count
from pathlib import Path

from mireport.cli.terminal import say, warn
from mireport.folder.identity import Identity, Origin
from mireport.folder.manifest import checksum
from mireport.folder.output import Changes, Output, first_available, open_output
from mireport.spec.fields import Document
from mireport.spec.phrases import listing

DEFAULT_FOLDER = Path("reports")


def folder_names(paths: Sequence[Path]) -> list[str]:
    """By the spec's name; with its folder's in front where names repeat, as with a/spec.yaml and b/spec.yaml."""
    stems = Counter(path.stem.casefold() for path in paths)
    names: dict[str, str] = {}
    for path in paths:
        choices = _numbered(_short_name(path) if stems[path.stem.casefold()] == 1 else _long_name(path))
        name = next(name for name in choices if name.casefold() not in names)
        names[name.casefold()] = name
    return list(names.values())


def default_folders(parent: Path, spec: Path, name: str | None = None) -> Iterator[Path]:
    """The usual one first, and then those to take if other studies are in the way."""
    first = dict.fromkeys([name or _short_name(spec), _short_name(spec)])
    yield from (parent / own for own in first)
    yield from (parent / own for own in _numbered(_long_name(spec)) if own not in first)


def claim(folders: Path | Iterable[Path], spec: Document) -> AbstractContextManager[Output]:
    """The folder that the user named, or the study's among the default ones."""
    origin, values, data = Origin.of(spec), spec.model_dump(mode="json"), {}
    with suppress(OSError):  # reading the data will say what is wrong with them
        if origin.data and origin.data.is_file():
            data = {"file": origin.data.name, "sha256": checksum(origin.data)}

    def study_in(folder: Path) -> Identity:
        return Identity.of(folder, origin, values, data)

    folder = folders if isinstance(folders, Path) else first_available(folders, study_in, origin)
    return open_output(folder, study_in(folder), origin)


def ask_to_close(in_use: Sequence[Path]) -> None:
    for path in in_use:
        warn(f"Warning: {path} is open in another program, or read-only. Close it now, so that it can be replaced.")


def say_changes(changes: Changes, folder: Path) -> None:
    for verb, paths in (("Wrote", changes.written), ("Removed the earlier", changes.removed)):
        inner = Counter(path.parent for path in paths if path.parent != folder)
        outer = (path for path in paths if path.parent == folder)
        for line in [*outer, *(f"{files} files in {subfolder}" for subfolder, files in inner.items())]:
            say(f"{verb} {line}")
    if changes.archive:
        say(f"Kept the earlier report in {changes.archive}, in case you had edited it. Delete that before sharing.")
    if changes.outdated:
        warn(f"Warning: left from an earlier analysis, as edited or in use: {listing(changes.outdated)}.")


def _short_name(spec: Path) -> str:
    return spec.stem.strip(".") or "spec"


def _long_name(spec: Path) -> str:
    return f"{spec.resolve().parent.name}-{spec.stem}".strip(".")


def _numbered(name: str) -> Iterator[str]:
    return (name if number == 1 else f"{name}-{number}" for number in count(1))
