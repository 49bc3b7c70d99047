"""What would not fit in memory is refused at once, and the estimate covers what the battery takes."""

import json
import tracemalloc
from types import SimpleNamespace

import numpy as np
import pandas as pd
import psutil
import pytest

import mireport
from benchmarks.populations import correlated_factors
from mireport.battery.memory import Shape, battery_bytes
from mireport.battery.methods import METHODS
from mireport.battery.plan import Plan
from mireport.battery.run import run_battery
from mireport.calibration import workers
from mireport.cli.app import main
from mireport.data.prepare import prepare
from mireport.errors import InputError
from mireport.planning import choose_plan
from mireport.spec.load import load_spec


def design(items, factors, groups, size):
    rng = np.random.default_rng(1)
    traits = rng.normal(size=(groups * size, 1)) + rng.normal(size=(groups * size, factors))
    latent = 0.6 * traits[:, np.arange(items) % factors] + rng.normal(size=(groups * size, items))
    frame = pd.DataFrame(np.searchsorted([-1, -0.3, 0.3, 1], latent) + 1, columns=[f"q{n}" for n in range(items)])
    scale = {"factors": {f"F{factor}": list(frame.columns[factor::factors]) for factor in range(factors)}}
    return {"groups": {"column": "group"}, "scale": scale}, frame.assign(group=np.repeat(np.arange(groups), size))


@pytest.mark.parametrize("command", ["check", "run"])
def test_too_many_items_and_groups(tmp_path, monkeypatch, capsys, command):
    spec, frame = design(74, 2, 40, 100)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("mireport.models.polychoric.Polychorics.__init__", lambda *_: pytest.fail("the work began"))
    frame.to_csv("data.csv", index=False)
    (tmp_path / "spec.json").write_text(json.dumps(spec | {"data": {"path": "data.csv"}}))
    assert main([command, "spec.json"]) == 2
    message = capsys.readouterr().err
    assert all(words in message for words in ("74 items in 40 groups", "the limit is 8 GB", "fewer groups"))


def test_the_limit_follows_the_methods_that_run():
    spec, frame = design(174, 1, 2, 400)
    responses = prepare(load_spec(spec), frame).groupings[0].responses
    with pytest.raises(InputError, match=r"analysis\.methods to \[grm\]"):
        choose_plan(load_spec(spec), responses)
    assert not choose_plan(load_spec(spec | {"analysis": {"methods": ["grm-logit"]}}), responses).plan.has_base


def test_a_graded_model_runs_without_its_base_model(monkeypatch, tmp_path):
    spec, frame = design(12, 2, 2, 300)
    frame.loc[frame.group == 1, "q0"] = np.minimum(frame.q0 + 1, 5).where(frame.index % 4 > 0, frame.q0)
    monkeypatch.setattr("mireport.battery.memory._statistics", lambda *_: 1e6)
    monkeypatch.setattr("mireport.models.polychoric.Polychorics._sampling", lambda *_: pytest.fail("Γ was computed"))
    results = mireport.run(
        spec | {"analysis": {"methods": ["grm-logit"]}, "calibration": {"replications": 5}}, frame, jobs=1
    )
    assert [row["item"] for row in results.tables["verdicts"] if row["invariant"] is False] == [None, "q0"]
    assert all(row["finding"] for row in results.tables["conclusions"])
    results.write(tmp_path, ["html"])
    assert "would not fit in memory" in (tmp_path / "report.html").read_text("utf-8")


def test_simulate_has_the_same_limit(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("mireport.models.polychoric.Polychorics.__init__", lambda *_: pytest.fail("the work began"))
    grid = {"items": 200, "group_sizes": [[200] * 10], "loadings": 0.7}
    (tmp_path / "study.json").write_text(json.dumps({"grid": grid}))
    assert main(["simulate", "study.json", "--jobs", "1"]) == 2
    assert "200 items in 10 groups" in capsys.readouterr().err


@pytest.mark.parametrize("sizes", [(18, 3, 2, 300), (6, 1, 12, 200), (8, 1, 2, 8000)])
def test_estimate_is_above_the_peak_and_near_it(sizes):
    spec, frame = design(*sizes)
    spec = load_spec(spec)
    responses = prepare(spec, frame).groupings[0].responses
    plan = choose_plan(spec, responses).plan
    run_battery(responses.of_factor(0), plan.restricted(["ccfa"]))  # what is allocated once per process
    tracemalloc.start()
    try:
        run_battery(responses, plan)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    chunks = 30e6  # working arrays of a fixed size
    assert peak - chunks < battery_bytes(Shape.of(responses), plan) < 3 * peak


@pytest.mark.parametrize(("each", "free", "jobs"), [(2e8, 64e9, 16), (2e9, 64e9, 3), (2e8, 1e9, 5), (9e9, 64e9, 1)])
def test_workers_are_capped_by_memory(monkeypatch, each, free, jobs):
    monkeypatch.setattr(workers, "effective_n_jobs", lambda _: 16)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=free))
    monkeypatch.setattr(psutil.Process, "memory_info", lambda _: SimpleNamespace(rss=1e9))
    assert workers.affordable_jobs(each, reserved=0) == jobs


@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_too_many_cells_are_refused_while_reading(tmp_path, monkeypatch, kind):
    spec, frame = design(6, 1, 2, 100)
    getattr(frame, f"to_{kind}")(tmp_path / f"data.{kind}", index=False)
    monkeypatch.setattr("mireport.spec.limits.CELLS", 7 * 200 - 1)
    with pytest.raises(InputError, match="cells in the 7 columns"):
        prepare(load_spec(spec | {"data": {"path": str(tmp_path / f"data.{kind}")}}))


def test_what_a_fit_keeps_grows_in_step_with_the_people():
    def kept(people):
        sample = correlated_factors([0.6] * 10, [people] * 2, [0, 0]).draw(np.random.default_rng(1))
        plan = Plan.of(["grm"], "grm", baselines=(), misfit_alpha=0)
        tracemalloc.start()
        objective, _ = METHODS["grm"].problem(plan.summaries(sample), sample.scale)
        held = tracemalloc.get_traced_memory()[0]
        tracemalloc.stop()
        assert len(objective.people[0]) == people
        return held

    assert kept(60_000) < 11 * kept(6_000)
