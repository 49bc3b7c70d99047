"""Whether the parts of a results.json speak of the same groupings, groups, factors and items."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from mireport.results.tables import COLUMNS
from mireport.spec.phrases import quoted

# The kind of name that a column holds.
_KINDS = {"factor": "factor", "item": "item", "group": "group", "reference": "group", "favours": "group"}
_KIND_OF_OTHER = {"contrasts": "group", "pairs": "group", "residuals": "item", "modifications": "item"}
_OF_CHANGE = {"conclusions", "implied", "arm_changes"}  # these have a trial's change, whose groups are its arms
_Names = dict[str, dict[str, Counter[str]]]  # by grouping and kind
_UNCHECKED = {"departures", "notices"}  # a notice may be about a group or an item that was left out


def broken_references(stored: dict[str, Any]) -> Iterator[str]:
    """`stored` is a whole file whose types have been checked."""
    groupings = [row["grouping"] for row in stored["analyses"]]
    if not groupings or len(set(groupings)) < len(groupings):
        yield "analyses: there must be one record for each grouping"
    if Counter(row["grouping"] for row in stored["guides"]) != Counter(groupings):
        yield "guides: there must be one record for each grouping"
    codings = {coding["grouping"]: coding for coding in stored["data"]["reading"]["groupings"]}
    if set(codings) != set(groupings):
        yield "data.reading.groupings: these are not the groupings of analyses"
        return
    names = {grouping: _names_in(stored, grouping) for grouping in groupings}
    changes = {}
    for analysis in stored["analyses"]:
        grouping = analysis["grouping"]
        cells = codings[grouping].get("crossing")
        count = len(cells["arms"]) * len(cells["waves"]) if cells else None
        if count != (len(names[grouping]["group"]) if analysis["design"].startswith("groups-by") else None):
            yield f"data.reading.groupings: the arms and waves of {quoted(grouping)} are not those of its samples"
        elif cells:
            changes[cells["change"]] = names[grouping] | {"group": Counter(cells["arms"])}
    yield from _unknown_names(stored, names, changes)
    for grouping in groupings:
        yield from _incomplete(stored, grouping, names[grouping], codings[grouping])


def _names_in(stored: dict[str, Any], grouping: str) -> dict[str, Counter[str]]:
    return {
        "factor": Counter([*stored["spec"]["scale"]["factors"], *stored["spec"]["scale"]["second_order"]]),
        "item": Counter(row["item"] for row in stored["items"] if row["grouping"] == grouping),
        "group": Counter(row["group"] for row in stored["samples"] if row["grouping"] == grouping),
    }


def _unknown_names(stored: dict[str, Any], names: _Names, changes: _Names) -> Iterator[str]:
    for table in (table for table in COLUMNS if table not in _UNCHECKED):
        kinds = {column: kind for column, kind in _KINDS.items() if column in COLUMNS[table]}
        if table in _KIND_OF_OTHER:
            kinds["other"] = _KIND_OF_OTHER[table]
        groupings = changes | names if table in _OF_CHANGE else names
        for place, row in enumerate(stored[table]):
            if (known := groupings.get(row["grouping"])) is None:
                yield f"{table}[{place}].grouping: {quoted(row['grouping'])} is not a grouping of these results"
                continue
            for column, kind in kinds.items():
                if row[column] is not None and row[column] not in known[kind]:
                    yield f"{table}[{place}].{column}: {quoted(row[column])} is not among the {kind}s"


def _incomplete(
    stored: dict[str, Any], grouping: str, names: dict[str, Counter[str]], coding: dict[str, Any]
) -> Iterator[str]:
    if len(names["group"]) < 2 or max(names["group"].values()) > 1:
        yield f"samples: {quoted(grouping)} needs two or more groups, each once"
    if names["item"] != Counter(list(coding["items"])):
        yield f"items: those of {quoted(grouping)} are not the items of data.reading"
    factors = stored["spec"]["scale"]["factors"]
    items = [(row["factor"], row["item"]) for row in stored["items"] if row["grouping"] == grouping]
    if any(item not in factors.get(factor, ()) for factor, item in items):
        yield f"items: those of {quoted(grouping)} are not on the factors that the spec gives them"
    judged = Counter((row["factor"], row["item"]) for row in stored["verdicts"] if row["grouping"] == grouping)
    traits = {*(factor for factor, _ in items), *stored["spec"]["scale"]["second_order"]}
    if judged != Counter([*items, *((factor, None) for factor in traits)]):
        yield f"verdicts: {quoted(grouping)} needs one for each factor and each item"
