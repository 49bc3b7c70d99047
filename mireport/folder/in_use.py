"""Windows can neither replace nor remove a file that is open in a viewer. It stays, with a note that it is stale."""

import errno
import re
from collections.abc import Collection, Mapping
from pathlib import Path, PurePosixPath

_NEW, _NOTE = "-NEW", "-IS-OUT-OF-DATE.txt"


def denies_access(error: OSError) -> bool:
    return error.errno in (errno.EACCES, errno.EPERM, errno.EBUSY)


def seems_in_use(path: Path) -> bool:
    """Some programs let others write to their file, and show themselves only when it is renamed."""
    try:
        path.open("r+b").close()
    except OSError as error:
        return denies_access(error)
    return False


def stand_in(name: str, in_use: Collection[str]) -> str:
    """The name under which a file's new content is written."""
    while name in in_use:
        path = PurePosixPath(name)
        name = str(path.with_stem(path.stem + _NEW))
    return name


def original(name: str) -> str:
    """The file that a stand-in or a note is for. Any other is its own."""
    return re.sub(rf"({_NEW})+(?=\.\w+$)", "", name.removesuffix(_NOTE))


def is_marked(name: str, names: Collection[str]) -> bool:
    return name + _NOTE in names


def around(files: Mapping[str, bytes], in_use: Collection[str]) -> dict[str, bytes]:
    """The files under names that can be written, and a note beside each one in use."""
    notes = {name + _NOTE: f"{stale_note(name, files, in_use)}\n".encode() for name in in_use}
    return {stand_in(name, in_use): content for name, content in files.items()} | notes


def stale_note(name: str, files: Collection[str], in_use: Collection[str]) -> str:
    new = f" The new one is {stand_in(name, in_use)}." if original(name) in files else ""
    return f"{name} is out of date: it was open in another program, or read-only, when the folder was written.{new}"
