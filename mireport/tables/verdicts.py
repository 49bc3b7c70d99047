"""The tables `verdicts` and `releases`."""

from collections.abc import Iterator

from mireport.analysis import Analysis
from mireport.battery.methods import METHODS
from mireport.results.records.consequences import ReleaseRecord, VerdictRecord
from mireport.wording.verdicts import item_reason, release_reason, scale_reason


def verdicts(analysis: Analysis) -> Iterator[VerdictRecord]:
    scale = analysis.responses.scale
    for factor, (name, verdict) in enumerate(zip(scale.traits, analysis.verdicts.scales, strict=True)):
        yield VerdictRecord(
            factor=name,
            invariant=verdict.invariant,
            cause=verdict.cause,
            level=verdict.level,
            reason=scale_reason(analysis, factor),
            compare_means=verdict.compare_means,
            compare_associations=verdict.compare_associations,
        )
        for item in () if factor in scale.higher else scale.members(factor):
            yield VerdictRecord(
                factor=name,
                item=scale.items[item],
                invariant=analysis.verdicts.items[item].invariant,
                cause=analysis.verdicts.items[item].cause,
                reason=item_reason(analysis, item),
            )


def releases(analysis: Analysis) -> Iterator[ReleaseRecord]:
    scale = analysis.responses.scale
    loadings, locations, _ = METHODS[analysis.choice.plan.linking].item_hypotheses
    for factor, steps in analysis.verdicts.partial_steps.items():
        for place, release in enumerate(() if factor in scale.higher else steps.releases):
            yield ReleaseRecord(
                factor=scale.traits[factor],
                order=place + 1,
                item=scale.items[release.item],
                parameter=loadings if release.loading else locations,
                source="declared" if release.source == "declared" else "auto",
                reason=release_reason(release, steps.releases[:place]),
            )
