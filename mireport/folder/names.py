"""The names that a report's files can have, before the report is made."""

import re
from collections.abc import Collection
from functools import cache
from importlib.resources import files
from pathlib import Path

DOCUMENTS = ("html", "pdf", "docx", "tex")
RESULTS, SCRIPT, INDEX = "results.json", "lavaan.R", "index.html"
RATES, STUDY = "rates.csv", "study.json"
FIGURE_KINDS = ("svg", "pdf", "png")


def report_files(folder: Path, formats: Collection[str], tables: bool, figures: bool) -> list[str]:
    """The documents, and those files in tables/ and figures/ that are called as a table or figure may be."""
    documents = [f"report.{kind}" for kind in DOCUMENTS if kind in formats]
    kinds = {
        "table": ["csv"] * tables + ["tex"] * ("tex" in formats),
        "figure": [*FIGURE_KINDS] * figures + ["pdf", "png", "jpg"] * ("tex" in formats),
    }
    return documents + [
        f"{exhibit}s/{path.name}"
        for exhibit, suffixes in kinds.items()
        for path in sorted(folder.glob(f"{exhibit}s/*"))
        if documents and path.suffix[1:] in suffixes and _stems(exhibit).fullmatch(path.stem)
    ]


@cache
def _stems(exhibit: str) -> re.Pattern[str]:
    """From the ids in the templates. Those are numbered where there are several groupings, and may name a model."""
    sources = (path.read_text("utf-8") for path in Path(str(files("mireport.templates"))).rglob("*.j2"))
    ids = {own for source in sources for own in re.findall(rf'show\.{exhibit}\((?:g\.id\()?"([\w%-]+)"', source)}
    stems = "|".join(ids | {"image"}).replace("-%d", "")
    stems = stems.replace("%s", "(configural|metric|scalar|partial|anchored|constrained|scale|item)")
    return re.compile(rf"({stems})(-\d+)*")
