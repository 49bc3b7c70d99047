"""Whether a run has the outcome that a case's expect.json asks for (see README.md)."""

import json
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from html.parser import HTMLParser
from typing import Any

Json = dict[str, Any]
TOLERANCE = 1e-3


@dataclass
class Run:
    status: int
    output: str
    results: str
    html: str


class Page(HTMLParser):
    """The tags of a page and the text that a reader sees."""

    def __init__(self, html: str) -> None:
        super().__init__()
        self.tags: set[str] = set()
        self.text = ""
        self.feed(re.sub(r"(?is)<(script|style)\b.*?</\1>", "", html))

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self.tags.add(tag)

    def handle_data(self, data: str) -> None:
        self.text += data


def says(text: str, words: list[list[str]]) -> bool:
    """Whether the text has one word of each list. A word may be a stem; a number must be whole."""
    text = " ".join(text.split())
    return all(
        any(re.search(rf"(?<![^\W_]){re.escape(word)}(?!\d)", text, re.IGNORECASE) for word in options)
        for options in words
    )


def parse(results: str) -> Json:
    def reject(constant: str) -> None:
        raise ValueError(f"{constant} is not JSON")

    tables: Json = json.loads(results, parse_constant=reject)
    if not isinstance(tables["schema"], int):
        raise ValueError("schema is not an integer")
    return tables


def scale_tests(tables: Json, methods: list[str] | None = None) -> dict[str, Json]:
    """The scale-level tests that have a statistic, by 'method estimator hypothesis factor'."""
    return {
        " ".join(row.get(key) or "-" for key in ("method", "estimator", "hypothesis", "factor")): row
        for row in tables["tests"]
        if row.get("item") is None
        and row.get("statistic") is not None
        and (methods is None or row["method"] in methods)
    }


def judge_report(want: Json, got: Run) -> Iterator[str]:
    tables, page = parse(got.results), Page(got.html)
    tests = scale_tests(tables)
    messages = [notice["message"] for notice in tables.get("notices") or []]
    sizes = {row["group"].casefold(): row["n"] for row in tables["samples"]}
    if not page.text.strip():
        yield "no report.html"
    if not tests:
        yield "no scale-level test has a statistic"
    for row in tables["tests"]:
        if (row.get("statistic") or 0) < 0 or not 0 <= (row.get("p") or 0) <= 1:
            yield f"impossible test result {row}"
    if "groups" in want and sizes != {label.casefold(): n for label, n in want["groups"].items()}:
        yield f"samples are {sizes}, not {want['groups']}"
    for words in want.get("notices", []):
        if not any(says(message, words) for message in messages):
            yield f"no notice says {words}"
    yield from (f"false alarm: {m}" for m in messages if says(m, [want.get("no_notices", [])]))
    for start in want.get("tests", []):
        if not any(key.startswith(start + " ") for key in tests):
            yield f"no scale-level statistic for {start}"
    for group, sign in want.get("mean_sign", {}).items():
        means = [r.get("mean") for r in tables["latent"] if (r["group"], r["model"]) == (group, "scalar")]
        if {mean * sign > 0 for mean in means if mean is not None} != {True}:
            yield f"latent means of {group} are {means}; their sign should be {sign:+}"
    yield from (f"report.html lacks the text {t!r}" for t in want.get("html_text", []) if t not in page.text)
    yield from (f"report.html has a live <{t}> tag" for t in want.get("no_tags", []) if t in page.tags)
    yield from (f"{t!r} is disclosed" for t in want.get("absent", []) if t in got.html + got.results)
    yield from judge_findings(want, tables)


def judge_findings(want: Json, tables: Json) -> Iterator[str]:
    items = {row["item"]: row["invariant"] for row in tables["verdicts"] if row["item"] is not None}
    if sum(verdict is not None for verdict in items.values()) < want.get("decided", 0):
        yield f"fewer than {want['decided']} items are decided: {items}"
    flagged = sorted(item for item, invariant in items.items() if invariant is False)
    if flagged != want.get("flagged", flagged):
        yield f"flagged items are {flagged}, not {want['flagged']}"
    for group, (low, high) in want.get("d", {}).items():
        found = [row["d"] for row in tables.get("conclusions", []) if row["group"] == group]
        if not found or not all(d is not None and low <= d <= high for d in found):
            yield f"the conclusion's d for {group} is {found}, not within {low} to {high}"


def judge_same(want: Json, got: Run, twin: Run) -> Iterator[str]:
    if twin.status != 0 or not twin.results:
        yield f"its twin {want['twin']} gave no results"
        return
    both = parse(got.results), parse(twin.results)
    n, twin_n = (sorted(row["n"] for row in tables["samples"]) for tables in both)
    ours, theirs = (scale_tests(tables, want.get("methods")) for tables in both)
    if n != twin_n:
        yield f"sample sizes are {n}; the twin has {twin_n}"
    if not ours or ours.keys() != theirs.keys():
        yield f"not the twin's tests: {sorted(ours.keys() ^ theirs.keys()) or 'none to compare'}"
    for key in sorted(ours.keys() & theirs.keys()):
        a, b = ((row["statistic"], row["df"]) for row in (ours[key], theirs[key]))
        if not all(math.isclose(x, y, rel_tol=TOLERANCE, abs_tol=TOLERANCE) for x, y in zip(a, b, strict=True)):
            yield f"{key}: statistic and df are {a}; the twin has {b}"


def judge(want: Json, got: Run, runs: dict[str, Run]) -> list[str]:
    """What keeps this run from being the wanted outcome; empty if nothing does."""
    status, tail = 2 if want["kind"] == "refuse" else 0, " ".join(got.output.split())[-300:]
    if "Traceback (most recent call last)" in got.output:
        return [f"traceback: {tail}"]
    if got.status != status:
        return [f"exit {got.status}, not {status}: {tail}"]
    if want["kind"] == "refuse":
        return [] if says(got.output, want["words"]) else [f"message does not say {want['words']}: {tail}"]
    try:
        faults = list(judge_report(want, got))
        return faults + list(judge_same(want, got, runs[want["twin"]])) if want["kind"] == "same" else faults
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        return [f"results.json is missing or invalid: {error!r}"]
