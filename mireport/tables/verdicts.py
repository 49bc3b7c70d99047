"""The decisions in words: the tables `verdicts`, `analyses` and `releases`."""

from collections.abc import Iterator

from mireport.analysis import Analysis
from mireport.battery.methods import METHODS
from mireport.calibration.design import POWER_SHARE
from mireport.results import Record
from mireport.wording.verdicts import item_reason, release_reason, scale_reason


def analyses(analysis: Analysis) -> Iterator[Record]:
    responses, plan, settings = analysis.responses, analysis.choice.plan, analysis.spec.calibration
    replications = settings.replications if analysis.simulation else 0
    yield {
        "design": "time" if responses.paired else "groups",
        "reference": responses.groups[0],
        "item_type": "ordinal" if responses.scale.ordinal else "continuous",
        "primary_method": plan.primary,
        "primary_estimator": METHODS[plan.primary].deciding,
        "rows_analysed": len(responses.answers[0]) if responses.paired else responses.sizes.sum(),
        "base_fit": analysis.verdicts.base_fit,
        "replications": replications,
        "power_replications": replications // POWER_SHARE,
        "seed": settings.seed,
        "calibration_decides": analysis.rule.calibrated,
    }


def verdicts(analysis: Analysis) -> Iterator[Record]:
    scale = analysis.responses.scale
    for factor, (name, verdict) in enumerate(zip(scale.factors, analysis.verdicts.scales, strict=True)):
        yield {
            "factor": name,
            "invariant": verdict.invariant,
            "level": verdict.level,
            "reason": scale_reason(analysis, factor),
            "compare_means": verdict.compare_means,
        }
        for item in scale.members(factor):
            invariant, reason = analysis.verdicts.items[item].invariant, item_reason(analysis, item)
            yield {"factor": name, "item": scale.items[item], "invariant": invariant, "reason": reason}


def releases(analysis: Analysis) -> Iterator[Record]:
    scale, kinds = analysis.responses.scale, METHODS[analysis.choice.plan.structural].item_hypotheses
    for factor, steps in analysis.partial_steps.items():
        for order, release in enumerate(steps.releases, start=1):
            reason = release_reason(release, steps.releases[: order - 1])
            yield {
                "factor": scale.factors[factor],
                "order": order,
                "item": scale.items[release.item],
                "parameter": kinds[0 if release.loading else 1],
                "source": "declared" if release.source == "declared" else "auto",
                "reason": reason,
            }
