"""The equalities that make a ladder's models, and which items they leave testable."""

from collections.abc import Collection, Sequence
from functools import lru_cache

import numpy as np

from mireport.models.parameters import Layout, Model, Role, marked


def hold(model: Model, loadings: Collection[int] = (), locations: Collection[int] = ()) -> Model:
    """Make these items' parameters equal. In the focal groups, that frees the scales of the factors they load on."""
    layout = model.layout
    for kind, latent, items in (("loading", "variance", loadings), (layout.location, "mean", locations)):
        if len(items):
            factors = {factor for item, factor in layout.scale.loadings if item in items}
            model = model.assign(Role.EQUAL, kind, items).assign(Role.FOCAL, latent, factors)
    return model


@lru_cache(maxsize=256)
def loadings_first(layout: Layout, items: tuple[int, ...]) -> tuple[Model, ...]:
    """Configural, metric, scalar and, where residual variances are parameters, strict: all in these items."""
    metric = hold(layout.configural, loadings=items)
    scalar = hold(metric, locations=items)
    strict = (scalar.assign(Role.EQUAL, "residual", items),) if "residual" in layout.kinds else ()
    return layout.configural, metric, scalar, *strict


@lru_cache(maxsize=256)
def thresholds_first(layout: Layout, items: tuple[int, ...]) -> tuple[Model, ...]:
    """Each equality lifts the identification constraints that it makes needless (Wu & Estabrook, 2016).

    A binary item's threshold and loading can always be made equal by its intercept and residual variance, so it
    stays as it is until the intercepts are fixed. That keeps each model nested in the one before.
    """
    counts = np.bincount(layout.owner[layout.columns("threshold")], minlength=len(layout.scale.items))
    graded = [item for item in items if counts[item] > 1]
    thresholds = layout.configural.assign(Role.EQUAL, "threshold", graded)
    thresholds = thresholds.assign(Role.FOCAL, "intercept", graded).assign(Role.FOCAL, "residual", graded)
    metric = hold(thresholds, loadings=graded)
    scalar = hold(metric, items, items).assign(Role.FIXED, "intercept", items).assign(Role.FOCAL, "residual", items)
    return layout.configural, thresholds, metric, scalar, scalar.assign(Role.FIXED, "residual", items)


def testable(factor_of: Sequence[int], held: Sequence[int]) -> np.ndarray:
    """Per item. It needs another item of its factor to be held equal."""
    is_held = marked(held, len(factor_of))
    return np.bincount(factor_of, is_held)[list(factor_of)] > is_held


def held_alone(factor_of: Sequence[int], held: Sequence[int]) -> np.ndarray:
    """Per item. A factor's only held item links the scales, and has nothing to test."""
    return marked(held, len(factor_of)) & ~testable(factor_of, held)
