"""One study's files in a folder: what may be replaced, what is stale, and what is refused."""

import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from mireport.errors import InputError
from mireport.folder import in_use, unrecorded
from mireport.folder.identity import Identity, Origin
from mireport.folder.manifest import Manifest, Part, checksum
from mireport.folder.names import DOCUMENTS, INDEX, RATES, RESULTS, SCRIPT, STUDY, report_files
from mireport.folder.swap import InUse, locked, swap
from mireport.spec.phrases import listing

ANALYSIS = "analysis"  # the part that `run`, `render` and `simulate` write
_VITAL = RESULTS, STUDY, INDEX  # read by their names, so that no other file can stand in for them
_ELSEWHERE = "choose another folder (--out)"


@dataclass(frozen=True)
class Changes:
    written: list[Path]
    removed: list[Path]
    outdated: list[Path]  # of an earlier analysis, and left because they were edited or are inputs
    archive: Path | None  # of the files that made way and may have been edited
    problems: tuple[str, ...] = ()  # which files stayed because they are in use, and what to do


def first_available(folders: Iterable[Path], study_in: Callable[[Path], Identity], origin: Origin) -> Path:
    """The folder that is this study's already, or else the first that is no other's."""
    free = []
    for folder in folders:
        earlier = Output(folder, None, origin).earlier
        if earlier is None:
            free.append(folder)
        elif study_in(folder).continues(earlier, moved=False):
            return folder
        if len(free) > 1:  # one may have been deleted since the study got the next
            break
    return free[0]


@contextmanager
def open_output(
    folder: Path, study: Identity | None, origin: Origin, part: str = ANALYSIS, patience: float = 0
) -> Iterator["Output"]:
    """Holds the folder until the block ends. A `study` of None is whichever study the folder holds."""
    _check_writable(folder)
    with locked(folder, patience):
        output = Output(folder, study, origin, part)
        if study and output.earlier and not study.continues(output.earlier):
            raise InputError(
                f"{folder} holds the output of another study, which would be lost. Move or delete it, or {_ELSEWHERE}."
            )
        yield output


class Output:
    def __init__(self, folder: Path, study: Identity | None, origin: Origin, part: str = ANALYSIS) -> None:
        self.folder, self._study, self._origin, self._name = folder, study, origin, part
        self._manifest = Manifest.read(folder)
        self._part = self._manifest.parts.get(part, Part())
        self._stored = None if RESULTS in self._part.files else unrecorded.stored_study(folder, origin)
        self._others = {name for key, own in self._manifest.parts.items() if key != part for name in own.files}

    @property
    def earlier(self) -> Identity | None:
        """The study whose files are there now."""
        if self._part.study and any(map(self.unchanged, self._part.files)):
            return self._part.study
        return self._stored[1] if self._stored and self._name == ANALYSIS else None

    def check(self, names: Iterable[str]) -> list[Path]:
        """Refuses if files of these names cannot be written without a loss. Returns those that are in use."""
        names, unvouched = [name for name in names if os.path.lexists(self.folder / name)], self._unvouched()
        if problems := [problem for name in names if (problem := self._problem(name, unvouched))]:
            raise InputError(*problems)
        held = [self.folder / name for name in names if in_use.seems_in_use(self.folder / name)]
        if vital := [path for path in held if path.name in _VITAL]:
            raise OSError(f"{vital[0]} is in use or read-only. Close it, and run the command again.")
        return held

    def unchanged(self, name: str) -> bool:
        """Whether the file is as this part wrote it."""
        path = self.folder / name
        return name in self._part.files and path.is_file() and checksum(path) in self._part.files[name]

    def present(self) -> list[str]:
        """This part's files that are in the folder, edited or not."""
        recorded = [name for name in self._part.files if (self.folder / name).is_file()]
        return [*recorded, *self._unvouched()]

    def current(self) -> list[str]:
        """Those that nobody is known to have edited, and that were not left behind while in use."""
        recorded = (name for name in self._part.files if not in_use.is_marked(name, self._part.files))
        return [*filter(self.unchanged, recorded), *self._unvouched()]

    def holds(self, name: str, content: bytes | str) -> bool:
        return (self.folder / name).is_file() and checksum(self.folder / name) == checksum(_as_bytes(content))

    def replace(self, contents: Mapping[str, bytes | str], remove_stale: bool) -> Changes:
        files = {name: _as_bytes(content) for name, content in contents.items()}
        held: list[str] = []
        while True:
            try:
                return self._replace(files, remove_stale, held)
            except InUse as error:
                name = error.path.relative_to(self.folder).as_posix()
                if name in (*held, *_VITAL) or name not in self.present():
                    raise
                held.append(name)

    def _replace(self, wanted: Mapping[str, bytes], remove_stale: bool, held: Collection[str]) -> Changes:
        """The files `held` are in use, and stay as they are."""
        files = in_use.around(wanted, held)
        sums = {name: checksum(content) for name, content in files.items()}
        new = {name: content for name, content in files.items() if not self.holds(name, content)}
        if busy := self.check(new):
            raise InUse(f"{busy[0]} is in use or read-only.", busy[0])
        unvouched = self._unvouched()
        left = [name for name in self.present() if name not in files and name not in held]
        stale = [name for name in left if remove_stale or in_use.original(name) in wanted]
        removed = [name for name in stale if not self._problem(name, unvouched) and name not in self._others]
        archive = None
        # The old results are left out: they have full paths, and nobody edits them.
        if doubtful := [name for name in unvouched if name not in (RESULTS, STUDY) and name in (*new, *removed, *held)]:
            archive, packed = unrecorded.archive(self.folder, doubtful)
            new[archive] = packed

        study, old = self._study or self._part.study, self._part.files
        if study and not study.spec_place and self._part.study and self.earlier:
            study = study.model_copy(update={"spec_place": self._part.study.spec_place})
        both = old | {name: [*old.get(name, ()), sums[name]] for name in files}
        kept = {name: old[name] for name in self.present() if name in old and name not in removed}
        kept |= {name: [checksum(self.folder / name)] for name in held if name in unvouched}
        meanwhile, manifest = (
            self._manifest.with_part(self._name, Part(study=study, files=record))
            for record in (both, kept | {name: [sums[name]] for name in files})
        )
        swap(self.folder, new, removed, meanwhile, manifest)
        return Changes(
            written=[self.folder / name for name in files],
            removed=[self.folder / name for name in removed],
            outdated=[self.folder / name for name in stale if name not in removed],
            archive=self.folder / archive if archive else None,
            problems=tuple(
                f"In {self.folder}, {in_use.stale_note(name, wanted, held)} Close it, and run the command again."
                for name in held
            ),
        )

    def _problem(self, name: str, unvouched: Collection[str]) -> str | None:
        path = self.folder / name
        if path.exists() and any(own.exists() and path.samefile(own) for own in self._origin.inputs):
            return f"{path} is one of the inputs, and would be written over. Move it, or {_ELSEWHERE}."
        if self.unchanged(name) or name in unvouched:
            return None
        if name in self._part.files:
            found = "was changed after mireport wrote it, and the changes would be lost"
        elif name in self._others:
            found = "belongs to another report, and would be lost"
        else:
            found = "is not as mireport wrote it, or is not mireport's at all, and would be lost"
        return f"{path} {found}. Rename or delete it, or {_ELSEWHERE}."

    def _unvouched(self) -> list[str]:
        """This part's files from before the folder had a manifest."""
        if self._name != ANALYSIS:
            stem = self._name.partition(":")[2]  # a document is called by its files' stem
            names = [] if self._stored and stem == "report" else [f"{stem}.{kind}" for kind in DOCUMENTS]
            names += [] if self._stored or self._part.files else _exhibits_of(self.folder / f"{stem}.tex")
        elif self._stored and self._stored[0] not in self._part.files:
            names = [SCRIPT if self._stored[0] == RESULTS else RATES, *report_files(self.folder, DOCUMENTS, True, True)]
        else:
            return []
        unlisted = [name for name in names if name not in self._part.files and name not in self._others]
        head = [self._stored[0]] if self._stored and self._name == ANALYSIS else []
        return head + [name for name in unlisted if unrecorded.seems_ours(self.folder / name)]


def _exhibits_of(tex: Path) -> list[str]:
    """The tables and figures that a LaTeX document of ours includes."""
    text = tex.read_text("utf-8", "replace") if unrecorded.seems_ours(tex) else ""
    paths = (path for kind in ("tables", "figures") for path in tex.parent.glob(f"{kind}/*"))
    names = (f"{path.parent.name}/{path.name}" for path in paths)
    return [name for name in names if f"{{{name}}}" in text or f"{{{name.removesuffix('.tex')}}}" in text]


def refuse_mixing(output: Output, contents: Mapping[str, bytes | str]) -> None:
    """For `render`, which removes nothing: other results may come in only if no file of the present ones stays."""
    if left := [name for name in output.present() if in_use.original(name) not in contents]:
        raise InputError(
            f"{output.folder} holds another analysis, of which {listing(left, 5)} would be left beside this one. "
            f"Delete what you do not need, or {_ELSEWHERE}."
        )


def _as_bytes(content: bytes | str) -> bytes:
    return content.encode() if isinstance(content, str) else content


def _check_writable(folder: Path) -> None:
    nearest = next(path for path in (folder.absolute(), *folder.absolute().parents) if os.path.exists(path))
    if not nearest.is_dir():
        raise OSError(f"{nearest} is a file, so {folder} cannot be a folder. Choose another --out.")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise OSError(f"There is no permission to write in {nearest}. Choose another --out.")
