"""`simulate` and `run` on several processes and on a cluster, and stopped by Ctrl-C."""

import json
import os
import signal
import subprocess
import sys
import time
from importlib.resources import files

import psutil
import pytest
from distributed import Client, LocalCluster

from mireport.cli.app import main

GRID = {"items": [5, 8], "threshold_dif": {"size": 0.4}}
PATIENCE = 120  # seconds after which a test gives up; nothing is to be that slow


@pytest.fixture(scope="module")
def scheduler():
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=1, processes=True, **local) as cluster:
        yield cluster.scheduler_address


@pytest.fixture
def spec(tmp_path):
    example = str(files("mireport.specs") / "bfi-neuroticism.yaml")
    (tmp_path / "spec.json").write_text(json.dumps({"extends": example, "analysis": {"methods": ["ccfa"]}}))
    return str(tmp_path / "spec.json")


def tasks_run(address):
    with Client(address, set_as_default=False) as client:
        return client.run(lambda dask_worker: dask_worker.state.executed_count)


def test_simulate_gives_the_same_rates_wherever_it_runs(write_study, tmp_path, scheduler):
    study = str(write_study(GRID, replications=10, analysis={"methods": ["ccfa", "grm", "lor"]}))
    before, rates = tasks_run(scheduler), set()
    for place, options in enumerate((["--jobs", "1"], ["--jobs", "2"], ["--scheduler", scheduler])):
        assert main(["simulate", study, "--out", str(tmp_path / str(place)), "--format", "json", *options]) == 0
        rates.add((tmp_path / str(place) / "rates.csv").read_bytes())
    assert len(rates) == 1
    assert [count > before[worker] for worker, count in tasks_run(scheduler).items()] == [True, True]


def test_run_gives_the_same_results_on_a_cluster(spec, tmp_path, scheduler):
    before, results = sum(tasks_run(scheduler).values()), []
    for name, options in (("local", ["--jobs", "1"]), ("cluster", ["--scheduler", scheduler])):
        arguments = [spec, "--out", str(tmp_path / name), "--format", "json", "--replications", "15", *options]
        assert main(["run", *arguments]) == 0
        results.append(json.loads((tmp_path / name / "results.json").read_bytes()))
    assert results[0]["calibration"]
    assert results[0] == results[1]
    assert sum(tasks_run(scheduler).values()) > before


def interrupt(arguments, ready):
    """Ctrl-C as a terminal sends it, to the whole process group. Checks that the command and its workers end."""
    command = subprocess.Popen(
        [sys.executable, "-m", "mireport", *arguments, "--jobs", "2", "--format", "json"],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job inherits it ignored
    )
    try:
        process, deadline = psutil.Process(command.pid), time.monotonic() + PATIENCE
        while not ready(process):
            assert command.poll() is None and time.monotonic() < deadline
            time.sleep(0.05)
        os.killpg(command.pid, signal.SIGINT)
        # The workers hold the pipe too, so it closes only when all have ended.
        _, errors = command.communicate(timeout=PATIENCE)
    except BaseException:
        os.killpg(command.pid, signal.SIGKILL)
        raise
    assert command.returncode == 1
    assert "Interrupted." in errors.splitlines()


@pytest.mark.skipif(os.name != "posix", reason="signals a process group")
def test_simulate_stops_on_ctrl_c_and_resumes(write_study, simulate, tmp_path, capsys):
    # The first condition is stored long before the others would end.
    study, out = write_study([{}, {"items": list(range(30, 80))}]), tmp_path / "out"
    interrupt(["simulate", str(study), "--out", str(out)], lambda _: any(out.glob("replications/*/*.npz")))
    assert {path.suffix for path in out.rglob("*") if path.is_file()} == {".npz"}
    resumed = simulate(write_study(replications=8))
    assert "Reusing 6 stored replications" in capsys.readouterr().out
    assert resumed.equals(simulate(write_study(replications=8), out="fresh"))


@pytest.mark.skipif(os.name != "posix", reason="signals a process group")
def test_run_stops_on_ctrl_c(spec, tmp_path):
    def at_work(process):
        return sum(child.cpu_times().user > 1.5 for child in process.children()) == 2

    interrupt(["run", spec, "--out", str(tmp_path / "out"), "--replications", "100000"], at_work)
    assert not (tmp_path / "out").exists()
