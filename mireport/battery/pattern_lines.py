"""The lines of `implied.py` for a trait whose items load on further factors, or on factors under it.

Whatever else moves an item's mean is taken as part of its location, and so counts as its bias: the mean of an
orthogonal factor, and for a second-order trait the intercepts of the factors under it.
"""

import numpy as np

from mireport.battery.implied import ItemLines, threshold_weights
from mireport.models.derived import Cells, Derived
from mireport.models.estimators import Estimator
from mireport.models.fitting import Solution
from mireport.sample.responses import Scale


def implying_items(scale: Scale, trait: int) -> tuple[int, ...]:
    """Its members, but for any that a correlated factor moves too: those imply no single difference."""
    own = scale.lower(trait) or (trait,)
    moved = {item for item, factor in scale.cross_loadings if factor not in own and scale.may_correlate[trait, factor]}
    return tuple(item for item in scale.members(trait) if item not in moved)


def pattern_lines(estimator: Estimator, solution: Solution, trait: int) -> ItemLines:
    layout, theta = solution.model.layout, solution.theta
    items, cells = list(implying_items(layout.scale, trait)), Cells.of(layout, theta)
    response_sds = np.sqrt(cells.variances[:, items])
    # A cell can end at the mirror image of its trait.
    keyed = cells.effects[:, items, trait] / response_sds @ layout.scale.signs_on(trait)[items]
    signs = np.copysign(1, keyed)[:, None]

    centred, weights = [], np.zeros((len(layout.lagged), len(items)))  # of each column in each item's location
    for place, item in enumerate(items if "threshold" in layout.slots else ()):
        centred.append(layout.by_group(theta, "threshold", [item]) - cells.means[:, [item]])
        standardised = np.mean(centred[place] / response_sds[:, [place]], axis=0)
        weights[layout.columns("threshold", [item]), place] = threshold_weights(standardised)

    def lines(thetas: np.ndarray) -> np.ndarray:
        """(..., cells, items x location / loading)."""
        at, by_column = Cells.of(layout, thetas), thetas.reshape(*thetas.shape[:-2], -1)[..., layout.positions]
        loadings = at.effects[..., items, trait] * signs * np.sqrt(at.latent_variances[..., [trait]])
        return np.stack([at.means[..., items] - by_column @ weights, loadings], axis=-1).reshape(
            *at.means.shape[:-1], -1
        )

    derived, shape = Derived(estimator, solution, lines), (layout.groups, len(items), 2)
    covariance = derived.covariance_at(np.arange(derived.values.size)).reshape(shape * 2).transpose(0, 3, 1, 4, 2, 5)
    locations, loadings = np.moveaxis(derived.values.reshape(shape), -1, 0)
    return ItemLines(locations, loadings, covariance, response_sds, tuple(centred)).from_model(
        estimator, solution, items
    )
