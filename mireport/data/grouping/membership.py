"""Which group, or wave, each row belongs to."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from mireport.data.coding.strays import is_usual_code
from mireport.data.coding.vocabulary import means_no_answer
from mireport.data.disclosure import FEWEST_TO_QUOTE
from mireport.data.reading.cells import BLANKS, is_number, key, natural, tidy
from mireport.data.reading.table import Column, Table, refuse
from mireport.errors import InputError, Notice
from mireport.spec import limits
from mireport.spec.load import locate
from mireport.spec.phrases import counted, listing, nearest, quoted
from mireport.spec.schema import Spec

NO_GROUP = -1
NOT_ASKED_FOR = -2
_MOST_ROWS_EACH = 1000  # of one person in a long file


@dataclass(frozen=True)
class Membership:
    labels: tuple[str, ...]
    of_row: np.ndarray  # a place in `labels`, NO_GROUP or NOT_ASKED_FOR
    written: tuple[tuple[str, ...], ...]  # per group, its values as the file has them
    aliases: tuple[frozenset[str], ...]  # per group, the keys of its values and of their labels in the file
    notices: tuple[Notice, ...] = ()
    reference: str | None = None
    private: frozenset[str] = frozenset()  # the labels that are values which few people gave and no label names
    withheld: tuple[str, ...] = ()  # what the notices only count, for the terminal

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
        return f"{quoted(name)} is not in the column {quoted(column.name)}, which has {self.listing(True)}.{hint}"

    def listing(self, for_terminal: bool = False) -> str:
        hidden = frozenset() if for_terminal else self.private & set(self.labels)
        sizes = zip(self.labels, self.sizes, strict=True)
        named = [f"{label} ({size:,})" for label, size in sizes if label not in hidden]
        return listing(named + [counted(len(hidden), "rare value")] * bool(hidden), 20) or "none"

    def without_private(self, column: Column) -> "Membership":
        """Whatever min_size allows: a group that is analysed has to be named."""
        hidden = [place for place, label in enumerate(self.labels) if label in self.private]
        if not hidden:
            return self
        message = (
            f"Left out as too small: {counted(int(self.sizes[hidden].sum()), 'row')} with "
            f"{counted(len(hidden), 'value')} of {column.name} that fewer than five people gave. Such values are not "
            "quoted here; `mireport check` shows them."
        )
        shown = listing((f"{quoted(self.labels[place])} ({self.sizes[place]})" for place in hidden), 20)
        return replace(
            self.only([place for place, label in enumerate(self.labels) if label not in self.private]),
            notices=(*self.notices, Notice("group-left-out", message, prominent=True)),
            withheld=(f"The rare values of {column.name}, which no written file quotes: {shown}.",),
        )


def read_groups(spec: Spec, place: int, table: Table, column: Column, ids: Column | None = None) -> Membership:
    """The groups of one of the spec's groupings."""
    asked = spec.groups[place]
    named = [*(asked.include or ()), *([asked.reference] if asked.reference else ())]
    everyone = classify(column, asked.labels, spec.data.missing_codes, named, ids)
    refuse(_labels_for_ranges(spec, place, column, everyone))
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
    groups = groups.without_private(column)
    notices = [*groups.notices, *_doubtful_groups(groups, asked.labels, asked.min_size, bool(asked.include))]
    if others := [label for group, label in enumerate(everyone.labels) if group not in chosen]:
        rows = counted(int(everyone.sizes.sum() - everyone.sizes[chosen].sum()), "row")
        public = [label for label in others if label not in everyone.private]
        names = listing(public + [counted(len(others) - len(public), "rare value")] * (len(public) < len(others)))
        notices.append(Notice("groups-not-included", f"Left out by groups.include: {rows} of {names}."))
    return replace(groups, notices=tuple(notices))


def classify(
    column: Column,
    labels: Mapping[str, str],
    missing_codes: Sequence[str],
    named: Sequence[str],
    ids: Column | None = None,
) -> Membership:
    """Groups in the order of their stored levels or values.

    `named` are names that the spec uses for groups. `ids` tells people apart where each has several rows.
    """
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
    meant |= set(map(key, labels.values()))
    private = {
        name
        for name, places in members.items()
        if name not in meant
        and not any(aliases[place] & meant or texts[place] in column.value_labels for place in places)
        and _few_people(column, places, int(counts[places].sum()), ids)
    }
    for name, places in members.items():
        if len(places) > 1 and name not in private:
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
        private=frozenset(label_of[name] for name in private),
    )


def _few_people(column: Column, places: Sequence[int], rows: int, ids: Column | None) -> bool:
    if ids is None or not FEWEST_TO_QUOTE <= rows < FEWEST_TO_QUOTE * _MOST_ROWS_EACH:
        return rows < FEWEST_TO_QUOTE
    return len(np.unique(ids.codes[np.isin(column.codes, places)])) < FEWEST_TO_QUOTE


def _labels_for_ranges(spec: Spec, place: int, column: Column, groups: Membership) -> Iterator[str]:
    """Labels meant to band a column such as age would leave each of its values a group."""
    labels = spec.groups[place].labels
    unused = [value for value in labels if groups.find(value) is None]
    numeric = 2 * sum(is_number(texts[0]) for texts in groups.written) > len(groups.labels)
    ranges = [value for value in unused if numeric and re.search("[0-9]", value) and not is_number(value)]
    in_vain = len(groups.labels) > len(unused) == len(labels) > 0 and all(
        groups.find(name) is None for name in labels.values()
    )
    if ranges or in_vain:
        fix = (
            "A label names one value, and there is no key for breaks between bands. Add a column of bands to the "
            "file, or give each value its band's label, as in `labels: {18: Younger, 19: Younger, 40: Older}`."
        )
        absent = listing(map(quoted, ranges or unused), last="or")
        yield (
            f"{locate(spec, 'groups', place, 'labels')}: no row has {absent} "
            f"in the column {quoted(column.name)}, which has {groups.listing(True)}. "
            f"{fix if numeric else 'Give each label the value that the file has.'}"
        )


def _missing_code_notice(column: Column, coded: Sequence[int], others: Sequence[str]) -> Notice:
    """A code meant for the items may take a real group with it: 9, among countries 1 to 12."""
    values = sorted((key(column.texts[place]) for place in coded), key=natural)
    counts = column.counts()
    rare = {key(column.texts[place]) for place in coded if counts[place] < FEWEST_TO_QUOTE}
    names = listing(
        dict.fromkeys("a rare value" if value in rare and not is_number(value) else value for value in values)
    )
    next_to_group = any(value.isdecimal() and str(int(value) - 1) in others and int(value) > 2 for value in values)
    rows = counted(int(counts[list(coded)].sum()), "row")
    message = f"By data.missing_codes, {names} in the column {column.name} was read as missing ({rows})."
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
        has = f"only one group, {groups.listing(True)}" if count else "no groups: all of its cells are empty or missing"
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
            f"{where}: at least two groups need {fewest} rows or more, and the column {name} has "
            f"{groups.listing(True)}. Combine groups with groups.labels, or lower groups.min_size."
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
