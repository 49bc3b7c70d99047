"""The loading pattern that a spec declares: which factor each item can be reported under, and plain mistakes."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from mireport.spec.fields import Mistake
from mireport.spec.phrases import counted, listing, quoted, suggestion

if TYPE_CHECKING:
    from mireport.spec.schema import ScaleSettings

FEWEST_ITEMS = 3  # of a factor that no other helps to identify


def possible_homes(scale: "ScaleSettings") -> dict[str, list[str]]:
    """By item, the factors that it can be reported under. Where there are several, the answers choose.

    That is a correlated factor with items of its own. An item that has none goes to its largest factor.
    """
    correlated = [factor for factor in scale.factors if factor not in scale.orthogonal]
    if len(correlated) == 1 and any({*scale.factors[correlated[0]]} < {*items} for items in scale.factors.values()):
        correlated = []  # a lone one is as uncorrelated as the rest

    def largest(factors: list[str]) -> list[str]:
        return [max(factors, key=lambda factor: (len(scale.factors[factor]), factor))]

    on: dict[str, list[str]] = {}
    for factor, items in scale.factors.items():
        for item in dict.fromkeys(items):
            on.setdefault(item, []).append(factor)
    pools = {item: [one for one in factors if one in correlated] or largest(factors) for item, factors in on.items()}
    with_own = {pool[0] for pool in pools.values() if len(pool) == 1}
    return {item: [factor for factor in pool if factor in with_own] or largest(pool) for item, pool in pools.items()}


def pattern_mistakes(scale: "ScaleSettings") -> Iterator[Mistake]:
    yield from _factors(scale)
    yield from _second_order(scale)
    for place, factor in enumerate(scale.orthogonal):
        if factor not in scale.factors | scale.second_order:
            hint = suggestion(factor, scale.factors, "factors")
            yield ("scale", "orthogonal", place), f"{quoted(factor)} is not a factor in scale.factors. {hint}"
    yield from _cutoffs(scale)


def _factors(scale: "ScaleSettings") -> Iterator[Mistake]:
    homes = possible_homes(scale)
    correlated = [factor for factor in scale.factors if factor not in scale.orthogonal]
    for factor, items in scale.factors.items():
        keys, own = ("scale", "factors", factor), [item for item in items if factor in homes[item]]
        if lower := [item for item in items if item != factor and item in scale.factors]:
            message = f"{quoted(factor)} lists other factors ({listing(lower)})."
            yield keys, f"{message} A second-order factor goes under scale.second_order."
        elif len(items) < FEWEST_ITEMS - (factor in correlated and len(correlated) > 1):
            message = f"The factor {quoted(factor)} has {counted(len(items), 'item')} and needs at least three"
            message += ", or two if it correlates with another factor." if len(scale.factors) > 1 else "."
            pair = len(items) == 2 and not own
            fix = "List this pair in scale.residual_covariances." if pair else "List them as [item1, item2, item3]."
            yield keys, f"{message} {fix}"
        elif len(own) == 1 < len(set(items)):
            message = f"{quoted(own[0])} is the only item that {factor} does not share with another factor."
            yield keys, f"{message} Put it on another factor too, or give {factor} a second item of its own."
        for place, item in enumerate(items):
            if item in items[:place]:
                yield (*keys, place), f"{quoted(item)} is listed twice. Remove one."


def _second_order(scale: "ScaleSettings") -> Iterator[Mistake]:
    above: dict[str, str] = {}
    reported = {factor for homes in possible_homes(scale).values() for factor in homes}
    for higher, factors in scale.second_order.items():
        keys = ("scale", "second_order", higher)
        if higher in scale.factors:
            yield keys, f"{quoted(higher)} is a factor in scale.factors too. Remove one, or give it another name."
        if len(factors) < 2:
            yield keys, f"{quoted(higher)} has {counted(len(factors), 'factor')} under it. It needs three, or else two."
        for place, factor in enumerate(factors):
            if factor not in scale.factors:
                message = f"is not a factor in scale.factors. {suggestion(factor, scale.factors, 'factors')}"
            elif factor in above:
                message = f"is already under {above[factor]}. A factor can be under one second-order factor."
            elif factor in scale.orthogonal:
                message = f"is in scale.orthogonal, so it cannot be under {higher}. Remove it from one of them."
            elif factor not in reported:
                message = f"has no item of its own, so it cannot be under {higher}."
            else:
                above[factor] = higher
                continue
            yield (*keys, place), f"{quoted(factor)} {message}"


def _cutoffs(scale: "ScaleSettings") -> Iterator[Mistake]:
    homes = possible_homes(scale)
    for factor in scale.cutoff:
        keys, parts = ("scale", "cutoff", factor), scale.second_order.get(factor, [factor])
        if factor not in scale.factors | scale.second_order:
            hint = suggestion(factor, scale.factors | scale.second_order, "factors")
            yield keys, f"{quoted(factor)} is not a factor in scale.factors. {hint}"
        elif shared := [item for item in scale.items_of(factor) if not {*homes[item]} <= {*parts}]:
            message = f"{factor} shares {listing(shared, 6)} with another factor, so it has no total of its own here."
            yield keys, f"{message} Give its cutoff in a spec without that factor."
