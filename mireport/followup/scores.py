"""Observed scores: what a category is worth, totals, and the difference between two sets of scores."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, stdtrit

from mireport.followup.weighted import WeightedScores, df_of, sampling_variance
from mireport.sample.people import People
from mireport.sample.responses import Responses

UPPER_TAIL = 0.975
Z = float(ndtri(UPPER_TAIL))


class Difference(NamedTuple):
    """With 95% intervals. `d` is in pooled standard deviations."""

    difference: float = np.nan
    low: float = np.nan
    high: float = np.nan
    d: float = np.nan
    d_low: float = np.nan
    d_high: float = np.nan


def quantile_95(df: float | np.ndarray) -> np.ndarray:
    """How many standard errors a 95% interval reaches. The df are infinite without clusters."""
    return np.where(np.isinf(df), Z, stdtrit(df, UPPER_TAIL))


def answer_weights(responses: Responses, item: int) -> tuple[np.ndarray, np.ndarray]:
    """The item's distinct answers, and how many people, or how much weight, each has over all groups."""
    answers = np.concatenate([group[:, item] for group in responses.answers])
    weights = np.concatenate([group.weights for group in responses.people])
    values, places = np.unique(answers[~np.isnan(answers)], return_inverse=True)
    return values, np.bincount(places, weights[~np.isnan(answers)])


def mean_answers(responses: Responses, factor: int, group: int) -> np.ndarray:
    """(people,): the mean of the centred answers that each gave to the factor's items; NaN for none."""
    members = list(responses.scale.members(factor))
    answers, weights = responses.answers[group][:, members], responses.people[group].weights
    given = ~np.isnan(answers)
    with np.errstate(invalid="ignore"):
        centred = answers - weights @ np.nan_to_num(answers) / (weights @ given)
        return np.nan_to_num(centred) @ responses.scale.signs[members] / given.sum(axis=1)


def category_points(responses: Responses) -> np.ndarray:
    """(items, most categories), an item's last repeated. A merged category is worth the mean answer in it."""
    categories = responses.categories
    points = np.empty((len(categories.counts), categories.counts.max()))
    for item, (values, category_of) in enumerate(zip(categories.values, categories.category_of, strict=True)):
        if len(values) > categories.counts[item]:
            people = answer_weights(responses, item)[1]
            values = np.bincount(category_of, values * people) / np.bincount(category_of, people)
        points[item, : len(values)], points[item, len(values) :] = values, values[-1]
    return points


def total_of(responses: Responses, factor: int, scores: np.ndarray) -> np.ndarray:
    """Sums the factor's items along the last axis. A turned item counts from the highest answer down.

    An ordinal one has its factor's range, as under scale.reverse, since nobody may have chosen one of its own ends.
    """
    scale, members = responses.scale, list(responses.scale.members(factor))
    signs = scale.signs_on(factor)
    total = scores @ signs[members]
    for item in (item for item in members if signs[item] < 0):
        alike = scale.members(scale.factor_of[item]) if scale.ordinal else (item,)
        answers = np.concatenate([group[:, alike] for group in responses.answers])
        total = total + np.nanmin(answers) + np.nanmax(answers)
    return total


def observed_differences(responses: Responses, factor: int) -> list[Difference]:
    """Of each focal group's totals from the reference's. A total needs all of its items answered."""
    answers = np.concatenate(responses.answers)[:, responses.scale.members(factor)]
    ends = np.cumsum([len(group) for group in responses.answers])
    reference, *focal = np.split(total_of(responses, factor, answers), ends[:-1])
    first, *others = responses.people
    differences = []
    for group, (totals, people) in enumerate(zip(focal, others, strict=True), start=1):
        same_people = group < responses.waves
        if not responses.designs:
            differences.append((paired_change if same_people else group_difference)(reference, totals))
        elif same_people:
            differences.append(weighted_change(reference, totals, first))
        else:
            differences.append(
                weighted_difference(WeightedScores.of(reference, first), WeightedScores.of(totals, people))
            )
    return differences


def pooled_variance(samples: Sequence[np.ndarray]) -> float:
    squares = sum(np.square(scores - scores.mean()).sum() for scores in samples)
    return squares / np.float64(sum(len(scores) - 1 for scores in samples))


def group_difference(reference: np.ndarray, focal: np.ndarray) -> Difference:
    """Welch's interval."""
    reference, focal = reference[~np.isnan(reference)], focal[~np.isnan(focal)]
    sizes = np.array([len(reference), len(focal)])
    if sizes.min() < 2:
        return Difference()
    errors = np.array([reference.var(ddof=1), focal.var(ddof=1)]) / sizes
    df = errors.sum() ** 2 / (errors**2 / (sizes - 1)).sum()
    return _difference(reference, focal, errors.sum(), df, 1 / (2 * (sizes.sum() - 2)))


def paired_change(before: np.ndarray, after: np.ndarray) -> Difference:
    """Of the people with both scores."""
    both = ~np.isnan(before + after)
    before, after, people = before[both], after[both], int(both.sum())
    if people < 2:
        return Difference()
    log_sd_variance = (1 + np.corrcoef(before, after)[0, 1] ** 2) / (4 * (people - 1))
    return _difference(before, after, np.var(after - before, ddof=1) / people, people - 1, log_sd_variance)


def _difference(first: np.ndarray, second: np.ndarray, error: float, df: float, log_sd_variance: float) -> Difference:
    """`error` is the difference's sampling variance. That of d adds the pooled SD's, by the delta method."""
    difference, variance = second.mean() - first.mean(), pooled_variance([first, second])
    quantile, d = stdtrit(df, UPPER_TAIL), difference / np.sqrt(variance)
    reach, d_reach = quantile * np.sqrt([error, error / variance + d**2 * log_sd_variance])
    return Difference(difference, difference - reach, difference + reach, d, d - d_reach, d + d_reach)


def weighted_change(before: np.ndarray, after: np.ndarray, people: People) -> Difference:
    """`paired_change` under a survey design."""
    first, second = (
        WeightedScores.of(np.where(np.isnan(before + after), np.nan, own), people) for own in (before, after)
    )
    return weighted_difference(first, second, paired=True)


def weighted_difference(first: WeightedScores, second: WeightedScores, paired: bool = False) -> Difference:
    """`group_difference` under a survey design. The SD is pooled by the groups' sizes in the sample."""
    if min(len(first), len(second)) < 2:
        return Difference()
    groups, shares = [first, second], np.array([len(first) - 1, len(second) - 1]) / (len(first) + len(second) - 2)
    difference, variance = second.mean - first.mean, shares @ [first.variance, second.variance]
    d, on_difference = difference / np.sqrt(variance), [-first.on_mean, second.on_mean]
    on_d = [
        own / np.sqrt(variance) - d * share * group.on_variance / (2 * variance)
        for own, share, group in zip(on_difference, shares, groups, strict=True)
    ]
    if paired:
        groups, on_difference, on_d = [first], [np.add(*on_difference)], [np.add(*on_d)]
    errors = np.sqrt([sampling_variance(groups, influences) for influences in (on_difference, on_d)])
    reach, d_reach = quantile_95(df_of(groups)) * errors
    return Difference(difference, difference - reach, difference + reach, d, d - d_reach, d + d_reach)
