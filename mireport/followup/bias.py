"""The bias in each item and in the total score: effect sizes, expected score curves and contrasts between groups."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from itertools import combinations
from typing import Literal, NamedTuple

import numpy as np

from mireport.battery.corrections import adjust
from mireport.battery.restrictions import hold
from mireport.battery.run import Battery
from mireport.followup.effects import EffectIndices, FactorEffects
from mireport.followup.scores import total_of
from mireport.models.fitting import Solution
from mireport.models.indices import chisq_p
from mireport.verdicts.codes import EffectSize
from mireport.verdicts.records import Verdicts
from mireport.verdicts.rule import Rule
from mireport.verdicts.sizes import excludes_zero, size_of_effect

_CURVE_POINTS = 25
_CURVE_REACH = 3  # reference-group SDs beyond the lowest and the highest latent mean

LinkingModel = Literal["partial", "anchored"]


class Effect(NamedTuple):
    factor: int
    item: int | None  # None for the total score
    group: int
    model: LinkingModel
    indices: EffectIndices
    size: EffectSize | None
    signed_size: EffectSize | None
    favours: int | None  # the group that scores higher
    excludes_zero: bool | None  # of the bias's interval


class Curves(NamedTuple):
    factor: int
    item: int | None  # None for the total score
    traits: np.ndarray  # (points,)
    expected: np.ndarray  # (groups, points); NaN for a group that was not asked the item, or not all of the total's


class Contrast(NamedTuple):
    factor: int
    item: int
    group: int
    other: int
    statistic: float
    df: int
    p: float
    p_adjusted: float  # the family is one item's pairs
    differ: bool | None


@dataclass(frozen=True)
class Bias:
    effects: list[Effect] = field(default_factory=list)
    curves: list[Curves] = field(default_factory=list)
    contrasts: list[Contrast] = field(default_factory=list)


def measure_bias(battery: Battery, rule: Rule, verdicts: Verdicts, partial: Mapping[int | None, Solution]) -> Bias:
    """Of each factor that has free items, in the partial model if that frees any of them, else in the anchored one."""
    bias, fits, responses = Bias(), battery.fits, battery.fits.responses
    anchored = cache(lambda part: _anchored_model(battery, part))
    for factor in range(len(rule.scale.factors)):
        part, linking = fits.linking_part(factor), fits.linking(factor)
        model: LinkingModel = "partial" if part in partial and factor in verdicts.partial_steps else "anchored"
        solution = partial[part] if model == "partial" else anchored(part)
        if solution is None or linking is None:
            continue
        linked = FactorEffects(responses, linking.estimator, solution, factor)
        identified = model == "partial" or len(linked.free) < len(linked.members)
        if not (linked.free and identified and linked.proper) or fits.unsound(factor).any():
            continue
        flagged = [item for item in linked.free if verdicts.items[linked.members[item]].invariant is False]
        bias.effects.extend(_effects(linked, model))
        bias.curves.extend(_curves(linked, linked.free if model == "partial" else flagged))
        for item in flagged if len(responses.groups) > 2 else ():
            with suppress(np.linalg.LinAlgError):  # a singular covariance matrix has no Wald test
                bias.contrasts.extend(_contrasts(linked, item, rule))
    for higher in rule.scale.higher:
        lower = rule.scale.lower(higher)
        model = "partial" if None in partial and verdicts.partial_steps.keys() & {*lower} else "anchored"
        solution, linking = partial[None] if model == "partial" else anchored(None), fits.linking(None)
        if solution and linking and solution.usable and solution.proper and not fits.unsound(higher).any():
            parts = [FactorEffects(responses, linking.estimator, solution, factor) for factor in lower]
            if any(part.free for part in parts):
                bias.effects.extend(_classified(parts[0].total(parts[1:]), higher, None, model))
    return bias


def _anchored_model(battery: Battery, part: int | None) -> Solution | None:
    solution, linking = battery.anchored.get(part), battery.fits.linking(part)
    if solution is None and linking and (anchors := linking.ladder.places(battery.fits.anchor_items or ())):
        with suppress(np.linalg.LinAlgError):
            solution = linking.ladder.fit([hold(linking.ladder.objective.layout.configural, anchors, anchors)])[0]
    return solution if solution and solution.converged else None


def _effects(linked: FactorEffects, model: LinkingModel) -> Iterator[Effect]:
    for item in linked.free:
        effects = _classified(linked.item(item), linked.factor, linked.members[item], model)
        yield from (effect for effect in effects if linked.asked[[0, effect.group], item].all())
    effects = _classified(linked.total(), linked.factor, None, model)
    yield from (effect for effect in effects if linked.asked[[0, effect.group]].all())


def _classified(found: list[EffectIndices], factor: int, item: int | None, model: LinkingModel) -> Iterator[Effect]:
    for group, indices in enumerate(found, start=1):
        yield Effect(
            factor=factor,
            item=item,
            group=group,
            model=model,
            indices=indices,
            size=size_of_effect(indices.dmacs),
            signed_size=size_of_effect(indices.dmacs_signed),
            favours=group if indices.bias > 0 else 0 if indices.bias < 0 else None,
            excludes_zero=excludes_zero(indices.bias_low, indices.bias_high),
        )


def _curves(linked: FactorEffects, items: Sequence[int]) -> Iterator[Curves]:
    means = [curve.mean for curve in linked.curves]
    traits = np.linspace(min(means) - _CURVE_REACH, max(means) + _CURVE_REACH, _CURVE_POINTS)
    expected = np.array([curve.at(traits) for curve in linked.curves])  # (groups, the factor's items, points)
    expected[~linked.asked] = np.nan
    for item in items:
        yield Curves(linked.factor, linked.members[item], traits, expected[:, item])
    yield Curves(linked.factor, None, traits, total_of(linked.responses, linked.factor, expected.mT))


def _contrasts(linked: FactorEffects, item: int, rule: Rule) -> Iterator[Contrast]:
    statistics, df = linked.contrasts(item)
    p = chisq_p(statistics, df)
    adjusted = np.minimum(adjust(p, rule.criteria.correction), 1)
    for pair, (group, other) in enumerate(combinations(np.flatnonzero(linked.asked[:, item]).tolist(), 2)):
        differ = None if np.isnan(adjusted[pair]) else bool(adjusted[pair] < rule.criteria.alpha)
        yield Contrast(
            linked.factor, linked.members[item], group, other, statistics[pair], df, p[pair], adjusted[pair], differ
        )
