"""Whether those who miss a wave scored differently, at the wave before it, from those who stay."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtr

from mireport.followup.scores import pooled_variance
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
    """Of each wave that someone left.

    Uncorrected, since missing a selective dropout costs more than a needless full-information fit.
    """
    factors = range(len(responses.scale.factors) if responses.paired else 0)
    tests = [_test(responses, factor, wave, alpha) for factor in factors for wave in range(1, len(responses.groups))]
    return [test for test in tests if test.left]


def _test(responses: Responses, factor: int, wave: int, alpha: float) -> Dropout:
    """Student's t: if people leave at random, both sides have the same variance.

    A score is the mean of the centred answers given, so that a skipped item costs nobody their place in the test.
    """
    members = list(responses.scale.members(factor))
    before, after = responses.answers[wave - 1][:, members], responses.answers[wave][:, members]
    present = ~np.isnan(before).all(axis=1)
    before, absent = before[present], np.isnan(after[present]).all(axis=1)
    scores = np.nanmean((before - np.nanmean(before, axis=0)) * responses.scale.signs[members], axis=1)
    stayed, left = scores[~absent], scores[absent]
    if not len(stayed) or not len(left):
        return Dropout(factor, wave, len(stayed), len(left))
    d = (left.mean() - stayed.mean()) / np.sqrt(pooled_variance([stayed, left]))
    statistic = d / np.sqrt(1 / len(stayed) + 1 / len(left))
    p = 2 * stdtr(len(scores) - 2, -abs(statistic))
    return Dropout(factor, wave, len(stayed), len(left), d, statistic, p, None if np.isnan(p) else bool(p < alpha))
