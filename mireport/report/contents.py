"""A report's files, made in memory so that they can be written together."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from jinja2 import TemplateError, TemplateSyntaxError

from mireport.errors import InputError
from mireport.folder.names import DOCUMENTS, FIGURE_KINDS, SCRIPT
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
from mireport.results import StoredResults

FORMATS = (*DOCUMENTS, "json")


@dataclass(frozen=True)
class Contents:
    files: dict[str, bytes | str] = field(default_factory=dict)  # by their names in the folder
    problems: tuple[str, ...] = ()  # why something is missing
    formats: tuple[str, ...] = ()  # the documents asked for
    templates: Path | None = None

    @property
    def failed(self) -> bool:
        return bool(self.problems) and not self.files


def report_contents(results: StoredResults, formats: Iterable[str] | None, templates: Path | None = None) -> Contents:
    if not (wanted := documents_among(results.spec["report"]["formats"] if formats is None else formats)):
        return Contents()
    with results.blaming_the_file():
        return _report(results.shareable(), wanted, Look.of_results(results, templates))


def _report(results: StoredResults, formats: Iterable[str], look: Look) -> Contents:
    record = Record(results)
    script = lavaan_script(results, groupings_of(results))
    context = {
        "results": results,
        "record": record,
        "groupings": groupings_of(with_short_names(record.blinded)),
        "short_names": short_names(results),
        "script": script,
        "script_name": SCRIPT,
        "tables": tables,
        "figures": figures,
    }
    report = template_contents("report.html.j2", context, look, results.spec["report"], formats)
    return replace(report, files={SCRIPT: script} | report.files) if script and not report.failed else report


def template_contents(
    template: str, context: dict[str, Any], look: Look, settings: Mapping[str, Any], formats: Iterable[str]
) -> Contents:
    """A mistake in a lab's template is the user's to mend, and gets a message in place of a traceback."""
    wanted = documents_among(formats)
    try:
        document = build_document(template, context, look)
        contents = document_contents(document, wanted)
    except TemplateError as error:
        if look.templates is None:
            raise
        place = f"{error.filename}, line {error.lineno}" if isinstance(error, TemplateSyntaxError) else look.templates
        problem = f"Mend the template in {place}: {type(error).__name__}: {error.message}"
        return Contents({}, (problem,), wanted, look.templates)
    exhibits = _exhibits(document, tables=settings["tables"], figures=settings["figures"])
    return replace(contents, files=exhibits | contents.files)  # LaTeX shares its figure files with `report.figures`


def document_contents(document: Document, formats: Iterable[str], stem: str = "report") -> Contents:
    wanted, problems = documents_among(formats), document.look.problems
    files: dict[str, bytes | str] = {}
    if "html" in wanted:
        files[f"{stem}.html"] = document.html()
    if "pdf" in wanted:
        if problem := pdf.pango_problem():
            problems += (problem,)
        else:
            files[f"{stem}.pdf"] = pdf.to_pdf(document)
    if "docx" in wanted:
        from mireport.report.word import to_docx  # python-docx takes 0.1 s to import

        files[f"{stem}.docx"] = to_docx(document)
    if "tex" in wanted:
        files |= to_latex(document, stem)
    return Contents(files, problems, wanted, document.look.templates)


def documents_among(formats: Iterable[str]) -> tuple[str, ...]:
    wanted = list(formats)
    if unknown := [kind for kind in wanted if kind not in FORMATS]:
        raise InputError(f"{unknown[0]!r} is not a report format. Choose from {', '.join(FORMATS)}.")
    return tuple(kind for kind in DOCUMENTS if kind in wanted)


def _exhibits(document: Document, tables: bool, figures: bool) -> dict[str, bytes | str]:
    """Each table as CSV, and each figure as SVG, PDF and PNG."""
    files: dict[str, bytes | str] = {}
    for exhibit in document.content.xpath(".//figure[.//table]") if tables else ():
        files[f"tables/{document.file_stem(exhibit)}.csv"] = to_csv(Grid.of(exhibit.find(".//table")))
    for name, sheet in document.sheets.items() if figures else ():
        files |= {f"figures/{name}.{kind}": sheet.export(kind) for kind in FIGURE_KINDS}
    return files
