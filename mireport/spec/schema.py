"""The spec. Each key's docstring is its description in `mireport schema`."""

# ruff: noqa: RUF012 (pydantic copies mutable defaults)

import json
from collections.abc import Callable
from functools import cache
from typing import Annotated, Any, ClassVar, Literal, Self, get_args

from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo, model_validator
from pydantic.json_schema import GenerateJsonSchema

from mireport.spec import limits
from mireport.spec.consistency import contradictions
from mireport.spec.fields import (
    AbsolutePath,
    AnyCase,
    ByForm,
    ByNaming,
    Code,
    Distinct,
    Document,
    Many,
    Mistakes,
    One,
    OneOrMore,
    Section,
    Share,
    Text,
    Texts,
    as_list,
)
from mireport.spec.values import Breaks, CfiChange, Colour, ColumnOrNone, Delimiter, Encoding

BatteryMethod = Literal["ccfa", "ccfa-wu", "grm", "grm-logit", "lor", "linear", "tobit"]
Method = Literal[BatteryMethod, "alignment"]
Ladder = Literal["ccfa", "ccfa-wu", "grm", "grm-logit", "linear", "tobit"]
Hypothesis = Literal["loadings", "thresholds", "intercepts", "residuals"]
Format = Literal["html", "pdf", "docx", "tex", "json"]
Methods = Annotated[list[Annotated[Method, AnyCase]], Field(min_length=1), OneOrMore, Distinct]

CROSSED_BY = " × "
DELTA_RMSEA = 0.01
DELTA_CFI = -0.01
# The second-order steps have no cutoffs of their own.
CUTOFF_OF = {"second-order-loadings": "loadings", "factor-intercepts": "intercepts"}

# A study spec has these keys too.
Baselines = Annotated[list[Annotated[Literal["anchored", "constrained"], AnyCase]], OneOrMore, Distinct]
LorScore = Annotated[Literal["latent", "sum"], AnyCase]
Censoring = Annotated[Literal["both", "floor", "ceiling"], AnyCase]


def _for_every_hypothesis(default: float) -> Callable[[Any], Any]:
    return lambda given: dict.fromkeys(get_args(Hypothesis), default) | given if isinstance(given, dict) else given


def _one_or_list(value: Any) -> Any:
    return value[0] if isinstance(value, list | tuple) and len(value) == 1 else value


def _word_or_list(value: Any) -> Any:
    return "auto" if isinstance(value, str) and value.lower() == "auto" else as_list(value)


_Columns = dict[Text, Annotated[Annotated[Text, One] | Annotated[list[Text], Many], ByForm]]


class Data(Section):
    """The data file and how to read it."""

    path: AbsolutePath | None = None
    """The file, relative to the spec: CSV, TSV, xlsx, xls, ods, sav, zsav, dta, sas7bdat, xpt, rds, RData, Parquet."""
    missing_codes: Annotated[list[Code], OneOrMore] = []
    """Numbers or text that mean no answer. They apply to the group column too."""
    sheet: Text | None = None
    """The sheet of a workbook, by name or by number from 1. Default: the one sheet that has the spec's columns."""
    delimiter: Delimiter | None = None
    """The character between the cells of a text file, or `tab`. Default: found from the file."""
    encoding: Encoding | None = None
    """The file's encoding, such as cp1250, cp1251 or gbk. Default: the one it declares, else UTF-8, else cp1252."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark of numbers stored as text. Needed only where the file is ambiguous, as 1,234 is."""
    keep: dict[Text, Annotated[Texts, Field(min_length=1)]] = {}
    """Only rows with one of these values, or value labels, in each of these columns: {wave: [1], consent: [yes]}."""
    one_row_per: Annotated[Texts, Distinct] = []
    """The column, or columns, that identify a person. Of the rows that agree in them, only the first is used."""
    independent: bool = False
    """Says that every row is a different, unrelated person, where recurring ids or answers suggest otherwise."""
    weights: ColumnOrNone | None = None
    """The column of sampling weights; or `none`, which declines the weight that an SPSS file has switched on."""
    cluster: Text | None = None
    """The column of the units that were sampled first, such as schools. They may hold people of several groups."""
    strata: Text | None = None
    """The column of the strata within which units were sampled. The same cluster number in two is two clusters."""

    @property
    def design_columns(self) -> dict[str, str]:
        """Those of the survey design, by key."""
        named = {"weights": self.weights != "none" and self.weights, "cluster": self.cluster, "strata": self.strata}
        return {key: column for key, column in named.items() if column}


class Groups(Section):
    """One way to divide people into groups."""

    column: Annotated[
        Annotated[Text, One] | Annotated[list[Text], Field(min_length=1), Many],
        ByForm,
        BeforeValidator(_one_or_list),
    ]
    """The column that says which group each row is in; or a list of columns, whose combinations are the groups."""
    name: Text | None = None
    """What sentences call the grouping, such as "age group". Default: the file's variable label, else the column."""
    breaks: Annotated[Annotated[Breaks, One] | Annotated[dict[Text, Breaks], Many], ByNaming] | None = None
    """Where a number's bands begin: [40, 60] gives under 40, 40 to under 60, and 60 or over. By column if crossed."""
    labels: dict[Code, Annotated[Annotated[Text, One] | Annotated[dict[Code, Text], Many], ByNaming]] = {}
    """A name for each value; those with the same name are one group. By column if crossed. Default: the file's."""
    reference: Text | None = None
    """The group that the others are compared with, as a label or a raw value. Default: the largest, ties by label."""
    include: Texts | None = None
    """The groups to compare, as labels or raw values. Default: all."""
    min_size: Annotated[int, Field(ge=2)] = 20
    """A group with fewer usable rows is left out, and page one says so."""

    @property
    def columns(self) -> list[str]:
        return [self.column] if isinstance(self.column, str) else self.column

    @property
    def grouping(self) -> str:
        return CROSSED_BY.join(self.columns)

    def breaks_of(self, column: str) -> list[float] | None:
        return self.breaks.get(column) if isinstance(self.breaks, dict) else self.breaks

    def labels_of(self, column: str) -> dict[str, str]:
        if isinstance(own := self.labels.get(column), dict):
            return own
        return {value: label for value, label in self.labels.items() if isinstance(label, str)}


class Time(Section):
    """Repeated measures: `waves` for one row per person, or `column` and `id` for one row per person and wave."""

    waves: _Columns | None = None
    """Each wave, earliest first, and its columns: a pattern such as "{item}_t1", or a list in the items' order."""
    column: Text | None = None
    """The column that says which wave each row is from."""
    id: Text | None = None
    """The column that identifies the person. Needed with `column`; with `waves` it is checked for repeats."""
    labels: dict[Code, Text] = {}
    """A name for each value of `column`. Default: the file's labels."""
    order: Texts | None = None
    """The waves of `column` to compare, earliest first, as labels or raw values. Default: all, in their own order."""
    min_size: Annotated[int, Field(ge=2)] = 20
    """A wave with fewer people is left out, and page one says so."""

    # What messages call the key, a wave and a person.
    key: ClassVar[str] = "time"
    unit: ClassVar[str] = "wave"
    person: ClassVar[str] = "person"
    people: ClassVar[str] = "people"


class Pairs(Time):
    """Partners, raters or informants: `waves` for one row per pair, or `column` and `id` for one row per member."""

    waves: _Columns | None = None
    """Each role, the reference first, and its columns: a pattern such as "{item}_self", or a list in item order."""
    column: Text | None = None
    """The column that says which role each row has."""
    id: Text | None = None
    """The column that identifies the pair. Needed with `column`; with `waves` it is checked for repeats."""
    order: Texts | None = None
    """The roles of `column` to compare, the reference first, as labels or raw values. Default: all, sorted."""
    min_size: Annotated[int, Field(ge=2)] = 20
    """A role with fewer people is left out, and page one says so."""

    key: ClassVar[str] = "pairs"
    unit: ClassVar[str] = "role"
    person: ClassVar[str] = "pair"
    people: ClassVar[str] = "pairs"


class ScaleSettings(Section):
    """The questionnaire."""

    factors: Annotated[dict[Text, Texts], Field(min_length=1)]
    """Each factor's name and its items' columns: three or more, or two beside another factor. Items may be shared."""
    orthogonal: Annotated[Texts, Distinct] = []
    """Factors that correlate with no other, such as a wording factor or the specific factors of a bifactor model."""
    second_order: dict[Text, Texts] = {}
    """Each second-order factor's name and the factors under it: {Distress: [Depression, Anxiety, Stress]}."""
    reverse: Annotated[Texts, Distinct] = []
    """Negatively keyed items, whose answers are to be reversed."""
    residual_covariances: list[tuple[Text, Text]] = []
    """Pairs of items whose residuals may covary, such as [[N1, N2]]."""
    categories: Annotated[Texts, Field(min_length=2)] | None = None
    """The answers from lowest to highest. Needed only for text answers whose order the file does not store."""
    type: Annotated[Literal["auto", "ordinal", "continuous"], AnyCase] = "auto"
    """How to treat the answers. With `auto` they are ordinal up to 11 distinct answers, and continuous above."""
    wording: dict[Text, Text] = {}
    """The text of each item, for the report. Default: the file's variable labels."""
    cutoff: dict[Text, float] = {}
    """For each factor that is used to screen, the total from which a person screens positive: {Depression: 10}."""

    def items_of(self, factor: str) -> list[str]:
        """Of a second-order factor, those of the factors under it."""
        lower = self.second_order.get(factor, [factor])
        return list(dict.fromkeys(item for name in lower for item in self.factors.get(name, ())))


class Partial(Section):
    """The parameters to free for partial invariance."""

    loadings: Annotated[Texts, Distinct] = []
    """Items whose loadings may differ between groups."""
    thresholds: Annotated[Texts, Distinct] = []
    """Items whose thresholds, or intercepts in a linear model, may differ. May also be written `intercepts`."""
    intercepts: Annotated[Texts, Field(exclude=True, repr=False)] = []
    """Another name for `thresholds`."""

    @model_validator(mode="before")
    @classmethod
    def _join_intercepts(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        parts = [as_list(given.get(key, [])) for key in ("thresholds", "intercepts")]
        if not all(isinstance(part, list | tuple) for part in parts):
            return given
        return given | {"thresholds": [*parts[0], *parts[1]], "intercepts": []}


class AnalysisSettings(Section):
    """Which models are fitted."""

    methods: Methods | None = None
    """The methods to run. Default: all that suit the data."""
    primary: Annotated[Ladder, AnyCase] | None = None
    """The ladder that decides. Default: ccfa; linear for continuous items; else the first method listed."""
    baselines: Baselines = ["anchored", "constrained"]
    """What an item test holds equal: the anchors, or all other items. [] skips item tests."""
    missing: Annotated[Literal["available", "listwise"], AnyCase] = "available"
    """`available` uses every answer; `listwise` drops rows that lack an answer on any factor."""
    lor_score: LorScore = "latent"
    """The score that ordinal logistic regression matches people on."""
    censoring: Censoring = "both"
    """The ends of the answer scale that `tobit` treats as censored."""


class Criteria(Section):
    """How statistics become verdicts."""

    alpha: Annotated[float, Field(gt=0, lt=1)] = 0.05
    """The significance level."""
    margin: Annotated[float, Field(gt=0, le=2)] = 0.2
    """A difference in d under this does not matter."""
    rule: Annotated[Literal["chisq", "combined"], AnyCase] = "chisq"
    """`chisq` decides by the difference test; `combined` asks for a change in fit indices as well."""
    correction: Annotated[Literal["bonferroni", "holm", "bh", "none"], AnyCase] = "bonferroni"
    """The correction for testing several items; `bh` is Benjamini and Hochberg's."""
    rmsea: Share = 0.08
    """The highest RMSEA at which the configural model fits."""
    cfi: Share = 0.95
    """The lowest CFI at which the configural model fits."""
    delta_rmsea: Annotated[
        Annotated[Share, One] | Annotated[dict[Hypothesis, Share], Many],
        ByForm,
        AfterValidator(_for_every_hypothesis(DELTA_RMSEA)),
    ] = DELTA_RMSEA
    """The rise in RMSEA that counts against a step: one value, or one per hypothesis."""
    delta_cfi: Annotated[
        Annotated[CfiChange, One] | Annotated[dict[Hypothesis, CfiChange], Many],
        ByForm,
        AfterValidator(_for_every_hypothesis(DELTA_CFI)),
    ] = DELTA_CFI
    """The change in CFI, negative, that counts against a step: one value, or one per hypothesis."""
    delta_r2: Share = 0.02
    """The gain in McFadden's R² that flags an item in ordinal logistic regression."""


USUAL_REPLICATIONS = 500


class Calibration(Section):
    """The simulation that measures each test's error rates on data like yours."""

    replications: Annotated[int, Field(ge=0, le=limits.REPLICATIONS)] | None = None
    """The number of invariant samples; 0 for none. Default: 500, or fewer if they settle a very large study."""
    seed: Annotated[int, Field(ge=0)] = 1
    """The same seed gives the same report."""
    methods: Methods | None = None
    """The methods to calibrate besides the primary one; fewer is faster. Default: those with item tests."""

    @property
    def most_replications(self) -> int:
        return USUAL_REPLICATIONS if self.replications is None else self.replications


class Colors(Section):
    """The report's colours."""

    primary: Colour | None = None
    """The main colour, such as "#1f4e79" (in quotes)."""
    accent: Colour | None = None
    """The colour of highlights, such as "#b45309" (in quotes)."""


class Report(Section):
    """What is written, and how it looks."""

    formats: Annotated[list[Annotated[Format, AnyCase]], OneOrMore, Distinct] = ["html", "pdf"]
    """The files to write. results.json is always written; `json` alone writes no report."""
    paper: Annotated[Literal["a4", "letter"], AnyCase] = "a4"
    """The paper size."""
    tables: bool = False
    """Also write each table as a file of its own."""
    figures: bool = False
    """Also write each figure as a file of its own."""
    anonymous: bool = False
    """Leave out the authors, lab and logo, for blind review."""
    authors: Texts = []
    """The authors' names."""
    lab: Text | None = None
    """The name of the lab or institution."""
    logo: AbsolutePath | None = None
    """An image file for the first page."""
    colors: Colors = Colors()
    """A lab's own colours, as hex codes."""
    templates: AbsolutePath | None = None
    """A folder of templates that replace or extend the built-in ones."""


class Spec(Document):
    """One measurement invariance analysis."""

    title: Text | None = None
    """The report's title."""
    extends: AbsolutePath | None = None
    """Another spec, such as a lab's profile, to start from. Nested keys merge; lists and values are replaced."""
    data: Data = Data()
    """Where the answers are."""
    groups: Annotated[list[Groups], BeforeValidator(as_list, json_schema_input_type=Groups | list[Groups])] = []
    """The groups to compare: one grouping, or a list of them."""
    time: Time | None = None
    """Waves of the same people to compare. With groups, they are a trial: one model of arms by waves."""
    pairs: Pairs | None = None
    """Members of the same pairs to compare, such as partners, parent and child, or self and informant."""
    scale: ScaleSettings
    """The factors and their items."""
    anchors: Annotated[
        Annotated[Literal["auto"], One] | Annotated[Texts, Distinct, Many], ByForm, BeforeValidator(_word_or_list)
    ] = "auto"
    """Items taken to be invariant, which link the groups in item tests; `auto` chooses them from the data."""
    partial: Annotated[Annotated[Literal["auto", "none"], AnyCase, One] | Annotated[Partial, Many], ByForm] = "auto"
    """What to free when full invariance fails: `auto`, `none`, or lists of items under loadings and thresholds."""
    analysis: AnalysisSettings = AnalysisSettings()
    """The methods, the item tests and the treatment of missing answers."""
    criteria: Criteria = Criteria()
    """The significance level, decision rule and cutoffs."""
    calibration: Calibration = Calibration()
    """The size and seed of the simulation that checks the tests."""
    report: Report = Report()
    """Formats, paper and branding."""

    @property
    def items(self) -> list[str]:
        """Factor by factor, each where it is first listed."""
        return list(dict.fromkeys(item for items in self.scale.factors.values() for item in items))

    @property
    def repeated(self) -> Time | None:
        """Waves, or the roles in pairs, which are modelled as waves are."""
        return self.time or self.pairs

    @model_validator(mode="after")
    def _check_keys_agree(self, info: ValidationInfo) -> Self:
        if not (info.context or {}).get("draft") and (mistakes := list(contradictions(self))):
            raise Mistakes(mistakes)
        return self


@cache
def json_schema(model: type[Document] = Spec) -> str:
    return json.dumps({"$schema": GenerateJsonSchema.schema_dialect} | model.model_json_schema(), indent=2)
