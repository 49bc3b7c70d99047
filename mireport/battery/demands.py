"""What pairwise polychoric correlations ask of the data: answers missing by chance alone, and enough people."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from mireport.battery.methods import FULL_INFORMATION, METHODS, ORDERED_FULL_INFORMATION
from mireport.sample.responses import Responses

# docs/methods.md has the measurements behind these.
MATERIAL_SHIFT = 0.1  # SDs
# The people needed in each group or wave, and the further ones for each variable. With fewer, many fits fail.
_NEEDED_IN_GROUPS, _NEEDED_IN_WAVES = (10, 1.5), (60, 3.0)
_FEWEST_FOR_FIT = 80
_SELECTION_ALPHA = 0.01  # over all the comparisons made
_FEWEST_ON_A_SIDE = 10  # for the normal approximation


class Selective(NamedTuple):
    """Those who answered an item differ from everyone, in other answers."""

    group: int
    item: int
    shift: float  # in SDs
    z: float


class TooFew(NamedTuple):
    group: int
    people: int
    for_fit: bool  # so few that the linear model's χ² would condemn a true model too


Strain = Selective | TooFew


def strain_on_polychorics(responses: Responses) -> Strain | None:
    """Too few people come first: what serves them serves missing answers too."""
    return too_few_people(responses) or selective_missing(responses) if responses.scale.ordinal else None


def bearable_method(strain: Strain, responses: Responses) -> str:
    """One that uses every answer. It takes them as ordered where the people and the model allow."""
    ordered, scale = METHODS[ORDERED_FULL_INFORMATION], responses.scale
    needs_covariances = any(scale.factor_of[first] == scale.factor_of[second] for first, second in scale.covariances)
    if isinstance(strain, TooFew) or needs_covariances or scale.second_order or ordered.why_not(responses):
        return FULL_INFORMATION
    return ORDERED_FULL_INFORMATION


def selective_missing(responses: Responses) -> Selective | None:
    """The clearest selection that is both material and significant, if there is one."""
    tested = list(_selections(responses))
    critical = -ndtri(_SELECTION_ALPHA / 2 / max(sum(len(shifts) for *_, shifts, _ in tested), 1))
    found = [
        Selective(group, item, float(shifts[at]), float(z[at]))
        for group, item, shifts, z in tested
        for at in np.flatnonzero((shifts >= MATERIAL_SHIFT) & (z > critical))
    ]
    return max(found, key=lambda selection: selection.z, default=None)


def too_few_people(responses: Responses) -> TooFew | None:
    group, variables = int(responses.sizes.argmin()), responses.blocks[0].shape[1]
    people = int(responses.sizes[group])
    least, per_variable = _NEEDED_IN_WAVES if responses.paired else _NEEDED_IN_GROUPS
    for_fit = people < max(_FEWEST_FOR_FIT, 2 * variables)
    return TooFew(group, people, for_fit) if people < least + per_variable * variables else None


def _selections(responses: Responses) -> Iterator[tuple[int, int, np.ndarray, np.ndarray]]:
    """Group, item, and for each other answer or score the absolute shift and its z.

    If chance alone picks m of n people, the mean of a standardised variable among them has the variance 1/m − 1/n.
    """
    items = len(responses.scale.items)
    for block, answers in enumerate(responses.blocks):
        absent = np.isnan(answers)
        incomplete = np.flatnonzero(absent.sum(axis=0) >= _FEWEST_ON_A_SIDE)
        if not len(incomplete):
            continue
        # Items that the same people lack, such as a wave's, are one comparison.
        firsts = {np.packbits(absent[:, variable]).tobytes(): variable for variable in incomplete[::-1].tolist()}
        variables = sorted(firsts.values())
        sums, lacking, known = [], [], []  # per predictor
        for predictor in _predictors(responses, answers):
            seen = ~np.isnan(predictor)
            chosen = absent[np.ix_(seen, variables)]
            sums.append(predictor[seen] @ chosen)
            lacking.append(chosen.sum(axis=0))
            known.append(seen.sum())
        for variable, total, lost in zip(variables, np.transpose(sums), np.transpose(lacking), strict=True):
            kept = known - lost
            enough = np.minimum(kept, lost) >= _FEWEST_ON_A_SIDE
            shifts = np.abs(total[enough]) / kept[enough]
            errors = np.sqrt(1 / kept[enough] - 1 / (kept + lost)[enough])
            yield block * responses.waves + variable // items, variable % items, shifts, shifts / errors


def _predictors(responses: Responses, answers: np.ndarray) -> Iterator[np.ndarray]:
    """Standardised: each answer of a block, and each factor's mean answer in each wave."""
    scale = responses.scale
    for wave in np.hsplit(answers, answers.shape[1] // len(scale.items)):
        for factor in range(len(scale.factors)):
            total, count = np.zeros((2, len(wave)))
            for item in scale.members(factor):
                yield (column := _standardised(wave[:, item]))
                total += np.nan_to_num(column) * scale.signs[item]
                count += ~np.isnan(column)
            yield _standardised(total / np.where(count, count, np.nan))


def _standardised(values: np.ndarray) -> np.ndarray:
    given = values[~np.isnan(values)]
    return (values - given.mean()) / given.std(ddof=1) if len(given) > 1 and np.ptp(given) else values * np.nan
