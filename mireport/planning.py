"""From a spec and one grouping's answers to the battery's plan."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from mireport.battery.demands import Selective, Strain, TooFew, bearable_method, strain_on_polychorics
from mireport.battery.fits import Fits
from mireport.battery.methods import (
    METHODS,
    related_units,
    usual_method,
    usual_primary,
    why_not_factor_by_factor,
    why_not_paired,
)
from mireport.battery.partial import Release
from mireport.battery.plan import Plan, item_methods
from mireport.errors import InputError, Notice
from mireport.memory import within_memory
from mireport.models.identification import linked_factors, unidentified_factors
from mireport.models.parameters import LINEAR_KINDS, Layout
from mireport.sample.responses import Responses, Scale, linked_groups
from mireport.spec.load import locate
from mireport.spec.phrases import listing
from mireport.spec.schema import Partial, Spec

ALIGNMENT_FROM_GROUPS = 5
_NO_SECOND_ORDER = "It takes one factor at a time, and so has no steps for a second-order factor."


@dataclass(frozen=True)
class Choice:
    plan: Plan
    alignment: bool
    releases: tuple[Release, ...] | None  # None: to be found in the data
    left_out: dict[str, str]  # why each method that cannot be run on these data cannot
    notices: tuple[Notice, ...]
    strain: Strain | None = None  # why these data cannot bear pairwise polychoric correlations
    everyone: Fits | None = None  # of the sample before listwise deletion, by the method that it can bear


def fits_of(spec: Spec, responses: Responses) -> Fits:
    """Nothing is fitted until it is asked for."""
    plan = choose_plan(spec, responses).plan
    return Fits(plan.summaries(responses), plan, responses.scale)


def choose_plan(spec: Spec, responses: Responses, everyone: Responses | None = None) -> Choice:
    _check_identified(spec, responses.scale)
    _check_covariances(spec, responses)
    _check_links(spec, responses)
    analysis, scale = spec.analysis, responses.scale
    left_out = {name: reason for name, method in METHODS.items() if (reason := method.why_not(responses))}
    if responses.paired:
        left_out["alignment"] = why_not_paired(responses)
    elif responses.unasked:
        left_out["alignment"] = "It needs the same items in every group."
    elif reason := why_not_factor_by_factor(scale) or "It has no second-order factors." * bool(scale.second_order):
        left_out["alignment"] = reason
    usual = usual_method(scale.ordinal)
    asked = list[str](analysis.methods or []) or (list(METHODS) if scale.ordinal else [usual])
    cannot_decide = {name: _NO_SECOND_ORDER for name in METHODS if scale.second_order and not METHODS[name].joint}
    if reason := (cannot_decide | left_out).get(analysis.primary or ""):
        where = locate(spec, "analysis", "primary")
        raise InputError(f"{where}: {analysis.primary} cannot decide here. {reason} Use {usual}.")
    notices = [
        Notice("method-left-out", f"{method} was left out. {left_out[method]}")
        for method in asked
        if method in left_out and analysis.methods
    ]
    if responses.paired and not analysis.methods and scale.ordinal:
        unable = listing(name for name, method in METHODS.items() if not method.waves)
        message = f"{unable} were left out: they cannot model the dependence between {related_units(responses)}."
        notices.append(Notice("method-left-out", message))
    elif not analysis.methods and scale.ordinal and why_not_factor_by_factor(scale):
        unable = listing(name for name, method in METHODS.items() if not method.joint)
        message = f"{unable} were left out: they take one factor at a time, which is wrong for this model."
        notices.append(Notice("method-left-out", message))

    methods = [method for method in asked if method in METHODS and method not in left_out]
    primary = analysis.primary or usual_primary([name for name in methods if name not in cannot_decide], scale.ordinal)
    if primary not in methods and not analysis.primary:
        notices.append(
            Notice("method-added", f"{usual} was added, as none of the methods left has a ladder of models.")
        )
    if strain := strain_on_polychorics(responses):
        bearable, pairwise = bearable_method(strain, responses), not METHODS[primary].full_information
        if pairwise and not analysis.primary and bearable in methods:
            primary = bearable
            notices.append(_method_chosen(strain, responses, bearable))
        elif pairwise:
            notices.append(_method_kept(strain, responses, primary, bearable))
    methods = list(dict.fromkeys([*methods, primary]))
    plan = Plan.of(
        methods,
        primary,
        item_methods(methods, primary, scale.ordinal),
        polychorics=not (strain and METHODS[primary].full_information),
        surveyed=bool(responses.designs),
        judges_fit=not (isinstance(strain, TooFew) and strain.for_fit and METHODS[primary].full_information),
        baselines=tuple(analysis.baselines),
        anchors=_declared_anchors(spec, scale),
        lor_score=analysis.lor_score,
        censoring=analysis.censoring,
        misfit_alpha=spec.criteria.alpha,
        indices_decide=spec.criteria.rule == "combined",
    )
    plan = within_memory(spec, responses, plan)
    if not plan.has_base:
        left_out["alignment"] = "It starts from each group's base model, which would not fit in memory."
        message = (
            f"A model of the correlations of {len(scale.items)} items would not fit in memory, so {primary} ran "
            "without one. It takes each factor's items as unrelated but for the trait: that was not checked, and "
            "there is no fit or reliability for each group."
        )
        notices.append(Notice("no-base-model", message, prominent=True))
    alignment = "alignment" in asked if analysis.methods else len(responses.groups) >= ALIGNMENT_FROM_GROUPS
    alignment = alignment and "alignment" not in left_out
    return Choice(
        plan,
        alignment,
        _releases(spec, scale),
        left_out,
        tuple(notices),
        strain,
        fits_of(spec, everyone) if everyone else None,
    )


def strain_clause(strain: Strain, responses: Responses) -> str:
    group = responses.groups[strain.group]
    if isinstance(strain, Selective):
        return (
            f"answers are missing because of other answers (most clearly for {responses.scale.items[strain.item]} in "
            f"{group}), which biases pairwise polychoric correlations"
        )
    waves = f" in {responses.waves} {'roles' if responses.partners else 'waves'}" if responses.paired else ""
    return (
        f"{strain.people} people in {group} are too few for the polychoric correlations of "
        f"{len(responses.scale.items)} items{waves}"
    )


def _method_chosen(strain: Strain, responses: Responses, method: str) -> Notice:
    model = "graded response model" if METHODS[method].categorical else "linear factor model"
    message = (
        f"The {model} decided, by robust full-information maximum likelihood, as {strain_clause(strain, responses)}."
    )
    if isinstance(strain, TooFew):
        message += " With so few people its uncalibrated tests reject too often"
        message += ", and its fit cannot be judged." if strain.for_fit else "."
    return Notice("method-chosen", message, prominent=True)


def _method_kept(strain: Strain, responses: Responses, primary: str, bearable: str) -> Notice:
    message = (
        f"{primary} decided, as the spec asks, but {strain_clause(strain, responses)}. Its verdicts and estimates are "
        f"in doubt: set analysis.primary to {bearable}."
    )
    return Notice("method-strained", message, prominent=True)


def _check_identified(spec: Spec, scale: Scale) -> None:
    """A simple structure of three items a factor needs no check."""
    if (scale.is_simple and not why_not_factor_by_factor(scale)) or not (factors := unidentified_factors(scale)):
        return
    first, name = factors[0], scale.latents[factors[0]]
    sides = [factor for factor in factors if factor >= len(scale.traits)]
    if first in scale.higher:
        fix = "Give it a third factor, or remove it and leave its two factors correlated."
    elif correlated := [scale.latents[factor] for factor in sides if scale.may_correlate[factor].sum() > 1]:
        fix = f"If it is a wording or a specific factor, list {listing(correlated)} in scale.orthogonal."
    elif scale.covariances and not unidentified_factors(replace(scale, covariances=())):
        fix = "Remove a residual covariance between its items."
    else:
        fix = (
            "An orthogonal factor needs three usable items and a general factor needs three items outside it, or two "
            "other specific factors. Add items, or drop a factor."
        )
    where = locate(spec, "scale", "second_order" if first in scale.higher else "factors", name)
    raise InputError(
        f"{where}: the model is not identified, as no data could determine the loadings on "
        f"{listing(scale.latents[factor] for factor in factors)}. {fix}"
    )


def _unlinked(scale: Scale, held: Iterable[int]) -> list[str]:
    """The first-order factors whose means these equal items leave open."""
    linked = {*linked_factors(scale, tuple(held)), *scale.higher}
    return [name for factor, name in enumerate(scale.latents) if factor not in linked]


def _check_links(spec: Spec, responses: Responses) -> None:
    """Where groups were asked different items, those that the spec holds equal have to chain them all together."""
    scale, equal = responses.scale, dict[tuple[str, ...], set[str]]()
    if not isinstance(spec.anchors, str) and "anchored" in spec.analysis.baselines:
        equal["anchors",] = set(spec.anchors)
    if isinstance(spec.partial, Partial):
        for kind in ("loadings", "thresholds"):
            equal["partial", kind] = set(scale.items) - set(getattr(spec.partial, kind))
    for keys, names in equal.items() if responses.unasked else ():
        for factor, name in enumerate(scale.factors):
            linked = linked_groups(responses.asked[:, [at for at in scale.members(factor) if scale.items[at] in names]])
            if apart := [group for group, reached in zip(responses.groups, linked, strict=True) if not reached]:
                raise InputError(
                    f"{locate(spec, *keys)}: no item of {name} that stays equal links {listing(apart)} with "
                    f"{responses.groups[0]}. Hold equal an item that they share with the other groups."
                )


def _check_covariances(spec: Spec, responses: Responses) -> None:
    """A covariance of the model needs people who answered on both of its sides."""
    scale, layout = responses.scale, Layout.of(responses, LINEAR_KINDS)
    for block, answers in enumerate(responses.blocks):
        answered = (~np.isnan(answers)).astype(np.float32)
        asked, groups = np.tile(responses.asked[block], responses.waves), responses.by_block(responses.groups)[block]
        together = answered.T @ answered > 1
        for names, seen, pairs in (
            (scale.latents, layout.pattern.T @ together @ layout.pattern, layout.factor_pairs),
            (scale.items, together | ~np.outer(asked, asked), layout.residual_pairs),
        ):
            for pair in np.transpose(pairs)[seen[pairs] == 0][:1]:
                sides = (f"{names[at % len(names)]} in {groups[at // len(names)]}" for at in pair)
                raise InputError(
                    f"{locate(spec, 'scale')}: fewer than two people answered both {' and '.join(sides)}, so their "
                    "covariance cannot be estimated. Analyse them in separate specs, or remove a declared covariance."
                )


def _places(names: list[str], scale: Scale) -> tuple[int, ...]:
    """An item that had to be left out of this grouping is passed over."""
    return tuple(scale.items.index(name) for name in names if name in scale.items)


def _declared_anchors(spec: Spec, scale: Scale) -> tuple[int, ...] | None:
    if isinstance(spec.anchors, str):
        return None
    anchors = _places(spec.anchors, scale)
    bare = _unlinked(scale, anchors)
    if bare and "anchored" in spec.analysis.baselines:
        raise InputError(
            f"{locate(spec, 'anchors')}: {', '.join(bare)} has no usable anchor, so nothing links its scale across "
            "the groups and the model is not identified. Name an item of each factor, or write anchors: auto."
        )
    return anchors


def _releases(spec: Spec, scale: Scale) -> tuple[Release, ...] | None:
    if not isinstance(spec.partial, Partial):
        return None if spec.partial == "auto" else ()
    releases = []
    for kind, latent in (("loadings", "variance"), ("thresholds", "mean")):
        items = _places(getattr(spec.partial, kind), scale)
        for name in _unlinked(scale, (item for item in range(len(scale.items)) if item not in items)):
            raise InputError(
                f"{locate(spec, 'partial', kind)}: with the {kind} of all usable items of {name} free, its {latent} "
                "is not identified in the other groups. Keep at least one item equal, and two to compare means."
            )
        releases += [Release(item, kind == "loadings", "declared") for item in items]
    return tuple(releases)
