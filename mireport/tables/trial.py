"""Arms by waves: the change in `conclusions`, `implied` and `arm_changes`, and `bias_sources`."""

from collections.abc import Iterator
from dataclasses import replace

from mireport.analysis import Analysis
from mireport.followup.change import Change
from mireport.results.records.conclusions import ConclusionRecord, ImpliedRecord
from mireport.results.records.designs import ArmChangeRecord, BiasSourceRecord
from mireport.tables.conclusions import conclusion_record


def change(analysis: Analysis) -> Iterator[ConclusionRecord | ImpliedRecord | ArmChangeRecord]:
    """These belong to the grouping `Crossing.change`."""
    scale, crossing = analysis.responses.scale, analysis.responses.crossing
    for factor, by_arm in zip(scale.traits, analysis.followup.changes, strict=False):  # none without a trial
        assert crossing
        for arm, own in zip(crossing.arms[1:], by_arm, strict=True):
            if not isinstance(own, Change):
                yield ConclusionRecord(factor=factor, group=arm, cause=own)
                continue
            record = conclusion_record(factor, arm, own, own.source, own.anchored)
            yield replace(record, full_information=own.full_information)
            for item, (d, low, high) in own.implied.items():
                yield ImpliedRecord(factor=factor, group=arm, item=scale.items[item], d=d, low=low, high=high)
    for factor, intervals in zip(scale.traits, analysis.followup.arm_changes, strict=False):
        assert crossing
        for place, at in intervals.items():
            d, low, high = map(float, (at.estimate, at.low, at.high))
            yield ArmChangeRecord(factor=factor, group=crossing.arms[place], d=d, low=low, high=high)


def bias_sources(analysis: Analysis) -> Iterator[BiasSourceRecord]:
    scale = analysis.responses.scale
    for source in analysis.followup.bias_sources:
        yield BiasSourceRecord(
            factor=scale.factors[source.factor],
            item=None if source.item is None else scale.items[source.item],
            arm_statistic=source.arm.statistic,
            arm_df=source.arm.df,
            arm_p=source.arm.p,
            wave_statistic=source.wave.statistic,
            wave_df=source.wave.df,
            wave_p=source.wave.p,
            interaction_statistic=source.interaction.statistic,
            interaction_df=source.interaction.df,
            interaction_p=source.interaction.p,
            interacts=source.interacts,
            goes_with=source.goes_with,
        )
