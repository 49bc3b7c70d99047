"""Paper, colours, names and logo: all that a lab can change without a template."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mireport.report.text import warn
from mireport.results import StoredResults
from mireport.results.logo import read_logo

PAGE_SIZES = {"a4": (595.3, 841.9), "letter": (612.0, 792.0)}  # points
LOGO_HEIGHT = 36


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
        """No path in the results is followed: only `templates`, and those of a spec that has just been run."""
        settings, run = results.spec["report"], results.origin and results.origin.report
        if run:
            own_files = {"templates": templates or run.templates, "logo": None if results.logo else run.logo}
        else:
            own_files = {"templates": templates, "logo": None}
            if settings["templates"] and not templates:
                warn("The spec named templates, but the built-in ones are used. To use yours, add --templates FOLDER.")
            if settings["logo"] and not (results.logo or settings["anonymous"]):
                warn("These results do not hold their logo, so it is left out. Run the spec again to include it.")
        return cls.of(settings | own_files, results.logo)

    @classmethod
    def of(cls, settings: Mapping[str, Any], logo: tuple[str, bytes] | None = None) -> "Look":
        """From the `report` section of the user's own spec, whose paths are followed."""
        named = {} if settings.get("anonymous") else settings
        problems = []
        if path := named.get("logo"):
            try:
                logo = read_logo(Path(path))
            except (OSError, ValueError) as error:
                problems.append(f"The logo {path} is left out: {getattr(error, 'strerror', error)}.")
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
            logo=None if settings.get("anonymous") else logo,
            templates=templates,
            problems=tuple(problems),
        )
