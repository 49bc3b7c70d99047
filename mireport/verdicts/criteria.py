"""Every criterion of both papers, applied to one run's statistics or to a stack of runs."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mireport.battery.corrections import adjust
from mireport.battery.methods import METHODS
from mireport.battery.statistics import Key, OfTest, Statistics, p_values
from mireport.sample.responses import Scale
from mireport.spec.schema import CUTOFF_OF, Criteria


class Label(NamedTuple):
    factor: int | None
    method: str
    estimator: str
    level: str  # scale, item, any_item or verdict
    hypothesis: str
    baseline: str | None
    criterion: str


@dataclass(frozen=True)
class Flags:
    """Arrays are (..., n), where n counts the factor's items at the item level and is otherwise 1."""

    flagged: np.ndarray  # 1, 0, or NaN where a fit failed
    tested: np.ndarray  # false where there was nothing to test
    value: np.ndarray | None = None  # what a cutoff applies to


def index_cutoffs(criteria: Criteria, hypothesis: str) -> tuple[float, float]:
    """For ΔRMSEA and ΔCFI. An item's test of both parameters takes the stricter of the two."""
    names = ("loadings", "thresholds") if hypothesis == "both" else (CUTOFF_OF.get(hypothesis, hypothesis),)
    rmsea, cfi = (
        min((value for name, value in cutoff.items() if name in names), key=abs) if isinstance(cutoff, dict) else cutoff
        for cutoff in (criteria.delta_rmsea, criteria.delta_cfi)
    )
    return rmsea, cfi


def indices_worsen(tests: np.ndarray, criteria: Criteria, hypothesis: str) -> tuple[np.ndarray, np.ndarray]:
    rmsea, cfi = index_cutoffs(criteria, hypothesis)
    return tests[..., OfTest.DELTA_RMSEA] > rmsea, tests[..., OfTest.DELTA_CFI] < cfi


def all_flags(
    statistics: Statistics, scale: Scale, criteria: Criteria, correction: str
) -> Iterator[tuple[Label, Flags]]:
    """On nominal p values. `correction` is for the level `any_item`."""
    for key, steps in statistics.steps.items():
        for place, step in enumerate(METHODS[key.method].on(scale, key.factor).steps):
            tests = steps[..., [place], :]
            for criterion, flags in _criteria(key, tests, p_values(tests), criteria, step.hypothesis):
                yield Label(key.factor, key.method, key.estimator, "scale", step.hypothesis, None, criterion), flags
    for key, items in statistics.items.items():
        for factor in range(len(scale.factors)):
            for place, hypothesis in enumerate(METHODS[key.method].item_hypotheses):
                tests = items[..., place, :][..., scale.members(factor), :]
                p = p_values(tests)
                label = Label(factor, key.method, key.estimator, "item", hypothesis, key.baseline, "")
                for criterion, flags in _criteria(key, tests, p, criteria, hypothesis):
                    yield label._replace(criterion=criterion), flags
                for criterion, flags in _criteria(key, tests, adjust(p, correction), criteria, hypothesis):
                    yield label._replace(level="any_item", criterion=criterion), any_of(flags, criterion)


def any_of(flags: Flags, criterion: str) -> Flags:
    """One flagged item settles it; without one, a failed test leaves it open."""
    flagged = np.where((flags.flagged == 1).any(axis=-1), 1, flags.flagged.max(axis=-1))
    worst = np.fmax if larger_is_worse(criterion) else np.fmin
    value = None if flags.value is None else worst.reduce(flags.value, axis=-1, keepdims=True)
    return Flags(flagged[..., None], flags.tested.max(axis=-1, keepdims=True), value)


def larger_is_worse(criterion: str) -> bool:
    return criterion in ("delta_rmsea", "delta_r2")


def _criteria(
    key: Key, tests: np.ndarray, p: np.ndarray, criteria: Criteria, hypothesis: str
) -> Iterator[tuple[str, Flags]]:
    tested, significant = tests[..., OfTest.DF] != 0, p < criteria.alpha

    def flags(flagged: np.ndarray, value: np.ndarray | None, *needs: OfTest) -> Flags:
        failed = np.isnan(tests[..., [OfTest.STATISTIC, *needs]]).any(axis=-1) & tested
        return Flags(np.where(failed, np.nan, flagged), tested, value)

    if METHODS[key.method].fit_indices:
        rmsea, cfi = indices_worsen(tests, criteria, hypothesis)
        yield "chisq", flags(significant, p)
        if METHODS[key.method].has_own_fit(key.estimator):
            yield "delta_rmsea", flags(rmsea, tests[..., OfTest.DELTA_RMSEA], OfTest.DELTA_RMSEA)
            yield "delta_cfi", flags(cfi, tests[..., OfTest.DELTA_CFI], OfTest.DELTA_CFI)
        elif key.baseline:  # its item tests have no indices
            return
        yield "combined", flags(significant & (rmsea | cfi), None, OfTest.DELTA_RMSEA)
        return
    yield "lrt", flags(significant, p)
    if key.method == "lor":
        gain = tests[..., OfTest.DELTA_R2]
        yield "delta_r2", flags(significant & (gain > criteria.delta_r2), gain)
