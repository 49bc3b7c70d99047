"""A folder holds one analysis, whole."""

import errno
import os
import signal
from pathlib import Path

import pandas as pd
import pytest

import mireport as api
from mireport import pipeline
from tests.folder.project import SPEC, STUDY, alpha_in, edit, files, put


@pytest.fixture
def earlier(mireport):
    """The files of a finished run, whose spec has been edited since."""
    mireport("run spec.yaml --out out --format html")
    edit("spec.yaml", "0.05", "0.01")
    return files("out")


def at_rename(monkeypatch, turn, action):
    rename, turns = Path.rename, iter(range(1000))

    def counted(source, target):
        if next(turns) == turn:
            action(source, target)
        return rename(source, target)

    monkeypatch.setattr(Path, "rename", counted)


def test_run_removes_its_stale_files_and_render_removes_nothing(mireport):
    edit("spec.yaml", "formats: [json]", "formats: [html, docx], tables: true")
    mireport("run spec.yaml --out out")
    before = set(files("out"))
    mireport("render out --format html")
    assert set(files("out")) == before
    edit("spec.yaml", "0.05", "0.01")
    assert "Removed the earlier" in mireport("run spec.yaml --out out --format json")
    assert sorted(os.listdir("out")) == [".mireport.json", "results.json"]


def test_render_does_not_mix_two_analyses(mireport, earlier):
    mireport("run spec.yaml --out new")
    assert "report.html" in mireport("render new --out out --format docx", 2)
    assert files("out") == earlier
    mireport("render new --out out --format html")
    assert alpha_in("out") == 0.01


def test_python_adds_formats_and_removes_those_of_other_results(earlier):
    results = api.run("spec.yaml")
    results.write("out", ["docx"])
    assert not Path("out/report.html").exists()
    results.write("out", ["html"])
    assert Path("out/report.docx").exists()


def test_simulate_removes_its_stale_report(mireport):
    put("study.yaml", STUDY)
    mireport("simulate study.yaml --out out --jobs 1 --format html")
    edit("study.yaml", "items: 5", "items: 6")
    mireport("simulate study.yaml --out out --jobs 1 --format json")
    assert sorted(os.listdir("out")) == [".mireport.json", "rates.csv", "replications", "study.json"]


def test_index_follows_its_reports(mireport):
    put("other.yaml", SPEC.replace("title: Worry", "title: Other"))
    put("bad.yaml", SPEC.replace("q3", "q33"))
    mireport("run spec.yaml other.yaml bad.yaml --format html", 2)
    edit("spec.yaml", "title: Worry", "title: Fretting")
    mireport("run spec.yaml")
    index = Path("reports/index.html").read_text("utf-8")
    assert all(text in index for text in ("Fretting", "spec/results.json", "other/report.html", "q33"))
    assert "spec/report.html" not in index


def test_index_quotes_no_cell(mireport):
    frame = pd.read_csv("data.csv", dtype=str)
    frame.loc[3, "q2"] = "ward 7"
    frame.to_csv("typed.csv", index=False)
    put("typed.yaml", SPEC.replace("data.csv", "typed.csv"))
    assert "ward 7" in mireport("run spec.yaml typed.yaml", 2)
    assert "ward 7" not in Path("reports/index.html").read_text("utf-8")


def test_full_disk(mireport, earlier, monkeypatch):
    room = iter(range(2))

    def fill(_):
        if next(room, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fill)
    assert "No space left on device. Nothing in out was changed" in mireport("run spec.yaml --out out --format html", 1)
    assert files("out") == earlier


@pytest.mark.parametrize("turn", [1, 2, 5, 7])
def test_rename_that_is_refused_is_undone(mireport, earlier, monkeypatch, turn):
    def locked(source, target):
        raise PermissionError(errno.EACCES, "used by another process", str(source), None, str(target))

    at_rename(monkeypatch, turn, locked)
    assert "close it" in mireport("run spec.yaml --out out --format html", 1)
    assert files("out") == earlier


def test_ctrl_c_while_files_are_replaced_waits_for_the_last(mireport, earlier, monkeypatch):
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits it ignored
    at_rename(monkeypatch, 3, lambda *_: signal.raise_signal(signal.SIGINT))
    try:
        assert "Interrupted" in mireport("run spec.yaml --out out --format html", 1)
    finally:
        signal.signal(signal.SIGINT, handler)
    assert set(files("out")) == set(earlier) and alpha_in("out") == 0.01
    assert files("out")["report.html"] != earlier["report.html"]


@pytest.mark.parametrize("turn", [1, 3, 5, 6, 7])
def test_run_after_one_that_died_while_replacing(mireport, earlier, monkeypatch, turn):
    def die(*_):
        raise SystemExit(9)

    with monkeypatch.context() as patch:
        at_rename(patch, turn, die)
        mireport("run spec.yaml --out out --format html", 9)
    edit("spec.yaml", "0.01", "0.02")
    mireport("run spec.yaml --out out --format html")
    assert set(files("out")) - {"earlier-report.zip"} == set(earlier) and alpha_in("out") == 0.02


def test_broken_template(mireport, earlier):
    put("own/report.html.j2", "{{ absent }}")
    edit("spec.yaml", "formats: [json]", "formats: [html], templates: own")
    assert "Nothing in out was changed" in mireport("run spec.yaml --out out", 1)
    assert files("out") == earlier
    assert "--templates" in mireport("run spec.yaml --out fresh", 1)
    put("own/report.html.j2", '{% extends "mireport/report.html.j2" %}{% block title %}Mended{% endblock %}')
    mireport("render fresh --templates own")
    assert "Mended" in Path("fresh/report.html").read_text("utf-8")


def test_competing_run(mireport, earlier, monkeypatch):
    run = pipeline.run

    def with_rival(*arguments, **options):
        monkeypatch.setattr(pipeline, "run", run)
        assert "Another mireport is writing" in mireport("run spec.yaml --out out --format docx", 1)
        assert files("out").items() >= earlier.items()
        return run(*arguments, **options)

    monkeypatch.setattr(pipeline, "run", with_rival)
    mireport("run spec.yaml --out out --format html")
    assert set(files("out")) == set(earlier) and alpha_in("out") == 0.01
