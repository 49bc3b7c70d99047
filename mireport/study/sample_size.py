"""The group size at which a verdict reaches the power that is wanted."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import ceil, gcd

import numpy as np
from scipy.special import ndtri

from mireport.calibration.rates import Rate
from mireport.study.conditions import Bias, Condition
from mireport.study.rates import ANY_ITEM_VERDICT, FALSE_POSITIVE, ITEM_VERDICT, SCALE_VERDICT, TRUE_POSITIVE, Check
from mireport.study.results import StudyResults
from mireport.verdicts.rule import MOST_FAILED


@dataclass(frozen=True)
class Need:
    """One verdict's power in conditions that differ in size alone, the smallest first."""

    check: Check
    curve: dict[Condition, Rate]
    reached: bool
    condition: Condition  # the smallest from which all have the power; if there is none, the largest
    estimate: tuple[int, ...] | None  # the sizes, between two simulated ones, at which the power is just reached
    false_positives: Rate | None  # in `condition`, or for the scale in its twin without DIF

    @property
    def power(self) -> Rate:
        return self.curve[self.condition]


def needs_of(results: StudyResults) -> list[Need]:
    designs = defaultdict(list)
    for condition in sorted(results.rates, key=lambda condition: condition.sizes):
        designs[_design(condition)].append(condition)
    needs = []
    for design in dict.fromkeys(map(_design, results.rates)):
        for check in (SCALE_VERDICT, ITEM_VERDICT):
            found = {condition: results.rates[condition].get((check, TRUE_POSITIVE)) for condition in designs[design]}
            curve = {condition: rate for condition, rate in found.items() if rate}
            if len(curve) > 1:
                needs.append(_need(results, check, curve))
    return needs


def reliable(rate: Rate) -> bool:
    return rate.failed <= MOST_FAILED * (rate.usable + rate.failed)


def interpolate(sizes: Sequence[int], rates: Sequence[Rate], power: float) -> float:
    """Between two sizes. A test's power is close to a normal ogive in √n."""
    # Half a sample from 0 and 1, whose probits are infinite.
    probits = [ndtri(np.clip(rate.rate, 0.5 / (rate.usable + 1), 1 - 0.5 / (rate.usable + 1))) for rate in rates]
    return float(np.interp(ndtri(power), probits, np.sqrt(sizes)) ** 2)


def _design(condition: Condition) -> Condition:
    """With the ratio of the groups' sizes in their place."""
    return replace(condition, sizes=tuple(size // gcd(*condition.sizes) for size in condition.sizes))


def _need(results: StudyResults, check: Check, curve: dict[Condition, Rate]) -> Need:
    conditions, wanted = list(curve), results.study.power
    short = [place for place, rate in enumerate(curve.values()) if not (reliable(rate) and rate.rate >= wanted)]
    first = short[-1] + 1 if short else 0
    condition, estimate = conditions[min(first, len(conditions) - 1)], None
    if 0 < first < len(conditions) and reliable(curve[below := conditions[first - 1]]):
        size = interpolate([below.sizes[0], condition.sizes[0]], [curve[below], curve[condition]], wanted)
        estimate = tuple(min(own, 10 * ceil(own * size / condition.sizes[0] / 10)) for own in condition.sizes)
    if check == SCALE_VERDICT:
        twin = replace(condition, loading_dif=Bias(), threshold_dif=Bias()).key
        twins = (rates.get((check, FALSE_POSITIVE)) for other, rates in results.rates.items() if other.key == twin)
        false_positives = next(twins, None)
    else:
        false_positives = results.rates[condition].get((ANY_ITEM_VERDICT, FALSE_POSITIVE))
    return Need(check, curve, first < len(conditions), condition, estimate, false_positives)
