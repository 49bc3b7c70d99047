import pkgutil
from importlib import import_module

import pytest

import benchmarks
from benchmarks.speed import engine
from benchmarks.speed.inputs import Shape, write_case

MODULES = [module.name for module in pkgutil.walk_packages(benchmarks.__path__, "benchmarks.")]


@pytest.mark.parametrize("name", MODULES)
def test_a_benchmark_finds_what_it_imports(name):
    assert import_module(name).__name__ == name


@pytest.mark.parametrize("name", ["battery", "ladder", "partial_model", "effect_sizes", "alignment"])
def test_the_timed_work_runs(name, tmp_path, monkeypatch):
    monkeypatch.setattr(engine, "warm", lambda work: work())
    analysis = {"methods": ["ccfa"], "baselines": []}
    getattr(engine, name)(write_case(tmp_path / "case", Shape(5, 3, 200), 1, anchors=["q01", "q02"], analysis=analysis))
