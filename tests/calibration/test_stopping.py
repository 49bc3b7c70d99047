"""The default calibration of a very large study ends once it is settled."""

import numpy as np
import pytest
from scipy.stats import hypergeom

import mireport
from benchmarks.populations import as_frame, correlated_factors, spec_for
from mireport.calibration.stopping import is_settled, looks
from mireport.spec.load import load_spec

QUICK = {"methods": ["linear"], "baselines": []}


def sample_of(sizes, items=4):
    return correlated_factors([0.7] * items, sizes, [0] * len(sizes), categories=None).draw(np.random.default_rng(1))


@pytest.mark.parametrize(
    ("sizes", "items", "settings", "expected"),
    [
        ([500] * 2, 10, {}, [500]),
        ([1000] * 2, 25, {}, [500]),
        ([25_000] * 2, 4, {}, [100, 200, 300, 400, 500]),
        ([50] * 20, 4, {}, [100, 200, 300, 400, 500]),
        ([50] * 20, 4, {"calibration": {"replications": 500}}, [500]),
        ([50] * 20, 4, {"criteria": {"alpha": 0.02}}, [300, 400, 500]),
    ],
)
def test_only_a_very_large_study_with_no_number_given_may_stop(sizes, items, settings, expected):
    sample = sample_of(sizes, items)
    assert looks(load_spec(spec_for(sample, calibration={}) | settings), sample) == expected


@pytest.mark.parametrize("alpha", [0.05, 0.1])
@pytest.mark.parametrize("drawn", [100, 200, 300, 400])
def test_whatever_all_samples_hold_a_settled_test_is_seldom_decided_otherwise(alpha, drawn):
    seen, in_all = np.arange(drawn + 1), np.arange(501)[:, None]
    settled = np.array([is_settled((count + 1) / (drawn + 1), alpha, drawn, 500) for count in seen])
    differs = ((seen + 1) / (drawn + 1) < alpha) != ((in_all + 1) / 501 < alpha)
    assert (hypergeom.pmf(seen, 500, in_all, drawn) * (settled & differs)).sum(axis=1).max() <= 0.005
    assert settled[0] and settled[drawn // 4 :].all() and not settled[round(alpha * drawn)]
    assert not is_settled(np.nan, alpha, drawn, 500)


def test_a_settled_study_reports_what_that_many_replications_give(tmp_path):
    population = correlated_factors([0.7] * 4, [150] * 22, [0] * 22, categories=None)
    population.loadings[10:, 0] -= 0.3
    population.intercepts[10:, 1] += 1
    population.residual_sds[10:] *= 1.3
    sample, heard = population.draw(np.random.default_rng(1)), []
    spec, frame = spec_for(sample, analysis=QUICK, calibration={}), as_frame(sample)
    stopped = mireport.run(spec, frame, jobs=1, progress=lambda *counts: heard.append(counts))
    assert stopped.analyses[["replications", "power_replications"]].to_numpy().tolist() == [[100, 20]]
    assert heard == [(done, 180) for done in range(1, 181)]
    asked = mireport.run(spec | {"calibration": {"replications": 100}}, frame, jobs=1)
    assert stopped.calibration.equals(asked.calibration) and stopped.tests.equals(asked.tests)
    for results, says_so in ((stopped, True), (asked, False)):
        results.write(folder := tmp_path / str(says_so), ["html"])
        page = (folder / "report.html").read_text("utf-8")
        assert ("stopped short of 500 samples" in page) == ("rest on 100 simulated samples" in page) == says_so


def test_an_unsettled_study_goes_on_and_its_total_grows(monkeypatch):
    monkeypatch.setattr("mireport.analysis.looks", lambda *_: [5, 10, 15])
    monkeypatch.setattr("mireport.pipeline.looks", lambda *_: [5, 10, 15])
    sample, heard = sample_of([100] * 2), []
    spec, frame = spec_for(sample, analysis=QUICK, calibration={}), as_frame(sample)
    results = mireport.run(spec, frame, jobs=1, progress=lambda *counts: heard.append(counts))
    assert results.analyses.replications.item() == 15
    assert (heard[0], heard[5], heard[-1]) == ((1, 9), (6, 18), (27, 27))
