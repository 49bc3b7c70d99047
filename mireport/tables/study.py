"""What was run, and on what: the tables `analyses`, `guides`, `methods`, `findings` and `notices`."""

from collections.abc import Iterator, Set
from dataclasses import asdict

from mireport.analysis import Analysis
from mireport.battery.methods import METHODS
from mireport.calibration.design import BIASED_SHARE, POWER_SHARE, VIOLATIONS
from mireport.results.records.sample import (
    AnalysisRecord,
    Design,
    FindingRecord,
    GuideRecord,
    MethodRecord,
    NoticeRecord,
)
from mireport.sample.responses import Responses
from mireport.verdicts.comparable import MOST_NON_INVARIANT
from mireport.verdicts.partial import FEWEST_EQUAL_ITEMS
from mireport.verdicts.rule import MOST_FAILED
from mireport.verdicts.sizes import EFFECT_SIZES
from mireport.wording.findings import published_rates_for, scale_length_finding
from mireport.wording.notices import analysis_notices
from mireport.wording.suitability import suitability


def settings(analysis: Analysis, rows_read: int, fingerprint: str) -> AnalysisRecord:
    responses, plan, calibration = analysis.responses, analysis.choice.plan, analysis.spec.calibration
    replications = analysis.simulation.replications if analysis.simulation else 0
    primary = METHODS[plan.primary]
    base = plan.primary if primary.fit_indices else plan.structural
    return AnalysisRecord(
        design=_design(responses),
        reference=responses.groups[0],
        item_type="ordinal" if responses.scale.ordinal else "continuous",
        primary_method=plan.primary,
        primary_estimator=plan.deciding(plan.primary),
        fit_estimator=plan.fitting(plan.primary),
        joint=primary.joint,
        fit_indices=primary.fit_indices,
        location="threshold" if primary.categorical else "intercept",
        base_method=base,
        base_estimator=plan.fitting(base),
        rows_read=rows_read,
        rows_analysed=sum(map(len, responses.answers[:: responses.waves]))
        if responses.paired
        else responses.sizes.sum(),
        base_fit=analysis.verdicts.base_fit,
        supports_claims=analysis.verdicts.supports_claims,
        replications=replications,
        power_replications=replications // POWER_SHARE,
        seed=calibration.seed,
        drawn_from="own-rows" if replications else None,
        calibration_decides=analysis.rule.calibrated,
        rates_are_lower_bounds=analysis.rates_are_lower_bounds,
        fingerprint=fingerprint,
    )


def _design(responses: Responses) -> Design:
    if responses.crossing:
        return "groups-by-pairs" if responses.partners else "groups-by-time"
    return "pairs" if responses.partners else "time" if responses.paired else "groups"


def guides(analysis: Analysis) -> Iterator[GuideRecord]:
    amounts = {(violation.kind, violation.size): violation.amount for violation in VIOLATIONS}
    yield GuideRecord(
        fewest_equal_items=FEWEST_EQUAL_ITEMS,
        most_non_invariant=MOST_NON_INVARIANT,
        dmacs_small=EFFECT_SIZES["small"],
        dmacs_medium=EFFECT_SIZES["medium"],
        dmacs_large=EFFECT_SIZES["large"],
        biased_share=BIASED_SHARE,
        loading_drop_small=amounts["loadings", "small"],
        loading_drop_large=amounts["loadings", "large"],
        shift_small=amounts["thresholds", "small"],
        shift_large=amounts["thresholds", "large"],
        most_failed=MOST_FAILED,
    )


def methods(analysis: Analysis, shapes: Set[str]) -> Iterator[MethodRecord]:
    choice = analysis.choice
    for method in (*METHODS, "alignment"):
        grade, reason = suitability(analysis, method, shapes)
        ran = choice.alignment if method == "alignment" else method in choice.plan.methods
        fit_indices = method in METHODS and METHODS[method].fit_indices
        yield MethodRecord(method=method, ran=ran, fit_indices=fit_indices, suitability=grade, reason=reason)


def findings(analysis: Analysis, shapes: Set[str]) -> Iterator[FindingRecord]:
    """Both studies are of ordinal items."""
    if not analysis.responses.scale.ordinal:
        return
    for published in published_rates_for(shapes):
        yield FindingRecord(
            source="koziol",
            topic=published.shape,
            method=published.condition.method,
            estimator=published.condition.estimator,
            criterion=published.condition.criterion,
            rate_low=published.low,
            rate_high=published.high,
            text=published.text,
        )
    yield FindingRecord(source="durso", topic="scale-length", text=scale_length_finding(analysis.responses))


def notices(analysis: Analysis) -> Iterator[NoticeRecord]:
    for notice in analysis_notices(analysis):
        yield NoticeRecord(**asdict(notice), stage="analysis")
