"""From one condition's statistics to the rate of every test and verdict."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mireport.battery.methods import METHODS
from mireport.battery.plan import Plan
from mireport.battery.statistics import OfFit, Statistics, p_values
from mireport.calibration.rates import Rate, rate_of
from mireport.spec.schema import Criteria
from mireport.study.conditions import Condition
from mireport.verdicts.criteria import Flags, all_flags, any_of
from mireport.verdicts.rule import Rule, flags_of

CONVERGENCE, FALSE_POSITIVE, TRUE_POSITIVE = "convergence", "false_positive", "true_positive"
# DIF of one kind disturbs the tests of the other, so a rejection there is neither a false alarm nor power.
OTHER_DIF = "other_dif"


class Check(NamedTuple):
    """Anything that can flag a sample or an item."""

    level: str  # fit, scale, item, any_item, verdict, item_verdict or any_item_verdict
    method: str | None = None
    estimator: str | None = None
    hypothesis: str | None = None  # at the level `fit`, the model
    baseline: str | None = None
    criterion: str | None = None


Rates = dict[tuple[Check, str], Rate]  # by check and outcome

SCALE_VERDICT, ITEM_VERDICT, ANY_ITEM_VERDICT = Check("verdict"), Check("item_verdict"), Check("any_item_verdict")


def rates_of(condition: Condition, statistics: Statistics, plan: Plan, criteria: Criteria) -> Rates:
    """On nominal p values. Each test has a convergence rate, and each of its criteria a rate per outcome."""
    rates: Rates = {}
    for check, flags, hypotheses in _checks(condition, statistics, plan, criteria):
        if not flags.tested.any():
            continue
        if check.criterion in (None, "chisq", "lrt") and not check.level.startswith("any_"):
            converged = ~(np.isnan(flags.flagged) & flags.tested).any(axis=1, keepdims=True)
            rates[check._replace(criterion=None), CONVERGENCE] = rate_of(converged * 1.0, np.ones_like(converged))
        sought, biased = _biased(condition, hypotheses), _biased(condition, ("both",))
        if check.level not in ("item", "item_verdict"):
            sought, biased = np.array([sought.any()]), np.array([biased.any()])
        if not hypotheses:  # true whatever the DIF: the configural model, and that the clean items are clean
            biased = sought
        for outcome, among in ((FALSE_POSITIVE, ~biased), (TRUE_POSITIVE, sought), (OTHER_DIF, biased & ~sought)):
            if (counted := flags.tested & among).any():
                rates[check, outcome] = rate_of(flags.flagged, counted)
    return rates


def _biased(condition: Condition, hypotheses: tuple[str, ...]) -> np.ndarray:
    """The items that were given DIF of a kind that one of the hypotheses is about."""
    loadings, thresholds = (
        dif.changes(condition.items) != 0 for dif in (condition.loading_dif, condition.threshold_dif)
    )
    about_loadings = bool({"loadings", "both"} & set(hypotheses))
    about_thresholds = bool({"thresholds", "intercepts", "both"} & set(hypotheses))
    return loadings & about_loadings | thresholds & about_thresholds


def _checks(
    condition: Condition, statistics: Statistics, plan: Plan, criteria: Criteria
) -> Iterator[tuple[Check, Flags, tuple[str, ...]]]:
    """Each with the hypotheses that it tests."""
    scale = condition.population.scale
    rule = Rule(plan, scale, criteria)
    decision = rule.decide(statistics)
    yield SCALE_VERDICT, flags_of(decision.scale), ("both",)
    if rule.deciding_family(0):
        yield ITEM_VERDICT, flags_of(decision.items), ("both",)
        if (clean := ~_biased(condition, ("both",))).any():
            yield ANY_ITEM_VERDICT, any_of(flags_of(decision.items[:, clean]), "verdict"), ()
    for label, flags in all_flags(statistics, scale, criteria, criteria.correction):
        check = Check(label.level, label.method, label.estimator, label.hypothesis, label.baseline, label.criterion)
        yield check, flags, _at_stake(label.method, [label.hypothesis])
    for key, fits in statistics.fits.items():
        method = METHODS[key.method]
        for place, model in enumerate(method.models if method.joint else ()):
            p, tested = p_values(fits[:, [place]]), fits[:, [place], OfFit.DF] != 0
            check = Check("fit", key.method, key.estimator, model, None, "chisq")
            held = _at_stake(key.method, [step.hypothesis for step in method.steps[:place]])
            yield check, Flags(np.where(np.isnan(p), np.nan, p < criteria.alpha), tested), held


def _at_stake(method: str, hypotheses: list[str]) -> tuple[str, ...]:
    """Either kind of DIF leaves ccfa-wu's equal thresholds true: the item's free intercept takes up a shift."""
    return tuple(hypothesis for hypothesis in hypotheses if (method, hypothesis) != ("ccfa-wu", "thresholds"))
