"""CPU time of a study's ccfa ladder, and of lavaan's: python -m benchmarks.speed.ladders SPEC... [--rscript PATH]

lavaan runs the script that comes with the report.
"""

import argparse
import tempfile
from pathlib import Path

from threadpoolctl import threadpool_limits

import mireport
from benchmarks.speed import engine
from benchmarks.speed.bench import Row, beside
from benchmarks.speed.measure import run_r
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
  force(models)
  cat('{"cpu_seconds": {"ladder":', sum(system.time(untimed(models))[c("user.self", "sys.self")]), "}}\\n")
  quit()
}
ladders <- list()
"""


def ladder_beside_lavaan(label: str, path: Path, rscript: str) -> Row:
    spec = load_spec({"extends": str(path.resolve())} | _ONLY_LADDER)
    results = mireport.run(spec, jobs=1)
    with tempfile.TemporaryDirectory() as folder:
        script = Path(folder, "lavaan.R")
        text = (lavaan_script(results, groupings_of(results)) or "").replace("ladders <- list()\n", _TIMED)
        script.write_text(text, encoding="utf-8")
        return beside(label, engine.ladder(spec), run_r(rscript, script, spec.data.path).get("ladder"))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("specs", nargs="+", type=Path, metavar="SPEC")
    parser.add_argument("--rscript", default="Rscript")
    asked = parser.parse_args()
    with threadpool_limits(1):
        for given in asked.specs:
            print(ladder_beside_lavaan(str(given), given, asked.rscript), flush=True)
