"""What fitting found that a reader has to know: improper solutions, failed fits and disagreements."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from mireport.analysis import Analysis
from mireport.battery.change import is_trial
from mireport.battery.methods import METHODS
from mireport.battery.statistics import Key, OfFit, OfTest
from mireport.errors import Notice
from mireport.models.estimators import POSITIVE_FORM
from mireport.models.fitting import Solution
from mireport.spec.phrases import listing
from mireport.verdicts.rule import Finding
from mireport.verdicts.single_tests import ladder_disagreement
from mireport.wording.patterns import pattern_notices


def analysis_notices(analysis: Analysis) -> Iterator[Notice]:
    finders = (
        _improper_items,
        _improper_models,
        _failed_tests,
        _correlations,
        _failing_anchors,
        _two_ladders,
        _factors_alone,
        _no_calibration,
        _groups_alone,
        _dropout,
        _undeleted,
        _estimated_totals,
        _alignment,
    )
    yield from pattern_notices(analysis)
    yield from analysis.choice.notices
    for find in finders:
        yield from find(analysis)


def _solutions(analysis: Analysis) -> Iterator[tuple[str, str, Solution]]:
    fits = analysis.fits
    for method, whole in fits.ladders():
        for place, (model, solution) in enumerate(zip(whole.method.models, whole.solutions, strict=True)):
            if not place or solution is not whole.solutions[place - 1]:
                yield method, model, solution
    for factor, name in enumerate(fits.scale.traits):
        own_ladder = analysis.rule.method.joint and analysis.rule.step_key(factor).factor is not None
        if own_ladder and (ladder := fits.deciding_ladder(factor)):
            models = zip(ladder.method.models, ladder.solutions, strict=True)
            yield from ((analysis.choice.plan.primary, f"{model} ({name})", step) for model, step in list(models)[1:])
    for partial in analysis.followup.partial_models.values():
        yield analysis.choice.plan.linking, "partial", partial.scalar


def _improper_items(analysis: Analysis) -> Iterator[Notice]:
    groups: dict[str, dict[str, None]] = defaultdict(dict)
    methods: dict[str, dict[str, None]] = defaultdict(dict)
    for method, model, solution in _solutions(analysis):
        for group, item in zip(*np.nonzero(solution.improper_items), strict=True):
            name = solution.model.layout.scale.items[item]
            methods[name][method] = None
            if model == "configural":  # elsewhere one group can drag the others along
                groups[name][analysis.responses.groups[group]] = None
    named = {analysis.responses.scale.items[fault.item] for fault in analysis.fits.faults if fault.item is not None}
    for item in (item for item in methods if item not in named):
        where = f" in {listing(groups[item])}" if groups[item] else ""
        yield Notice(
            "improper-item",
            f"{item} is a Heywood case{where} under {listing(methods[item])}: its loading runs "
            "away or its residual variance is not above zero. Models with such an improper solution are marked, and "
            "their tests decide nothing. Few people, few items or a repeated item can cause it.",
            group=next(iter(groups[item])) if len(groups[item]) == 1 else None,
            item=item,
            prominent=analysis.choice.plan.primary in methods[item],
        )


def _improper_models(analysis: Analysis) -> Iterator[Notice]:
    found: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    for method, model, solution in _solutions(analysis):
        if not solution.converged:
            scale = solution.model.layout.scale
            alone = not METHODS[method].joint and len(analysis.responses.scale.factors) > 1
            found[method, "did not converge"][f"{model} ({scale.factors[0]})" if alone else model] = None
        else:
            for kind, impossible in solution.impossible_covariances._asdict().items():
                if impossible.any():
                    groups = np.array(analysis.responses.groups)[: len(impossible)][impossible]
                    where = "" if analysis.responses.paired else f" in {listing(groups)}"
                    fault = f"gave an improper solution: the covariances of the {kind}{where} are not positive definite"
                    found[method, fault][model] = None
    for (method, fault), models in found.items():
        code = "not-converged" if fault == "did not converge" else "improper-solution"
        message = f"The {listing(models)} model{'s' * (len(models) > 1)} of {method} {fault}."
        yield Notice(code, message, prominent=method == analysis.choice.plan.primary)


def _failed_tests(analysis: Analysis) -> Iterator[Notice]:
    battery, items = analysis.battery, analysis.responses.scale.items
    failed: dict[str, set[int]] = defaultdict(set)
    for key, tests in battery.statistics.items.items():
        lacking = np.isnan(tests[..., OfTest.STATISTIC]) & (tests[..., OfTest.DF] != 0)
        failed[key.method] |= set(np.flatnonzero(lacking.any(axis=1)).tolist())
    for method, places in failed.items():
        if places:
            cause = "a model has no usable solution"
            if method == "lor":
                cause = "the score separates the answers perfectly in a group, or a model did not converge"
            names = [items[place] for place in sorted(places)]
            message = f"Item tests of {method} failed for {listing(names, most=len(names))}: {cause}."
            yield Notice("item-test-failed", message, item=names[0] if len(names) == 1 else None)
    if methods := {key.method for (key, _, _), note in battery.notes.items() if POSITIVE_FORM in note}:
        yield Notice(
            "positive-scaled-difference",
            f"For some MLR tests of {listing(sorted(methods))} the usual scaled difference was negative. The strictly "
            "positive form (Satorra & Bentler, 2010) is given, and those tests are marked.",
        )


def _correlations(analysis: Analysis) -> Iterator[Notice]:
    responses, plan = analysis.responses, analysis.choice.plan
    labels = responses.crossing.arms if responses.crossing else responses.groups
    labels = (f"the {responses.unit}s together",) if responses.paired and not responses.crossing else labels
    if plan.has_base and responses.scale.ordinal and responses.categories.counts.min() > 1:
        statistics = analysis.fits.summaries.polychorics
        for block, label in enumerate(labels):
            asked = np.tile(responses.asked[block], responses.waves)
            matrix = statistics.matrices[block]
            observed = statistics.observed[block][np.outer(asked, asked)[statistics.pairs]]
            group = None if responses.paired else label
            if not observed.all():
                message = (
                    f"In {label}, {np.count_nonzero(~observed)} of the {len(observed)} pairs of items were not "
                    "answered together. Their correlations are left out of the fit and of its degrees of freedom."
                )
                yield Notice("pairs-unobserved", message, group=group)
            elif (lowest := np.linalg.eigvalsh(matrix)[0]) < 0:
                message = (
                    f"The polychoric correlations of {label} are not positive definite (smallest eigenvalue "
                    f"−{-lowest:.3f}), so no one population has them all. They were used as they are: least "
                    "squares allows that, and an improper solution would be named."
                )
                yield Notice("not-positive-definite", message, group=group)
    ladder = analysis.fits.ladder("linear") if "linear" in plan.methods else None
    if ladder and ladder.configural.converged:
        fit = analysis.battery.statistics.fits[Key("linear", plan.estimators("linear")[0])][0]
        if np.isnan(fit[OfFit.CHISQ]):
            message = "The saturated linear model has no maximum on these data, so linear has no χ² or fit indices."
            yield Notice("no-saturated-model", message, prominent=plan.primary == "linear")


def _failing_anchors(analysis: Analysis) -> Iterator[Notice]:
    for item in analysis.choice.plan.anchors or ():
        if analysis.verdicts.items[item].finding in (Finding.VIOLATED, Finding.DISPUTED):
            name = analysis.responses.scale.items[item]
            message = (
                f"The declared anchor {name} fails its own test against the other anchors. Every anchored test rests "
                "on it: reconsider the anchors, or write anchors: auto."
            )
            yield Notice("anchor-fails", message, item=name, prominent=True)


def _two_ladders(analysis: Analysis) -> Iterator[Notice]:
    if not (disagreement := ladder_disagreement(analysis.rule, analysis.battery.statistics)):
        return
    if disagreement.ccfa_rejects:
        message = (
            "At the nominal level ccfa rejects invariance and ccfa-wu does not, up to its scalar step. ccfa holds the "
            "items' unique variances equal, so a difference in them shows there as one in loadings or thresholds. "
        )
        message += (
            "ccfa-wu rejects equal unique variances, which points to that: it affects comparisons of sum scores, less "
            "so those of latent means."
            if disagreement.unique_variances_differ
            else "ccfa-wu does not reject equal unique variances either, so the two may just differ in power."
        )
    else:
        message = (
            "At the nominal level ccfa-wu rejects invariance and ccfa does not. ccfa-wu lets the unique variances "
            "differ and tests the rest in narrower steps, so it can find a small difference that ccfa's broader tests "
            "miss."
        )
    yield Notice("ladders-disagree", message)


def _factors_alone(analysis: Analysis) -> Iterator[Notice]:
    if analysis.fits.alone:
        message = (
            "The model of all factors together has no usable solution, so each factor's steps, anchors and item tests "
            "come from a model of that factor alone. Its fit was not checked, and no partial model was fitted."
        )
        yield Notice("factors-alone", message, prominent=True)


def _no_calibration(analysis: Analysis) -> Iterator[Notice]:
    if analysis.spec.calibration.most_replications and not analysis.simulation:
        message = "Calibration was skipped: the scalar model, from which samples are drawn, has no usable solution."
        yield Notice("calibration-skipped", message, prominent=True)


def _groups_alone(analysis: Analysis) -> Iterator[Notice]:
    explained = {analysis.responses.groups[fault.group] for fault in analysis.fits.faults}
    for group, fit in zip(analysis.responses.groups, analysis.followup.group_fits, strict=True):
        if fit is None and group not in explained and analysis.choice.plan.has_base:
            message = (
                f"The model has no solution in {group} alone, so {group} has no fit or reliability of its own, and "
                "models of all groups may fail with it. Check its answers, or leave it out."
            )
            yield Notice("group-fit-failed", message, group=group, prominent=True)


def _dropout(analysis: Analysis) -> Iterator[Notice]:
    waves = [analysis.responses.groups[wave] for wave in analysis.followup.selective_waves]
    if not waves or analysis.followup.undeleted:
        return
    responses, plan = analysis.responses, analysis.choice.plan
    if responses.partners:
        absence, basis, gap = "absence", "the other member's answers", "difference"
        message = f"In the pairs that lack {listing(waves, last='or')}, the other member scored differently. "
        observed = "The observed difference is that of the complete pairs. "
    else:
        absence, basis, gap = "dropout", "earlier answers", "change"
        where = f"{'in' if responses.crossing else 'at'} {listing(waves)}"
        message = f"Those who were absent {where} had scored differently before from those who stayed. "
        observed = "The observed change is that of those who stayed. "
    if plan.polychorics and (pairwise := [method for method in plan.methods if not METHODS[method].full_information]):
        message += (
            f"Pairwise WLSMV assumes that {absence} is completely at random, so the verdicts of {listing(pairwise)} "
            f"are in doubt, as are the effect sizes and the latent {gap} from them. "
        )
    message += "" if analysis.followup.estimated_totals else observed
    if is_trial(responses):
        message += "The difference in change is by full information, which allows for dropout on earlier answers."
    elif analysis.followup.full_information:
        message += f"Use the {gap} from the linear full-information model, which allows for {absence} on {basis}."
    else:
        message += f"The linear full-information model that would allow for this failed: no {gap} here can be trusted."
    yield Notice("selective-dropout", message, prominent=True)


def _undeleted(analysis: Analysis) -> Iterator[Notice]:
    if analysis.followup.undeleted:
        message = (
            "The people whom listwise deletion left out had answered differently from the rest, so the conclusions, "
            "total scores and any screening shares are with them. The exact tests, the effect sizes and the models’ "
            "latent means are without them, and in doubt: set analysis.missing to available."
        )
        yield Notice("listwise-selective", message, prominent=True)


def _estimated_totals(analysis: Analysis) -> Iterator[Notice]:
    if names := [analysis.responses.scale.traits[trait] for trait in analysis.followup.estimated_totals]:
        screened = any(name in analysis.spec.scale.cutoff for name in names)
        message = (
            f"Those who answered all items of {listing(names)} were not typical, so the total score’s mean, SD, "
            f"α{', share at or over the cutoff' * screened} and observed difference were estimated for everyone by "
            "full information, which assumes that an answer’s absence depends only on answers that were given."
        )
        yield Notice("totals-estimated", message, prominent=screened)


def _alignment(analysis: Analysis) -> Iterator[Notice]:
    groups = analysis.responses.groups
    for factor, aligned in analysis.followup.aligned.items():
        name = analysis.responses.scale.factors[factor]
        if aligned is None:
            yield Notice("alignment-failed", f"{name} could not be aligned from the groups' own fits.", prominent=True)
        elif lacking := [label for group, label in enumerate(groups) if group not in aligned.groups]:
            message = f"{name} was aligned without {listing(lacking)}, where the model has no proper solution."
            if groups[0] in lacking:
                message += f" {groups[aligned.groups[0]]} takes the reference group's place, at mean 0 and variance 1."
            yield Notice("alignment-left-out", message, group=lacking[0] if len(lacking) == 1 else None, prominent=True)
