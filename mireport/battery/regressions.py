"""The item tests of `lor`: each item's regressions on a score from the held items of its factor, and itself."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress

import numpy as np

from mireport.battery.items import held_alone, testable
from mireport.battery.ladder import fit_refined
from mireport.battery.sample import Sample
from mireport.battery.statistics import OfTest, blank
from mireport.models.estimators import raw_difference
from mireport.models.marginal import Marginal
from mireport.models.parameters import marked
from mireport.models.regression import regression_logliks

Held = tuple[int, ...]  # places among a factor's items


def regression_tests(sample: Sample, held: dict[str, Sequence[int]]) -> dict[str, np.ndarray]:
    """Per baseline, (items, 3, OfTest). All factors' regressions are fitted together, and equal ones once."""
    responses, scale = sample.responses, sample.responses.scale
    keys: dict[str, list[tuple[int, Held]]] = {baseline: [] for baseline in held}
    scores: dict[tuple[int, Held], np.ndarray] = {}
    for factor in range(len(scale.factors)):
        members = scale.members(factor)
        sets = [tuple(place for place, item in enumerate(members) if item in items) for items in held.values()]
        for baseline, own in zip(held, sets, strict=True):
            keys[baseline] += [(item, own) for item in members]
        with suppress(np.linalg.LinAlgError):  # this factor's tests then fail alone
            for own, rows in _scores(sample, factor, dict.fromkeys(sets)):
                tested = np.flatnonzero(testable([0] * len(members), own))
                scores |= {(members[place], own): rows[place] for place in tested}

    codes = np.concatenate(responses.categories.codes).T
    group_of = np.repeat(np.arange(len(responses.groups)), [len(group) for group in responses.answers])
    fitted = regression_logliks(
        [codes[item] for item, _ in scores], [*scores.values()], group_of, sample.plan.precision
    )
    by_key, found = dict(zip(scores, fitted, strict=True)), {}
    for baseline, items in held.items():
        logliks = np.array([by_key.get(key, blank(4)) for key in keys[baseline]])
        tests = found[baseline] = blank(len(logliks), 3, len(OfTest))
        tests[..., OfTest.STATISTIC] = raw_difference(-logliks[:, [2, 1, 1]], -logliks[:, [3, 2, 3]])
        tests[..., OfTest.DF] = np.outer(~held_alone(scale.factor_of, items), [1, 1, 2]) * (len(responses.groups) - 1)
        tests[..., OfTest.DELTA_R2] = tests[..., OfTest.STATISTIC] / (-2 * logliks[:, :1])
    return found


def _scores(sample: Sample, factor: int, sets: Collection[Held]) -> Iterator[tuple[Held, np.ndarray]]:
    """For each set, (the factor's items, people); NaN where the pooled model failed."""
    responses, members = sample.responses, sample.responses.scale.members(factor)
    if sample.plan.lor_score == "latent":
        objective, start = sample.pooled_graded(factor)
        pooled = fit_refined(objective, [objective.layout.configural], start)[0]
        assert isinstance(pooled.objective, Marginal)
        for own in sets:
            yield own, pooled.objective.expected_traits(pooled.theta, 0, own) + 0 * pooled.value
    else:
        keyed = (np.concatenate(responses.answers) * responses.scale.signs)[:, members].T
        for own in sets:
            yield own, keyed[list(own)].sum(axis=0) + np.where(marked(own, len(members))[:, None], 0, keyed)
