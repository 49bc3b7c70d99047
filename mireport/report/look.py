"""Paper, colours, names and logo: all that a lab can change without a template."""

import io
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mireport.results import StoredResults

PAGE_SIZES = {"a4": (595.3, 841.9), "letter": (612.0, 792.0)}  # points
LOGO_HEIGHT = 36
_LOGO_PIXELS = (1800, 300)


@dataclass(frozen=True)
class Look:
    paper: str = "a4"
    primary: str = "#1f4e79"
    accent: str = "#b45309"
    authors: tuple[str, ...] = ()
    lab: str | None = None
    logo: tuple[str, bytes] | None = None  # media type and content
    templates: Path | None = None
    problems: tuple[str, ...] = ()  # files that the spec names and the report has to do without

    @classmethod
    def of_results(cls, results: StoredResults, templates: Path | None = None) -> "Look":
        """`templates` takes the place of the spec's folder."""
        return cls.of(results.spec["report"] | ({"templates": templates} if templates else {}))

    @classmethod
    def of(cls, settings: Mapping[str, Any]) -> "Look":
        """From a spec's `report` section."""
        named = {} if settings.get("anonymous") else settings
        problems = []
        logo = None
        if path := named.get("logo"):
            try:
                logo = _read_logo(Path(path))
            except OSError as error:
                problems.append(f"The logo {path} is left out: {error.strerror or 'it is not an image'}.")
        templates = Path(folder) if (folder := settings.get("templates")) else None
        if templates and not templates.is_dir():
            problems.append(f"The template folder {templates} is not there, so the built-in templates were used.")
            templates = None
        colours = settings.get("colors", {})
        return cls(
            paper=settings.get("paper", cls.paper),
            primary=colours.get("primary") or cls.primary,
            accent=colours.get("accent") or cls.accent,
            authors=tuple(named.get("authors", ())),
            lab=named.get("lab"),
            logo=logo,
            templates=templates,
            problems=tuple(problems),
        )


def _read_logo(path: Path) -> tuple[str, bytes]:
    if path.suffix.lower() == ".svg":
        return "image/svg+xml", path.read_bytes()
    from PIL import Image

    stream = io.BytesIO()
    with Image.open(path) as image:
        image.thumbnail(_LOGO_PIXELS)
        image.convert("RGBA").save(stream, "png")
    return "image/png", stream.getvalue()
