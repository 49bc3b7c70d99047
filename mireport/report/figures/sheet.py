"""A drawing in points from the top left: lines and labels, which are SVG's own elements.

matplotlib makes the PDF and PNG. Importing it takes longer than drawing all the figures, so HTML does without.
"""

import io
import re
import warnings
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import cos, pi, sin
from typing import Any, NamedTuple

from lxml import etree
from lxml.builder import ElementMaker

from mireport.report.figures.fonts import FACE, fonts_for
from mireport.report.grid import TEXT_WIDTH, ems
from mireport.report.text import printable

Point = tuple[float, float]

INK, GREY, FAINT, WHITE = "#1a1a1a", "#6b6b6b", "#d9d9d9", "#ffffff"
TYPE_SIZE = 7.5
TALLEST = 560.0  # leaves room on a page for the title and the note
_JOINED_SCRIPTS = re.compile("[\u0590-\u109f\u1780-\u17ff]")  # Hebrew, Arabic and those of South and Southeast Asia
_FACES = (FACE, "Verdana")
_SVG = ElementMaker(namespace="http://www.w3.org/2000/svg", nsmap={None: "http://www.w3.org/2000/svg"})
_ANCHORS = {"left": "start", "center": "middle", "right": "end"}
_NO_DATE = {"svg": {"Date": None, "Creator": None, "Format": None, "Type": None}, "pdf": {"CreationDate": None}}


def _polygon(corners: int, turn: float = 0, radii: Sequence[float] = (1.0,)) -> list[Point]:
    angles = [2 * pi * (corner + turn) / corners for corner in range(corners)]
    return [(radii[k % len(radii)] * sin(angle), -radii[k % len(radii)] * cos(angle)) for k, angle in enumerate(angles)]


SHAPES = (
    _polygon(12),
    _polygon(4, 0.5, (1.25,)),
    _polygon(3, 0, (1.35,)),
    _polygon(4, 0, (1.3,)),
    _polygon(3, 0.5, (1.35,)),
    _polygon(10, 0, (1.5, 0.65)),
    _polygon(8, 1, (1.5, 0.55)),
    _polygon(3, 0.25, (1.35,)),
)


@dataclass(frozen=True)
class Pen:
    colour: str = INK
    width: float = 0.6
    dashes: tuple[float, ...] = ()
    fill: str | None = None


class _Label(NamedTuple):
    x: float
    y: float  # of the baseline
    text: str
    align: str
    size: float
    turned: bool

    @property
    def outlined(self) -> bool:
        """WeasyPrint sets an SVG's letters one by one, which parts those that should join."""
        return bool(_JOINED_SCRIPTS.search(self.text))


class Sheet:
    def __init__(self, height: float) -> None:
        self.width, self.height = TEXT_WIDTH, height
        self._paths: dict[Pen, list[Sequence[Point]]] = defaultdict(list)  # drawn in the order of the pens' first use
        self._labels: list[_Label] = []

    def line(self, points: Sequence[Point], pen: Pen) -> None:
        if points:
            self._paths[pen].append(points)

    def box(self, left: float, top: float, width: float, height: float, fill: str) -> None:
        corners = [(left, top), (left + width, top), (left + width, top + height), (left, top + height)]
        self.line(corners, Pen(width=0, fill=fill))

    def marks(self, points: Iterable[Point], shape: int, colour: str, filled: bool = True, size: float = 2.4) -> None:
        outline = SHAPES[shape % len(SHAPES)]
        for x, y in points:
            corners = [(x + size * across, y + size * down) for across, down in outline]
            self.line(corners, Pen(colour, 0.7, fill=colour if filled else WHITE))

    def text(
        self, x: float, y: float, text: str, align: str = "left", size: float = TYPE_SIZE, turned: bool = False
    ) -> None:
        """`y` is the middle of the line; for text turned to read upwards, `x` is."""
        x, y = (x + 0.35 * size, y) if turned else (x, y + 0.35 * size)
        self._labels.append(_Label(x, y, printable(text), align, size, turned))

    @cached_property
    def svg(self) -> bytes:
        if any(label.outlined for label in self._labels):
            return self._save("svg")
        width, height = f"{self.width:g}", f"{self.height:g}"
        font = {"font-family": ", ".join([*map(repr, _FACES), "sans-serif"]), "fill": INK}
        drawing = _SVG.svg(
            {"width": f"{width}pt", "height": f"{height}pt", "viewBox": f"0 0 {width} {height}"},
            _SVG.rect(width=width, height=height, fill=WHITE),
            _SVG.g({"stroke-linejoin": "round"}, *(_svg_path(pen, lines) for pen, lines in self._paths.items())),
            _SVG.g(font, *(_svg_text(label) for label in self._labels if label.text)),
        )
        return etree.tostring(drawing, encoding="utf-8", pretty_print=True)

    def export(self, kind: str) -> bytes:
        """As `svg`, `pdf` or `png`, the last at 300 dpi."""
        return self.svg if kind == "svg" else self._save(kind)

    def _save(self, kind: str) -> bytes:
        import matplotlib

        # An SVG's viewer sets its text in the viewer's own fonts, but for the labels that are drawn as outlines.
        drawn = [label.text for label in self._labels if kind != "svg" or label.outlined]
        fallbacks = fonts_for(frozenset("".join(drawn)))
        settings: Any = {
            "font.family": ["sans-serif", *fallbacks],
            "font.sans-serif": list(_FACES),
            "text.parse_math": False,
            "text.usetex": False,
            "savefig.bbox": None,
            "figure.autolayout": False,
            "figure.constrained_layout.use": False,
            "svg.fonttype": "none",
            "svg.hashsalt": "mireport",
            "pdf.fonttype": 3 if fallbacks else 42,  # 42 is for TrueType alone
        }
        stream = io.BytesIO()
        with matplotlib.rc_context(settings), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph")  # `fonts_for` has said so, once
            figure = self._figure()
            figure.savefig(stream, format=kind, dpi=300, facecolor=WHITE, metadata=_NO_DATE.get(kind))
        figure.texts.clear()  # they hold the bitmap, up to 18 MB, which would wait for the garbage collector
        return stream.getvalue()

    def _figure(self) -> Any:
        from matplotlib.figure import Figure
        from matplotlib.patches import PathPatch
        from matplotlib.path import Path
        from matplotlib.patheffects import Normal
        from matplotlib.transforms import Affine2D

        figure = Figure((self.width / 72, self.height / 72))
        points = Affine2D().translate(0, -self.height).scale(1 / 72, -1 / 72) + figure.dpi_scale_trans
        for pen, lines in self._paths.items():
            vertices: list[Point] = []
            codes = []
            for line in lines:
                closing = [line[0]] if pen.fill else []
                vertices += [(round(x, 1), round(y, 1)) for x, y in [*line, *closing]]
                codes += [Path.MOVETO, *[Path.LINETO] * (len(line) - 1), *[Path.CLOSEPOLY] * len(closing)]
            patch = PathPatch(Path(vertices, codes), transform=points, snap=False, joinstyle="round")
            patch.set(ec=pen.colour, fc=pen.fill or "none", lw=pen.width, ls=(0, pen.dashes) if pen.dashes else "-")
            figure.add_artist(patch)
        for label in self._labels:
            text = figure.text(label.x, label.y, label.text, transform=points, color=INK, rotation_mode="anchor")
            text.set(ha=label.align, size=label.size, rotation=90 * label.turned)
            if label.outlined:
                text.set_path_effects([Normal()])
        return figure


def _svg_path(pen: Pen, lines: Iterable[Sequence[Point]]) -> Any:
    ending = "z" if pen.fill else ""
    outline = "".join("M" + "L".join(f"{x:.1f} {y:.1f}" for x, y in line) + ending for line in lines)
    style = {"fill": pen.fill or "none"}
    if pen.width:
        style |= {"stroke": pen.colour, "stroke-width": f"{pen.width:g}"}
    if pen.dashes:
        style["stroke-dasharray"] = ",".join(f"{pen.width * length:g}" for length in pen.dashes)
    return _SVG.path(style, d=outline)


def _svg_text(label: _Label) -> Any:
    x, y = f"{label.x:g}", f"{label.y:g}"
    style = {"font-size": f"{label.size:g}", "text-anchor": _ANCHORS[label.align]}
    if label.turned:
        style["transform"] = f"rotate(-90 {x} {y})"
    return _SVG.text(label.text, style, x=x, y=y)


def text_width(text: str, size: float = TYPE_SIZE) -> float:
    """In the figures' face, which is wider than the text's."""
    return 1.2 * size * ems(text)
