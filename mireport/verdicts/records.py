"""What the procedure concludes. The records hold no fitted model, so a worker can send them back cheaply."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from mireport.battery.partial import PartialSteps, Release
from mireport.verdicts.codes import BaseFit, Cause
from mireport.verdicts.rule import Decision, Finding

PartialOutcome = Literal[
    "holds",
    "within-cutoffs",  # it holds by the combined rule, though a test is significant
    "failed",
    "improper",
    "too-few-equal",
    "loadings-differ",
    "no-loading-freed",  # though the ladder rejected their equality
    "locations-differ",
]

# Why a partial model leaves it open whether means compare.
PartialDoubt = Literal["unique-variances", "poor-base"]


class StepVerdict(NamedTuple):
    hypothesis: str
    model: str
    p: float  # the one that decided
    calibrated: bool
    significant: bool  # under the combined rule a step can be significant and hold
    rejected: bool | None  # None if a model has no usable solution, or an improper one
    lifted: bool  # it is rejected, but not once a few residual covariances are free, and so does not count
    only_nominal: bool  # significant by its nominal p value, and not by the calibrated one


class ParameterVerdict(NamedTuple):
    hypothesis: str  # loadings, thresholds or intercepts
    p: float  # corrected or calibrated
    significant: bool


@dataclass(frozen=True)
class PartialVerdict:
    steps: PartialSteps
    outcome: PartialOutcome
    doubt: PartialDoubt | None = None


@dataclass(frozen=True)
class Verdict:
    finding: Finding
    cause: Cause | None  # None unless it is undecided

    @property
    def invariant(self) -> bool | None:
        return {Finding.HOLDS: True, Finding.VIOLATED: False}.get(self.finding)


@dataclass(frozen=True)
class ScaleVerdict(Verdict):
    """Of one factor. Where a comparison is None, the data do not settle it."""

    level: str | None  # the last model that held
    compare_means: bool | None
    compare_associations: bool | None
    steps: tuple[StepVerdict, ...] | None  # up to the first that fails and counts; None without a configural solution
    partial: PartialVerdict | None  # where a rejected scale was given a partial model
    weak_groups: tuple[int, ...]  # those in which the items measure nothing, if that is the cause


@dataclass(frozen=True)
class ItemVerdict(Verdict):
    parameters: tuple[ParameterVerdict, ...]  # its loading and its location; empty without an anchored test
    calibrated: bool


@dataclass(frozen=True)
class Verdicts:
    base_fit: BaseFit
    supports_claims: bool  # whether the configural model is good enough to build on
    scales: tuple[ScaleVerdict, ...]  # per factor
    items: tuple[ItemVerdict, ...]
    partial_steps: dict[int, PartialSteps]  # by factor, where anything was freed, whatever its verdict
    decision: Decision  # the rule's own arrays

    @property
    def releases(self) -> list[Release]:
        return [release for steps in self.partial_steps.values() for release in steps.releases]
