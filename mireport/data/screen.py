"""Notices about hard data that can be seen without a model."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from mireport.data.coding.answers import Item
from mireport.data.coding.direction import Correlations
from mireport.data.describe import category_counts
from mireport.data.reading.cells import as_text
from mireport.errors import Notice
from mireport.sample.responses import Responses
from mireport.spec.pattern import FEWEST_ITEMS
from mireport.spec.phrases import listing

_THIN = 5  # fewer people than this in a group's category
_VERY_SMALL, _SMALL = 100, 200  # 200 is the smaller group size that Koziol and Bovaird (2018) studied
_FEW_PAIRS = 10


def screen(
    responses: Responses, items: Sequence[Item], pooled: Correlations, alone: Sequence[Correlations]
) -> Iterator[Notice]:
    yield from _directions(responses, items, pooled, alone)
    yield from _turned_factors(responses)
    yield from _near_duplicates(responses, pooled)
    yield from _coverage(responses, alone)
    if responses.scale.ordinal:
        for place, item in enumerate(items):
            yield from _categories(responses, place, item)
        yield from _binary(responses)
    yield from _short_factors(responses)
    yield from _small_groups(responses)


def _directions(
    responses: Responses, items: Sequence[Item], pooled: Correlations, alone: Sequence[Correlations]
) -> Iterator[Notice]:
    scale = responses.scale
    for place, factor in enumerate(scale.factors):
        members = scale.members(place)
        signs = scale.signs[list(members)]
        rest, certainty = pooled.with_rest(members, signs)
        by_group = np.array([group.with_rest(members, signs)[1] for group in alone])
        for order, member in enumerate(members):
            name, r = scale.items[member], _correlation(rest[order])
            along, against = by_group[:, order] * signs[order] > 3, by_group[:, order] * signs[order] < -3
            if along.any() and against.any():
                groups = np.array(responses.groups, object)
                message = (
                    f"{name} runs one way in {listing(groups[along])} and the other way in {listing(groups[against])}. "
                    "It was analysed as it is. Check whether it was coded or translated in reverse for some."
                )
                yield Notice("direction-differs", message, item=name, prominent=True)
            elif member in scale.turned:
                fix = (
                    "It is in scale.reverse: if the file has it reversed already, take it out."
                    if items[member].reversed
                    else "If it is negatively keyed, add it to scale.reverse."
                )
                message = (
                    f"{name} runs against the other items of {factor} (r = {r} with their sum). It keeps a negative "
                    f"loading, and is turned for sums, reliability and total-score effects. {fix}"
                )
                yield Notice("item-turned", message, item=name, prominent=True)
            elif certainty[order] <= 2 and rest[order] < 0.15:
                message = f"{name} is hardly related to the other items of {factor} (r = {r} with their sum)."
                yield Notice(
                    "item-unrelated", f"{message} It was kept. Check that it belongs here.", item=name, prominent=True
                )


def _turned_factors(responses: Responses) -> Iterator[Notice]:
    scale = responses.scale
    for name, lower in scale.second_order:
        if against := [scale.factors[factor] for factor in lower if factor in scale.turned_factors]:
            along = [scale.factors[factor] for factor in lower if factor not in scale.turned_factors]
            message = (
                f"A high {name} means a high {listing(along)} and a low {listing(against)}, whose items are turned "
                f"for the total score of {name}, its reliability and its effects."
            )
            yield Notice("factor-turned", message, prominent=True)


def _near_duplicates(responses: Responses, pooled: Correlations) -> Iterator[Notice]:
    names = responses.scale.items
    for first, second in zip(
        *np.nonzero(np.triu((np.abs(pooled.r) >= 0.9) & (pooled.pairs >= _FEW_PAIRS), 1)), strict=True
    ):
        same = sum(int((answers[:, first] == answers[:, second]).sum()) for answers in responses.answers)
        share = same / pooled.pairs[first, second]
        if abs(pooled.r[first, second]) >= 0.95 or share >= 0.9:
            alike = f", with the same answer from {share:.0%} of people" if share > 0.5 else ""
            message = (
                f"{names[first]} and {names[second]} are near-duplicates (r = {_correlation(pooled.r[first, second])}"
                f"{alike}). Both were kept, and may dominate their factor or spoil the fit. Leave one out, or list the "
                "pair in scale.residual_covariances."
            )
            yield Notice("near-duplicate", message, item=names[first], prominent=True)


def _coverage(responses: Responses, alone: Sequence[Correlations]) -> Iterator[Notice]:
    names = responses.scale.items
    for group, size, own, asked in zip(responses.groups, responses.sizes, alone, responses.asked, strict=True):
        few = np.triu(own.pairs < min(_FEW_PAIRS, size / 2), 1) & np.outer(asked, asked)
        if few.any():
            pairs = [
                f"{names[a]} with {names[b]} ({own.pairs[a, b]:.0f})" for a, b in zip(*np.nonzero(few), strict=True)
            ]
            message = f"In {group}, few or no people answered both items of these pairs: {listing(pairs, 6)}."
            by_chance = bool(own.pairs[few].any())  # booklets keep items apart by design
            yield Notice(
                "few-pairs", f"{message} Their correlations are barely known.", group=group, prominent=by_chance
            )
    present = [wave.answering for wave in responses.people] if responses.paired else []
    for waves in responses.by_block(range(len(present))):
        for first, second in combinations(waves, 2):
            if (both := int((present[first] & present[second]).sum())) < _FEW_PAIRS:
                who = "pairs" if responses.partners else "people"
                message = f"Only {both} {who} answered in both {responses.groups[first]} and {responses.groups[second]}"
                yield Notice("few-pairs", f"{message}. The link between the two is barely known.", prominent=True)


def _categories(responses: Responses, place: int, item: Item) -> Iterator[Notice]:
    values, category_of = responses.categories.values[place], responses.categories.category_of[place]
    asked = responses.asked[:, place]
    counts, groups = category_counts(responses, place)[asked], np.array(responses.groups, object)[asked]
    names = np.array([item.labels.get(value) or item.written.get(value) or as_text(value) for value in values], object)
    runs = [category_of == category for category in range(category_of[-1] + 1)]
    coded = " (answers as in the file, before the reverse key)" if item.reversed else ""
    if len(runs) < len(values):
        unused = counts == 0
        nobody = [
            f"nobody in {listing(groups[unused[:, at]], 4, 'or')} chose {names[at]}"
            for at in np.flatnonzero(unused.any(axis=0))
        ]
        merged = "; ".join(listing(names[run]) for run in runs if run.sum() > 1)
        message = (
            f"On {item.name}, {'; '.join(nobody)}{coded}. For the ordinal methods these answers were "
            f"merged in all {responses.unit}s: {merged}. That leaves {len(runs)} categories."
        )
        yield Notice(
            "categories-merged",
            message,
            group=_sole(groups[unused.any(axis=1)]),
            item=item.name,
            prominent=2 * len(runs) <= len(values),
        )
    totals = np.array([counts[:, run].sum(axis=1) for run in runs])
    if (thin := totals < _THIN).any():
        cells = (
            f"{'/'.join(names[runs[run]])} in {groups[at]} ({totals[run, at]})"
            for run, at in zip(*np.nonzero(thin), strict=True)
        )
        message = f"On {item.name}, few people chose {listing(cells, 6)}{coded}. "
        message += "Thin categories are kept; their thresholds are imprecise."
        yield Notice("thin-category", message, group=_sole(groups[thin.any(axis=0)]), item=item.name)


def _binary(responses: Responses) -> Iterator[Notice]:
    binary = [
        item for item, count in zip(responses.scale.items, responses.categories.counts, strict=True) if count == 2
    ]
    if binary:
        every = len(binary) == len(responses.scale.items)
        subject = "All items are" if every else f"{listing(binary)} {'are' if len(binary) > 1 else 'is'}"
        message = (
            f"{subject} binary. With one "
            "threshold, an item's loading, threshold and residual variance cannot all be tested: ccfa holds residual "
            "variances equal, and ccfa-wu has no separate test of such an item's thresholds or loading."
        )
        yield Notice("binary-items", message, item=_sole(binary), prominent=every)


def _short_factors(responses: Responses) -> Iterator[Notice]:
    scale = responses.scale
    short = [factor for place, factor in enumerate(scale.factors) if len(scale.members(place)) == FEWEST_ITEMS]
    if short and len(scale.factors) == 1 and not responses.paired:
        message = (
            f"{short[0]} has three items, so its configural model is saturated (0 degrees of freedom) and its fit "
            "cannot be judged. The later steps can still be tested."
        )
        yield Notice("three-items", message, prominent=True)
    elif short:
        message = (
            f"{listing(short)} {'have' if len(short) > 1 else 'has'} three items. Alone such a factor is saturated, so "
            "its fit is judged only through the rest of the model, and one biased item is hard to single out."
        )
        yield Notice("three-items", message)
    if pairs := [factor for place, factor in enumerate(scale.factors) if len(scale.members(place)) < FEWEST_ITEMS]:
        message = (
            f"{listing(pairs)} {'have' if len(pairs) > 1 else 'has'} two items. Such a factor is identified only by "
            "its correlations with the others, and if its items disagree, the data cannot tell which one is biased."
        )
        yield Notice("two-items", message, prominent=True)


def _small_groups(responses: Responses) -> Iterator[Notice]:
    sizes = dict(zip(responses.groups, responses.sizes.tolist(), strict=True))
    for low, high, consequence in (
        (0, _VERY_SMALL, "Estimates are unstable at this size, and a test that finds nothing says little."),
        (_VERY_SMALL, _SMALL, "Small violations are likely to be missed at this size."),
    ):
        if small := [group for group, size in sizes.items() if low <= size < high]:
            names = listing(f"{group} ({sizes[group]})" for group in small)
            yield Notice(
                "small-group",
                f"Fewer than {high} people: {names}. {consequence}",
                group=_sole(small),
                prominent=not low,
            )


def _correlation(r: float) -> str:
    return f"{round(r, 2) + 0.0:.2f}".replace("0.", ".").replace("-", "−")


def _sole(names: Sequence[str] | np.ndarray) -> str | None:
    return names[0] if len(names) == 1 else None
