"""The decisions in words: the tables `verdicts`, `analyses` and `releases`."""

import json
from collections.abc import Iterator

import numpy as np

from mireport.analysis import Analysis
from mireport.battery.methods import METHODS
from mireport.battery.statistics import OfFit, OfTest, p_values
from mireport.calibration.design import POWER_SHARE
from mireport.results import Record
from mireport.spec.phrases import counted, listing
from mireport.verdicts.rule import LOWEST_RELIABILITY, Finding
from mireport.verdicts.words import bounded, index, p_clause

_INVARIANT = {Finding.HOLDS: True, Finding.VIOLATED: False}
_PARAMETERS = {"residuals": "residual variances"}
_RELEASE_REASONS = {
    "declared": "Declared in the spec.",
    "flagged": "The item was flagged.",
    "search": "The steps failed without it, and its test was the next most significant, though not after correction.",
}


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
        "base_fit": base_fit(analysis),
        "replications": replications,
        "power_replications": replications // POWER_SHARE,
        "seed": settings.seed,
        "calibration_decides": analysis.rule.calibrated,
    }


def base_fit(analysis: Analysis) -> str:
    fit = analysis.battery.statistics.base_fit
    if np.isnan(fit[OfFit.CHISQ]):
        factors = range(len(analysis.responses.scale.factors))
        ladders = [analysis.fits.deciding_ladder(factor) for factor in factors]
        return "unjudged" if any(ladder and ladder.solutions[0].usable for ladder in ladders) else "failed"
    if fit[OfFit.DF] == 0:
        return "saturated"
    return "poor" if analysis.decision.poor_base else ("good", "doubtful", "mended")[int(analysis.rule.misses(fit))]


def verdicts(analysis: Analysis) -> Iterator[Record]:
    scale = analysis.responses.scale
    for factor, name in enumerate(scale.factors):
        yield {"factor": name} | _scale_verdict(analysis, factor)
        for item in scale.members(factor):
            finding = Finding(analysis.decision.items[item])
            reason = _item_reason(analysis, item, finding)
            yield {"factor": name, "item": scale.items[item], "invariant": _INVARIANT.get(finding), "reason": reason}


def releases(analysis: Analysis) -> Iterator[Record]:
    scale, kinds = analysis.responses.scale, METHODS[analysis.choice.plan.structural].item_hypotheses
    for factor, steps in analysis.partial_steps.items():
        for order, release in enumerate(steps.releases, start=1):
            reason = _RELEASE_REASONS[release.source]
            follows = any(other.item == release.item and other.loading for other in steps.releases[: order - 1])
            if follows and release.source != "declared":
                reason = "Freed with the item's loading."
            yield {
                "factor": scale.factors[factor],
                "order": order,
                "item": scale.items[release.item],
                "parameter": kinds[0 if release.loading else 1],
                "source": "declared" if release.source == "declared" else "auto",
                "reason": reason,
            }


def mending_line(analysis: Analysis) -> str:
    """What to put under `scale` in the spec, as YAML."""
    scale = analysis.responses.scale
    pairs = [[scale.items[item] for item in pair] for pair in scale.covariances + analysis.battery.mends]
    return f"residual_covariances: {json.dumps(pairs, ensure_ascii=False)}"


def _scale_verdict(analysis: Analysis, factor: int) -> Record:
    finding = Finding(analysis.decision.scale[factor])
    level, sentences = _walk(analysis, factor)
    compare_means = _INVARIANT.get(finding)
    if finding == Finding.MISFIT:
        sentences.append(_misfit_sentence(analysis))
    elif finding == Finding.NO_FACTOR:
        weak = np.array(analysis.responses.groups)[analysis.fits.reliabilities(factor) < LOWEST_RELIABILITY]
        level = None
        sentences = [
            f"In {listing(weak)} the items hardly measure a common trait (reliability under "
            f"{bounded(LOWEST_RELIABILITY)}), so the tests cannot show that they measure the same one."
        ]
    elif finding == Finding.POOR_BASE:
        fit, criteria = analysis.battery.statistics.base_fit, analysis.rule.criteria
        rmsea, cfi = index(fit[OfFit.RMSEA], criteria.rmsea), index(fit[OfFit.CFI], criteria.cfi)
        sentences.append(
            f"But the configural model fits poorly (RMSEA = {rmsea}, CFI = {cfi}), and "
            "no few residual covariances mend it, so it supports no claim of invariance."
        )
    elif finding == Finding.VIOLATED and factor in analysis.partial_steps:
        level, sentence = _partial_level(analysis, factor, level)
        compare_means = level == "partial scalar"
        if analysis.partial_steps[factor].rejected.any() and analysis.choice.plan.primary == "ccfa-wu":
            compare_means = None
            sentence += (
                " That test is ccfa's, and may show no more than unequal unique variances, which it holds equal."
            )
        if compare_means and analysis.decision.poor_base:
            compare_means, sentence = None, f"{sentence} The configural model fits too poorly to rely on that."
        sentences.append(sentence)
    reason = " ".join(sentences)
    return {"invariant": _INVARIANT.get(finding), "level": level, "reason": reason, "compare_means": compare_means}


def _walk(analysis: Analysis, factor: int) -> tuple[str | None, list[str]]:
    """Up the primary ladder, to the first step that does not hold."""
    rule, decision = analysis.rule, analysis.decision
    key = rule.step_key(factor)
    ladder = analysis.fits.deciding_ladder(factor)
    if ladder is None or not ladder.solutions[0].usable:
        return None, ["The configural model has no usable solution, so no step could be tested."]
    level, held, ending = "configural", [], []
    for place, step in enumerate(rule.method.steps):
        if analysis.battery.statistics.steps[key][place, OfTest.DF] == 0:
            continue
        parameters, rejected = _PARAMETERS.get(step.hypothesis, step.hypothesis), decision.step_rejected[factor, place]
        if np.isnan(rejected):
            ending = [f"The test of equal {parameters} failed, as one of its models has no usable solution."]
            break
        p = decision.step_p[factor, place]
        ranked = rule.ranks(rule.calibrated_steps(key, analysis.battery.statistics.steps[key])[place])
        evidence = f"{'calibrated ' * ranked}{p_clause(p, rule.criteria.alpha)}"
        if rejected:
            ending = [f"Equal {parameters} were rejected ({evidence})."]
            break
        within = ", but the fit indices stayed within their cutoffs" * bool(p < rule.criteria.alpha)
        level = step.model
        held.append(f"{parameters} ({evidence}{within})")
    return level, [f"There was no evidence against equal {listing(held, last='or')}."] * bool(held) + ending


def _partial_level(analysis: Analysis, factor: int, level: str | None) -> tuple[str | None, str]:
    steps, scale = analysis.partial_steps[factor], analysis.responses.scale
    freed = listing(dict.fromkeys(scale.items[release.item] for release in steps.releases))
    loadings_freed = any(release.loading for release in steps.releases)
    # Without a release, the loadings' step is the ladder's own, and has been decided there.
    in_ladder = analysis.decision.step_rejected[factor, analysis.rule.method.models.index("metric") - 1]
    loadings_hold = (steps.rejected[0] if loadings_freed else in_ladder) == 0
    if np.isnan(steps.rejected).any():
        return level, f"The partial model with {freed} free has no usable solution."
    if loadings_hold and steps.equal_items[0] >= 2 and loadings_freed and level != "metric":
        level = "partial metric"
    equal = counted(steps.equal_items[1], "item")
    if steps.equal_items[1] < 2:
        return level, f"With {freed} free, {equal} would stay equal, which is too few to compare means."
    if loadings_hold and steps.rejected[1] == 0:
        outcome = "showed no evidence of non-invariance"
        if (p_values(steps.tests[not loadings_freed :]) < analysis.rule.criteria.alpha).any():
            outcome = "differed significantly, but the fit indices stayed within their cutoffs"
        return "partial scalar", f"With {freed} free, the other {equal} {outcome}."
    return level, f"With {freed} free, the {'other items' if loadings_hold else 'loadings'} still differed."


def _item_reason(analysis: Analysis, item: int, finding: Finding) -> str:
    rule, scale = analysis.rule, analysis.responses.scale
    family = rule.deciding_family(scale.factor_of[item])
    if not family:
        return "No anchored test was run, and no other test decides an item."
    location = "thresholds" if METHODS[family[1][0].method].categorical else "intercept"
    tests = dict(zip(("loading", location), analysis.decision.item_p[item].tolist(), strict=True))
    alpha = rule.criteria.alpha
    corrected = "" if rule.criteria.correction == "none" else "corrected "
    corrected = (
        "calibrated "
        if rule.ranks(rule.calibrated_items(analysis.ranked, family, scale.factor_of[item]))
        else corrected
    )
    if finding == Finding.UNTESTED:
        return "It is its factor's only anchor, so it is assumed to be invariant and cannot be tested."
    if finding == Finding.FAILED:
        return "A test that decides it failed, as one of its models has no usable solution."
    if finding == Finding.HOLDS:
        clauses = (f"{name} ({corrected}{p_clause(p, alpha)})" for name, p in tests.items())
        return f"There was no evidence of a difference in its {listing(clauses, last='or')}."
    clauses = (f"{name} ({corrected}{p_clause(p, alpha)})" for name, p in tests.items() if p < alpha)
    sentence = f"Its {listing(clauses)} differed from what the anchors imply."
    if finding == Finding.MISFIT:
        return f"{sentence} {_misfit_sentence(analysis)}"
    if finding == Finding.BORDERLINE:
        return (
            f"{sentence} But the nominal WLSMV test rejects too often this far out in its tail, and with its skewness "
            "allowed for the difference is not significant. Calibration would settle it."
        )
    if finding == Finding.DISPUTED:
        members = list(scale.members(scale.factor_of[item]))
        most = np.count_nonzero((analysis.decision.item_p[members] < alpha).any(axis=1)) > len(members) / 2
        cause = (
            "most of the factor's items did" if most else "other anchors, among them this item, agree nearly as well"
        )
        return f"{sentence} But {cause}, so the data cannot tell which items are biased."
    return sentence


def _misfit_sentence(analysis: Analysis) -> str:
    items = analysis.responses.scale.items
    pairs = listing(f"{items[first]} with {items[second]}" for first, second in analysis.battery.mends)
    return (
        f"But a model in which the residuals of {pairs} covary does not show this, so it may come from misfit. "
        f"If that is plausible, run again with this under scale in the spec: {mending_line(analysis)}"
    )
