"""Telling a study that was edited from another study."""

import hashlib
import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from mireport.spec.fields import Document


@dataclass(frozen=True)
class Origin:
    """The files that results were made from. It holds full paths, so it is never stored."""

    spec: Path | None = None
    data: Path | None = None
    inputs: tuple[Path, ...] = ()
    settings: str = ""  # all of the spec that decides what is analysed, and how

    @classmethod
    def of(cls, spec: Document | None) -> "Origin":
        """Further profiles and templates need no place in `inputs`, as mireport writes no such files."""
        if spec is None:
            return cls()
        values, file = spec.model_dump(), spec._source.file
        data = values.get("data", {}).get("path")
        inputs = tuple(path for path in (file, values["extends"], data, values["report"]["logo"]) if path)
        aside: Any = dict.fromkeys(("extends", "report", "calibration", "replications"), True) | {"data": {"path"}}
        return cls(file, data, inputs, spec.model_dump_json(exclude=aside))


class Identity(BaseModel, frozen=True):
    """Digests only, as folders are sent to reviewers. A place is relative to the folder, so a project may move."""

    spec_place: str | None = None
    content: str | None = None  # the settings and the data
    title: str | None = None
    groupings: str | None = None
    items: tuple[str, ...] = ()
    data_place: str | None = None
    data_name: str | None = None
    data_checksum: str | None = None

    @classmethod
    def of(cls, folder: Path, origin: Origin, spec: Mapping[str, Any], data: Mapping[str, Any]) -> "Identity":
        """`spec` and `data` are as in results.json. A simulation study has no data, and its grid stands for a scale."""
        if "grid" in spec:
            items = [{key: grid[key] for key in ("items", "loadings")} for grid in spec["grid"]]
        else:
            items = [item for members in spec["scale"]["factors"].values() for item in members]
        return cls(
            spec_place=_place(origin.spec, folder),
            content=_digest([origin.settings, data.get("sha256")]) if origin.settings else None,
            title=_digest(spec.get("title")),
            groupings=_digest(
                [[own["column"] for own in spec.get("groups") or ()], bool(spec.get("time") or spec.get("pairs"))]
            ),
            items=tuple(sorted(set(map(_digest, items)))),
            data_place=_place(origin.data, folder),
            data_name=_digest([data.get("file"), spec.get("title")]),
            data_checksum=data.get("sha256"),
        )

    def continues(self, earlier: "Identity", moved: bool = True) -> bool:
        """A study is its spec file, whatever that says by now. With `moved`, an unchanged one may lie elsewhere."""
        if self.spec_place and earlier.spec_place:
            return self.spec_place == earlier.spec_place or (moved and self.content == earlier.content)
        # Without a file to go by: the same data, mostly the same items, and the same title or the same groupings.
        placed = self.data_place and earlier.data_place
        same_file = self.data_place == earlier.data_place if placed else self.data_name == earlier.data_name
        same_data = same_file or (self.data_checksum is not None and self.data_checksum == earlier.data_checksum)
        same_scale = 2 * len(set(self.items) & set(earlier.items)) >= min(len(self.items), len(earlier.items))
        return same_data and same_scale and (self.title == earlier.title or self.groupings == earlier.groupings)


def _place(path: Path | None, folder: Path) -> str | None:
    if path is None:
        return None
    place = path.parent.resolve() / path.name  # a link to a shared spec is a study of its own
    try:
        place = Path(os.path.relpath(place, folder.resolve()))
    except ValueError:  # on another Windows drive
        place = place.absolute()
    if os.path.exists(place_in_lower_case := path.with_name(path.name.lower())) and place_in_lower_case.samefile(path):
        place = place.with_name(path.name.lower())  # where case makes no difference, it may be typed either way
    return _digest(place.as_posix())


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]
