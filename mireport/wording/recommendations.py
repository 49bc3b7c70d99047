"""The calibration in plain words, from this study's own figures."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mireport.analysis import Analysis
from mireport.battery.methods import METHODS
from mireport.calibration.design import VIOLATIONS
from mireport.calibration.error_rates import ErrorRate
from mireport.spec.phrases import listing
from mireport.verdicts.readings import depends_on_seed, monte_carlo_margin, replications_to_decide
from mireport.verdicts.rule import MOST_FAILED
from mireport.wording.numbers import fraction, index, rate

_CRITERIA = {
    "chisq": "the nominal χ² test",
    "delta_rmsea": "ΔRMSEA",
    "delta_cfi": "ΔCFI",
    "combined": "the combined criterion",
    "lrt": "the nominal likelihood-ratio test",
    "delta_r2": "the test with ΔR²",
}
_VIOLATIONS = {"loadings": "drop in loadings", "thresholds": "threshold shift", "intercepts": "intercept shift"}


class Advice(NamedTuple):
    factor: str | None
    topic: str
    text: str


def advice(analysis: Analysis) -> Iterator[Advice]:
    calibration, scale, rule = analysis.error_rates, analysis.responses.scale, analysis.rule
    if not calibration:
        return
    for factor, name in enumerate(scale.traits):
        key, fitting = rule.step_key(factor), rule.plan.fitting(rule.plan.primary)
        of_factor = [row for row in calibration if row.label.factor == factor]
        ladder = [
            row
            for row in calibration
            if row.label.level == "scale"
            and (row.label.method, row.label.factor) == (key.method, key.factor)
            and row.label.estimator == (fitting if row.label.criterion.startswith("delta") else key.estimator)
        ]
        biased = _biased_items(analysis, factor)
        texts = (
            *_ladder_criteria(ladder),
            *_customary_test(analysis, factor),
            *_item_criteria(analysis, factor, of_factor),
            *_whole_rule(analysis, biased, of_factor),
            *_partial_search(biased, of_factor),
            *_scale_length(len(scale.items), biased, ladder, of_factor),
            *_monte_carlo(analysis, factor),
        )
        yield from (Advice(name, topic, text) for topic, text in texts)
    if analysis.rates_are_lower_bounds:
        text = (
            f"The {analysis.responses.unit}s differ in the trait and the base model does not "
            "fit exactly. Misfit can then pass for bias, and the simulated samples hold only part of that, so their "
            "false-alarm rates are lower bounds."
        )
        yield Advice(None, "lower-bound", text)
    if not rule.calibrated:
        text = (
            "There were too few replications for calibrated p values to decide, so the nominal ones did; "
            f"{replications_to_decide(rule.criteria.alpha)} would do."
        )
        yield Advice(None, "monte-carlo", text)
    deciders = {key.method for factor in range(len(scale.factors)) for key, _ in rule.deciding_family(factor)}
    if lacking := sorted(deciders - {row.label.method for row in calibration if row.label.level == "item"}):
        text = f"Items were decided on nominal p values, because calibration.methods leaves out {listing(lacking)}."
        yield Advice(None, "monte-carlo", text)
    if unreliable := dict.fromkeys(row.label.method for row in calibration if not row.reliable):
        text = (
            f"For some criteria of {listing(unreliable)} more than {fraction(MOST_FAILED)} of the replications failed. "
            "Their rates are unreliable, and where such a test decides, its nominal p value does."
        )
        yield Advice(None, "monte-carlo", text)


def _biased_items(analysis: Analysis, factor: int) -> str:
    """Those of the factor that a simulated violation touches."""
    members = list(analysis.responses.scale.members(factor))
    first = analysis.simulation.biased[:1] if analysis.simulation else np.empty(0)
    return f"{np.count_nonzero(first[0, members]) if first.size else 0} of the {len(members)} items"


def _ladder_criteria(rows: list[ErrorRate]) -> Iterator[tuple[str, str]]:
    by_criterion: dict[str, list[ErrorRate]] = {}
    for row in rows:
        by_criterion.setdefault(row.label.criterion, []).append(row)
    if trusted := [name for name, steps in by_criterion.items() if all(row.reading == "trustworthy" for row in steps)]:
        worst = max(row.fpr for name in trusted for row in by_criterion[name])
        names = listing(_CRITERIA[name] for name in trusted)
        yield (
            "trust",
            f"For the scale's steps, {names} can be trusted here, with false alarms in at most "
            f"{rate(worst)} of invariant samples.",
        )
    for name, steps in by_criterion.items():
        if wolves := [row for row in steps if row.reading == "cries wolf"]:
            rates = listing(f"equal {row.label.hypothesis} in {rate(row.fpr)}" for row in wolves)
            text = f"Here {_CRITERIA[name]} cries wolf: it rejected {rates} of invariant samples."
            if name.startswith("delta"):
                cutoffs = listing(f"{index(row.cutoff)} for {row.label.hypothesis}" for row in wolves)
                text += f" The cutoff that would hold α is {cutoffs}."
            yield "cries-wolf", text
        if blind := [row for row in steps if row.reading == "blind"]:
            found = listing(f"a large {_VIOLATIONS[row.label.hypothesis]} in {rate(row.power_large)}" for row in blind)
            yield (
                "blind",
                f"Here {_CRITERIA[name]} misses much: it found {found} of samples, so passing it says little.",
            )


def _customary_test(analysis: Analysis, factor: int) -> Iterator[tuple[str, str]]:
    key, customary = analysis.rule.step_key(factor), analysis.rule.plan.fitting(analysis.rule.plan.primary)
    where = key.factor, key.method, customary, "scale", "chisq"
    wolves = [
        f"equal {row.label.hypothesis} in {rate(row.fpr)}"
        for row in analysis.error_rates
        if (*row.label[:4], row.label.criterion) == where and row.reading == "cries wolf"
    ]
    if wolves and customary != key.estimator:
        text = f"The usual {customary} test, which did not decide, cries wolf here: it rejected {listing(wolves)}"
        yield "cries-wolf", f"{text} of invariant samples."


def _partial_search(biased: str, rows: list[ErrorRate]) -> Iterator[tuple[str, str]]:
    shifts = {
        row.label.criterion: row for row in rows if (row.label.level, row.label.hypothesis) == ("partial", "thresholds")
    }
    if not shifts or np.isnan(shifts["search"].fpr):
        return
    text = (
        f"With the partial search, the procedure freed an item in {rate(shifts['search'].fpr)} of invariant samples, "
        f"and ended without scalar or partial scalar invariance after a rejection in {rate(shifts['means'].fpr)}."
    )
    if np.isfinite(shifts["search"].power_large):
        text += f" After a large shift of {biased}, it freed just those in {rate(shifts['search'].power_large)}."
    yield "verdict", text


def _item_criteria(analysis: Analysis, factor: int, rows: list[ErrorRate]) -> Iterator[tuple[str, str]]:
    tests = [row for row in rows if row.label.level == "item" and row.label.criterion in ("chisq", "lrt")]
    worst: dict[tuple[str, str | None], float] = {}
    for row in tests:
        if row.reading == "cries wolf":
            test = f"{row.label.method} ({row.label.estimator})", row.label.baseline
            worst[test] = max(row.fpr, worst.get(test, 0))
    if worst:
        rates = listing(f"{rate(fpr)} by the {baseline} tests of {method}" for (method, baseline), fpr in worst.items())
        yield "cries-wolf", f"Before correction, an invariant item was flagged too often: up to {rates}."
    deciding = [
        (key.method, key.estimator, key.baseline, METHODS[key.method].item_hypotheses[place])
        for key, place in analysis.rule.deciding_family(factor)
    ]
    found = [
        f"a large {_VIOLATIONS[row.label.hypothesis]} in {rate(row.power_large)} (a small one in "
        f"{rate(row.power_small)})"
        for row in tests
        if (row.label.method, row.label.estimator, row.label.baseline, row.label.hypothesis) in deciding
        and np.isfinite(row.power_large + row.power_small)
    ]
    if found:
        yield "power", f"Before correction, the deciding item tests found {listing(found)} of the items that had it."


def _whole_rule(analysis: Analysis, biased: str, rows: list[ErrorRate]) -> Iterator[tuple[str, str]]:
    verdicts = {(row.label.baseline, row.label.hypothesis): row for row in rows if row.label.level == "verdict"}
    scale, items = verdicts.get((None, "loadings")), verdicts.get(("anchored", "loadings"))
    if not scale or np.isnan(scale.fpr):
        return
    text = f"The whole rule called the scale non-invariant in {rate(scale.fpr)} of invariant samples"
    if items and np.isfinite(items.fpr):
        text += f", and flagged any item in {rate(items.fpr)}"
    yield "verdict", f"{text}. Each step is tested at α, so the scale's rate can be above α."
    shift = verdicts[None, "thresholds"]
    powers = [power for row in (scale, shift) for power in (row.power_small, row.power_large)]
    if np.isfinite(powers).all():
        location = "thresholds" if analysis.responses.scale.ordinal else "intercepts"
        lower, much_lower, shifted, much_shifted = map(rate, powers)
        amounts = {(violation.kind, violation.size): f"{violation.amount:g}" for violation in VIOLATIONS}
        small_drop, large_drop = (amounts["loadings", size].lstrip("0") for size in ("small", "large"))
        text = (
            f"With {biased} biased, it called the scale non-invariant in {lower} of samples when standardised "
            f"loadings were lower by {small_drop}, and in {much_lower} when by {large_drop}; in {shifted} when "
            f"{location} were shifted by {amounts['thresholds', 'small']} SD, and in {much_shifted} when by "
            f"{amounts['thresholds', 'large']} SD."
        )
        yield "power", text


def _scale_length(items: int, biased: str, ladder: list[ErrorRate], rows: list[ErrorRate]) -> Iterator[tuple[str, str]]:
    """`items` counts those of all factors, as the indices are the whole model's."""

    def powers(candidates: list[ErrorRate]) -> dict[str, str]:
        shifts = (row for row in candidates if row.label.hypothesis in ("thresholds", "intercepts"))
        return {row.label.criterion: rate(row.power_large) for row in shifts if np.isfinite(row.power_large)}

    alarms = [row.fpr for row in ladder if row.label.criterion == "delta_rmsea" and np.isfinite(row.fpr)]
    if not alarms or not {"delta_rmsea", "delta_cfi"} <= (of_scale := powers(ladder)).keys():
        return
    text = (
        f"With {items} items in the model, ΔRMSEA raised a false alarm in {rate(max(alarms))} of samples at its worst "
        f"step. It found a large shift of {biased} in {of_scale['delta_rmsea']} of samples, "
        f"and ΔCFI in {of_scale['delta_cfi']}."
    )
    single = [row for row in rows if (row.label.level, row.label.baseline) == ("item", "constrained")]
    if {"delta_rmsea", "delta_cfi"} <= (of_item := powers(single)).keys():
        text += (
            f" Applied to single items, they found {of_item['delta_rmsea']} and {of_item['delta_cfi']} of "
            "those shifted."
        )
    yield "scale-length", text


def _monte_carlo(analysis: Analysis, factor: int) -> Iterator[tuple[str, str]]:
    rule, decision, scale = analysis.rule, analysis.verdicts.decision, analysis.responses.scale
    if not analysis.simulation:
        return
    alpha, replications = rule.criteria.alpha, analysis.simulation.replications
    margin = monte_carlo_margin(alpha, replications)
    key, family = rule.step_key(factor), rule.deciding_family(factor)
    steps = rule.calibrated_steps(key, analysis.battery.statistics.steps[key])
    ranked = [(f"equal {step.hypothesis}", p) for step, p in zip(rule.method_of(factor).steps, steps, strict=True)]
    if family and rule.ranks(rule.calibrated_items(analysis.ranked, family, factor)):
        ranked += [(scale.items[item], np.fmin(*decision.item_p[item])) for item in scale.members(factor)]
    near = [name for name, p in ranked if depends_on_seed(p, alpha, replications)]
    if rule.calibrated and near:
        text = (
            f"The deciding p value of {listing(near)} is within Monte Carlo error of α (±{index(margin)}), "
            "so another seed could decide otherwise. Raise calibration.replications."
        )
        yield "monte-carlo", text
