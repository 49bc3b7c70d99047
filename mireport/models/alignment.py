"""Alignment of one factor's configural estimates across groups (Asparouhov & Muthén, 2014).

A group whose factor has mean a and standard deviation s has the aligned loadings λ / s and locations ν − a λ / s.
All choices of a and s fit the data equally well. Alignment takes the one that minimises

    Σ over pairs of groups g, h of √(n_g n_h) Σ over aligned parameters of (d² + ε)^(1/4),

where d is the pair's difference in the item's unit. The loss favours a few large differences over many small ones. An
item's thresholds share the weight of one intercept. ε is 1 / n of the median group, the sampling variance of an
estimate in those units, kept between 0.001 (sirt's default) and 0.01 (the paper's): a larger ε lets non-invariant
cells bias the means of large groups, and a smaller one makes the standard errors of small groups erratic.

While minimising, the standard deviations multiply to 1 and the most central group has mean 0, as in the paper's
fixed alignment. Holding the reference group there instead would let the loss shrink every other group's loadings,
and draw their means toward the reference's. The solution is put on the reference group's scale afterwards.

This is `sirt::invariance.alignment` with `meth = 3`, `align.pow = c(0.5, 0.5)`, `eps` = ε and `wgt` = √n, given
the estimates in the items' units and the central group first.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtr

Array = NDArray[np.float64]

EPSILON_RANGE = (0.001, 0.01)
# The paper's level for a cell against the groups that agree; low because the cells are many.
CELL_LEVEL = 0.001
# Two starts have found the same solution when no group's log SD or shift differs by more.
SAME_SOLUTION = 0.005
# A local minimum rivals the best one when it adds less than this share of one group's part of the loss.
RIVAL_MARGIN = 0.05


@dataclass(frozen=True)
class Cells:
    """One kind of aligned parameter: arrays of groups by items, in the items' own units.

    `deviation` is a cell's distance from the size-weighted mean of the other groups that agree on the item, and `p`
    tests it. `r2` has one value per item: the share of the configural estimates' variance across groups that the
    factor's means and variances explain, not below 0.
    """

    estimate: Array
    deviation: Array
    p: Array
    non_invariant: NDArray[np.bool_]
    r2: Array


@dataclass(frozen=True)
class Alignment:
    """The aligned solution, with group 0 at mean 0 and variance 1 and so without standard errors (they are 0).

    An item's intercept is the mean of its locations. `mean_covariance` serves comparisons between any two groups.
    The standard errors cover the sampling of people, not the bias that widespread non-invariance leaves.
    `replicated` is true when at least two starts reached the best solution. `ambiguous` marks the groups whose mean
    another start put more than two standard errors away at nearly the same loss, as happens when half of a group's
    items point to one mean and half to another.
    """

    means: Array
    mean_se: Array
    mean_covariance: Array
    variances: Array
    variance_se: Array
    loadings: Cells
    intercepts: Cells
    epsilon: float
    central_group: int
    replicated: bool
    ambiguous: NDArray[np.bool_]


def align(
    loadings: ArrayLike,
    locations: Sequence[ArrayLike],
    sizes: ArrayLike,
    covariance: ArrayLike,
    *,
    units: ArrayLike | None = None,
    epsilon: float | None = None,
    level: float = CELL_LEVEL,
    starts: int = 12,
    seed: int = 0,
) -> Alignment:
    """Align G independent groups' estimates of J items, each made with the factor at mean 0 and variance 1.

    `loadings` is (G, J). `locations` holds a (G, K) array per item: its intercept, or its thresholds with the sign
    changed. `covariance` is (G, S, S): each group's sampling covariance of its loadings and then its locations, item
    by item. An item's unit is by default √n times its smallest location's standard error, in the median group: the
    standard deviation of a continuous item. A group whose factor points against group 0's is turned.

    Raises ValueError for estimates that cannot be aligned.
    """
    configural = _prepare(loadings, locations, sizes, covariance, units)
    if epsilon is None:
        epsilon = float(np.clip(1 / np.median(np.asarray(sizes)), *EPSILON_RANGE))
    if epsilon <= 0 or starts < 1 or not 0 < level < 1:
        raise ValueError("epsilon and starts must be positive, and level between 0 and 1")
    group_count, item_count = configural.loadings.shape
    groups = np.arange(group_count)

    rough_log_sd, rough_shift = _least_squares_solution(configural)
    rough_means = rough_shift * np.exp(rough_log_sd)
    central = _central_group(rough_means, configural.shares)
    # Random starts are dealt out by rank, so that the order of the groups does not matter.
    ranks = np.argsort(np.lexsort((rough_log_sd, rough_means)))
    noise = np.random.default_rng(seed).normal(size=(2, starts - 1, group_count))[:, :, ranks]

    # With shift = a / s, the loadings' loss depends on s alone and the locations' on the shifts alone.
    def scaled(log_sd: Array) -> tuple[Array, Array]:
        values = configural.loadings * np.exp(-log_sd)[:, None]
        return values, -values

    def shifted(shift: Array) -> tuple[Array, Array]:
        slopes = configural.loadings[:, configural.item_of]
        return configural.locations - shift[:, None] * slopes, -slopes

    location_weights = configural.averaging.sum(axis=1)
    scale_loss = _Loss(scaled, np.ones(item_count), configural.shares, np.full(group_count, 1 / group_count))
    shift_loss = _Loss(shifted, location_weights, configural.shares, (groups == central).astype(float))
    log_sd, rival_log_sds, scale_replicated = scale_loss.minimise(rough_log_sd, 0.2 * noise[0], epsilon)
    shift, rival_shifts, shift_replicated = shift_loss.minimise(rough_shift, 0.3 * noise[1], epsilon)

    # An influence is (G, G, S): the derivatives of each group's value in each group's estimates.
    log_sd_influence = _scale_influence(configural, scale_loss, log_sd, epsilon)
    shift_influence = _shift_influence(configural, shift_loss, shift, epsilon)
    sd = np.exp(log_sd - log_sd[0])
    log_sd_influence = log_sd_influence - log_sd_influence[0]
    means = shift * sd - shift[0]
    mean_influence = sd[:, None, None] * (shift_influence + shift[:, None, None] * log_sd_influence)
    mean_influence -= shift_influence[0]

    mean_covariance = configural.propagate(mean_influence)
    moves = np.vstack([(rival_shifts - shift) * sd, shift * sd * np.expm1(rival_log_sds - log_sd)])
    aligned_loadings, aligned_intercepts = _cells(configural, means, sd, mean_influence, log_sd_influence, level)
    return Alignment(
        means=means,
        mean_se=np.sqrt(np.diag(mean_covariance)),
        mean_covariance=mean_covariance,
        variances=sd**2,
        variance_se=2 * sd**2 * np.sqrt(np.diag(configural.propagate(log_sd_influence))),
        loadings=aligned_loadings,
        intercepts=aligned_intercepts,
        epsilon=epsilon,
        central_group=central,
        replicated=scale_replicated and shift_replicated,
        ambiguous=_moved(moves, mean_covariance),
    )


@dataclass(frozen=True)
class _Configural:
    """The estimates divided by their items' units, with the locations side by side."""

    loadings: Array
    locations: Array
    item_of: NDArray[np.intp]
    covariance: Array
    shares: Array
    units: Array

    @property
    def membership(self) -> Array:
        """Locations by items: 1 where the location is the item's."""
        return np.eye(len(self.units))[self.item_of]

    @property
    def averaging(self) -> Array:
        """Takes locations to their items' means."""
        return self.membership / np.bincount(self.item_of)

    def propagate(self, influence: Array) -> Array:
        """The delta method's covariance of one value per group."""
        weighted = np.matmul(influence.transpose(1, 0, 2), self.covariance).transpose(1, 0, 2)
        return weighted.reshape(len(influence), -1) @ influence.reshape(len(influence), -1).T


def _prepare(
    loadings: ArrayLike,
    locations: Sequence[ArrayLike],
    sizes: ArrayLike,
    covariance: ArrayLike,
    units: ArrayLike | None,
) -> _Configural:
    slopes, counts, sampling = (np.asarray(values, dtype=float) for values in (loadings, sizes, covariance))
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
        raise ValueError(f"group {np.argmin(usable)} lacks finite estimates, positive variances or any loading")

    if units is None:
        spread = np.median(counts[:, None] * variances[:, item_count:], axis=0)
        item_units = np.sqrt([spread[item_of == item].min() for item in range(item_count)])
    else:
        item_units = np.asarray(units, dtype=float)
        if item_units.shape != (item_count,) or not np.all(np.isfinite(item_units) & (item_units > 0)):
            raise ValueError("units must hold a positive number for each item")

    direction = np.where((slopes / item_units) @ (slopes[0] / item_units) < 0, -1.0, 1.0)
    factors = np.hstack([direction[:, None] / item_units, np.tile(1 / item_units[item_of], (group_count, 1))])
    return _Configural(
        loadings=slopes * factors[:, :item_count],
        locations=cuts * factors[:, item_count:],
        item_of=item_of,
        covariance=sampling * factors[:, :, None] * factors[:, None, :],
        shares=counts / counts.sum(),
        units=item_units,
    )


def _least_squares_solution(configural: _Configural) -> tuple[Array, Array]:
    """Log SDs and shifts that bring each group near the average one, as if all items were invariant."""
    loadings = configural.loadings
    intercepts = configural.locations @ configural.averaging
    squares = (loadings**2).sum(axis=1)
    shift = ((intercepts - configural.shares @ intercepts) * loadings).sum(axis=1) / squares
    log_sd = np.log(squares) / 2
    return log_sd - log_sd.mean(), shift


def _central_group(means: Array, shares: Array) -> int:
    distance = np.abs(means - shares @ means)
    # Two groups of one size always tie, and rounding error must not choose between them.
    return int(np.argmax(distance <= distance.min() + 1e-9))


def _moved(moves: Array, covariance: Array) -> NDArray[np.bool_]:
    """The groups that some row of `moves` takes more than two standard errors from their place among the others."""
    centring = np.eye(len(covariance)) - 1 / len(covariance)
    se = np.sqrt(np.diag(centring @ covariance @ centring))
    return np.abs(moves - np.median(moves, axis=1, keepdims=True)).max(axis=0) > 2 * se


class _Loss:
    """The loss over one kind of parameter, as a function of one number x per group, subject to `origin` · x = 0.

    `aligned` gives the parameters (groups by columns) at x, and their derivatives in their own group's x.
    """

    def __init__(
        self, aligned: Callable[[Array], tuple[Array, Array]], column_weights: Array, shares: Array, origin: Array
    ) -> None:
        from scipy.sparse import csr_array

        self.aligned = aligned
        self.origin = origin
        self.column_weights = column_weights / column_weights.sum()
        self.group_weights = np.sqrt(shares) / np.sqrt(shares).mean()
        self.first, self.second = np.triu_indices(len(shares), 1)
        pair_weights = self.group_weights[self.first] * self.group_weights[self.second] / len(shares)
        self.weights = np.outer(pair_weights, self.column_weights)
        pairs = np.arange(len(pair_weights))
        entries = (np.concatenate([self.first, self.second]), np.tile(pairs, 2))
        self.to_groups = csr_array((np.repeat([1.0, -1.0], len(pairs)), entries))
        self.to_pairs = self.to_groups.T.tocsr()

    def value_and_pull(self, values: Array, epsilon: float) -> tuple[float, Array]:
        """The loss and its derivatives in the aligned parameters."""
        gaps = self.to_pairs @ values
        smoothed = gaps * gaps + epsilon
        terms = self.weights * np.sqrt(np.sqrt(smoothed))
        return float(terms.sum()), self.to_groups @ (terms * gaps / smoothed) / 2

    def curvature(self, values: Array, epsilon: float) -> Array:
        """Second derivatives in two groups' aligned parameters of the same column, as (G, G, columns)."""
        squares = (self.to_pairs @ values) ** 2
        bends = self.weights * (epsilon / 2 - squares / 4) * (squares + epsilon) ** -1.75
        curvature = np.zeros((len(values), *values.shape))
        curvature[self.first, self.second] = curvature[self.second, self.first] = -bends
        groups = np.arange(len(values))
        curvature[groups, groups] = -curvature.sum(axis=1)
        return curvature

    def descend(self, start: Array, epsilon: float, tolerance: float) -> tuple[float, Array]:
        from scipy.optimize import minimize

        # Large groups weigh more in the loss; stretching their axes evens out its curvature.
        stretch = np.sqrt(self.group_weights)

        def constrained(point: Array) -> Array:
            x = point / stretch
            return x - self.origin @ x

        def objective(point: Array) -> tuple[float, Array]:
            values, slopes = self.aligned(constrained(point))
            loss, pull = self.value_and_pull(values, epsilon)
            gradient = (pull * slopes).sum(axis=1)
            return loss, (gradient - self.origin * gradient.sum()) / stretch

        options = {"gtol": tolerance, "ftol": 0.0, "maxiter": 1000}
        found = minimize(objective, start * stretch, jac=True, method="L-BFGS-B", options=options)
        return float(found.fun), constrained(found.x)

    def minimise(self, start: Array, perturbations: Array, epsilon: float) -> tuple[Array, Array, bool]:
        """The best of the local minima found, those nearly as good, and whether more than one start led to it."""
        # A large ε makes the loss nearly quadratic, so the first start follows its one minimum as ε shrinks.
        followed = start
        for smoother in (100 * epsilon, 10 * epsilon):
            followed = self.descend(followed, smoother, 1e-3)[1]
        found = [self.descend(x, epsilon, 1e-5) for x in (followed, *(start + perturbations))]
        losses, points = (np.array(column) for column in zip(*found, strict=True))
        best = self.descend(points[losses.argmin()], epsilon, 1e-8)[1]
        # A group is in 2 / G of the pairs.
        rivals = points[losses <= losses.min() * (1 + RIVAL_MARGIN * 2 / len(best))]
        return best, rivals, int((np.abs(points - best).max(axis=1) < SAME_SOLUTION).sum()) > 1

    def influence(self, hessian: Array, mixed: Array) -> Array:
        """The implicit function theorem: how the minimum moves, given how the gradient moves with the estimates."""
        size = len(hessian)
        bordered = np.block([[hessian, self.origin[:, None]], [self.origin, np.zeros(1)]])
        try:
            inverse = np.linalg.inv(bordered)[:size, :size]
        except np.linalg.LinAlgError:
            raise ValueError("the estimates do not determine an aligned solution") from None
        return -np.tensordot(inverse, mixed, axes=1)


def _scale_influence(configural: _Configural, loss: _Loss, log_sd: Array, epsilon: float) -> Array:
    values, slopes = loss.aligned(log_sd)
    groups = np.arange(len(values))
    # The gradient's derivatives in the aligned loadings, through which both log SDs and estimates act.
    response = slopes[:, None, :] * loss.curvature(values, epsilon)
    response[groups, groups] -= loss.value_and_pull(values, epsilon)[1]
    in_loadings = response * np.exp(-log_sd)[:, None]
    in_locations = np.zeros((len(values), *configural.locations.shape))
    return loss.influence((response * slopes).sum(axis=2), np.concatenate([in_loadings, in_locations], axis=2))


def _shift_influence(configural: _Configural, loss: _Loss, shift: Array, epsilon: float) -> Array:
    values, slopes = loss.aligned(shift)
    groups = np.arange(len(values))
    in_locations = slopes[:, None, :] * loss.curvature(values, epsilon)
    in_slopes = -in_locations * shift[:, None]
    in_slopes[groups, groups] -= loss.value_and_pull(values, epsilon)[1]
    mixed = np.concatenate([in_slopes @ configural.membership, in_locations], axis=2)
    return loss.influence((in_locations * slopes).sum(axis=2), mixed)


def _cells(
    configural: _Configural, means: Array, sd: Array, mean_influence: Array, log_sd_influence: Array, level: float
) -> tuple[Cells, Cells]:
    """The aligned loadings and intercepts, tested with the uncertainty of the alignment itself included."""
    group_count, item_count = configural.loadings.shape
    groups = np.arange(group_count)
    averaging = configural.averaging
    configural_intercepts = configural.locations @ averaging
    loadings = configural.loadings / sd[:, None]
    intercepts = configural_intercepts - means[:, None] * loadings

    loading_tests, intercept_tests = [], []
    for item in range(item_count):
        loading = loadings[:, item, None, None]
        loading_influence = -loading * log_sd_influence
        loading_influence[groups, groups, item] += 1 / sd
        intercept_influence = -loading * mean_influence - means[:, None, None] * loading_influence
        intercept_influence[groups, groups, item_count:] += averaging[:, item]
        loading_tests.append(
            _against_agreeing(loadings[:, item], configural.propagate(loading_influence), configural.shares, level)
        )
        intercept_tests.append(
            _against_agreeing(intercepts[:, item], configural.propagate(intercept_influence), configural.shares, level)
        )

    def collect(estimate: Array, tests: list[tuple[Array, Array]], observed: Array, explained: Array) -> Cells:
        deviation, p = (np.column_stack(columns) for columns in zip(*tests, strict=True))
        # Equations 13 and 14 of the paper.
        unexplained = (observed - explained).var(axis=0) / np.maximum(observed.var(axis=0), 1e-20)
        r2 = np.maximum(1 - unexplained, 0)
        return Cells(estimate * configural.units, deviation * configural.units, p, p < level, r2)

    typical = loadings.mean(axis=0)
    return (
        collect(loadings, loading_tests, configural.loadings, np.outer(sd, typical)),
        collect(intercepts, intercept_tests, configural_intercepts, np.outer(means, typical)),
    )


def _against_agreeing(values: Array, covariance: Array, shares: Array, level: float) -> tuple[Array, Array]:
    """Each group's deviation from the other groups that agree, and its p value.

    The most deviant group leaves the set until all that remain agree at `level`, or two remain. The paper starts
    from the largest chain of pairwise agreements instead, which one imprecise group can stretch over all the others.
    """
    agreeing = np.ones(len(values), dtype=bool)
    identity = np.eye(len(values))
    while True:
        others = (1 - identity) * (shares * agreeing)
        contrasts = identity - others / others.sum(axis=1, keepdims=True)
        deviation = contrasts @ values
        variance = ((contrasts @ covariance) * contrasts).sum(axis=1)
        distance = np.abs(deviation) / np.sqrt(np.maximum(variance, 1e-20))
        p = 2 * ndtr(-distance)
        worst = np.argmax(np.where(agreeing, distance, -1))
        if p[worst] >= level or agreeing.sum() == 2:
            return deviation, p
        agreeing[worst] = False
