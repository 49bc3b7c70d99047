"""What the methods find where the truth is known, and what they do where there is no answer."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.populations import correlated_factors, report_on
from mireport.battery.ladder import climb
from mireport.battery.plan import Plan
from mireport.battery.restrictions import loadings_first
from mireport.battery.run import run_battery
from mireport.battery.statistics import Key, OfTest
from mireport.models.precision import REPORTED
from tests.hard_samples import make_heywood


def test_ccfa_and_grm_recover_the_same_generating_parameters():
    standard = np.array([0.5, 0.6, 0.7, 0.8, 0.65])
    population = correlated_factors(standard, [40_000] * 2, [0, 0.4], np.linspace(-0.4, 0.4, 5))
    population = replace(population, latent_covariances=np.array([[[1.0]], [[1.3]]]))
    results = report_on(
        population.draw(np.random.default_rng(1)), analysis={"methods": ["ccfa", "grm"], "baselines": []}
    )
    residual_sd = np.sqrt(1 - standard**2)
    thresholds = (np.array(population.thresholds) - population.intercepts[0, :, None]) / residual_sd[:, None]
    truth = np.concatenate([thresholds.ravel(), standard / residual_sd])

    found = [
        results.estimates.query(f"estimator == '{name}' and model == 'scalar'") for name in ("WLSMV", "ML", "WLSR")
    ]
    for estimates in found:
        assert (np.abs(estimates.estimate - truth) < 4 * estimates.se).all() and estimates.se.max() < 0.015
    np.testing.assert_allclose(found[0].estimate, found[1].estimate, atol=0.005)
    latent = results.latent.query("group == 'G02' and model == 'scalar'")
    assert (np.abs(latent["mean"] - 0.4) < 4 * latent.mean_se).all()
    assert (np.abs(latent.variance - 1.3) < 4 * latent.variance_se).all()


@pytest.mark.parametrize("method", ["grm", "grm-logit"])
@pytest.mark.parametrize("loadings", [[0.9] * 25, [0.7, 0.8, 0.8, 0.8, 0.97]], ids=["25 steep", "one very steep"])
def test_quadrature_adapts_to_the_slopes(method, loadings):
    """Beside weaker items, the very steep one would be a Heywood case in a third of samples."""
    population = correlated_factors(loadings, [400] * 2, [0, 0.3]).with_thresholds_shifted(1, [1], 0.4)
    sample = population.draw(np.random.default_rng(2))
    plan = Plan.of([method], method, [method], baselines=("constrained",), misfit_alpha=0).only_deciding([method])
    finest = replace(REPORTED, spacing=0.45, reach=8.0, leak=1e-9, refit_tolerance=1e-5)
    ours, exact = (run_battery(sample, replace(plan, precision=precision)) for precision in (REPORTED, finest))
    for table in ("steps", "items"):
        (found,), (wanted,) = (getattr(battery.statistics, table).values() for battery in (ours, exact))
        np.testing.assert_allclose(
            found[..., OfTest.STATISTIC], wanted[..., OfTest.STATISTIC], atol=0.02, equal_nan=False
        )
    values = [[solution.value for solution in battery.fits.ladder(method, 0).solutions] for battery in (ours, exact)]
    np.testing.assert_allclose(*values, atol=0.02)


@pytest.mark.parametrize("categories", [5, None])
def test_simulated_samples_get_nearly_the_reported_statistics(categories):
    """They differ by single precision, earlier stopping, and item traces frozen at the base model."""
    sample = correlated_factors(np.linspace(0.5, 0.8, 10), [500] * 2, [0, 0.3], categories=categories).draw(
        np.random.default_rng(3)
    )
    methods = ("ccfa", "grm", "lor") if categories else ("linear",)
    plan = Plan.of(methods, methods[0], methods, anchors=tuple(range(6)))
    reported, quick = (run_battery(sample, each).statistics for each in (plan, plan.for_simulation()))
    for key, tests in reported.steps.items():
        np.testing.assert_allclose(quick.steps[key][:, 0], tests[:, 0], atol=0.02, rtol=0.005, equal_nan=False)
    for key, tests in reported.items.items():
        frozen = key.estimator != "ML"
        np.testing.assert_allclose(
            quick.items[key][..., 0], tests[..., 0], atol=0.1 if frozen else 0.02, rtol=0.1 * frozen, equal_nan=False
        )
        np.testing.assert_allclose(quick.items[key][..., 1:5], tests[..., 1:5], atol=2e-3)


def test_a_factors_steps_leave_the_other_factors_free():
    population = correlated_factors([0.7] * 8, [600] * 2, [0, 0.3], factors=2).with_thresholds_shifted(1, [6], 0.6)
    sample = population.draw(np.random.default_rng(4))
    results = report_on(sample, analysis={"methods": ["ccfa"]})
    steps = (
        results.tests.query("item.isna() and hypothesis == 'thresholds' and estimator == 'WLSR'")
        .fillna({"factor": "all"})
        .set_index("factor")
    )
    assert steps.df.to_dict() == {"all": 30, "F1": 15, "F2": 15}
    assert steps.p["F2"] < 1e-10 and steps.p["F1"] > 0.001

    # The same models with every threshold in the fit.
    battery = run_battery(sample, Plan.of(["ccfa"], "ccfa"))
    ladder, estimator = battery.fits.ladder("ccfa"), battery.fits.base.estimator
    tests = climb(estimator, ladder.fit(loadings_first(ladder.objective.layout, (4, 5, 6, 7)))).tests
    np.testing.assert_allclose(battery.statistics.steps[Key("ccfa", "WLSR", 1)], tests, atol=1e-3)


def test_separation_fails_the_regression_and_nothing_else():
    sample = correlated_factors([0.7] * 5, [200] * 2, [0, 0], categories=2).draw(np.random.default_rng(5))
    results = report_on(sample, anchors=["q01"], analysis={"methods": ["ccfa", "lor"], "lor_score": "sum"})
    # A sum of two binary items settles the answer at both of its ends.
    anchored = results.tests.query("baseline == 'anchored' and item != 'q01'")
    assert set(anchored.query("method == 'lor'").status) == {"failed"}
    assert set(anchored.query("method == 'ccfa'").status) == {"ok"}
    assert set(results.tests.query("baseline == 'constrained'").status) == {"ok"}
    assert any("q02" in message and "separates" in message for message in results.notices.message)


def test_a_runaway_slope_is_named_and_gives_no_quiet_number():
    sample = correlated_factors([0.7] * 3, [300] * 2, [0, 0]).draw(np.random.default_rng(6))
    make_heywood(sample.answers[1], 2, (0, 1))  # three items can spare none
    results = report_on(sample)
    configural = results.fits.query("model == 'configural'")
    assert not (configural.converged & configural.proper.fillna(False).astype(bool)).any()
    assert "q03" in set(results.notices.query("code == 'improper-item'").item)
    assert (results.tests.statistic.dropna() >= 0).all()
    assert (results.tests.query("method == 'lor' and baseline == 'constrained'").status == "ok").any()


@pytest.mark.parametrize("seed", range(6))
def test_tobit_finds_its_maximum_when_most_answers_are_censored(seed):
    """With one answer inside, a node on that answer gives a coarse quadrature a pole."""
    sample = correlated_factors([0.8, 0.7, 0.6, 0.6], [300] * 3, [0, 0.3, -0.4], categories=[3, 3, 4, 5])
    results = report_on(sample.draw(np.random.default_rng(seed)), analysis={"methods": ["tobit"]})
    assert results.fits.converged.all() and results.fits.proper.all()
