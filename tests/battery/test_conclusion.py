"""The items' implied differences, and the interval over them."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.populations import one_factor
from mireport.battery.conclusion import source_of
from mireport.battery.fits import Fits
from mireport.battery.implied import Contrasts, item_lines
from mireport.battery.majorities import Implied, Majorities
from mireport.battery.plan import Plan
from mireport.followup.latent import latent_differences
from mireport.models.estimators import covariance_at

LOADINGS = np.array([0.8, 0.5, 0.7, 0.6, 0.75])


def draw(people=400, groups=2, seed=0, stability=None, shift=0.0):
    population = one_factor(
        LOADINGS, np.linspace(0, 0.5, groups), np.linspace(1, 1.5, groups), people, stability=stability
    )
    return population.with_thresholds_shifted(1, [0], shift).draw(np.random.default_rng(seed))


def source(sample, method="ccfa"):
    plan = Plan.of([method], method)
    with np.errstate(all="ignore"):
        return source_of(Fits(plan.summaries(sample), plan, sample.scale), 0)


def majorities(sample, method="ccfa"):
    return Majorities(source(sample, method).lines.differences(Contrasts.with_reference(sample.sizes)))


def implied(values, unique=1e-4, shared=0.0):
    values = np.array(values, float)
    covariance = unique * np.eye(values.shape[-1]) + shared
    return Implied(values, np.broadcast_to(covariance, (*values.shape, values.shape[-1])))


@pytest.mark.parametrize(
    ("method", "stability"),
    [(method, None) for method in ("ccfa", "grm", "grm-logit", "linear", "tobit")] + [("ccfa", 0.8), ("linear", 0.8)],
)
def test_with_all_items_equal_it_is_the_scalar_models_d_and_interval(method, stability):
    sample = draw(1500, stability=stability)
    found = source(sample, method)
    (scalar,) = latent_differences(found.estimator, found.ladder.scalar, 0, sample.sizes)
    interval = majorities(sample, method).interval
    assert (interval.equal_low + interval.equal_high) / 2 == pytest.approx(scalar.d, abs=0.01)
    assert interval.equal_high - interval.equal_low == pytest.approx(scalar.d_high - scalar.d_low, rel=0.04)


@pytest.mark.parametrize("model", ["configural", "metric"])
@pytest.mark.parametrize("stability", [None, 0.8])
def test_the_lines_covariance_is_the_delta_methods(model, stability):
    found = source(draw(groups=3, stability=stability), "linear")
    solution, positions = found.ladder.solution(model), np.arange(found.solution.theta.size)

    def lines_at(theta):
        lines = item_lines(found.estimator, replace(solution, theta=theta), 0)
        return np.stack([lines.locations, lines.loadings], axis=-1).ravel()

    steps = 1e-6 * np.eye(len(positions)).reshape(-1, *solution.theta.shape)
    jacobian = np.array([lines_at(solution.theta + step) - lines_at(solution.theta) for step in steps]).T / 1e-6
    expected = jacobian @ covariance_at(found.estimator, solution, positions) @ jacobian.T
    covariance = item_lines(found.estimator, solution, 0).covariance.transpose(0, 2, 4, 1, 3, 5)
    assert covariance.reshape(expected.shape) == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize("stability", [None, 0.8])
def test_the_order_of_items_changes_nothing_and_that_of_groups_only_the_sign(stability):
    sample = draw(stability=stability, shift=0.4)
    if not stability:
        sample = replace(sample, answers=(sample.answers[0][:250], sample.answers[1]))
    interval = np.ravel(majorities(sample).interval)
    shuffled = replace(sample, answers=tuple(group[:, [3, 0, 4, 2, 1]] for group in sample.answers))
    assert np.ravel(majorities(shuffled).interval) == pytest.approx(interval, abs=1e-4)
    swapped = np.ravel(majorities(replace(sample, answers=sample.answers[::-1])).interval)
    assert -swapped[[0, 2, 1, 4, 3, 6, 5]] == pytest.approx(interval, abs=1e-4)


def test_a_turned_item_implies_what_it_would_if_it_were_reversed():
    sample = draw(shift=0.4)
    answers = tuple(np.column_stack([6 - group[:, 0], group[:, 1:]]) for group in sample.answers)
    turned = replace(sample, answers=answers, scale=replace(sample.scale, turned=frozenset({0})))
    assert np.ravel(majorities(turned).interval) == pytest.approx(np.ravel(majorities(sample).interval), abs=1e-4)


def test_an_item_that_measures_nothing_hardly_counts():
    sample, rng = draw(1000), np.random.default_rng(1)
    scale = replace(sample.scale, items=(*sample.scale.items, "noise"), factor_of=(0,) * 6)
    answers = tuple(np.column_stack([group, rng.integers(1, 6, len(group))]) for group in sample.answers)
    with_noise = majorities(replace(sample, scale=scale, answers=answers)).interval
    assert np.ravel(with_noise[:3]) == pytest.approx(np.ravel(majorities(sample).interval[:3]), abs=0.02)


def test_a_runaway_loading_in_one_group_leaves_the_metric_model():
    sample = draw()
    focal = sample.answers[1].copy()
    focal[:, 0] = np.round(focal[:, 1:].mean(axis=1))
    found = source(replace(sample, answers=(sample.answers[0], focal)))
    assert found.model == "metric"
    interval = Majorities(found.lines.differences(Contrasts.with_reference(sample.sizes))).interval
    assert interval.low < 0.5 / np.sqrt(1.25) < interval.high


def test_a_contrast_of_four_cells_is_a_difference_in_change():
    sample = draw(4000, groups=4)
    contrast = Contrasts(np.array([[0, 1, 2, 3]]), np.array([[1.0, -1, 1, -1]]), np.array([[0.5, 0, 0.5, 0]]))
    interval = Majorities(source(sample).lines.differences(contrast)).interval
    assert interval.estimate == pytest.approx(-1 / 3 / np.sqrt(7 / 6), abs=0.06)


def test_items_that_agree_give_the_interval_with_all_items_equal():
    interval = Majorities(implied([0.3] * 4, unique=0.04, shared=0.03)).interval
    assert interval[:3] == pytest.approx([0.3, 0.3 - 1.959964 * 0.2, 0.3 + 1.959964 * 0.2])


def test_few_degrees_of_freedom_widen_it_by_students_quantile():
    assert Majorities(implied([0.0] * 4, unique=0.04)._replace(df=15)).interval.high == pytest.approx(
        0.213145, abs=1e-6
    )


def test_the_range_runs_between_the_means_of_the_outermost_majorities():
    interval = Majorities(implied([0, 0, 0, 0, 0, 0, 0.6, 0.6, 0.6, 0.6], unique=1e-10)).interval
    assert (interval.estimate, interval.lowest_majority, interval.highest_majority) == pytest.approx(
        (0, 0, 0.4), abs=1e-4
    )


def test_three_items_get_students_interval_for_their_mean():
    interval = Majorities(implied([0.1, 0.2, 0.6], unique=1e-10)).interval
    assert interval.high == pytest.approx(0.3 + 4.302653 * np.std([0.1, 0.2, 0.6], ddof=1) / np.sqrt(3), abs=1e-4)


@pytest.mark.parametrize(
    ("values", "needed"),
    [([0.5] * 7, 7), ([-0.1] + [0.5] * 6, 6), ([-0.1, -0.1] + [0.5] * 5, 5), ([-0.1] * 3 + [0.9] * 4, 4)],
)
def test_the_items_that_overturn_a_difference_leave_only_those_that_reach_zero(values, needed):
    assert Majorities(implied([values])).items_to_reach(0, side=-1) == [needed]


@pytest.mark.parametrize("items", [3, 5, 10, 25])
def test_it_covers_without_bias_with_a_biased_minority_and_with_random_bias(items):
    rng, samples = np.random.default_rng(items), 1000
    noise = rng.normal(0, 0.1, (samples, items)) + rng.normal(0, 0.09, (samples, 1))
    minority = np.arange(items) < round(0.4 * items)
    for bias in (0, 0.35 * minority, 0.7 * minority, rng.normal(0, 0.3, noise.shape)):
        interval = Majorities(implied(noise + bias, 0.1**2, 0.09**2)).interval
        assert np.mean((interval.low < 0) & (interval.high > 0)) >= 0.92
    plain = Majorities(implied(noise, 0.1**2, 0.09**2)).interval
    assert np.mean((plain.high - plain.low) / (plain.equal_high - plain.equal_low)) < (1.25 if items < 5 else 1.15)


def test_on_skewed_items_in_a_small_group_it_is_hardly_wider_than_the_scalar_models():
    population = one_factor(np.linspace(0.6, 0.9, 7), np.zeros(2), np.ones(2), 600)
    population, rng, widths = (
        replace(population, thresholds=(np.array([0.4, 0.9, 1.4, 1.9]),) * 7),
        np.random.default_rng(0),
        [],
    )
    for _ in range(20):
        sample = population.draw(rng)
        sample = replace(sample, answers=(sample.answers[0], sample.answers[1][:150]))
        found = source(sample)
        (scalar,) = latent_differences(found.estimator, found.ladder.scalar, 0, sample.sizes)
        differences = Majorities(found.lines.differences(Contrasts.with_reference(sample.sizes)))
        widths.append((differences.interval.high - differences.interval.low) / (scalar.d_high - scalar.d_low))
    assert np.mean(widths) < 1.15
