import argparse
import compileall
import secrets
import tempfile
import time
from pathlib import Path

from threadpoolctl import threadpool_limits

import mireport
from benchmarks import speed
from benchmarks.speed.bench import Bench
from benchmarks.speed.features import designs, followup, methods
from benchmarks.speed.files import commands, formats, readers
from benchmarks.speed.inputs import Shape
from benchmarks.speed.measure import command
from benchmarks.speed.whole import default, growth, studies

SECTIONS = {
    own.__name__: own for own in (default, studies, growth, methods, designs, followup, readers, formats, commands)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=speed.__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"of {', '.join(SECTIONS)}; default: all")
    parser.add_argument("--rscript", default="Rscript")
    parser.add_argument(
        "--study", type=Path, action="append", default=[], metavar="SPEC", help="one more for `studies`"
    )
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6), help="of the data; default: a new one")
    asked = parser.parse_args()
    if unknown := set(asked.sections) - SECTIONS.keys():
        parser.error(f"no section is called {', '.join(unknown)}")
    print(f"seed {asked.seed}")
    missed = []
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder), asked.seed, asked.rscript, tuple(path.resolve() for path in asked.study))
        _warm_up(bench)
        for name in asked.sections or SECTIONS:
            print(f"\n{name}: {SECTIONS[name].__doc__}")
            start = time.perf_counter()
            with threadpool_limits(1):
                for row in SECTIONS[name](bench):
                    print(row, flush=True)
                    missed += [row] * (not row.met)
            print(f"  ({time.perf_counter() - start:.0f} s)")
    print("\nShort of the goal, or not measured:" if missed else "\nEvery goal was met.", *missed, sep="\n")


def _warm_up(bench: Bench) -> None:
    """As after pip's install and one earlier report: the modules and the templates are compiled."""
    compileall.compile_dir(Path(mireport.__file__).parent, quiet=1)
    spec = bench.case(Shape(4, n=200))
    command("run", spec, "--replications", 2)
    mireport.run(spec)


if __name__ == "__main__":
    main()
