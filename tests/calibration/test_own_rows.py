from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from benchmarks.populations import correlated_factors
from benchmarks.real_answers import styled
from mireport.battery.plan import Plan
from mireport.battery.run import run_battery
from mireport.battery.statistics import Key, OfTest
from mireport.calibration.design import own_rows
from mireport.calibration.latent_responses import ResponseModel, posterior

LOADINGS = np.linspace(0.55, 0.8, 6)


def fitted(sample):
    method = "ccfa" if sample.scale.ordinal else "linear"
    return run_battery(sample, Plan.of([method], method, baselines=(), misfit_alpha=0).for_simulation())


def estimates(sample, model, kind):
    battery = fitted(sample)
    solution = battery.fits.ladder(battery.plan.primary).solution(model)
    return solution.model.layout.by_group((solution.standardised if model == "configural" else solution).theta, kind)


def steps(sample):
    battery = fitted(sample)
    return battery.statistics.steps[Key(battery.plan.primary, battery.plan.deciding(battery.plan.primary))][:2]


DESIGNS = {
    "two groups": {"sizes": [900, 500], "means": [0, 0.8]},
    "four groups": {"sizes": [500, 400, 300, 600], "means": [0, 0.6, -0.5, 0.2]},
    "two factors": {"sizes": [700, 700], "means": [0, 0.6], "factors": 2},
    "continuous": {"sizes": [700, 700], "means": [0, 0.6], "categories": None},
    "two waves": {"sizes": [600] * 2, "means": [0, 0.5], "paired": True},
    "three waves": {"sizes": [600] * 3, "means": [0, 0.3, 0.6], "paired": True},
}


def sample_and_deals(design, shift):
    rng = np.random.default_rng(1)
    population = correlated_factors(LOADINGS, **DESIGNS[design])
    population = replace(population, missing=tuple(rng.random(own.shape) < 0.04 for own in population.missing))
    sample = population.with_thresholds_shifted(1, [1], shift).draw(rng)
    source = own_rows(fitted(sample).fits).invariant
    return sample, [source.draw(rng) for _ in range(12)]


@pytest.mark.parametrize("design", DESIGNS)
def test_dealing_keeps_the_rows_and_the_differences_in_the_traits(design):
    sample, drawn = sample_and_deals(design, 0)
    rows = [sorted(np.nan_to_num(np.concatenate(own.answers), nan=-9).tolist()) for own in (sample, drawn[0])]
    assert rows[0] == rows[1] and drawn[0].sizes.tolist() == sample.sizes.tolist()
    means = np.mean([estimates(own, "scalar", "mean") for own in drawn], axis=0)
    np.testing.assert_allclose(means, estimates(sample, "scalar", "mean"), atol=0.08)


@pytest.mark.parametrize("design", DESIGNS)
def test_dealing_removes_the_bias(design):
    sample, drawn = sample_and_deals(design, 0.5)
    tests = np.mean([steps(own) for own in drawn], axis=0)
    df = tests[:, OfTest.DF]
    assert (tests[:, OfTest.STATISTIC] < df + 4 * np.sqrt(2 * df / 12)).all()
    assert stats.chi2.sf(*steps(sample)[1, :2]) < 1e-4


def test_a_missed_wave_stays_missed():
    rng = np.random.default_rng(2)
    sample = correlated_factors(LOADINGS, [300] * 2, [0, 0.3], paired=True).draw(rng)
    sample.answers[1][:90] = np.nan
    assert own_rows(fitted(sample).fits).invariant.draw(rng).sizes.tolist() == [300, 210]


@pytest.mark.parametrize("categories", [2, 5, None])
def test_planted_bias_has_the_stated_size(categories):
    rng = np.random.default_rng(3)
    sample = correlated_factors(LOADINGS, [15_000] * 2, [0, 0], categories=categories).draw(rng)
    pool = own_rows(fitted(sample).fits)

    def standardised(drawn):
        loadings = estimates(drawn, "configural", "loading")
        if categories is None:
            sds = np.sqrt(loadings**2 + estimates(drawn, "configural", "residual"))
            return loadings / sds, estimates(drawn, "configural", "intercept") / sds
        sds = np.sqrt(1 + loadings**2)
        return loadings / sds, -estimates(drawn, "configural", "threshold").reshape(2, 6, -1).mean(axis=2) / sds

    only = np.arange(6) == 4
    for bias, changes in (({"drop": 0.2}, (-0.2 * only, 0)), ({"shift": 0.5}, (0, -0.5 * only))):
        for found, change in zip(standardised(pool.with_bias(1, [4], **bias).draw(rng)), changes, strict=True):
            np.testing.assert_allclose(found[1] - found[0], change, atol=0.045)


def test_misfit_that_passes_for_bias_is_in_the_invariant_samples_too():
    rng = np.random.default_rng(4)
    sample = styled([6000] * 2, [0, 1], rng)
    observed, drawn = (steps(own)[1, 0] for own in (sample, own_rows(fitted(sample).fits).invariant.draw(rng)))
    assert observed > 3 * 39 and 0.6 < drawn / observed < 1.6


def test_trait_scores_are_those_of_numerical_integration():
    rng, loadings, cuts = np.random.default_rng(5), LOADINGS / np.sqrt(1 - LOADINGS**2), np.array([-1.0, 0.2, 1.5])
    model = ResponseModel(loadings[:, None], np.zeros(6), np.eye(1), np.eye(6), (cuts,) * 6, np.ones(6), LOADINGS)
    codes = rng.integers(-1, 4, (200, 1, 6))
    nodes, ends = np.linspace(-6, 6, 241), np.concatenate([[-np.inf], cuts, [np.inf]])
    shares = np.diff(stats.norm.cdf(ends - np.multiply.outer(nodes, loadings)[..., None]), axis=2)
    shares = np.concatenate([shares, np.ones((241, 6, 1))], axis=2)
    weights = shares[:, np.arange(6), codes[:, 0]].prod(axis=2) * stats.norm.pdf(nodes)[:, None]
    means = nodes @ weights / weights.sum(axis=0)
    found = posterior(model, codes)
    np.testing.assert_allclose(found.traits.ravel(), means, atol=0.005)
    np.testing.assert_allclose(
        found.trait_variances.ravel(), nodes**2 @ weights / weights.sum(axis=0) - means**2, atol=0.02
    )
