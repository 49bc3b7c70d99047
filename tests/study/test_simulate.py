from dataclasses import asdict, replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2

from mireport.battery.run import run_battery
from mireport.battery.statistics import Key, Statistics
from mireport.study import store
from mireport.study.conditions import conditions_of
from mireport.study.load import load_study
from mireport.study.simulate import Simulation, plan_of

DIF = {"threshold_dif": {"share": [0, 0.2], "size": 0.5}}


def test_rates_are_those_of_the_battery_on_each_sample(write_study, simulate):
    path = write_study({"threshold_dif": {"size": 0.3}}, replications=20)
    study = load_study(path)
    (condition,) = conditions_of(study)
    steps, items, fits = [], [], []
    for turn in range(20):
        rng = np.random.default_rng(np.random.SeedSequence(1, spawn_key=(condition.key, turn)))
        run = run_battery(condition.population.draw(rng), plan_of(study)).statistics
        steps.append(chi2.sf(*run.steps[Key("ccfa", "WLSMV")][1, :2]) < 0.05)
        fits.append(chi2.sf(*run.fits[Key("ccfa", "WLSMV")][2, :2]) < 0.05)
        items.append(chi2.sf(*run.items[Key("ccfa", "WLSMV", None, "anchored")][:, 1, :2].T) < 0.05)

    rates = simulate(path).query("criterion == 'chisq' and estimator == 'WLSMV'")
    rates = rates.set_index(["level", "hypothesis", "outcome"]).rate
    assert 0 < np.mean(steps) < 1
    assert rates["scale", "thresholds", "true_positive"] == pytest.approx(np.mean(steps))
    assert rates["fit", "scalar", "true_positive"] == pytest.approx(np.mean(fits))
    assert rates["item", "thresholds", "true_positive"] == pytest.approx(np.mean(items, axis=0)[4])
    assert rates["item", "thresholds", "false_positive"] == pytest.approx(np.mean(items, axis=0)[:4].mean())


def test_outcomes_follow_what_is_true(write_study, simulate):
    analysis = {"methods": ["ccfa", "ccfa-wu"], "baselines": "anchored"}
    rates = simulate(write_study(DIF, analysis=analysis, replications=1)).query("outcome != 'convergence'")
    rates = rates.fillna({"method": "", "hypothesis": ""})
    assert set(rates.query("condition == 1").outcome) == {"false_positive"}
    outcomes = rates.query("condition == 2").groupby(["level", "method", "hypothesis"]).outcome.agg(set)
    assert outcomes["verdict", "", ""] == {"true_positive"}
    assert outcomes["any_item_verdict", "", ""] == {"false_positive"}
    assert outcomes["scale", "ccfa", "loadings"] == {"other_dif"}
    assert outcomes["scale", "ccfa-wu", "thresholds"] == {"false_positive"}
    assert outcomes["scale", "ccfa-wu", "intercepts"] == {"true_positive"}
    assert outcomes["fit", "ccfa", "configural"] == {"false_positive"}
    assert outcomes["item", "ccfa", "loadings"] == {"false_positive", "other_dif"}


def test_a_conditions_rates_do_not_depend_on_its_place(write_study, simulate):
    alone = simulate(write_study(), out="alone").drop(columns="condition")
    among = simulate(write_study({"group_sizes": [100, 150], "items": [4, 5]}), out="among").query("condition == 4")
    pd.testing.assert_frame_equal(alone, among.drop(columns="condition").reset_index(drop=True))
    assert not alone.equals(simulate(write_study(seed=2), out="reseeded").drop(columns="condition"))


def test_a_study_grows_and_shrinks_to_the_same_rates(write_study, simulate, capsys):
    study = write_study(DIF, criteria={"alpha": 0.3})  # so that some samples are mended and some are not
    few = simulate(study, "--replications", "2")
    grown = simulate(study)
    assert "Reusing 4 stored replications" in capsys.readouterr().out
    pd.testing.assert_frame_equal(grown, simulate(study, out="fresh"))
    pd.testing.assert_frame_equal(few, simulate(study, "--replications", "2", out="fresh"))


def test_only_replications_of_the_same_spec_and_version_are_reused(write_study, simulate, tmp_path, monkeypatch):
    def stored(*grid, **keys):
        study = load_study(write_study(*grid, **keys))
        return Simulation(study, conditions_of(study), tmp_path / "out" / "replications").stored

    simulate(write_study())
    assert stored(title="Another title", criteria={"delta_cfi": -0.002}) == [6]
    assert stored({"loadings": [0.6, 0.7]}) == [0, 6]
    assert stored(seed=2) == [0]
    assert stored(criteria={"alpha": 0.01}) == [0]
    assert stored(analysis={"methods": "ccfa", "baselines": "anchored", "anchors": [1, 2]}) == [0]
    monkeypatch.setattr(store, "versions", lambda: {"mireport": "99"})
    assert stored() == [0]


def test_stored_replications_come_back_whole(write_study, tmp_path):
    study = load_study(write_study())
    (condition,), plan, rng = conditions_of(study), plan_of(study), np.random.default_rng(0)
    correlations = condition.population.residual_correlations.copy()
    correlations[:, 0, 1] = correlations[:, 1, 0] = 0.7
    populations = [condition.population] * 5 + [replace(condition.population, residual_correlations=correlations)]
    runs = [run_battery(population.draw(rng), plan).statistics for population in populations]
    assert {run.mended is None for run in runs} == {True, False}
    kept = store.Store(tmp_path, condition, plan, study.seed)
    kept.save(0, runs[:4])
    kept.save(4, runs[4:])
    np.testing.assert_equal(*(asdict(Statistics.stack(own)) for own in (kept.load(6), runs)))


def test_a_damaged_file_is_drawn_again(write_study, simulate, tmp_path):
    whole = simulate(write_study())
    file = next(tmp_path.glob("out/replications/*/*.npz"))
    file.write_bytes(file.read_bytes()[:200])
    pd.testing.assert_frame_equal(whole, simulate(write_study()))


def test_failed_replications_are_counted_and_shown(write_study, simulate, tmp_path, capsys):
    # Few of 20 people pass this threshold, so that an item often has one answer only.
    rates = simulate(write_study({"group_sizes": 20, "thresholds": [1.3]}, replications=12), formats="html")
    step = rates.query("level == 'scale' and hypothesis == 'loadings'")
    converged, tested = step.query("outcome == 'convergence'").iloc[0], step.query("criterion == 'chisq'").iloc[0]
    assert tested.failed > 1
    assert tested.failed + tested.replications == 12
    assert converged.rate == pytest.approx(tested.replications / 12, abs=1e-6)
    assert "More than a tenth of the samples failed" in capsys.readouterr().out
    assert "Tests That Failed in Some Samples" in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
