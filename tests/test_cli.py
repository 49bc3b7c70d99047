"""The commands as a user calls them."""

import json
import os
import signal
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import psutil
import pyreadstat
import pytest

from mireport import pipeline
from mireport.cli.terminal import progress_bar
from mireport.report import pdf
from tests.data.samples import ITEMS, WORDS, study

SPEC = """\
title: "[bold]Worry[/bold]"
data: {path: data.csv}
groups: {column: group}
scale:
  factors:
    Worry: [q1, q2, q3, q4, q5]
analysis: {methods: [ccfa], baselines: []}
calibration: {replications: 0}
report: {formats: [json]}
"""


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    study([("[red]A", 130), ("B", 110)]).to_csv("data.csv", index=False)
    Path("spec.yaml").write_text(SPEC)


def stored(folder):
    return json.loads(Path(folder, "results.json").read_bytes())


def test_help_loads_no_heavy_library():
    code = "import sys; from mireport.cli.app import main; main(['--help']); print(sorted(sys.modules))"
    output = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert "init" in output and not any(f"'{name}'" in output for name in ("numpy", "pandas", "pydantic"))


def test_check_shows_the_analysis_and_writes_nothing(mireport):
    output = mireport("check spec.yaml")
    assert all(text in output for text in ("[bold]Worry[/bold]", "[red]A", "130", "5 ordinal items", "ccfa (decides)"))
    assert sorted(os.listdir()) == ["data.csv", "spec.yaml"]


def test_mistakes_in_keys_and_columns_come_together(mireport):
    Path("spec.yaml").write_text(SPEC.replace("q3", "q33") + "criteria: {alpah: 0.01}\n")
    output = mireport("run spec.yaml", 2)
    assert "line 10 (criteria.alpah)" in output and "line 6 (scale.factors.Worry)" in output
    assert not Path("reports").exists()


def test_render_leaves_the_stored_results_as_they_are(mireport):
    mireport("run spec.yaml --out out")
    later = json.dumps(stored("out"), indent=1)
    Path("out/results.json").write_text(later)
    mireport("render out --format html")
    assert Path("out/report.html").exists() and Path("out/results.json").read_text() == later


def test_json_then_render_without_the_data(mireport):
    assert str(Path("reports/spec/results.json")) in mireport("run spec.yaml")
    assert sorted(os.listdir("reports/spec")) == [".mireport.json", "results.json"]
    Path("data.csv").unlink()
    mireport("render reports/spec/results.json --out again --format html")
    assert "[red]A" in Path("again/report.html").read_text("utf-8") and stored("again") == stored("reports/spec")


@pytest.mark.parametrize(
    ("command", "status", "words"),
    [
        ("run spec.yaml --format htm", 2, "'htm' is not one of"),
        ("run spec.yaml --replications -1", 2, "--replications"),
        ("run spec.yaml --replications 100001", 2, "--replications"),
        ("run absent.yaml", 2, "absent.yaml does not exist"),
        ("run data.csv", 2, "mireport init"),
        ("run spec.yaml --out data.csv/out", 1, "is a file"),
        ("render spec.yaml", 2, "not a results.json"),
        ("init", 2, "bfi-neuroticism"),
        ("init --example list", 0, "holzinger"),
        ("schema", 0, '"$defs"'),
    ],
)
def test_messages(mireport, command, status, words):
    assert words in mireport(command, status)


def test_absent_logo_is_found_before_fitting(mireport):
    Path("spec.yaml").write_text(SPEC.replace("formats: [json]", "logo: logo.png"))
    assert "line 9 (report.logo)" in mireport("run spec.yaml", 2)


def test_one_bad_spec_does_not_stop_the_others(mireport):
    Path("b").mkdir()
    Path("bad.yaml").write_text(SPEC.replace("q3", "q33"))
    Path("b/spec.yaml").write_text("extends: ../spec.yaml\ncriteria: {alpha: 0.01}\n")
    mireport("run bad.yaml spec.yaml b/spec.yaml --out out", 2)
    assert stored(f"out/{Path.cwd().name}-spec")["departures"] == []
    assert stored("out/b-spec")["departures"] == [{"key": "criteria.alpha", "lab": "0.05", "study": "0.01"}]
    index = Path("out/index.html").read_text("utf-8")
    assert "q33" in index and "b-spec" in index


def test_without_pango_the_rest_is_written(mireport, monkeypatch):
    monkeypatch.setattr(pdf, "pango_problem", lambda: "Pango is missing.")
    output = mireport("run spec.yaml --out out --format pdf,html --replications 2 --jobs 1", 1)
    assert "Warning: Pango" in output and "mireport render" in output
    assert Path("out/report.html").exists() and not Path("out/report.pdf").exists()


def test_missing_pango_is_said_before_an_uncalibrated_analysis(mireport, monkeypatch):
    monkeypatch.delenv("MIREPORT_DEBUG", raising=False)
    monkeypatch.setattr(pdf, "pango_problem", lambda: "Pango is missing.")
    monkeypatch.setattr(pipeline, "run", lambda *arguments, **options: 1 / 0)
    assert "Warning: Pango" in mireport("run spec.yaml --format pdf", 1)


def test_workers_that_start_early_do_the_calibration(mireport, monkeypatch):
    def workers():
        return {child.pid for child in psutil.Process().children() if "LokyProcess" in " ".join(child.cmdline())}

    def watched(*arguments, **options):
        early = workers()
        results = run(*arguments, **options)
        assert len(early) == 2 and workers() == early
        return results

    mireport("run spec.yaml --out alone --replications 4 --jobs 1")
    run = pipeline.run
    monkeypatch.setattr(pipeline, "run", watched)
    mireport("run spec.yaml --out early --replications 4 --jobs 2")
    assert stored("early") == stored("alone")


def test_own_fault_gives_no_traceback(mireport, monkeypatch):
    monkeypatch.delenv("MIREPORT_DEBUG", raising=False)
    monkeypatch.setattr(pipeline, "run", lambda *arguments, **options: 1 / 0)
    assert "ZeroDivisionError" in mireport("run spec.yaml", 1)


def test_from_spss_to_pdf(mireport):
    from pypdf import PdfReader

    pyreadstat.write_sav(
        study([(1, 130), (2, 110)]),
        "survey.sav",
        column_labels={"q1": "I worry a lot"},
        variable_value_labels={"group": {1: "Women", 2: "Men"}, **{item: dict(enumerate(WORDS, 1)) for item in ITEMS}},
    )
    assert "mireport run survey.yaml" in mireport("init survey.sav")
    mireport("run survey.yaml --replications 0")
    text = " ".join(" ".join(page.extract_text() for page in PdfReader("reports/survey/report.pdf").pages).split())
    assert "Women" in text and "I worry a lot" in text


@pytest.mark.parametrize(("seconds_each", "advised"), [(1, True), (0.1, False)])
def test_long_run_is_announced_once(capsys, seconds_each, advised):
    done = 0
    with progress_bar("Calibration", "Lower [it].", lambda: 30 + done * seconds_each) as progress:
        for done in range(1, 601):
            progress(done, 600)
    assert capsys.readouterr().err == ("Calibration will take about 10 minutes more. Lower [it].\n" if advised else "")


def test_cluster_gives_the_same_calibration(mireport):
    distributed = pytest.importorskip("distributed")
    mireport("run spec.yaml --out alone --replications 5 --jobs 1")
    options = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": None, "processes": False}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:
        mireport(f"run spec.yaml --out shared --replications 5 --scheduler {cluster.scheduler_address}")
        assert sum(worker.state.executed_count for worker in cluster.workers.values()) > 0
    assert stored("shared")["calibration"] == stored("alone")["calibration"] != []


@pytest.mark.skipif(os.name != "posix", reason="signals a process group, as a terminal does")
def test_ctrl_c_ends_quietly():
    command = [sys.executable, "-m", "mireport", "run", "spec.yaml", "--replications", "50000", "--jobs", "2"]
    hear = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a background job inherits it ignored
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, process_group=0, preexec_fn=hear) as child:
        try:
            assert "To shorten it" in child.stderr.readline()
            os.killpg(child.pid, signal.SIGINT)
            start = time.monotonic()
            assert (child.stderr.read(), child.wait()) == ("Interrupted.\n", 1)
            assert time.monotonic() - start < 10
        finally:
            child.kill()
    assert not Path("reports").exists()


def test_check_shows_the_loading_pattern(mireport):
    pattern = "q5]\n    Wording: [q3, q4, q5]\n  orthogonal: [Wording]"
    Path("spec.yaml").write_text(SPEC.replace("q5]", pattern))
    assert "Also on Wording: q3, q4, q5\n  Uncorrelated: Wording" in mireport("check spec.yaml")


def test_check_alone_shows_rare_group_values(mireport):
    study([("A", 130), ("B", 110), ("ward 7", 1)]).to_csv("data.csv", index=False)
    assert "ward 7" in mireport("check spec.yaml")
    assert "ward 7" not in mireport("run spec.yaml") + Path("reports/spec/results.json").read_text("utf-8")
