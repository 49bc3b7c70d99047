"""Loading patterns with cross-loadings, and the roles and fixed values of covariances."""

from dataclasses import replace

import numpy as np
import pytest

from mireport.battery.ladder import climb, fit_ladder
from mireport.battery.methods import METHODS
from mireport.battery.plan import Plan
from mireport.battery.restrictions import hold
from mireport.battery.statistics import OfTest, p_values
from mireport.models.fitting import fit_models
from mireport.models.parameters import LINEAR_KINDS, Layout, Role
from mireport.models.structure import Structure
from mireport.sample.responses import Responses, Scale

ITEMS = tuple("abcdefgh")
CROSS = Scale(ITEMS, ("A", "B"), (0,) * 4 + (1,) * 4, cross_loadings=((1, 1),))
WORDING = Scale(ITEMS, ("A", "wording"), (0,) * 8, cross_loadings=tuple((item, 1) for item in range(4, 8)))


def sample_of(scale, people, correlation, paired=False, groups=2):
    """Loadings of 1, cross-loadings of 0.6 and residual variances of 1. Later groups' means are 0.4 higher."""
    rng, loadings = np.random.default_rng(1), np.zeros((8, 2))
    loadings[*np.transpose(scale.loadings)] = [1] * 8 + [0.6] * len(scale.cross_loadings)
    covariance = [[1, correlation], [correlation, 1]]
    traits = [rng.multivariate_normal([0.4 * bool(group)] * 2, covariance, people) for group in range(groups)]
    answers = [trait @ loadings.T + rng.normal(size=(people, 8)) for trait in traits]
    if scale.ordinal:
        answers = [np.digitize(latent, [-1.2, 0, 1.2]).astype(float) for latent in answers]
    return Responses(scale, tuple("xyz")[:groups], tuple(answers), paired)


def problem(method, responses):
    return METHODS[method].problem(Plan.of([method], method).summaries(responses), responses.scale)


@pytest.mark.parametrize("method", ["ccfa", "linear"])
def test_a_ladder_recovers_a_cross_loading(method):
    sample = sample_of(replace(CROSS, ordinal=method == "ccfa"), 5000, 0.3)
    ladder = fit_ladder(METHODS[method], *problem(method, sample).begun(None), tuple(range(len(sample.scale.items))))
    layout = ladder.objective.layout
    for solution in (ladder.scalar, ladder.configural.standardised):
        np.testing.assert_allclose(layout.by_group(solution.theta, "loading"), [[1] * 8 + [0.6]] * 2, atol=0.1)
    np.testing.assert_allclose(layout.by_group(ladder.scalar.theta, "mean")[1], 0.4, atol=0.08)
    value = ladder.objective.evaluate(ladder.configural.standardised.theta[None])[0][0]
    assert value == pytest.approx(ladder.configural.value, abs=1e-5)
    tests = climb(ladder.estimator(METHODS[method].usual_estimator), ladder.solutions).tests
    assert tests[0, OfTest.DF] == 9 - 2 and (p_values(tests) > 0.001).all()


@pytest.mark.parametrize("method", ["ccfa", "linear"])
def test_a_factor_with_only_cross_loadings_and_its_covariance_fixed(method):
    objective, start = problem(method, sample_of(replace(WORDING, ordinal=method == "ccfa"), 8000, 0))
    layout = objective.layout
    orthogonal = layout.configural.assign_columns(Role.FIXED, layout.covariance_columns("factor_covariance"), 0.0)
    (scalar,) = fit_models(objective, [hold(orthogonal, range(8), range(8))], start)
    assert scalar.converged and not scalar.theta[:, layout.slots["factor_covariance"]].any()
    np.testing.assert_allclose(layout.by_group(scalar.theta, "loading")[0], [1] * 8 + [0.6] * 4, atol=0.1)


def test_held_items_free_the_variances_they_load_on_and_the_means_they_determine():
    layout, one, both = Layout(CROSS, 2, False, LINEAR_KINDS, ()), [Role.FOCAL, Role.FIXED], [Role.FOCAL] * 2
    for items, variances, means in (([0], one, one), ([1], both, one), ([0, 1], both, both)):
        roles = hold(layout.configural, items, items).roles
        assert [roles[layout.columns(kind)].tolist() for kind in ("variance", "mean")] == [variances, means]
    assert CROSS.members(1) == (4, 5, 6, 7)


@pytest.mark.parametrize("paired", [False, True])
@pytest.mark.parametrize(("method", "estimator"), [("ccfa", "WLSMV"), ("linear", "MLR")])
def test_covariances_can_be_equal_or_fixed(method, estimator, paired):
    """Both restrictions are true, so neither is rejected; the same covariance fixed at a wrong value is."""
    scale = replace(CROSS, covariances=((2, 5),), ordinal=method == "ccfa")
    objective, start = problem(method, sample_of(scale, 1000, 0.3, paired, groups=3))
    layout, estimator = objective.layout, METHODS[method].estimator(estimator, objective)
    metric = hold(layout.configural, range(8))
    of_factors = layout.covariance_columns("factor_covariance", (0, 1))
    equal = metric.assign_columns(Role.EQUAL, of_factors[~layout.lagged[of_factors]])
    residual = layout.covariance_columns("residual_covariance", (5, 2))
    right, wrong = (metric.assign_columns(Role.FIXED, residual, value) for value in (0.0, 0.4))
    start[:, layout.slots["factor_covariance"]] = 0
    free, *nulls = fit_models(objective, [metric, equal, right, wrong], start)
    tests = np.array([climb(estimator, [free, null]).tests[0] for null in nulls])
    assert tests[:, OfTest.DF].tolist() == [2, 3, 3]
    assert (p_values(tests) > 0.001).tolist() == [True, True, False]
    assert np.ptp(nulls[0].theta.flat[layout.positions[:, of_factors[0]]]) < 1e-9
    structure = Structure(layout, nulls[2].theta)
    np.testing.assert_allclose((structure.covariances - structure.common_covariances)[:, 2, 5], 0.4)


def test_a_covariance_between_waves_has_nothing_to_be_equal_to():
    layout = Layout(CROSS, 3, True, LINEAR_KINDS, ())
    lagged = layout.covariance_columns("residual_covariance", (0, 0))
    assert layout.configural.assign_columns(Role.FIXED, lagged, 0).n_parameters == layout.configural.n_parameters - 3
    with pytest.raises(ValueError, match="between waves"):
        layout.configural.assign_columns(Role.EQUAL, lagged)
