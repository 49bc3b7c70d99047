"""Verdicts through the whole pipeline, on samples whose truth is known."""

from dataclasses import replace

import numpy as np
import pytest
from ruamel.yaml import YAML

import mireport
from benchmarks.populations import as_frame, correlated_factors, report_on, spec_for
from benchmarks.verdicts import Cell, item_rates, misfit_rates
from tests.hard_samples import make_heywood

QUICK = {"methods": ["ccfa", "grm"], "baselines": ["anchored"]}
EIGHT = correlated_factors(np.linspace(0.55, 0.8, 8), [800] * 2, [0, 0.3])


def draw(population, seed=1):
    return population.draw(np.random.default_rng(seed))


def scale_verdict(results):
    return next(row for row in results.tables["verdicts"] if row["item"] is None)


def item_verdicts(results):
    return {row["item"]: row["invariant"] for row in results.tables["verdicts"] if row["item"]}


def test_biased_items_are_found_freed_and_leave_means_comparable():
    population = EIGHT.with_thresholds_shifted(1, [1, 5], 0.5).with_loadings_changed(1, [7], -0.3)
    results = report_on(draw(population), analysis=QUICK)
    assert {item for item, verdict in item_verdicts(results).items() if verdict is not True} == {"q02", "q06", "q08"}
    assert not set(results.anchors.query("anchor").item) & {"q02", "q06", "q08"}
    freed = set(zip(results.releases.item, results.releases.parameter, strict=True))
    assert freed >= {("q02", "thresholds"), ("q06", "thresholds"), ("q08", "loadings"), ("q08", "thresholds")}
    verdict = scale_verdict(results)
    assert (verdict["invariant"], verdict["level"], verdict["compare_means"]) == (False, "partial scalar", True)
    partial = results.latent.query("model == 'partial' and group == 'G02'").iloc[0]
    assert abs(partial["mean"] - 0.3) < 3 * partial.mean_se
    deciding = results.tests.query("deciding and item.notna()")
    assert set(deciding.estimator) == {"WLSR"} and set(deciding.hypothesis) == {"loadings", "thresholds"}
    np.testing.assert_allclose(deciding.p_adjusted, np.minimum(16 * deciding.p, 1))


def test_without_anchored_tests_items_are_undecided_and_nothing_is_freed():
    sample = draw(EIGHT.with_thresholds_shifted(1, [1], 0.5))
    results = report_on(sample, analysis={"methods": ["ccfa"], "baselines": ["constrained"]})
    assert set(item_verdicts(results).values()) == {None}
    assert results.releases.empty and scale_verdict(results)["level"] == "metric"


def test_the_combined_rule_also_asks_for_a_change_in_fit():
    sample = draw(EIGHT.with_thresholds_shifted(1, [1], 0.5))
    lenient = {"rule": "combined", "delta_rmsea": {"thresholds": 0.5}, "delta_cfi": -0.5}
    assert scale_verdict(report_on(sample, analysis=QUICK, criteria={"rule": "combined"}))["invariant"] is False
    verdict = scale_verdict(report_on(sample, analysis=QUICK, criteria=lenient))
    assert verdict["invariant"] is True and "within their cutoffs" in verdict["reason"]


def test_a_declared_anchor_that_fails_is_reported():
    results = report_on(
        draw(EIGHT.with_thresholds_shifted(1, [1], 0.5)), analysis=QUICK, anchors=["q01", "q02", "q03", "q04"]
    )
    assert "q02" in set(results.notices.query("code == 'anchor-fails' and prominent").item)


def test_two_camps_of_equal_size_are_undecided():
    population = correlated_factors([0.7] * 6, [800] * 2, [0, 0]).with_thresholds_shifted(1, [0, 1, 2], 0.6)
    results = report_on(draw(population), analysis=QUICK)
    items = results.verdicts.query("item.notna()")
    undecided = items[items.invariant.isna()]
    assert any(camp <= set(undecided.item) for camp in ({"q01", "q02", "q03"}, {"q04", "q05", "q06"}))
    assert set(undecided.cause) <= {"most-flagged", "rival-anchors"}
    assert False not in item_verdicts(results).values()
    assert scale_verdict(results)["compare_means"] is False


def test_too_few_equal_items_allow_no_comparison_of_means():
    population = correlated_factors([0.7] * 4, [800] * 2, [0, 0]).with_thresholds_shifted(1, [1], 0.6)
    verdict = scale_verdict(report_on(draw(population), analysis=QUICK, partial={"thresholds": ["q02", "q03", "q04"]}))
    assert verdict["compare_means"] is False and "too few" in verdict["reason"]


def test_a_failure_that_misfit_explains_is_undecided_and_its_spec_line_works():
    correlations = np.eye(6)
    correlations[0, 1] = correlations[1, 0] = 0.6
    population = correlated_factors(np.linspace(0.8, 0.55, 6), [4000] * 2, [0, 1])
    sample = draw(replace(population, residual_correlations=np.array([correlations] * 2)))
    verdict = scale_verdict(report_on(sample, analysis=QUICK))
    assert verdict["invariant"] is None
    line = YAML(typ="safe").load(verdict["reason"].split("in the spec: ")[1])
    assert line == {"residual_covariances": [["q01", "q02"]]}

    spec = spec_for(sample, analysis=QUICK)
    mended = mireport.run(spec | {"scale": spec["scale"] | line}, as_frame(sample))
    assert scale_verdict(mended)["invariant"] is True
    assert set(mended.tests.query("deciding").method) == {"ccfa"}


def test_a_poor_base_model_supports_no_claim():
    two_factors = draw(correlated_factors([0.8] * 12, [500] * 2, [0, 0], factors=2))
    spec = spec_for(two_factors, analysis=QUICK, scale={"factors": {"One": list(two_factors.scale.items)}})
    results = mireport.run(spec | {"criteria": {"alpha": 0.001}}, as_frame(two_factors))
    assert results.analyses.base_fit[0] == "poor" and scale_verdict(results)["invariant"] is None


def test_a_factor_without_an_anchor_is_refused():
    sample = draw(correlated_factors([0.7] * 6, [100] * 2, [0, 0], factors=2))
    with pytest.raises(mireport.InputError, match=r"F2.*anchor"):
        report_on(sample, anchors=["q01"])


# Small versions of benchmarks/verdicts.py. Each bound is its target plus three Monte Carlo standard errors.
def within(target, samples):
    return target + 3 * np.sqrt(target * (1 - target) / samples)


def test_error_rates_without_bias():
    assert item_rates(Cell(5, 250), 100)["any clean item flagged"] <= within(0.07, 100)
    assert item_rates(Cell(6, 500, paired=True), 60)["any clean item flagged"] <= within(0.07, 60)


def test_error_rates_with_two_fifths_of_the_items_biased():
    rates = item_rates(Cell(10, 250, 0.4, 0.5), 80)
    assert rates["any clean item flagged"] <= within(0.1, 80)
    assert 1 - rates["biased items found"] <= within(0.05, 80)


def test_error_rates_under_misfit():
    assert misfit_rates(0.0, 48)["scale called non-invariant"] <= within(0.15, 48)
    assert 1 - misfit_rates(0.5, 24)["that item flagged"] <= within(0.1, 24)


def test_a_model_too_large_for_memory_is_refused_at_once():
    with pytest.raises(mireport.InputError, match="160 items in 2 groups"):
        report_on(draw(correlated_factors([0.7] * 160, [60] * 2, [0, 0])))


@pytest.mark.parametrize("seed", range(4))
def test_a_group_in_which_the_items_measure_nothing_is_not_called_comparable(seed):
    population = correlated_factors([0.7] * 6, [400] * 2, [0, 0], categories=None)
    verdict = scale_verdict(report_on(draw(population.with_loadings_changed(1, range(6), -0.7), seed)))
    assert verdict["invariant"] is not True and verdict["level"] in (None, "configural")


def test_one_factor_without_a_solution_leaves_the_others_their_verdicts():
    sample = draw(correlated_factors([0.7] * 7, [500] * 2, [0, 0], factors=2).with_thresholds_shifted(1, [1], 0.6))
    make_heywood(sample.answers[1], 4, (5, 6))  # in a factor of three items, which can spare none
    results = report_on(sample, analysis=QUICK)
    assert results.verdicts.query("item.isna()").invariant.tolist() == [False, None]
    assert item_verdicts(results)["q02"] is False and item_verdicts(results)["q06"] is None
    assert results.analyses.base_fit[0] == "unjudged" and "factors-alone" in set(results.notices.code)


def test_a_mend_in_one_factor_clears_nothing_in_another():
    correlations = np.eye(10)
    correlations[0, 1] = correlations[1, 0] = 0.6
    population = correlated_factors([0.7] * 10, [800] * 2, [0, 0], factors=2).with_thresholds_shifted(1, [7], 0.5)
    results = report_on(draw(replace(population, residual_correlations=np.array([correlations] * 2))), analysis=QUICK)
    assert set(results.misfit.factor.dropna()) == {"F1"} and item_verdicts(results)["q08"] is False


def test_waves_that_share_nobody_are_refused():
    population = correlated_factors([0.7] * 4, [200] * 3, [0] * 3, paired=True)
    population.missing[0][100:] = population.missing[2][:100] = True
    with pytest.raises(mireport.InputError, match="F1 in G01 and F1 in G03"):
        report_on(draw(population))


@pytest.mark.parametrize("unit", [1e-9, 1e6])
def test_the_unit_of_continuous_items_changes_no_test(unit):
    sample = draw(correlated_factors([0.7] * 5, [200] * 2, [0, 0.3], categories=None))
    scaled = replace(sample, answers=tuple(unit * answers for answers in sample.answers))
    np.testing.assert_allclose(report_on(scaled).tests.statistic, report_on(sample).tests.statistic, atol=2e-3)


def test_the_saturated_model_is_found_with_most_answers_missing():
    rng, population = np.random.default_rng(1), correlated_factors([0.7] * 9, [500] * 2, [0, 0], categories=None)
    sample = replace(population, missing=tuple(rng.random((500, 9)) < 0.6 for _ in range(2))).draw(rng)
    assert report_on(sample, analysis={"baselines": []}).fits.chisq.notna().all()


def test_a_p_value_below_every_simulated_one_is_not_within_monte_carlo_error():
    sample = draw(correlated_factors([0.7] * 4, [500] * 2, [0, 0]).with_thresholds_shifted(1, [1], 1))
    results = report_on(
        sample,
        analysis={"methods": ["ccfa"], "baselines": ["anchored"]},
        criteria={"alpha": 0.1},
        calibration={"replications": 49},
    )
    assert results.tests.query("item.isna() and hypothesis == 'thresholds' and deciding").p_calibrated.item() == 1 / 50
    advice = " ".join(results.recommendations.query("topic == 'monte-carlo'").text)
    assert "equal thresholds" not in advice and "q02" not in advice
