"""What each test says by itself, whether or not a verdict rests on it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mireport.battery.methods import METHODS
from mireport.battery.statistics import Key, OfTest, Statistics, p_values
from mireport.verdicts.criteria import Label, all_flags
from mireport.verdicts.rule import Rule, truth

_BY_ANY_ITEM = {"lrt": "any_item", "delta_r2": "any_item_delta_r2"}


class StepFlags(NamedTuple):
    """Arrays are (steps,)."""

    p_calibrated: np.ndarray
    rejected: np.ndarray  # 1, 0, or NaN where a fit failed
    deciding: bool


class ItemFlags(NamedTuple):
    """Arrays are (the factor's items,). Both p values are corrected for the test's family."""

    p_adjusted: np.ndarray
    p_calibrated: np.ndarray
    flagged: np.ndarray
    deciding: bool


class LadderDisagreement(NamedTuple):
    """Up to the scalar step, one of ccfa and ccfa-wu rejects invariance and the other does not."""

    ccfa_rejects: bool
    unique_variances_differ: bool  # by ccfa-wu's last step


def flag_steps(rule: Rule, statistics: Statistics, key: Key) -> StepFlags:
    steps = statistics.steps[key]
    calibrated = rule.calibrated_steps(key, steps)
    hypotheses = [step.hypothesis for step in METHODS[key.method].on(rule.scale, key.factor).steps]
    rejected = rule.rejects(steps, hypotheses, rule.deciding_p(p_values(steps), calibrated))
    return StepFlags(calibrated, rejected, key in map(rule.step_key, rule.traits))


def flag_items(rule: Rule, statistics: Statistics, ranked: Statistics, key: Key, place: int, factor: int) -> ItemFlags:
    """`place` is the hypothesis's. A test that does not decide is a family of its own."""
    deciding = (key, place) in rule.deciding_family(factor)
    family = rule.deciding_family(factor) if deciding else ((key, place),)
    part = family.index((key, place))
    adjusted = np.minimum(rule.adjusted_items(statistics, family, factor)[:, part], 1)
    calibrated = np.where(np.isnan(adjusted), np.nan, rule.calibrated_items(ranked, family, factor)[:, part])
    return ItemFlags(adjusted, calibrated, rule.deciding_p(adjusted, calibrated) < rule.criteria.alpha, deciding)


def flag_criteria(rule: Rule, statistics: Statistics) -> Iterator[tuple[Label, bool | None]]:
    """Whether each scale-level criterion rejects, on nominal values.

    A method that fits one factor at a time also rejects by any item's constrained test (D'Urso et al., 2022).
    """
    for label, flags in all_flags(statistics, rule.scale, rule.criteria, "bonferroni"):
        if not flags.tested[0]:
            continue
        if label.level == "scale":
            yield label, truth(flags.flagged[0])
        elif (label.level, label.baseline) == ("any_item", "constrained") and not METHODS[label.method].joint:
            yield label._replace(criterion=_BY_ANY_ITEM[label.criterion]), truth(flags.flagged[0])


def ladder_disagreement(rule: Rule, statistics: Statistics) -> LadderDisagreement | None:
    """Both on nominal p values, since only one of them may have been calibrated."""
    keys = [Key(method, rule.plan.deciding(method)) for method in ("ccfa", "ccfa-wu")]
    if rule.scale.second_order or any(key not in statistics.steps for key in keys):
        return None
    tests = np.vstack([statistics.steps[key] for key in keys])
    if np.isnan(tests[tests[:, OfTest.DF] != 0, OfTest.STATISTIC]).any():
        return None
    chang, (*wu_to_scalar, wu_strict) = (p_values(statistics.steps[key]) < rule.criteria.alpha for key in keys)
    return None if any(chang) == any(wu_to_scalar) else LadderDisagreement(any(chang), bool(wu_strict))
