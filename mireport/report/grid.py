"""An HTML table as rows of cells, with the type size and column widths that every paged format gives it."""

import unicodedata
from dataclasses import dataclass
from functools import lru_cache

from lxml.html import HtmlElement

TEXT_WIDTH = 475.0  # points: A4 less its margins; Letter is a little wider
_SIZES = (9.0, 8.5, 8.0, 7.5, 7.0)
_SHORT_LINES = 16
_PADDING = 0.9  # this and the following widths are in ems
INDENT = 0.7  # sets a column of words off from the numbers on its left
_LONGEST_WORD = 12.0  # a longer one is broken
_NARROWEST_PROSE = 9.0


@dataclass(frozen=True)
class Cell:
    element: HtmlElement
    text: str
    span: int
    left: bool  # words are set left, numbers right

    @property
    def indented(self) -> bool:
        return self.left and self.element.getprevious() is not None


@dataclass(frozen=True)
class Grid:
    head: list[list[Cell]]
    body: list[list[Cell]]
    size: float  # points
    shares: list[float]  # of the text width, per column
    least_ems: float  # the width at which no number wraps

    @classmethod
    def of(cls, table: HtmlElement) -> "Grid":
        head = [_cells(row) for row in table.xpath("thead/tr")]
        body = [_cells(row) for row in table.xpath("tbody/tr | tr")]
        return cls(head, body, *_fit(head, body))

    @property
    def short(self) -> bool:
        """It is kept on one page."""
        return sum(max(ems(cell.text) for cell in row) // 30 + 1 for row in self.body if row) <= _SHORT_LINES

    def is_section(self, row: list[Cell]) -> bool:
        """A row that names the rows below it."""
        return len(row) == 1 and len(self.shares) > 1


def _cells(row: HtmlElement) -> list[Cell]:
    return [
        Cell(cell, cell.text_content().strip(), int(cell.get("colspan", 1)), "text" in cell.get("class", ""))
        for cell in row.iterchildren("td", "th")
    ]


def _fit(head: list[list[Cell]], body: list[list[Cell]]) -> tuple[float, list[float], float]:
    """The largest type at which no number wraps. Columns of words share what is left."""
    count = max((sum(cell.span for cell in row) for row in head + body), default=1)
    least, easy, full = [1.0] * count, [1.0] * count, [1.0] * count
    for place, row in enumerate(head + body):
        column = 0
        for cell in row:
            if cell.span == 1 and cell.text:
                word = min(max(map(ems, cell.text.split(" "))), _LONGEST_WORD)
                line = word if place < len(head) else ems(cell.text)
                line = max(word, min(line, _NARROWEST_PROSE) if cell.left else line)
                for widths, width in ((least, word), (easy, line), (full, ems(cell.text))):
                    widths[column] = max(widths[column], width + INDENT * cell.indented)
            column += cell.span
    needed = sum(easy) + count * _PADDING
    size = next((size for size in _SIZES if needed * size <= TEXT_WIDTH), _SIZES[-1])
    room = TEXT_WIDTH / size - count * _PADDING
    widths = least
    for goal in (easy, full, [width + room for width in full]):
        wanted, spare = sum(goal) - sum(widths), max(room - sum(widths), 0.0)
        granted = min(1.0, spare / wanted) if wanted else 0.0
        widths = [width + granted * (aim - width) for width, aim in zip(widths, goal, strict=True)]
    total = sum(widths) + count * _PADDING
    return min(size, TEXT_WIDTH / total), [(width + _PADDING) / total for width in widths], needed


@lru_cache(maxsize=4096)
def ems(text: str) -> float:
    """The width of text in a Times-like face, erring on the wide side."""
    return sum(map(_letter_ems, text))


@lru_cache(maxsize=4096)
def _letter_ems(letter: str) -> float:
    if letter in " \u00a0.,:;'iljft()[]":
        return 0.32
    if letter in "mwMW%—" or unicodedata.east_asian_width(letter) in "WF":
        return 1.0
    if letter.isupper() or letter in "<>=−+":
        return 0.72
    return 0.51 if letter.isascii() else 0.64
