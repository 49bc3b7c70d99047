"""The equalities that make a ladder's models, and which items they leave testable."""

from collections.abc import Callable, Collection, Sequence
from functools import lru_cache

import numpy as np

from mireport.models.parameters import SECOND_ORDER_KIND, Layout, Model, Role, marked
from mireport.sample.responses import linked_groups

Restrictions = Callable[[Layout, tuple[int, ...]], tuple[Model, ...]]


def hold(model: Model, loadings: Collection[int] = (), locations: Collection[int] = ()) -> Model:
    """Make these items' parameters equal. In the focal groups, that frees the scales of the factors they link."""
    layout = model.layout
    if len(loadings):
        factors = {factor for item, factor in layout.scale.loadings if item in loadings}
        model = model.assign(Role.EQUAL, "loading", loadings).assign(Role.FOCAL, "variance", factors)
    if len(locations):
        factors = {factor for item, factor in layout.scale.loadings if item in locations}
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


def testable(factor_of: Sequence[int], held: Sequence[int], asked: np.ndarray | None = None) -> np.ndarray:
    """Per item. Other held items of its factor have to link the groups, which were `asked` (groups, items)."""
    is_held = marked(held, len(factor_of))
    if asked is None or asked.all():
        return np.bincount(factor_of, is_held)[list(factor_of)] > is_held
    others = np.equal.outer(factor_of, factor_of) & is_held & ~np.eye(len(is_held), dtype=bool)
    return np.array([linked_groups(asked[:, linking]).all() for linking in others])


def held_alone(factor_of: Sequence[int], held: Sequence[int], asked: np.ndarray | None = None) -> np.ndarray:
    """Per item. One that alone links some groups' scales has nothing to test."""
    return marked(held, len(factor_of)) & ~testable(factor_of, held, asked)
