"""The types of a whole results.json, which both check a file and give its JSON Schema."""

import json
from functools import cache
from typing import Annotated, Any, Literal, cast

from pydantic import ConfigDict, Field, SkipValidation, TypeAdapter, with_config
from pydantic.json_schema import GenerateJsonSchema
from typing_extensions import TypedDict  # pydantic cannot use the standard one before Python 3.12

from mireport.results.logo import StoredLogo
from mireport.results.migrations import FORMAT
from mireport.results.source import DataSource
from mireport.results.tables import COLUMN_TYPES, RECORD_TYPES
from mireport.spec.schema import Spec

# A bound on their length makes pydantic read the strings, and so refuse any that is not valid Unicode.
STRICT = ConfigDict(strict=True, extra="forbid", allow_inf_nan=False, str_max_length=10**8)
_EMPTY_BY_DEFAULT = ("arm_changes",)  # newer than the format


def _typed_dict(name: str, types: dict[str, Any], description: str | None) -> Any:
    kind = cast(Any, TypedDict)(name, types)
    kind.__doc__ = description
    return with_config(STRICT)(kind)


@cache
def file_type() -> TypeAdapter[Any]:
    head = {
        "schema": Literal[FORMAT],
        "spec": SkipValidation[Spec],  # checked on its own, with its paths set aside
        "versions": dict[str, str],
        "data": DataSource,
        "logo": StoredLogo | None,
    }
    tables: dict[str, Any] = {
        table: list[_typed_dict(kind.__name__, COLUMN_TYPES[table], kind.__doc__)]  # type: ignore[misc]
        for table, kind in RECORD_TYPES.items()
    }
    tables |= {table: Annotated[tables[table], Field(default=[])] for table in _EMPTY_BY_DEFAULT}
    return TypeAdapter(_typed_dict("Results", head | tables, "The results of one mireport analysis."))


def results_schema() -> str:
    return json.dumps({"$schema": GenerateJsonSchema.schema_dialect} | file_type().json_schema(), indent=2)
