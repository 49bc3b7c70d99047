"""The item tests of `lor`: each item's regressions on a score from the held items of its factor, and itself."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress

import numpy as np

from mireport.battery.objectives import pooled_graded
from mireport.battery.restrictions import held_alone, testable
from mireport.battery.statistics import OfTest, blank
from mireport.battery.summaries import Summaries
from mireport.models.estimators import raw_difference
from mireport.models.fitting import Solution, fit_refined
from mireport.models.marginal import Marginal
from mireport.models.parameters import marked
from mireport.models.regression import regression_logliks

POOLED = "pooled"  # the name of the latent score's model among the pilots
Held = tuple[int, ...]  # places among a factor's items

_EMPTY, _SCORE, _GROUP, _INTERACTION = range(4)  # the regressions, each with one more term
# Of the tests of loadings, locations and both.
_NULL, _FREER = [_GROUP, _SCORE, _SCORE], [_INTERACTION, _GROUP, _INTERACTION]


def regression_tests(summaries: Summaries, held: Mapping[str, Sequence[int]]) -> dict[str, np.ndarray]:
    """Per baseline, (items, 3, OfTest). All factors' regressions are fitted together, and equal ones once."""
    responses, scale = summaries.responses, summaries.responses.scale
    keys: dict[str, list[tuple[int, Held]]] = {baseline: [] for baseline in held}
    scores: dict[tuple[int, Held], np.ndarray] = {}
    for factor in range(len(scale.factors)):
        members = scale.members(factor)
        sets = [tuple(place for place, item in enumerate(members) if item in items) for items in held.values()]
        for baseline, places in zip(held, sets, strict=True):
            keys[baseline] += [(item, places) for item in members]
        with suppress(np.linalg.LinAlgError):  # this factor's tests then fail alone
            for places, rows in _scores(summaries, factor, dict.fromkeys(sets)):
                tested = np.flatnonzero(testable(scale.of_factor(factor), places))
                scores |= {(members[place], places): rows[place] for place in tested}

    codes = np.concatenate(responses.categories.codes).T
    group_of = np.repeat(np.arange(len(responses.groups)), [len(group) for group in responses.answers])
    fitted = regression_logliks([codes[item] for item, _ in scores], [*scores.values()], group_of, summaries.precision)
    by_key, found = dict(zip(scores, fitted, strict=True)), {}
    for baseline, items in held.items():
        logliks = np.array([by_key.get(key, blank(4)) for key in keys[baseline]])
        tests = found[baseline] = blank(len(logliks), 3, len(OfTest))
        tests[..., OfTest.STATISTIC] = raw_difference(-logliks[:, _NULL], -logliks[:, _FREER])
        tests[..., OfTest.DF] = np.outer(~held_alone(scale, items), [1, 1, 2]) * (len(responses.groups) - 1)
        tests[..., OfTest.DELTA_R2] = tests[..., OfTest.STATISTIC] / (-2 * logliks[:, [_EMPTY]])
    return found


def fit_pooled(summaries: Summaries, factor: int) -> Solution:
    objective, start, curvature = pooled_graded(summaries, factor).begun(summaries.pilots.get((POOLED, factor)))
    return fit_refined(objective, [objective.layout.configural], start, curvature)[0]


def _scores(summaries: Summaries, factor: int, sets: Collection[Held]) -> Iterator[tuple[Held, np.ndarray]]:
    """For each set, (the factor's items, people); NaN where the pooled model failed."""
    responses, members = summaries.responses, summaries.responses.scale.members(factor)
    if summaries.lor_score == "latent":
        pooled = fit_pooled(summaries, factor)
        assert isinstance(pooled.objective, Marginal)
        for places in sets:
            yield places, np.where(pooled.converged, pooled.objective.expected_traits(pooled.theta, 0, places), np.nan)
    else:
        keyed = (np.concatenate(responses.answers) * responses.scale.signs)[:, members].T
        for places in sets:
            yield places, keyed[list(places)].sum(axis=0) + np.where(marked(places, len(members))[:, None], 0, keyed)
