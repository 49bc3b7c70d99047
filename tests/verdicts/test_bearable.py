"""By default, a method that the data can bear decides."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.populations import correlated_factors, report_on
from mireport.battery.demands import selective_missing, too_few_people
from tests.hard_samples import skip_unless_high
from tests.tables.stored import the_row

QUICK = {"methods": ["ccfa", "grm", "linear"], "baselines": ["anchored"]}


def skipped(factors=1, biased=()):
    population = correlated_factors([0.75] * 6 * factors, [1500] * 2, [0, 0.8], factors=factors)
    sample = population.with_thresholds_shifted(1, list(biased), 0.6).draw(np.random.default_rng(1))
    for answers in sample.answers:
        skip_unless_high(answers, (0, 1), range(2, 6), 6)
    return sample


def waves(people, items=6):
    return correlated_factors([0.7] * items, [people] * 2, [0, 0], paired=True).draw(np.random.default_rng(1))


def test_under_skip_logic_all_that_decides_is_of_full_information(tmp_path):
    results = report_on(skipped(factors=2, biased=[4, 9]), analysis=QUICK, calibration={"replications": 5})
    assert (results.analyses.primary_method[0], results.analyses.base_method[0]) == ("grm", "linear")
    assert set(results.tests.query("deciding").method) == set(results.partial_tests.method) == {"grm"}
    assert set(results.verdicts.query("invariant == False").item.dropna()) == {"q05", "q10"}
    assert set(results.partial_fits.factor) == {"F1", "F2"} and set(results.conclusions.method) == {"grm"}
    assert results.differences.query("basis == 'partial'").d.tolist() == pytest.approx([0.8, 0.8], abs=0.1)
    assert set(results.effects.item.dropna()) == {"q05", "q10"}

    results.write(tmp_path, ["html"])
    page = " ".join((tmp_path / "report.html").read_text("utf-8").split())
    assert page.count("graded response model decided, by robust full-information") == 1  # in the Method paragraph
    assert "The data did not suit the usual method" in page


@pytest.mark.parametrize("named", [{"methods": ["ccfa", "grm"], "primary": "ccfa"}, {"methods": ["ccfa"]}])
def test_a_method_that_the_spec_names_stays_with_a_caution(named):
    results = report_on(skipped(), analysis=named | {"baselines": []})
    assert results.analyses.primary_method[0] == "ccfa"
    notice = the_row(results, "notices", code="method-strained")
    assert notice["prominent"] and "analysis.primary to grm" in notice["message"]


def test_a_residual_covariance_rules_the_graded_model_out():
    sample = skipped()
    scale = {"factors": {"F1": list(sample.scale.items)}, "residual_covariances": [["q03", "q04"]]}
    assert set(report_on(sample, analysis=QUICK, scale=scale).tests.query("deciding").method) == {"linear"}


def test_selective_dropout_is_decided_by_the_linear_model():
    sample = waves(600)
    sample.answers[1][sample.answers[0].sum(axis=1) > 22] = np.nan
    results = report_on(sample, analysis={"baselines": ["anchored"]})
    assert set(results.tests.query("deciding").method) == {"linear"}
    assert the_row(results, "differences", basis="scalar")["d"] == pytest.approx(0, abs=0.15)
    change = the_row(results, "conclusions")  # by full information, on the categorical CFA's items
    assert change["method"] == "ccfa" and change["d"] == pytest.approx(0, abs=0.15)


def test_too_few_people_are_decided_by_the_linear_model():
    results = report_on(waves(45, items=12), analysis={"baselines": ["anchored"]})
    assert set(results.tests.query("deciding").method) == {"linear"}
    assert "45 people" in the_row(results, "notices", code="method-chosen")["message"]
    assert results.verdicts.invariant.notna().all() and too_few_people(waves(200, items=12)) is None


@pytest.mark.parametrize(("people", "base_fit"), [(45, "unjudged"), (110, "good")])
def test_the_linear_model_s_fit_is_judged_where_the_people_allow(people, base_fit):
    analysis = the_row(report_on(waves(people, items=10), analysis={"baselines": []}), "analyses")
    assert analysis["primary_method"] == "linear" and analysis["base_fit"] == base_fit


@pytest.mark.parametrize("kind", ["by chance", "booklets", "a few of the highest"])
def test_ordinary_missing_answers_are_no_selection(kind):
    rng, population = np.random.default_rng(1), correlated_factors([0.7] * 9, [500] * 2, [0, 1])
    found = 0
    for _ in range(40):
        sample = population.draw(rng)
        answers = sample.answers[1]
        gaps = {
            "by chance": rng.random(answers.shape) < 0.3,
            "booklets": np.arange(9) // 3 == rng.integers(3, size=(500, 1)),
            "a few of the highest": np.outer(np.argsort(np.argsort(answers.sum(axis=1))) >= 485, np.arange(9) == 4),
        }[kind]
        found += bool(selective_missing(replace(sample, answers=(sample.answers[0], np.where(gaps, np.nan, answers)))))
    assert found <= 2
