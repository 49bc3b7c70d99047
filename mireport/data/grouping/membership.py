"""Which group, or wave, each row belongs to."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from mireport.data.disclosure import FEWEST_TO_QUOTE
from mireport.data.reading.cells import BLANKS, is_number, key, natural, tidy
from mireport.data.reading.table import Column
from mireport.errors import Notice
from mireport.spec.phrases import counted, listing, nearest, quoted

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
    counts, texts, keys = column.counts(), column.texts, column.keys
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
        notices.append(missing_code_notice(column, coded, others))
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


def missing_code_notice(column: Column, coded: Sequence[int], others: Sequence[str]) -> Notice:
    """A code meant for the items may take a real group with it: 9, among countries 1 to 12."""
    values = sorted((column.keys[place] for place in coded), key=natural)
    counts = column.counts()
    rare = {column.keys[place] for place in coded if counts[place] < FEWEST_TO_QUOTE}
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
