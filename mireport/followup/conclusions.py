"""Whether each difference between the groups survives the items' bias, and how much that bias matters."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from mireport.battery.conclusion import Source, source_of
from mireport.battery.fits import Fits
from mireport.battery.implied import Contrasts
from mireport.battery.majorities import Interval, Majorities
from mireport.battery.pattern_lines import implying_items
from mireport.followup.absent import anchors_mean, source_for_everyone
from mireport.followup.anchor_sets import AnchorSet, declared_set, rival_sets
from mireport.followup.bias import Bias
from mireport.followup.cutoffs import Screening, screen
from mireport.followup.everyone import Totals
from mireport.followup.item_bias import ItemBias, association_limits, item_biases
from mireport.followup.ranking import Ranking, rank_groups
from mireport.followup.scores import Difference
from mireport.spec.schema import Spec
from mireport.verdicts.codes import DifferenceFinding, NoConclusion
from mireport.verdicts.conclusions import disagree, findings, items_to_overturn, within_margin
from mireport.verdicts.records import Verdicts
from mireport.verdicts.rule import LOWEST_RELIABILITY


class Conclusion(NamedTuple):
    """Of one focal group against the reference."""

    interval: Interval
    finding: DifferenceFinding
    within_margin: bool
    items_to_overturn: int | None  # None where the finding claims nothing
    spread: float  # the SD of the items' implied differences, beyond sampling error
    bias_limit: float  # the most that a biased minority could have moved the difference with all items equal
    bias_trivial: bool
    slope_limit: float  # as a share of the ratio of the two groups' slopes
    correlation_limit: float
    items: dict[int, ItemBias]  # those that both groups were asked
    anchored: Difference | None  # by the declared anchors
    anchors_disagree: bool | None


@dataclass(frozen=True)
class FactorConclusions:
    source: Source | None
    by_group: dict[int, Conclusion | NoConclusion]  # of each focal group, or why it has none
    ranking: Ranking | None = None  # of three groups or more
    rival_anchors: list[AnchorSet] = field(default_factory=list)
    screening: list[Screening] = field(default_factory=list)  # per group, if the factor has a cutoff
    for_everyone: bool = False  # by full information, as those who are absent from a wave are not typical


def conclude(
    spec: Spec, fits: Fits, verdicts: Verdicts, bias: Bias, factor: int, totals: Totals, selective: bool
) -> FactorConclusions:
    """`selective` says that absence is related to the other waves' scores."""
    sizes, margin, name = fits.responses.sizes, spec.criteria.margin, fits.scale.traits[factor]
    deciding = source_of(fits, factor)
    source = source_for_everyone(fits, factor, spec.analysis.primary is not None) if selective else deciding
    weak = np.broadcast_to(fits.reliabilities(factor) < LOWEST_RELIABILITY, len(sizes))
    unsound = fits.unsound(factor)
    otherwise: NoConclusion = "failed" if len(implying_items(fits.scale, factor)) > 1 else "shared-items"
    causes: dict[int, NoConclusion] = {
        group: "unsound-pattern" if unsound[[0, group]].any() else "no-factor" if weak[[0, group]].any() else otherwise
        for group in range(1, len(sizes))
    }
    weak = weak | unsound
    found = FactorConclusions(source, dict(causes), for_everyone=selective)
    focal = [group for group, cause in causes.items() if source and cause == "failed"]
    if source and focal:
        found.by_group.update(dict.fromkeys(focal, "not-asked"))
        for places, items, shared in source.lines.by_shared_items(np.array([(0, group) for group in focal])):
            some = [focal[place] for place in places]
            part = source._replace(lines=shared, items=tuple(source.items[item] for item in items))
            against = _against_reference(fits, part, factor, some, bias, margin, selective)
            found.by_group.update(zip(some, against, strict=True))
        if not selective:  # their differences would be pairwise ones
            found = replace(found, rival_anchors=rival_sets(fits, verdicts, source, factor))
    if source and np.count_nonzero(~weak) > 2:
        found = replace(found, ranking=rank_groups(source.lines, np.flatnonzero(~weak), sizes, margin))
    if name in spec.scale.cutoff:
        whole = len(spec.scale.items_of(name)) == len(fits.scale.members(factor))
        lines = deciding.lines if deciding and deciding.lines.asked is None else None
        shares = screen(fits.responses, factor, spec.scale.cutoff[name], whole, lines, focal, totals)
        found = replace(found, screening=shares)
    return found


def _against_reference(
    fits: Fits, source: Source, factor: int, focal: list[int], bias: Bias, margin: float, selective: bool
) -> list[Conclusion]:
    pairs = Contrasts.between(np.array([(0, group) for group in focal]), fits.responses.sizes)
    differences = Majorities(source.lines.differences(pairs))
    angles = Majorities(source.lines.loading_angles(pairs))
    interval, found = differences.interval, findings(differences.interval, margin)
    # (pairs, items), NaN for an item that was held equal
    by_anchors = {(effect.group, effect.item): effect.indices.dmacs for effect in bias.effects}
    dmacs = np.array([[by_anchors.get((group, item), np.nan) for item in source.items] for group in focal])
    items = item_biases(source.lines, pairs, differences, angles, dmacs, margin)
    slopes, correlations = association_limits(source.lines, pairs, angles)
    widening = interval.equal_low - interval.low, interval.high - interval.equal_high
    limits = np.maximum(np.abs(differences.bias_limits), widening)  # (down / up, pairs)
    declared = None if selective else declared_set(fits, source, factor)
    to_overturn = items_to_overturn(differences, margin)
    conclusions = []
    for pair, group in enumerate(focal):
        own, finding = Interval(*(values[pair] for values in interval)), found[pair].item()
        anchored = declared.differences[group - 1] if declared else None
        if selective and (mean := anchors_mean(fits, source, differences, pair)):
            anchored = Difference(np.nan, np.nan, np.nan, *mean)
        conclusions.append(
            Conclusion(
                interval=own,
                finding=finding,
                within_margin=bool(within_margin(own, margin)),
                items_to_overturn=to_overturn[pair],
                spread=differences.spread[pair],
                bias_limit=limits[:, pair].max(),
                bias_trivial=bool(limits[:, pair].sum() < margin)
                and finding != "depends-on-items"
                and all(item.relevance != "matters" for item in items[pair]),
                slope_limit=slopes[pair],
                correlation_limit=correlations[pair],
                items=dict(zip(source.items, items[pair], strict=True)),
                anchored=anchored,
                anchors_disagree=None if anchored is None else _disagrees(anchored, own),
            )
        )
    return conclusions


def _disagrees(anchored: Difference, interval: Interval) -> bool | None:
    if np.isnan(anchored.d_low):
        return None
    own = float(interval.estimate), float(interval.low), float(interval.high)
    return disagree((anchored.d, anchored.d_low, anchored.d_high), own)
