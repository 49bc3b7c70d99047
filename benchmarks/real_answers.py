"""Real scales to measure on, and the invariant and biased samples that can be made from them."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from importlib.resources import files
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import ndtri

from mireport.sample.responses import Responses, Scale

CASES = Path(__file__).parent.parent / "tests" / "reference" / "cases"
_BFI = {name: [f"{name[0]}{item}" for item in range(1, 6)] for name in ("Agree", "Consc", "Extra", "Neuro", "Open")}
_BFI_REVERSE = "A1", "C4", "C5", "E1", "E2", "O2", "O5"


@dataclass(frozen=True)
class Questionnaire:
    name: str
    factors: dict[str, list[str]]
    frame: pd.DataFrame  # reverse keys applied

    def answers(self, factors: Sequence[str]) -> tuple[Scale, np.ndarray]:
        """Of the people who answered any item of these factors."""
        items = [item for factor in factors for item in self.factors[factor]]
        factor_of = tuple(place for place, factor in enumerate(factors) for _ in self.factors[factor])
        return Scale(tuple(items), tuple(factors), factor_of), self.frame[items].dropna(how="all").to_numpy(float)


def questionnaires(folder: Path | None) -> Iterator[Questionnaire]:
    """Those that a folder's scales.json describes: {file name: {factors, reverse}}. Without one, the bundled `bfi`."""
    described = {"bfi": {"factors": _BFI, "reverse": _BFI_REVERSE}}
    if folder:
        described = json.loads((folder / "scales.json").read_text(encoding="utf-8"))
    for name, entry in described.items():
        frame = pd.read_csv((folder or Path(str(files("mireport.specs"))) / "data") / f"{name}.csv")
        for item in entry["reverse"]:
            frame[item] = frame[item].min() + frame[item].max() - frame[item]
        yield Questionnaire(name, entry["factors"], frame)


def split(scale: Scale, answers: np.ndarray, sizes: Sequence[int], rng: np.random.Generator) -> Responses:
    """Groups that are invariant by construction. Rows are drawn again only where there are too few."""
    rows = rng.choice(len(answers), sum(sizes), replace=sum(sizes) > len(answers))
    groups = tuple(np.split(answers[rows], np.cumsum(sizes)[:-1]))
    return Responses(scale, tuple(f"G{group + 1:02}" for group in range(len(sizes))), groups)


def swap_waves(study: Responses, people: int, rng: np.random.Generator) -> Responses:
    """Some of a study's people, each with their waves in a random order."""
    answers = np.stack(study.answers, axis=1)[rng.choice(len(study.answers[0]), people, replace=False)]
    order = rng.permuted(np.tile(np.arange(len(study.groups)), (people, 1)), axis=1)
    return replace(study, answers=tuple(answers[np.arange(people), wave] for wave in order.T))


def styled(people: Sequence[int], means: Sequence[float], rng: np.random.Generator) -> Responses:
    """Invariant, but not as the model has it: ten items with five categories, loading .55 to .75.

    Every other item loads .35 on an ignored factor, and each person's latent responses are multiplied by exp(0.45 z).
    """
    loadings, ignored = np.linspace(0.55, 0.75, 10), np.tile([0.35, 0], 5)
    cuts, groups = ndtri(np.arange(1, 5) / 5), []
    for size, mean in zip(people, means, strict=True):
        trait, other, style = rng.standard_normal((3, size, 1))
        unique = np.sqrt(1 - loadings**2 - ignored**2) * rng.standard_normal((size, 10))
        latent = ((trait + mean) * loadings + other * ignored + unique) * np.exp(0.45 * style)
        groups.append(1.0 + np.searchsorted(cuts, latent))
    scale = Scale(tuple(f"q{item + 1:02}" for item in range(10)), ("Trait",), (0,) * 10)
    return Responses(scale, tuple(f"G{group + 1:02}" for group in range(len(people))), tuple(groups))
