"""What `mireport check` prints: all that would be analysed."""

import textwrap
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from mireport.calibration.stopping import looks
from mireport.data.prepare import Dataset, Grouping
from mireport.data.reading.cells import as_text
from mireport.errors import Notice
from mireport.planning import Choice
from mireport.sample.responses import Scale
from mireport.spec.load import departures
from mireport.spec.phrases import counted
from mireport.spec.schema import Spec

_WIDTH = 110
_WORDING = 50


def overview(spec: Spec, dataset: Dataset, choices: Sequence[Choice]) -> str:
    lines = [*([spec.title] if spec.title else []), _source(dataset.source), *_notices(dataset.notices)]
    lines += [_wrapped(sentence, "  - ") for sentence in dataset.withheld]
    for grouping, choice in zip(dataset.groupings, choices, strict=True):
        lines += ["", *_grouping(grouping, choice)]
    may_stop = any(len(looks(spec, grouping.responses)) > 1 for grouping in dataset.groupings)
    return "\n".join([*lines, "", *_settings(spec, may_stop)])


def _source(source: dict[str, Any]) -> str:
    reading = source["reading"]
    how = [f"{key} {reading[key]!r}" for key in ("sheet", "delimiter", "encoding") if reading[key]]
    return ", ".join([f"{source['file']}: {counted(source['rows'], 'row')}", *how])


def _grouping(grouping: Grouping, choice: Choice) -> Iterator[str]:
    responses, tables = grouping.responses, grouping.tables
    unit, kind = responses.unit, "ordinal" if responses.scale.ordinal else "continuous"
    yield f"By {grouping.name}: {counted(len(responses.groups), unit)}, {len(responses.scale.items)} {kind} items"
    yield from _columns(
        [unit, "analysed", "left out", "empty cells", ""],
        (
            [row["group"], row["n"], row["rows_dropped"], row["missing_answers"], "" if place else "reference"]
            for place, row in enumerate(tables["samples"])
        ),
    )
    yield ""
    yield from _columns(
        ["factor", "item", "categories", "shape", "key", "wording"],
        (
            [
                row["factor"],
                row["item"],
                row["categories"] or "-",
                row["shape"],
                ", ".join(word for word in ("reversed", "turned") if row[word]),
                textwrap.shorten(row["wording"] or "", _WORDING, placeholder="…"),
            ]
            for row in tables["items"]
        ),
    )
    yield from (_wrapped(line, "  ") for line in _pattern(responses.scale))
    plain = {row["item"] for row in tables["items"] if not row["reversed"]}
    labels = {(row["value"], row["label"]) for row in tables["categories"] if row["label"] and row["item"] in plain}
    if labels:
        yield _wrapped("Answers: " + ", ".join(f"{as_text(value)} = {label}" for value, label in sorted(labels)), "  ")
    methods = [f"{method} (decides)" if method == choice.plan.primary else method for method in choice.plan.methods]
    yield f"  Methods: {', '.join(methods + ['alignment'] * choice.alignment)}"
    if notices := (*grouping.notices, *choice.notices):
        yield from ("", *_notices(notices))


def _pattern(scale: Scale) -> Iterator[str]:
    for factor, name in enumerate(scale.latents):
        if further := [scale.items[item] for item, on in scale.cross_loadings if on == factor]:
            yield f"Also on {name}: {', '.join(further)}"
    for name, lower in scale.second_order:
        yield f"Under {name}: {', '.join(scale.latents[factor] for factor in lower)}"
    if scale.orthogonal:
        yield f"Uncorrelated: {', '.join(scale.latents[factor] for factor in sorted(scale.orthogonal))}"


def _settings(spec: Spec, may_stop: bool) -> Iterator[str]:
    analysis, replications = spec.analysis, spec.calibration.most_replications
    design = ", ".join(f"{key} {column}" for key, column in spec.data.design_columns.items())
    yield f"Survey design: {design or 'none, so people are taken as independent and unweighted'}"
    yield f"Item tests: {', '.join(analysis.baselines) or 'none'}"
    yield f"Anchors: {'chosen from the data' if spec.anchors == 'auto' else ', '.join(spec.anchors)}"
    yield f"Calibration: {'at most ' * may_stop}{counted(replications, 'replication') if replications else 'none'}"
    yield f"Formats: {', '.join(spec.report.formats)}"
    for row in departures(spec):
        yield f"Departs from the lab's profile: {row['key']} is {row['study']}, not {row['lab']}"


def _notices(notices: Sequence[Notice]) -> Iterator[str]:
    for notice in sorted(notices, key=lambda notice: not notice.prominent):
        yield _wrapped(notice.message, "  ! " if notice.prominent else "  - ")


def _wrapped(text: str, lead: str) -> str:
    return textwrap.fill(text, _WIDTH, initial_indent=lead, subsequent_indent=" " * len(lead), break_on_hyphens=False)


def _columns(heads: list[str], body: Iterable[list[Any]]) -> Iterator[str]:
    """Numbers to the right; a column with nothing in it is left out."""
    rows = list(body)
    shown = [place for place in range(len(heads)) if any(row[place] != "" for row in rows)]
    widths = {place: max(len(str(row[place])) for row in [heads, *rows]) for place in shown}
    sides = {place: ">" if isinstance(rows[0][place], int) else "<" for place in shown}
    for row in [heads, *rows]:
        yield "  " + "  ".join(f"{row[place]!s:{sides[place]}{widths[place]}}" for place in shown).rstrip()
