"""What the sections of one run share, and the lines that they give."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.speed.inputs import Shape, write_case
from benchmarks.speed.measure import in_r

TIMES_FASTER = 50  # the goal, where R takes over a second
LIKE_R = {"methods": ["ccfa", "grm-logit", "lor"], "baselines": ["constrained"]}  # what an R pass does


class Row(NamedTuple):
    label: str
    figures: str
    met: bool = True

    def __str__(self) -> str:
        return f"{' ' if self.met else '!'} {self.label:84} {self.figures}"


def beside(label: str, ours: float, theirs: float | None) -> Row:
    if not theirs:
        return Row(label, f"{1000 * ours:.0f} ms; R fails", met=False)
    figures = f"{1000 * ours:.0f} ms; R {theirs:.2f} s; {theirs / ours:.0f} times faster"
    return Row(label, figures, theirs <= 1 or theirs / ours >= TIMES_FASTER)


@dataclass(frozen=True)
class Bench:
    root: Path
    seed: int
    rscript: str
    studies: tuple[Path, ...] = ()
    _of_r: dict[tuple[Shape, tuple[str, ...]], dict[str, float]] = field(default_factory=dict)

    def case(self, shape: Shape, **settings: Any) -> Path:
        """A spec in a folder of its own. Within a run, one shape always has the same data."""
        return write_case(self.root / f"case{len(list(self.root.iterdir()))}", shape, self.seed, **settings)

    def r(self, shape: Shape, *parts: str) -> dict[str, float]:
        """R's CPU seconds on that shape's data. It is the slow side, so each is measured once."""
        if (shape, parts) not in self._of_r:
            self._of_r[shape, parts] = in_r(self.rscript, self.case(shape, anchors=["q01", "q02"]).parent, *parts)
        return self._of_r[shape, parts]
