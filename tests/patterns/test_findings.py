"""What a whole analysis finds in populations whose truth is known."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import yaml
from scipy.special import ndtr

import mireport
from benchmarks.patterned import PATTERNS, patterned, patterned_spec
from benchmarks.populations import as_frame, spec_for
from mireport.models.polychoric import normal_density

ANCHORED = {"baselines": ["anchored"]}


def analysed(population, seed=1, method=None, **settings):
    sample = population.draw(np.random.default_rng(seed))
    analysis = ANCHORED | {"methods": [method or ("ccfa" if sample.scale.ordinal else "linear")]}
    return mireport.run(patterned_spec(sample, analysis=analysis, **settings), as_frame(sample), jobs=1)


def of_trait(results, table, population):
    rows = getattr(results, table)
    return rows[rows.factor == population.scale.traits[-1]]


def flagged(results):
    return results.verdicts.query("invariant == False").item.dropna().tolist()


@pytest.mark.parametrize(("ordinal", "paired"), [(True, False), (False, False), (True, True), (False, True)])
@pytest.mark.parametrize("pattern", PATTERNS)
def test_a_shifted_item_is_found_freed_and_measured(pattern, ordinal, paired):
    population = patterned(pattern, [4000] * 2, ordinal=ordinal, paired=paired)
    item = 3 if pattern == "cross-loading" else 5  # each loads on two factors, where any does
    results = analysed(population.with_thresholds_shifted(1, [item], 0.5), criteria={"alpha": 0.002})
    name = population.scale.items[item]
    assert flagged(results) == [name] and set(results.releases.item) == {name}
    assert of_trait(results, "verdicts", population).level.iloc[0] == "partial scalar"
    conclusion = of_trait(results, "conclusions", population).iloc[0]
    assert conclusion.low < 0.3 < conclusion.high and conclusion.d == pytest.approx(0.3, abs=0.07)
    assert list(results.conclusions.factor) == list(population.scale.traits)

    # The item's bias in points, from the population: its mean answer with the shift, less that without.
    shift = 0.5 * population._sds(1)[item]
    if ordinal:
        distances = population._matrices[1, item] @ population.latent_means[1] - population.thresholds[item]
        shift = (ndtr(distances) - ndtr(distances - shift)).sum()
    effect = results.effects[results.effects.item == name].iloc[0]
    assert effect.bias == pytest.approx(-shift, abs=effect.bias_high - effect.bias_low)
    assert effect.bias_high - effect.bias_low < 0.2
    if pattern == "second-order":
        total = of_trait(results, "effects", population).iloc[0]
        assert total[["bias", "bias_low"]].tolist() == pytest.approx(effect[["bias", "bias_low"]].tolist())
        partial = of_trait(results, "differences", population).query("basis == 'partial'").iloc[0]
        assert partial.d == pytest.approx(0.3, abs=0.07)


def test_a_wording_factor_s_mean_is_no_bias_to_the_tests_but_widens_the_conclusion():
    plain, worded = (analysed(patterned("wording", [6000] * 2, 0.3, gap)) for gap in (0, 0.5))
    assert not flagged(worded) and worded.verdicts.invariant.iloc[0]
    means = worded.latent.query("estimator == 'WLSR' and group == 'G02'")["mean"]
    assert means.tolist() == pytest.approx([0.3, 0.5], abs=0.1)
    assert worded.conclusions.high.item() > plain.conclusions.high.item() + 0.2
    assert worded.implied.d.tolist() == pytest.approx([0.3] * 4 + [0.55, 0.8, 0.65, 0.72], abs=0.1)


def test_a_facet_s_own_difference_fails_the_second_order_step_alone():
    population = patterned("second-order", [1000] * 2)
    population = replace(population, latent_means=population.latent_means + np.outer([0, 1], [0.4, 0, 0, 0]))
    results = analysed(population, calibration={"replications": 39}, criteria={"alpha": 0.05}, partial="none")
    steps = results.tests.query("factor.isna() and item.isna() and estimator == 'WLSR'").set_index("hypothesis")
    assert steps.p["factor-intercepts"] < 1e-6 and steps.p_calibrated["factor-intercepts"] == 1 / 40
    general = of_trait(results, "verdicts", population).iloc[0]
    assert (general.invariant, general.level, general.compare_associations) == (False, "scalar", True)
    assert not flagged(results)


@pytest.mark.parametrize("ordinal", [False, True])
@pytest.mark.parametrize("pattern", ["bifactor", "second-order"])
def test_omega_hierarchical_and_explained_common_variance(pattern, ordinal):
    population = patterned(pattern, [8000] * 2, 0, ordinal=ordinal)
    loadings, latent = population._matrices[0], population.latent_covariances[0]
    general, common = loadings @ latent[len(population.scale.traits) - 1], loadings @ latent @ loadings.T
    found = of_trait(analysed(population), "reliability", population)
    np.testing.assert_allclose(found.ecv, general @ general / common.trace(), atol=0.02)

    # The sum score's regression on the general factor, in a large sample of the answers.
    totals = population.draw(np.random.default_rng(2)).answers[0].sum(axis=1)
    slopes = [normal_density(cuts).sum() for cuts in population.thresholds] if ordinal else np.ones(len(general))
    np.testing.assert_allclose(found.omega_hierarchical, (general @ slopes) ** 2 / totals.var(), atol=0.03)
    assert (found.omega > found.omega_hierarchical + 0.05).all()


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("ordinal", [False, True])
def test_a_specific_factor_that_is_not_there_is_named_and_gives_no_difference(ordinal, seed):
    population = patterned("bifactor", [500] * 2, 0.5, ordinal=ordinal)
    results = analysed(replace(population, cross_loadings=population.cross_loadings[:8] + (0,) * 4), seed)
    named = results.notices.query("code in ('factor-collapsed', 'loading-runs-away') and prominent").message
    assert len(named) and all("Drop S3 from scale.factors and scale.orthogonal" in message for message in named)
    assert results.conclusions.cause.tolist() == ["unsound-pattern"] and results.conclusions.d.isna().all()
    assert results.differences.basis.tolist() == ["observed"] and results.items.item.nunique() == 12


def test_a_facet_that_is_the_second_order_factor_is_named_and_the_facets_go_on():
    population = patterned("second-order", [1000] * 2)
    latent = np.array([[1, 0.7, 0.7, 1], [0.7, 1, 0.35, 0.6], [0.7, 0.35, 1, 0.6], [1, 0.6, 0.6, 1]])
    results = analysed(replace(population, latent_covariances=np.array([latent] * 2)))
    (message,) = results.notices.query("code == 'factor-absorbed'").message
    assert "F1 cannot be told apart from General" in message and "Drop General" in message
    assert results.conclusions.cause.fillna("").tolist() == ["", "", "", "unsound-pattern"]


def test_nearly_proportional_loadings_leave_the_means_open_but_not_the_conclusion():
    population = patterned("bifactor", [2000] * 2)
    proportional = tuple(0.62 * population.loadings[0] + np.resize([0.02, -0.02], 12))
    results = analysed(replace(population, cross_loadings=proportional))
    assert "means-barely-determined" in results.notices.code.tolist()
    assert results.differences.query("basis != 'observed'").d.isna().all()
    assert results.conclusions.d.item() == pytest.approx(0.3, abs=0.08)
    assert "means-barely-determined" not in analysed(patterned("wording", [500] * 2)).notices.code.tolist()


@pytest.mark.parametrize(("reversed_items", "advised"), [((4, 5, 6, 7), True), ((0, 1, 4, 5), False), ((), False)])
def test_a_wording_factor_is_advised_where_the_misfit_follows_the_keys(reversed_items, advised):
    sample = patterned("wording", [500] * 2).draw(np.random.default_rng(3))
    frame, reverse = as_frame(sample), [sample.scale.items[item] for item in reversed_items]
    frame[reverse] = 6 - frame[reverse]
    spec = spec_for(sample, analysis={"methods": ["ccfa"], "baselines": []})
    spec["scale"]["reverse"] = reverse
    declared = mireport.run(spec, frame)
    advice = declared.notices.query("code == 'wording-factor'").message
    assert len(advice) == advised and declared.fits.df.iloc[0] == 40
    if advised:
        factor, orthogonal = (yaml.safe_load(line) for line in advice.item().split("`")[1::2])
        spec["scale"] |= {"factors": spec["scale"]["factors"] | factor} | orthogonal
        assert mireport.run(spec, frame).fits.rmsea.iloc[0] < 0.03 < declared.fits.rmsea.iloc[0]


@pytest.mark.parametrize("pattern", PATTERNS)
def test_order_of_rows_items_factors_and_groups(pattern):
    rng = np.random.default_rng(4)
    sample = patterned(pattern, [700, 500, 600]).with_thresholds_shifted(1, [2], 0.6).draw(rng)
    spec, frame = patterned_spec(sample, analysis=ANCHORED | {"methods": ["ccfa", "linear"]}), as_frame(sample)
    scale = spec["scale"] | {
        key: {name: rng.permutation(listed).tolist() for name, listed in reversed(spec["scale"][key].items())}
        for key in ("factors", "second_order")
    }
    groups = {"column": "group", "reference": "G03"}
    first = mireport.run(spec, frame)
    second = mireport.run(spec | {"scale": scale, "groups": groups}, frame.sample(frac=1, random_state=rng))
    for name, keys, values in (
        ("tests", ["factor", "method", "estimator", "item", "hypothesis"], ["statistic", "df"]),
        ("fits", ["method", "estimator", "model"], ["chisq", "n_parameters"]),
        ("verdicts", ["factor", "item"], ["invariant", "level"]),
        ("anchors", ["item"], ["anchor", "distance"]),
        ("reliability", ["factor", "group"], ["omega", "omega_hierarchical", "ecv"]),
    ):
        tables = (getattr(results, name).set_index(keys).sort_index()[values] for results in (first, second))
        pd.testing.assert_frame_equal(*tables, atol=5e-3, rtol=1e-3)
    assert first.tests.statistic.notna().all()
