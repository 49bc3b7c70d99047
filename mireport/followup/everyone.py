"""A factor's totals as they would be had everyone answered, for studies whose complete rows are not typical.

The estimates are those of a saturated normal model by full information, which is right if an answer's absence depends
only on answers that were given. A delete-a-group jackknife gives their errors.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import betainc, ndtri

from mireport.followup.scores import Difference, mean_answers, quantile_95, total_of
from mireport.models.normal.likelihood import Block
from mireport.sample.people import People, SurveyDesign, variance_df
from mireport.sample.responses import Responses

_MATERIAL_SHIFT = 0.05  # SDs; a smaller one moves no share by more than .02
_ALPHA = 0.01  # over all the comparisons made
_FEWEST_ON_A_SIDE = 10  # for the normal approximation
_FOLDS = 20
_TINY = 1e-9


class Replicated(NamedTuple):
    """Of one group. Each estimate is (1 + folds,): from everyone, and then without each fold."""

    people: int
    df: float
    mean: np.ndarray
    variance: np.ndarray
    alpha: np.ndarray
    share: np.ndarray  # at or over the cutoff


Totals = list[Replicated | None]  # per group; None for one in which nobody answered all of the items


def selectively_deleted(responses: Responses) -> bool:
    """Whether listwise deletion would keep people who are not typical."""
    complete = [
        ~np.isnan(own[:, asked]).any(axis=1) for own, asked in zip(responses.answers, responses.asked, strict=True)
    ]
    return _untypical(responses, [np.all(waves, axis=0) for waves in responses.by_block(complete) for _ in waves])


def everyones_totals(responses: Responses, factor: int, cutoff: float | None) -> Totals:
    """In the file's codes. Empty where the complete rows can stand for everyone."""
    members = list(responses.scale.members(factor))
    whole = [~np.isnan(answers[:, members]).any(axis=1) for answers in responses.answers]
    if not _untypical(responses, whole):
        return []
    coded, folds, found = responses.in_codes(), _folds(responses), list[Replicated | None]()
    signs, offset = coded.scale.signs_on(factor)[members], total_of(coded, factor, np.zeros(len(members)))
    limit = np.nan if cutoff is None else _between_totals(coded, len(members), cutoff) - offset
    count, own = max(fold.max() for fold in folds) + 1, {coded.scale.factor_of[item] for item in members}
    for group, (people, complete) in enumerate(zip(coded.people, whole, strict=True)):
        if not complete.any():
            found.append(None)
            continue
        others = [scores for (of, at), scores in _mean_answers(coded, group).items() if at != group or of not in own]
        values = np.column_stack([people.answers[:, members] * signs, *others])
        subsets = (folds[group // coded.waves] != fold for fold in range(-1, count))
        mean, *rest = np.transpose([_estimates(values[at], people.weights[at], len(members), limit) for at in subsets])
        found.append(Replicated(len(people), min(count - 1, variance_df([people])), mean + offset, *rest))
    return found


def jackknife_variance(estimates: np.ndarray) -> float:
    return float((len(estimates) - 2) * np.var(estimates[1:]))


def everyones_differences(totals: Totals) -> list[Difference]:
    return [_difference(totals[0], focal) for focal in totals[1:]]


def _difference(reference: Replicated | None, focal: Replicated | None) -> Difference:
    if not (reference and focal):
        return Difference()
    gap = focal.mean - reference.mean
    variance = np.average([reference.variance, focal.variance], axis=0, weights=[reference.people, focal.people])
    limits = quantile_95(min(reference.df, focal.df)) * np.array([0, -1, 1])
    raw, d = (own[0] + limits * np.sqrt(jackknife_variance(own)) for own in (gap, gap / np.sqrt(variance)))
    return Difference(*raw, *d)


def _untypical(responses: Responses, kept: Sequence[np.ndarray]) -> bool:
    """Whether, in some group, the `kept` rows differ from all in an answer or a factor's mean answer of any wave.

    If chance alone picks m of n people, the mean of a standardised variable among them has the variance 1/m − 1/n.
    """
    shifts, errors = [], []
    for group, rows in enumerate(kept):
        if np.count_nonzero(~rows) < _FEWEST_ON_A_SIDE:
            continue
        for values in (*responses.blocks[group // responses.waves].T, *_mean_answers(responses, group).values()):
            given, chosen = values[~np.isnan(values)], rows[~np.isnan(values)]
            if min(chosen.sum(), (~chosen).sum()) >= _FEWEST_ON_A_SIDE and np.ptp(given):
                shifts.append(abs(given[chosen].mean() - given.mean()) / given.std(ddof=1))
                errors.append(np.sqrt(1 / chosen.sum() - 1 / len(given)))
    critical = -ndtri(_ALPHA / 2 / max(len(shifts), 1))
    return bool(np.any(shifts > np.maximum(critical * np.array(errors), _MATERIAL_SHIFT)))


def _mean_answers(responses: Responses, group: int) -> dict[tuple[int, int], np.ndarray]:
    """By factor and wave, those of the people in this group."""
    waves = responses.by_block(range(len(responses.groups)))[group // responses.waves]
    factors = range(len(responses.scale.factors))
    return {(factor, wave): mean_answers(responses, factor, wave) for factor in factors for wave in waves}


def _folds(responses: Responses) -> list[np.ndarray]:
    """Per block, each person's. A cluster stays whole, and the order of the rows has no say."""
    rng, found = np.random.default_rng(0), []
    everyone = People.together(responses.block_people)
    if everyone.design and everyone.design.cluster is not None:
        clusters, places = np.unique(everyone.design.cluster, return_inverse=True)
        ends = np.cumsum([len(block) for block in responses.blocks])
        return np.split(rng.permutation(len(clusters))[places] % _FOLDS, ends[:-1])
    for people in responses.block_people:
        order = np.lexsort((people.weights, *people.answers.T))
        found.append(rng.permutation(len(people))[np.argsort(order)] % _FOLDS)
    return found


def _between_totals(responses: Responses, items: int, cutoff: float) -> float:
    """Halfway between the last total that is negative and the first that is positive."""
    if not (codes := responses.scale.codes):
        return cutoff - 1e-6
    step, lowest = np.diff(codes).min(), items * codes[0]
    return float(lowest + step * (np.ceil(round((cutoff - lowest) / step, 6)) - 0.5))


def _estimates(values: np.ndarray, weights: np.ndarray, items: int, limit: float) -> tuple[float, ...]:
    """The mean, variance, α and share over `limit` of the sum of the first `items` columns."""
    expected, unknown, of_sum = _expectations(values, weights, items)
    answers, shares = values[:, :items], weights / weights.sum()
    lacking, given = np.isnan(answers), np.nansum(answers, axis=1)
    complete = answers[~lacking.any(axis=1)]
    if not len(complete):
        return (np.nan,) * 4

    # Near a floor the missing answers' sum is skewed and varies less, so it is taken as a beta between its bounds.
    low, high = lacking @ np.fmin.reduce(answers), lacking @ np.fmax.reduce(answers)
    width, usual = np.maximum(high - low, _TINY), lacking @ complete.mean(axis=0)
    room = (usual - low) * (high - usual) - np.vecdot(lacking @ np.cov(complete.T, ddof=0), lacking)
    place = np.clip((expected.sum(axis=1) - given - low) / width, _TINY, 1 - _TINY)
    precision = np.maximum(room, _TINY) / np.maximum(of_sum, _TINY)
    totals, variances = given + low + width * place, width**2 * place * (1 - place) / (1 + precision)
    below = betainc(place * precision, (1 - place) * precision, np.clip((limit - given - low) / width, 0, 1))

    mean = shares @ totals
    variance = shares @ ((totals - mean) ** 2 + variances)
    of_items = (expected - shares @ expected) ** 2 + unknown * (variances / np.maximum(of_sum, _TINY))[:, None]
    alpha = items / (items - 1) * (1 - (shares @ of_items).sum() / variance)
    return mean, variance * len(values) / (len(values) - 1), alpha, shares @ (1 - below)


def _expectations(values: np.ndarray, weights: np.ndarray, items: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Of each person's first `items` values: their expectations and variances, and the variance of their sum."""
    values = values[:, (np.fmax.reduce(values) > np.fmin.reduce(values)) | (np.arange(values.shape[1]) < items)]
    # One made-up person's worth of unrelated answers keeps a small or much depleted group's model from degenerating.
    spread = np.diag(np.maximum(np.nanstd(values, axis=0), 1e-3)) * np.sqrt(values.shape[1])
    prior = np.nanmean(values, axis=0) + np.vstack([spread, -spread])
    design = SurveyDesign(np.append(weights / weights.mean(), np.full(len(prior), 1 / len(prior))))
    block = Block(People(np.vstack([values, prior]), design))
    value, means, covariances = block.saturated
    expected, variances, of_sum = values.copy(), np.zeros(values.shape), np.zeros(len(values))
    for gaps in block.gaps if np.isfinite(value) else ():
        (residuals,), (unknown,) = gaps.complete(means[None], np.linalg.inv(covariances)[None])
        summed, pattern_of = gaps.patterns < items, gaps.pattern_of
        expected[gaps.rows] = means + residuals
        variances[gaps.rows[:, None], gaps.patterns[pattern_of]] = np.einsum("pii->pi", unknown)[pattern_of]
        of_sum[gaps.rows] = np.einsum("pi,pij,pj->p", summed, unknown, summed)[pattern_of]
    return expected[:, :items], variances[:, :items], of_sum
