"""A factor's total as observed in one group: its mean, its SD and Cronbach's (1951) α."""

from typing import NamedTuple

import numpy as np

from mireport.followup.everyone import Totals
from mireport.followup.scores import total_of
from mireport.followup.weighted import WeightedScores
from mireport.sample.responses import Responses


class Total(NamedTuple):
    people: int  # whom it is of
    mean: float = np.nan
    sd: float = np.nan
    alpha: float = np.nan


def observed_totals(responses: Responses, factor: int, everyone: Totals) -> list[Total]:
    """Per group, in the file's codes. One that was not asked an item has no total, and like ω the α of the rest."""
    coded = responses.in_codes()
    members = list(responses.scale.members(factor))
    totals = []
    for people, asked in zip(coded.people, coded.asked[:, members], strict=True):
        answers, signs = people.answers[:, members], coded.scale.signs_on(factor)[members]
        complete = ~np.isnan(answers[:, asked]).any(axis=1)
        alpha = _alpha((answers * signs)[complete][:, asked], people.weights[complete])
        scores = WeightedScores.of(total_of(coded, factor, answers), people)
        mean, sd = (scores.mean, np.sqrt(scores.variance)) if len(scores) > 1 else (np.nan, np.nan)
        totals.append(Total(len(scores), mean, sd, alpha))
    for group, own in enumerate(everyone):
        if own:
            totals[group] = Total(own.people, own.mean[0], np.sqrt(own.variance[0]), own.alpha[0])
    return totals


def _alpha(answers: np.ndarray, weights: np.ndarray) -> float:
    people, items = answers.shape
    if min(people, items) < 2 or not np.ptp(answers.sum(axis=1)):
        return np.nan
    covariances = np.cov(answers.T, aweights=weights, ddof=0)
    return float(items / (items - 1) * (1 - covariances.trace() / covariances.sum()))
