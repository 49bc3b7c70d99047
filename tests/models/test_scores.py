"""Each person's scores against the sums that the objectives use, and the meat's forms against dense algebra."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.linalg import block_diag

from mireport.battery.methods import METHODS
from mireport.battery.plan import Plan
from mireport.battery.restrictions import hold
from mireport.battery.run import run_battery
from mireport.models.clusters import Clusters
from mireport.models.estimators import block_covariances, covariance_at
from mireport.models.fitting import fit_models
from mireport.models.inverse import Inverse
from mireport.models.precision import REPORTED
from mireport.models.regression import Regressions
from mireport.models.sandwich import BlockMeat, LikelihoodSandwich
from mireport.sample.people import People, SurveyDesign
from mireport.sample.responses import Responses
from tests.models.test_derivatives import JOINT, MARGINAL, draw, objective_off_its_optimum


def problem(method, responses):
    return METHODS[method].problem(Plan.of([method], method).summaries(responses), responses.scale, factor=1)


@pytest.mark.parametrize("missing", [0, 0.08])
@pytest.mark.parametrize(("method", "paired"), JOINT + MARGINAL)
def test_scores_give_the_meat_and_the_gradient(method, paired, missing):
    objective, theta = objective_off_its_optimum(method, paired, 1, missing=missing)
    scores, meat = objective.scores(theta), objective.sandwich(theta).meat.blocks
    np.testing.assert_allclose(meat_of(scores, objective.people).blocks, meat, atol=1e-5 * np.abs(meat).max())
    if objective.is_likelihood:
        gradient = objective.evaluate(theta[None])[1][0]
        np.testing.assert_allclose([rows.sum(axis=0) for rows in scores], -gradient, atol=1e-3)


def test_scores_without_the_other_factors_thresholds():
    whole, theta = objective_off_its_optimum("ccfa", False, 1)
    objective, kept = whole.for_constraints_on((3, 4, 5))
    meat = meat_of(objective.scores(theta[:, kept]), objective.people)
    np.testing.assert_allclose(meat.blocks, objective.sandwich(theta[:, kept]).meat.blocks, atol=1e-8)


@pytest.mark.parametrize(("method", "paired"), JOINT + MARGINAL)
def test_a_score_stays_with_its_person_and_their_design(method, paired):
    """Each person's cluster is their number. With this many answers missing, some have none for the factor."""
    responses, rng = draw(paired, 2, 200, 0.25)
    numbers = [np.arange(200) + (0 if paired else 200 * group) for group in range(2)]
    responses = replace(responses, designs=tuple(SurveyDesign(np.ones(200), number) for number in numbers))
    order = rng.permutation(200)
    people = [group.take(order) for group in responses.people]
    objective, theta = problem(method, responses)
    shuffled = problem(method, Responses.of_people(responses.scale, responses.groups, people, paired)).objective
    for block, (scores, moved) in enumerate(zip(objective.scores(theta), shuffled.scores(theta), strict=True)):
        who = shuffled.people[block].design.cluster
        assert len(who) == len(moved) and (len(who) < 200) == ((method, paired) in MARGINAL)
        np.testing.assert_allclose(moved[np.argsort(who)], scores, atol=1e-6)


def test_regression_scores():
    rng = np.random.default_rng(5)
    traits, group_of = rng.normal(size=(2, 300)), rng.integers(0, 3, 300)
    answers = np.array([np.digitize(traits[0] + rng.normal(size=300), [-1, 0, 1]), traits[1] > rng.normal(size=300)])
    answers[:, :9] = -1
    points = np.tile([-1.0, 0.1, 1.2, 0.2, 0.9, 0, 0], (2, 3)) + rng.normal(0, 0.05, (2, 21))
    regressions = Regressions(answers, traits, group_of, REPORTED)
    scores, gradients = regressions.scores(points), regressions.evaluate(points, np.arange(2))[1]
    sums = np.stack([scores[:, group_of == group].sum(axis=1) for group in range(3)], axis=1)
    np.testing.assert_allclose(sums.reshape(2, -1), -gradients, atol=1e-9)
    assert not scores[:, :9].any() and scores[:, 9:].any(axis=2).all()


def meat_of(scores, people):
    return Clusters(people).meat(scores)


def dense_meat(scores, people):
    """Cluster by cluster, over all blocks' slots."""
    rows = block_diag(*scores) * np.concatenate([group.weights for group in people])[:, None]
    design = People.together(people).design
    if design.cluster is None:
        return rows.T @ rows
    if design.stratum is None:
        counts = np.repeat([len(set(group.design.cluster)) for group in people], [len(group) for group in people])
        rows = rows * np.sqrt(counts / (counts - 1))[:, None]
        totals = np.array([rows[design.cluster == cluster].sum(axis=0) for cluster in set(design.cluster)])
        return totals.T @ totals
    meat = 0
    for stratum in set(design.stratum_of_cluster):
        clusters = np.flatnonzero(design.stratum_of_cluster == stratum)
        totals = np.array([rows[design.cluster == cluster].sum(axis=0) for cluster in clusters])
        meat += len(totals) * np.cov(totals.T) if len(totals) > 1 else totals.T @ totals
    return meat


def surveyed(people, rng, clusters, stratified):
    """Clusters span the groups. The last has nobody left in it, and the first is alone in its stratum."""
    strata = np.append(0, 1 + np.arange(clusters - 1) % 3) if stratified else None
    cluster = [rng.integers(clusters - 1, size=len(group)) if clusters else None for group in people]
    designs = [
        SurveyDesign(rng.uniform(0.5, 2, len(group)), of, strata) for group, of in zip(people, cluster, strict=True)
    ]
    return [replace(group, design=design) for group, design in zip(people, designs, strict=True)]


@pytest.mark.parametrize(("clusters", "stratified"), [(0, False), (12, False), (12, True), (90, False), (90, True)])
def test_meat_under_a_design_against_dense_algebra(clusters, stratified):
    objective, theta = objective_off_its_optimum("linear", False, 3)
    rng, scores = np.random.default_rng(3), objective.scores(theta)
    people = surveyed(objective.people, rng, clusters, stratified)
    meat, dense = meat_of(scores, people), dense_meat(scores, people)
    assert isinstance(meat, BlockMeat) == (not clusters)
    unit = np.eye(theta.size).reshape(*theta.shape, -1)
    np.testing.assert_allclose((meat @ unit).reshape(dense.shape), dense, atol=1e-8)
    np.testing.assert_allclose(meat.blocks, np.einsum("bibj->bij", dense.reshape(theta.shape * 2)), atol=1e-8)
    inverse = Inverse(hold(objective.layout.configural, range(6), range(4)), objective.curvature(theta))
    product, plain = meat.after(inverse), (inverse @ unit).reshape(dense.shape) @ dense
    assert (product.trace, product.trace_of_square) == pytest.approx((plain.trace(), (plain @ plain).trace()))


def test_standard_errors_take_a_meat_whose_clusters_span_groups():
    responses, rng = draw(False, 4, 300, 0)
    objective, start = problem("linear", responses)
    (solution,) = fit_models(objective, [objective.layout.configural], start)
    scores, people = objective.scores(solution.theta), surveyed(objective.people, rng, 20, False)
    vars(solution)["sandwich"] = LikelihoodSandwich(solution.sandwich.hessian, meat_of(scores, people))
    shape, estimator = solution.theta.shape, METHODS["linear"].estimator("MLR", objective)
    inverse = (solution.inverse @ np.eye(solution.theta.size).reshape(*shape, -1)).reshape(solution.theta.size, -1)
    dense = inverse @ dense_meat(scores, people) @ inverse
    np.testing.assert_allclose(covariance_at(estimator, solution, np.arange(len(dense))), dense, atol=1e-10)
    blocks = np.einsum("bibj->bij", dense.reshape(shape * 2))
    np.testing.assert_allclose(block_covariances(estimator, solution), blocks, atol=1e-10)


def test_the_battery_never_ignores_a_design():
    responses, rng = draw(False, 4, 100, 0)
    people = surveyed(responses.people, rng, 10, False)
    with pytest.raises(ValueError, match="survey design"):
        run_battery(Responses.of_people(responses.scale, responses.groups, people, False), Plan.of(["ccfa"], "ccfa"))
