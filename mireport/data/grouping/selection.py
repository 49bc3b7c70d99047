"""Which rows, groups and items of one comparison can be analysed."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from mireport.data.coding.answers import Answers
from mireport.data.copies import copied_items
from mireport.data.reading.cells import natural
from mireport.errors import InputError, Notice
from mireport.sample.people import People
from mireport.sample.responses import merge_unused
from mireport.spec.consistency import FEWEST_ITEMS
from mireport.spec.load import locate
from mireport.spec.phrases import counted, listing
from mireport.spec.schema import Spec

MANY_ROWS = 0.2  # losing this share of a sample changes the reading


@dataclass(frozen=True)
class Group:
    """One group or wave."""

    label: str
    people: People
    rows_read: int

    @property
    def answers(self) -> np.ndarray:
        return self.people.answers


class Unfit(NamedTuple):
    """What is to be left out because the model has no proper solution with it."""

    items: Mapping[str, Sequence[str]]  # each with the groups or waves in which it runs away
    groups: Mapping[str, Sequence[str]]  # each with the items that run away in it


@dataclass(frozen=True)
class Comparison:
    """A grouping as the file has it, before anything is left out."""

    name: str
    samples: tuple[Group, ...]
    paired: bool
    min_size: int
    where: str  # in the spec
    rows_read: int
    reference: str | None = None
    notices: tuple[Notice, ...] = ()
    runaways: Mapping[str, Sequence[str]] = field(default_factory=dict)  # as `Unfit.items`

    @property
    def unit(self) -> str:
        return "wave" if self.paired else "group"

    def without_unfit(self, unfit: Unfit | None) -> "Comparison":
        return replace(self._without_groups(unfit.groups), runaways=unfit.items) if unfit else self

    def _without_groups(self, labels: Mapping[str, Sequence[str]]) -> "Comparison":
        if not labels:
            return self
        unfit = [sample for sample in self.samples if sample.label in labels]
        names = listing((f"{sample.label} ({counted(sample.rows_read, 'row')})" for sample in unfit), len(unfit))
        message = (
            f"Left out: {names}. The model has no proper solution there, which would stop the tests of all groups."
        )
        if cases := [f"{listing(items)} in {label}" for label, items in labels.items() if items]:
            message += f" The cause is a Heywood case, of an item that its factor cannot spare: {'; '.join(cases)}."
        if self.reference in labels:
            message += " The largest of the others is the reference."
        notice = Notice("group-fit-failed", message, group=unfit[0].label if len(labels) == 1 else None, prominent=True)
        return replace(
            self,
            samples=tuple(sample for sample in self.samples if sample.label not in labels),
            reference=None if self.reference in labels else self.reference,
            notices=(*self.notices, notice),
        )


@dataclass(frozen=True)
class Selection:
    samples: tuple[Group, ...]  # reference first, with the analysed rows and items only
    items: tuple[int, ...]
    notices: tuple[Notice, ...]


def select(spec: Spec, answers: Answers, comparison: Comparison) -> Selection:
    """Leaving out an item changes which rows are usable, so the steps repeat until nothing more goes."""
    items = list(range(len(answers.items)))
    left_out: dict[int, Notice] = {}
    while True:
        samples = [replace(sample, people=sample.people.of_items(items)) for sample in comparison.samples]
        samples, notices = _large_enough(comparison, samples)
        # Before listwise deletion, which would empty a group that was never asked one item.
        faults = dict(_faulty_items(answers, comparison, samples, items))
        if not faults:
            samples, dropped = _usable_rows(comparison, samples, spec.analysis.missing == "listwise")
            samples, small = _large_enough(comparison, samples, spec.analysis.missing == "listwise")
            notices += dropped + small
            faults = dict(_faulty_items(answers, comparison, samples, items))
        if not faults:
            by_label = {sample.label: sample.answers for sample in samples}
            copies = copied_items(spec, [answers.items[item] for item in items], by_label, comparison.paired)
            faults = {items[place]: notice for place, notice in copies}
        if not faults:
            break
        left_out |= faults
        items = [item for item in items if item not in faults]
        _check_factors(spec, answers, comparison, items, left_out)
    if not comparison.paired:
        sizes = {sample.label: len(sample.answers) for sample in samples}
        reference = comparison.reference or largest(sizes)
        samples.sort(key=lambda sample: sample.label != reference)
    for _, fault in sorted(left_out.items()):
        message = f"{fault.message} {fault.item} is left out in all {comparison.unit}s."
        if len(samples) > 2 and fault.code != "item-copied":
            message += f" To keep the item, leave the {comparison.unit} out instead."
        notices.append(replace(fault, message=message))
    return Selection(tuple(samples), tuple(items), tuple(notices))


def largest(sizes: Mapping[str, int]) -> str:
    """The default reference group. A tie goes by label."""
    return min(sizes, key=lambda label: (-sizes[label], natural(label)))


def answering(answers: np.ndarray) -> np.ndarray:
    """Whether each person gave any answer."""
    return ~np.isnan(answers).all(axis=-1)


def _large_enough(
    comparison: Comparison, samples: Sequence[Group], listwise: bool = False
) -> tuple[list[Group], list[Notice]]:
    # A group that was too small as read was never coded, and has no answers to count.
    sizes = {
        sample.label: sample.rows_read
        if sample.rows_read < comparison.min_size
        else int(answering(sample.answers).sum())
        for sample in samples
    }
    kept = [sample for sample in samples if sizes[sample.label] >= comparison.min_size]
    small = {label: size for label, size in sizes.items() if size < comparison.min_size}
    unit, rows = comparison.unit, "complete rows" if listwise else "rows with answers"
    key = "time.min_size" if comparison.paired else "groups.min_size"
    fix = f"Lower {key}" + (", or set analysis.missing to available." if listwise else ", or check the items' columns.")
    if len(kept) < 2:
        has = listing(f"{label} has {size:,}" for label, size in sizes.items())
        message = f"at least two {unit}s of {comparison.name} need {comparison.min_size} {rows}; {has}. {fix}"
        raise InputError(f"{comparison.where}: {message}")
    if comparison.reference in small:
        size = small[comparison.reference]
        message = f"the reference group {comparison.reference} has {size} {rows}, and needs {comparison.min_size}."
        raise InputError(f"{comparison.where}: {message} Choose another reference, or lower {key}.")
    if not small:
        return kept, []
    names = listing((f"{label} ({counted(size, 'row')})" for label, size in small.items()), 20)
    total = f", {counted(sum(small.values()), 'row')} in all" if len(small) > 1 else ""
    message = f"Left out as too small: {names}{total}. A {unit} needs {comparison.min_size} {rows} ({key})."
    return kept, [
        Notice("group-left-out", message, group=next(iter(small)) if len(small) == 1 else None, prominent=True)
    ]


def _usable_rows(comparison: Comparison, samples: Sequence[Group], listwise: bool) -> tuple[list[Group], list[Notice]]:
    answered = [answering(sample.answers) for sample in samples]
    complete = [~np.isnan(sample.answers).any(axis=1) for sample in samples]
    if comparison.paired:
        answered = [np.any(answered, axis=0)] * len(samples)
        complete = [np.all(complete, axis=0)] * len(samples)
    empty = [~rows for rows in answered]
    partial = [some & ~every & listwise for some, every in zip(answered, complete, strict=True)]
    notices = []
    for code, masks, why in (
        ("rows-without-answers", empty, "with no answer to any item"),
        ("listwise", partial, "with an answer missing, as analysis.missing is listwise"),
    ):
        counts = [int(mask.sum()) for mask in masks[: 1 if comparison.paired else None]]
        if total := sum(counts):
            if comparison.paired:
                message = f"Left out: {counted(total, 'person', 'people')} {why}, over all waves."
            else:
                parts = (f"{count:,} of {sample.label}" for sample, count in zip(samples, counts, strict=True) if count)
                message = f"Left out: {counted(total, 'row')} {why} ({listing(parts)})."
            notices.append(Notice(code, message, prominent=any(mask.mean() > MANY_ROWS for mask in masks)))
    keep = complete if listwise else answered
    usable = [replace(sample, people=sample.people.take(rows)) for sample, rows in zip(samples, keep, strict=True)]
    return usable, notices


def _faulty_items(
    answers: Answers, comparison: Comparison, samples: Sequence[Group], items: Sequence[int]
) -> Iterator[tuple[int, Notice]]:
    lowest = np.array([np.fmin.reduce(sample.answers, axis=0) for sample in samples])
    highest = np.array([np.fmax.reduce(sample.answers, axis=0) for sample in samples])
    labels = np.array([sample.label for sample in samples], object)
    for place, item in enumerate(items):
        name = answers.items[item].name
        if (groups := np.array(comparison.runaways.get(name, ()), object)).size:
            code = "item-runaway"
            message = (
                f"{name} is a Heywood case in {listing(groups)}: its loading runs away or its residual variance is not "
                "above zero, which would stop the other items' tests. Nothing here shows whether it is invariant."
            )
        elif (groups := labels[np.isnan(lowest[:, place])]).size:
            code, message = "item-not-asked", f"{name} has no answers in {listing(groups)}."
        elif (groups := labels[lowest[:, place] == highest[:, place]]).size:
            code, message = "item-constant", f"{name} is constant in {listing(groups)}: everyone gave the same answer."
        elif answers.ordinal and _merges_to_one([sample.answers[:, place] for sample in samples]):
            code = "item-constant"
            message = (
                f"{name} has one category left once the answers that some {comparison.unit} never gave are merged: "
                f"{listing(labels)} use different parts of its scale."
            )
        else:
            continue
        yield item, Notice(code, message, group=groups[0] if len(groups) == 1 else None, item=name, prominent=True)


def _merges_to_one(columns: Sequence[np.ndarray]) -> bool:
    given = [np.unique(column[~np.isnan(column)]) for column in columns]
    values = np.unique(np.concatenate(given))
    return bool(merge_unused(np.array([np.isin(values, own) for own in given]).T)[-1] == 0)


def _check_factors(
    spec: Spec, answers: Answers, comparison: Comparison, items: Sequence[int], left_out: dict[int, Notice]
) -> None:
    problems = []
    for factor, declared in Counter(item.factor for item in answers.items).items():
        remaining = sum(answers.items[item].factor == factor for item in items)
        if remaining < (fewest := min(max(declared, 2), FEWEST_ITEMS)):
            reasons = [fault.message for item, fault in left_out.items() if answers.items[item].factor == factor]
            problems.append(
                f"{locate(spec, 'scale', 'factors', factor)}: by {comparison.name}, {factor} is left with "
                f"{counted(remaining, 'item')} and needs {'two' if fewest == 2 else 'three'}. {' '.join(reasons[:6])} "
                f"Add items, or leave out the factor or the {comparison.unit}."
            )
    if problems:
        raise InputError(*problems)
