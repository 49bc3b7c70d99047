"""The Word file: heading styles, editable tables with APA rules, and figures as pictures."""

import io
import re
from itertools import count
from typing import Any

import docx
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH, WD_TAB_ALIGNMENT
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Pt, RGBColor
from lxml.html import HtmlElement

from mireport.report.document import Document
from mireport.report.grid import INDENT, TEXT_WIDTH, Cell, Grid
from mireport.report.look import LOGO_HEIGHT, PAGE_SIZES

_SERIF = "Times New Roman"
_HEADINGS = {"h1": "Title", "h2": "Heading 1", "h3": "Heading 2", "h4": "Heading 3"}
_PARAGRAPH_CLASSES = {"note": "Table Note", "reference": "Reference", "byline": "Subtitle"}
_RUN_FORMATS = {"i": "italic", "em": "italic", "b": "bold", "strong": "bold", "sup": "superscript", "sub": "subscript"}
# Name: type size, and space before and after, in points.
_STYLES = {
    "Normal": (11, 0, 6),
    "Title": (20, 0, 6),
    "Subtitle": (11, 0, 4),
    "Heading 1": (14, 16, 6),
    "Heading 2": (12, 12, 4),
    "Heading 3": (11, 10, 4),
    "Caption": (10, 12, 4),
    "Table Text": (9, 1.5, 1.5),
    "Table Note": (9, 4, 12),
    "Reference": (10, 0, 4),
    "Code": (8, 0, 8),
    "Header": (9, 0, 0),
    "Contents": (9, 0, 0),
}


def to_docx(document: Document) -> bytes:
    writer = _Writer(document)
    writer.blocks(document.content)
    stream = io.BytesIO()
    writer.file.save(stream)
    return stream.getvalue()


class _Writer:
    def __init__(self, document: Document) -> None:
        self.document = document
        self.file: Any = docx.Document()
        self.new_page = False
        self.bookmarks = count()
        properties = self.file.core_properties
        properties.title, properties.author, properties.comments = document.title[:255], document.author[:255], ""
        self._set_styles()
        self._set_page()

    def _set_styles(self) -> None:
        styles = self.file.styles
        for name, (size, before, after) in _STYLES.items():
            style = styles[name] if name in styles else styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH)
            # The default template's theme fonts, colours and rules would win over ours.
            for inherited in style.element.xpath("w:rPr | w:pPr/w:pBdr"):
                inherited.getparent().remove(inherited)
            style.font.name, style.font.size = "Courier New" if name == "Code" else _SERIF, Pt(size)
            spacing = style.paragraph_format
            spacing.space_before, spacing.space_after, spacing.line_spacing = Pt(before), Pt(after), 1
            if name in _HEADINGS.values():
                style.font.bold, style.font.color.rgb = True, RGBColor.from_string(self.document.look.primary[1:])
        styles["Caption"].paragraph_format.keep_with_next = True
        styles["Contents"].paragraph_format.tab_stops.add_tab_stop(Pt(TEXT_WIDTH / 2), WD_TAB_ALIGNMENT.RIGHT)
        hanging = styles["Reference"].paragraph_format
        hanging.left_indent, hanging.first_line_indent = Pt(24), Pt(-24)

    def _set_page(self) -> None:
        page = self.file.sections[0]
        width, height = PAGE_SIZES[self.document.look.paper]
        page.page_width, page.page_height = Pt(width), Pt(height)
        page.left_margin = page.right_margin = Pt((width - TEXT_WIDTH) / 2)
        page.different_first_page_header_footer = True
        head = page.header.paragraphs[0]
        head.alignment = WD_ALIGN_PARAGRAPH.RIGHT
        head.add_run(f"{self.document.running_head}    ")
        head._p.append(_element("fldSimple", _element("r", _element("t")), instr="PAGE"))

    def blocks(self, parent: HtmlElement) -> None:
        for element in parent.iterchildren("*"):
            self.new_page |= "new-page" in element.classes
            if element.tag in _HEADINGS:
                self.heading(element)
            elif "contents" in element.classes:
                self.contents(element)
            elif element.tag == "p":
                self.paragraph(element, _PARAGRAPH_CLASSES.get(element.get("class"), "Normal"))
            elif element.tag == "li":
                self.paragraph(element, "List Number" if parent.tag == "ol" else "List Bullet")
            elif element.tag == "figcaption":
                self.paragraph(element, "Caption")
            elif element.tag == "pre":
                self.file.add_paragraph(element.text_content(), "Code")
            elif element.tag == "table":
                self.table(Grid.of(element))
            elif element.tag == "img":
                self.picture(element)
            else:
                self.blocks(element)

    def heading(self, element: HtmlElement) -> None:
        paragraph = self.paragraph(element, _HEADINGS[element.tag])._p
        if name := element.get("id"):
            number = str(next(self.bookmarks))
            paragraph.extend(
                [_element("bookmarkStart", id=number, name=_bookmark(name)), _element("bookmarkEnd", id=number)]
            )

    def contents(self, element: HtmlElement) -> None:
        """Only a word processor knows the pages. Word fills them in when fields are updated, as before printing."""
        self.paragraph(element.find("p"), "Normal")
        for link in element.iter("a"):
            paragraph, target = self.file.add_paragraph(style="Contents"), _bookmark(link.get("href")[1:])
            paragraph._p.append(_element("hyperlink", paragraph.add_run(f"{link.text}\t")._r, anchor=target))
            paragraph._p.append(_element("fldSimple", _element("r", _element("t")), instr=f"PAGEREF {target} \\h"))

    def paragraph(self, element: HtmlElement, style: str) -> Any:
        paragraph = self.file.add_paragraph(style=style)
        paragraph.paragraph_format.page_break_before, self.new_page = self.new_page or None, False
        _add_runs(paragraph, element)
        return paragraph

    def picture(self, image: HtmlElement) -> None:
        if content := self.document.bitmap(image):
            paragraph = self.file.add_paragraph()
            paragraph.paragraph_format.keep_with_next = True
            size = {"height": Pt(LOGO_HEIGHT)} if "logo" in image.classes else {"width": Pt(TEXT_WIDTH)}
            shape = paragraph.add_run().add_picture(io.BytesIO(content), **size)
            shape._inline.docPr.set("descr", image.get("alt", ""))

    def table(self, grid: Grid) -> None:
        table = self.file.add_table(0, len(grid.shares))
        table.autofit = False
        for column, share in zip(table.columns, grid.shares, strict=True):
            column.width = Pt(share * TEXT_WIDTH)
        # Tighter than in the PDF, so that numbers still fit where a wider face stands in for Times.
        size = grid.size - 0.5
        margins = [_element(side, w=str(round(5 * size)), type="dxa") for side in ("left", "right")]
        table._tbl.tblPr.find(qn("w:tblLook")).addprevious(_element("tblCellMar", *margins))
        rows = grid.head + grid.body
        text_style = self.file.styles["Table Text"].style_id
        for place, cells in enumerate(rows):
            row = table.add_row()
            in_head = place < len(grid.head)
            row._tr.get_or_add_trPr().extend([_element("cantSplit"), *[_element("tblHeader")] * in_head])
            keep = in_head or grid.is_section(cells) or grid.short or place >= len(rows) - 2
            slots = iter(row.cells)
            for cell in cells:
                slot, *covered = (next(slots) for _ in range(cell.span))
                if covered:
                    slot = slot.merge(covered[-1])
                below = place in (len(grid.head) - 1, len(rows) - 1) or (in_head and bool(cell.text))
                _rule_cell(slot, above=place == 0, below=below, in_head=in_head)
                paragraph = slot.paragraphs[0]
                paragraph._p.style = text_style  # python-docx's own setter searches all styles for every cell
                paragraph.paragraph_format.keep_with_next = keep or None
                paragraph.paragraph_format.left_indent = Pt(INDENT * grid.size) if cell.indented else None
                paragraph.alignment = _alignment(cell)
                _add_runs(paragraph, cell.element, ("italic",) * grid.is_section(cells), size)


def _bookmark(name: str) -> str:
    return re.sub(r"\W", "_", name)


def _alignment(cell: Cell) -> WD_ALIGN_PARAGRAPH:
    if cell.left:
        return WD_ALIGN_PARAGRAPH.LEFT
    return WD_ALIGN_PARAGRAPH.CENTER if cell.span > 1 else WD_ALIGN_PARAGRAPH.RIGHT


def _rule_cell(slot: Any, above: bool, below: bool, in_head: bool) -> None:
    rules = [_element(side, val="single", sz="4") for side, ruled in (("top", above), ("bottom", below)) if ruled]
    if rules:
        slot._tc.get_or_add_tcPr().append(_element("tcBorders", *rules))
    if in_head:
        slot._tc.get_or_add_tcPr().append(_element("vAlign", val="bottom"))


def _add_runs(paragraph: Any, element: HtmlElement, formats: tuple[str, ...] = (), size: float | None = None) -> None:
    def add(text: str | None) -> None:
        if text:
            font = paragraph.add_run(text).font
            for name in formats:
                setattr(font, name, True)
            if size:
                font.size = Pt(int(2 * size) / 2)

    add(element.text)
    for child in element:
        if child.tag == "br":
            add("\n")
        elif isinstance(child.tag, str):
            added = (_RUN_FORMATS[child.tag],) if child.tag in _RUN_FORMATS else ()
            _add_runs(paragraph, child, formats + added, size)
        add(child.tail)


def _element(tag: str, *children: Any, **attributes: str) -> Any:
    element = OxmlElement(f"w:{tag}", {qn(f"w:{name}"): value for name, value in attributes.items()})
    element.extend(children)
    return element
