"""Partial invariance: what to free, and what the steps then allow."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from mireport.battery.methods import METHODS
from mireport.battery.partial import Judge, PartialSteps, Suspect, partial_steps, search_partial
from mireport.battery.run import Battery
from mireport.battery.statistics import is_improper, p_values
from mireport.models.identification import tested_items, tested_together
from mireport.verdicts.records import PartialDoubt, PartialOutcome, PartialVerdict
from mireport.verdicts.rule import Decision, Finding, Rule

FEWEST_EQUAL_ITEMS = 2  # to link the groups' scales and still test the link (Byrne et al., 1989)


def find_partial(battery: Battery, rule: Rule, decision: Decision) -> dict[int, PartialSteps]:
    """By factor, the steps with the declared releases, or with those that the search finds for a rejected scale."""
    if battery.fits.alone or rule.releases == ():
        return {}
    found, judge = {}, _judge(rule)
    for factor in range(len(rule.scale.factors)):
        if (linking := battery.fits.linking(factor)) is None:
            continue
        ladder, estimator = linking
        members, steps = tested_items(rule.scale, factor), None
        if rule.releases is not None:
            if declared := [release for release in rule.releases if release.item in members]:
                steps = partial_steps(ladder, estimator, rule.scale, factor, declared, judge)
        elif decision.scale[factor] == Finding.VIOLATED and rule.deciding_family(factor):
            candidates = _candidates(battery, rule, decision, factor)
            steps = search_partial(ladder, estimator, rule.scale, factor, candidates.flagged, candidates.doubted, judge)
        if steps:
            found[factor] = steps
    for higher in rule.scale.higher:
        lower = tested_together(rule.scale, higher)
        releases = list(dict.fromkeys(own for factor in lower if factor in found for own in found[factor].releases))
        linked = all(_means_compare(found.get(factor), rule, decision, factor) for factor in lower)
        if releases and linked and (linking := battery.fits.linking(higher)):
            found[higher] = partial_steps(*linking, rule.scale, higher, releases, judge)
    return found


def _means_compare(steps: PartialSteps | None, rule: Rule, decision: Decision, factor: int) -> bool:
    if steps is None:
        return bool(decision.scale[factor] == Finding.HOLDS)
    return partial_level(judge_partial(steps, rule, decision, factor), None) == "partial scalar"


def customary_steps(battery: Battery, rule: Rule, found: dict[int, PartialSteps]) -> dict[int, PartialSteps]:
    """The same steps by the estimator that gives the models' fit. Empty where that is the deciding one."""
    name, judge = rule.plan.fitting(rule.plan.linking), _judge(rule)
    if name == rule.plan.deciding(rule.plan.linking):
        return {}
    return {
        factor: partial_steps(own.ladder, own.ladder.estimator(name), rule.scale, factor, steps.releases, judge)
        for factor, steps in found.items()
        if (own := battery.fits.linking(factor))
    }


def _judge(rule: Rule) -> Judge:
    hypotheses = METHODS[rule.plan.linking].item_hypotheses[:2]
    return Judge(partial(rule.rejects, hypotheses=hypotheses), rule.plan.scope.fit_indices)


def judge_partial(steps: PartialSteps, rule: Rule, decision: Decision, factor: int) -> PartialVerdict:
    loadings_rejected, locations_rejected = steps.rejected
    own_loadings = steps.frees_loadings or factor in rule.scale.higher
    if not own_loadings:  # the loadings' step is then the ladder's own, and has been decided there
        step = rule.method.models.index("metric") - 1
        loadings_rejected = 0 if decision.lifts(factor, step) else decision.step_rejected[factor, step]
    outcome: PartialOutcome
    if is_improper(steps.tests).any():
        outcome = "improper"
    elif np.isnan(steps.rejected).any():
        outcome = "failed"
    elif not enough_equal(steps.equal_items.locations):
        outcome = "too-few-equal"
    elif loadings_rejected != 0:
        outcome = "loadings-differ" if own_loadings else "no-loading-freed"
    elif locations_rejected != 0:
        outcome = "locations-differ"
    else:
        tested = steps.tests if own_loadings else steps.tests[1:]
        outcome = "within-cutoffs" if (p_values(tested) < rule.criteria.alpha).any() else "holds"

    doubt: PartialDoubt | None = None
    # The linking model can hold unique variances equal where the primary ladder lets them differ.
    stricter = "residual" in rule.method.kinds and "residual" not in METHODS[rule.plan.linking].kinds
    if stricter and outcome not in ("failed", "improper") and steps.rejected.any():
        doubt = "unique-variances"
    elif outcome in ("holds", "within-cutoffs") and decision.poor_base:
        doubt = "poor-base"
    return PartialVerdict(steps, outcome, doubt)


def partial_level(verdict: PartialVerdict, ladder_level: str | None) -> str | None:
    """The level reached, given that of the ladder with all items equal."""
    steps = verdict.steps
    if verdict.outcome in ("holds", "within-cutoffs"):
        return "partial scalar"
    loadings_hold = steps.frees_loadings and steps.rejected[0] == 0 and enough_equal(steps.equal_items.loadings)
    if loadings_hold and verdict.outcome not in ("failed", "improper") and ladder_level not in ("metric", "metric-2"):
        return "partial metric"
    return ladder_level


def enough_equal(items: int) -> bool:
    return items >= FEWEST_EQUAL_ITEMS


@dataclass(frozen=True)
class _Candidates:
    """Each with the smallest p first."""

    flagged: list[Suspect]
    doubted: list[Suspect]  # significant before correction


def _candidates(battery: Battery, rule: Rule, decision: Decision, factor: int) -> _Candidates:
    alpha, members = rule.criteria.alpha, tested_items(rule.scale, factor)
    tests = sorted(
        (p, item, place)
        for key, place in rule.deciding_family(factor)
        for item in members
        if (p := float(p_values(battery.statistics.items[key][item, place]))) < 1
    )
    flagged = [
        Suspect(item, loading=place == 0)
        for _, item, place in tests
        if decision.items[item] == Finding.VIOLATED and decision.item_significant[item, place]
    ]
    if (decision.items[list(members)] == Finding.DISPUTED).any():  # a search would only pick a side
        return _Candidates(flagged, [])
    clear = (Finding.HOLDS, Finding.VIOLATED)
    eligible = [item for item in members if decision.items[item] in clear and item not in (rule.plan.anchors or ())]
    doubted = [Suspect(item, loading=place == 0) for p, item, place in tests if p < alpha and item in eligible]
    return _Candidates(flagged, doubted)
