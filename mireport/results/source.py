"""`data` in results.json: which file was read, and how. docs/data.md describes the keys."""

from typing import Annotated, Literal, NotRequired

from pydantic import Field
from typing_extensions import TypedDict  # pydantic cannot use the standard one before Python 3.12

FileFormat = Literal[
    "csv", "dataframe", "parquet",
    "xlsx", "xlsm", "xlsb", "xls", "ods",
    "sav", "zsav", "por", "dta", "sas7bdat", "xpt",
    "rds", "rdata", "rda",
]  # fmt: skip
_Count = Annotated[int, Field(ge=0)]
_Place = Annotated[int, Field(ge=1)]  # of a row or a column


class CodedColumn(TypedDict):
    """A column whose answers are listed, each with its number."""

    column: str
    answers: dict[str, float]


class NumericColumn(TypedDict):
    """A column whose numbers are taken as they are."""

    column: str
    missing_codes: list[str]
    reverse_from: float | None


class NamedPart(TypedDict):
    """One of several crossed columns, with the group that each of its values stands for."""

    column: str
    groups: dict[str, str]


class BandedPart(TypedDict):
    """A column of numbers. Each band but the first begins at a break."""

    column: str
    decimal: Literal[".", ","]
    missing_codes: list[str]
    breaks: list[float]
    bands: list[str]


class Cells(TypedDict):
    """Arms by waves, each with the reference first. The groups of such a grouping are its cells, arm by arm."""

    arms: Annotated[list[str], Field(min_length=2)]
    waves: Annotated[list[str], Field(min_length=2)]
    change: str  # the grouping under which a trial's difference in change is stored


class GroupingReading(TypedDict):
    """The rows and columns that one grouping takes."""

    grouping: str
    group_column: str | None
    groups: dict[str, str]
    group_parts: NotRequired[list[NamedPart | BandedPart]]  # in place of `group_column`
    called: NotRequired[str]
    crossing: NotRequired[Cells]
    wave_column: str | None
    id_column: str | None
    waves: dict[str, str]
    items: dict[str, Annotated[list[CodedColumn | NumericColumn], Field(min_length=1)]]


class DesignReading(TypedDict, total=False):
    """The columns of a survey design."""

    weights: str
    decimal: Literal[".", ","]  # of the weights
    cluster: str
    strata: str


class Reading(TypedDict):
    """What a script needs to repeat the coding from the raw file."""

    format: FileFormat
    sheet: str | None
    delimiter: Annotated[str, Field(min_length=1, max_length=1)] | None
    encoding: Annotated[str, Field(pattern=r"^[A-Za-z0-9_.-]+$")] | None
    header_row: _Place | None
    skipped_rows: _Count
    row_names: bool
    decimal: Literal[".", ","]
    merged: NotRequired[list[Annotated[list[_Place], Field(min_length=3, max_length=3)]]]
    keep: NotRequired[dict[str, list[str]]]
    one_row_per: NotRequired[list[str]]
    design: NotRequired[DesignReading]
    groupings: list[GroupingReading]


class DataSource(TypedDict):
    """The data that were analysed."""

    file: str | None
    sha256: Annotated[str, Field(pattern="^[0-9a-f]{64}$")]
    rows: _Count
    reading: Reading
