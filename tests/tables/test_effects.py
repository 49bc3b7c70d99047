from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit

from benchmarks.interval_coverage import DESIGNS, FREE, biased_population, coverage, intervals, true_values
from benchmarks.populations import one_factor, report_on
from mireport.data.prepare import prepare
from mireport.followup.effects import meade_indices
from mireport.followup.scores import category_points
from mireport.models.expected import GradedScores
from mireport.spec.load import load_spec
from tests.tables.stored import case_spec, stored, the_row

ONLY_CCFA = {"methods": ["ccfa"]}


def sample_of(design, people):
    return biased_population(design, people).draw(np.random.default_rng(1))


def with_free_items(sample, **settings):
    analysis = {"methods": ["ccfa" if sample.scale.ordinal else "linear"], "baselines": []}
    return report_on(sample, partial={"loadings": list(FREE), "thresholds": list(FREE)}, analysis=analysis, **settings)


def test_meade_indices_agree_with_mirt():
    expected = stored("meade")
    responses = prepare(load_spec(case_spec(expected["case"]))).groupings[0].responses
    reference, focal = (
        GradedScores(
            np.column_stack([group["loadings"], group["thresholds"]]),
            group["mean"],
            group["variance"],
            category_points(responses),
            link=expit,
        )
        for group in expected["groups"].values()
    )
    traits = focal.trait_scores(responses.categories.codes[1])
    assert traits == pytest.approx(expected["focal_scores"], abs=1e-5)

    found = meade_indices(reference, focal, traits, responses.scale.signs)
    for index, of_total in (("sids", "stds"), ("uids", "uetsds"), ("essd", "etssd")):
        wanted = [*(row[index] for row in expected["item_effects"]), expected["test_effects"][of_total]]
        assert getattr(found, index) == pytest.approx(wanted, abs=1e-5)


@pytest.mark.parametrize("design", DESIGNS)
def test_a_large_sample_gives_the_generating_values(design):
    population = biased_population(design, 20_000)
    truth = true_values(population)
    for name, (estimate, low, high) in intervals(population, np.random.default_rng(1)).items():
        assert low <= estimate <= high
        assert estimate == pytest.approx(truth[name], abs=0.08 if name == "total bias" else 0.04), name


def test_intervals_cover():
    covered = coverage("ordinal", 250, 40)
    assert covered.min() >= 0.8  # over four standard errors below .95
    assert 0.91 <= covered.mean() <= 0.99


def test_linear_effects_have_their_closed_forms():
    sample = sample_of("continuous", 300)
    results = with_free_items(sample)
    latent = the_row(results, "latent", model="partial", group="g02")
    loading, intercept = (
        np.diff(results.estimates.query("model == 'partial' and item == 'x4' and parameter == @kind").estimate)[0]
        for kind in ("loading", "intercept")
    )
    sd = np.mean([group[:, 3].std(ddof=1) for group in sample.answers])
    bias, found = intercept + loading * latent["mean"], the_row(results, "effects", item="x4")
    assert found["dmacs_signed"] == pytest.approx(bias / sd)
    assert found["dmacs"] == pytest.approx(np.sqrt(bias**2 + loading**2 * latent["variance"]) / sd)
    assert found["sids"] == pytest.approx(bias, abs=0.002)  # the EAP scores average to the latent mean
    mean, variance = latent["mean"] / 2, (1 + latent["variance"]) / 2 + latent["mean"] ** 2 / 4
    assert found["fmacs"] == pytest.approx(np.sqrt((intercept + loading * mean) ** 2 + loading**2 * variance) / sd / 2)
    shifted = the_row(results, "effects", item="x3")
    assert shifted["favours"] == "g01"
    assert shifted["size"] == ("medium" if shifted["dmacs"] >= 0.4 else "small")


@pytest.mark.parametrize("design", ["ordinal", "continuous"])
def test_a_turned_item_counts_as_a_reversed_one_in_totals(design):
    sample = sample_of(design, 400)
    straight = with_free_items(sample)
    given = np.concatenate(sample.answers)[:, 2]
    for group in sample.answers:
        group[:, 2] = given.min() + given.max() - group[:, 2]
    turned = with_free_items(sample)

    assert the_row(turned, "items", item="x3")["turned"]
    assert the_row(turned, "effects", item=None) == pytest.approx(the_row(straight, "effects", item=None), abs=1e-3)
    assert the_row(turned, "effects", item="x3")["favours"] == "g02"
    for table, column in (("differences", "difference"), ("reliability", "omega")):
        assert getattr(turned, table)[column].tolist() == pytest.approx(
            getattr(straight, table)[column].tolist(), abs=1e-3
        )
    totals = [results.curves.query("item.isna()").expected.tolist() for results in (turned, straight)]
    assert totals[0] == pytest.approx(totals[1], abs=1e-3)


def test_expected_scores_stay_in_score_points_when_categories_are_merged():
    sample = sample_of("ordinal", 2000)
    for answer in (2, 3):  # one person each would be enough to keep these categories apart
        sample.answers[1][sample.answers[1][:, 2] == answer, 2] = 4
    results = with_free_items(sample)
    assert the_row(results, "items", item="x3")["categories"] < 5

    averages = []
    for group in sample.groups:
        curve = results.curves.query("item == 'x3' and group == @group")
        latent = the_row(results, "latent", estimator="WLSR", model="partial", group=group)
        weights = stats.norm.pdf(curve.trait, latent["mean"], np.sqrt(latent["variance"]))
        averages.append(np.average(curve.expected, weights=weights))
    assert np.mean(averages) == pytest.approx(np.concatenate(sample.answers)[:, 2].mean(), abs=0.01)


@pytest.mark.parametrize(("design", "test"), [("ordinal", stats.ttest_ind), ("ordinal waves", stats.ttest_rel)])
def test_observed_differences_are_those_of_the_t_tests(design, test):
    sample = sample_of(design, 200)
    sample.answers[1][:30, 0] = np.nan
    before, after = (group.sum(axis=1) for group in sample.answers)
    expected = test(after, before, nan_policy="omit", **({} if sample.paired else {"equal_var": False}))
    found = the_row(with_free_items(sample), "differences", basis="observed")
    assert (found["low"], found["high"]) == pytest.approx(tuple(expected.confidence_interval()))


def test_without_a_partial_model_effects_come_from_the_anchored_one():
    sample, anchors = sample_of("ordinal", 300), ["x5", "x6", "x7", "x8"]
    declared = with_free_items(sample).effects
    for baselines in ([], ["anchored"]):
        effects = report_on(
            sample, anchors=anchors, partial="none", analysis=ONLY_CCFA | {"baselines": baselines}
        ).effects
        assert set(effects.model) == {"anchored"}
        assert effects.bias_low.tolist() == pytest.approx(declared.bias_low.tolist(), abs=1e-3)


def test_contrasts_name_the_group_that_differs():
    population = one_factor(np.full(6, 0.7), np.array([0, 0.3, -0.2, 0.1]), np.ones(4), 600)
    sample = population.with_thresholds_shifted(2, [1], 0.6).draw(np.random.default_rng(1))
    contrasts = report_on(sample, analysis=ONLY_CCFA).contrasts.query("item == 'x2'")
    assert contrasts.differ.tolist() == ((contrasts.group == "g03") | (contrasts.other == "g03")).tolist()
    assert len(contrasts) == 6

    reordered = replace(sample, groups=sample.groups[::-1], answers=sample.answers[::-1])
    again = report_on(reordered, analysis=ONLY_CCFA).contrasts.query("item == 'x2'")
    assert sorted(again.statistic) == pytest.approx(sorted(contrasts.statistic), rel=0.01)
