"""The one rule that decides. It takes the user's statistics and a stack of simulated ones alike."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from mireport.battery.corrections import adjust
from mireport.battery.methods import METHODS, Method
from mireport.battery.partial import Release
from mireport.battery.plan import Plan
from mireport.battery.statistics import Key, OfFit, OfTest, Statistics, blank, is_improper, p_values
from mireport.sample.responses import Scale
from mireport.spec.schema import Criteria
from mireport.verdicts.criteria import Flags, indices_worsen

MOST_FAILED = 0.1  # with a larger share of failed replications a criterion is unreliable
FEWEST_IN_TAIL = 5  # of (replications + 1) α, for a simulation to say anything of a tail
LOWEST_RELIABILITY = 0.25

# A family of item tests: for each of its parts, whose tests they are and the place of the hypothesis.
Family = tuple[tuple[Key, int], ...]


class Finding(IntEnum):
    HOLDS = 0
    VIOLATED = 1
    # The rest are undecided.
    FAILED = 2
    UNTESTED = 3
    MISFIT = 4  # the violation goes away when the base model is mended
    POOR_BASE = 5
    DISPUTED = 6  # most items are flagged, or rival anchors would clear this one
    NO_FACTOR = 7  # in some group the items hardly measure anything
    IMPROPER = 8  # a model that would decide has a negative variance, or covariances that no population has


@dataclass(frozen=True)
class Decision:
    """All arrays have the statistics' leading axes first."""

    step_p: np.ndarray  # (traits, the most steps of any): the p value that decided
    step_rejected: np.ndarray  # 1, 0 (also where there is nothing to test), or NaN where a fit failed or is improper
    scale: np.ndarray  # (traits,) of Finding
    item_p: np.ndarray  # (items, loading / location): corrected
    item_significant: np.ndarray  # the same shape
    items: np.ndarray  # (items,) of Finding
    most_flagged: np.ndarray  # (factors,): most of its items differ from anchors that were chosen from the data
    poor_base: np.ndarray
    mended: "Decision | None"  # the same, with a few residual covariances free

    def lifts(self, factor: int, step: int) -> bool:
        """Whether the step is rejected, but not in the mended model. One that failed there lifts nothing."""
        rejected = self.step_rejected[factor, step] == 1
        return bool(rejected and self.mended and self.mended.step_rejected[factor, step] == 0)

    def of_run(self, run: int) -> "Decision":
        """From those of a stack."""
        arrays = {field.name: getattr(self, field.name)[run] for field in fields(self) if field.name != "mended"}
        return Decision(**arrays, mended=self.mended.of_run(run) if self.mended else None)


class _ItemDecision(NamedTuple):
    p: np.ndarray
    findings: np.ndarray
    most_flagged: np.ndarray


def truth(flag: float) -> bool | None:
    """From 1, 0 or NaN."""
    return None if np.isnan(flag) else bool(flag)


def is_unfitted(findings: np.ndarray) -> np.ndarray:
    return np.isin(findings, [Finding.FAILED, Finding.IMPROPER])


def flags_of(findings: np.ndarray) -> Flags:
    """The rule as one more criterion. What it leaves undecided is not flagged."""
    flagged = np.where(is_unfitted(findings), np.nan, findings == Finding.VIOLATED)
    return Flags(flagged, findings != Finding.UNTESTED)


def _in_order(null: np.ndarray) -> np.ndarray:
    """Empty if too many of them failed."""
    usable = np.sort(null[~np.isnan(null)])
    return usable[:0] if usable.size < (1 - MOST_FAILED) * null.size else usable


def calibrated_p(observed: np.ndarray, rising: np.ndarray) -> np.ndarray:
    """Ranks p values among simulated ones. Never zero, as the data count as one draw (Phipson & Smyth, 2010)."""
    ranks = (np.searchsorted(rising, observed, "right") + 1) / (rising.size + 1)
    return np.where(np.isnan(observed) | (rising.size == 0), np.nan, ranks)


class Rule:
    """`null` is the stack of samples simulated under invariance, if there is one.

    `releases` are what the partial model frees; None to search for them.
    """

    def __init__(
        self,
        plan: Plan,
        scale: Scale,
        criteria: Criteria,
        null: Statistics | None = None,
        releases: tuple[Release, ...] | None = None,
    ) -> None:
        self.plan, self.scale, self.criteria, self._null, self.releases = plan, scale, criteria, null, releases
        self.calibrated = null is not None and (len(null.base_fit) + 1) * criteria.alpha >= FEWEST_IN_TAIL
        self.method = METHODS[plan.primary]
        self._factors, self.traits = range(len(scale.factors)), range(len(scale.traits))
        # The simulated p values in order, as far as they have been asked for.
        self._of_steps: dict[tuple[Key, int], np.ndarray] = {}
        self._of_items: dict[tuple[Family, int], np.ndarray] = {}

    def only_deciding(self) -> "Rule":
        """One that decides the same, without the simulated samples' bulk."""
        slim = Rule(self.plan, self.scale, self.criteria, self._null, self.releases)
        if self._null:
            slim.decide(self._null)
        slim._null = None
        return slim

    def method_of(self, trait: int) -> Method:
        return self.method.on(self.scale, trait)

    def step_key(self, trait: int) -> Key:
        return Key(self.plan.primary, self.plan.deciding(self.plan.primary), self.plan.deciding_part(self.scale, trait))

    def deciding_family(self, factor: int) -> Family:
        """Empty for a second-order factor, whose items are decided under their own."""
        if factor in self.scale.higher or (method := self.plan.item_decider(self.scale, factor)) is None:
            return ()
        return tuple((Key(method, self.plan.deciding(method), None, "anchored"), place) for place in range(2))

    def calibrated_steps(self, key: Key, steps: np.ndarray) -> np.ndarray:
        p = p_values(steps)
        return np.stack(
            [calibrated_p(p[..., step], self._null_steps(key, step)) for step in range(p.shape[-1])], axis=-1
        )

    def _null_steps(self, key: Key, step: int) -> np.ndarray:
        if (key, step) not in self._of_steps and self._null and key in self._null.steps:
            tests = self._null.steps[key][:, step]
            self._of_steps[key, step] = _in_order(p_values(tests[tests[:, OfTest.DF] != 0]))
        return self._of_steps.get((key, step), blank(0))

    def adjusted_items(self, statistics: Statistics, family: Family, factor: int) -> np.ndarray:
        """(..., the factor's items, the family's parts); not capped at 1."""
        return self._adjust(p_values(self._tests(statistics, family, factor)))

    def _adjust(self, p: np.ndarray) -> np.ndarray:
        return adjust(p.reshape(*p.shape[:-2], -1), self.criteria.correction).reshape(p.shape)

    def calibrated_items(self, statistics: Statistics, family: Family, factor: int) -> np.ndarray:
        """Corrected by the simulated distribution of the family's smallest adjusted p value."""
        return calibrated_p(self.adjusted_items(statistics, family, factor), self._null_items(family, factor))

    def _null_items(self, family: Family, factor: int) -> np.ndarray:
        if (family, factor) not in self._of_items and self._null and all(key in self._null.items for key, _ in family):
            p = self.adjusted_items(self._null, family, factor)
            tested = self._tests(self._null, family, factor)[..., OfTest.DF] != 0
            alone = self.criteria.correction == "none"
            self._of_items[family, factor] = _in_order(p[tested] if alone else np.where(tested, p, np.inf).min((1, 2)))
        return self._of_items.get((family, factor), blank(0))

    def deciding_tests(self, statistics: Statistics, ranked: Statistics) -> np.ndarray:
        """(nominal / calibrated, tests): the p values on which one run's verdicts and partial model rest.

        An item's verdict rests on the smaller of its two. Which of its parameters differ counts if it is found biased.
        """
        steps = {key: statistics.steps[key] for key in map(self.step_key, self.traits)}
        pairs = [np.array([p_values(tests), self.calibrated_steps(key, tests)]) for key, tests in steps.items()]
        biased = self.decide(statistics, ranked).items == Finding.VIOLATED
        for factor in self._factors:
            if family := self.deciding_family(factor):
                p = np.array(
                    [self.adjusted_items(ranked, family, factor), self.calibrated_items(ranked, family, factor)]
                )
                pairs += [np.fmin.reduce(p, axis=2), p[:, biased[list(self.scale.members(factor))]].reshape(2, -1)]
        return np.hstack(pairs)

    def ranks(self, calibrated: np.ndarray) -> bool:
        """Whether these calibrated p values are the ones that decide."""
        return self.calibrated and not np.isnan(calibrated).all()

    def deciding_p(self, nominal: np.ndarray, calibrated: np.ndarray) -> np.ndarray:
        return np.where(self.calibrated & ~np.isnan(calibrated + nominal), calibrated, nominal)

    def rejects(self, steps: np.ndarray, hypotheses: Sequence[str], p: np.ndarray | None = None) -> np.ndarray:
        rejected = (p_values(steps) if p is None else p) < self.criteria.alpha
        if self.criteria.rule == "combined":
            for place, hypothesis in enumerate(hypotheses):
                tests = steps[..., place, :]
                without_indices = np.isnan(tests[..., OfTest.DELTA_RMSEA])
                rejected[..., place] &= (
                    np.logical_or(*indices_worsen(tests, self.criteria, hypothesis)) | without_indices
                )
        failed = np.isnan(steps[..., OfTest.STATISTIC]) & (steps[..., OfTest.DF] != 0)
        return np.where(failed | is_improper(steps), np.nan, rejected)

    def misses(self, base_fit: np.ndarray) -> np.ndarray:
        """How many of the two criteria of fit the configural model misses."""
        too_high, too_low = (
            base_fit[..., OfFit.RMSEA] > self.criteria.rmsea,
            base_fit[..., OfFit.CFI] < self.criteria.cfi,
        )
        return too_high.astype(int) + too_low

    def for_mended(self) -> "Rule":
        return Rule(self.plan.for_mended(), self.scale, self.criteria)

    def decide(self, statistics: Statistics, ranked: Statistics | None = None) -> Decision:
        """`ranked` are the item statistics computed as the simulated ones were, where `statistics` were not."""
        mended = self.for_mended().decide(statistics.mended) if statistics.mended else None
        poor = self.misses(statistics.base_fit) == 2
        if statistics.mended:
            fit = statistics.mended.base_fit
            poor &= (self.misses(fit) == 2) | np.isnan(fit[..., OfFit.CHISQ])
        step_p, rejected, improper = self._steps(statistics)
        last = [method.models.index(method.means_model) for method in map(self.method_of, self.traits)]
        up_to_scalar = np.where(np.arange(rejected.shape[-1]) < np.array(last)[:, None], rejected, 0)
        stop = (up_to_scalar != 0).argmax(axis=-1)[..., None]  # the first step that does not hold
        first, improper = (np.take_along_axis(own, stop, -1)[..., 0] for own in (up_to_scalar, improper))
        scale = np.select(
            [improper, first == 1, np.isnan(first)], [Finding.IMPROPER, Finding.VIOLATED, Finding.FAILED], Finding.HOLDS
        )
        scale[(scale == Finding.HOLDS) & poor[..., None]] = Finding.POOR_BASE
        # A latent variance near 0 absorbs any difference in the loadings, so passing their step then means nothing.
        loadings_pass = rejected[..., self.method.models.index("metric") - 1] == 0
        scale[loadings_pass & (statistics.reliability < LOWEST_RELIABILITY)] = Finding.NO_FACTOR
        item_p, items, most_flagged = self._items(statistics, ranked or statistics)
        if mended:
            counts = (up_to_scalar == 1) & (mended.step_rejected[..., : rejected.shape[-1]] != 0)
            scale[(scale == Finding.VIOLATED) & ~counts.any(axis=-1)] = Finding.MISFIT
            cleared = np.isin(mended.items, [Finding.HOLDS, Finding.UNTESTED])
            items[(items == Finding.VIOLATED) & cleared] = Finding.MISFIT
        return Decision(
            step_p, rejected, scale, item_p, item_p < self.criteria.alpha, items, most_flagged, poor, mended
        )

    def _steps(self, statistics: Statistics) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """(..., traits, steps): the p values, what is rejected, and what is improper. Shorter ladders are padded."""
        methods = [self.method_of(trait) for trait in self.traits]
        shape = (*statistics.base_fit.shape[:-1], len(methods), max(len(method.steps) for method in methods))
        p, rejected, improper = blank(*shape), np.zeros(shape), np.zeros(shape, bool)
        for trait, method in enumerate(methods):
            key, own = self.step_key(trait), (..., trait, slice(len(method.steps)))
            steps = statistics.steps[key]
            p[own], improper[own] = (
                self.deciding_p(p_values(steps), self.calibrated_steps(key, steps)),
                is_improper(steps),
            )
            rejected[own] = self.rejects(steps, [step.hypothesis for step in method.steps], p[own])
        return p, rejected, improper

    def _items(self, statistics: Statistics, ranked: Statistics) -> _ItemDecision:
        shape = (*statistics.base_fit.shape[:-1], len(self.scale.items))
        p, findings = blank(*shape, 2), np.full(shape, Finding.UNTESTED)
        most_flagged = np.zeros((*shape[:-1], len(self._factors)), bool)
        for factor in self._factors:
            if not (family := self.deciding_family(factor)):
                continue
            members = list(self.scale.members(factor))
            tests, calibrated = self._tests(statistics, family, factor), self.calibrated_items(ranked, family, factor)
            corrected = np.minimum(self.deciding_p(self._adjust(p_values(tests)), calibrated), 1)
            corrected[is_improper(tests)] = np.nan
            p[..., members, :] = corrected
            flagged = (corrected < self.criteria.alpha).any(axis=-1)
            # Declared anchors are the user's own answer to which items are unbiased.
            most_flagged[..., factor] = (flagged.sum(axis=-1) > len(members) / 2) & (self.plan.anchors is None)
            disputed = most_flagged[..., [factor]] | (np.broadcast_to(statistics.disputed, shape)[..., members] == 1)
            untested = (tests[..., OfTest.DF] == 0).all(axis=-1)
            findings[..., members] = np.select(
                [
                    flagged & disputed,
                    flagged,
                    untested,
                    is_improper(tests).any(axis=-1),
                    np.isnan(corrected).any(axis=-1),
                ],
                [Finding.DISPUTED, Finding.VIOLATED, Finding.UNTESTED, Finding.IMPROPER, Finding.FAILED],
                Finding.HOLDS,
            )
        return _ItemDecision(p, findings, most_flagged)

    def _tests(self, statistics: Statistics, family: Family, factor: int) -> np.ndarray:
        missing = blank(*statistics.base_fit.shape[:-1], len(self.scale.items), 3, len(OfTest))
        parts = [statistics.items.get(key, missing)[..., place, :] for key, place in family]
        return np.stack(parts, axis=-2)[..., self.scale.members(factor), :, :]
