"""Whole analyses under a survey design, against the plain one and against a jackknife."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import stdtrit

import mireport
from benchmarks.populations import spec_for
from benchmarks.surveys import Survey, as_frame
from mireport.battery.fits import Fits
from mireport.battery.plan import Plan
from mireport.battery.run import run_battery
from mireport.followup.scores import observed_differences
from mireport.models.estimators import covariance_at
from mireport.models.marginal import Marginal
from mireport.sample.responses import Responses

SAMPLE = Survey(24, "across", stratified=True, people=600, bias=0.5).draw(np.random.default_rng(1))
FRAME = as_frame(SAMPLE)
DESIGN = {"weights": "weight", "cluster": "psu", "strata": "zone"}
QUICK = {"methods": ["ccfa", "grm", "linear"], "baselines": ["anchored"]}
ESTIMATES = {
    "fits": ["chisq", "cfi", "rmsea", "srmr"],
    "latent": ["mean", "variance"],
    "reliability": ["omega"],
    "effects": ["dmacs", "sids", "uids", "essd"],
    "differences": ["d"],
    "cutoffs": ["share"],
    "items": ["skewness", "floor"],
}
INFERENCES = {"tests": ["statistic"], "latent": ["mean_se"], "conclusions": ["d", "low", "high"]}


def run(frame=FRAME, sample=SAMPLE, **settings):
    spec = spec_for(sample, **{"analysis": QUICK, "anchors": ["x1", "x2", "x3"]} | settings)
    spec["scale"]["cutoff"] = {"Trait": 20}
    return mireport.run(spec, frame, jobs=1)


def assert_agree(ours, theirs, tables, **tolerance):
    """In the rows that both have."""
    for table, columns in tables.items():
        first, second = getattr(ours, table), getattr(theirs, table)
        keys = ["method", "estimator", "model", "item", "hypothesis", "group", "basis"]
        both = first.merge(second, on=[key for key in keys if key in first])
        assert len(both), table
        for column in columns:
            pair = both[[f"{column}_x", f"{column}_y"]].to_numpy(float).T
            np.testing.assert_allclose(*pair, err_msg=f"{table}.{column}", **tolerance)


@pytest.fixture(scope="module")
def results():
    return run(data=DESIGN)


def test_equal_weights_and_one_row_per_cluster_give_the_plain_analysis():
    frame, plain = FRAME.assign(weight=3.0, psu=FRAME.index), run()
    assert_agree(run(frame, data={"weights": "weight"}), plain, ESTIMATES | INFERENCES, rtol=1e-3, atol=1e-3)
    clustered = run(frame, data={"weights": "weight", "cluster": "psu"})
    assert_agree(clustered, plain, ESTIMATES, rtol=0.01, atol=0.002)
    assert_agree(clustered, plain, INFERENCES, rtol=0.06, atol=0.03)


def test_neither_the_scale_of_the_weights_nor_the_order_of_the_rows_matters():
    settings = {"data": DESIGN, "analysis": QUICK | {"methods": ["ccfa"]}, "calibration": {"replications": 4}}
    rescaled = FRAME.assign(weight=FRAME["weight"] * 1e6).sample(frac=1, random_state=1)
    tables = ESTIMATES | INFERENCES | {"survey": ["design_effect"]}
    first, second = run(**settings), run(rescaled, **settings)
    assert_agree(first, second, tables, rtol=1e-6, atol=1e-8)
    pd.testing.assert_series_equal(first.calibration["cutoff"], second.calibration["cutoff"], atol=1e-3)


def test_a_whole_weight_counts_as_that_many_rows():
    frame = FRAME.assign(weight=np.where(FRAME["x1"] > 3, 1, 3))
    frame.loc[::9, "x2"] = np.nan
    settings = {"analysis": {"methods": ["linear"], "baselines": ["anchored"]}, "partial": "none"}
    weighted = run(frame, data={"weights": "weight"}, **settings)
    repeated = run(frame.loc[frame.index.repeat(frame["weight"])], data={"independent": True}, **settings)
    assert_agree(weighted, repeated, ESTIMATES | {"fits": ["srmr"]}, rtol=0.02, atol=0.003)


def test_only_robust_tests_are_run(results):
    assert set(results.tests["estimator"]) == {"WLSMV", "WLSR", "MLR", "MLRS"}
    lor = results.methods.query("method == 'lor'").iloc[0]
    assert (lor.ran, lor.suitability) == (False, "unsuited") and "survey design" in lor.reason
    assert results.verdicts.query("invariant == False")["item"].dropna().tolist() == ["x6"]


def test_the_design_effect_is_that_of_the_weighted_mean(results):
    own = FRAME[FRAME["group"] == "b"]
    score, weights = own[list(SAMPLE.scale.items)].mean(axis=1), own["weight"] / own["weight"].sum()
    deviations = score - weights @ score
    totals = (weights * deviations).groupby(own["psu"]).sum().to_numpy().reshape(-1, 2)
    row = results.survey.query("group == 'b'").iloc[0]
    assert row.design_effect == pytest.approx((np.diff(totals) ** 2).sum() / (weights @ deviations**2 / len(own)))
    assert (row.clusters, row.strata, row.df) == (24, 12, 12)


def jackknifed(sample, estimate):
    """The standard error from leaving out each cluster in turn."""
    values = []
    for cluster in range(clusters := sample.designs[0].cluster.max() + 1):
        people = [group.take(group.design.cluster != cluster) for group in sample.people]
        values.append(estimate(Responses.of_people(sample.scale, sample.groups, people, sample.paired)))
    return np.std(values) * np.sqrt(clusters - 1)


@pytest.mark.parametrize(
    ("method", "groups_lie"), [("ccfa", "across"), ("ccfa", "waves"), ("grm", "across"), ("tobit", "across")]
)
def test_standard_errors_against_a_jackknife(method, groups_lie):
    sample = Survey(40, groups_lie, people=800).draw(np.random.default_rng(2))
    plan = Plan.of([method], method, surveyed=True)

    def ladder(of):
        return Fits(plan.summaries(of), plan, of.scale).deciding_ladder(0)

    whole = ladder(sample)
    layout = whole.objective.layout
    position = layout.positions[1, layout.columns("mean")]
    error = np.sqrt(covariance_at(whole.estimator(plan.deciding(method)), whole.scalar, position).item())
    assert error == pytest.approx(jackknifed(sample, lambda of: ladder(of).scalar.theta.flat[position]), rel=0.07)


@pytest.mark.parametrize("groups_lie", ["within", "across", "waves"])
def test_the_observed_interval_against_numerical_derivatives_in_each_cluster_s_weight(groups_lie):
    sample = Survey(20, groups_lie, stratified=True, people=400).draw(np.random.default_rng(2))

    def d_with_more_of(cluster):
        designs = [replace(own, weights=own.weights * (1 + 1e-6 * (own.cluster == cluster))) for own in sample.designs]
        return observed_differences(replace(sample, designs=tuple(designs)), 0)[0].d

    (observed,) = observed_differences(sample, 0)
    slopes = (np.array([d_with_more_of(cluster) for cluster in range(20)]) - observed.d) / 1e-6
    error = np.linalg.norm(np.diff(slopes.reshape(-1, 2)))
    assert observed.d_high - observed.d == pytest.approx(stdtrit(10, 0.975) * error, rel=1e-4)


def test_alignment_allows_for_clusters_that_span_the_groups():
    frame = FRAME.assign(group=FRAME["group"] + (FRAME["person"] % 2).astype(str))
    frame["x3"] = (frame["x3"] + frame["psu"] % 2).clip(upper=5)
    sample, analysis = replace(SAMPLE, groups=("a0",)), {"methods": ["ccfa", "alignment"], "baselines": []}

    def error(frame):
        aligned = run(frame, sample, data={"cluster": "psu"}, analysis=analysis).latent.query("model == 'aligned'")
        return aligned.set_index("group").loc["a1", "mean_se"]

    assert error(frame) < 0.8 * error(frame.assign(psu=frame["psu"].astype(str) + frame["group"]))


def test_waves_and_groups_together():
    sample = Survey(30, "waves", people=900).draw(np.random.default_rng(3))
    frame = as_frame(sample).assign(arm=lambda rows: rows["psu"] % 2)
    frame = frame[(frame["group"] == "a") | (frame["person"] % 7 > 0)]
    settings = {"analysis": {"methods": ["ccfa"]}, "groups": {"column": "arm"}, "calibration": {"replications": 2}}
    found = run(frame, sample, data={"weights": "weight", "cluster": "psu"}, **settings)
    (change,) = found.conclusions.query("grouping == 'change (arm)'").itertuples()
    assert change.low < 0 < change.high
    assert set(found.survey["grouping"]) == set(found.analyses["grouping"])


def test_graded_item_tests_are_scaled_by_the_base_models_own_hessian(monkeypatch):
    """And not by the curvature that only speeds up the fits."""

    def statistics():
        plan = Plan.of(["grm"], "grm", ["grm"], surveyed=True, anchors=(1, 2, 3))
        return np.array([tests[..., 0] for tests in run_battery(SAMPLE, plan).statistics.items.values()])

    usual, curvature = statistics(), Marginal.curvature
    monkeypatch.setattr(Marginal, "curvature", lambda self, theta: 1.3 * curvature(self, theta))
    np.testing.assert_allclose(statistics(), usual, atol=0.005, equal_nan=False)
