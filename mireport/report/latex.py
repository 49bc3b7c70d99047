"""The LaTeX source, with each table in a file of its own that a manuscript can \\input."""

import html
import re
import unicodedata
from itertools import groupby

from lxml.html import HtmlElement

from mireport.report.document import Document
from mireport.report.grid import INDENT, Cell, Grid
from mireport.report.look import LOGO_HEIGHT
from mireport.report.templating import sandbox
from mireport.report.text import LEFT_TO_RIGHT, RIGHT_TO_LEFT

_HEADINGS = {"h1": "reporttitle", "h2": "section", "h3": "subsection", "h4": "subsubsection"}
_INLINE = {"i": "textit", "em": "textit", "b": "textbf", "strong": "textbf", "code": "texttt"}
_INLINE |= {"sup": "textsuperscript", "sub": "textsubscript"}
_LISTS = {"ul": "itemize", "ol": "enumerate"}
_GREEK = "alpha beta gamma delta epsilon zeta eta theta kappa lambda mu nu pi rho sigma tau phi chi psi omega Delta"
_MATH = {"−": "-", "≤": r"\leq", "≥": r"\geq", "≈": r"\approx", "≠": r"\neq", "√": r"\surd", "→": r"\rightarrow"}
_MATH |= {html.unescape(f"&{name};"): f"\\{name}" for name in _GREEK.split()}  # HTML names them as LaTeX does
_COMMANDS = {
    **{sign: rf"\ensuremath{{{command}}}" for sign, command in _MATH.items()},
    **{sign: f"\\{sign}" for sign in "&%$#{}"},
    **{sign: f"{{{sign}}}" for sign in "[]*"},  # after \\ or \item these would be read as options
    "_": r"\_\allowbreak{}",
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "`": r"\textasciigrave{}",
    '"': r"\textquotedbl{}",
    "²": r"\textsuperscript{2}",
    "\u00a0": "~",
}
# What pdflatex sets without help: Latin-1, most of Latin Extended-A, and common punctuation.
_LATIN = "\x00-\u0125\u0128-\u0137\u0139-\u013e\u0141-\u0148\u014a-\u0165\u0168-\u017e\u0218-\u021b–—‘’‚“”„†‡•…‰‹›€™"
_FOREIGN = f"[^{_LATIN}{''.join(_MATH)}]"
_NOT_LATIN = f"[^{_LATIN}]"
_FOREIGN_WORD = f"(?:{_NOT_LATIN}*{_FOREIGN}{_NOT_LATIN}*|[\u0370-\u03ff]{{3,}})"
_TOKENS = re.compile(f"(?P<foreign>{_FOREIGN_WORD}(?: {_NOT_LATIN}+)*)|(?P<ligature>([-,'])(?=\\3))|.", re.DOTALL)
_LONG_WORD = re.compile(r"([A-Za-z0-9.]{16})(?=[A-Za-z0-9.]{4})")
_SCRIPTS = ("othertext", "widetext", "arabictext", "hebrewtext")


def to_latex(document: Document, stem: str) -> dict[str, str | bytes]:
    """The files, by their paths from the main one."""
    writer = _Writer(document)
    body = writer.blocks(document.content)
    jinja = sandbox(
        document.look.templates,
        variable_start_string="<<",
        variable_end_string=">>",
        block_start_string="<%",
        block_end_string="%>",
        comment_start_string="<#",
        comment_end_string="#>",
        keep_trailing_newline=True,
    )
    everything = body + "".join(content for content in writer.files.values() if isinstance(content, str))
    source = jinja.get_template("report.tex.j2").render(
        body=body,
        running_head=escape(document.running_head),
        look=document.look,
        scripts=[script for script in _SCRIPTS if f"\\{script}{{" in everything],
    )
    return {f"{stem}.tex": source, **writer.files}


def escape(text: str) -> str:
    return _TOKENS.sub(_translate, _LONG_WORD.sub("\\1\0", text.replace(LEFT_TO_RIGHT, ""))).replace(
        "\0", r"\allowbreak{}"
    )


def _translate(token: re.Match[str]) -> str:
    text = token[0]
    if token["foreign"]:
        letters = re.findall(r" ?[^ ]", text)  # a space goes with the letter after it
        runs = ((script, "".join(run)) for script, run in groupby(letters, key=lambda letter: _script(letter[-1])))
        return "".join(" " * run.startswith(" ") + f"\\{script}{{{run.lstrip()}}}" for script, run in runs)
    return f"{text}{{}}" if token["ligature"] else _COMMANDS.get(text, text)


def _script(letter: str) -> str:
    """The preamble gives each of these commands a font."""
    if unicodedata.east_asian_width(letter) in "WF":
        return "widetext"
    if RIGHT_TO_LEFT.match(letter):
        return "hebrewtext" if unicodedata.name(letter, "").startswith("HEBREW") else "arabictext"
    return "othertext"


def _inline(element: HtmlElement) -> str:
    parts = [escape(element.text or "")]
    for child in element:
        if child.tag == "br":
            parts.append(r"\newline{}")
        elif child.tag in _INLINE:
            parts.append(f"\\{_INLINE[child.tag]}{{{_inline(child)}}}")
        elif child.tag == "a" and "ref" in child.classes and child.text[-1].isdigit():
            parts.append(rf"{child.text.split()[0]}~\ref{{{child.get('href')[1:]}}}")
        elif child.tag == "a" and not child.get("href", "#").startswith("#"):
            parts.append(_inline(child).replace("/", r"/\allowbreak{}"))
        elif isinstance(child.tag, str):
            parts.append(_inline(child))
        parts.append(escape(child.tail or ""))
    return "".join(parts)


class _Writer:
    def __init__(self, document: Document) -> None:
        self.document = document
        self.files: dict[str, str | bytes] = {}

    def blocks(self, parent: HtmlElement) -> str:
        return "\n\n".join(filter(None, map(self.block, parent.iterchildren("*"))))

    def block(self, element: HtmlElement) -> str:
        tag = element.tag
        if tag in _HEADINGS:
            label = f"\\label{{{self.document.file_stem(element)}}}" if element.get("id") else ""
            return f"\\{_HEADINGS[tag]}{{{_inline(element)}}}{label}"
        if "contents" in element.classes:
            return self.contents(element)
        if tag == "p":
            return (r"\reference{%s}" if "reference" in element.classes else "%s") % _inline(element)
        if tag in _LISTS:
            items = "".join(f"\\item {_inline(item)}\n" for item in element.iterchildren("li"))
            return items and f"\\begin{{{_LISTS[tag]}}}\n{items}\\end{{{_LISTS[tag]}}}"
        if tag == "pre":
            lines = (re.sub("(?<![^ ]) ", "~", escape(line)) or "~" for line in element.text_content().splitlines())
            return "\\begin{code}\n" + "\\par\n".join(lines).replace("'", r"\textquotesingle{}") + "\n\\end{code}"
        if tag == "table":
            return _table(Grid.of(element), "", "")
        if tag == "img":
            return self.image(element)
        if tag == "figure" and element.find("figcaption/i") is not None:
            return self.exhibit(element)
        opening = "\\clearpage\n" * ("new-page" in element.classes)
        return opening + "\\startappendix\n" * (element.get("id") == "appendix") + self.blocks(element)

    def contents(self, element: HtmlElement) -> str:
        def entry(link: HtmlElement) -> str:
            label = self.document.file_stem(self.document.tree.get_element_by_id(link.get("href")[1:]))
            return f"{_inline(link)},~\\pageref{{{label}}}"

        return f"{{\\small {_inline(element.find('p'))}\\quad {'; '.join(map(entry, element.iter('a')))}\\par}}"

    def exhibit(self, figure: HtmlElement) -> str:
        name = self.document.file_stem(figure)
        caption = f"\\caption{{{_inline(figure.find('figcaption/i'))}}}\\label{{{name}}}"
        note = " ".join(map(_inline, figure.find_class("note")))
        if (table := figure.find(".//table")) is not None:
            self.files[f"tables/{name}.tex"] = _table(Grid.of(table), caption, note)
            return f"\\input{{tables/{name}}}"
        images = "".join(map(self.image, figure.iter("img")))
        return f"\\begin{{exhibit}}\n{caption}\n{images}\\par\n{{\\footnotesize {note}\\par}}\n\\end{{exhibit}}"

    def image(self, image: HtmlElement) -> str:
        content: bytes | None
        name = image.get("data-figure")
        if name in self.document.sheets:
            path, content = f"figures/{name}.pdf", self.document.sheets[name].export("pdf")
        elif content := self.document.bitmap(image):
            path = f"figures/image-{len(self.files) + 1}.{'png' if content[1:4] == b'PNG' else 'jpg'}"
        else:
            return ""
        self.files[path] = content
        size = f"height={LOGO_HEIGHT}pt" if "logo" in image.classes else r"width=\linewidth"
        return f"\\includegraphics[{size}]{{{path}}}"


def _table(grid: Grid, caption: str, note: str) -> str:
    model = next((row for row in grid.body + grid.head if len(row) == len(grid.shares)), None)
    columns = "".join(_column(model[place] if model else None, share) for place, share in enumerate(grid.shares))
    heads = [_row(grid, row, "b") + r" \\" + _spanner_rules(grid, row) for row in grid.head]
    head = "\n".join(["\\toprule", *heads, "\\midrule"])
    rows = "\n".join(
        _row(grid, row, "p") + r" \\" + "*" * (not grid.short and (grid.is_section(row) or place >= len(grid.body) - 2))
        for place, row in enumerate(grid.body)
    )
    setup = [
        *(
            rf"\providecommand{{\{name}}}[1]{{#1}}"
            for name in _SCRIPTS
            if f"\\{name}{{" in caption + head + rows + note
        ),
        rf"\fontsize{{{grid.size:.1f}}}{{{1.25 * grid.size:.1f}}}\selectfont\setlength{{\tabcolsep}}{{0.4em}}",
    ]
    note = note and rf"\nopagebreak\smallskip\noindent{{\footnotesize {note}\par}}"
    if grid.short:  # in one box, which stays where it is put
        opening = r"\par\medskip\noindent\begin{minipage}{\linewidth}\expandafter\def\csname @captype\endcsname{table}"
        table = [caption, rf"\begin{{tabular}}{{{columns}}}", head, rows, r"\bottomrule\end{tabular}\par"]
        closing = r"\end{minipage}\par\medskip"
    else:
        opening, closing = (
            r"\begingroup\setlength{\LTcapwidth}{\linewidth}\setlength{\LTpost}{0pt}",
            r"\endgroup\medskip",
        )
        first_head = caption and f"{caption}\\\\\n{head}\n\\endfirsthead"
        table = [
            rf"\begin{{longtable}}{{{columns}}}",
            first_head,
            head,
            r"\endhead",
            rows,
            r"\bottomrule\end{longtable}",
        ]
    lines = [r"% Needs \usepackage{array,booktabs,longtable}", opening, *setup, *table, note, closing]
    return "".join(f"{line}\n" for line in lines if line)


def _column(cell: Cell | None, share: float, kind: str = "p") -> str:
    """A column's specification, set as this cell is."""
    align = r"\raggedright" if not cell or cell.left else r"\centering" if cell.span > 1 else r"\raggedleft"
    indent = rf"\leftskip={INDENT}em" if cell and cell.indented else ""
    return rf">{{{align}\arraybackslash{indent}\relax}}{kind}{{\dimexpr {share - 0.0001:.4f}\linewidth-2\tabcolsep}}"


def _row(grid: Grid, row: list[Cell], kind: str) -> str:
    """`kind` is `b` for heads, which stand on their rule."""
    cells, column = [], 0
    for cell in row:
        text = _inline(cell.element).strip()
        text = rf"\textit{{{text}}}" if grid.is_section(row) else text
        if cell.span > 1 or kind == "b":
            specification = _column(cell, sum(grid.shares[column : column + cell.span]), kind)
            text = rf"\multicolumn{{{cell.span}}}{{{specification}}}{{{text}}}"
        cells.append(text)
        column += cell.span
    return " & ".join(cells)


def _spanner_rules(grid: Grid, row: list[Cell]) -> str:
    rules, column = "", 1
    for cell in row if row is not grid.head[-1] else ():
        if cell.text:
            rules += rf"\cmidrule(lr){{{column}-{column + cell.span - 1}}}"
        column += cell.span
    return rules
