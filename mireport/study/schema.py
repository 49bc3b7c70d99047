"""The study spec. Each key's docstring is its description in the JSON Schema."""

# ruff: noqa: RUF012 (pydantic copies mutable defaults)

from itertools import pairwise
from typing import Annotated, Any, Literal, TypeVar

from pydantic import AfterValidator, BeforeValidator, Field

from mireport.spec import limits
from mireport.spec.fields import (
    AbsolutePath,
    AnyCase,
    ByNaming,
    Distinct,
    Document,
    Many,
    One,
    OneOrMore,
    Section,
    Share,
    Text,
)
from mireport.spec.schema import Baselines, BatteryMethod, Censoring, Criteria, Ladder, LorScore, Report

LARGEST_GROUP = 100_000
HIGHEST_LOADING = 0.99

Value = TypeVar("Value")
Direction = Literal["lower", "higher", "mixed"]


def _rising(thresholds: list[float]) -> list[float]:
    if any(first >= second for first, second in pairwise(thresholds)):
        raise ValueError("Thresholds must rise. List them from the lowest to the highest, each once.")
    return thresholds


def _as_sets(value: Any) -> Any:
    """A flat list is one set of thresholds, not several sets of one."""
    flat = isinstance(value, list) and not any(isinstance(part, list) for part in value)
    return [value] if flat else value


Some = Annotated[list[Value], Field(min_length=1), OneOrMore]
_Loadings = Some[Annotated[float, Field(gt=0, le=HIGHEST_LOADING)]]
_Score = Annotated[float, Field(ge=-4, le=4)]
_Thresholds = Annotated[Some[_Score], AfterValidator(_rising)]


class Dif(Section):
    """Differential item functioning in the last group. The levels of its keys are crossed."""

    share: Some[Share] = [0.2]
    """The share of the items that differ, counted from the last item. 0 gives a condition without this DIF."""
    direction: Some[Annotated[Direction, AnyCase]] = ["lower"]
    """Whether the last group's parameters are lower or higher; `mixed` alternates, the last item being lower."""
    size: Some[Annotated[float, Field(ge=0, le=3)]]
    """The change in the standardised loading, or the shift of all of an item's thresholds in SDs."""


class Grid(Section):
    """Each key lists its levels, and every combination is a condition. A level of several values is an inner list."""

    items: Some[Annotated[int, Field(ge=3, le=limits.ITEMS)]]
    """The number of items, all on one factor."""
    group_sizes: Some[Some[Annotated[int, Field(ge=20, le=LARGEST_GROUP)]]]
    """People per group. One number means two groups of that size; an inner list starts with the reference group."""
    loadings: Annotated[
        Annotated[Some[_Loadings], One] | Annotated[dict[Text, _Loadings], Field(min_length=1), Many], ByNaming
    ]
    """Standardised loadings: one for all items, or an inner list that repeats along the scale. Levels may be named."""
    categories: Some[Annotated[int, Field(ge=2, le=limits.CATEGORIES)]] | None = None
    """The number of answer categories, equally likely in the reference group. Default: 5, or as `thresholds` say."""
    thresholds: (
        Annotated[
            Annotated[Some[_Thresholds], BeforeValidator(_as_sets), One]
            | Annotated[dict[Text, _Thresholds], Field(min_length=1), Many],
            ByNaming,
        ]
        | None
    ) = None
    """Sets of rising thresholds on the standard normal latent response, in place of `categories`. They may be named."""
    item_offsets: Some[_Score] = [0]
    """Added to each item's thresholds in all groups, repeating along the scale. This is one list, not levels."""
    latent_mean: Some[Some[_Score]] = [[0]]
    """The mean of the other groups, where the reference group has 0. An inner list gives one per other group."""
    latent_sd: Some[Some[Annotated[float, Field(ge=0.1, le=10)]]] = [[1]]
    """The SD of the other groups, where the reference group has 1. An inner list gives one per other group."""
    loading_dif: Annotated[list[Dif], OneOrMore] = []
    """DIF in loadings: share, direction and size, or a list of such. Default: none."""
    threshold_dif: Annotated[list[Dif], OneOrMore] = []
    """DIF in thresholds: share, direction and size, or a list of such. Default: none."""


class StudyAnalysis(Section):
    """What is run on each sample."""

    methods: Annotated[Some[Annotated[BatteryMethod, AnyCase]], Distinct] = ["ccfa", "grm", "lor"]
    """The methods to run; fewer is faster."""
    primary: Annotated[Ladder, AnyCase] | None = None
    """The ladder that decides. Default: ccfa if it is run, else the first method listed that has a ladder."""
    baselines: Baselines = ["anchored", "constrained"]
    """What an item test holds equal: the anchors, or all other items. [] skips item tests."""
    anchors: Annotated[Some[Annotated[int, Field(ge=1)]], Distinct] | None = None
    """The anchor items, by number from 1. Default: chosen from each sample."""
    graded_mlr: bool = False
    """Whether grm and grm-logit also get MLR's scaled tests, which take longer."""
    lor_score: LorScore = "latent"
    """The score that ordinal logistic regression matches people on."""
    censoring: Censoring = "both"
    """The ends of the answer scale that `tobit` treats as censored."""


class Study(Document):
    """A Monte Carlo study of the battery."""

    title: Text | None = None
    """The report's title."""
    extends: AbsolutePath | None = None
    """Another study, or a lab's criteria and branding, to start from. Nested keys merge; lists are replaced."""
    grid: Some[Grid]
    """The conditions: one factorial grid, or a list of grids whose conditions are pooled."""
    replications: Annotated[int, Field(ge=1, le=limits.REPLICATIONS)] = 500
    """The number of samples to draw in each condition."""
    seed: Annotated[int, Field(ge=0)] = 1
    """The same seed gives the same rates."""
    power: Annotated[float, Field(gt=0, lt=1)] = 0.8
    """The power for which the report finds the group size, where the grid has DIF at several sizes."""
    analysis: StudyAnalysis = StudyAnalysis()
    """What is run on each sample."""
    criteria: Criteria = Criteria()
    """How statistics become verdicts."""
    report: Report = Report()
    """What is written, and how it looks."""
