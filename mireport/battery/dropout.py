"""Whether those who miss a wave scored differently, at the wave before it, from those who stay."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtr

from mireport.battery.scores import pooled_variance
from mireport.sample.responses import Responses


class Dropout(NamedTuple):
    stayed: int
    left: int
    d: float  # positive where those who left had scored higher
    statistic: float
    p: float


def dropout_test(responses: Responses, factor: int, wave: int) -> Dropout:
    """Student's t: if people leave at random, both sides have the same variance.

    A score is the mean of the centred answers given, so that a skipped item costs nobody their place in the test.
    """
    members = list(responses.scale.members(factor))
    before, after = (responses.answers[own][:, members] for own in (wave - 1, wave))
    present = ~np.isnan(before).all(axis=1)
    before, absent = before[present], np.isnan(after[present]).all(axis=1)
    scores = np.nanmean((before - np.nanmean(before, axis=0)) * responses.scale.signs[members], axis=1)
    stayed, left = scores[~absent], scores[absent]
    if not len(stayed) or not len(left):
        return Dropout(len(stayed), len(left), np.nan, np.nan, np.nan)
    d = (left.mean() - stayed.mean()) / np.sqrt(pooled_variance([stayed, left]))
    statistic = d / np.sqrt(1 / len(stayed) + 1 / len(left))
    return Dropout(len(stayed), len(left), d, statistic, 2 * stdtr(len(scores) - 2, -abs(statistic)))
