"""When a very large study has drawn enough invariant samples: by its data and its seed, and never by the clock."""

from math import ceil, comb, floor

import numpy as np

from mireport.battery.statistics import Statistics
from mireport.sample.responses import Responses
from mireport.spec.schema import USUAL_REPLICATIONS, Spec
from mireport.verdicts.readings import replications_to_decide
from mireport.verdicts.rule import Rule

_MANY_ANSWERS, _MANY_GROUPS = 200_000, 20
_BETWEEN_LOOKS = 100
_RISK = 0.005  # at most, at each look, that a test would have been decided otherwise by all the samples


def looks(spec: Spec, responses: Responses) -> list[int]:
    """The numbers of invariant samples at which the simulation may end, rising."""
    if spec.calibration.replications is not None:
        return [spec.calibration.replications]
    if sum(answers.size for answers in responses.answers) < _MANY_ANSWERS and len(responses.groups) < _MANY_GROUPS:
        return [USUAL_REPLICATIONS]
    early = range(_BETWEEN_LOOKS, USUAL_REPLICATIONS, _BETWEEN_LOOKS)
    return [*(count for count in early if count >= replications_to_decide(spec.criteria.alpha)), USUAL_REPLICATIONS]


def all_settled(rule: Rule, statistics: Statistics, ranked: Statistics, drawn: int, most: int) -> bool:
    """Of the deciding steps and items. One whose simulated samples too often failed is not settled."""
    nominal, calibrated = rule.deciding_tests(statistics, ranked)
    return all(is_settled(p, rule.criteria.alpha, drawn, most) for p in np.unique(calibrated[~np.isnan(nominal)]))


def is_settled(calibrated_p: float, alpha: float, drawn: int, most: int) -> bool:
    """Whether the samples so far would be too unusual a part of `most` that decide otherwise.

    Whatever the true p, the number of them that lie beyond the data is hypergeometric, given that among all.
    """
    if np.isnan(calibrated_p):
        return False
    beyond = round(calibrated_p * (drawn + 1) - 1, 6)
    fewest_to_hold = ceil(round(alpha * (most + 1), 6)) - 1
    if calibrated_p < alpha:
        in_all, seen = fewest_to_hold, range(max(ceil(beyond), 0) + 1)
    else:
        in_all, seen = fewest_to_hold - 1, range(floor(beyond), drawn + 1)
    return sum(comb(in_all, count) * comb(most - in_all, drawn - count) for count in seen) / comb(most, drawn) <= _RISK
