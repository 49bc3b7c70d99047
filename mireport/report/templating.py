"""The Jinja environments of HTML, LaTeX and R, and where their templates come from."""

from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2
from jinja2.sandbox import SandboxedEnvironment

TEMPLATES = Path(str(files("mireport.templates")))


def sandbox(lab_templates: Path | None, **syntax: Any) -> SandboxedEnvironment:
    """A lab's folder comes first, and can extend our file of the same name as `mireport/NAME`."""
    ours = jinja2.FileSystemLoader(TEMPLATES)
    labs = [jinja2.FileSystemLoader(lab_templates)] if lab_templates else []
    return SandboxedEnvironment(
        loader=jinja2.ChoiceLoader([*labs, ours, jinja2.PrefixLoader({"mireport": ours})]),
        undefined=jinja2.StrictUndefined,
        optimized=False,  # folding constants costs more than it saves in one rendering
        **syntax,
    )
