"""Samples made of the study's own rows: dealt out again so that invariance is true, and then given a known bias.

Skew, response styles, careless and missing answers and misfit all come along. Dealing by the odds of `odds.py` is a
permutation where the groups' traits are alike, and otherwise keeps their difference (Candès et al., 2018).
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.special import log_ndtr, ndtri_exp

from mireport.battery.memory import Shape
from mireport.calibration.latent_responses import (
    Posterior,
    ResponseModel,
    category_bounds,
    posterior,
    standard_interval,
)
from mireport.calibration.odds import Scores, fit_log_odds, group_likelihood, trait_scores, wave_likelihood
from mireport.sample.responses import Responses

_SWEEPS = 4  # of exchanges between each two of three or more waves


class Dealt(NamedTuple):
    """Which answers a group gets: rows of the pool, and the wave of each."""

    rows: np.ndarray
    waves: np.ndarray


@dataclass(frozen=True)
class LatentItem:
    """What it takes to change one item's answers by changing its latent response."""

    mean: float
    sd: float  # within the groups
    loading: float  # standardised
    thresholds: np.ndarray | None  # None for a continuous item, which is its own latent response
    values: np.ndarray  # (categories,): the answer that stands for each
    codes: np.ndarray  # (rows, waves) of the pool, as are the next two
    cavity_means: np.ndarray
    cavity_sds: np.ndarray

    def biased(
        self, answers: np.ndarray, dealt: Dealt, drop: float, shift: float, rng: np.random.Generator
    ) -> np.ndarray:
        """The loading drops, to no less than 0, at the same variance. A positive shift lowers the answers' trait."""
        kept = max(1 - drop / abs(self.loading), 0)
        latent = answers if self.thresholds is None else self._draw(dealt, self.thresholds, rng)
        noise = np.sqrt(1 - kept**2) * rng.standard_normal(len(answers))
        latent = self.mean + kept * (latent - self.mean) + self.sd * (noise - shift * np.sign(self.loading))
        if self.thresholds is None:
            return latent
        before, after = self.codes[dealt], np.searchsorted(self.thresholds, latent)
        return np.where((before < 0) | (after == before), answers, self.values[after])

    def _draw(self, dealt: Dealt, thresholds: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """A latent response inside the category that each person chose, given their other answers."""
        means, sds = self.mean + self.cavity_means[dealt], self.cavity_sds[dealt]
        low, high = (end[:, 0] for end in category_bounds([thresholds], self.codes[dealt][:, None]))
        side, a, b = standard_interval(means, sds, low, high)
        log_share = log_ndtr(b) + np.log1p(rng.random(len(a)) * np.expm1(log_ndtr(a) - log_ndtr(b)))
        return means + side * sds * ndtri_exp(log_share)


class Bias(NamedTuple):
    group: int
    items: dict[int, LatentItem]
    drop: float = 0.0  # in standardised loadings
    shift: float = 0.0  # in SDs of the latent response


@dataclass(frozen=True)
class OwnRows:
    """The pool has a row per person, sorted, so that the order of a file's rows changes no sample."""

    study: Responses  # without its answers
    answers: np.ndarray  # (rows, waves, items); between groups there is one wave
    log_odds: np.ndarray  # (rows, waves, groups)
    sizes: np.ndarray  # (groups,)
    shape: Shape
    bias: Bias | None = None

    def draw(self, rng: np.random.Generator) -> Responses:
        deals = self._exchange_waves(rng) if self.study.paired else self._deal_groups(rng)
        answers = [self.answers[dealt] for dealt in deals]
        if bias := self.bias:
            for item, latent in bias.items.items():
                column = answers[bias.group][:, item]
                column[:] = latent.biased(column, deals[bias.group], bias.drop, bias.shift, rng)
        return replace(self.study, answers=tuple(answers))

    def _deal_groups(self, rng: np.random.Generator) -> list[Dealt]:
        """Each group in turn takes the rows whose log odds against the groups still waiting, plus noise, are highest.

        The turns follow the groups' names, so that the choice of a reference group changes no sample.
        """
        turns = np.argsort(self.study.groups)
        log_odds = self.log_odds[:, 0, turns].T + np.log(self.sizes[turns, None])  # (groups, rows)
        waiting = np.logaddexp.accumulate(log_odds[::-1])[::-1]
        left, dealt = np.arange(len(self.answers)), {}
        for turn, group in enumerate(turns[:-1]):
            keys = waiting[turn + 1, left] - log_odds[turn, left] + rng.logistic(size=len(left))
            chosen = np.zeros(len(left), bool)
            chosen[np.argpartition(keys, self.sizes[group])[: self.sizes[group]]] = True
            dealt[group], left = left[chosen], left[~chosen]
        dealt[turns[-1]] = left
        return [Dealt(dealt[group], np.zeros(len(dealt[group]), int)) for group in range(len(turns))]

    def _exchange_waves(self, rng: np.random.Generator) -> list[Dealt]:
        """Each person's waves change places by their odds (Barker, 1965). A wave that they missed stays missed."""
        rows, waves = np.arange(len(self.answers)), range(len(self.sizes))
        present = ~np.isnan(self.answers).all(axis=2)
        source = np.tile(waves, (len(rows), 1))  # (rows, waves): the wave at which the answers were really given
        # Two waves need one exchange. More are first shuffled, so that nothing is left of their real order.
        for strength in (1,) if len(waves) == 2 else (0,) * _SWEEPS + (1,) * _SWEEPS:
            for a, b in combinations(waves, 2):
                gain = self.log_odds[rows, source[:, b]] - self.log_odds[rows, source[:, a]]
                swap = (rng.logistic(size=len(rows)) < strength * (gain[:, a] - gain[:, b])) & present[:, a]
                swap &= present[:, b]
                source[swap, a], source[swap, b] = source[swap, b], source[swap, a]
        return [Dealt(rows, source[:, wave]) for wave in waves]


@dataclass(frozen=True)
class Pool:
    """A study's rows, from which samples with and without bias are drawn."""

    invariant: OwnRows
    items: dict[int, LatentItem]

    def with_bias(self, group: int, items: Sequence[int], *, drop: float = 0.0, shift: float = 0.0) -> OwnRows:
        by_name = sorted(items, key=self.invariant.study.scale.items.__getitem__)
        return replace(self.invariant, bias=Bias(group, {item: self.items[item] for item in by_name}, drop, shift))


def pool_rows(responses: Responses, models: Sequence[tuple[Sequence[int], ResponseModel]]) -> Pool:
    """Each model is of the items named beside it: all of them, or one factor's."""

    def pooled(groups: Sequence[np.ndarray]) -> np.ndarray:
        return np.stack(groups, axis=1) if responses.paired else np.concatenate(groups)[:, None]

    answers, sizes = pooled(responses.answers), np.array([len(group) for group in responses.answers])
    order = np.lexsort(answers[..., np.argsort(responses.scale.items)].reshape(len(answers), -1).T)
    answers, group_of = answers[order], pooled([np.full(size, group) for group, size in enumerate(sizes)])[order]
    codes = pooled(responses.categories.codes)[order] if responses.scale.ordinal else answers

    scores, latent_items, answered = [], {}, ~np.isnan(answers)
    for items, model in models:
        given = posterior(model, codes[..., items])
        scores.append(trait_scores(model, given, answered[..., items], group_of))
        for place, item in enumerate(items):
            latent_items[item] = _latent_item(model, given, place, answers[..., item], codes[..., item])
    likelihood = wave_likelihood(answered.any(axis=2)) if responses.paired else group_likelihood(group_of)
    log_odds = fit_log_odds(Scores.joined(scores), len(sizes), likelihood)
    return Pool(OwnRows(replace(responses, answers=()), answers, log_odds, sizes, Shape.of(responses)), latent_items)


def _latent_item(
    model: ResponseModel, given: Posterior, place: int, answers: np.ndarray, codes: np.ndarray
) -> LatentItem:
    thresholds = None if model.thresholds is None else model.thresholds[place]
    categories = range(0 if thresholds is None else len(thresholds) + 1)
    # Of merged answers, the middle one given.
    values = [np.quantile(answers[codes == category], 0.5, method="lower") for category in categories]
    return LatentItem(
        mean=model.means[place],
        sd=model.within_sds[place],
        loading=model.standardised[place],
        thresholds=thresholds,
        values=np.array(values),
        codes=codes,
        cavity_means=given.cavity_means[..., place],
        cavity_sds=given.cavity_sds[..., place],
    )
