"""Which group, or wave, each row belongs to."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from mireport.data.coding.strays import is_usual_code
from mireport.data.coding.vocabulary import means_no_answer
from mireport.data.reading.cells import BLANKS, key, natural, tidy
from mireport.data.reading.table import Column, Table, refuse
from mireport.errors import InputError, Notice
from mireport.spec import limits
from mireport.spec.load import locate
from mireport.spec.phrases import counted, listing, nearest, quoted
from mireport.spec.schema import Spec

NO_GROUP = -1
NOT_ASKED_FOR = -2


@dataclass(frozen=True)
class Membership:
    labels: tuple[str, ...]
    of_row: np.ndarray  # a place in `labels`, NO_GROUP or NOT_ASKED_FOR
    written: tuple[tuple[str, ...], ...]  # per group, its values as the file has them
    aliases: tuple[frozenset[str], ...]  # per group, the keys of its values and of their labels in the file
    notices: tuple[Notice, ...] = ()
    reference: str | None = None

    @property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.of_row[self.of_row >= 0], minlength=len(self.labels))

    @property
    def label_of(self) -> dict[str, str]:
        return {text: label for label, texts in zip(self.labels, self.written, strict=True) for text in texts}

    def find(self, name: str) -> int | None:
        """A group by its label, or else by a raw value."""
        by_label = [place for place, label in enumerate(self.labels) if key(label) == key(name)]
        by_value = [place for place, aliases in enumerate(self.aliases) if key(name) in aliases]
        return next(iter(by_label + by_value), None)

    def only(self, places: Sequence[int]) -> "Membership":
        """These groups, in this order."""
        moved = np.full(len(self.labels), NOT_ASKED_FOR)
        moved[list(places)] = np.arange(len(places))
        return replace(
            self,
            labels=tuple(self.labels[place] for place in places),
            of_row=np.append(moved, [NOT_ASKED_FOR, NO_GROUP])[self.of_row],
            written=tuple(self.written[place] for place in places),
            aliases=tuple(self.aliases[place] for place in places),
        )

    def unknown(self, name: str, column: Column) -> str:
        match = nearest(name, self.labels)
        hint = f" Did you mean {quoted(match)}?" if match else ""
        return f"{quoted(name)} is not in the column {quoted(column.name)}, which has {self.listing()}.{hint}"

    def listing(self) -> str:
        return (
            listing((f"{label} ({size:,})" for label, size in zip(self.labels, self.sizes, strict=True)), 20) or "none"
        )


def read_groups(spec: Spec, place: int, table: Table, column: Column) -> Membership:
    """The groups of one of the spec's groupings."""
    asked = spec.groups[place]
    named = [*(asked.include or ()), *([asked.reference] if asked.reference else ())]
    everyone = classify(column, asked.labels, spec.data.missing_codes, named)
    problems = [
        f"{locate(spec, 'groups', place, 'include', order)}: {everyone.unknown(name, column)}"
        for order, name in enumerate(asked.include or ())
        if everyone.find(name) is None
    ]
    included = {everyone.find(name) for name in asked.include or ()}
    chosen = [group for group in range(len(everyone.labels)) if not included or group in included]
    reference = everyone.find(asked.reference) if asked.reference else None
    if asked.reference and reference not in chosen:
        fault = everyone.unknown(asked.reference, column) if reference is None else "This group is not in `include`."
        problems.append(f"{locate(spec, 'groups', place, 'reference')}: {fault}")
    refuse(problems)
    groups = replace(everyone.only(chosen), reference=None if reference is None else everyone.labels[reference])
    _check_sizes(spec, place, table, column, groups)
    notices = [*everyone.notices, *_doubtful_groups(groups, asked.labels, asked.min_size, bool(asked.include))]
    if others := [label for group, label in enumerate(everyone.labels) if group not in chosen]:
        rows = counted(int((groups.of_row == NOT_ASKED_FOR).sum()), "row")
        notices.append(Notice("groups-not-included", f"Left out by groups.include: {rows} of {listing(others)}."))
    return replace(groups, notices=tuple(notices))


def classify(
    column: Column, labels: Mapping[str, str], missing_codes: Sequence[str], named: Sequence[str]
) -> Membership:
    """Groups in the order of their stored levels or values. `named` are names that the spec uses for groups."""
    counts, texts = column.counts(), column.texts
    keys = [key(text) for text in texts]
    aliases = [
        {name, *([key(column.value_labels[text])] if text in column.value_labels else ())}
        for name, text in zip(keys, texts, strict=True)
    ]
    renamed, declared = {key(value): label for value, label in labels.items()}, set(map(key, missing_codes))
    meant = (renamed.keys() | map(key, named)) - {""}
    present = [
        place for place, text in enumerate(texts) if text not in column.missing and not aliases[place] & declared
    ]
    others = [keys[place] for place in present if keys[place] not in BLANKS]
    na_is_group = "na" in meant or (bool(others) and all(re.fullmatch("[a-z]{2}", name) for name in others))
    spellings: dict[str, list[int]] = defaultdict(list)
    for place in sorted(present, key=lambda place: (-counts[place], texts[place])):
        if keys[place] not in BLANKS or keys[place] in meant or (keys[place] == "na" and na_is_group):
            spellings[keys[place]].append(place)

    members: dict[str, list[int]] = defaultdict(list)
    label_of: dict[str, str] = {}
    notices = []
    for name, places in sorted(spellings.items()):
        stored = column.value_labels.get(texts[places[0]])
        own = name if re.fullmatch(r"-?[0-9]+[.,]0*", texts[places[0]].strip()) else tidy(texts[places[0]])
        label = renamed.get(name) or renamed.get(key(stored or name)) or stored or own
        members[key(label)] += places
        label_of.setdefault(key(label), label)
    for name, places in members.items():
        if len(places) > 1:
            respelt = len({keys[place] for place in places}) == 1
            why = "differ only in case, spaces or spelling" if respelt else "have the same label"
            values = listing(quoted(texts[place]) for place in places)
            notices.append(
                Notice("groups-merged", f"{values} {why}, and are one group: {label_of[name]}.", group=label_of[name])
            )
    if coded := [place for place in range(len(texts)) if aliases[place] & declared and keys[place] not in BLANKS]:
        notices.append(_missing_code_notice(column, coded, others))
    if "na" in (keys[place] for place in present):
        notices.append(_na_notice(column.name, na_is_group))
    if absent := [value for value in labels if not any(key(value) in names for names in aliases)]:
        message = f"The spec has labels for values that are not in the column {column.name}: {listing(absent)}."
        notices.append(Notice("labels-unused", message))

    level = {text: rank for rank, text in enumerate(column.levels)}
    order = sorted(members, key=lambda name: min((level.get(texts[at], 0), natural(keys[at])) for at in members[name]))
    group_of = np.full(len(texts), NO_GROUP)
    for group, name in enumerate(order):
        group_of[members[name]] = group
    return Membership(
        labels=tuple(label_of[name] for name in order),
        of_row=column.spread(group_of, NO_GROUP),
        written=tuple(tuple(texts[place] for place in members[name]) for name in order),
        aliases=tuple(frozenset().union(*(aliases[place] for place in members[name])) for name in order),
        notices=tuple(notices),
    )


def _missing_code_notice(column: Column, coded: Sequence[int], others: Sequence[str]) -> Notice:
    """A code meant for the items may take a real group with it: 9, among countries 1 to 12."""
    values = sorted((key(column.texts[place]) for place in coded), key=natural)
    next_to_group = any(value.isdecimal() and str(int(value) - 1) in others and int(value) > 2 for value in values)
    rows = counted(int(column.counts()[list(coded)].sum()), "row")
    message = f"By data.missing_codes, {listing(values)} in the column {column.name} was read as missing ({rows})."
    return Notice("group-missing-code", message, prominent=next_to_group)


def _na_notice(column: str, is_group: bool) -> Notice:
    if is_group:
        message = f"NA in the column {column} was read as a group, like the other codes (NA is Namibia's)."
        return Notice("na-group", f"{message} If it means no group, declare it as a missing code.", prominent=True)
    message = f"NA in the column {column} was read as no group, since the other groups are not two-letter codes."
    return Notice("na-missing", f"{message} If it is a group, name it in groups.labels.")


def _check_sizes(spec: Spec, place: int, table: Table, column: Column, groups: Membership) -> None:
    where, count = locate(spec, "groups", place, "column"), len(groups.labels)
    name, fewest = quoted(column.name), spec.groups[place].min_size
    large = np.count_nonzero(groups.sizes >= fewest)
    if count < 2:
        has = f"only one group, {groups.listing()}" if count else "no groups: all of its cells are empty or missing"
        source = "groups.include leaves" if spec.groups[place].include else f"the column {name} of {table.name} has"
        raise InputError(f"{where}: {source} {has}. At least two groups are needed.")
    if large > limits.GROUPS:
        message = f"the column {name} has {large:,} groups, and the limit is {limits.GROUPS}"
        raise InputError(f"{where}: {message}. Choose some with groups.include.")
    if large < 2 and count > 12:
        raise InputError(
            f"{where}: the column {name} has {count:,} different values in {len(table):,} rows, and fewer than two of "
            f"them have {fewest} rows (groups.min_size). It looks like an identifier or a measurement: name a column "
            "of groups."
        )
    if large < 2:
        raise InputError(
            f"{where}: at least two groups need {fewest} rows or more, and the column {name} has {groups.listing()}. "
            "Combine groups with groups.labels, or lower groups.min_size."
        )


def _doubtful_groups(groups: Membership, labels: Mapping[str, str], fewest: int, chosen: bool) -> Iterator[Notice]:
    """Groups that may be a missing code."""
    codes = [float(name) for aliases in groups.aliases for name in aliases if re.fullmatch(r"-?[0-9]{1,9}", name)]
    for label, size in zip(groups.labels, groups.sizes, strict=True):
        if chosen or size < fewest or label in labels.values():
            continue
        code = float(label) if re.fullmatch(r"-?[0-9]{1,9}", label) else 0.0
        apart = is_usual_code(code) and code in (min(codes), max(codes)) and not {code - 1, code + 1} & set(codes)
        unlabelled = bool(set(labels.values()) & set(groups.labels)) and bool(re.fullmatch(r"-?[0-9]+", label))
        if apart or unlabelled or (means_no_answer(label) and key(label) not in ("na", "dk")):
            message = f"{quoted(label)} was analysed as a group ({counted(size, 'row')})."
            fix = "If it means no answer, add it to data.missing_codes; if not, name it in groups.labels."
            yield Notice("doubtful-group", f"{message} {fix}", group=label, prominent=True)
