"""Mistakes that lie between a spec's keys, and can be found without the data."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from mireport.spec import limits
from mireport.spec.document import Key
from mireport.spec.fields import Mistake
from mireport.spec.pattern import pattern_mistakes
from mireport.spec.phrases import counted, in_spec, listing, quoted, suggestion

if TYPE_CHECKING:
    from mireport.spec.schema import Groups, Spec, Time


def contradictions(spec: "Spec") -> Iterator[Mistake]:
    if len(spec.items) > limits.ITEMS:
        yield ("scale", "factors"), f"{len(spec.items):,} items are over the limit of {limits.ITEMS}. Split the scale."
        return
    yield from pattern_mistakes(spec.scale)
    yield from _item_lists(spec)
    yield from _design(spec)
    yield from _methods(spec)


def _item_lists(spec: "Spec") -> Iterator[Mistake]:
    def strangers(keys: Sequence[Key], names: Sequence[str], role: str) -> Iterator[Mistake]:
        for place, name in enumerate(names):
            if name not in spec.items:
                hint = suggestion(name, spec.items, "items")
                yield (*keys, place), f"{role} {quoted(name)} is not an item in scale.factors. {hint}"

    yield from strangers(("scale", "reverse"), spec.scale.reverse, "The reverse key")
    for item in spec.scale.wording:
        yield from strangers(("scale", "wording", item), [item], "The name")
    pairs = [frozenset(pair) for pair in spec.scale.residual_covariances]
    for place, pair in enumerate(spec.scale.residual_covariances):
        keys = ("scale", "residual_covariances", place)
        yield from strangers(keys, pair, "The name")
        if pair[0] == pair[1]:
            yield keys, f"{quoted(pair[0])} is paired with itself. Name two different items."
        elif pairs[place] in pairs[:place]:
            yield keys, f"The pair {listing(pair)} is listed twice. Remove one."
    if isinstance(spec.anchors, list):
        yield from strangers(("anchors",), spec.anchors, "The anchor")
        if not spec.anchors:
            yield ("anchors",), "The list of anchors is empty. Name some items, or write `auto`."
    if not isinstance(spec.partial, str):
        yield from strangers(("partial", "loadings"), spec.partial.loadings, "The name")
        yield from strangers(("partial", "thresholds"), spec.partial.thresholds, "The name")
        for factor, items in spec.scale.factors.items():
            for kind, freed in (("loadings", spec.partial.loadings), ("thresholds", spec.partial.thresholds)):
                if items and set(items) <= set(freed):
                    message = f"This frees the {kind} of every item of {factor}, so nothing would link the groups."
                    yield ("partial", kind), f"{message} Leave at least one item equal, and better two."


def _design(spec: "Spec") -> Iterator[Mistake]:
    if not spec.groups and spec.repeated is None:
        yield ("groups",), "Nothing says what to compare. Add groups.column, or time for repeated measures, or pairs."
    if spec.time and spec.pairs:
        yield ("pairs",), "Pairs over time are not modelled. Keep one of the keys, and one wave or role by data.keep."
    roles: list[tuple[Sequence[Key], str | None]] = []
    for place, asked in enumerate(spec.groups):
        yield from _groups(asked, place)
        # Several groupings may share a column, as sex and sex × region do.
        earlier = spec.groups[:place]
        if asked.grouping in (other.grouping for other in earlier):
            earlier = []
        shared = {column for other in earlier for column in other.columns}
        roles += [(("groups", place, "column"), column) for column in asked.columns if column not in shared]
    if time := spec.repeated:
        roles += [((time.key, "column"), time.column), ((time.key, "id"), time.id)]
        yield from _time(time, spec.items)
    taken = set(spec.items)
    for keys, column in roles:
        if column in taken:
            yield keys, f"The column {quoted(column)} is used twice. It can be one item, grouping, wave or id."
        if column is not None:
            taken.add(column)


def _groups(asked: "Groups", place: int) -> Iterator[Mistake]:
    by_column = {
        "breaks": list(asked.breaks) if isinstance(asked.breaks, dict) else [],
        "labels": [name for name, own in asked.labels.items() if isinstance(own, dict)],
    }
    for key, example in (("breaks", "[40, 60]"), ("labels", "{1: First, 2: Second}")):
        for name in by_column[key]:
            if name not in asked.columns:
                hint = suggestion(name, asked.columns, "columns")
                yield ("groups", place, key, name), f"{quoted(name)} is not a column of this grouping. {hint}"
        given = getattr(asked, key) or ()
        if len(given) > len(by_column[key]) and (len(asked.columns) > 1 or by_column[key]):
            line = f"`{key}: {{{in_spec(asked.columns[0])}: {example}}}`"
            yield ("groups", place, key), f"Say which column each of the {key} is for, as in {line}."


def _time(time: "Time", items: Sequence[str]) -> Iterator[Mistake]:
    if time.waves is None:
        if not (time.column and time.id):
            wide, long = f"one row per {time.person}", f"a row per {time.person} and {time.unit}"
            yield (time.key,), f"Give `waves` for {wide}, or `column` and `id` for {long}."
        return
    if time.column or time.order or time.labels:
        yield (time.key,), f"`waves` is for one row per {time.person}, not for use with `column`, `labels` or `order`."
    if not 2 <= len(time.waves) <= limits.WAVES:
        yield (time.key, "waves"), f"Give at least two {time.unit}s, and at most {limits.WAVES}."
    patterns = list(time.waves.values())
    for place, (wave, pattern) in enumerate(time.waves.items()):
        if isinstance(pattern, list):
            if len(pattern) != len(items):
                message = f"{wave} has {counted(len(pattern), 'column')} for {counted(len(items), 'item')}."
                yield (time.key, "waves", wave), f"{message} List one for each, in the order {listing(items)}."
            elif moved := [name for name, item in zip(pattern, items, strict=True) if name in items and name != item]:
                message = f"{quoted(moved[0])} stands in another item's place."
                yield (time.key, "waves", wave), f"{message} List the columns in the order {listing(items)}."
        elif "{item}" not in pattern:
            message = f'{quoted(pattern)} must hold {{item}}, as "{{item}}_t1" does.'
            yield (time.key, "waves", wave), f"{message} Or list the columns, in the order of the items."
        elif pattern in patterns[:place]:
            yield (time.key, "waves", wave), f"Two {time.unit}s have the pattern {quoted(pattern)}. Give each its own."


def _methods(spec: "Spec") -> Iterator[Mistake]:
    methods, primary = spec.analysis.methods, spec.analysis.primary
    if methods is None:
        return
    if primary and primary not in methods:
        yield ("analysis", "primary"), f"{primary} is not among analysis.methods. Add it, or choose one of those."
