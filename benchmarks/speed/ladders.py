"""CPU time of a study's ccfa ladder, and of lavaan's: python -m benchmarks.speed.ladders SPEC... [--rscript PATH]

Both start from the coded answers, and give each model's WLSMV fit and each step's test.
"""

import argparse
import os
import subprocess
import tempfile
from pathlib import Path

import mireport
from benchmarks.speed.measure import warm
from mireport.battery.plan import Plan, Scope
from mireport.battery.run import run_battery
from mireport.data.prepare import prepare
from mireport.report.grouping import groupings_of
from mireport.report.lavaan import lavaan_script
from mireport.spec.load import load_spec

_ONLY_LADDER = {
    "analysis": {"methods": ["ccfa"], "baselines": []},
    "partial": "none",
    "calibration": {"replications": 0},
}
_TIMED = """untimed <- ladder
ladder <- function(models) {
  message("seconds ", system.time(found <- untimed(models))[["user.self"]])
  found
}
ladders <- list()
"""


def seconds(path: Path, rscript: str) -> tuple[float, float]:
    spec = load_spec({"extends": str(path.resolve())} | _ONLY_LADDER)
    responses, results = prepare(spec).groupings[0].responses, mireport.run(spec, jobs=1)
    scope = Scope(factors=(), reliability=False, factors_alone=False)
    plan = Plan.of(["ccfa"], "ccfa", baselines=(), anchors=(), misfit_alpha=0, scope=scope)
    with tempfile.TemporaryDirectory() as folder:
        script = Path(folder, "lavaan.R")
        script.write_text((lavaan_script(results, groupings_of(results)) or "").replace("ladders <- list()\n", _TIMED))
        one_thread = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
        done = subprocess.run([rscript, script, spec.data.path], capture_output=True, text=True, env=one_thread)
    theirs = done.stderr.partition("seconds ")[2].split()
    return warm(lambda: run_battery(responses, plan)), float(theirs[0] if theirs else "nan")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("specs", nargs="+", type=Path, metavar="SPEC")
    parser.add_argument("--rscript", default="Rscript")
    arguments = parser.parse_args()
    for given in arguments.specs:
        ours, lavaan = seconds(given, arguments.rscript)
        print(f"{given}: {ours:.3f} s, lavaan {lavaan:.1f} s, {lavaan / ours:.0f} times", flush=True)
