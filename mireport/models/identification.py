"""What a loading pattern determines. Ranks are taken at arbitrary values, so they hold for almost all others."""

from collections import Counter
from functools import lru_cache

import numpy as np

from mireport.models.parameters import LINEAR_KINDS, SECOND_ORDER_KIND, Layout
from mireport.models.structure import Structure
from mireport.sample.responses import Scale

_ZERO = 1e-7


def unidentified_factors(scale: Scale) -> list[int]:
    """The latents with a loading that one group's covariances leave open; those with the most of them first."""
    layout, rng = Layout(scale, 1, False, LINEAR_KINDS, ()), np.random.default_rng(0)
    theta = rng.uniform(0.4, 1, layout.size)
    theta[layout.slots["factor_covariance"]] -= 0.3
    free = np.flatnonzero(layout.configural.untied[0])
    free = free[free >= layout.slots["intercept"].stop]
    _, a, b = Structure(layout, theta).derivatives()[..., free]
    # The products of the derivatives ab' + ba', which have the Jacobian's null space.
    values, vectors = np.linalg.eigh((a.T @ a) * (b.T @ b) + (a.T @ b) * (b.T @ a))
    undetermined = np.zeros(layout.size, bool)
    undetermined[free] = np.square(vectors[:, values < _ZERO**2 * 100 * values[-1]]).sum(axis=1) > _ZERO

    owners = np.append(layout.loading_factor, layout.path_higher)
    shares = np.bincount(owners, undetermined[layout.slope_slots]) / np.bincount(owners)
    if SECOND_ORDER_KIND in layout.slots:  # a lower factor's unit moves with its loading on the higher one
        shares[[lower for lower, higher in scale.paths if shares[higher]]] = 0
    if undetermined.any() and not shares.any():
        return sorted({scale.factor_of[item] for pair in scale.covariances for item in pair})
    return sorted(np.flatnonzero(shares).tolist(), key=lambda factor: (-shares[factor], factor < len(scale.traits)))


@lru_cache(maxsize=1024)
def linked_factors(scale: Scale, held: tuple[int, ...]) -> tuple[int, ...]:
    """Those whose means these items' equal locations determine. Where some must be left out, the items' own stay."""
    own = sorted({scale.factor_of[item] for item in held})
    linked, rows = list[int](), _generic_loadings(scale)[list(held)]
    for factor in dict.fromkeys(own + [factor for item, factor in scale.cross_loadings if item in held]):
        if not scale.cross_loadings or np.linalg.matrix_rank(rows[:, [*linked, factor]], _ZERO) > len(linked):
            linked.append(factor)
    return tuple(linked)


@lru_cache(maxsize=1024)
def testable_items(scale: Scale, held: tuple[int, ...]) -> tuple[int, ...]:
    """Those whose location the other held items imply."""
    if not scale.cross_loadings:
        counts = Counter(scale.factor_of[item] for item in held)
        return tuple(item for item, factor in enumerate(scale.factor_of) if counts[factor] > (item in held))
    loadings = _generic_loadings(scale)
    inverse = np.linalg.pinv(loadings[list(held)], _ZERO)
    weights = loadings @ inverse  # (items, held): the held items' shares in each item's row
    testable = np.abs(weights @ loadings[list(held)] - loadings).max(axis=1) < _ZERO
    testable[list(held)] = weights[list(held)].diagonal() < 1 - _ZERO
    return tuple(np.flatnonzero(testable).tolist())


@lru_cache(maxsize=128)
def tested_together(scale: Scale, factor: int) -> tuple[int, ...]:
    """The factors whose items this factor's steps hold equal: itself, or those under it, and any that these need.

    A factor's only item on another factor would pass any test, since that factor's mean would absorb its bias.
    """
    sets = [{one} for one in range(len(scale.factors))]
    for one in range(len(scale.factors)):
        members = scale.members(one)
        for item in set(members) - set(testable_items(scale, members)):
            others = {on for own, on in scale.cross_loadings if own == item}
            joined = {one, *(scale.factor_of[own] for own, on in scale.loadings if on in others)}
            joined = set().union(*(sets[each] for each in joined))
            sets = [joined if each in joined else old for each, old in enumerate(sets)]
    own = [one for one in scale.lower(factor) or (factor,) if one < len(sets)]
    return tuple(sorted(set().union(*(sets[one] for one in own))))


def tested_items(scale: Scale, factor: int) -> tuple[int, ...]:
    return tuple(item for item, own in enumerate(scale.factor_of) if own in tested_together(scale, factor))


@lru_cache(maxsize=128)
def _generic_loadings(scale: Scale) -> np.ndarray:
    """(items, latents)."""
    loadings = np.zeros((len(scale.items), len(scale.latents)))
    loadings[*np.transpose(scale.loadings)] = np.random.default_rng(0).uniform(0.2, 1, len(scale.loadings))
    return loadings
