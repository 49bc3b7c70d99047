"""Totals and screening shares where answers are missing, against the population's own.

Run from the repository's root: python -m benchmarks.missing_totals [--samples N] [--people N]
"""

import argparse
from collections.abc import Callable, Iterator
from dataclasses import replace
from zlib import crc32

import numpy as np
from scipy.special import expit

from benchmarks.populations import one_factor
from benchmarks.real_answers import CASES, questionnaires
from mireport.data.prepare import prepare
from mireport.followup.cutoffs import screen
from mireport.followup.everyone import everyones_differences, everyones_totals
from mireport.followup.scores import observed_differences
from mireport.sample.responses import Responses
from mireport.spec.load import load_spec

# Empties some of one group's later answers, given its earlier ones.
Gaps = Callable[[np.ndarray, np.ndarray, np.random.Generator], np.ndarray]


def _at_random(_: np.ndarray, later: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return np.where(rng.random(later.shape) < 0.1, np.nan, later)


def _likelier_if_high(earlier: np.ndarray, later: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    totals = earlier.sum(axis=1, keepdims=True)
    return np.where(
        rng.random(totals.shape) < expit(1.5 * (totals - totals.mean()) / totals.std() - 1.2), np.nan, later
    )


def _lowest(earlier: np.ndarray, later: np.ndarray, _: np.random.Generator) -> np.ndarray:
    totals = earlier.sum(axis=1, keepdims=True)
    return np.where(totals <= np.quantile(totals, 0.3), np.nan, later)


def _highest(earlier: np.ndarray, later: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return _lowest(-earlier, later, rng)


GAPS: dict[str, Gaps] = {"random": _at_random, "likelier": _likelier_if_high, "lowest": _lowest, "highest": _highest}


def populations() -> Iterator[tuple[str, Responses]]:
    """Each is two groups or waves without gaps, from which people are drawn."""
    for name, stability in (("simulated groups", None), ("simulated waves", 0.7)):
        population = one_factor(np.full(6, 0.75), np.array([0, 0.3]), np.ones(2), 200_000, stability=stability)
        yield name, population.draw(np.random.default_rng(0))
        if not stability:
            whole = population.draw(np.random.default_rng(0))
            yield "simulated floor", Responses(whole.scale, whole.groups, tuple(np.maximum(whole.answers, 3)))
    scale, answers = next(questionnaires(None)).answers(["Neuro"])
    yield "real groups", Responses(scale, ("A", "B"), (answers[~np.isnan(answers).any(axis=1)],) * 2)
    study = prepare(load_spec(CASES / "sai-two-waves" / "spec.yaml")).groupings[0].responses
    yield (
        "real waves",
        replace(study, answers=tuple(np.array(study.answers)[:, ~np.isnan(study.answers).any(axis=(0, 2))])),
    )


def recovery(whole: Responses, gaps: Gaps, people: int, samples: int, rng: np.random.Generator) -> str:
    """Only the second group or wave has gaps. In groups they are in all items but the first two."""
    totals = np.sum(whole.in_codes().answers, axis=2)
    cutoff, rows = np.quantile(totals[1], 0.65), []
    share, d = np.mean(totals[1] >= cutoff), observed_differences(whole, 0)[0].d
    for _ in range(samples):
        drawn = rng.integers(totals.shape[1], size=(2, people))
        first, second = whole.answers[0][drawn[0]], whole.answers[1][drawn[0 if whole.paired else 1]]
        if whole.paired:
            second = gaps(first, second, rng)
        else:
            second[:, 2:] = gaps(second[:, :2], second[:, 2:], rng)
        sample = Responses(whole.scale, whole.groups, (first, second), whole.paired)
        everyone = everyones_totals(sample, 0, cutoff)
        plain, found = (screen(sample, 0, cutoff, True, None, [], own)[1].observed for own in ([], everyone))
        (gap,) = everyones_differences(everyone) or observed_differences(sample, 0)
        covered = found.low <= share <= found.high, gap.d_low <= d <= gap.d_high
        rows.append([bool(everyone), plain.value, found.value, covered[0], gap.d - d, covered[1]])
    return " | ".join(f"{value:.3f}" for value in (share, *np.mean(rows, axis=0)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=100)
    parser.add_argument("--people", type=int, default=500)
    asked = parser.parse_args()
    print("| answers | gaps | true share | estimated | of complete rows | reported | covered | bias of d | covered |")
    for name, whole in populations():
        for kind, gaps in GAPS.items():
            rng = np.random.default_rng(crc32(f"{name} {kind}".encode()))
            print(f"| {name} | {kind} | {recovery(whole, gaps, asked.people, asked.samples, rng)} |", flush=True)


if __name__ == "__main__":
    main()
