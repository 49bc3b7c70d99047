"""One page of verdicts for the reports in a folder's subfolders."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import lxml.html

from mireport.errors import InputError
from mireport.folder.identity import Origin
from mireport.folder.names import DOCUMENTS, INDEX, RESULTS
from mireport.folder.output import Output, open_output
from mireport.report import tables
from mireport.report.document import build_document
from mireport.report.grouping import groupings_of
from mireport.report.look import Look
from mireport.report.record import Record
from mireport.results import StoredResults

Entry = tuple[str, StoredResults | str]  # a subfolder's name, and its results or what went wrong

_PART = "document:index"
_PATIENCE = 60  # seconds to wait for another run's turn at the index


def check_index(directory: Path) -> None:
    with _open(directory) as output:
        output.check([INDEX])


def write_index(directory: str | Path, entries: Sequence[Entry]) -> Path:
    with _open(Path(directory)) as output:
        return _write(output, entries)


def refresh_index(folder: Path) -> None:
    """After a report in `folder` has changed: an unedited index that lists it is made again."""
    parent, name = folder.resolve().parent, folder.resolve().name
    if INDEX in Output(parent, None, Origin(), _PART).current() and name in dict(_listed(parent)):
        with _open(parent) as output:
            _write(output, [(own, (own != name and error) or _stored(parent / own)) for own, error in _listed(parent)])


def _open(directory: Path) -> AbstractContextManager[Output]:
    return open_output(directory, None, Origin(), _PART, _PATIENCE)


def _write(output: Output, entries: Sequence[Entry]) -> Path:
    studies = [_study(output.folder, *entry) for entry in entries]
    document = build_document("index.html.j2", {"studies": studies, "tables": tables}, Look())
    return output.replace({INDEX: document.html()}, remove_stale=False).written[0]


def _study(directory: Path, folder: str, outcome: StoredResults | str) -> dict[str, Any]:
    if isinstance(outcome, str):
        return {"folder": folder, "error": outcome}
    current = Output(directory / folder, None, Origin()).current()
    return {
        "folder": folder,
        "error": None,
        "record": Record(outcome),
        "groupings": groupings_of(Record(outcome).blinded),
        "files": [name for name in (*(f"report.{kind}" for kind in DOCUMENTS), RESULTS) if name in current],
    }


def _listed(directory: Path) -> Iterator[tuple[str, str | None]]:
    """The subfolders that the index names, each with its error if it shows one."""
    for section in lxml.html.fromstring((directory / INDEX).read_bytes()).iter("section"):
        if links := section.xpath(".//a[starts-with(@href, './')]/@href"):
            yield Path(unquote(links[0].split("/")[1])).name, None
        elif (error := section.findtext(".//pre")) is not None:
            yield section.findtext("h2"), error


def _stored(folder: Path) -> StoredResults | str:
    try:
        return StoredResults.read(folder / RESULTS)
    except InputError:
        return "Its results.json is gone or cannot be read."
