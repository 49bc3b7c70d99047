"""CPU seconds of just the work that R's side does too, from the coded answers on.

Each call takes a copy of the answers, as that drops what they have cached.
"""

from dataclasses import replace
from pathlib import Path

from benchmarks.speed.measure import warm
from mireport.battery.methods import METHODS
from mireport.battery.partial import Judge, Release, partial_steps
from mireport.battery.plan import Plan, Scope, Wanted
from mireport.battery.run import run_battery
from mireport.battery.statistics import p_values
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


def _load(spec: Path | Spec) -> tuple[Responses, Plan]:
    loaded = load_spec(spec)
    responses = prepare(loaded).groupings[0].responses
    return responses, choose_plan(loaded, responses).plan


def battery(spec: Path, *methods: str, mlr: bool = True) -> float:
    """The spec's battery, or some of its methods."""
    responses, plan = _load(spec)
    if methods:
        usual = Plan.of(methods, methods[0]).wanted
        plan = replace(plan, wanted={name: plan.wanted.get(name) or usual[name] for name in methods})
        plan = replace(plan, primary=methods[0], misfit_alpha=0)
    if not mlr:
        plan = replace(plan, wanted={name: Wanted(*(by[:1] for by in tests)) for name, tests in plan.wanted.items()})
    return warm(lambda: run_battery(replace(responses), plan))


def ladder(spec: Spec) -> float:
    """Each model's WLSMV fit, and each step's test."""
    responses, whole = _load(spec)
    scope = Scope(factors=(), reliability=False, factors_alone=False)
    plan = Plan.of(["ccfa"], "ccfa", baselines=(), anchors=(), misfit_alpha=0, scope=scope, surveyed=whole.surveyed)
    return warm(lambda: run_battery(replace(responses), plan))


def partial_model(spec: Path) -> float:
    responses, plan = _load(spec)

    def work() -> None:
        found = run_battery(replace(responses), replace(plan, baselines=(), misfit_alpha=0))
        freed = [Release(0, False, "declared")]
        partial_steps(found.fits.ladder("ccfa"), found.fits.base[0], found.scale, 0, freed, Judge(p_values, True))

    return warm(work)


def effect_sizes(spec: Path) -> float:
    """With the ladder and the intervals, which R's side leaves out."""
    responses, plan = _load(spec)
    rule = Rule(plan, responses.scale, load_spec(spec).criteria, releases=())

    def work() -> None:
        found = run_battery(replace(responses), plan)
        measure_bias(found, rule, judge(found, rule), {})

    return warm(work)


def alignment(spec: Path) -> float:
    responses, plan = _load(spec)
    method = METHODS[plan.structural]

    def work() -> None:
        objective, start = method.problem(plan.summaries(replace(responses)), responses.scale)
        (configural,) = fit_models(objective, [objective.layout.configural], start)
        align_fits([(method.estimator(plan.fitting(plan.structural), objective), configural)], responses.sizes, 0)

    return warm(work)
