"""The tables `conclusions`, `implied`, `pairs`, `ranks`, `rival_anchors`, `cutoffs` and `conclusion_rates`."""

import json
from collections.abc import Iterator
from dataclasses import replace

from mireport.analysis import Analysis
from mireport.battery.conclusion import Source
from mireport.followup.change import Change
from mireport.followup.conclusions import Conclusion
from mireport.results.records.conclusions import (
    ConclusionRateRecord,
    ConclusionRecord,
    CutoffRecord,
    ImpliedRecord,
    PairRecord,
    RankRecord,
    RivalAnchorRecord,
)


def conclusions(analysis: Analysis) -> Iterator[ConclusionRecord]:
    scale, groups = analysis.responses.scale, analysis.responses.groups
    for factor, found in zip(scale.traits, analysis.followup.conclusions, strict=True):
        for group, own in found.by_group.items():
            if not isinstance(own, Conclusion):
                yield ConclusionRecord(factor=factor, group=groups[group], cause=own)
                continue
            assert found.source
            anchored = own.anchored and (own.anchored.d, own.anchored.d_low, own.anchored.d_high)
            yield replace(
                conclusion_record(factor, groups[group], own, found.source, anchored),
                full_information=found.for_everyone or None,
                bias_limit=own.bias_limit,
                bias_trivial=own.bias_trivial,
                slope_limit=own.slope_limit,
                correlation_limit=own.correlation_limit,
            )


def conclusion_record(
    factor: str, group: str, found: Conclusion | Change, source: Source, anchored: tuple[float, float, float] | None
) -> ConclusionRecord:
    """With what a difference between groups and a difference in change both have. `anchored` is d and its limits."""
    interval = found.interval
    anchored_d, anchored_low, anchored_high = anchored or (None, None, None)
    return ConclusionRecord(
        factor=factor,
        group=group,
        d=float(interval.estimate),
        low=float(interval.low),
        high=float(interval.high),
        finding=found.finding,
        within_margin=found.within_margin,
        items_to_overturn=found.items_to_overturn,
        lowest_majority=float(interval.lowest_majority),
        highest_majority=float(interval.highest_majority),
        equal_low=float(interval.equal_low),
        equal_high=float(interval.equal_high),
        spread=found.spread,
        anchored_d=anchored_d,
        anchored_low=anchored_low,
        anchored_high=anchored_high,
        anchors_disagree=found.anchors_disagree,
        method=source.method,
        estimator=source.estimator.name,
        model=source.model,
    )


def implied(analysis: Analysis) -> Iterator[ImpliedRecord]:
    scale, groups = analysis.responses.scale, analysis.responses.groups
    for factor, found in enumerate(analysis.followup.conclusions):
        for group, own in found.by_group.items():
            if isinstance(own, Conclusion):
                for item, bias in own.items.items():
                    yield ImpliedRecord(
                        factor=scale.traits[factor], group=groups[group], item=scale.items[item], **bias._asdict()
                    )


def ranking(analysis: Analysis) -> Iterator[PairRecord | RankRecord]:
    groups = analysis.responses.groups
    for factor, found in zip(analysis.responses.scale.traits, analysis.followup.conclusions, strict=True):
        for pair in found.ranking.pairs if found.ranking else ():
            yield PairRecord(
                factor=factor,
                group=groups[pair.group],
                other=groups[pair.other],
                d=pair.d,
                low=pair.low,
                high=pair.high,
                finding=pair.finding,
                ordered=pair.ordered,
            )
        for rank in found.ranking.ranks if found.ranking else ():
            yield RankRecord(factor=factor, group=groups[rank.group], mean=rank.mean, best=rank.best, worst=rank.worst)


def rival_anchors(analysis: Analysis) -> Iterator[RivalAnchorRecord]:
    scale, groups = analysis.responses.scale, analysis.responses.groups
    for factor, found in enumerate(analysis.followup.conclusions):
        of_others = {*(analysis.fits.anchor_items or ())} - {*scale.members(factor)}
        for order, rival in enumerate(found.rival_anchors, start=1):
            names = [scale.items[item] for item in sorted(of_others | {*rival.items})]
            for group, difference in zip(groups[1:], rival.differences, strict=True):
                yield RivalAnchorRecord(
                    factor=scale.traits[factor],
                    order=order,
                    anchors=", ".join(scale.items[item] for item in rival.items),
                    spec_line=f"anchors: {json.dumps(names, ensure_ascii=False)}",
                    group=group,
                    d=difference.d,
                    low=difference.d_low,
                    high=difference.d_high,
                )


def cutoffs(analysis: Analysis) -> Iterator[CutoffRecord]:
    for factor, found in zip(analysis.responses.scale.traits, analysis.followup.conclusions, strict=True):
        for group, own in zip(analysis.responses.groups, found.screening, strict=False):  # none without a cutoff
            yield CutoffRecord(
                factor=factor,
                group=group,
                cutoff=analysis.spec.scale.cutoff[factor],
                n=own.people,
                share=own.observed.value,
                share_low=own.observed.low,
                share_high=own.observed.high,
                share_unbiased=own.unbiased.value,
                share_unbiased_low=own.unbiased.low,
                share_unbiased_high=own.unbiased.high,
                change=own.change.value,
                change_low=own.change.low,
                change_high=own.change.high,
                cause=own.cause,
            )


def conclusion_rates(analysis: Analysis) -> Iterator[ConclusionRateRecord]:
    for rate in analysis.conclusion_rates:
        yield ConclusionRateRecord(
            factor=analysis.responses.scale.traits[rate.factor],
            violation=rate.violation.kind if rate.violation else None,
            size=rate.violation.size if rate.violation else None,
            replications=rate.samples,
            failed=rate.failed,
            wrong=rate.wrong,
            missed=rate.missed,
            decided=rate.decided,
        )
