"""Item columns that repeat another column. No model has a solution with both."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations

import numpy as np

from mireport.data.coding.answers import Item
from mireport.data.coding.direction import Correlations
from mireport.errors import Notice
from mireport.spec.pattern import FEWEST_ITEMS
from mireport.spec.phrases import listing
from mireport.spec.schema import Spec

_EXACT, _NEAR = 0.995, 0.95  # correlations
_AGREEING = 0.9  # the share of people for whom a near copy is exact
_FEWEST_TELLING = 15  # answers that could have differed: two rare symptoms may coincide in a few people


def copied_items(
    spec: Spec, items: Sequence[Item], blocks: Sequence[Mapping[str, np.ndarray]]
) -> Iterator[tuple[int, Notice]]:
    """The places of the items to leave out, from each group's or wave's (people, items), block by block."""
    samples = {label: answers for waves in blocks for label, answers in waves.items()}
    alone = {label: Correlations.of(answers) for label, answers in samples.items()}
    pooled = Correlations.pooled(list(alone.values()))
    highest = np.max([np.abs(own.r) for own in alone.values()], axis=0)
    declared = set(map(frozenset, spec.scale.residual_covariances))
    left = set(range(len(items)))

    def kin(place: int) -> list[int]:
        return [other for other in left if other != place and items[other].factor == items[place].factor]

    for pair in np.argwhere(np.triu(highest >= _NEAR, 1)).tolist():
        if not left.issuperset(pair):
            continue
        # The original is an anchor, or else fits its own factor better, or else comes first.
        apart = items[pair[0]].factor != items[pair[1]].factor
        original, copy = sorted(
            pair,
            key=lambda place: (
                isinstance(spec.anchors, str) or items[place].name not in spec.anchors,
                -np.abs(pooled.r[place, kin(place)]).sum() / max(len(kin(place)), 1) if apart else 0,
            ),
        )
        r = pooled.r[original, copy]
        columns = {label: answers[:, pair] for label, answers in samples.items()}
        every = np.concatenate(list(columns.values()))
        spare = len(kin(copy)) >= FEWEST_ITEMS and frozenset(items[place].name for place in pair) not in declared
        near = spare and abs(r) >= _NEAR and _agreement(every, r) >= _AGREEING
        if (abs(r) >= _EXACT or near) and _telling(every) >= _FEWEST_TELLING:
            where = ""
        elif groups := _exact_in(columns, {label: own.r[original, copy] for label, own in alone.items()}):
            where, r = f" in {listing(groups)}", alone[groups[0]].r[original, copy]
        else:
            continue
        left.remove(copy)
        how = "duplicates" if abs(r) >= _EXACT else "nearly duplicates"
        mirrored = (r < 0) != (items[original].reversed != items[copy].reversed)
        message = f"{items[copy].name} {how} {items[original].name}{', reversed' if mirrored else ''}{where}"
        yield copy, _notice(f"{message}, as a copied column does.", items[copy])
    for waves in blocks:
        for earlier, wave in combinations(waves, 2):
            for place in sorted(left):
                both = _answered(np.column_stack([samples[earlier][:, place], samples[wave][:, place]]))
                if (both[:, 0] == both[:, 1]).all() and _telling(both) >= 2 * _FEWEST_TELLING:
                    left.remove(place)
                    same = "no pair's answers differ" if spec.pairs else "nobody's answer changed"
                    message = f"{items[place].name} in {wave} duplicates {earlier}: {same}."
                    yield place, _notice(message, items[place])


def _exact_in(columns: Mapping[str, np.ndarray], r: Mapping[str, float]) -> list[str]:
    """The groups in which the two are the same, where the other groups show that they should often differ."""
    exact = [label for label in columns if abs(r[label]) >= _EXACT and _telling(columns[label]) >= _FEWEST_TELLING]
    others = [own for label, own in columns.items() if label not in exact]
    if not exact or not others:
        return []
    differing = 1 - _agreement(np.concatenate(others), r[exact[0]])
    return [label for label in exact if differing * _telling(columns[label]) >= _FEWEST_TELLING / 2]


def _answered(pair: np.ndarray) -> np.ndarray:
    return np.asarray(pair[~np.isnan(pair).any(axis=1)])


def _commonest(values: np.ndarray) -> int:
    return int(np.unique(values, return_counts=True)[1].max(initial=0))


def _agreement(pair: np.ndarray, r: float) -> float:
    """The share of people whose two answers are the same, but for a shift or a reversal."""
    both = _answered(pair)
    return _commonest(both[:, 0] - np.sign(r) * both[:, 1]) / len(both) if len(both) else 1


def _telling(pair: np.ndarray) -> int:
    """The people who did not give the commonest answer."""
    both = _answered(pair)
    return len(both) - _commonest(both[:, 0])


def _notice(message: str, item: Item) -> Notice:
    return Notice("item-copied", message, item=item.name, prominent=True)
