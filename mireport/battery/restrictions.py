"""The equalities that make a ladder's models, and which items they leave testable."""

from collections.abc import Callable, Collection, Sequence
from functools import lru_cache

import numpy as np

from mireport.models.identification import linked_factors, testable_items
from mireport.models.parameters import SECOND_ORDER_KIND, Layout, Model, Role, marked
from mireport.sample.responses import Scale, linked_groups

Restrictions = Callable[[Layout, tuple[int, ...]], tuple[Model, ...]]


def hold(model: Model, loadings: Collection[int] = (), locations: Collection[int] = ()) -> Model:
    """Make these items' parameters equal. In the focal groups, that frees the scales of the factors they link."""
    layout = model.layout
    if len(loadings):
        factors = {factor for item, factor in layout.scale.loadings if item in loadings}
        model = model.assign(Role.EQUAL, "loading", loadings).assign(Role.FOCAL, "variance", factors)
    if len(locations):
        factors = set(linked_factors(layout.scale, tuple(locations)))
        model = model.assign(Role.EQUAL, layout.location, locations).assign(Role.FOCAL, "mean", factors)
    return model


def hold_paths(model: Model, higher: Collection[int]) -> Model:
    """Make the loadings on these second-order factors equal, which frees their variances."""
    lower = [factor for one in higher for factor in model.layout.scale.lower(one)]
    return model.assign(Role.EQUAL, SECOND_ORDER_KIND, lower).assign(Role.FOCAL, "variance", higher)


def hold_factor_intercepts(model: Model, higher: Collection[int]) -> Model:
    """The factors under these differ in their means only as far as these do."""
    lower = [factor for one in higher for factor in model.layout.scale.lower(one)]
    return model.assign(Role.FIXED, "mean", lower).assign(Role.FOCAL, "mean", higher)


def second_order(restrictions: Restrictions, metric: int, layout: Layout, items: tuple[int, ...]) -> tuple[Model, ...]:
    """A method's models up to its `metric`-th and the scalar one after it, each followed by its second-order step."""
    scale, models = layout.scale, restrictions(layout, items)
    higher = [factor for factor in scale.higher if set(scale.members(factor)) <= set(items)]
    scalar = hold_paths(models[metric + 1], higher)
    return *models[: metric + 1], hold_paths(models[metric], higher), scalar, hold_factor_intercepts(scalar, higher)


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


def testable(scale: Scale, held: Sequence[int], asked: np.ndarray | None = None) -> np.ndarray:
    """Per item. Other held items have to link its factors in the groups, which were `asked` (groups, items)."""
    found = marked(testable_items(scale, tuple(held)), len(scale.items))
    if asked is None or asked.all():
        return found
    for item, factor in scale.loadings:
        others = [other for other in scale.indicators(factor) if other in held and other != item]
        found[item] &= linked_groups(asked[:, others]).all()
    return found


def held_alone(scale: Scale, held: Sequence[int], asked: np.ndarray | None = None) -> np.ndarray:
    """Per item. One that alone links some groups' scales has nothing to test."""
    return marked(held, len(scale.items)) & ~testable(scale, held, asked)
