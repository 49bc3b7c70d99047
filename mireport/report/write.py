"""Writing reports to a folder."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from mireport.folder.identity import Identity, Origin
from mireport.folder.names import RESULTS, SCRIPT, report_files
from mireport.folder.output import Changes, Output, open_output
from mireport.report.contents import Contents, document_contents, documents_among, report_contents
from mireport.report.document import Document
from mireport.report.index import refresh_index
from mireport.results import StoredResults
from mireport.shell import command_line


class ReportError(Exception):
    """Part of what was asked for is missing. All the rest is in `written`."""

    def __init__(self, message: str, written: Sequence[Path] = ()) -> None:
        super().__init__(message)
        self.written = list(written)


def write_results(
    results: StoredResults,
    directory: str | Path,
    formats: Iterable[str] | None = None,
    *,
    templates: str | Path | None = None,
) -> list[Path]:
    """Write results.json and the report in `formats`, by default the spec's. Returns the files written.

    The files of other results are removed; other formats of these results stay.
    """
    folder, origin, stored = Path(directory), Origin.of(results.origin), results.to_json()
    with open_output(folder, Identity.of(folder, origin, results.spec, results.data), origin) as output:
        contents = report_contents(results, formats, Path(templates) if templates else None)
        changes = store(output, {RESULTS: stored}, contents, remove_stale=not output.holds(RESULTS, stored))
    refresh_index(folder)
    if contents.problems or changes.problems:
        raise ReportError(unfinished(contents, changes, folder), changes.written)
    return changes.written


def write_document(
    document: Document, directory: str | Path, formats: Iterable[str], stem: str = "report"
) -> list[Path]:
    """Write any document as `STEM.html`, `.pdf`, `.docx` and `.tex`."""
    contents = document_contents(document, formats, stem)
    with open_output(Path(directory), None, Origin(), part=f"document:{stem}") as output:
        changes = output.replace(contents.files, remove_stale=False)
    if problems := contents.problems + changes.problems:
        raise ReportError("\n".join(problems), changes.written)
    return changes.written


def expected_files(folder: Path, settings: Mapping[str, Any], formats: Iterable[str], script: bool = True) -> list[str]:
    """The names in the folder that a report may take. `settings` is a spec's `report` section."""
    names = report_files(folder, documents_among(formats), settings["tables"], settings["figures"])
    return [SCRIPT, *names] if script and names else names


def store(output: Output, numbers: Mapping[str, bytes | str], report: Contents, remove_stale: bool) -> Changes:
    """Numbers whose report could not be made are saved only where that costs no earlier report."""
    if report.failed and any(name not in numbers for name in output.present()):
        return Changes([], [], [], None)
    return output.replace({**numbers, **report.files}, remove_stale)


def unfinished(report: Contents, changes: Changes, folder: Path) -> str:
    """What is missing, and how to get it."""
    if not report.problems:
        return "\n".join(changes.problems)
    render = ["render", folder / RESULTS, "--out", folder, "--format", ",".join(report.formats)]
    command = command_line(*render, *(["--templates", report.templates] if report.templates else []))
    if not changes.written:
        advice = f"Then try again. Nothing in {folder} was changed."
    else:  # results hold their logo, so rendering cannot bring one that was missing
        complete = all(f"report.{kind}" in report.files for kind in report.formats)
        advice = "Then run the spec again." if complete else f"Then run: {command}"
    return "\n".join([*changes.problems, *report.problems, advice])
