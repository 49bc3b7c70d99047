import numpy as np
import pandas as pd
import pytest

import mireport
from benchmarks.populations import as_frame, correlated_factors, report_on, spec_for
from tests.tables.stored import REFERENCE, case_spec, stored, the_row

STUDIES = stored("standardised")["studies"]


@pytest.mark.parametrize("name", STUDIES)
def test_standardised_values_agree_with_lavaan_and_totals_with_psych(name):
    study = STUDIES[name]
    method, data = study["method"], pd.read_csv(REFERENCE / "cases" / study["case"] / "data.csv")
    analysis = {"methods": [method], "primary": method, "baselines": []}
    spec = case_spec(study["case"], analysis=analysis, **study["settings"])
    results = mireport.run(spec, data.assign(weight=1 + data.index % 4))
    reference, models = results.samples.group[0], {row["model"] for row in study["estimates"]}
    rows = [row for row in results.tables["estimates"] if row["method"] == method and row["model"] in models]
    assert rows
    for row in rows:
        named = row | {"group": row["group"] or reference, "standardised": None}
        (expected,) = (own for own in study["estimates"] if (own | {"standardised": None}).items() <= named.items())
        assert row["standardised"] == pytest.approx(expected["standardised"], abs=5e-4), row
    assert len(results.reliability) == len(study["reliability"])
    for expected in study["reliability"]:
        found = the_row(results, "reliability", factor=expected["factor"], group=expected["group"])
        for field in ("alpha", "total_n", "total_mean", "total_sd"):
            assert found[field] == pytest.approx(expected[field], rel=1e-6), field


@pytest.mark.parametrize(("method", "noise"), [("grm", "normal"), ("grm-logit", "logistic")])
def test_graded_loadings_are_the_correlations_of_the_latent_responses_with_the_trait(method, noise):
    random, people = np.random.default_rng(1), 20_000
    trait = random.normal(size=(people, 1))
    responses = trait * [0.8, 1.2, 1.6, 2.0] + getattr(random, noise)(size=(people, 4))
    data = pd.DataFrame(np.digitize(responses, [-1, 0, 1]), columns=list("abcd")).assign(group=np.arange(people) % 2)
    analysis = {"methods": [method], "primary": method, "baselines": []}
    spec = {"groups": {"column": "group"}, "scale": {"factors": {"F": list("abcd")}}, "analysis": analysis}
    rows = mireport.run(spec | {"calibration": {"replications": 0}}, data).estimates
    rows = rows.query(f"method == '{method}' and model == 'scalar'").drop_duplicates(["parameter", "item", "index"])
    loadings, thresholds = (rows.standardised[rows.parameter == kind].to_numpy() for kind in ("loading", "threshold"))
    assert loadings == pytest.approx(np.corrcoef(trait.T, responses.T)[0, 1:], abs=0.015)
    assert thresholds == pytest.approx(np.outer(1 / responses.std(axis=0), [-1, 0, 1]).ravel(), abs=0.04)


def test_the_total_is_of_the_files_codes_and_counts_a_turned_item_as_reversed():
    sample = correlated_factors([0.7] * 5, [300, 300], [0, 0.3]).draw(np.random.default_rng(1))
    data, items = as_frame(sample), list(sample.scale.items)
    data[items] = (data[items] - data[items].min().min()) * 25
    totals = data[items].sum(axis=1).groupby(data.group)
    keyed = mireport.run(spec_for(sample), data).reliability
    data[items[0]] = data[items[0]].max() - data[items[0]]
    turned = mireport.run(spec_for(sample), data).reliability
    assert turned.total_mean.tolist() == pytest.approx(totals.mean()[turned.group].tolist())
    assert turned.total_sd.tolist() == pytest.approx(totals.std()[turned.group].tolist())
    assert turned.alpha.tolist() == pytest.approx(keyed.alpha.tolist())


def test_an_item_that_the_reference_group_was_not_asked():
    sample = correlated_factors([0.7] * 6, [900, 800, 800], [0, 0, 0]).draw(np.random.default_rng(1))
    sample.answers[0][:, 5] = np.nan
    results = report_on(sample, analysis={"methods": ["ccfa"]})
    first, *others = results.tables["reliability"]
    assert (first["total_n"], first["total_mean"], first["total_sd"]) == (0, None, None)
    assert first["alpha"] == pytest.approx(first["omega"], abs=0.01)
    assert [row["total_n"] for row in others] == [800, 800]
    shared = results.estimates.query("model == 'scalar' and parameter == 'loading'").iloc[5]
    variance = results.latent.query("model == 'scalar'").variance.iloc[1]
    assert shared.standardised == pytest.approx(shared.estimate / np.sqrt(shared.estimate**2 + 1 / variance))
