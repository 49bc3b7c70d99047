"""The factor that each item is reported under."""

from collections.abc import Mapping, Sequence

import numpy as np

from mireport.data.coding.direction import Correlations


def choose_homes(possible: Mapping[str, Sequence[str]], answers: np.ndarray) -> dict[str, str]:
    """A shared item goes to the factor with whose own items it correlates most. `answers` is (rows, those items).

    A factor that would be left with one item takes its closest shared item first.
    """
    homes = {item: factors[0] for item, factors in possible.items() if len(factors) == 1}
    if len(homes) == len(possible):
        return homes
    correlations = dict(zip(possible, np.abs(Correlations.of(answers).r), strict=True))
    own = {factor: [homes.get(item) == factor for item in possible] for factor in homes.values()}
    choices = sorted(
        (sum(own[factor]) > 1, -correlations[item][own[factor]].mean(), item, factor)
        for item, factors in possible.items()
        if item not in homes
        for factor in factors
    )
    for has_two, _, item, factor in choices:
        if has_two or [*homes.values()].count(factor) < 2:
            homes.setdefault(item, factor)
    return {item: homes.get(item, factors[0]) for item, factors in possible.items()}
