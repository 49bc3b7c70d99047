from dataclasses import replace

import numpy as np
import pytest

import mireport
from benchmarks.populations import as_frame, correlated_factors, report_on, spec_for
from benchmarks.real_answers import styled
from mireport.battery.plan import Plan
from mireport.battery.run import run_battery
from mireport.battery.statistics import Key, Statistics
from mireport.calibration.rates import rate_of
from mireport.spec.schema import Criteria
from mireport.verdicts.rule import Rule, calibrated_p

SAMPLE = (
    correlated_factors(np.linspace(0.6, 0.8, 5), [300, 250], [0, 0.4])
    .with_thresholds_shifted(1, [2], 0.6)
    .draw(np.random.default_rng(1))
)
LADDER = Plan.of(["ccfa"], "ccfa", baselines=())


@pytest.fixture(scope="module")
def calibrated():
    return report_on(SAMPLE, calibration={"replications": 100})


def test_calibrated_p_values_decide(calibrated):
    assert calibrated.analyses.calibration_decides[0]
    deciding = calibrated.tests.query("deciding")
    assert deciding.p_calibrated.min() == pytest.approx(1 / 101)
    assert (deciding.flagged == (deciding.p_calibrated < 0.05)).all()
    assert calibrated.verdicts.query("invariant == False").item.fillna("scale").tolist() == ["scale", "q03"]


def test_the_table_has_every_criterion_of_the_default_methods(calibrated):
    table = calibrated.calibration
    assert set(table.method) == {"ccfa", "grm", "lor"}
    assert set(table.level) == {"scale", "item", "any_item", "verdict", "partial"}
    assert set(table.criterion) == {
        "chisq",
        "delta_rmsea",
        "delta_cfi",
        "combined",
        "lrt",
        "delta_r2",
        "search",
        "means",
    }
    assert not table.duplicated(["factor", "method", "estimator", "level", "hypothesis", "baseline", "criterion"]).any()
    assert (table.replications + table.failed == 100).all()
    assert ((table.fpr_low <= table.fpr) & (table.fpr <= table.fpr_high)).all()
    assert table.query("criterion == 'combined'").cutoff.isna().all()
    shifts = table.query("hypothesis == 'thresholds' and criterion == 'chisq' and level != 'verdict'")
    assert (shifts.power_large > 0.9).all() and (shifts.fpr < 0.15).all()
    assert "With 5 items" in calibrated.recommendations.query("topic == 'scale-length'").text.item()


def test_any_number_of_jobs_gives_the_same_file():
    spec, frame = spec_for(SAMPLE, calibration={"replications": 15}), as_frame(SAMPLE)
    one, two = (mireport.run(spec, frame, jobs=jobs) for jobs in (1, 2))
    assert one.to_json() == two.to_json()
    assert not one.analyses.calibration_decides[0]


def test_the_seed_sets_the_simulated_samples():
    def cutoffs(seed):
        analysis = {"methods": ["ccfa"], "baselines": []}
        return report_on(SAMPLE, calibration={"replications": 15, "seed": seed}, analysis=analysis).calibration.cutoff

    assert cutoffs(1).equals(cutoffs(1))
    assert not cutoffs(1).equals(cutoffs(2))


def test_a_stored_calibration_is_reused_only_while_it_holds(tmp_path):
    spec, frame = spec_for(SAMPLE, calibration={"replications": 5}, analysis={"methods": ["ccfa"]}), as_frame(SAMPLE)
    first = mireport.run(spec, frame, jobs=1)
    first.write(tmp_path, ["json"])

    def rerun(changes, data=frame):
        heard = []
        return mireport.run(
            spec | changes, data, jobs=1, previous=tmp_path, progress=lambda *done: heard.append(done)
        ), heard

    retitled, heard = rerun({"title": "New"})
    assert heard == [] and retitled.tables == first.tables and retitled.spec["title"] == "New"
    assert rerun({"criteria": {"alpha": 0.01}})[1][-1] == (9, 9)
    assert rerun({}, frame.assign(q01=frame.q01.shift(1)))[1][-1] == (9, 9)


def test_failed_replications_are_counted_and_hand_the_decision_to_the_nominal_p():
    rate = rate_of(np.array([[1.0], [0], [np.nan], [0]]), np.ones((4, 1), bool))
    assert (rate.rate, rate.usable, rate.failed) == (1 / 3, 3, 1)

    observed = run_battery(SAMPLE, LADDER).statistics
    extreme = Statistics(steps={key: steps * [50, 1, 1, 1, 1, 1] for key, steps in observed.steps.items()})
    for failures, rejected in ((10, 0), (11, 1)):
        null = Statistics.stack([extreme] * (100 - failures) + [None] * failures)
        assert Rule(LADDER, SAMPLE.scale, Criteria(), null).decide(observed).step_rejected[0, 1] == rejected
    assert np.isnan(null.steps[Key("ccfa", "WLSMV")][-1]).all()


def test_wilson_interval_and_rank():
    rate = rate_of((np.arange(100.0) < 5)[:, None] * 1.0, np.ones((100, 1), bool))
    assert (rate.low, rate.high) == pytest.approx((0.02154, 0.11175), abs=1e-5)
    assert calibrated_p(np.array([0.0, 0.25, 1.0]), np.array([0.1, 0.25, 0.7])).tolist() == [0.25, 0.75, 1.0]


def test_unequal_residual_variances_are_no_part_of_the_invariant_population():
    population = correlated_factors([0.7] * 5, [400] * 2, [0, 0], categories=None)
    population = replace(population, residual_sds=population.residual_sds * [[1], [1.4]])
    sample = population.draw(np.random.default_rng(3))
    results = report_on(sample, calibration={"replications": 100}, analysis={"baselines": []})
    strict = "hypothesis == 'residuals' and estimator == 'MLR'"
    assert results.calibration.query(f"{strict} and criterion == 'chisq'").fpr.item() < 0.15
    assert results.tests.query(strict).flagged.item()


def test_skewed_continuous_items_are_simulated_skewed():
    rng = np.random.default_rng(4)
    population = correlated_factors([0.7] * 5, [400] * 2, [0, 0], categories=None)
    normal = replace(population, missing=tuple(rng.random((400, 5)) < 0.03 for _ in range(2))).draw(rng)
    sample = replace(normal, answers=tuple(map(np.exp, normal.answers)))
    scale = spec_for(sample)["scale"] | {"type": "continuous"}
    table = report_on(sample, scale=scale, calibration={"replications": 100}, analysis={"baselines": []}).calibration
    rates = table.query("level == 'scale' and hypothesis == 'loadings' and criterion == 'chisq'").set_index("estimator")
    assert rates.fpr["ML"] > 0.3 and rates.reading["ML"] == "cries wolf"


@pytest.mark.parametrize("categories", [4, None])
def test_the_order_of_rows_items_and_groups_changes_no_simulated_sample(categories):
    rng = np.random.default_rng(5)
    population = correlated_factors([0.6, 0.7, 0.8, 0.7], [150, 200], [0, 0.3], categories=categories)
    sample = replace(population, missing=tuple(rng.random(own.shape) < 0.05 for own in population.missing)).draw(rng)
    spec = spec_for(
        sample,
        calibration={"replications": 12},
        analysis={"methods": ["ccfa" if categories else "linear"], "baselines": []},
    )
    shuffled = spec | {"scale": {"factors": {"F1": ["q03", "q01", "q04", "q02"]}}, "groups": {"column": "group"}}
    frame = as_frame(sample)
    cutoffs = [
        mireport.run(*own, jobs=1).calibration.cutoff.astype(float) for own in ((spec, frame), (shuffled, frame[::-1]))
    ]
    np.testing.assert_allclose(*cutoffs, atol=2e-3)


def test_too_few_replications_are_said_to_be_so():
    results = report_on(SAMPLE, calibration={"replications": 10, "methods": ["ccfa"]})
    assert set(results.calibration.reading.dropna()) == {"inconclusive"} and not results.calibration.failed.any()
    assert "too few replications" in " ".join(results.recommendations.text)


def test_the_partial_search_is_part_of_what_is_calibrated(calibrated):
    table = calibrated.calibration.query("hypothesis == 'thresholds'").set_index("criterion")
    rejected = table.query("level == 'verdict' and baseline.isna()").fpr.item()
    assert 0 < table.fpr["search"] <= rejected and table.fpr["means"] <= rejected
    assert table.power_large["search"] > 0.6 and table.power_large["means"] > 0.6
    assert "With the partial search" in " ".join(calibrated.recommendations.text)


@pytest.mark.parametrize(("apart", "bounded"), [(0, False), (1, True)])
def test_rates_are_lower_bounds_where_misfit_meets_a_difference_in_the_trait(apart, bounded):
    sample = styled([400] * 2, [0, apart], np.random.default_rng(1))
    results = report_on(sample, calibration={"replications": 4}, analysis={"methods": ["ccfa"], "baselines": []})
    assert results.analyses.rates_are_lower_bounds[0] == bounded
    assert ("lower-bound" in set(results.recommendations.topic)) == bounded
    assert ("a lower bound" in " ".join(repr(results).split())) == bounded


def test_a_nominal_rejection_that_calibration_lifts_is_said():
    sample = styled([1500] * 2, [0, 1], np.random.default_rng(1))
    results = report_on(sample, calibration={"replications": 99}, analysis={"methods": ["ccfa"], "baselines": []})
    step = results.tests.query("deciding and hypothesis == 'thresholds'").iloc[0]
    assert step.p < 0.05 < step.p_calibrated
    assert "the nominal test rejected" in results.verdicts.query("item.isna()").reason.item()
