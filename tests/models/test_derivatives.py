"""Analytic derivatives against difference quotients, away from the optimum, with cross-loadings and missing answers."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.patterned import PATTERNS, patterned
from benchmarks.populations import correlated_factors
from mireport.battery.methods import METHODS
from mireport.battery.plan import Plan
from mireport.battery.run import run_battery
from mireport.battery.statistics import Key
from mireport.models.normal.scores import ScoreProducts
from mireport.models.precision import REPORTED
from mireport.models.regression import Regressions
from mireport.models.structure import Structure

STEP = 1e-5
JOINT = [(method, paired) for method in ("ccfa", "ccfa-wu", "linear") for paired in (False, True)]
MARGINAL = [(method, False) for method in ("grm", "grm-logit", "tobit")]


def draw(paired, seed, people, missing):
    rng = np.random.default_rng(seed)
    population = correlated_factors(
        rng.uniform(0.5, 0.8, 6), [people] * 2, [0, 0.4], factors=2, categories=[3, 4, 5, 3, 6, 4], paired=paired
    )
    population = replace(population, missing=tuple(rng.random((people, 6)) < missing for _ in range(2)))
    return population.draw(rng), rng


def objective_off_its_optimum(method, paired, seed, people=150, missing=0.08):
    responses, rng = draw(paired, seed, people, missing)
    cross = ((1, 1), (5, 0)) if METHODS[method].joint else ()
    responses = replace(responses, scale=replace(responses.scale, cross_loadings=cross))
    scale = replace(responses.scale, covariances=((0, 4),))
    objective, start = METHODS[method].problem(Plan.of([method], method).summaries(responses), scale, factor=1)
    return objective, start + rng.normal(0, 0.03, start.shape)


def quotients(function, theta):
    steps = STEP * np.eye(theta.size).reshape(-1, *theta.shape)
    return (function(theta + steps) - function(theta - steps)) / (2 * STEP)


@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.parametrize(("method", "paired"), JOINT + MARGINAL)
def test_gradient(method, paired, seed):
    objective, theta = objective_off_its_optimum(method, paired, seed)
    gradient = objective.evaluate(theta[None])[1].ravel()
    numerical = quotients(lambda thetas: objective.evaluate(thetas)[0], theta)
    np.testing.assert_allclose(gradient, numerical, rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("missing", [0, 0.08])
@pytest.mark.parametrize(("method", "paired"), [("linear", False), ("linear", True), *MARGINAL])
def test_observed_information(method, paired, missing):
    objective, theta = objective_off_its_optimum(method, paired, 3, missing=missing)
    numerical = quotients(lambda thetas: objective.evaluate(thetas)[1], theta).reshape(*theta.shape, *theta.shape)
    hessian = objective.sandwich(theta).hessian
    np.testing.assert_allclose(hessian, np.einsum("bibj->bij", numerical), atol=2e-5 * np.abs(hessian).max())


@pytest.mark.parametrize(("method", "paired"), JOINT[:4])
def test_jacobian_of_the_polychoric_model(method, paired):
    objective, theta = objective_off_its_optimum(method, paired, 4)
    sandwich = objective.sandwich(theta)
    numerical = quotients(lambda thetas: np.array([-objective.sandwich(one).residuals for one in thetas]), theta)
    numerical = np.einsum("bsbp->bps", numerical.reshape(*theta.shape, *sandwich.residuals.shape))
    whole = sandwich.jacobian.transposed_times(np.tile(np.eye(objective.weights.shape[1]), (len(theta), 1, 1))).mT
    np.testing.assert_allclose(whole[:, objective.cuts :], numerical, atol=1e-8)

    # Where the model fits exactly, D'WD is the Hessian: that covers the thresholds' rows.
    objective.statistics.matrices -= objective.statistics.square(sandwich.residuals)
    objective._thresholds = objective._standardise(Structure(objective.layout, theta), theta)[1]
    hessian = quotients(lambda thetas: objective.evaluate(thetas)[1], theta).reshape(*theta.shape, *theta.shape)
    people = objective.statistics.counts[:, None, None]
    np.testing.assert_allclose(sandwich.hessian * (people - 1) / people, np.einsum("bibj->bij", hessian), atol=1e-5)


@pytest.mark.parametrize("paired", [False, True])
@pytest.mark.parametrize("method", ["ccfa", "linear"])
@pytest.mark.parametrize("pattern", PATTERNS)
def test_derivatives_of_each_pattern(pattern, method, paired):
    rng = np.random.default_rng(8)
    sample = patterned(pattern, [200] * 2, paired=paired).draw(rng)
    objective, theta = METHODS[method].problem(Plan.of([method], method).summaries(sample), sample.scale)
    theta += rng.normal(0, 0.02, theta.shape)
    numerical = quotients(lambda thetas: objective.evaluate(thetas)[0], theta)
    np.testing.assert_allclose(objective.evaluate(theta[None])[1].ravel(), numerical, rtol=1e-5, atol=1e-5)
    if method == "linear":
        found, function = objective.sandwich(theta).hessian, lambda thetas: objective.evaluate(thetas)[1]
    else:
        units = np.tile(np.eye(objective.weights.shape[1]), (len(theta), 1, 1))
        found = -objective.sandwich(theta).jacobian.transposed_times(units)
        function = objective.residuals
    numerical = np.einsum("bibj->bij", quotients(function, theta).reshape(*theta.shape, len(theta), -1))
    np.testing.assert_allclose(found, numerical, atol=1e-6 * np.abs(found).max())


def test_regression_gradient_and_curvature():
    rng = np.random.default_rng(5)
    scores, group_of = rng.normal(size=(2, 300)), rng.integers(0, 3, 300)
    answers = np.array([np.digitize(scores[0] + rng.normal(size=300), [-1, 0, 1]), (scores[1] > rng.normal(size=300))])
    answers[:, :9] = -1
    regressions, rows = Regressions(answers, scores, group_of, REPORTED), np.arange(2)
    points = np.tile([-1.0, 0.1, 1.2, 0.2, 0.9, 0, 0], (2, 3)) + rng.normal(0, 0.05, (2, 21))
    steps = STEP * np.eye(21)
    ahead, behind = ([regressions.evaluate(points + sign * step, rows) for step in steps] for sign in (1, -1))
    slopes, second = (
        np.array([(a[part] - b[part]) / (2 * STEP) for a, b in zip(ahead, behind, strict=True)]) for part in (0, 1)
    )
    np.testing.assert_allclose(regressions.evaluate(points, rows)[1], slopes.T, atol=1e-6)
    np.testing.assert_allclose(
        regressions._curvature(points)[0], np.einsum("gigj->gij", second[:, 0].reshape(3, 7, 3, 7)), atol=1e-6
    )


@pytest.mark.parametrize(("people", "missing"), [(60, 0), (400, 0), (400, 0.05)])  # under and over 6³ complete rows
def test_linear_meat_is_the_products_of_each_person_s_scores(people, missing):
    objective, theta = objective_off_its_optimum("linear", False, 6, people, missing)
    answers = draw(False, 6, people, missing)[0].answers[0]

    def logliks(thetas):
        structure, values = Structure(objective.layout, thetas[:, 0]), np.zeros((len(thetas), people))
        for person, row in enumerate(answers):
            seen = ~np.isnan(row)
            covariances, errors = structure.covariances[:, seen][:, :, seen], (row - structure.means)[:, seen]
            distances = np.vecdot(errors, np.linalg.solve(covariances, errors[..., None])[..., 0])
            values[:, person] = -(np.linalg.slogdet(covariances)[1] + distances) / 2
        return values

    scores = quotients(logliks, theta[:1])
    np.testing.assert_allclose(objective.sandwich(theta).meat.blocks[0], scores @ scores.T, rtol=1e-6, atol=1e-5)


def test_fourth_moments_serve_nearly_collinear_items(monkeypatch):
    sample = correlated_factors([0.7] * 6, [600] * 3, [0, 0.3, -0.2], categories=None).draw(np.random.default_rng(7))
    sample = replace(sample, scale=replace(sample.scale, covariances=((0, 1),)))
    for answers in sample.answers:
        answers[:, 1] = answers[:, 0] + answers[:, 1] / 200

    def steps():
        plan = Plan.of(["linear"], "linear", baselines=(), misfit_alpha=0)
        return run_battery(sample, plan).statistics.steps[Key("linear", "MLR")][:, 0]

    def by_person(products, factors, offsets):
        scores = np.prod(factors @ products._whole, axis=0) - offsets[:, None]
        return scores @ scores.T

    by_moments = steps()
    monkeypatch.setattr(ScoreProducts, "summed", by_person)
    np.testing.assert_allclose(by_moments, steps(), atol=0.01, equal_nan=False)


def test_people_arranged_in_parts_give_the_same_likelihood(monkeypatch):
    whole, theta = objective_off_its_optimum("grm", False, 1)
    monkeypatch.setattr("mireport.models.panels._ARRANGED", 40)
    in_parts, _ = objective_off_its_optimum("grm", False, 1)
    for found, wanted in zip(in_parts.evaluate(theta[None]), whole.evaluate(theta[None]), strict=True):
        np.testing.assert_allclose(found, wanted, atol=1e-3)
