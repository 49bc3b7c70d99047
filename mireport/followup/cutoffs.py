"""How many people screen positive, and how many would if their items worked as the reference group's do.

As in Millsap and Kwok (2004), the model gives a group's share under its own item parameters and under the reference
group's, at the same distribution of the trait. The scales are linked as in `conclusions`.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from mireport.battery.implied import Contrasts, ItemLines
from mireport.battery.majorities import Majorities
from mireport.followup.everyone import Replicated, Totals, jackknife_variance
from mireport.followup.scores import answer_weights, quantile_95, total_of
from mireport.followup.weighted import WeightedScores
from mireport.models.expected import NODES, WEIGHTS
from mireport.sample.people import variance_df
from mireport.sample.responses import Responses
from mireport.verdicts.codes import NoShare

_PLACES = 6  # sums of decimal codes that differ by less are one total


class Share(NamedTuple):
    value: float = np.nan
    low: float = np.nan
    high: float = np.nan


class Screening(NamedTuple):
    """Of one group."""

    people: int  # whom the share is of
    observed: Share = Share()
    change: Share = Share()  # without the bias
    unbiased: Share = Share()
    cause: NoShare | None = None


def screen(
    responses: Responses,
    factor: int,
    cutoff: float,
    whole: bool,
    lines: ItemLines | None,
    linked: Sequence[int],
    everyone: Totals,
) -> list[Screening]:
    """`whole` says that none of the factor's items was left out, and `linked` are the groups with a conclusion."""
    coded = responses.in_codes()
    answers = [group[:, responses.scale.members(factor)] for group in coded.answers]
    scale, found = responses.scale, []
    shares_a_factor = factor in scale.higher or any(scale.factor_of[item] == factor for item, _ in scale.cross_loadings)
    modelled = whole and linked and not shares_a_factor
    model = _ModelTotals(responses, factor, lines, cutoff) if lines and modelled else None
    for group, given in enumerate(answers):
        complete = ~np.isnan(given).any(axis=1)
        totals = total_of(coded, factor, given[complete]).round(_PLACES)
        if not (whole and len(totals)):
            found.append(Screening(len(totals), cause="no-complete-rows" if whole else "item-left-out"))
            continue
        if everyone and (estimated := everyone[group]):
            people, observed = estimated.people, _estimated(estimated)
        else:
            positive = WeightedScores((totals >= cutoff).astype(float), responses.people[group].take(complete))
            people, observed = len(totals), _observed(positive)
        if group == 0:
            found.append(Screening(people, observed, Share(0.0, 0.0, 0.0), observed))
        elif shares_a_factor:
            found.append(Screening(people, observed, cause="several-factors"))
        elif model and group in linked:
            change = _change(model, group)
            found.append(Screening(people, observed, change, _added(observed, change)))
        else:
            found.append(Screening(people, observed, cause="no-link"))
    return found


class _ModelTotals:
    """The model's distribution of one factor's total. Residuals are taken as independent."""

    def __init__(self, responses: Responses, factor: int, lines: ItemLines, cutoff: float) -> None:
        self.responses, self.lines = responses, lines
        self._members = list(responses.scale.members(factor))
        self._signs = responses.scale.signs[self._members]
        counted, codes, items = responses.in_codes(), responses.scale.codes, len(self._members)
        if responses.scale.ordinal and not lines.thresholds:  # a linear model is of the answers' consecutive steps
            steps = np.interp(cutoff / items, codes, np.floor(codes[0]) + np.arange(len(codes))) * items
            counted, cutoff = responses, np.ceil(steps.round(_PLACES)) - 0.5
        self._cutoff = cutoff - total_of(counted, factor, np.zeros(items))  # of the signed sum
        self._residual_sds = np.sqrt(np.maximum(lines.response_sds**2 - lines.loadings**2, 0))
        self._answers = [self._answers_within_categories(item) for item in self._members] if lines.thresholds else []

    def share(self, cell: int, mean: float, sd: float) -> float:
        """At or over the cutoff, by this cell's items, for a normal trait in its standard units."""
        if self.lines.thresholds:
            return float(self._graded(cell, mean + sd * NODES) @ WEIGHTS)
        slope = self.lines.loadings[cell] @ self._signs
        spread = np.hypot(slope * sd, np.linalg.norm(self._residual_sds[cell]))
        return float(ndtr((self.lines.locations[cell] @ self._signs + slope * mean - self._cutoff) / spread))

    def _graded(self, cell: int, traits: np.ndarray) -> np.ndarray:
        """(traits,), by adding one item at a time (Lord & Wingersky, 1984)."""
        totals, chances = np.zeros(1), np.ones((1, len(traits)))
        for place, (values, category_of, within) in enumerate(self._answers):
            distances = self.lines.thresholds[place][cell, :, None] - self.lines.loadings[cell, place] * traits
            of_categories = np.diff(ndtr(distances / self._residual_sds[cell, place]), axis=0, prepend=0, append=1)
            sums = np.add.outer(self._signs[place] * values, totals).round(_PLACES)
            totals, before = np.unique(sums), chances
            chances = np.zeros((len(totals), len(traits)))
            for reached, chance in zip(sums, within[:, None] * of_categories[category_of], strict=True):
                chances[np.searchsorted(totals, reached)] += chance * before
        return chances[totals >= round(self._cutoff, _PLACES)].sum(axis=0)

    def _answers_within_categories(self, item: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The item's answers, their categories, and their shares of those: below 1 where several were merged."""
        values, people = answer_weights(self.responses, item)
        category_of = self.responses.categories.category_of[item]
        return (
            self.responses.scale.in_codes(values),
            category_of,
            people / np.bincount(category_of, people)[category_of],
        )


def _change(totals: _ModelTotals, group: int) -> Share:
    """The limits move the group's mean and its SD, one at a time, as far as any majority of the items allows."""
    pair = Contrasts.between(np.array([[0, group]]), totals.responses.sizes)
    links = Majorities(totals.lines.differences(pair)), Majorities(totals.lines.loading_angles(pair))
    own = totals.share(group, 0, 1)

    def at(d: float, angle: float) -> float:
        sd = np.tan(np.clip(angle, 0.01, np.pi / 2 - 0.01))
        return totals.share(0, d * np.sqrt(pair.shares[0] @ [1, sd**2]), sd) - own

    d, angle = (link.interval.estimate.item() for link in links)
    ds, angles = ((link.equal + link.bias_limits).ravel() for link in links)
    change = at(d, angle)
    moves = np.array([[at(limit, angle) for limit in ds], [at(d, limit) for limit in angles]]) - change
    down, up = np.linalg.norm([moves.min(axis=1, initial=0), moves.max(axis=1, initial=0)], axis=1)
    return Share(change, change - down, change + up)


def _observed(positive: WeightedScores) -> Share:
    """Wilson's interval, under a survey design by Student's t and at the effective size (Kott & Carr, 1997).

    That is at most the real size, as a design effect under 1 is mostly noise (Korn & Graubard, 1998).
    """
    share, people = min(positive.mean, 1), float(len(positive))
    if positive.people.design:  # where all or none are positive, only the weights can be allowed for
        people /= max(positive.design_effect, 1) if np.ptp(positive.values) else np.mean(positive.people.weights**2)
    return _wilson(share, people, variance_df([positive.people]))


def _estimated(totals: Replicated) -> Share:
    """At the size of a complete sample that would be as precise."""
    share, variance = float(np.clip(totals.share[0], 0, 1)), jackknife_variance(totals.share)
    design_effect = variance * totals.people / (share * (1 - share)) if 0 < share < 1 else 1
    return _wilson(share, totals.people / np.maximum(design_effect, 1), totals.df)


def _wilson(share: float, people: float, df: float) -> Share:
    added = quantile_95(df) ** 2 / people
    centre, reach = share + added / 2, np.sqrt(added * share * (1 - share) + added**2 / 4)
    return Share(share, *np.clip(np.array([centre - reach, centre + reach]) / (1 + added), [0, share], [share, 1]))


def _added(first: Share, second: Share) -> Share:
    """Of independent estimates, each with its own distances to its limits (Zou & Donner, 2008)."""
    value = first.value + second.value
    down = np.hypot(first.value - first.low, second.value - second.low)
    up = np.hypot(first.high - first.value, second.high - second.value)
    return Share(*np.clip([value, value - down, value + up], 0, 1))
