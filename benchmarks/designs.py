"""Trials and unasked items by simulation. Each sample takes the method that a run with default settings would.

Run from the repository's root: python -m benchmarks.designs [PART ...] [--samples N]
"""

import argparse
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from zlib import crc32

import numpy as np
from scipy.special import expit

from benchmarks.real_answers import CASES
from mireport.analysis import Analysis, analyse
from mireport.battery.fits import Fits
from mireport.battery.plan import Plan
from mireport.battery.run import run_battery
from mireport.battery.statistics import Key, p_values
from mireport.calibration.design import own_rows
from mireport.calibration.simulation import Tally
from mireport.data.prepare import prepare
from mireport.followup.change import Change, changes
from mireport.followup.conclusions import Conclusion
from mireport.planning import choose_plan
from mireport.sample.responses import Crossing, Responses, Scale
from mireport.spec.load import load_spec
from mireport.spec.schema import Spec

Draw = Callable[[np.random.Generator], Responses]

ITEMS = tuple(f"x{number}" for number in range(8))
LOADINGS = np.array([0.7, 0.6, 0.8, 0.55, 0.75, 0.65, 0.8, 0.6])
CUTS = {"symmetric": np.array([-1.6, -0.7, 0.2, 1.1]), "floor": np.array([-0.4, 0.4, 1.1]), "continuous": None}
CHANGES = -0.2, -0.7  # of the control and the treated arm, in SD of the first wave
STABILITY, ITEM_STABILITY, LATER_SD = 0.6, 0.2, 1.1
GROUP_MEANS = np.array([0, 0.2, 0.4, -0.3])
STYLE = 0.45  # the SD of the log of what each person's latent responses are multiplied by
SHIFTED_CELLS = {"both": [3], "wave": [1, 3], "arm": [2, 3]}


@dataclass(frozen=True)
class Trial:
    people: int = 200  # per arm
    items: str = "symmetric"
    dropout: str = "none"  # of 30% of the treated arm: at random, more likely if worse off, or just the worst off
    shift: float = 0.0  # of two items, in SD of their latent responses
    goes_with: str = "both"
    primary: str | None = None
    style: float = field(default=0.0, repr=False)

    def draw(self, rng: np.random.Generator) -> Responses:
        cells = []
        for change in CHANGES:
            first, later = _twice(rng, (self.people, 1), STABILITY)
            errors = _twice(rng, (self.people, len(ITEMS)), ITEM_STABILITY) * np.sqrt(1 - LOADINGS**2)
            cells += list(np.array([first, change + LATER_SD * later]) * LOADINGS + errors)
        shifted = rng.choice(len(ITEMS), 2, replace=False)
        for cell in SHIFTED_CELLS[self.goes_with]:
            cells[cell][:, shifted] -= self.shift
        if self.style:
            cells = list(cells * np.repeat(np.exp(self.style * rng.standard_normal((2, self.people, 1))), 2, axis=0))
        cuts = CUTS[self.items]
        cells = [own if cuts is None else np.digitize(own, cuts).astype(float) for own in cells]
        return _as_trial(_scale(cuts is not None), cells, self.dropout, rng)


def _as_trial(scale: Scale, cells: list[np.ndarray], dropout: str, rng: np.random.Generator) -> Responses:
    totals = cells[2].sum(axis=1)
    z = (totals - totals.mean()) / totals.std()
    leave = {"none": 0, "random": 0.3, "likelier": expit(1.5 * z - 1.2), "worst": z > np.quantile(z, 0.7)}
    cells[3][rng.random(len(z)) < leave[dropout]] = np.nan
    crossing = Crossing("arm", ("Control", "Treated"), ("Pre", "Post"))
    return Responses(scale, ("C1", "C2", "T1", "T2"), tuple(cells), True, crossing=crossing)


def _twice(rng: np.random.Generator, shape: tuple[int, int], r: float) -> np.ndarray:
    first, noise = rng.standard_normal((2, *shape))
    return np.array([first, r * first + np.sqrt(1 - r**2) * noise])


def _scale(ordinal: bool = True) -> Scale:
    return Scale(ITEMS, ("F",), (0,) * len(ITEMS), ordinal=ordinal)


def _spec(**analysis: object) -> Spec:
    settings = {"analysis": analysis, "calibration": {"replications": 0}}
    return load_spec({"groups": {"column": "arm"}, "scale": {"factors": {"F": ITEMS}}} | settings)


def _generator(condition: object) -> np.random.Generator:
    return np.random.default_rng(crc32(repr(condition).encode()))


def change(samples: int) -> Iterator[str]:
    plain, truth = Trial(), CHANGES[1] - CHANGES[0]
    trials = [replace(plain, dropout=dropout) for dropout in ("none", "random", "likelier", "worst")]
    trials += [replace(plain, shift=0.25), replace(plain, shift=0.5), replace(plain, shift=0.5, people=800)]
    trials += [replace(plain, shift=0.5, dropout="likelier"), replace(plain, items="continuous", dropout="likelier")]
    trials += [replace(plain, items="floor", dropout=dropout) for dropout in ("none", "likelier")]
    trials += [replace(plain, items="floor", dropout="likelier", primary="linear"), replace(plain, people=80)]
    yield "| people per arm | items | dropout | shift | primary | failed | bias (SE) | covered | width |"
    for trial in trials:
        found = _recovery(trial.draw, _generator(trial), samples, truth, trial.primary)
        yield f"| {trial.people} | {trial.items} | {trial.dropout} | {trial.shift} | {trial.primary} | {found} |"


def real(samples: int) -> Iterator[str]:
    """Two arms of 200, drawn at random from real people with two waves, do not differ in their change."""
    yield "| answers | dropout | failed | bias (SE) | covered | width |"
    for case in ("sai-two-waves", "msq-two-factors-waves"):
        study = prepare(load_spec(CASES / case / "spec.yaml")).groupings[0].responses.of_factor(0)
        whole = np.array(study.answers)[:, ~np.isnan(study.answers).any(axis=(0, 2))]

        def draw(
            rng: np.random.Generator, dropout: str, whole: np.ndarray = whole, scale: Scale = study.scale
        ) -> Responses:
            arms = rng.integers(whole.shape[1], size=(2, 200))
            return _as_trial(scale, [wave[people] for people in arms for wave in whole], dropout, rng)

        for dropout in ("none", "likelier", "worst"):
            found = _recovery(partial(draw, dropout=dropout), _generator((case, dropout)), samples, truth=0)
            yield f"| {case} | {dropout} | {found} |"


def _recovery(draw: Draw, rng: np.random.Generator, samples: int, truth: float, primary: str | None = None) -> str:
    spec, rows = _spec(primary=primary), []
    for _ in range(samples):
        plan = choose_plan(spec, responses := draw(rng)).plan
        (found,) = changes(Fits(plan.summaries(responses), plan, responses.scale), 0, 0.2, bool(primary))
        rows += [found.interval[:3]] if isinstance(found, Change) else []
    d, low, high = np.transpose(rows)
    return (
        f"{samples - len(d)} | {d.mean() - truth:.3f} ({d.std() / np.sqrt(len(d)):.3f}) | "
        f"{np.mean((low <= truth) & (truth <= high)):.3f} | {np.mean(high - low):.2f}"
    )


def _analysed(responses: Responses, method: str) -> Analysis:
    spec = _spec(methods=[method], baselines=["anchored"])
    return analyse(spec, responses, choose_plan(spec, responses), 1, Tally())


def sources(samples: int) -> Iterator[str]:
    yield "| bias goes with | scale rejected | flagged items, by what they were said to go with |"
    for trial in (Trial(), *(Trial(shift=0.5, goes_with=source) for source in SHIFTED_CELLS)):
        rng, rejected, said = _generator(trial), 0, Counter[str]()
        for _ in range(samples):
            analysis = _analysed(trial.draw(rng), "ccfa")
            rejected += analysis.verdicts.scales[0].invariant is False
            said.update(own.goes_with for own in analysis.followup.bias_sources if own.item is not None)
        yield f"| {trial.goes_with if trial.shift else 'no bias'} | {rejected / samples:.2f} | {dict(said)} |"


def _booklets(rng: np.random.Generator, shift: float = 0, style: float = 0) -> Responses:
    """Four groups of 300, each without two of the items. The shift is in one item of the second group."""
    noise = rng.standard_normal((4, 300, len(ITEMS))) * np.sqrt(1 - LOADINGS**2)
    latent = (GROUP_MEANS[:, None, None] + rng.standard_normal((4, 300, 1))) * LOADINGS + noise
    latent[1, :, 0] -= shift
    latent *= np.exp(style * rng.standard_normal((4, 300, 1)))
    answers = np.digitize(latent, CUTS["symmetric"]).astype(float)
    for group, own in enumerate(answers):
        own[:, 2 * group : 2 * group + 2] = np.nan
    return Responses(_scale(), tuple("ABCD"), tuple(answers))


def calibration(samples: int) -> Iterator[str]:
    """No bias, but response styles. Each sample is dealt twice, and the critical value is taken over all deals."""
    studies = {
        "trial": Trial(style=STYLE).draw,
        "trial with dropout": Trial(style=STYLE, dropout="random").draw,
        "unasked items": partial(_booklets, style=STYLE),
    }
    yield "| design | loadings rejected: nominal | calibrated | thresholds rejected: nominal | calibrated |"
    plan = Plan.of(["ccfa"], "ccfa", baselines=(), misfit_alpha=0).only_deciding(["ccfa"]).for_simulation()
    for name, draw in studies.items():
        rng, rows = _generator(name), []
        for _ in range(samples):
            battery = run_battery(draw(rng), plan)
            pool = own_rows(battery.fits)
            runs = [battery, *(run_battery(pool.invariant.draw(rng), plan) for _ in range(2))]
            rows.append([p_values(run.statistics.steps[Key("ccfa", "WLSR")]) for run in runs])
        real, *dealt = np.swapaxes(rows, 0, 1)
        levels = np.full(2, 0.05), np.nanquantile(np.concatenate(dealt), 0.05, axis=0)
        rates = np.transpose([np.mean(real < level, axis=0) for level in levels]).ravel()
        yield f"| {name} | " + " | ".join(f"{rate:.3f}" for rate in rates) + " |"


def unasked(samples: int) -> Iterator[str]:
    yield "| shift | scale rejected | that item flagged | another flagged | bias of d | covered |"
    for shift in (0, 0.5):
        rng, rows = _generator(("unasked", shift)), []
        for _ in range(samples):
            analysis = _analysed(_booklets(rng, shift), "ccfa")
            flags = [item.invariant is False for item in analysis.verdicts.items]
            found = analysis.followup.conclusions[0].by_group.items()
            gaps = np.array(
                [np.subtract(own.interval[:3], GROUP_MEANS[at]) for at, own in found if isinstance(own, Conclusion)]
            )
            covered = np.mean((gaps[:, 1] <= 0) & (gaps[:, 2] >= 0))
            rejected = analysis.verdicts.scales[0].invariant is False
            rows.append([rejected, flags[0], any(flags[1:]), gaps[:, 0].mean(), covered])
        yield f"| {shift} | " + " | ".join(f"{value:.3f}" for value in np.mean(rows, axis=0)) + " |"


PARTS = {
    "change": (change, 400),
    "real": (real, 300),
    "sources": (sources, 100),
    "unasked": (unasked, 200),
    "calibration": (calibration, 200),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=", ".join(PARTS))
    parser.add_argument("--samples", type=int, help="per condition")
    arguments = parser.parse_args()
    with np.errstate(all="ignore"):
        for part, usual in (PARTS[name] for name in arguments.parts or PARTS):
            for line in part(arguments.samples or usual):
                print(line, flush=True)
