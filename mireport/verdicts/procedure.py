"""The whole procedure, from one run of the battery to its verdicts: the rule, the partial search, and what follows."""

from itertools import takewhile

import numpy as np

from mireport.battery.methods import METHODS
from mireport.battery.partial import PartialSteps
from mireport.battery.run import Battery
from mireport.battery.statistics import OfFit, OfTest, Statistics, p_values
from mireport.verdicts.codes import BaseFit, Cause
from mireport.verdicts.partial import find_partial, judge_partial, partial_level
from mireport.verdicts.records import (
    ItemVerdict,
    ParameterVerdict,
    ScaleVerdict,
    StepVerdict,
    Verdicts,
)
from mireport.verdicts.rule import LOWEST_RELIABILITY, Decision, Finding, Rule, truth

_EQUAL_LOADINGS = ("metric", "scalar", "strict", "partial metric", "partial scalar")
_EQUAL_SECOND_ORDER_LOADINGS = ("metric-2", "scalar", "scalar-2", "partial metric", "partial scalar")
_CAUSES: dict[Finding, Cause] = {
    Finding.FAILED: "failed",
    Finding.IMPROPER: "improper",
    Finding.UNTESTED: "only-anchor",
    Finding.MISFIT: "misfit",
    Finding.POOR_BASE: "poor-base",
    Finding.DISPUTED: "rival-anchors",
    Finding.NO_FACTOR: "no-factor",
}
_FIT_BY_MISSES: tuple[BaseFit, ...] = ("good", "doubtful", "mended")


def judge(battery: Battery, rule: Rule, ranked: Statistics | None = None) -> Verdicts:
    """`ranked` are the item statistics computed as the simulated ones were, where the battery's were not."""
    ranked = ranked or battery.statistics
    decision = rule.decide(battery.statistics, ranked)
    partial_steps = find_partial(battery, rule, decision)
    base_fit = _base_fit(battery, rule, decision)
    factors = range(len(rule.scale.factors))
    all_improper = all(_has_improper_configural(battery, factor) for factor in factors)
    supports_claims = base_fit not in ("poor", "failed") and not all_improper
    scales = [
        _scale(battery, rule, decision, trait, partial_steps.get(trait), supports_claims) for trait in rule.traits
    ]
    items = {item: verdict for factor in factors for item, verdict in _items(rule, decision, ranked, factor).items()}
    in_order = tuple(items[item] for item in sorted(items))
    return Verdicts(base_fit, supports_claims, tuple(scales), in_order, partial_steps, decision)


def _base_fit(battery: Battery, rule: Rule, decision: Decision) -> BaseFit:
    fit = battery.statistics.base_fit
    if np.isnan(fit[OfFit.CHISQ]):
        fitted = any(_has_configural(battery, factor) for factor in range(len(rule.scale.factors)))
        return "unjudged" if fitted else "failed"
    if fit[OfFit.DF] == 0:
        return "saturated"
    return "poor" if decision.poor_base else _FIT_BY_MISSES[int(rule.misses(fit))]


def _has_configural(battery: Battery, factor: int) -> bool:
    ladder = battery.fits.deciding_ladder(factor)
    return ladder is not None and ladder.configural.usable


def _has_improper_configural(battery: Battery, factor: int) -> bool:
    if (ladder := battery.fits.deciding_ladder(factor)) is None:
        return False
    return bool(ladder.configural.improper_factors[ladder.place_of(battery.scale.traits[factor])])


def _scale(
    battery: Battery,
    rule: Rule,
    decision: Decision,
    factor: int,
    partial_steps: PartialSteps | None,
    supports_claims: bool,
) -> ScaleVerdict:
    finding = Finding(decision.scale[factor])
    steps = _walk(battery.statistics, rule, decision, factor) if _has_configural(battery, factor) else None
    held = takewhile(lambda step: step.rejected is False, steps or ())
    level = None if steps is None else ["configural", *(step.model for step in held)][-1]
    compare_means = {Finding.HOLDS: True, Finding.VIOLATED: False}.get(finding)
    partial, weak_groups = None, []
    if finding == Finding.NO_FACTOR:
        level, weak_groups = None, np.flatnonzero(battery.fits.reliabilities(factor) < LOWEST_RELIABILITY).tolist()
    elif _has_improper_configural(battery, factor):
        level = None
    elif finding == Finding.VIOLATED and partial_steps:
        partial = judge_partial(partial_steps, rule, decision, factor)
        level = partial_level(partial, level)
        compare_means = None if partial.doubt else level == "partial scalar"

    compare_associations: bool | None = None
    equal_loadings = _EQUAL_SECOND_ORDER_LOADINGS if factor in rule.scale.higher else _EQUAL_LOADINGS
    if level in equal_loadings and supports_claims:
        compare_associations = True
    elif compare_means is False and not any(step.lifted for step in steps or ()):
        compare_associations = False
    return ScaleVerdict(
        finding=finding,
        cause=_CAUSES.get(finding),
        level=level,
        compare_means=compare_means,
        compare_associations=compare_associations,
        steps=steps,
        partial=partial,
        weak_groups=tuple(weak_groups),
    )


def _walk(statistics: Statistics, rule: Rule, decision: Decision, factor: int) -> tuple[StepVerdict, ...]:
    """Up the primary ladder, to the first step that fails and counts. One that restricts nothing is passed over."""
    key = rule.step_key(factor)
    tests = statistics.steps[key]  # (steps, OfTest)
    calibrated, walked = rule.calibrated_steps(key, tests), []
    for place, step in enumerate(rule.method_of(factor).steps):
        if tests[place, OfTest.DF] == 0:
            continue
        p, rejected = float(decision.step_p[factor, place]), truth(decision.step_rejected[factor, place])
        significant = p < rule.criteria.alpha
        lifted = decision.lifts(factor, place) and decision.scale[factor] == Finding.VIOLATED
        ranked = rule.ranks(calibrated[place])
        only_nominal = not significant and bool(p_values(tests[place]) < rule.criteria.alpha)
        walked.append(StepVerdict(step.hypothesis, step.model, p, ranked, significant, rejected, lifted, only_nominal))
        if rejected is not False and not lifted:
            break
    return tuple(walked)


def _items(rule: Rule, decision: Decision, ranked: Statistics, factor: int) -> dict[int, ItemVerdict]:
    members, family = rule.scale.members(factor), rule.deciding_family(factor)
    if not family:
        return dict.fromkeys(members, ItemVerdict(Finding.UNTESTED, "no-anchored-test", (), calibrated=False))
    calibrated = rule.ranks(rule.calibrated_items(ranked, family, factor))
    hypotheses = [METHODS[key.method].item_hypotheses[place] for key, place in family]
    verdicts = {}
    for item in members:
        finding = Finding(decision.items[item])
        cause = _CAUSES.get(finding)
        if finding == Finding.DISPUTED and decision.most_flagged[factor]:
            cause = "most-flagged"
        parameters = tuple(
            ParameterVerdict(hypothesis, float(decision.item_p[item, place]), decision.item_significant[item, place])
            for place, hypothesis in enumerate(hypotheses)
        )
        verdicts[item] = ItemVerdict(finding, cause, parameters, calibrated)
    return verdicts
