"""Writing reports to a folder."""

import shlex
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from jinja2 import TemplateError, TemplateSyntaxError

from mireport.errors import InputError
from mireport.files import replace_file
from mireport.report import figures, pdf, tables
from mireport.report.document import Document, build_document
from mireport.report.grid import Grid
from mireport.report.grouping import groupings_of
from mireport.report.latex import to_latex
from mireport.report.lavaan import lavaan_script
from mireport.report.look import Look
from mireport.report.record import Record
from mireport.report.short_names import short_names, with_short_names
from mireport.report.spreadsheet import to_csv
from mireport.results import Results

FORMATS = ("html", "pdf", "docx", "tex", "json")
SCRIPT_NAME = "lavaan.R"


class ReportError(Exception):
    """Part of what was asked for is missing. All the rest is in `written`."""

    def __init__(self, message: str, written: Sequence[Path] = ()) -> None:
        super().__init__(message)
        self.written = list(written)


def write_report(results: Results, directory: str | Path, formats: Iterable[str] | None = None) -> list[Path]:
    """Write the report in `formats`, by default the spec's. Returns the files written."""
    directory, settings = Path(directory), results.spec["report"]
    wanted = _documents_among(settings["formats"] if formats is None else formats)
    if not wanted:
        return []
    look, record = Look.of_results(results), Record(results)
    script = lavaan_script(results, groupings_of(results))
    context = {
        "results": results,
        "record": record,
        "groupings": groupings_of(with_short_names(record.blinded)),
        "short_names": short_names(results),
        "script": script,
        "script_name": SCRIPT_NAME,
        "tables": tables,
        "figures": figures,
    }
    written = [replace_file(directory / SCRIPT_NAME, script)] if script else []
    try:
        document = build_or_explain("report.html.j2", context, look)
        written += write_exhibits(document, directory, tables=settings["tables"], figures=settings["figures"])
        written += write_document(document, directory, wanted)
    except ReportError as error:
        command = shlex.join(["mireport", "render", str(directory / "results.json"), "--out", str(directory)])
        message = f"{error}\nThen run: {command} --format {','.join(wanted)}"
        raise ReportError(message, list(dict.fromkeys(written + error.written))) from error
    return list(dict.fromkeys(written))  # LaTeX shares its figure files with `report.figures`


def write_document(
    document: Document, directory: str | Path, formats: Iterable[str], stem: str = "report"
) -> list[Path]:
    """Write any document as `STEM.html`, `.pdf`, `.docx` and `.tex`."""
    wanted, problems = _documents_among(formats), list(document.look.problems)
    if "pdf" in wanted and (problem := pdf.pango_problem()):
        wanted.remove("pdf")
        problems.append(problem)
    written = [replace_file(Path(directory, name), content) for name, content in _files(document, wanted, stem)]
    if problems:
        raise ReportError("\n".join(problems), written)
    return written


def write_exhibits(document: Document, directory: Path, tables: bool, figures: bool) -> list[Path]:
    """Each table as CSV, and each figure as SVG, PDF and PNG."""
    files: dict[str, bytes] = {}
    for exhibit in document.content.xpath(".//figure[.//table]") if tables else ():
        files[f"tables/{document.file_stem(exhibit)}.csv"] = to_csv(Grid.of(exhibit.find(".//table")))
    for name, sheet in document.sheets.items() if figures else ():
        files |= {f"figures/{name}.{kind}": sheet.export(kind) for kind in ("svg", "pdf", "png")}
    return [replace_file(directory / name, content) for name, content in files.items()]


def write_index(directory: str | Path, entries: Sequence[tuple[str, Results | str]]) -> Path:
    """One page of verdicts for several reports. An entry is a subfolder's name, and its results or what went wrong."""
    studies = []
    for folder, outcome in entries:
        names = [f"report.{kind}" for kind in FORMATS] + ["results.json"]
        studies.append(
            {"folder": folder, "error": outcome}
            if isinstance(outcome, str)
            else {
                "folder": folder,
                "error": None,
                "record": Record(outcome),
                "groupings": groupings_of(Record(outcome).blinded),
                "files": [name for name in names if (Path(directory) / folder / name).is_file()],
            }
        )
    document = build_document("index.html.j2", {"studies": studies, "tables": tables}, Look())
    return replace_file(Path(directory) / "index.html", document.html())


def _documents_among(formats: Iterable[str]) -> list[str]:
    wanted = list(formats)
    if unknown := [kind for kind in wanted if kind not in FORMATS]:
        raise InputError(f"{unknown[0]!r} is not a report format. Choose from {', '.join(FORMATS)}.")
    return [kind for kind in FORMATS if kind in wanted and kind != "json"]


def build_or_explain(template: str, context: dict[str, object], look: Look) -> Document:
    """A mistake in a lab's template is the user's to mend, and gets a message in place of a traceback."""
    try:
        return build_document(template, context, look)
    except TemplateError as error:
        if look.templates is None:
            raise
        place = f"{error.filename}, line {error.lineno}" if isinstance(error, TemplateSyntaxError) else look.templates
        raise ReportError(f"Mend the template in {place}: {type(error).__name__}: {error.message}") from error


def _files(document: Document, formats: list[str], stem: str) -> Iterator[tuple[str, str | bytes]]:
    if "html" in formats:
        yield f"{stem}.html", document.html()
    if "pdf" in formats:
        yield f"{stem}.pdf", pdf.to_pdf(document)
    if "docx" in formats:
        from mireport.report.word import to_docx  # python-docx takes 0.1 s to import

        yield f"{stem}.docx", to_docx(document)
    if "tex" in formats:
        yield from to_latex(document, stem).items()
