"""Whether those who miss a wave scored differently, at the wave before it, from those who stay."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtr

from mireport.followup.scores import mean_answers
from mireport.followup.weighted import WeightedScores, df_of, sampling_variance
from mireport.sample.responses import Responses


class Dropout(NamedTuple):
    factor: int
    wave: int
    stayed: int
    left: int
    d: float = np.nan  # positive where those who left had scored higher
    statistic: float = np.nan
    p: float = np.nan
    related: bool | None = None


def dropout_tests(responses: Responses, alpha: float) -> list[Dropout]:
    """Of each wave that someone left, arm by arm.

    Uncorrected, since missing a selective dropout costs more than a needless full-information fit.
    """
    factors = range(len(responses.scale.factors) if responses.paired else 0)
    later = [wave for wave in range(len(responses.groups)) if wave % responses.waves]
    tests = [_test(responses, factor, wave, alpha) for factor in factors for wave in later]
    return [test for test in tests if test.left]


def _test(responses: Responses, factor: int, wave: int, alpha: float) -> Dropout:
    """Student's t: if people leave at random, both sides have the same variance.

    A score is the mean of the centred answers given, so that a skipped item costs nobody their place in the test.
    """
    scores = mean_answers(responses, factor, wave - 1)
    absent = np.isnan(mean_answers(responses, factor, wave))
    stayed, left = (WeightedScores.of(scores[side], responses.people[wave].take(side)) for side in (~absent, absent))
    if not len(stayed) or not len(left):
        return Dropout(factor, wave, len(stayed), len(left))
    sides = [stayed, left]
    variance = sum(side.people.weights @ side.deviations**2 for side in sides) / np.float64(len(stayed) + len(left) - 2)
    error = variance * (1 / len(stayed) + 1 / len(left))
    if responses.designs:  # a few who left say too little of their own variance to go below Student's
        error = max(error, sampling_variance(sides, [-stayed.on_mean, left.on_mean]))
    d, statistic = (left.mean - stayed.mean) / np.sqrt([variance, error])
    p = 2 * stdtr(df_of(sides), -abs(statistic))
    return Dropout(factor, wave, len(stayed), len(left), d, statistic, p, None if np.isnan(p) else bool(p < alpha))
