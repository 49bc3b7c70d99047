"""The groups' configural estimates, checked and put into common units."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike


@dataclass(frozen=True)
class Estimates:
    """Divided by their items' units. `covariance` is each group's, of its loadings and then its locations."""

    loadings: np.ndarray  # (groups, items)
    locations: np.ndarray  # (groups, locations), item by item
    item_of: np.ndarray  # per location
    covariance: np.ndarray
    shares: np.ndarray  # of the people, per group
    units: np.ndarray
    # (groups, estimates, groups, estimates): all of the covariance, if clusters span the groups
    whole_covariance: np.ndarray | None = None
    df: np.ndarray | float = np.inf  # (groups,): of each one's covariance

    @cached_property
    def membership(self) -> np.ndarray:
        """(locations, items): 1 where the location is the item's."""
        return np.eye(len(self.units))[self.item_of]

    @cached_property
    def averaging(self) -> np.ndarray:
        """Takes locations to their items' means."""
        return self.membership / np.bincount(self.item_of)

    @property
    def intercepts(self) -> np.ndarray:
        return self.locations @ self.averaging


def in_item_units(
    loadings: ArrayLike,
    locations: Sequence[ArrayLike],
    sizes: ArrayLike,
    covariance: ArrayLike,
    units: ArrayLike | None,
    df: np.ndarray | float = np.inf,
) -> Estimates:
    """The arguments are those of `align`."""
    slopes, counts, sampling = (np.asarray(values, dtype=float) for values in (loadings, sizes, covariance))
    whole = sampling if sampling.ndim == 4 else None
    sampling = sampling if whole is None else np.einsum("gagb->gab", whole)
    per_item = [np.asarray(values, dtype=float) for values in locations]
    if slopes.ndim != 2 or min(slopes.shape) < 2:
        raise ValueError("alignment needs the loadings of at least two groups and two items")
    group_count, item_count = slopes.shape
    if len(per_item) != item_count or any(a.ndim != 2 or len(a) != group_count or not a.size for a in per_item):
        raise ValueError("locations must hold an array for each item, with a row for each group")
    cuts = np.hstack(per_item)
    item_of = np.repeat(np.arange(item_count), [values.shape[1] for values in per_item])
    width = item_count + len(item_of)
    if counts.shape != (group_count,) or not np.all(np.isfinite(counts) & (counts > 0)):
        raise ValueError("sizes must hold a positive number for each group")
    if sampling.shape != (group_count, width, width):
        raise ValueError(f"covariance must have the shape {(group_count, width, width)}")
    variances = np.diagonal(sampling, axis1=1, axis2=2)
    finite = np.isfinite(np.hstack([slopes, cuts, sampling.reshape(group_count, -1)])).all(axis=1)
    usable = finite & (variances > 0).all(axis=1) & slopes.any(axis=1)
    if not usable.all():
        raise np.linalg.LinAlgError(
            f"group {np.argmin(usable)} lacks finite estimates, positive variances or any loading"
        )

    if units is None:
        spread = np.median(counts[:, None] * variances[:, item_count:], axis=0)
        item_units = np.sqrt([spread[item_of == item].min() for item in range(item_count)])
    else:
        item_units = np.asarray(units, dtype=float)
        if item_units.shape != (item_count,) or not np.all(np.isfinite(item_units) & (item_units > 0)):
            raise ValueError("units must hold a positive number for each item")

    direction = np.where((slopes / item_units) @ (slopes[0] / item_units) < 0, -1.0, 1.0)
    factors = np.hstack([direction[:, None] / item_units, np.tile(1 / item_units[item_of], (group_count, 1))])
    return Estimates(
        loadings=slopes * factors[:, :item_count],
        locations=cuts * factors[:, item_count:],
        item_of=item_of,
        covariance=sampling * factors[:, :, None] * factors[:, None, :],
        shares=counts / counts.sum(),
        units=item_units,
        whole_covariance=None if whole is None else whole * np.multiply.outer(factors, factors),
        df=df,
    )
