"""One entry per method: what it estimates, and its ladder of models."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from mireport.models.parameters import Layout, Model, Role


class Step(NamedTuple):
    model: str
    hypothesis: str


@dataclass(frozen=True)
class Method:
    kinds: tuple[str, ...]  # of item parameters, the location first
    estimators: tuple[str, ...]
    steps: tuple[Step, ...]  # after the configural model
    joint: bool  # it fits all factors together, and can represent residual covariances and waves
    deciding: str  # the estimator that verdicts rest on

    @property
    def categorical(self) -> bool:
        return self.kinds[0] == "threshold"

    @property
    def models(self) -> tuple[str, ...]:
        return ("configural", *(step.model for step in self.steps))

    @property
    def item_hypotheses(self) -> tuple[str, str, str]:
        return "loadings", "thresholds" if self.categorical else "intercepts", "both"


_GRADED, _LINEAR = ("threshold", "loading"), ("intercept", "loading", "residual")
_CHANG = Step("metric", "loadings"), Step("scalar", "thresholds")
_FOUR = Step("metric", "loadings"), Step("scalar", "intercepts"), Step("strict", "residuals")

METHODS = {
    "ccfa": Method(_GRADED, ("WLSMV",), _CHANG, True, "WLSMV"),
    "ccfa-wu": Method(("threshold", *_LINEAR), ("WLSMV",), (Step("thresholds", "thresholds"), *_FOUR), True, "WLSMV"),
    "grm": Method(_GRADED, ("ML", "MLR"), _CHANG, False, "ML"),
    "grm-logit": Method(_GRADED, ("ML", "MLR"), _CHANG, False, "ML"),
    "lor": Method(_GRADED, ("ML",), (), False, "ML"),
    "linear": Method(_LINEAR, ("ML", "MLR"), _FOUR, True, "MLR"),
    "tobit": Method(_LINEAR, ("ML", "MLR"), _FOUR, False, "MLR"),
}


def hold(model: Model, loadings: Collection[int] = (), locations: Collection[int] = ()) -> Model:
    """Make these items' parameters equal. That frees their factors' variances and means in the focal groups."""
    layout = model.layout
    for kind, latent, items in (("loading", "variance", loadings), (layout.location, "mean", locations)):
        if len(items):
            factors = {layout.scale.factor_of[item] for item in items}
            model = model.assign(Role.EQUAL, kind, items).assign(Role.FOCAL, latent, factors)
    return model


@lru_cache(maxsize=256)
def ladder_models(layout: Layout, items: tuple[int, ...] | None = None) -> tuple[Model, ...]:
    """The configural model and each step's, constraining these items (by default all)."""
    items = tuple(range(len(layout.scale.items))) if items is None else items
    if layout.location == "threshold" and "intercept" in layout.kinds:
        return tuple(_wu_estabrook(layout, items))
    metric = hold(layout.configural, loadings=items)
    scalar = hold(metric, locations=items)
    strict = (scalar.assign(Role.EQUAL, "residual", items),) if "residual" in layout.kinds else ()
    return layout.configural, metric, scalar, *strict


def _wu_estabrook(layout: Layout, items: tuple[int, ...]) -> Iterable[Model]:
    """Each equality lifts the identification constraints that it makes needless (Wu & Estabrook, 2016).

    A binary item's threshold and loading can always be made equal by its intercept and residual variance, so it
    stays as it is until the intercepts are fixed. That keeps each model nested in the one before.
    """
    thresholds = np.bincount(layout.owner[layout.columns("threshold")], minlength=len(layout.scale.items))
    graded = [item for item in items if thresholds[item] > 1]
    yield (model := layout.configural)
    model = model.assign(Role.EQUAL, "threshold", graded).assign(Role.FOCAL, "intercept", graded)
    yield (model := model.assign(Role.FOCAL, "residual", graded))
    yield (model := hold(model, loadings=graded))
    model = hold(model, items, items).assign(Role.FIXED, "intercept", items)
    yield (model := model.assign(Role.FOCAL, "residual", items))
    yield model.assign(Role.FIXED, "residual", items)
