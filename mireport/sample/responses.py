"""Answers by group, as every model sees them."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, TypeVar

import numpy as np

from mireport.sample.people import People, SurveyDesign

T = TypeVar("T")


@dataclass(frozen=True)
class Scale:
    """What the questionnaire is meant to measure. Items are listed factor by factor.

    Each item is reported under one of `factors`. `traits` adds the second-order factors, and `latents` the side
    factors too. A factor is known by its place in `latents`.
    """

    items: tuple[str, ...]
    factors: tuple[str, ...]
    factor_of: tuple[int, ...]  # per item, the place in `factors` of the one that it is reported under
    covariances: tuple[tuple[int, int], ...] = ()  # pairs of places in `items`
    ordinal: bool = True
    turned: frozenset[int] = frozenset()  # items that run against their factor and are not declared reversed
    codes: tuple[float, ...] = ()  # the file's, rising, for which ordinal answers stand as consecutive steps
    cross_loadings: tuple[tuple[int, int], ...] = ()  # (item, factor), beside the factor that it is reported under
    second_order: tuple[tuple[str, tuple[int, ...]], ...] = ()  # each one's name, and the factors under it
    side_factors: tuple[str, ...] = ()  # wording and specific factors, under which no item is reported
    orthogonal: frozenset[int] = frozenset()  # uncorrelated with every other factor
    turned_factors: frozenset[int] = frozenset()  # those that run against the second-order factor over them

    @property
    def traits(self) -> tuple[str, ...]:
        """What gets a verdict and a conclusion."""
        return (*self.factors, *(name for name, _ in self.second_order))

    @property
    def latents(self) -> tuple[str, ...]:
        return (*self.traits, *self.side_factors)

    @property
    def higher(self) -> range:
        """The second-order factors."""
        return range(len(self.factors), len(self.factors) + len(self.second_order))

    @property
    def is_simple(self) -> bool:
        """Each item loads on one factor, and no factor on another."""
        return not (self.cross_loadings or self.second_order)

    @property
    def first_order(self) -> "Scale":
        """With the factors correlated in place of any second-order ones."""

        def moved(factor: int) -> int:
            return factor - len(self.higher) * (factor >= len(self.factors))

        return replace(
            self,
            second_order=(),
            turned_factors=frozenset(),
            cross_loadings=tuple((item, moved(factor)) for item, factor in self.cross_loadings),
            orthogonal=frozenset(moved(factor) for factor in self.orthogonal if factor not in self.higher),
        )

    def lower(self, factor: int) -> tuple[int, ...]:
        """The factors under it; none unless it is of second order."""
        return self.second_order[factor - len(self.factors)][1] if factor in self.higher else ()

    @property
    def paths(self) -> tuple[tuple[int, int], ...]:
        """The second-order loadings, as (lower factor, higher factor)."""
        return tuple(sorted((lower, higher) for higher in self.higher for lower in self.lower(higher)))

    @cached_property
    def may_correlate(self) -> np.ndarray:
        """(latents, latents). Over time, a factor always does with itself."""
        free = np.array([factor not in self.orthogonal for factor in range(len(self.latents))])
        return np.outer(free, free) | np.eye(len(free), dtype=bool)

    @cached_property
    def may_covary(self) -> np.ndarray:
        """The same for the model's parameters: of a factor under another, that is its disturbance."""
        free = np.array([all(factor != lower for lower, _ in self.paths) for factor in range(len(self.latents))])
        return self.may_correlate & np.outer(free, free) | np.eye(len(free), dtype=bool)

    @property
    def loadings(self) -> tuple[tuple[int, int], ...]:
        """The loading pattern, as (item, factor): each item on the factor it is reported under, and then the rest."""
        return (*enumerate(self.factor_of), *self.cross_loadings)

    def members(self, factor: int) -> tuple[int, ...]:
        """The items that are reported under it, or under the factors under it."""
        owners = self.lower(factor) or (factor,)
        return tuple(item for item, owner in enumerate(self.factor_of) if owner in owners)

    def indicators(self, factor: int) -> tuple[int, ...]:
        """The items that load on it, or on the factors under it."""
        owners = self.lower(factor) or (factor,)
        return tuple(sorted({item for item, on in self.loadings if on in owners}))

    def of_factor(self, factor: int) -> "Scale":
        """Its members, on it alone."""
        place, signs = {item: place for place, item in enumerate(self.members(factor))}, self.signs_on(factor)
        return Scale(
            items=tuple(self.items[item] for item in place),
            factors=(self.traits[factor],),
            factor_of=(0,) * len(place),
            covariances=tuple((place[i], place[j]) for i, j in self.covariances if i in place and j in place),
            ordinal=self.ordinal,
            codes=self.codes,
            turned=frozenset(place[item] for item in place if signs[item] < 0),
        )

    def in_codes(self, answers: np.ndarray) -> np.ndarray:
        """With any gaps between the file's codes put back."""
        return steps_as_codes(answers, self.codes)

    @property
    def signs(self) -> np.ndarray:
        return np.array([-1.0 if item in self.turned else 1.0 for item in range(len(self.items))])

    @property
    def factor_signs(self) -> np.ndarray:
        """(latents,): each one's direction on the second-order factor over it."""
        return np.array([-1.0 if factor in self.turned_factors else 1.0 for factor in range(len(self.latents))])

    def signs_on(self, trait: int) -> np.ndarray:
        """(items,): each one's direction in this trait's total."""
        return self.signs * self.factor_signs[list(self.factor_of)] if trait in self.higher else self.signs


@dataclass(frozen=True)
class Categories:
    """Ordinal answers as categories 0 to K - 1, each used by every group that was asked the item."""

    codes: tuple[np.ndarray, ...]  # per group (people, items); -1 where there is no answer
    values: tuple[np.ndarray, ...]  # per item, the distinct answers in rising order
    category_of: tuple[np.ndarray, ...]  # per item, the category that each of those answers falls in

    @cached_property
    def counts(self) -> np.ndarray:
        """The number of categories of each item."""
        return np.array([categories[-1] + 1 for categories in self.category_of])


class Crossing(NamedTuple):
    """Arms by waves. Each *cell* is one arm at one wave."""

    column: str  # of the arms
    arms: tuple[str, ...]  # the reference first
    waves: tuple[str, ...]

    @property
    def change(self) -> str:
        """The grouping under which a trial's difference in change is stored."""
        return f"change ({self.column})"


@dataclass(frozen=True)
class Responses:
    scale: Scale
    groups: tuple[str, ...]  # the reference group, or first wave, comes first
    answers: tuple[np.ndarray, ...]  # per group (people, items) floats, reverse keys applied; NaN for no answer
    paired: bool = False  # the groups are waves: row i is the same person in each, all NaN where they were absent
    designs: tuple[SurveyDesign | None, ...] = ()  # per group, if there is a survey design; the same in every wave
    crossing: Crossing | None = None  # the groups are its cells, arm by arm, and are paired within each arm
    partners: bool = False  # the waves are the roles in a pair, and a row is a pair

    @classmethod
    def of_people(cls, scale: Scale, groups: tuple[str, ...], people: Sequence[People], paired: bool) -> "Responses":
        designs = tuple(group.design for group in people)
        return cls(scale, groups, tuple(group.answers for group in people), paired, designs if any(designs) else ())

    @property
    def arms(self) -> int:
        return len(self.crossing.arms) if self.crossing else 1

    @property
    def waves(self) -> int:
        """The groups in each block."""
        return len(self.groups) // self.arms if self.paired else 1

    @property
    def unit(self) -> str:
        """What a sentence calls one of the groups."""
        return unit_of(self.paired, self.partners, bool(self.crossing))

    def by_block(self, per_group: Sequence[T]) -> list[Sequence[T]]:
        """Those of the same people together."""
        return [per_group[first : first + self.waves] for first in range(0, len(per_group), self.waves)]

    @cached_property
    def unasked(self) -> frozenset[tuple[int, int]]:
        """(group, item), where nobody in the group answered the item."""
        return frozenset(
            (group, item)
            for group, answers in enumerate(() if self.paired else self.answers)
            for item in np.flatnonzero(np.isnan(answers[:1]).any(axis=0)).tolist()
            if np.isnan(answers[:, item]).all()
        )

    @cached_property
    def asked(self) -> np.ndarray:
        """(groups, items)."""
        return asked_table(len(self.groups), len(self.scale.items), self.unasked)

    @cached_property
    def people(self) -> tuple[People, ...]:
        """Per group."""
        designs = self.designs or (None,) * len(self.answers)
        return tuple(People(answers, design) for answers, design in zip(self.answers, designs, strict=True))

    @cached_property
    def sizes(self) -> np.ndarray:
        """Per group, the count of people who gave at least one answer."""
        # Only a row that lacks its first answer can lack them all, and searching every row is slow.
        empty = [np.isnan(answers[np.isnan(answers[:, 0])]).all(axis=1).sum() for answers in self.answers]
        return np.array([len(answers) for answers in self.answers]) - empty

    @property
    def fingerprint(self) -> str:
        """Changes with anything that a model could see."""
        digest = hashlib.sha256(repr((self.scale, self.groups, self.paired, self.crossing, self.partners)).encode())
        for group in self.people:
            for array in (group.answers, *(vars(group.design).values() if group.design else ())):
                digest.update(repr(None if array is None else (array.shape, array.dtype.str)).encode())
                digest.update(b"" if array is None else np.ascontiguousarray(array).data)
        return digest.hexdigest()

    @property
    def block_people(self) -> tuple[People, ...]:
        """The rows of `blocks`, as people."""
        return self.side_by_side(self.people)

    def side_by_side(self, people: tuple[People, ...]) -> tuple[People, ...]:
        """From each group's people to each block's."""
        if not self.paired:
            return people
        return tuple(own[0].with_answers(np.hstack([wave.answers for wave in own])) for own in self.by_block(people))

    @property
    def coded_people(self) -> tuple[People, ...]:
        """Per group, with their answers as `categories.codes`."""
        return tuple(group.with_answers(codes) for group, codes in zip(self.people, self.categories.codes, strict=True))

    @property
    def blocks(self) -> tuple[np.ndarray, ...]:
        """The answers that share a covariance matrix: each group's, or all of an arm's waves side by side."""
        return tuple(map(np.hstack, self.by_block(self.answers))) if self.paired else self.answers

    @cached_property
    def categories(self) -> Categories:
        stacked = np.concatenate(self.answers)
        group_of = np.repeat(np.arange(len(self.groups)), [len(answers) for answers in self.answers])
        codes = np.empty(stacked.shape, np.int16)
        all_values, all_categories = [], []
        for item, column in enumerate(np.ascontiguousarray(stacked.T)):
            values = np.unique(column)
            # A group that is fitted alone may not have been asked the item, whose thresholds then stand idle.
            values = values[~np.isnan(values)] if self.asked[:, item].any() else np.arange(2.0)
            place = len(values) - (column <= values[:, None]).sum(axis=0, dtype=np.int16)  # NaN comes last
            used = np.zeros((len(values) + 1, len(self.groups)), bool)
            used[place, group_of] = True
            category_of = merge_unused(used[:-1, self.asked[:, item]])
            codes[:, item] = np.append(category_of, -1)[place]
            all_values.append(values)
            all_categories.append(category_of)
        ends = np.cumsum([len(answers) for answers in self.answers])
        return Categories(tuple(np.split(codes, ends[:-1])), tuple(all_values), tuple(all_categories))

    def in_codes(self) -> "Responses":
        """With the answers that a user would add up."""
        return replace(self, answers=tuple(map(self.scale.in_codes, self.answers)))

    def of_factor(self, factor: int) -> "Responses":
        """This factor's items, and the people who answered any of them."""
        people = [group.of_items(self.scale.members(factor)) for group in self.people]
        kept = []
        for waves in self.by_block(people):
            answered = np.any([wave.answering for wave in waves], axis=0)
            kept += [wave.take(answered) for wave in waves]
        alone = Responses.of_people(self.scale.of_factor(factor), self.groups, kept, self.paired)
        return replace(alone, crossing=self.crossing, partners=self.partners)


def steps_as_codes(steps: np.ndarray, codes: Sequence[float] | np.ndarray) -> np.ndarray:
    """Ordinal answers stand as consecutive steps from the lowest of the file's rising `codes`, if there are any."""
    return np.interp(steps, np.floor(codes[0]) + np.arange(len(codes)), codes) if len(codes) else steps


def unit_of(paired: bool, partners: bool, crossed: bool) -> str:
    return "cell" if crossed else "role" if partners else "wave" if paired else "group"


def asked_table(groups: int, items: int, unasked: frozenset[tuple[int, int]]) -> np.ndarray:
    asked = np.ones((groups, items), bool)
    for cell in unasked:
        asked[cell] = False
    return asked


def linked_groups(asked: np.ndarray) -> np.ndarray:
    """(groups,): whether a chain of shared items leads to each from the first. `asked` is (groups, linking items)."""
    reached = np.arange(len(asked)) == 0
    while (further := asked[:, asked[reached].any(axis=0)].any(axis=1) & ~reached).any():
        reached |= further
    return reached


def merge_unused(used: np.ndarray) -> np.ndarray:
    """The category of each answer, given which groups used it (answers, groups).

    An answer that some group never used joins its neighbour toward the middle; the middle one joins the lower.
    """
    if used.all():
        return np.arange(len(used))
    middle = (len(used) - 1) / 2
    runs = [[answer] for answer in range(len(used))]
    while len(runs) > 1:
        empty = [place for place, run in enumerate(runs) if not used[run].any(axis=0).all()]
        if not empty:
            break
        place = max(empty, key=lambda place: abs(np.mean(runs[place]) - middle))
        lower = place if np.mean(runs[place]) < middle else place - 1
        runs[lower : lower + 2] = [runs[lower] + runs[lower + 1]]
    return np.repeat(np.arange(len(runs)), [len(run) for run in runs])
