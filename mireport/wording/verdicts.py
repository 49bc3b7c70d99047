"""The reasons for the verdicts on a scale, its items and its aligned groups, and for what a partial model frees."""

import json
from collections.abc import Sequence

from mireport.analysis import Analysis
from mireport.battery.partial import Release
from mireport.battery.statistics import OfFit
from mireport.spec.phrases import counted, listing
from mireport.verdicts.comparable import MOST_NON_INVARIANT, Comparability
from mireport.verdicts.records import PartialVerdict, StepVerdict
from mireport.verdicts.rule import LOWEST_RELIABILITY
from mireport.wording.numbers import bounded, index, p_clause

_STEP_PARAMETERS = {
    "residuals": "residual variances",
    "second-order-loadings": "second-order loadings",
    "factor-intercepts": "factor intercepts",
}
_ITEM_PARAMETERS = {"loadings": "loading", "intercepts": "intercept"}
_RELEASES = {
    "declared": "Declared in the spec.",
    "flagged": "The item was flagged.",
    "search": "The steps failed without it, and its test was the next most significant, though not after correction.",
}
_PARTIAL_OUTCOMES = {
    "failed": "The partial model with {freed} free has no usable solution.",
    "improper": "The partial model with {freed} free has an improper solution, which supports no claim.",
    "too-few-equal": "With {freed} free, {equal} would stay equal, which is too few to compare means.",
    "holds": "With {freed} free, the other {equal} showed no evidence of non-invariance.",
    "within-cutoffs": "With {freed} free, the other {equal} differed significantly, but the fit indices stayed within "
    "their cutoffs.",
    "loadings-differ": "With {freed} free, the loadings still differed.",
    "no-loading-freed": "The partial model frees no loading, so freeing {freed} does not lift that.",
    "locations-differ": "With {freed} free, the other items still differed.",
}
_SECOND_ORDER_OUTCOMES = _PARTIAL_OUTCOMES | {
    "holds": "With {freed} free, there was no evidence against equal second-order loadings or factor intercepts.",
    "within-cutoffs": "With {freed} free, the second-order steps were significant, but the fit indices stayed within "
    "their cutoffs.",
    "loadings-differ": "With {freed} free, the second-order loadings differed.",
    "locations-differ": "With {freed} free, the factor intercepts differed.",
}
_PARTIAL_DOUBTS = {
    None: "",
    "unique-variances": " That test is ccfa's, and may show no more than unequal unique variances, which it holds "
    "equal.",
    "poor-base": " The configural model fits too poorly to rely on that.",
}
_UNTESTED_ITEMS = {
    "no-anchored-test": "No anchored test was run, and no other test decides an item.",
    "only-anchor": "It is its factor's only anchor, so it is assumed to be invariant and cannot be tested.",
    "failed": "A test that decides it failed, as one of its models has no usable solution.",
    "improper": "Its tests rest on an improper solution, which supports no claim.",
}
_ITEM_DOUBTS = {
    None: "",
    "most-flagged": " But most of the factor's items did, so the data cannot tell which items are biased.",
    "rival-anchors": " But other anchors, among them this item, agree nearly as well, so the data cannot tell which "
    "items are biased.",
}
_ALIGNMENT_OBSTACLES = {
    None: "",
    "most-items-depart": " Alignment needs most of them to.",
    "ambiguous": " But another alignment, nearly as good, gives this group quite another mean.",
    "above-guide": " But over all groups {share:.1%} of the parameters differ, above the {guide:.0%} guide.",
    "misfit": " But the model misses both the RMSEA and the CFI criterion in this group.",
}


def scale_reason(analysis: Analysis, factor: int) -> str:
    verdict, criteria = analysis.verdicts.scales[factor], analysis.rule.criteria
    if verdict.cause == "no-factor":
        weak = listing(analysis.responses.groups[group] for group in verdict.weak_groups)
        return (
            f"In {weak} the items hardly measure a common trait (reliability under "
            f"{bounded(LOWEST_RELIABILITY)}), so the tests cannot show that they measure the same one."
        )
    sentences = _ladder(verdict.steps, criteria.alpha, verdict.cause == "improper")
    if verdict.cause == "misfit":
        sentences.append(_misfit(analysis))
    elif verdict.cause == "poor-base":
        fit = analysis.battery.statistics.base_fit
        rmsea, cfi = index(fit[OfFit.RMSEA], criteria.rmsea), index(fit[OfFit.CFI], criteria.cfi)
        sentences.append(
            f"But the configural model fits poorly (RMSEA = {rmsea}, CFI = {cfi}), and "
            "no few residual covariances mend it, so it supports no claim of invariance."
        )
    elif verdict.partial:
        scale = analysis.responses.scale
        outcomes = _SECOND_ORDER_OUTCOMES if factor in scale.higher else _PARTIAL_OUTCOMES
        sentences.append(_partial(verdict.partial, scale.items, outcomes))
    return " ".join(sentences)


def item_reason(analysis: Analysis, item: int) -> str:
    verdict, criteria = analysis.verdicts.items[item], analysis.rule.criteria
    if verdict.cause in _UNTESTED_ITEMS:
        return _UNTESTED_ITEMS[verdict.cause]
    kind = "calibrated " if verdict.calibrated else "" if criteria.correction == "none" else "corrected "
    clauses = [
        f"{_ITEM_PARAMETERS.get(test.hypothesis, test.hypothesis)} ({kind}{p_clause(test.p, criteria.alpha)})"
        for test in verdict.parameters
        if test.significant or verdict.invariant
    ]
    if verdict.invariant:
        return f"There was no evidence of a difference in its {listing(clauses, last='or')}."
    doubt = f" {_misfit(analysis)}" if verdict.cause == "misfit" else _ITEM_DOUBTS[verdict.cause]
    return f"Its {listing(clauses)} differed from what the anchors imply.{doubt}"


def release_reason(release: Release, earlier: Sequence[Release]) -> str:
    if release.source != "declared" and any(other.item == release.item and other.loading for other in earlier):
        return "Freed with the item's loading."
    return _RELEASES[release.source]


def comparability_reason(verdict: Comparability, items: Sequence[str], non_invariant_share: float) -> str:
    if verdict.cause == "no-solution":
        return "The model has no proper solution in this group alone."
    agreement = "No item departs from the other groups."
    if departing := [items[item] for item in verdict.departing_items]:
        equal = len(verdict.equal_items)
        agreement = (
            f"{equal} of {len(items)} items agree{'s' * (equal == 1)} with the other groups; "
            f"{listing(departing)} {'does' if len(departing) == 1 else 'do'} not."
        )
    return agreement + _ALIGNMENT_OBSTACLES[verdict.cause].format(share=non_invariant_share, guide=MOST_NON_INVARIANT)


def _ladder(steps: Sequence[StepVerdict] | None, alpha: float, improper: bool) -> list[str]:
    if steps is None:
        return ["The configural model has no usable solution, so no step could be tested."]
    held, tolerated, ending = list[str](), list[str](), []
    for step in steps:
        parameters = _STEP_PARAMETERS.get(step.hypothesis, step.hypothesis)
        if step.rejected is None:
            fault = "failed, as one of its models has no usable solution"
            if improper:
                fault = "rests on an improper solution, which supports no claim"
            ending.append(f"The test of equal {parameters} {fault}.")
            continue
        evidence = f"{'calibrated ' * step.calibrated}{p_clause(step.p, alpha)}"
        if step.lifted:
            ending.append(
                f"The rejection of equal {parameters} ({evidence}) does not count, as it goes away once the base "
                "model’s misfit is allowed for."
            )
        elif step.rejected:
            ending.append(f"Equal {parameters} were rejected ({evidence}).")
        else:
            chance = "; the nominal test rejected, but samples without bias gave such values too" * step.only_nominal
            (tolerated if step.significant else held).append(f"{parameters} ({evidence}{chance})")
    return [
        *[f"There was no evidence against equal {listing(held, last='or')}."] * bool(held),
        *[f"The {listing(tolerated)} differed, but the fit indices stayed within their cutoffs."] * bool(tolerated),
        *ending,
    ]


def _partial(partial: PartialVerdict, items: Sequence[str], outcomes: dict[str, str]) -> str:
    freed = listing(dict.fromkeys(items[release.item] for release in partial.steps.releases))
    equal = counted(partial.steps.equal_items.locations, "item")
    return outcomes[partial.outcome].format(freed=freed, equal=equal) + _PARTIAL_DOUBTS[partial.doubt]


def _misfit(analysis: Analysis) -> str:
    scale, added = analysis.responses.scale, analysis.battery.added_covariances
    pairs = listing(f"{scale.items[first]} with {scale.items[second]}" for first, second in added)
    in_spec = json.dumps(
        [[scale.items[item] for item in pair] for pair in scale.covariances + added], ensure_ascii=False
    )
    return (
        f"But a model in which the residuals of {pairs} covary does not show this, so it may come from misfit. "
        f"If that is plausible, run again with this under scale in the spec: residual_covariances: {in_spec}"
    )
