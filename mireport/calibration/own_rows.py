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
from mireport.calibration.cluster_dealing import Block, ClusterDealer, exchange_noise, pooled_design
from mireport.calibration.latent_responses import (
    Posterior,
    ResponseModel,
    category_bounds,
    posterior,
    standard_interval,
)
from mireport.calibration.odds import (
    Scores,
    cell_likelihood,
    fit_log_odds,
    group_likelihood,
    trait_scores,
    wave_likelihood,
)
from mireport.sample.people import SurveyDesign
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
        return np.where(np.isnan(answers) | (after == before), answers, self.values[after])

    def imputed(self, dealt: Dealt, rng: np.random.Generator) -> np.ndarray:
        """What people who were not asked might have answered, given their other answers."""
        latent = self.mean + self.cavity_means[dealt] + self.cavity_sds[dealt] * rng.standard_normal(len(dealt.rows))
        return latent if self.thresholds is None else self.values[np.searchsorted(self.thresholds, latent)]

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


class Unasked(NamedTuple):
    """An item that some groups were never asked."""

    item: int
    latent: LatentItem
    groups: np.ndarray  # (groups,): whether each was asked
    rows: np.ndarray  # (rows,): the same


@dataclass(frozen=True)
class OwnRows:
    """The pool has a row per person, sorted, so that the order of a file's rows changes no sample."""

    study: Responses  # without its answers
    answers: np.ndarray  # (rows, waves, items); between groups there is one wave
    log_odds: np.ndarray  # (rows, waves, groups)
    sizes: np.ndarray  # (groups,)
    shape: Shape
    bias: Bias | None = None
    arm_of: np.ndarray | None = None  # (rows,), in a trial
    unasked: tuple[Unasked, ...] = ()
    design: SurveyDesign | None = None  # of the rows
    dealer: ClusterDealer | None = None  # between groups, if the rows are in clusters

    def draw(self, rng: np.random.Generator) -> Responses:
        deals, designs = self._deal(rng)
        answers = [self.answers[dealt] for dealt in deals]
        for item, latent, groups, rows in self.unasked:  # each group keeps its own questionnaire
            for own, dealt, asked in zip(answers, deals, groups, strict=True):
                filled = np.where(rows[dealt.rows], own[:, item], latent.imputed(dealt, rng))
                own[:, item] = filled if asked else np.nan
        if bias := self.bias:
            for item, latent in bias.items.items():
                column = answers[bias.group][:, item]
                column[:] = latent.biased(column, deals[bias.group], bias.drop, bias.shift, rng)
        return replace(self.study, answers=tuple(answers), designs=designs if self.design else ())

    def _deal(self, rng: np.random.Generator) -> tuple[list[Dealt], tuple[SurveyDesign | None, ...]]:
        """Per group."""
        source = np.zeros((len(self.answers), 1), int)
        if self.dealer:
            blocks = self.dealer.deal(rng)
        elif not self.study.paired:
            blocks = self._with_designs(_deal_groups(self.log_odds[:, 0], self.sizes, self.study.groups, rng))
        elif self.arm_of is not None:
            source, blocks = self._deal_cells(self.arm_of, rng)
        else:
            source = _exchange_waves(self.log_odds, self._present, self.design, rng)
            blocks = self._with_designs([np.arange(len(source))])
        deals = [Dealt(rows, waves[rows]) for rows, _ in blocks for waves in source.T]
        return deals, tuple(design for _, design in blocks for _ in source.T)

    @property
    def _present(self) -> np.ndarray:
        return np.asarray(~np.isnan(self.answers).all(axis=2))

    def _with_designs(self, blocks: Sequence[np.ndarray]) -> list[Block]:
        return [(rows, self.design and self.design.take(rows)) for rows in blocks]

    def _deal_cells(self, arm_of: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, list[Block]]:
        """Waves change places within each arm. People then change arms with those who missed the same waves."""
        assert self.study.crossing
        present = self._present
        (rows, waves), names = present.shape, self.study.crossing.arms
        by_arm = self.log_odds.reshape(rows, waves, len(names), waves)
        source = _exchange_waves(by_arm[np.arange(rows), :, arm_of], present, self.design, rng)
        log_odds = by_arm[np.arange(rows)[:, None], source, :, np.arange(waves)].sum(axis=1)  # (rows, arms)
        if dealer := ClusterDealer.of(self.design, arm_of, log_odds):
            return source, dealer.deal(rng)
        pattern, dealt_to = present @ 2 ** np.arange(waves), np.empty(rows, int)
        for alike in (np.flatnonzero(pattern == own) for own in np.unique(pattern)):
            arms, sizes = np.unique(arm_of[alike], return_counts=True)
            parts = _deal_groups(log_odds[np.ix_(alike, arms)], sizes, [names[arm] for arm in arms], rng)
            for arm, part in zip(arms, parts, strict=True):
                dealt_to[alike[part]] = arm
        return source, self._with_designs([np.flatnonzero(dealt_to == arm) for arm in range(len(names))])


def _deal_groups(
    log_odds: np.ndarray, sizes: np.ndarray, names: Sequence[str], rng: np.random.Generator
) -> list[np.ndarray]:
    """Each group in turn takes the rows whose log odds against the groups still waiting, plus noise, are highest.

    `log_odds` is (rows, groups). The turns follow the names, so that the choice of a reference changes no sample.
    """
    turns = np.argsort(names)
    odds = np.exp(log_odds.T[turns] - log_odds.max(axis=1)) * sizes[turns, None]  # (groups, rows)
    waiting = np.cumsum(odds[::-1], axis=0)[::-1]
    left, dealt = np.arange(len(log_odds)), {}
    for turn, group in enumerate(turns[:-1]):
        keys = np.log(waiting[turn + 1, left] / odds[turn, left]) + rng.logistic(size=len(left))
        chosen = np.zeros(len(left), bool)
        chosen[np.argpartition(keys, sizes[group])[: sizes[group]]] = True
        dealt[group], left = left[chosen], left[~chosen]
    dealt[turns[-1]] = left
    return [dealt[group] for group in range(len(turns))]


def _exchange_waves(
    log_odds: np.ndarray, present: np.ndarray, design: SurveyDesign | None, rng: np.random.Generator
) -> np.ndarray:
    """(rows, waves): the wave at which the answers that now stand there were really given.

    Each person's waves change places by their odds (Barker, 1965). A wave that they missed stays missed.
    """
    rows, waves = np.arange(len(present)), range(present.shape[1])
    source = np.tile(waves, (len(rows), 1))
    # Two waves need one exchange. More are first shuffled, so that nothing is left of their real order.
    for strength in (1,) if len(waves) == 2 else (0,) * _SWEEPS + (1,) * _SWEEPS:
        for a, b in combinations(waves, 2):
            gain = log_odds[rows, source[:, b]] - log_odds[rows, source[:, a]]
            swap = (exchange_noise(design, len(rows), rng) < strength * (gain[:, a] - gain[:, b])) & present[:, a]
            swap &= present[:, b]
            source[swap, a], source[swap, b] = source[swap, b], source[swap, a]
    return source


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
        return np.concatenate([np.stack(waves, axis=1) for waves in responses.by_block(groups)])

    answers, sizes = pooled(responses.answers), np.array([len(group) for group in responses.answers])
    design, keys = pooled_design(responses), answers[..., np.argsort(responses.scale.items)].reshape(len(answers), -1).T
    order = np.lexsort(keys if design is None else (*design.sort_keys, *keys))
    design = design and design.take(order)
    answers, group_of = answers[order], pooled([np.full(size, group) for group, size in enumerate(sizes)])[order]
    codes = pooled(responses.categories.codes)[order] if responses.scale.ordinal else answers

    scores, latent_items, answered = [], {}, ~np.isnan(answers)
    for items, model in models:
        given = posterior(model, codes[..., items])
        scores.append(trait_scores(model, given, answered[..., items], group_of))
        for place, item in enumerate(items):
            latent_items[item] = _latent_item(model, given, place, answers[..., item], codes[..., item])
    arm_of = group_of[:, 0] // responses.waves if responses.crossing else None
    weights, present = design.weights if design else np.ones(len(answers)), answered.any(axis=2)
    if arm_of is not None:
        likelihood = cell_likelihood(arm_of, present, weights)
    else:
        likelihood = wave_likelihood(present, weights) if responses.paired else group_likelihood(group_of, weights)
    log_odds = fit_log_odds(Scores.joined(scores), len(sizes), likelihood)
    unasked = tuple(
        Unasked(item, latent_items[item], asked, asked[group_of[:, 0]])
        for item in np.argsort(responses.scale.items).tolist()
        if not (asked := responses.asked[:, item]).all()
    )
    study, shape = replace(responses, answers=(), designs=()), Shape.of(responses)
    dealer = None if responses.paired else ClusterDealer.of(design, group_of[:, 0], log_odds[:, 0])
    return Pool(
        OwnRows(study, answers, log_odds, sizes, shape, arm_of=arm_of, unasked=unasked, design=design, dealer=dealer),
        latent_items,
    )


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
