import numpy as np
import pytest
from scipy import stats

from benchmarks.populations import one_factor, report_on
from benchmarks.repeated_and_many_groups import SEED, change_under_dropout, waves_with_dropout
from tests.tables.stored import the_row
from tests.tables.test_designs import text_of


def waves(count=2, ordinal=True):
    return one_factor(np.full(6, 0.75), np.zeros(count), np.ones(count), 600, ordinal, stability=0.7)


def test_selective_dropout_leaves_the_full_information_change_near_zero():
    rng = np.random.default_rng(SEED)
    outcomes = [change_under_dropout(rng) for _ in range(8)]
    assert abs(np.mean([outcome["linear full-information change"] for outcome in outcomes])) <= 0.08
    assert np.mean([outcome["pairwise WLSMV change"] for outcome in outcomes]) < -0.25


@pytest.mark.parametrize(("slope", "change", "lowest", "deciding"), [(0.25, 0, 1, "ccfa"), (1.5, -0.5, 3, "linear")])
def test_the_conclusion_is_right_under_mild_dropout_and_near_a_floor(slope, change, lowest, deciding, tmp_path):
    sample = waves_with_dropout(np.random.default_rng(0), 30_000, slope, change, lowest)
    results = report_on(sample, analysis={"methods": ["ccfa", "linear"]}, anchors=["x1", "x2", "x3"])
    row = the_row(results, "conclusions")
    assert (the_row(results, "analyses")["primary_method"], row["full_information"]) == (deciding, True)
    assert [row["d"], row["anchored_d"]] == pytest.approx([change, change], abs=0.02)
    assert abs(the_row(results, "differences", basis="scalar")["d"] - change) > 0.02
    text = text_of(results, tmp_path)
    assert "by full-information maximum likelihood on the ordinal answers" in text
    assert ("in the linear full-information model" in text) == (deciding == "ccfa")


def test_each_wave_is_tested_against_the_one_before():
    sample = waves(3).draw(np.random.default_rng(1))
    second, third = sample.answers[1:]
    second[:100] = third[:100] = np.nan
    totals = second.sum(axis=1)
    third[totals > 22] = np.nan
    results = report_on(sample, analysis={"methods": ["ccfa"]})

    assert results.dropout.left.tolist() == [100, np.count_nonzero(totals > 22)]
    found = the_row(results, "dropout", group="g03")
    assert found["statistic"] == pytest.approx(stats.ttest_ind(totals[totals > 22], totals[totals <= 22]).statistic)
    first = sample.answers[0].sum(axis=1)
    assert the_row(results, "dropout", group="g02")["p"] == pytest.approx(
        stats.ttest_ind(first[:100], first[100:]).pvalue
    )
    notice = the_row(results, "notices", code="selective-dropout")
    assert notice["prominent"] and "WLSMV" in notice["message"] and "g03" in notice["message"]
    assert the_row(results, "methods", method="ccfa")["suitability"] == "caution"


def test_unrelated_dropout_changes_nothing():
    sample = waves().draw(np.random.default_rng(1))
    sample.answers[1][np.argsort(sample.answers[0].sum(axis=1))[1::3]] = np.nan
    results = report_on(sample, analysis={"methods": ["ccfa"]})
    assert results.dropout.related.tolist() == [False]
    assert "full-information" not in set(results.differences.basis)
    assert "selective-dropout" not in set(results.notices.code)


def test_the_full_information_model_has_the_partial_model_s_releases():
    sample = waves(ordinal=False).with_thresholds_shifted(1, [0], 0.8).draw(np.random.default_rng(1))
    sample.answers[1][sample.answers[0].sum(axis=1) > 2] = np.nan
    results = report_on(sample, partial={"thresholds": ["x1"]})
    change = results.differences.set_index("basis").difference
    assert change["full-information"] == pytest.approx(change["partial"])
    assert change["scalar"] < change["partial"] - 0.05
    assert "WLSMV" not in the_row(results, "notices", code="selective-dropout")["message"]
