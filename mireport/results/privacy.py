"""What results.json and the report leave out: every folder, and in blind review every name of a person or a file."""

import copy
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from mireport.results.tables import Row
from mireport.spec.fields import sections_in, types_in
from mireport.spec.schema import Spec

Keys = tuple[str, ...]


def _path_keys(model: type[BaseModel]) -> Iterator[Keys]:
    for name, field in model.model_fields.items():
        if Path in types_in(field.annotation):
            yield (name,)
        for section in sections_in(field.annotation):
            yield from ((name, *keys) for keys in _path_keys(section))


PATH_KEYS = tuple(_path_keys(Spec))


def section_of(spec: dict[str, Any], keys: Keys) -> dict[str, Any]:
    """The mapping that holds the last of the keys."""
    return section_of(spec[keys[0]], keys[1:]) if keys[1:] else spec


def file_name(path: str) -> str:
    """Results may have been written on another system, so both separators count."""
    return re.split(r"[/\\]", path.rstrip("/\\"))[-1]


def shareable_spec(spec: dict[str, Any]) -> dict[str, Any]:
    spec, anonymous = copy.deepcopy(spec), spec["report"]["anonymous"]
    for keys in PATH_KEYS:
        section = section_of(spec, keys)
        section[keys[-1]] = _shareable_path(section[keys[-1]], anonymous)
    if anonymous:
        spec["report"] |= {"authors": [], "lab": None}
    return spec


def shareable_data(data: dict[str, Any], anonymous: bool) -> dict[str, Any]:
    return copy.deepcopy(data) | {"file": _shareable_path(data["file"], anonymous)}


def shareable_notices(notices: list[Row], data_file: str | None, anonymous: bool) -> list[Row]:
    """Notices name no file but the data's, and that without its folder."""
    if not (anonymous and data_file):
        return notices
    name = re.compile(rf"(?<!\w){re.escape(file_name(data_file))}(?!\w)")
    return [row | {"message": name.sub("[data file]", row["message"])} for row in notices]


def _shareable_path(path: str | None, anonymous: bool) -> str | None:
    return file_name(path) if path and not anonymous else None
