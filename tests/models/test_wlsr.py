from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from benchmarks.populations import correlated_factors
from benchmarks.real_answers import questionnaires, split, styled
from mireport.battery.plan import Plan
from mireport.battery.restrictions import hold
from mireport.battery.run import run_battery
from mireport.battery.statistics import Key, Statistics, p_values
from mireport.models.estimators import covariance_at
from mireport.models.indices import PowerSums, match_moments
from mireport.models.inverse import Inverse
from mireport.models.polychoric import Polychorics
from mireport.models.precision import REPORTED
from mireport.sample.people import People

LADDER = Plan.of(["ccfa"], "ccfa", baselines=(), misfit_alpha=0)


def jackknife(estimate, rows):
    """Leaving out each distinct row once."""
    _, first, people = np.unique(rows, axis=0, return_index=True, return_counts=True)
    values = np.array([estimate(np.delete(rows, place, axis=0)) for place in first])
    return np.sqrt(people @ (values - np.average(values, 0, people)) ** 2)


def test_the_robust_standard_error_of_a_polychoric_is_the_jackknife_s_and_the_usual_one_is_not():
    codes = styled([4000], [0.3], np.random.default_rng(1)).categories.codes[0][:, [0, 8]]

    def polychorics(rows):
        return Polychorics([People(rows)], np.array([5, 5]), REPORTED)

    wanted = jackknife(lambda rows: polychorics(rows).correlations[0, 0], codes)
    assert 1 / polychorics(codes).robust_sampling.weights[0, -1] == pytest.approx(wanted, rel=0.005)
    assert 1 / polychorics(codes).sampling.weights[0, -1] < 0.95 * wanted


def test_standard_errors_match_the_spread_of_estimates_on_styled_answers():
    rng, found = np.random.default_rng(2), []
    for _ in range(150):
        ladder = run_battery(styled([600] * 2, [0, 0], rng), LADDER.for_simulation()).fits.ladder("ccfa")
        at = ladder.objective.layout.positions[0, ladder.objective.layout.columns("loading")]
        errors = [np.diag(covariance_at(ladder.estimator(name), ladder.scalar, at)) for name in ("WLSR", "WLSMV")]
        found.append([ladder.scalar.theta.flat[at], *errors])
    estimates, robust, usual = np.transpose(found, (1, 0, 2))
    assert np.mean(robust.mean(0) / estimates.var(0)) == pytest.approx(1, abs=0.15)
    assert usual.mean() < 0.9 * robust.mean()


def test_random_splits_of_real_answers_are_rejected_at_the_nominal_rate():
    rng, real = np.random.default_rng(3), next(questionnaires(None)).answers(["Neuro"])
    runs = Statistics.stack(
        [run_battery(split(*real, [300] * 2, rng), LADDER.for_simulation()).statistics for _ in range(300)]
    )
    robust, usual = ((p_values(runs.steps[Key("ccfa", name)]) < 0.05).mean(axis=0) for name in ("WLSR", "WLSMV"))
    assert (np.abs(robust - 0.05) < 0.035).all() and usual[0] > 0.12


@pytest.mark.parametrize("design", [{"sizes": [300, 200, 250]}, {"sizes": [300] * 3, "paired": True}])
def test_the_moments_of_a_step_are_those_of_dense_algebra(design):
    sample = correlated_factors([0.6, 0.7, 0.8, 0.7], means=[0, 0.3, -0.2], **design).draw(np.random.default_rng(4))
    ladder = run_battery(sample, LADDER).fits.ladder("ccfa")
    sandwich, shape = ladder.scalar.sandwich, ladder.scalar.theta.shape
    unit = np.eye(np.prod(shape)).reshape(*shape, -1)
    free, null = (Inverse(ladder.solution(model).model, sandwich.hessian) for model in ("metric", "scalar"))
    meat, wide, narrow = ((matrix @ unit).reshape(np.prod(shape), -1) for matrix in (sandwich.meat, free, null))
    product = (wide - narrow) @ meat
    assert sandwich.meat.moments(free - null)[:2] == pytest.approx((np.trace(product), np.trace(product @ product)))


def test_an_item_s_test_is_that_of_its_two_models_even_where_other_items_are_biased():
    population = correlated_factors(np.linspace(0.55, 0.8, 6), [20_000] * 2, [0, 0.5])
    sample = population.with_loadings_changed(1, [0], -0.3).with_thresholds_shifted(1, [1], 0.5)
    plan = Plan.of(["ccfa"], "ccfa", ["ccfa"], baselines=("anchored",), anchors=(3, 4, 5), misfit_alpha=0)
    battery = run_battery(sample.draw(np.random.default_rng(5)), plan)
    ladder, p = battery.fits.ladder("ccfa"), p_values(battery.statistics.items[Key("ccfa", "WLSR", None, "anchored")])
    configural, anchors = ladder.objective.layout.configural, [3, 4, 5]
    equal, loading_equal, free = ladder.fit(
        [
            hold(configural, [2, *anchors], [2, *anchors]),
            hold(configural, [2, *anchors], anchors),
            hold(configural, anchors, anchors),
        ]
    )
    for place, (null, freer, df) in enumerate(((loading_equal, free, 1), (equal, loading_equal, 4))):
        statistic = ladder.estimator("WLSR").difference(null, freer).statistic
        assert p[2, place] == pytest.approx(stats.chi2.sf(statistic, df), abs=0.06)
    assert p[0, 0] < 1e-20 and p[1, 1] < 1e-20


def test_a_statistic_has_the_tail_of_its_weighted_sum():
    weights, rng = np.array([3, 0.6, 0.3, 0.1]), np.random.default_rng(6)
    sums = rng.chisquare(1, (400_000, 4)) @ weights
    moments = [np.sum(weights**power) for power in (1, 2, 3)]
    for share in (0.05, 0.0025):
        p = stats.chi2.sf(match_moments(np.quantile(sums, 1 - share), 4, PowerSums(*moments)), 4)
        assert p == pytest.approx(share, rel=0.12)
    assert (np.diff(match_moments(np.geomspace(10, 1e6, 40), 4, PowerSums(*moments))) > 0).all()


def test_groups_that_answered_fewer_items_get_less_weight():
    rng, population = np.random.default_rng(7), correlated_factors([0.7] * 4, [400] * 2, [0, 0])
    missing = np.zeros((400, 4), bool), (np.arange(400) < 300)[:, None] & (np.arange(4) == 0)
    ladder = run_battery(replace(population, missing=missing).draw(rng), LADDER).fits.ladder("ccfa")
    weights = ladder.estimator("WLSR").common_weights
    assert (weights[1] / weights[0])[[0, 4, 16, -1]] == pytest.approx([0.5, 1, 0.5, 1])
