"""Reading data, writing reports, and the other commands."""

import json
from collections.abc import Iterator
from functools import partial

import pandas as pd
import pyreadstat
import rdata
from joblib import cpu_count

import mireport
from benchmarks.speed.bench import LIKE_R, Bench, Row, beside
from benchmarks.speed.inputs import LONG, TYPICAL, Shape
from benchmarks.speed.measure import command, in_r, warm
from mireport.data.prepare import prepare
from mireport.spec.load import load_spec

_SAMPLES = 100
_FILES = Shape(25, n=100, missing=0.02), Shape(25, n=10_000, missing=0.02)
_WRITERS = {
    "csv": partial(pd.DataFrame.to_csv, index=False),
    "xlsx": partial(pd.DataFrame.to_excel, index=False),
    "parquet": pd.DataFrame.to_parquet,
    "sav": pyreadstat.write_sav,
    "dta": pyreadstat.write_dta,
    "xpt": pyreadstat.write_xport,
    "rds": lambda frame, path: rdata.write_rds(path, frame),
}
_READ_IN_R = [kind for kind in _WRITERS if kind != "parquet"]


def readers(bench: Bench) -> Iterator[Row]:
    """Reading, checking and coding by the API, and `mireport check`. R only reads."""
    for shape in _FILES:
        spec = bench.case(shape)
        frame = pd.read_csv(spec.with_name("data.csv")).astype({"group": object})
        for kind, write in _WRITERS.items():
            write(frame, str(spec.with_name(f"copy.{kind}")))
        r = in_r(bench.rscript, spec.parent, *_READ_IN_R)
        for kind in _WRITERS:
            path = spec.with_name(f"{kind}.json")
            path.write_text(json.dumps({"extends": spec.name, "data": {"path": f"copy.{kind}"}}))
            figures = (
                f"API {1000 * warm(partial(prepare, load_spec(path)), 0.2):.0f} ms; check {command('check', path)}"
            )
            yield Row(f"{shape}: {kind}", figures + (f"; R {1000 * r[kind]:.0f} ms" if kind in r else ""))


def formats(bench: Bench) -> Iterator[Row]:
    """Writing stored results by the API, and `mireport render`."""
    for shape in (TYPICAL, Shape(25, 3, 500, factors=5)):
        spec = bench.case(shape, calibration={"replications": 4})
        results, folder = mireport.run(spec, jobs=1), spec.with_name("report")
        for kind in ("json", "html", "pdf", "docx", "tex"):
            seconds = warm(partial(results.write, folder, [kind]), 0.2)
            yield Row(f"{shape}: {kind}", f"API {seconds:.2f} s; render {command('render', folder, '--format', kind)}")


def commands(bench: Bench) -> Iterator[Row]:
    """--help and init; simulate on the wall clock, beside an R pass for each sample, shared among as many cores."""
    yield Row("--help", f"{command('--help').seconds:.2f} s")
    for shape in _FILES:
        yield Row(f"{shape}: init", str(command("init", bench.case(shape).with_name("data.csv"))))
    for shape in (TYPICAL, LONG):
        bias = {"share": 0.2, "size": 0.3}
        grid = {"items": shape.items, "group_sizes": shape.n, "loadings": 0.7, "threshold_dif": bias}
        study = bench.root / f"study{shape.items}.json"
        study.write_text(json.dumps({"seed": bench.seed, "grid": grid, "analysis": LIKE_R}))
        cost = command("simulate", study, "--replications", _SAMPLES)
        r = _SAMPLES * bench.r(shape).get("total", 0) / cpu_count()
        yield beside(f"{shape}: simulate, {_SAMPLES} samples", cost.seconds, r)
