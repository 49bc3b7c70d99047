"""A template and its context become the one tree that every format is written from."""

import base64
import re
import tomllib
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import lxml.html
from jinja2.sandbox import SandboxedEnvironment
from lxml.html import HtmlElement, builder
from markupsafe import Markup

from mireport.report import apa, names, once
from mireport.report.figures.sheet import Sheet
from mireport.report.grid import Grid
from mireport.report.look import Look
from mireport.report.templating import TEMPLATES, blaming_templates_in, sandbox
from mireport.report.text import end_right_to_left, printable, warn


@dataclass(frozen=True)
class Document:
    tree: HtmlElement
    look: Look
    sheets: dict[str, Sheet] = field(default_factory=dict)  # by the `data-figure` of their images

    @property
    def title(self) -> str:
        return self.tree.findtext("head/title", "")

    @property
    def running_head(self) -> str:
        return self.title if len(self.title) <= 80 else f"{self.title[:79].rstrip()}…"

    @property
    def author(self) -> str:
        return ", ".join(self.tree.xpath("head/meta[@name='author']/@content"))

    @property
    def content(self) -> HtmlElement:
        return self.tree.find("body//main")

    def html(self) -> str:
        return lxml.html.tostring(self.tree, encoding="unicode", doctype="<!DOCTYPE html>")

    def bitmap(self, image: HtmlElement) -> bytes | None:
        """A PNG or JPEG for the formats that cannot show SVG, or None where there is none."""
        if sheet := self.sheets.get(image.get("data-figure")):
            return sheet.export("png")
        kind, _, content = image.get("src", "").partition(";base64,")
        if kind in ("data:image/png", "data:image/jpeg"):
            return base64.b64decode(content)
        warn("Word and LaTeX cannot show an SVG logo, so it is left out there. Give a PNG.")
        return None

    def file_stem(self, exhibit: HtmlElement) -> str:
        """What a table or figure is called as a file, and as a LaTeX label."""
        return re.sub(r"[^A-Za-z0-9-]", "-", exhibit.get("id") or exhibit.findtext("figcaption/b", "exhibit"))


def build_document(template: str, context: Mapping[str, Any], look: Look) -> Document:
    """Render a template that extends `page.html.j2`, then number its tables and figures and list what it cites."""
    sheets: dict[str, Sheet] = {}

    def embed(name: str, sheet: Sheet) -> str:
        sheets[_figure_stem(name)] = sheet
        return data_url("image/svg+xml", sheet.svg)

    with blaming_templates_in(look.templates):
        markup = (
            environment(look.templates).get_template(template).render(context, look=look, embed=embed, said=once.Said())
        )
    tree = lxml.html.document_fromstring(printable(markup), lxml.html.HTMLParser(huge_tree=True))
    collapse_spaces(tree.body)
    for image in tree.xpath("//img[@data-figure]"):
        image.set("data-figure", _figure_stem(image.get("data-figure")))
    for element in tree.xpath("//p | //p//* | //li | //li//*"):
        element.text, element.tail = end_right_to_left(element.text), end_right_to_left(element.tail)
    _number_exhibits(tree)
    _list_references(tree)
    _list_contents(tree)
    for table in tree.iter("table"):
        _set_widths(table)
    return Document(tree, look, sheets)


def _figure_stem(name: str) -> str:
    """A template names its figures, and so their files, which must stay in their folder."""
    return re.sub(r"[^\w-]", "-", name)


@cache
def environment(lab_templates: Path | None = None) -> SandboxedEnvironment:
    jinja = sandbox(lab_templates, autoescape=True)
    jinja.globals.update(
        apa=apa, names=names, cite=cite, ref=ref, data_url=data_url, merged=once.merged, gathered=once.gathered
    )
    jinja.filters.update(series=apa.series, capital=apa.capital, statistics=apa.statistics, lower_first=apa.lower_first)
    jinja.filters.update(with_code=apa.with_code)
    return jinja


def data_url(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def ref(name: str) -> Markup:
    """A link that becomes "Table 3" or "Figure 1"."""
    return Markup('<a class="ref" href="#{}"></a>').format(name)


def cite(*keys: str, narrative: bool = False) -> Markup:
    """ "Chen, 2007", or in a narrative "Chen (2007)". Only cited works reach the reference list."""
    links = []
    for key in sorted(keys):
        authors, year = _references()[key]["cite"].rsplit(", ", 1)
        text = f"{authors.replace('&', 'and')} ({year})" if narrative else f"{authors}, {year}"
        links.append(Markup('<a class="cite" href="#{}">{}</a>').format(key, text))
    return Markup("; ").join(links)


@cache
def _references() -> dict[str, dict[str, str]]:
    return tomllib.loads((TEMPLATES / "references.toml").read_text(encoding="utf-8"))


def collapse_spaces(root: HtmlElement) -> None:
    """Leave white space as a browser would show it, so that no other format has to."""
    for element in root.iter():
        if element.text and element.tag != "pre":
            element.text = _SPACES.sub(" ", element.text)
        if element.tail:
            element.tail = _SPACES.sub(" ", element.tail)
    for block in root.iter("p", "li", "h1", "h2", "h3", "h4"):
        block.text = (block.text or "").lstrip(" ")
        if len(block):
            block[-1].tail = (block[-1].tail or "").rstrip(" ")
        else:
            block.text = block.text.rstrip(" ")


_SPACES = re.compile(r"[ \t\r\n]+")


def _number_exhibits(tree: HtmlElement) -> None:
    counts: Counter[tuple[str, str]] = Counter()
    labels = {}
    for exhibit in tree.xpath("//figure[figcaption/b]"):
        kind = "Figure" if exhibit.find(".//table") is None else "Table"
        prefix = "A" if exhibit.xpath("ancestor::*[@id='appendix']") else ""
        counts[kind, prefix] += 1
        label = f"{kind}{apa.NBSP}{prefix}{counts[kind, prefix]}"
        exhibit.find("figcaption/b").text = labels[f"#{exhibit.get('id')}"] = label
    stand_ins = {f"#{own.get('id')}": own.find("a").get("href") for own in tree.find_class("same")}
    for link in tree.find_class("ref"):
        link.set("href", stand_ins.get(link.get("href"), link.get("href")))
        link.text = labels.get(link.get("href"), "results.json")  # a lab's template may leave an exhibit out


def _list_references(tree: HtmlElement) -> None:
    cited = {link.get("href")[1:] for link in tree.find_class("cite")}
    for holder in tree.find_class("references"):
        for key in sorted(cited):
            work = _references()[key]
            entry = lxml.html.fragment_fromstring(f'<p class="reference" id="{key}">{work["entry"]} </p>')
            if "doi" in work:
                address = f"https://doi.org/{work['doi']}"
                entry.append(builder.A(address, href=address))
            holder.append(entry)


def _list_contents(tree: HtmlElement) -> None:
    """A browser shows `nav`, and paged formats the list in `.contents`. Both go if a lab empties the first."""
    for paged in tree.find_class("contents") if tree.find(".//nav") is None else ():
        paged.drop_tree()
    for contents in tree.xpath("//nav//ol | //*[@class='contents']//ol"):
        for place, heading in enumerate(tree.xpath("//main//h2 | //main//h3[@class='listed']"), 1):
            heading.set("id", heading.get("id", f"section-{place}"))
            link = builder.A(heading.text_content(), href=f"#{heading.get('id')}")
            if heading.tag == "h2" or contents.xpath("ancestor::nav"):
                contents.append(builder.LI(link, builder.CLASS(heading.tag)))


def _set_widths(table: HtmlElement) -> None:
    grid = Grid.of(table)
    for exhibit in table.iterancestors("figure"):
        exhibit.classes.add("short" if grid.short else "long")
    table.set("style", f"--size: {grid.size:.1f}pt; --least: {1.1 * grid.least_ems:.0f}em")
    table.insert(0, builder.COLGROUP(*(builder.COL(style=f"width: {share:.1%}") for share in grid.shares)))
