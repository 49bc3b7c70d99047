"""How well each method suits these data, and why."""

from collections.abc import Callable, Set
from functools import partial
from typing import Literal

from mireport.analysis import Analysis
from mireport.battery.methods import METHODS
from mireport.planning import ALIGNMENT_FROM_GROUPS, strain_clause
from mireport.spec.phrases import listing
from mireport.verdicts.comparable import MOST_NON_INVARIANT
from mireport.wording.findings import SHAPE_NAMES, highest_rate

Judgement = tuple[Literal["suits", "caution", "unsuited"], str]  # with its reason

_FEWEST_CATEGORIES = 5  # for a model of continuous answers; Koziol and Bovaird's items have as many
_SMALL_GROUP = 200  # their smallest
_THEIRS = "in Koziol and Bovaird's simulation"


def suitability(analysis: Analysis, method: str, item_shapes: Set[str]) -> Judgement:
    scale, shapes = analysis.responses.scale, [shape for shape in SHAPE_NAMES if shape in item_shapes]
    if method in analysis.choice.left_out:
        return "unsuited", analysis.choice.left_out[method]
    if method == "alignment":
        return _alignment(analysis)
    if not METHODS[method].categorical and scale.ordinal:
        fewest = min(map(len, analysis.responses.categories.values))
        if fewest < _FEWEST_CATEGORIES:
            plan = analysis.choice.plan
            reason = f"It treats answers as continuous, and an item has only {fewest} categories."
            return "caution" if method == plan.primary and not plan.polychorics else "unsuited", reason
    if not METHODS[method].residual_covariances and any(
        scale.factor_of[a] == scale.factor_of[b] for a, b in scale.covariances
    ):
        return "caution", "It cannot represent the declared residual covariances, and ignores them."
    return JUDGES[method](analysis, shapes)


def _regression(analysis: Analysis, shapes: list[str]) -> Judgement:
    return "caution", (
        "It takes an estimated score for the trait. In D'Urso et al.'s simulation its test alone raised far too "
        "many false alarms, and with ΔR² it missed most differences in loadings."
    )


def _graded(analysis: Analysis, shapes: list[str]) -> Judgement:
    return "suits", "It is made for ordinal items of any shape, and uses every answer given."


def _polychoric(variances: str, analysis: Analysis, shapes: list[str]) -> Judgement:
    if strain := analysis.choice.strain:
        return "caution", f"It is made for ordinal items, but {strain_clause(strain, analysis.responses)}."
    if analysis.followup.selective_waves and analysis.responses.partners:
        return "caution", "It assumes that members are absent completely at random, and here they are not."
    if analysis.followup.selective_waves:
        return "caution", "It assumes that dropout is completely at random, and here it is related to earlier scores."
    if (smallest := analysis.responses.sizes.min()) < _SMALL_GROUP:
        rate = max(highest_rate(shape, "equal-fit", "ccfa", "WLSMV") for shape in shapes)
        return "caution", (
            f"It is made for ordinal items, but the smallest group has {smallest} people. With {_SMALL_GROUP} or more, "
            f"WLSMV already rejected up to {rate:.0%} of true hypotheses of equal loadings {_THEIRS}."
        )
    return "suits", f"It is made for ordinal items of any shape, and {variances}."


def _linear(analysis: Analysis, shapes: list[str]) -> Judgement:
    ordinal = analysis.responses.scale.ordinal
    if shapes == ["symmetric"]:
        kind = f"have {_FEWEST_CATEGORIES} or more categories" if ordinal else "are continuous"
        return "suits", f"The items {kind} and are about symmetric."
    worst = shapes[-1]
    if not ordinal:
        return "caution", f"There are {SHAPE_NAMES[worst]}, which are not normal: read MLR, not ML."
    ml, mlr = (highest_rate(worst, "exact-fit", "linear", estimator) for estimator in ("ML", "MLR"))
    return "caution", (
        f"On {SHAPE_NAMES[worst]}, ML rejected up to {ml:.0%} of true models {_THEIRS}, and MLR up to {mlr:.0%}. "
        "Read MLR."
    )


def _tobit(analysis: Analysis, shapes: list[str]) -> Judgement:
    censoring = analysis.choice.plan.censoring
    if shapes == ["symmetric"]:
        rate = highest_rate("symmetric", "equal-fit", "tobit", "ML")
        return "caution", (
            f"No item piles up at an end. On such items ML rejected up to {rate:.1%} of true hypotheses of equal "
            f"loadings {_THEIRS}. Read MLR."
        )
    if uncensored := [end for end in ("floor", "ceiling") if end in shapes and censoring not in (end, "both")]:
        return "caution", f"There are {SHAPE_NAMES[uncensored[0]]}, but analysis.censoring is {censoring}."
    return "suits", f"It models answers that pile up at an end. MLR kept near its error rate {_THEIRS}; ML did not."


def _alignment(analysis: Analysis) -> Judgement:
    names, aligned = analysis.responses.scale.factors, analysis.followup.aligned
    if over := [names[factor] for factor, result in aligned.items() if result and not result.within_guide]:
        return "caution", f"More than {MOST_NON_INVARIANT:.0%} of the parameters of {listing(over)} are non-invariant."
    if (groups := len(analysis.responses.groups)) < ALIGNMENT_FROM_GROUPS:
        return "caution", f"It is made for many groups. With {groups}, partial invariance answers the same question."
    return "suits", "It is made for many groups, across which exact invariance seldom holds."


JUDGES: dict[str, Callable[[Analysis, list[str]], Judgement]] = {
    "ccfa": partial(_polychoric, "holds unique variances equal"),
    "ccfa-wu": partial(_polychoric, "lets unique variances differ"),
    "grm": _graded,
    "grm-logit": _graded,
    "lor": _regression,
    "linear": _linear,
    "tobit": _tobit,
}
