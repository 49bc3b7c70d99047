from dataclasses import replace

import numpy as np
import pytest

from benchmarks.populations import correlated_factors, one_factor, report_on
from tests.tables.stored import assert_agrees, run_like, stored, the_row


@pytest.mark.parametrize("name", ["base-ccfa", "base-linear", "base-linear-neuroticism"])
def test_base_model_agrees_with_lavaan_and_semtools(name):
    expected = stored(name)
    results = run_like(expected)
    for table in ("group_fits", "reliability", "residuals"):
        assert len(results.tables[table]) == len(expected[table])
    for row in expected["group_fits"]:
        assert_agrees(the_row(results, "group_fits", group=row["group"]), row, ["group"])
    for row in expected["reliability"]:
        found = the_row(results, "reliability", group=row["group"], factor=row["factor"])
        assert found["omega"] == pytest.approx(row["omega"], abs=1e-4)
    for row in expected["residuals"]:
        found = the_row(results, "residuals", group=row["group"], item=row["item"], other=row["other"])
        assert found["residual"] == pytest.approx(row["residual"], abs=1e-4)


def test_a_wave_alone_is_fitted_as_a_group_would_be():
    waves = one_factor(np.full(5, 0.7), np.zeros(2), np.ones(2), 300, stability=0.6).draw(np.random.default_rng(1))
    waves.answers[1][:60] = np.nan
    timed, apart = (
        report_on(sample, analysis={"methods": ["ccfa"]}, data={"independent": not sample.paired})
        for sample in (waves, replace(waves, paired=False))
    )
    assert timed.group_fits.chisq.tolist() == pytest.approx(apart.group_fits.chisq.tolist())
    assert timed.reliability.omega.tolist() == pytest.approx(apart.reliability.omega.tolist())


def test_residuals_over_time_are_those_within_each_wave():
    sample = one_factor(np.full(4, 0.7), np.zeros(3), np.ones(3), 300, False, 0.6).draw(np.random.default_rng(1))
    results = report_on(sample)
    for wave, answers in zip(sample.groups, sample.answers, strict=True):
        own = results.estimates.query(f"model == 'configural' and group == '{wave}'")
        loadings, unique = (own.estimate[own.parameter == kind].to_numpy() for kind in ("loading", "residual_variance"))
        standard = loadings / np.sqrt(loadings**2 + unique)
        expected = (np.corrcoef(answers.T) - np.outer(standard, standard))[np.triu_indices(4, 1)]
        assert results.residuals.query(f"group == '{wave}'").residual.tolist() == pytest.approx(expected)


def test_no_residuals_are_given_without_a_saturated_model():
    sample = correlated_factors([0.7] * 8, [300, 40], [0, 0], categories=None).draw(np.random.default_rng(1))
    sample.answers[1][:, 7] = sample.answers[1][:, :7] @ np.resize([1, -1], 7)
    residuals = report_on(sample).residuals
    assert residuals.query("group == 'G01'").residual.notna().all()
    assert residuals.query("group == 'G02'").residual.isna().all()
