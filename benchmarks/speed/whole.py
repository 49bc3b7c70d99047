"""Whole analyses: the default command in R passes, and how its cost grows."""

from collections.abc import Iterator
from functools import partial

import mireport
from benchmarks.speed.bench import Bench, Row
from benchmarks.speed.inputs import LONG, TYPICAL, Shape
from benchmarks.speed.measure import command, warm

SURVEY = Shape(6, 29, 1690, factors=2, categories=11, missing=0.02, scattered=True)
_REPLICATIONS = 10  # named, so that both sizes run as many


def default(bench: Bench) -> Iterator[Row]:
    """The default command on the wall clock, against the CPU time of an R pass on the same data."""
    for shape, most in ((TYPICAL, 1), (LONG, 0.5)):
        spec, r = bench.case(shape, calibration={}), bench.r(shape)["total"]
        cost = command("run", spec)
        yield Row(
            f"{shape}: default", f"{cost}; R {r:.1f} s; {cost.seconds / r:.2f} R passes", cost.seconds <= most * r
        )
        cost = command("run", spec, "--replications", 0)
        yield Row(f"{shape}: uncalibrated", f"{cost}; {cost.seconds / r:.2f} R passes")


def studies(bench: Bench) -> Iterator[Row]:
    """Each --study, and a simulated survey of 29 countries, by default and in R passes on the typical data."""
    r = bench.r(TYPICAL)["total"]
    for label, spec in [*((path.name, path) for path in bench.studies), (SURVEY, bench.case(SURVEY, calibration={}))]:
        cost = command("run", spec)
        met = cost.seconds <= 12 * r and cost.megabytes < 2000
        yield Row(str(label), f"{cost}; R {r:.1f} s; {cost.seconds / r:.1f} typical R passes", met)


def growth(bench: Bench) -> Iterator[Row]:
    """Ten times the groups and ten times the rows, in CPU time of `mireport.run` with all methods."""
    for most, shapes in (
        (12, [Shape(groups=groups, n=1000, scattered=True) for groups in (2, 20)]),
        (12, [Shape(groups=groups, n=1000, scattered=True) for groups in (4, 40)]),
        (10, [Shape(n=n, missing=0.02) for n in (5000, 50_000)]),
    ):
        for replications in (0, _REPLICATIONS):
            specs = [bench.case(shape, calibration={"replications": replications}) for shape in shapes]
            small, large = (warm(partial(mireport.run, spec, jobs=1)) for spec in specs)
            figures = (
                f"{large:.2f} s; {large / small:.1f} times the {small:.2f} s of {shapes[0].groups} x {shapes[0].n:,}"
            )
            yield Row(f"{shapes[1]}: {replications} replications", figures, large <= most * small)
