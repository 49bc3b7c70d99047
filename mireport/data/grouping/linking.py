"""Items that some groups were never asked: whether the rest still link the groups."""

from collections.abc import Iterator, Sequence

import numpy as np

from mireport.data.coding.answers import Item
from mireport.errors import Notice
from mireport.sample.responses import linked_groups
from mireport.spec.load import locate
from mireport.spec.pattern import FEWEST_ITEMS
from mireport.spec.phrases import counted, listing
from mireport.spec.schema import Spec


def unlinked(spec: Spec, name: str, labels: Sequence[str], items: Sequence[Item], asked: np.ndarray) -> Iterator[str]:
    """Why some groups cannot be compared. `asked` is (groups, items), with the reference first."""
    groups = np.array(labels, object)
    for factor in dict.fromkeys(item.factor for item in items):
        own = asked[:, [item.factor == factor for item in items]]
        where = f"{locate(spec, 'scale', 'factors', factor)}: by {name},"
        fix = "Choose groups with groups.include, or leave out the factor."
        if (apart := ~linked_groups(own)).any():
            yield (
                f"{where} no item of {factor} links {listing(groups[apart])} with {listing(groups[~apart])}, so "
                f"nothing puts them on one scale. {fix}"
            )
        elif (short := own.sum(axis=1) < min(FEWEST_ITEMS, own.shape[1])).any():
            counts = (f"{count} in {label}" for label, count in zip(groups[short], own.sum(axis=1)[short], strict=True))
            yield f"{where} {factor} has too few items that other groups answered too: {listing(counts)}. {fix}"


def unasked_notice(labels: Sequence[str], items: Sequence[Item], asked: np.ndarray) -> Iterator[Notice]:
    if asked.all():
        return
    groups, lacking = np.array(labels, object), np.flatnonzero(~asked.all(axis=0)).tolist()
    cases = listing((f"{items[item].name} in {listing(groups[~asked[:, item]], 4)}" for item in lacking), 6)
    message = (
        f"{counted(len(lacking), 'item has', 'items have')} no answers in some groups: {cases}. Each is tested among "
        "the groups that answered it. A total score needs all items, so groups that lack one have none."
    )
    yield Notice("item-not-asked", message, item=items[lacking[0]].name if len(lacking) == 1 else None, prominent=True)
