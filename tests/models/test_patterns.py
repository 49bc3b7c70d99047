"""Loading patterns with cross-loadings, and the roles of their parameters."""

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
WORDING = Scale(
    ITEMS,
    ("A", "wording"),
    (0,) * 8,
    cross_loadings=tuple((item, 1) for item in range(4, 8)),
    orthogonal=frozenset([1]),
)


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
def test_a_factor_with_only_cross_loadings_that_is_orthogonal(method):
    objective, start = problem(method, sample_of(replace(WORDING, ordinal=method == "ccfa"), 8000, 0))
    layout = objective.layout
    (scalar,) = fit_models(objective, [hold(layout.configural, range(8), range(8))], start)
    assert scalar.converged and not Structure(layout, scalar.theta).latent[:, 0, 1].any()
    np.testing.assert_allclose(layout.by_group(scalar.theta, "loading")[0], [1] * 8 + [0.6] * 4, atol=0.1)


def test_held_items_free_the_variances_they_load_on_and_the_means_they_determine():
    layout, one, both = Layout(CROSS, 2, False, LINEAR_KINDS, ()), [Role.FOCAL, Role.FIXED], [Role.FOCAL] * 2
    for items, variances, means in (([0], one, one), ([1], both, one), ([0, 1], both, both)):
        roles = hold(layout.configural, items, items).roles
        assert [roles[layout.columns(kind)].tolist() for kind in ("variance", "mean")] == [variances, means]
    assert CROSS.members(1) == (4, 5, 6, 7)
