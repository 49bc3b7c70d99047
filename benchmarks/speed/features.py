"""Each feature on a small and a large input: through the API, through the command, and beside R."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import mireport
from benchmarks.patterned import PATTERNS
from benchmarks.speed import engine
from benchmarks.speed.bench import LIKE_R, Bench, Row, beside
from benchmarks.speed.inputs import LONG, TYPICAL, Shape
from benchmarks.speed.ladders import ladder_beside_lavaan
from benchmarks.speed.measure import command, warm

SMALL, LARGE = Shape(8, n=300), Shape(12, 3, 5000)
_CCFA = {"methods": ["ccfa"], "baselines": []}


def _both_ways(label: str, spec: Path, replications: int = 0) -> Row:
    seconds = warm(partial(mireport.run, spec), 0.2)
    cost = command("run", spec, "--format", "html", "--replications", replications)
    return Row(label, f"API {1000 * seconds:.0f} ms; command {cost}")


def methods(bench: Bench) -> Iterator[Row]:
    """One battery, and each method of it, in CPU time of a warm process."""
    for shape in (TYPICAL, LONG, Shape(5, n=100, categories=2), Shape(6, n=20_000, missing=0.02)):
        spec, r = bench.case(shape, analysis=LIKE_R), bench.r(shape)
        yield beside(f"{shape}: battery", engine.battery(spec), r.get("total"))
        yield beside(f"{shape}: ccfa", engine.battery(spec, "ccfa"), r.get("lavaan"))
        seconds = engine.battery(spec, "grm-logit", "lor", mlr=False)
        yield beside(f"{shape}: grm-logit and lor, by ML as in R", seconds, r["mirt"] + r["lor"] if r else None)
        yield beside(f"{shape}: lor", engine.battery(spec, "lor"), r.get("lor"))
    for shape in (SMALL, LARGE):
        spec = bench.case(shape, analysis=LIKE_R)
        for method in ("ccfa-wu", "linear"):
            yield beside(f"{shape}: {method}", engine.battery(spec, method), bench.r(shape, method).get(method))
        for method in ("grm", "tobit"):
            yield Row(f"{shape}: {method} ladder", f"{1000 * engine.battery(spec, method):.0f} ms")


def designs(bench: Bench) -> Iterator[Row]:
    """All methods: the API uncalibrated, the command to HTML with 4 replications; then the ladder beside lavaan's."""
    for size, many in ((SMALL, Shape(6, 10, 150)), (LARGE, Shape(6, 20, 1000))):
        for shape in (
            size,
            *(replace(size, design=design) for design in ("weights", "clusters", "strata")),
            *(replace(size, pattern=pattern) for pattern in PATTERNS),
            replace(size, correlated=True),
            *(replace(size, groups=2, design=design) for design in ("waves", "trial", "pairs")),
            replace(size, groups=3, design="unasked"),
            replace(many, scattered=True),
        ):
            spec = bench.case(shape)
            yield _both_ways(str(shape), spec, replications=4)
            if shape.design not in ("strata", "pairs"):  # lavaan cannot do the first, and the second is as waves
                yield ladder_beside_lavaan(f"{shape}: ladder", spec, bench.rscript)


def followup(bench: Bench) -> Iterator[Row]:
    """Uncalibrated: ccfa with each addition, by the API and the command to HTML; then the addition beside R."""
    for shape in (SMALL, replace(LARGE, groups=2)):  # mirt's effect sizes take no more
        anchored = {"anchors": ["q01", "q02"], "partial": "none", "analysis": _CCFA}
        for name, settings in (
            ("conclusions", {"partial": "none", "analysis": _CCFA}),
            ("cutoffs", {"partial": "none", "analysis": _CCFA, "scale": {"cutoff": {"F1": 3 * shape.items}}}),
            ("item tests and effects", {"partial": "none", "analysis": _CCFA | {"baselines": ["anchored"]}}),
            ("those and the partial model", {"analysis": _CCFA | {"baselines": ["anchored"]}}),
        ):
            yield _both_ways(f"{shape}: with {name}", bench.case(shape, **settings))
        for name, work in (("partial", engine.partial_model), ("effects", engine.effect_sizes)):
            yield beside(f"{shape}: {name}", work(bench.case(shape, **anchored)), bench.r(shape, name).get(name))
    for shape in (Shape(8, 8, 300), Shape(12, 30, 1500), Shape(12, 30, 1500, categories=None)):
        method = "ccfa" if shape.categories else "linear"
        spec = bench.case(shape, partial="none", analysis={"methods": [method, "alignment"], "baselines": []})
        yield _both_ways(f"{shape}: with alignment", spec)
        yield beside(f"{shape}: alignment", engine.alignment(spec), bench.r(shape, "alignment").get("alignment"))
