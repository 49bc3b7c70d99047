"""What a survey design costs in CPU time: python -m benchmarks.speed.surveys [--rscript PATH] [CASE...]

The timing cases get weights, and clusters of 20 people that lie within the groups or, with strata, across them.
"""

import argparse
import json
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from ruamel.yaml import YAML

import mireport
from benchmarks.speed.measure import REFERENCE, in_r, warm
from mireport.battery.plan import Plan
from mireport.battery.run import run_battery
from mireport.data.prepare import prepare
from mireport.spec.load import load_spec

CASES = REFERENCE / "cases"
DESIGNS = {
    "weights": {"weights": "weight"},
    "weights, clusters within groups": {"weights": "weight", "cluster": "within"},
    "weights, strata, clusters across groups": {"weights": "weight", "cluster": "across", "strata": "zone"},
    "strata alone": {"strata": "zone"},
}


def time_case(name: str, folder: Path, rscript: str | None) -> None:
    spec, frame = YAML(typ="safe").load(CASES / name / "spec.yaml"), pd.read_csv(CASES / name / "data.csv")
    rng, frame = np.random.default_rng(1), frame.sort_values("group", ignore_index=True)
    across = rng.permutation(len(frame)) // 20
    frame = frame.assign(weight=rng.lognormal(0, 0.4, len(frame)), within=frame.index // 20, across=across)
    frame.assign(zone=across // 2).to_csv(folder / "data.csv", index=False)

    def whole_run(design: dict[str, str], methods: list[str] | None) -> float:
        settings = {"data": {"path": str(folder / "data.csv"), **design}, "calibration": {"replications": 10}}
        return warm(lambda: mireport.run(spec | settings | {"analysis": {"methods": methods}}, jobs=1), budget=0.1)

    for methods in (None, ["ccfa"]):
        plain = whole_run({}, methods)
        for label, design in DESIGNS.items():
            print(f"{name}, {methods or 'all methods'}, {label}: {whole_run(design, methods) / plain:.2f}", flush=True)
    if rscript:
        spec["data"] |= DESIGNS["weights, clusters within groups"]
        (folder / "spec.yaml").write_text(json.dumps(spec))
        responses = prepare(load_spec(folder / "spec.yaml")).groupings[0].responses
        plan = Plan.of(["ccfa"], "ccfa", ["ccfa"], baselines=("constrained",), misfit_alpha=0, surveyed=True)
        ours, theirs = warm(lambda: run_battery(replace(responses), plan)), in_r(rscript, folder)["lavaan"]
        print(f"{name}, ccfa: {ours * 1000:.0f} ms, lavaan {theirs:.1f} s: {theirs / ours:.0f} times faster")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=["typical", "long"])
    parser.add_argument("--rscript")
    asked = parser.parse_args()
    for case in asked.cases:
        with tempfile.TemporaryDirectory() as temporary:
            time_case(case, Path(temporary), asked.rscript)
