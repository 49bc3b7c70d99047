"""The scale's factors and loadings, over the items that one grouping can use."""

from collections.abc import Sequence

from mireport.data.coding.answers import Item
from mireport.sample.responses import Scale
from mireport.spec.schema import ScaleSettings


def loading_pattern(declared: ScaleSettings, items: Sequence[Item]) -> Scale:
    names, homes = tuple(item.name for item in items), [item.factor for item in items]
    factors = tuple(factor for factor in declared.factors if factor in homes)
    side_factors = tuple(factor for factor in declared.factors if factor not in homes)
    place = {name: place for place, name in enumerate((*factors, *declared.second_order, *side_factors))}
    return Scale(
        items=names,
        factors=factors,
        factor_of=tuple(place[home] for home in homes),
        cross_loadings=tuple(
            (item, place[factor])
            for factor, listed in declared.factors.items()
            for item, name in enumerate(names)
            if name in listed and factor != homes[item]
        ),
        second_order=tuple((name, tuple(place[one] for one in own)) for name, own in declared.second_order.items()),
        side_factors=side_factors,
        orthogonal=frozenset(place[factor] for factor in declared.orthogonal),
    )
