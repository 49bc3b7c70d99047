"""From the groups' estimates to the aligned solution on the reference group's scale."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from mireport.models.alignment.cells import Cells, Factors, aligned_cells
from mireport.models.alignment.estimates import Estimates, in_item_units
from mireport.models.alignment.loss import ScaleLoss, ShiftLoss

EPSILON_RANGE = (0.001, 0.01)
_ITEM_STARTS = 12
_SCATTERED, _SCATTERED_CELLS = 24, 1500  # the most such starts, and the most of them times groups²


@dataclass(frozen=True)
class Alignment:
    """The aligned solution, with group 0 at mean 0 and variance 1 and so without standard errors (they are 0).

    An item's intercept is the mean of its locations. `mean_covariance` serves comparisons between any two groups.
    The standard errors cover the sampling of people, not the bias that widespread non-invariance leaves.
    `ambiguous` marks the groups whose mean another minimum puts more than two standard errors away at nearly the same
    loss, as happens when half of a group's items point to one mean and half to another.
    """

    means: np.ndarray
    mean_se: np.ndarray
    mean_covariance: np.ndarray
    variances: np.ndarray
    variance_se: np.ndarray
    loadings: Cells
    intercepts: Cells
    epsilon: float
    central_group: int
    ambiguous: np.ndarray


def align(
    loadings: ArrayLike,
    locations: Sequence[ArrayLike],
    sizes: ArrayLike,
    covariance: ArrayLike,
    *,
    units: ArrayLike | None = None,
    epsilon: float | None = None,
    df: np.ndarray | float = np.inf,
) -> Alignment:
    """Align G groups' estimates of J items, each made with the factor at mean 0 and variance 1.

    `loadings` is (G, J). `locations` holds a (G, K) array per item: its intercept, or its thresholds with the sign
    changed. `covariance` is (G, S, S): each group's sampling covariance of its loadings and then its locations, item
    by item. An item's unit is by default √n times its smallest location's standard error, in the median group: the
    standard deviation of a continuous item. A group whose factor points against group 0's is turned.

    Where clusters span the groups, `covariance` is (G, S, G, S). `df` (G,) are those of a survey design.

    Raises ValueError for estimates that cannot be aligned.
    """
    estimates = in_item_units(loadings, locations, sizes, covariance, units, df)
    if epsilon is None:
        epsilon = float(np.clip(1 / np.median(np.asarray(sizes)), *EPSILON_RANGE))

    log_sds, shifts = _least_squares_solutions(estimates)
    rough_means = shifts[0] * np.exp(log_sds[0])
    central = _central_group(rough_means, estimates.shares)
    # Among few groups each pulls on all the others, so scattered starts find further minima, and cost little. They are
    # dealt out by rank, so that the order of the groups does not matter.
    ranks = np.argsort(np.lexsort((log_sds[0], rough_means)))
    scatter = np.random.default_rng(0).normal(size=(min(_SCATTERED, _SCATTERED_CELLS // len(ranks) ** 2), len(ranks)))
    scatter = scatter[:, ranks]
    scale_starts = np.vstack([_most_different(log_sds), log_sds[0] + 0.2 * scatter])
    shift_starts = np.vstack([_most_different(shifts), shifts[0] + 0.3 * scatter])
    with np.errstate(over="ignore", invalid="ignore"):  # a trial step that overflows is taken back
        log_sd = ScaleLoss(estimates, epsilon).minimise(scale_starts)
        shift = ShiftLoss(estimates, epsilon, central).minimise(shift_starts)

    sd, of_log_sd = np.exp(log_sd.best - log_sd.best[0]), log_sd.influence - log_sd.influence[0]
    of_mean = sd[:, None, None] * (shift.influence + shift.best[:, None, None] * of_log_sd) - shift.influence[0]
    factors = Factors(estimates, shift.best * sd - shift.best[0], sd, np.array([of_mean, of_log_sd]))
    mean_covariance = factors.covariance[0, :, 0]
    moves = sd * np.vstack([shift.rivals - shift.best, shift.best * np.expm1(log_sd.rivals - log_sd.best)])
    aligned_loadings, aligned_intercepts = aligned_cells(factors)
    return Alignment(
        means=factors.means,
        mean_se=np.sqrt(np.diag(mean_covariance)),
        mean_covariance=mean_covariance,
        variances=sd**2,
        variance_se=2 * sd**2 * np.sqrt(np.diag(factors.covariance[1, :, 1])),
        loadings=aligned_loadings,
        intercepts=aligned_intercepts,
        epsilon=epsilon,
        central_group=central,
        ambiguous=_moved(moves, mean_covariance),
    )


def _least_squares_solutions(estimates: Estimates) -> tuple[np.ndarray, np.ndarray]:
    """Log SDs and shifts that bring each group near the average one: on all items, then on each item nearly alone.

    They serve as starts. Each minimum of the loss takes some items as invariant, and scattered starts seldom move many
    groups to another such set together.
    """
    loadings, intercepts = estimates.loadings, estimates.intercepts
    items = loadings.shape[1]
    trust = np.vstack([np.ones(items), np.eye(items) + 0.02 / items])
    squares = trust @ (loadings**2).T
    shifts = trust @ ((intercepts - estimates.shares @ intercepts) * loadings).T / squares
    log_sds = np.log(squares) / 2
    return log_sds - log_sds.mean(axis=1, keepdims=True), shifts


def _most_different(solutions: np.ndarray) -> np.ndarray:
    """The first, and then each time the one farthest from all those chosen."""
    distances, chosen = np.abs(solutions[:, None] - solutions).sum(axis=2), [0]
    while len(chosen) < min(_ITEM_STARTS, len(solutions)):
        chosen.append(int(distances[chosen].min(axis=0).argmax()))
    return solutions[chosen]


def _central_group(means: np.ndarray, shares: np.ndarray) -> int:
    distance = np.abs(means - shares @ means)
    # Two groups of one size always tie, and rounding error must not choose between them.
    return int(np.argmax(distance <= distance.min() + 1e-9))


def _moved(moves: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    """The groups that some row of `moves` takes more than two standard errors from their place among the others."""
    centring = np.eye(len(covariance)) - 1 / len(covariance)
    se = np.sqrt(np.diag(centring @ covariance @ centring))
    return np.abs(moves - np.median(moves, axis=1, keepdims=True)).max(axis=0) > 2 * se
