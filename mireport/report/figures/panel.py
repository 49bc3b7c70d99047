"""Axes, series styles and legends on a sheet."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import ceil, floor, log10

from mireport.report import apa
from mireport.report.figures.sheet import GREY, TYPE_SIZE, Pen, Point, Sheet, text_width
from mireport.report.grid import TEXT_WIDTH
from mireport.report.look import Look
from mireport.report.text import shorten

AXIS = Pen(GREY, 0.5)
GUIDE = Pen(GREY, 0.5, (4, 4))
LEGEND_LINE = 12.0
_DASHES = ((), (4, 2), (1, 1.5), (5, 1.5, 1, 1.5), (8, 2), (2.5, 2.5))
_MORE_COLOURS = ("#009e73", "#000000", "#cc79a7", "#56b4e9", "#6b6b6b", "#e69f00")  # Okabe and Ito's, and a grey


@dataclass(frozen=True)
class Axis:
    """Maps values onto the stretch of a sheet from `start` to `end`."""

    low: float
    high: float
    start: float
    end: float

    @classmethod
    def around(cls, values: Iterable[float], start: float, end: float) -> "Axis":
        values = list(values)
        margin = 0.05 * (max(values) - min(values)) or 0.5
        return cls(min(values) - margin, max(values) + margin, start, end)

    def __call__(self, value: float) -> float:
        return self.start + (value - self.low) / (self.high - self.low) * (self.end - self.start)

    def ticks(self, most: int, whole: bool = False) -> list[tuple[float, str]]:
        """At round values."""
        least_step = max((self.high - self.low) / most, 1.0 if whole else 0.0)
        power = 10.0 ** floor(log10(least_step))
        step = next(factor * power for factor in (1, 2, 5, 10) if factor * power >= least_step)
        places = max(0, -floor(log10(step) + 1e-9))
        values = [k * step for k in range(ceil(self.low / step - 1e-9), floor(self.high / step + 1e-9) + 1)]
        return [(value, apa.number(value, places)) for value in values]

    def rate_ticks(self, most: int) -> list[tuple[float, str]]:
        return [(value, label.removeprefix("0") or "0") for value, label in self.ticks(most)]


def bottom_axis(sheet: Sheet, x: Axis, y: float, ticks: Sequence[tuple[float, str]], labelled: bool = True) -> None:
    sheet.line([(x.start, y), (x.end, y)], AXIS)
    for value, label in ticks:
        sheet.line([(x(value), y), (x(value), y + 2.5)], AXIS)
        if labelled:
            sheet.text(x(value), y + 8.5, label, "center", TYPE_SIZE - 0.5)


def left_axis(sheet: Sheet, y: Axis, x: float, ticks: Sequence[tuple[float, str]], labelled: bool = True) -> None:
    sheet.line([(x, y.start), (x, y.end)], AXIS)
    for value, label in ticks:
        sheet.line([(x - 2.5, y(value)), (x, y(value))], AXIS)
        if labelled:
            sheet.text(x - 4, y(value), label, "right", TYPE_SIZE - 0.5)


@dataclass(frozen=True)
class Series:
    """Told from the others by its dashes and its marks as well as by colour."""

    label: str
    pen: Pen
    shape: int | None

    @classmethod
    def nth(cls, place: int, label: str, look: Look) -> "Series":
        colours = (look.primary, look.accent, *_MORE_COLOURS)
        return cls(shorten(label, 60), Pen(colours[place % len(colours)], 1.1, _DASHES[place % len(_DASHES)]), place)

    def mark(self, sheet: Sheet, points: Iterable[Point], size: float = 2.4) -> None:
        if self.shape is not None:
            sheet.marks(points, self.shape, self.pen.colour, filled=self.shape % 2 == 0, size=size)


class Legend:
    """Set in rows at the top of a sheet."""

    def __init__(self, series: Iterable[Series], lines: bool = True) -> None:
        self.lines, self.key_width = lines, 24 if lines else 10
        self.places = []
        x, row = 2.0, 0
        for entry in series:
            width = self.key_width + text_width(entry.label) + 12
            if x > 2 and x + width > TEXT_WIDTH:
                x, row = 2.0, row + 1
            self.places.append((entry, x, LEGEND_LINE * (row + 0.5)))
            x += width
        self.height = LEGEND_LINE * (row + 1) + 2 if self.places else 0.0

    def draw(self, sheet: Sheet, filled: bool = False) -> None:
        for entry, x, y in self.places:
            if self.lines:
                sheet.line([(x, y), (x + self.key_width - 4, y)], entry.pen)
            middle = [(x + self.key_width / 2 - 2, y)]
            if filled and entry.shape is not None:
                sheet.marks(middle, entry.shape, entry.pen.colour)
            else:
                entry.mark(sheet, middle)
            sheet.text(x + self.key_width, y, entry.label)


def fit_label(text: str, width: float, size: float = TYPE_SIZE) -> str:
    length = min(len(text), 80)
    while length > 4 and text_width(shorten(text, length), size) > width:
        length -= 1
    return shorten(text, max(length, 4))
