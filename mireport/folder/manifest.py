"""The folder's record of what mireport wrote in it."""

import hashlib
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, Field, ValidationError

from mireport.folder.identity import Identity

MANIFEST = ".mireport.json"

# A folder may come from someone else, so no name may lead out of it.
_FileName = Annotated[str, Field(pattern=r"^((tables|figures)/)?[^/\\:]*[^/\\:.]$")]


class Part(BaseModel):
    """Files that are replaced together."""

    study: Identity | None = None
    files: dict[_FileName, list[str]] = {}  # checksums: the old and the new while a file is being replaced


class Manifest(BaseModel):
    parts: dict[str, Part] = {}

    @classmethod
    def read(cls, folder: Path) -> "Manifest":
        """One that is absent or damaged vouches for no file."""
        try:
            return cls.model_validate_json((folder / MANIFEST).read_bytes())
        except (FileNotFoundError, NotADirectoryError, ValidationError):
            return cls()

    def with_part(self, name: str, part: Part) -> bytes:
        return Manifest(parts=self.parts | {name: part}).model_dump_json(indent=1, exclude_defaults=True).encode()


def checksum(content: bytes | Path) -> str:
    if isinstance(content, bytes):
        return hashlib.sha256(content).hexdigest()
    with content.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
