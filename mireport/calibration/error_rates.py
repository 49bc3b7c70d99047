"""How often each criterion, and the whole rule, cries wolf or goes blind in this study."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np

from mireport.battery.statistics import Statistics
from mireport.calibration.design import Violation
from mireport.calibration.rates import Rate, cutoff_for, rate_of
from mireport.calibration.simulation import Simulation
from mireport.verdicts.codes import Reading
from mireport.verdicts.criteria import Flags, Label, all_flags, any_of, larger_is_worse
from mireport.verdicts.readings import is_reliable, read_criterion, read_whole_rule
from mireport.verdicts.rule import Decision, Finding, Rule, flags_of, is_unfitted


@dataclass(frozen=True)
class ErrorRate:
    """Of one criterion. What does not apply is NaN."""

    label: Label
    false_positives: Rate
    cutoff: float  # that would hold α
    power_small: float
    power_large: float
    reliable: bool
    reading: Reading | None

    @property
    def fpr(self) -> float:
        return self.false_positives.rate


def error_rates(simulation: Simulation) -> list[ErrorRate]:
    rule, decisions, found = simulation.rule, simulation.decisions, []
    alpha = rule.criteria.alpha
    violated = {own: dict(_flags(rule, simulation.stacks[own], decisions[own])) for own in simulation.violations}
    for label, flags in _flags(rule, simulation.null, decisions[None]):
        if not flags.tested.any():
            continue
        null = rate_of(flags.flagged, flags.tested)
        cutoff = np.nan if flags.value is None else cutoff_for(flags.value, alpha, larger_is_worse(label.criterion))
        small, large = (_power(simulation, label, violated, size) for size in ("small", "large"))
        if label.level == "verdict":
            reading = read_whole_rule(null.usable, null.failed)
        else:
            reading = read_criterion(
                fpr=null.rate, fpr_low=null.low, power_large=large, usable=null.usable, failed=null.failed, alpha=alpha
            )
        found.append(ErrorRate(label, null, cutoff, small, large, is_reliable(null.usable, null.failed), reading))
    if simulation.searches:
        found += [row for factor in range(len(rule.scale.factors)) for row in _of_search(simulation, factor)]
    return found


def _of_search(simulation: Simulation, factor: int) -> Iterator[ErrorRate]:
    """`search` errs if it frees an item, and succeeds if it frees just the biased ones.

    `means` errs if an invariant scale is rejected and no partial model holds, and succeeds if one holds under bias.
    """
    rule = simulation.rule
    members = list(rule.scale.members(factor))

    def rate(condition: Violation | None, criterion: str) -> Rate:
        freed, comparable, findings = simulation.searches[condition]
        rejected, holds = findings[:, factor] == Finding.VIOLATED, comparable[:, factor]
        if criterion == "means":
            hit = rejected & (holds if condition else ~holds)
        else:
            hit = (freed == simulation.biased)[:, members].all(axis=1) if condition else freed[:, members].any(axis=1)
        failed = is_unfitted(findings[:, [factor]])
        return rate_of(np.where(failed, np.nan, hit[:, None]), np.ones(failed.shape, bool))

    method = rule.plan.linking
    for criterion, kind in product(("search", "means"), ("loadings", "thresholds")):
        label, null = (
            Label(factor, method, rule.plan.deciding(method), "partial", kind, None, criterion),
            rate(None, criterion),
        )
        power = {own.size: rate(own, criterion).rate for own in simulation.violations if own.kind == kind}
        small, large = (power.get(size, np.nan) for size in ("small", "large"))
        reliable, reading = is_reliable(null.usable, null.failed), read_whole_rule(null.usable, null.failed)
        yield ErrorRate(label, null, np.nan, small, large, reliable, reading)


def _flags(rule: Rule, runs: Statistics, decision: Decision) -> Iterator[tuple[Label, Flags]]:
    """Every criterion on nominal values, and then the whole rule as it decides for the user's data."""
    scale, criteria = rule.scale, rule.criteria
    yield from all_flags(runs, scale, criteria, criteria.correction)
    criterion = criteria.rule if rule.method.fit_indices else "lrt"
    for factor in rule.traits:
        findings = {None: decision.scale[:, [factor]], "anchored": decision.items[:, scale.members(factor)]}
        left_out = any(key not in runs.items for key, _ in rule.deciding_family(factor))  # by calibration.methods
        if left_out or factor in scale.higher:
            del findings["anchored"]
        for baseline, found in findings.items():
            flags = flags_of(found)
            for hypothesis in ("loadings", "thresholds"):
                by = "chisq" if baseline else criterion
                label = Label(
                    factor,
                    rule.plan.primary,
                    rule.plan.deciding(rule.plan.primary),
                    "verdict",
                    hypothesis,
                    baseline,
                    by,
                )
                yield label, any_of(flags, by)


def _violated_by(label: Label) -> tuple[str, ...]:
    """In `ccfa-wu` a shift of all of an item's thresholds is one of its intercept."""
    if label.level == "scale" and (label.method, label.hypothesis) == ("ccfa-wu", "thresholds"):
        return ()
    kinds = {"intercepts": ("thresholds",), "both": ("loadings", "thresholds"), "residuals": ()}
    return kinds.get(label.hypothesis, (label.hypothesis,))


def _power(simulation: Simulation, label: Label, violated: dict[Violation, dict[Label, Flags]], size: str) -> float:
    """At the item level, of finding an item that is biased."""
    kinds = _violated_by(label)
    runs = [flags[label] for violation, flags in violated.items() if violation.size == size and violation.kind in kinds]
    if not runs:
        return np.nan
    biased = np.ones(1, bool)
    if label.level == "item" and label.factor is not None:
        biased = simulation.biased[:, simulation.rule.scale.members(label.factor)]
    return rate_of(np.vstack([run.flagged for run in runs]), np.vstack([run.tested & biased for run in runs])).rate
