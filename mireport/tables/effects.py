"""What the bias amounts to: the tables `effects`, `curves`, `contrasts`, `differences` and `dropout`."""

from collections.abc import Iterator
from math import isnan

from mireport.analysis import Analysis
from mireport.results.records.consequences import ContrastRecord, CurveRecord, DifferenceRecord, EffectRecord
from mireport.results.records.designs import DropoutRecord


def effects(analysis: Analysis) -> Iterator[EffectRecord]:
    scale, groups = analysis.responses.scale, analysis.responses.groups
    for effect in analysis.followup.bias.effects:
        yield EffectRecord(
            factor=scale.traits[effect.factor],
            item=None if effect.item is None else scale.items[effect.item],
            group=groups[effect.group],
            model=effect.model,
            size=effect.size,
            signed_size=effect.signed_size,
            favours=None if effect.favours is None else groups[effect.favours],
            excludes_zero=effect.excludes_zero,
            **effect.indices._asdict(),
        )


def curves(analysis: Analysis) -> Iterator[CurveRecord]:
    scale = analysis.responses.scale
    for drawn in analysis.followup.bias.curves:
        factor, item = scale.traits[drawn.factor], None if drawn.item is None else scale.items[drawn.item]
        for group, line in zip(analysis.responses.groups, drawn.expected.tolist(), strict=True):
            for trait, expected in zip(drawn.traits.tolist(), line, strict=True):
                if not isnan(expected):
                    yield CurveRecord(factor=factor, item=item, group=group, trait=trait, expected=expected)


def contrasts(analysis: Analysis) -> Iterator[ContrastRecord]:
    scale, groups = analysis.responses.scale, analysis.responses.groups
    for contrast in analysis.followup.bias.contrasts:
        yield ContrastRecord(
            factor=scale.traits[contrast.factor],
            item=scale.items[contrast.item],
            group=groups[contrast.group],
            other=groups[contrast.other],
            statistic=contrast.statistic,
            df=contrast.df,
            p=contrast.p,
            p_adjusted=contrast.p_adjusted,
            differ=contrast.differ,
        )


def differences(analysis: Analysis) -> Iterator[DifferenceRecord]:
    for difference in (*analysis.followup.differences, *analysis.followup.full_information):
        yield DifferenceRecord(
            factor=analysis.responses.scale.traits[difference.factor],
            group=analysis.responses.groups[difference.group],
            basis=difference.basis,
            excludes_zero=difference.excludes_zero,
            **difference.estimate._asdict(),
        )


def dropout(analysis: Analysis) -> Iterator[DropoutRecord]:
    for test in analysis.followup.dropout:
        yield DropoutRecord(
            factor=analysis.responses.scale.traits[test.factor],
            group=analysis.responses.groups[test.wave],
            stayed=test.stayed,
            left=test.left,
            d=test.d,
            statistic=test.statistic,
            p=test.p,
            related=test.related,
        )
