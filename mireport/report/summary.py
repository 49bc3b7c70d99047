"""The verdict alone, for a terminal or a notebook, in the words of the report's first page."""

import textwrap

import lxml.html
from lxml.html import HtmlElement

from mireport.report.document import collapse_spaces, environment
from mireport.report.grouping import groupings_of
from mireport.report.record import Record
from mireport.report.text import printable
from mireport.results import StoredResults

_WIDTH = 100


def verdict_html(results: StoredResults) -> str:
    return lxml.html.tostring(_verdict(results), encoding="unicode")


def verdict_text(results: StoredResults) -> str:
    lines = []
    for block in _verdict(results).iter("h2", "h3", "p", "li"):
        first, rest = {"li": ("  - ", "    "), "p": ("  ", "  ")}.get(block.tag, ("", ""))
        lines += [""] * block.tag.startswith("h")
        lines += textwrap.wrap(
            block.text_content(), _WIDTH, initial_indent=first, subsequent_indent=rest, break_on_hyphens=False
        )
    return "\n".join(lines).strip().replace("\u00a0", " ")


def _verdict(results: StoredResults) -> HtmlElement:
    template = environment(None).get_template("summary.html.j2")
    markup = template.render(results=results, record=Record(results), groupings=groupings_of(results))
    tree = lxml.html.fragment_fromstring(printable(markup).strip())
    collapse_spaces(tree)
    return tree
