"""The table `calibration`: how often each criterion cries wolf or goes blind in this study."""

from collections.abc import Iterator

import numpy as np

from mireport.analysis import Analysis
from mireport.battery.statistics import Statistics
from mireport.calibration.design import Simulation
from mireport.calibration.rates import cutoff_for, rate_of
from mireport.results import Record
from mireport.verdicts.criteria import Flags, Label, all_flags, any_of, larger_is_worse
from mireport.verdicts.rule import FEWEST_IN_TAIL, MOST_FAILED, flags_of

_LIBERAL = 1.5  # Bradley's (1978) bound on a false-positive rate, as a multiple of α
BLIND_BELOW = 0.5  # power for a large violation


def calibration(analysis: Analysis) -> Iterator[Record]:
    if not (simulation := analysis.simulation):
        return
    alpha, scale = analysis.spec.criteria.alpha, analysis.responses.scale
    violated = {violation: dict(_flags(analysis, runs)) for violation, runs in simulation.violated.items()}
    for label, flags in _flags(analysis, simulation.null):
        if not flags.tested.any():
            continue
        rate = rate_of(flags.flagged, flags.tested)
        record = label._asdict() | {
            "factor": None if label.factor is None else scale.factors[label.factor],
            "fpr": rate.rate,
            "fpr_low": rate.low,
            "fpr_high": rate.high,
            "replications": rate.usable,
            "failed": rate.failed,
            "reliable": rate.failed <= MOST_FAILED * (rate.usable + rate.failed),
        }
        if flags.value is not None:
            record["cutoff"] = cutoff_for(flags.value, alpha, larger_is_worse(label.criterion))
        for size in ("small", "large"):
            runs = [
                own[label]
                for violation, own in violated.items()
                if violation.size == size and violation.kind in _violated_by(label)
            ]
            record[f"power_{size}"] = _power(analysis, simulation, label, runs) if runs else np.nan
        yield record | {"reading": _reading(record, alpha)}


def _flags(analysis: Analysis, runs: Statistics) -> Iterator[tuple[Label, Flags]]:
    """Every criterion on nominal values, and then the whole rule as it decides for the user's data."""
    rule, scale, criteria = analysis.rule, analysis.responses.scale, analysis.spec.criteria
    yield from all_flags(runs, scale, criteria, criteria.correction)
    decision, method = rule.decide(runs), rule.method
    criterion = criteria.rule if method.joint else "lrt"
    for factor in range(len(scale.factors)):
        findings = {None: decision.scale[:, [factor]], "anchored": decision.items[:, scale.members(factor)]}
        if any(key not in runs.items for key, _ in rule.deciding_family(factor)):  # calibration.methods left them out
            del findings["anchored"]
        for baseline, found in findings.items():
            flags = flags_of(found)
            for hypothesis in ("loadings", "thresholds"):
                own = "chisq" if baseline else criterion
                label = Label(factor, rule.plan.primary, method.deciding, "verdict", hypothesis, baseline, own)
                yield label, any_of(flags, own)


def _violated_by(label: Label) -> tuple[str, ...]:
    """In `ccfa-wu` a shift of all of an item's thresholds is one of its intercept."""
    if label.level == "scale" and (label.method, label.hypothesis) == ("ccfa-wu", "thresholds"):
        return ()
    kinds = {"intercepts": ("thresholds",), "both": ("loadings", "thresholds"), "residuals": ()}
    return kinds.get(label.hypothesis, (label.hypothesis,))


def _power(analysis: Analysis, simulation: Simulation, label: Label, runs: list[Flags]) -> float:
    """At the item level, of finding an item that is biased."""
    biased = np.ones(1, bool)
    if label.level == "item" and label.factor is not None:
        biased = simulation.biased[:, analysis.responses.scale.members(label.factor)]
    return rate_of(np.vstack([own.flagged for own in runs]), np.vstack([own.tested & biased for own in runs])).rate


def _reading(record: Record, alpha: float) -> str | None:
    if not record["reliable"]:
        return "unreliable"
    if record["level"] == "verdict":  # several tests at α each, so α is not its standard
        return None
    if (record["replications"] + record["failed"] + 1) * alpha < FEWEST_IN_TAIL:
        return "inconclusive"
    if record["fpr"] > _LIBERAL * alpha and record["fpr_low"] > alpha:
        return "cries wolf"
    return "blind" if record["power_large"] < BLIND_BELOW else "trustworthy"
