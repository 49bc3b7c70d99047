"""How often a group whose codes all run backwards is refused, and how often a sound one is.

Run from the repository's root: python -m benchmarks.reversed_codes [--scales FOLDER]
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.real_answers import questionnaires, split
from mireport.data.reversals import is_mirror_image

SEED = 2


def real(folder: Path | None, people: int, rng: np.random.Generator) -> Iterator[tuple[np.ndarray, ...]]:
    """Twenty random splits of each scale."""
    for questionnaire in questionnaires(folder):
        for factor in questionnaire.factors:
            scale, answers = questionnaire.answers([factor])
            yield from (split(scale, answers, [people] * 2, rng).answers for _ in range(20))


def simulated(people: int, rng: np.random.Generator) -> Iterator[tuple[np.ndarray, ...]]:
    """Groups up to 2 SD apart, with none, 40% or all of the items biased. Some scales are quite symmetric."""
    for _ in range(1000):
        items, categories = rng.choice([3, 4, 5, 6, 10, 20]), rng.choice([2, 3, 4, 5, 7])
        loadings = rng.uniform(0.4, 0.85, items)
        difficulties = rng.normal(rng.choice([0, 0.5, 1]), rng.choice([0, 0.2, 0.5]), items)
        cuts = np.sort(np.linspace(-1.7, 1.7, categories + 1)[1:-1] + rng.normal(0, 0.1, categories - 1))
        minority = (np.arange(items) < int(0.4 * items)) * rng.choice([-0.5, 0.25, 0.5])
        traits = rng.normal([0, rng.uniform(0, 2)], [1, rng.uniform(0.6, 1.4)], (people, 2)).T[..., None]
        latent = traits * loadings + rng.standard_normal((2, people, items)) * np.sqrt(1 - loadings**2) - difficulties
        latent[1] += rng.choice([np.zeros(items), minority, rng.normal(0, 0.2, items)])
        yield tuple(np.digitize(latent, cuts).astype(float))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scales", type=Path)
    folder, rng = parser.parse_args().scales, np.random.default_rng(SEED)
    print("| answers | people a group | pairs | sound ones refused | share of reversed ones refused |")
    for people in (50, 100, 300, 1500):
        for name, pairs in (("real", real(folder, people, rng)), ("simulated", simulated(people, rng))):
            found = [
                (
                    is_mirror_image(own, base),
                    is_mirror_image(np.nanmin([own, base]) + np.nanmax([own, base]) - own, base),
                )
                for base, own in pairs
            ]
            sound, backwards = np.transpose(found)
            print(f"| {name} | {people} | {len(found)} | {sound.sum()} | {backwards.mean():.2f} |")


if __name__ == "__main__":
    main()
