"""Which rows, groups and items of one comparison can be analysed."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import NamedTuple

import numpy as np

from mireport.data.coding.answers import Answers
from mireport.data.copies import copied_items
from mireport.data.grouping.linking import unasked_notice, unlinked
from mireport.data.pattern import loading_pattern
from mireport.data.reading.cells import natural
from mireport.data.reading.table import refuse
from mireport.errors import InputError, Notice
from mireport.sample.people import People
from mireport.sample.responses import Crossing, merge_unused, unit_of
from mireport.spec.load import locate
from mireport.spec.pattern import FEWEST_ITEMS
from mireport.spec.phrases import counted, listing
from mireport.spec.schema import Pairs, Spec, Time

MANY_ROWS = 0.2  # losing this share of a sample changes the reading


@dataclass(frozen=True)
class Group:
    """One group or wave, or one arm at one wave."""

    label: str
    people: People
    rows_read: int
    arm: str | None = None
    wave: str | None = None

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
    time: Time | None  # if the groups are waves or roles, or cells of these
    min_size: int
    where: str  # in the spec
    rows_read: int
    reference: str | None = None
    notices: tuple[Notice, ...] = ()
    runaways: Mapping[str, Sequence[str]] = field(default_factory=dict)  # as `Unfit.items`
    arm_column: str | None = None

    @property
    def paired(self) -> bool:
        return self.time is not None

    @property
    def partners(self) -> bool:
        return isinstance(self.time, Pairs)

    @property
    def unit(self) -> str:
        return unit_of(self.paired, self.partners, bool(self.arm_column))

    def crossing(self, samples: Sequence[Group]) -> Crossing | None:
        arms = tuple(dict.fromkeys(sample.arm for sample in samples if sample.arm))
        waves = tuple(dict.fromkeys(sample.wave for sample in samples if sample.wave))
        return Crossing(self.arm_column, arms, waves) if self.arm_column else None

    def blocks(self, samples: Sequence[Group]) -> list[list[Group]]:
        """Those of the same people together."""
        return [list(own) for _, own in groupby(samples, lambda sample: sample.arm if self.paired else sample.label)]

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
    everyone: tuple[Group, ...]  # the same groups before listwise deletion; none if that left nobody out


def select(spec: Spec, answers: Answers, comparison: Comparison) -> Selection:
    """Leaving out an item changes which rows are usable, so the steps repeat until nothing more goes."""
    items, listwise = list(range(len(answers.items))), spec.analysis.missing == "listwise"
    left_out: dict[int, Notice] = {}
    # An item may be missing by design between groups, and where each item measures one factor.
    by_design = not comparison.paired and loading_pattern(spec.scale, answers.items).is_simple
    while True:
        samples = [replace(sample, people=sample.people.of_items(items)) for sample in comparison.samples]
        samples, notices = _large_enough(comparison, samples)
        # Before listwise deletion, which would empty a wave that lacks one item.
        faults = dict(_faulty_items(answers, comparison, samples, items, by_design))
        if not faults:
            undeleted = samples
            samples, dropped = _usable_rows(comparison, samples, listwise)
            samples, small = _large_enough(comparison, samples, listwise)
            notices += dropped + small
            faults = dict(_faulty_items(answers, comparison, samples, items, by_design))
        if not faults:
            blocks = [{sample.label: sample.answers for sample in own} for own in comparison.blocks(samples)]
            copies = copied_items(spec, [answers.items[item] for item in items], blocks)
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
        asked = np.array([answering(sample.answers.T) for sample in samples])
        labels, kept = [sample.label for sample in samples], [answers.items[item] for item in items]
        refuse(unlinked(spec, comparison.name, labels, kept, asked))
        notices += unasked_notice(labels, kept, asked)
    for _, fault in sorted(left_out.items()):
        message = f"{fault.message} {fault.item} is left out in all {comparison.unit}s."
        if len(samples) > 2 and fault.code != "item-copied" and not comparison.arm_column:
            message += f" To keep the item, leave the {comparison.unit} out instead."
        notices.append(replace(fault, message=message))
    everyone: list[Group] = []
    if any(notice.code == "listwise" for notice in notices):
        by_label = {sample.label: sample for sample in undeleted}
        everyone = _usable_rows(comparison, [by_label[sample.label] for sample in samples], listwise=False)[0]
    return Selection(tuple(samples), tuple(items), tuple(notices), tuple(everyone))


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
    key = f"{comparison.time.key if comparison.time and not comparison.arm_column else 'groups'}.min_size"
    fix = f"Lower {key}" + (", or set analysis.missing to available." if listwise else ", or check the items' columns.")
    if comparison.arm_column and small:
        return _whole_arms(comparison, samples, small, f"{comparison.min_size} {rows}", fix)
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


def _whole_arms(
    comparison: Comparison, samples: Sequence[Group], small: Mapping[str, int], needed: str, fix: str
) -> tuple[list[Group], list[Notice]]:
    """Every arm needs every wave. An arm goes if it lacks two large waves, and else the wave goes from all arms."""
    assert comparison.time
    arm_unit, wave_unit = "group" if comparison.partners else "arm", comparison.time.unit
    large = Counter(sample.arm for sample in samples if sample.label not in small)
    arms = [sample for sample in samples if large[sample.arm] >= 2]
    thin = dict.fromkeys(sample.wave for sample in arms if sample.label in small)
    kept = [sample for sample in arms if sample.wave not in thin]
    cells = listing(f"{label} has {size:,}" for label, size in small.items())
    lost = dict.fromkeys(sample.arm for sample in samples if large[sample.arm] < 2)
    crossing = comparison.crossing(kept)
    if not crossing or min(len(crossing.arms), len(crossing.waves)) < 2 or comparison.reference in lost:
        raise InputError(
            f"{comparison.where}: at least two {arm_unit}s of {comparison.arm_column}, the reference among them, need "
            f"{needed} in each of two {wave_unit}s; {cells}. {fix}"
        )
    names = [*(f"the {arm_unit} {arm}" for arm in lost), *(f"the {wave_unit} {wave}" for wave in thin)]
    message = f"Left out as too small: {listing(names)}. A cell needs {needed} (groups.min_size); {cells}."
    return kept, [Notice("group-left-out", message, prominent=True)]


def _usable_rows(comparison: Comparison, samples: Sequence[Group], listwise: bool) -> tuple[list[Group], list[Notice]]:
    blocks, time = comparison.blocks(samples), comparison.time
    answered = [np.any([answering(sample.answers) for sample in own], axis=0) for own in blocks]
    # A row is complete without the items that its group was never asked.
    gaps = ([np.isnan(sample.answers[:, answering(sample.answers.T)]).any(axis=1) for sample in own] for own in blocks)
    complete = [~np.any(own, axis=0) for own in gaps]
    empty = [~rows for rows in answered]
    partial = [some & ~every & listwise for some, every in zip(answered, complete, strict=True)]
    notices = []
    for code, masks, why in (
        ("rows-without-answers", empty, "with no answer to any item"),
        ("listwise", partial, "with an answer missing, as analysis.missing is listwise"),
    ):
        counts = [int(mask.sum()) for mask in masks]
        if total := sum(counts):
            if time:
                message = f"Left out: {counted(total, time.person, time.people)} {why}, over all {time.unit}s."
            else:
                parts = (f"{count:,} of {sample.label}" for sample, count in zip(samples, counts, strict=True) if count)
                message = f"Left out: {counted(total, 'row')} {why} ({listing(parts)})."
            notices.append(Notice(code, message, prominent=any(mask.mean() > MANY_ROWS for mask in masks)))
    keep = zip(blocks, complete if listwise else answered, strict=True)
    return [replace(sample, people=sample.people.take(rows)) for own, rows in keep for sample in own], notices


def _faulty_items(
    answers: Answers, comparison: Comparison, samples: Sequence[Group], items: Sequence[int], by_design: bool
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
        elif (groups := labels[np.isnan(lowest[:, place])]).size > (len(labels) - 2 if by_design else 0):
            code, message = "item-not-asked", f"{name} has no answers in {listing(groups)}."
            if not by_design and not comparison.paired and len(labels) - len(groups) > 1:
                message += " Only a model with one factor for each item can test it among the other groups."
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
    given = [own for column in columns if len(own := np.unique(column[~np.isnan(column)]))]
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
    refuse(problems)
