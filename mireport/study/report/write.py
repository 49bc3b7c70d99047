"""A study's report, and its opening lines for a terminal."""

import textwrap
from collections.abc import Sequence
from typing import Any

import lxml.html

from mireport.report.contents import Contents, documents_among, template_contents
from mireport.report.document import collapse_spaces, environment
from mireport.report.look import Look
from mireport.report.record import as_yaml
from mireport.report.text import printable
from mireport.study.rates import CONVERGENCE
from mireport.study.report import figures, labels, tables
from mireport.study.results import StudyResults
from mireport.study.sample_size import needs_of, reliable


def study_contents(results: StudyResults, formats: Sequence[str]) -> Contents:
    if not documents_among(formats):
        return Contents()
    settings = results.study.report.model_dump(mode="json")
    return template_contents("study/report.html.j2", _context(results), Look.of(settings), settings, formats)


def summary_text(results: StudyResults) -> str:
    markup = environment(None).get_template("study/answer.html.j2").render(_context(results))
    tree = lxml.html.fragment_fromstring(printable(markup).strip(), create_parent=True)
    collapse_spaces(tree)
    paragraphs = (textwrap.fill(block.text_content(), 100, break_on_hyphens=False) for block in tree.iter("p"))
    return "\n".join(f"\n{paragraph}" for paragraph in paragraphs).replace("\u00a0", " ")


def _context(results: StudyResults) -> dict[str, Any]:
    needs = needs_of(results)
    by_outcome = [(own, outcome, rate) for own, rates in results.rates.items() for (_, outcome), rate in rates.items()]
    return {
        "results": results,
        "study": results.study,
        "needs": needs,
        "need_factors": labels.varying(need.condition for need in needs),
        "most_failed": max(tables.failed_samples(rate) for _, outcome, rate in by_outcome if outcome == CONVERGENCE),
        "unreliable": sorted({results.numbers[own] for own, _, rate in by_outcome if not reliable(rate)}),
        "spec_text": as_yaml(results.settings),
        "labels": labels,
        "tables": tables,
        "figures": figures,
    }
