"""The structured algebra against plain dense versions."""

from itertools import pairwise

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.linalg import block_diag
from scipy.optimize import minimize_scalar
from scipy.special import erfcx, ndtr

from benchmarks.populations import correlated_factors
from mireport.battery.fits import Fits
from mireport.battery.methods import METHODS
from mireport.battery.plan import Plan
from mireport.battery.restrictions import hold
from mireport.models.inverse import Inverse
from mireport.models.item_curves import _mills_ratio
from mireport.models.log_gaps import LogGaps
from mireport.models.parameters import Layout
from mireport.models.polychoric import Polychorics, normal_density
from mireport.models.precision import REPORTED
from mireport.models.projection import from_constraints, from_shared_parameters
from mireport.sample.people import People


def columns_of(model):
    """K: how each of its parameters moves the full vector."""
    layout, unit = model.layout, np.eye(model.untied.size)
    shared = sum(unit[:, block * layout.size + slots] for block in range(layout.blocks) for slots in model.ties)
    return np.hstack([unit[:, model.untied.ravel()], shared])


@pytest.mark.parametrize("paired", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_arrow_inverse_and_traces(paired, seed):
    rng = np.random.default_rng(seed)
    responses = correlated_factors([0.7] * 6, [60] * 3, [0] * 3, factors=2, categories=3, paired=paired).draw(rng)
    layout = Layout.of(responses, ("threshold", "loading"))
    model = hold(layout.configural, rng.permutation(6)[:4].tolist(), rng.permutation(6)[:3].tolist())
    shape = layout.blocks, layout.size, layout.size
    curvature, middle = (root @ root.mT + np.eye(layout.size) for root in rng.normal(size=(2, *shape)))

    unit = np.eye(layout.blocks * layout.size)
    k = columns_of(model)
    assert k.shape[1] == model.n_parameters
    skewed = curvature + rng.normal(size=shape)
    for matrix, symmetric in ((skewed, False), (curvature, True)):
        dense, inverse = (
            k @ np.linalg.inv(k.T @ block_diag(*matrix) @ k) @ k.T,
            Inverse(model, matrix, symmetric=symmetric),
        )
        np.testing.assert_allclose((inverse @ unit.reshape(*shape[:2], -1)).reshape(dense.shape), dense, atol=1e-10)
    product, plain = inverse.reduce(middle), dense @ block_diag(*middle)
    assert (product.trace, product.trace_of_square) == pytest.approx((np.trace(plain), np.trace(plain @ plain)))


@pytest.mark.parametrize("correlation", [-0.9, 0.0, 0.5, 0.99])
def test_polychoric_correlation_maximises_the_likelihood(correlation):
    latent = np.random.default_rng(1).multivariate_normal([0, 0], [[1, correlation], [correlation, 1]], 400)
    codes = np.transpose([np.digitize(latent[:, 0], [-1, 0.2]), np.digitize(latent[:, 1], [-0.8, 0, 1.5])])
    found = Polychorics([People(codes.astype(np.int16))], np.array([3, 4]), REPORTED)
    rows, columns = (np.concatenate([[-9], cuts, [9]]) for cuts in np.split(found.thresholds[0], [2]))

    def deviance(rho):
        def strip(x, b):
            return normal_density(x) * np.diff(ndtr((columns[b : b + 2] - rho * x) / np.sqrt(1 - rho**2)))[0]

        cells, counts = np.unique(codes, axis=0, return_counts=True)
        return -counts @ np.log([max(quad(strip, *rows[a : a + 2], args=b)[0], 1e-300) for a, b in cells])

    best = minimize_scalar(deviance, bounds=(-0.999, 0.999), method="bounded", options={"xatol": 1e-8}).x
    assert found.correlations[0, 0] == pytest.approx(best, abs=1e-6)


def test_single_precision_normal_tail():
    distance = np.linspace(0, 11.8, 500)
    exact = erfcx(distance / np.sqrt(2)) * np.sqrt(np.pi / 2)
    np.testing.assert_allclose(_mills_ratio(distance.astype(np.float32)), exact, rtol=1e-6)


@pytest.mark.parametrize("paired", [False, True])
@pytest.mark.parametrize("route", [from_constraints, from_shared_parameters])
def test_the_projected_difference_of_inverses(route, paired):
    """Satorra's (2000) U, as dense matrices give it."""
    population = correlated_factors([0.7] * 4, [300] * 3, [0, 0.3, -0.3], categories=3, paired=paired)
    sample, plan = population.draw(np.random.default_rng(2)), Plan.of(["ccfa"], "ccfa")
    for free, null in pairwise(Fits(plan.summaries(sample), plan, sample.scale).ladder("ccfa").solutions):
        at_free, at_null = free.sandwich.jacobian, null.sandwich.jacobian
        within, across = at_free.gram(at_free), at_free.gram(at_null)
        wide, narrow = columns_of(free.model), columns_of(null.model)
        projected = wide @ np.linalg.solve(wide.T @ block_diag(*within) @ wide, wide.T @ block_diag(*across) @ narrow)
        hessian = block_diag(*free.sandwich.hessian)
        of_free, of_null = (k @ np.linalg.solve(k.T @ hessian @ k, k.T) for k in (wide, projected))
        found = route(null.model, free, within, across) @ np.eye(len(wide)).reshape(*free.theta.shape, -1)
        np.testing.assert_allclose(found.reshape(of_free.shape), of_free - of_null, atol=1e-9)


def test_steps_in_log_gaps_keep_thresholds_in_order_and_follow_their_gradient():
    rng = np.random.default_rng(0)
    sample = correlated_factors([0.7] * 3, [200] * 2, [0, 0], categories=[2, 4, 6]).draw(rng)
    objective, start = METHODS["grm"].problem(Plan.of(["grm"], "grm").summaries(sample), sample.scale)
    origin, rows = start.reshape(1, -1), np.arange(1)
    gaps, (away, along) = LogGaps(objective.layout, origin), rng.normal(size=(2, *origin.shape))
    cuts = gaps.less(origin, 2 * away, rows).reshape(start.shape)[:, objective.layout.slots["threshold"]]
    assert (np.diff(cuts)[:, np.diff(objective.layout.location_variable) == 0] > 0).all()
    point = gaps.less(origin, 0.1 * away, rows)
    gradient = gaps.gradients(point, objective.evaluate_flat(point, rows)[1], rows)
    ahead, behind = (objective.evaluate_flat(gaps.less(point, step * along, rows), rows)[0] for step in (-1e-5, 1e-5))
    assert (ahead - behind) / 2e-5 == pytest.approx(np.vdot(gradient, along), rel=1e-5)
