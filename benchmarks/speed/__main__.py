import argparse
import json
import secrets
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import pandas as pd
import pyreadstat
import rdata

import mireport
from benchmarks import speed
from benchmarks.speed.inputs import Shape, fresh_case, minimal_spec
from benchmarks.speed.measure import REFERENCE, command, in_r, warm
from mireport.battery.anchors import choose_anchors
from mireport.battery.methods import METHODS
from mireport.battery.partial import Release, partial_steps
from mireport.battery.plan import Plan, Wanted
from mireport.battery.run import run_battery
from mireport.battery.statistics import p_values
from mireport.calibration.design import own_rows, simulated_plan
from mireport.calibration.replicate import Draw, replicate, thread_pools
from mireport.data.prepare import prepare
from mireport.followup.alignment import align_fits
from mireport.followup.bias import measure_bias
from mireport.models.fitting import fit_models
from mireport.planning import choose_plan
from mireport.sample.responses import Responses
from mireport.spec.load import load_spec
from mireport.spec.schema import Spec
from mireport.verdicts.procedure import judge
from mireport.verdicts.rule import Rule

Rows = Iterator[tuple[str, str]]
CASES = REFERENCE / "cases"
LIKE_R = {"methods": ["ccfa", "grm-logit", "lor"], "baselines": ["constrained"]}


def load(spec: Path) -> tuple[Responses, Plan]:
    loaded = load_spec(spec)
    responses = prepare(loaded).groupings[0].responses
    return responses, choose_plan(loaded, responses).plan


def battery_seconds(spec: Path, *methods: str, mlr: bool = True) -> float:
    """The spec's battery, or some of its methods. `replace` drops what the answers have cached."""
    responses, plan = load(spec)
    if methods:
        usual = Plan.of(methods, methods[0]).wanted
        plan = replace(plan, wanted={name: plan.wanted.get(name) or usual[name] for name in methods})
        plan = replace(plan, primary=methods[0], misfit_alpha=0)
    if not mlr:
        plan = replace(plan, wanted={name: Wanted(*(by[:1] for by in tests)) for name, tests in plan.wanted.items()})
    return warm(lambda: run_battery(replace(responses), plan))


def partial_model(spec: Spec, responses: Responses, plan: Plan) -> None:
    battery = run_battery(replace(responses), replace(plan, baselines=(), misfit_alpha=0))
    freed = [Release(0, False, "declared")]
    partial_steps(battery.fits.ladder("ccfa"), battery.fits.base[0], battery.scale, 0, freed, p_values)


def effect_sizes(spec: Spec, responses: Responses, plan: Plan) -> None:
    """With the ladder and the intervals, which R's side leaves out."""
    battery, rule = run_battery(replace(responses), plan), Rule(plan, responses.scale, spec.criteria, releases=())
    measure_bias(battery, rule, judge(battery, rule), {})


def alignment(responses: Responses, plan: Plan) -> None:
    method = METHODS[plan.structural]
    objective, start = method.problem(plan.summaries(replace(responses)), responses.scale)
    (configural,) = fit_models(objective, [objective.layout.configural], start)
    align_fits([(method.estimator(plan.fitting(plan.structural), objective), configural)], responses.sizes, 0)


def beside(ours: float, theirs: float | None) -> str:
    return f"{1000 * ours:.0f} ms; " + (f"R {theirs:.2f} s; {theirs / ours:.0f} times faster" if theirs else "R fails")


class Sections:
    def __init__(self, rscript: str, seed: int, root: Path) -> None:
        self.root, self.r, self.case = root, cache(partial(in_r, rscript)), partial(fresh_case, root=root, seed=seed)

    def _methods(self, name: str, case: Path) -> Rows:
        spec, r = case / "spec.yaml", self.r(case)
        yield f"{name}: battery", beside(battery_seconds(spec), r.get("total"))
        yield f"{name}: ccfa", beside(battery_seconds(spec, "ccfa"), r.get("lavaan"))
        for mlr, label in ((False, "by ML, as in R"), (True, "with MLR too")):
            seconds = battery_seconds(spec, "grm-logit", "lor", mlr=mlr)
            yield f"{name}: grm-logit and lor, {label}", beside(seconds, r and r["mirt"] + r["lor"])
        yield f"{name}: lor", beside(battery_seconds(spec, "lor"), r.get("lor"))
        for method in ("linear", "ccfa-wu"):
            yield f"{name}: {method}", beside(battery_seconds(spec, method), self.r(case, method).get(method))

    def battery(self) -> Rows:
        """One battery in a warm process, on the reference cases' own specs."""
        for name in ("typical", "long"):
            yield from self._methods(name, CASES / name)
            for method in ("grm", "tobit"):
                yield f"{name}: {method} ladder", f"{1000 * battery_seconds(CASES / name / 'spec.yaml', method):.0f} ms"
        for name, method in (("holzinger", "linear"), ("sai-two-waves", "ccfa"), ("msq-sums-waves", "linear")):
            seconds = battery_seconds(CASES / name / "spec.yaml", method)
            yield f"{name}: {method} with item tests", beside(seconds, self.r(CASES / name, method).get(method))

    def shapes(self) -> Rows:
        """The same on fresh data, small and large."""
        for shape in (
            Shape(5, n=100, categories=2),
            Shape(8, 3, 1500, categories=11, skew=0.5, missing=0.03),
            Shape(20, n=300, factors=5),
            Shape(6, 8, 300),
            Shape(n=20_000, missing=0.02),
            Shape(5, n=100_000),
        ):
            yield from self._methods(str(shape), self.case(shape, analysis=LIKE_R))
        for shape in (Shape(n=100_000, categories=None), Shape(25, n=20_000), Shape(60, n=1000, factors=5)):
            case = self.case(shape, analysis={"baselines": ["constrained"]})
            yield (
                f"{shape}: linear",
                beside(battery_seconds(case / "spec.yaml", "linear"), self.r(case, "linear").get("linear")),
            )

    def extras(self) -> Rows:
        """Partial models, effect sizes and alignment, each from the answers on, in a warm process."""
        for shape in (Shape(), Shape(25, n=1000)):
            settings = {"anchors": ["q01", "q02"], "analysis": {"methods": ["ccfa"], "baselines": []}}
            case = self.case(shape, partial="none", **settings)
            for name, work in (("partial", partial_model), ("effects", effect_sizes)):
                seconds = warm(partial(work, load_spec(case / "spec.yaml"), *load(case / "spec.yaml")))
                yield f"{shape}: {name}", beside(seconds, self.r(case, name).get(name))
        for shape in (
            Shape(groups=8, categories=None),
            Shape(groups=40, n=1000, categories=None),
            Shape(groups=40, n=1000),
            Shape(60, 12, categories=None),
            Shape(25, 20, 10_000, categories=None),
            Shape(12, 5, 40_000, categories=None),
        ):
            case = self.case(shape)
            seconds = warm(partial(alignment, *load(case / "spec.yaml")))
            yield f"{shape}: alignment", beside(seconds, self.r(case, "alignment").get("alignment"))

    def commands(self) -> Rows:
        """The whole command, on the wall clock, against the CPU time of one pass in R."""
        costs = {}
        for name in ("typical", "long"):
            r, cost = self.r(CASES / name)["total"], command("run", CASES / name / "spec.yaml", "--format", "html")
            yield f"{name}: uncalibrated, to HTML", f"{cost}; R {r:.1f} s; {r / cost.seconds:.1f} times faster"
            cost = costs[name] = command("run", minimal_spec(name, self.root))
            yield f"{name}: default", f"{cost}; R {r:.1f} s; {cost.seconds / r:.2f} R passes"
        cost = command("run", minimal_spec("bfi-five-factor", self.root))
        yield "bfi-five-factor: default", f"{cost}; {cost.seconds / costs['long'].seconds:.2f} times long"

    def jobs(self) -> Rows:
        """Replications a second, with the workers started."""
        responses, plan = load(minimal_spec("typical", self.root))
        population = own_rows(run_battery(responses, plan).fits).invariant
        draws, rates = [Draw(population, (turn,)) for turn in range(400)], []
        for jobs in (1, 2):
            list(replicate(draws[:40], simulated_plan(plan, None), 1, jobs))
            start = time.perf_counter()
            list(replicate(draws, simulated_plan(plan, None), 1, jobs))
            rates.append(len(draws) / (time.perf_counter() - start))
        yield "typical: 1 and 2 jobs", f"{rates[0]:.1f} and {rates[1]:.1f} a second; {rates[1] / rates[0]:.2f} times"

    def growth(self) -> Rows:
        """Uncalibrated, with all methods: the command to HTML, and the Python API."""
        for pair in (
            (Shape(n=10_000, missing=0.02), Shape(n=100_000, missing=0.02)),
            (Shape(groups=4, n=1000), Shape(groups=40, n=1000)),
            (Shape(groups=4, n=1000, scattered=True), Shape(groups=40, n=1000, scattered=True)),
        ):
            specs = [self.case(shape) / "spec.yaml" for shape in pair]
            small, large = (command("run", spec, "--format", "html") for spec in specs)
            quick, slow = (warm(partial(mireport.run, spec)) for spec in specs)
            yield str(pair[0]), f"{small}; API {quick:.2f} s"
            yield str(pair[1]), f"{large}; API {slow:.2f} s"
            ratios = large.seconds / small.seconds, large.megabytes / small.megabytes, slow / quick
            yield "  ratios", "time {:.1f}, memory {:.1f}, API {:.1f}".format(*ratios)
        for shape in (
            Shape(60, n=1000, factors=5, missing=0.02),
            Shape(25, n=100_000),
            Shape(groups=3, paired=True, missing=0.05),
        ):
            yield str(shape), str(command("run", self.case(shape) / "spec.yaml", "--format", "html"))

    def features(self) -> Rows:
        """What each feature adds to `mireport.run`, and the small commands."""
        for shape in (Shape(), Shape(25, 6, 1000)):
            spec = self.case(shape, analysis={"methods": ["ccfa"], "baselines": ["anchored"]}) / "spec.yaml"
            plain, base = load_spec(spec).model_dump(mode="json"), run_battery(*load(spec)).fits.base
            yield f"{shape}: anchors", f"{1000 * warm(partial(choose_anchors, *base, None)):.1f} ms"
            for name, change in (
                ("ccfa alone", {"partial": "none", "analysis": {"methods": ["ccfa"], "baselines": []}}),
                (
                    "with alignment",
                    {"partial": "none", "analysis": {"methods": ["ccfa", "alignment"], "baselines": []}},
                ),
                ("with item tests and effect sizes", {"partial": "none"}),
                ("with those and the partial model", {}),
            ):
                yield f"{shape}: {name}", f"{1000 * warm(partial(mireport.run, plain | change)):.0f} ms"
        yield "--help", str(command("--help"))
        yield "check", str(command("check", CASES / "long" / "spec.yaml"))
        yield (
            "simulate, 20 replications of Study 1",
            str(command("simulate", REFERENCE.parents[1] / "specs/studies/durso-study-1.yaml", "--replications", 20)),
        )

    def readers(self) -> Rows:
        """Reading and preparing 25 items: the API, and `mireport check`."""
        writers = {
            "csv": lambda frame, path: frame.to_csv(path, index=False),
            "xlsx": lambda frame, path: frame.to_excel(path, index=False),
            "parquet": pd.DataFrame.to_parquet,
            "sav": pyreadstat.write_sav,
            "dta": pyreadstat.write_dta,
            "xpt": pyreadstat.write_xport,
            "rds": lambda frame, path: rdata.write_rds(path, frame),
        }
        for shape in (Shape(25, n=100, missing=0.02), Shape(25, n=10_000, missing=0.02)):
            case = self.case(shape)
            frame, spec = pd.read_csv(case / "data.csv"), json.loads((case / "spec.yaml").read_text())
            for kind, write in writers.items():
                write(frame.astype({"group": object}), str(case / f"copy.{kind}"))
                (path := case / f"{kind}.json").write_text(json.dumps(spec | {"data": {"path": f"copy.{kind}"}}))
                seconds = warm(partial(prepare, load_spec(path)), 0.2)
                yield f"{kind}, {len(frame):,} rows", f"{1000 * seconds:.0f} ms; check {command('check', path)}"

    def formats(self) -> Rows:
        """Writing stored results: the API, and `mireport render`."""
        for name in ("typical", "bfi-five-factor"):
            spec = load_spec(minimal_spec(name, self.root)).model_dump(mode="json")
            results = mireport.run(spec | {"calibration": {"replications": 10}}, jobs=1)
            for kind in ("json", "html", "pdf", "docx", "tex"):
                seconds = warm(partial(results.write, self.root / name, [kind]), 0.2)
                yield (
                    f"{name}: {kind}",
                    f"{seconds:.2f} s; render {command('render', self.root / name, '--format', kind)}",
                )


if __name__ == "__main__":
    names = [name for name in vars(Sections) if not name.startswith("_")]
    parser = argparse.ArgumentParser(description=speed.__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"of {', '.join(names)}; default: all")
    parser.add_argument("--rscript", default="Rscript")
    parser.add_argument(
        "--seed", type=int, default=secrets.randbelow(10**6), help="of the fresh data; default: a new one"
    )
    arguments = parser.parse_args()
    print(f"seed {arguments.seed}")
    with tempfile.TemporaryDirectory() as folder, thread_pools().limit(limits=1):
        sections = Sections(arguments.rscript, arguments.seed, Path(folder))
        for name in arguments.sections or names:
            print(f"\n{name}: {getattr(sections, name).__doc__}")
            for label, figures in getattr(sections, name)():
                print(f"  {label:80} {figures}", flush=True)
