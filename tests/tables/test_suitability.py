from dataclasses import replace

import numpy as np
from scipy.special import ndtri

from benchmarks.populations import one_factor, report_on
from tests.tables.stored import the_row


def results_for(shares, items=5, people=300):
    population = one_factor(np.full(items, 0.7), np.zeros(2), np.ones(2), people)
    cuts, values = ndtri(np.cumsum(shares)[:-1]), np.arange(len(shares), dtype=float)
    sample = replace(population, thresholds=(cuts,) * items, values=(values,) * items).draw(np.random.default_rng(1))
    return report_on(sample, analysis={"methods": ["ccfa"], "baselines": []})


def test_l_shaped_items_get_the_published_warning():
    results = results_for([0.5, 0.2, 0.1, 0.1, 0.1])
    row = the_row(results, "findings", method="linear", estimator="ML", criterion="exact-fit")
    assert (row["topic"], row["rate_low"], row["rate_high"]) == ("l-shaped", 0.229, 0.931)
    linear = the_row(results, "methods", method="linear")
    assert (linear["ran"], linear["suitability"]) == (False, "caution") and "93%" in linear["reason"]
    assert results.methods.query("ran").method.tolist() == ["ccfa"]
    assert "5 items of 5 categories" in the_row(results, "findings", source="durso")["text"]


def test_binary_items_do_not_suit_models_of_continuous_answers():
    results = results_for([0.5, 0.5], items=14, people=600)
    assert results.methods.query("suitability == 'unsuited'").method.tolist() == ["linear", "tobit"]
    text = the_row(results, "findings", source="durso")["text"]
    assert "25 items of 3 categories and two independent groups of 1,000" in text and "not this study's" in text


def test_continuous_items_have_no_published_findings():
    results = report_on(one_factor(np.full(5, 0.7), np.zeros(2), np.ones(2), 200, False).draw(np.random.default_rng(1)))
    assert results.findings.empty
    assert results.methods.query("suitability == 'suits'").method.tolist() == ["linear"]
