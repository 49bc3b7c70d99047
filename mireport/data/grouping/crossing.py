"""Groups that are the combinations of several columns' groups."""

from collections.abc import Sequence
from itertools import product
from math import prod

import numpy as np

from mireport.data.grouping.membership import NO_GROUP, NOT_ASKED_FOR, Membership
from mireport.data.reading.cells import key
from mireport.errors import InputError
from mireport.spec import limits
from mireport.spec.schema import CROSSED_BY

_TYPED_AS = CROSSED_BY, " x ", " * ", ", "  # few keyboards have the sign


def cross(parts: Sequence[Membership], where: str) -> Membership:
    """Every combination is a group, so that an empty one is left out by its name."""
    shape = [len(part.labels) for part in parts]
    if prod(shape) > 2 * limits.GROUPS:
        raise InputError(
            f"{where}: these columns make {' × '.join(map(str, shape))} combinations, and the limit is "
            f"{limits.GROUPS} groups. Join values with `labels`, or band a number with `breaks`."
        )
    levels = np.array([part.of_row for part in parts])
    of_row = np.ravel_multi_index(tuple(np.maximum(levels, 0)), np.maximum(shape, 1))
    of_row = np.where((levels == NOT_ASKED_FOR).any(axis=0), NOT_ASKED_FOR, of_row)
    labels = [CROSSED_BY.join(names) for names in product(*(part.labels for part in parts))]
    names = ([{key(label), *own} for label, own in zip(part.labels, part.aliases, strict=True)] for part in parts)
    return Membership(
        labels=tuple(labels),
        of_row=np.where((levels == NO_GROUP).any(axis=0), NO_GROUP, of_row),
        written=tuple((label,) for label in labels),
        aliases=tuple(
            frozenset(key(sign.join(typed)) for typed in product(*cell) for sign in _TYPED_AS)
            for cell in product(*names)
        ),
        notices=tuple(notice for part in parts for notice in part.notices),
        withheld=tuple(line for part in parts for line in part.withheld),
    )
