"""The differences between groups that allow for the items' bias, and what that bias amounts to."""

from typing import Annotated, Literal

from mireport.results.records.base import Count, Estimator, Method, Model, Number, Share, TableRecord, one_of
from mireport.verdicts.codes import DifferenceFinding, NoConclusion, NoShare, Relevance


class ConclusionRecord(TableRecord):
    """A focal group's difference from the reference, whichever items are biased."""

    factor: str
    group: str
    d: Number = None
    low: Number = None
    high: Number = None
    finding: DifferenceFinding | None = None
    cause: NoConclusion | None = None
    within_margin: bool | None = None
    items_to_overturn: Count | None = None
    lowest_majority: Number = None
    highest_majority: Number = None
    equal_low: Number = None
    equal_high: Number = None
    spread: Number = None
    bias_limit: Number = None
    bias_trivial: bool | None = None
    slope_limit: Number = None
    correlation_limit: Number = None
    anchored_d: Number = None
    anchored_low: Number = None
    anchored_high: Number = None
    anchors_disagree: bool | None = None
    full_information: bool | None = None
    method: Method | None = None
    estimator: Estimator | None = None
    model: Model | None = None


class ImpliedRecord(TableRecord):
    """The difference that one item implies, and how much its departure from the typical item matters."""

    factor: str
    group: str
    item: str
    d: Number
    low: Number
    high: Number
    effect: Number = None
    effect_low: Number = None
    effect_high: Number = None
    relevance: Relevance | None = None


class PairRecord(TableRecord):
    """One group minus another, whichever items are biased."""

    factor: str
    group: str
    other: str
    d: Number
    low: Number
    high: Number
    finding: DifferenceFinding
    ordered: bool


class RankRecord(TableRecord):
    """A group's place among all, the highest first."""

    factor: str
    group: str
    mean: Number
    best: Count
    worst: Count


class RivalAnchorRecord(TableRecord):
    """A focal group's difference by one of the sets of anchors that the data cannot tell apart."""

    factor: str
    order: Count
    anchors: str
    spec_line: str
    group: str
    d: Number
    low: Number
    high: Number


class CutoffRecord(TableRecord):
    """The share of a group that screens positive."""

    factor: str
    group: str
    cutoff: Number
    n: Count
    share: Share
    share_low: Share
    share_high: Share
    share_unbiased: Share
    share_unbiased_low: Share
    share_unbiased_high: Share
    change: Number
    change_low: Number
    change_high: Number
    cause: NoShare | None


class ConclusionRateRecord(TableRecord):
    """How the findings fared in simulated studies, without bias or with one violation."""

    factor: str
    violation: Annotated[str, one_of(Literal["loadings", "thresholds"])] | None
    size: Annotated[str, one_of(Literal["small", "large"])] | None
    replications: Count
    failed: Count
    wrong: Share
    missed: Share
    decided: Share
