"""The tables `conclusions`, `implied`, `pairs`, `ranks`, `rival_anchors`, `cutoffs` and `conclusion_rates`."""

import json
from collections.abc import Iterator
from typing import Any

from mireport.analysis import Analysis
from mireport.battery.conclusion import Source
from mireport.battery.majorities import Interval
from mireport.followup.conclusions import Conclusion
from mireport.followup.scores import Difference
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
            anchored = own.anchored or Difference()
            yield ConclusionRecord(
                factor=factor,
                group=groups[group],
                finding=own.finding,
                within_margin=own.within_margin,
                items_to_overturn=own.items_to_overturn,
                spread=own.spread,
                bias_limit=own.bias_limit,
                bias_trivial=own.bias_trivial,
                slope_limit=own.slope_limit,
                correlation_limit=own.correlation_limit,
                anchored_d=anchored.d,
                anchored_low=anchored.d_low,
                anchored_high=anchored.d_high,
                anchors_disagree=own.anchors_disagree,
                **interval_fields(own.interval, found.source),
            )


def interval_fields(interval: Interval, source: Source) -> dict[str, Any]:
    limits = {"d" if name == "estimate" else name: float(value) for name, value in interval._asdict().items()}
    return limits | {"method": source.method, "estimator": source.estimator.name, "model": source.model}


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
