"""One grouping from its answers to its decisions: the battery, the calibration, the rule and the partial model."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from mireport.battery.fits import Fits
from mireport.battery.methods import METHODS
from mireport.battery.partial import PartialSteps, fit_partial
from mireport.battery.run import Battery, run_battery
from mireport.battery.statistics import Statistics
from mireport.calibration.design import Simulation, own_population, simulate_study, simulated_plan
from mireport.models.estimators import Estimator
from mireport.models.fitting import Solution
from mireport.planning import Choice
from mireport.sample.responses import Responses
from mireport.spec.schema import Spec
from mireport.verdicts.procedure import judge
from mireport.verdicts.records import Verdicts
from mireport.verdicts.rule import Decision, Rule


@dataclass(frozen=True)
class Analysis:
    """All that the tables are made from."""

    spec: Spec
    responses: Responses
    choice: Choice
    battery: Battery
    simulation: Simulation | None
    ranked: Statistics  # the data's item tests, computed as those of the simulated samples were
    rule: Rule
    verdicts: Verdicts
    decision: Decision
    partial_steps: dict[int, PartialSteps]  # by factor, where anything was freed
    partial_models: list[Solution]  # partial metric and partial scalar, of all factors together; or empty

    @property
    def fits(self) -> Fits:
        return self.battery.fits

    @property
    def estimator(self) -> Estimator | None:
        """The structural method's, which serves the configural, anchored and partial models."""
        method = self.choice.plan.structural
        ladder = self.fits.ladder(method)
        return ladder.estimator(METHODS[method].deciding) if ladder else None

    @property
    def partial(self) -> Solution | None:
        return self.partial_models[1] if self.partial_models and self.partial_models[1].usable else None


def analyse(
    spec: Spec, responses: Responses, choice: Choice, jobs: int | None, advance: Callable[[], None]
) -> Analysis:
    plan, settings = choice.plan, spec.calibration
    battery = run_battery(responses, plan)
    simulation, ranked = None, battery.statistics
    if settings.replications and (population := own_population(battery, spec.criteria.alpha)):
        quick = simulated_plan(plan, tuple(settings.methods) if settings.methods else None)
        simulation = simulate_study(population, quick, settings.replications, settings.seed, jobs, advance)
        ranked = run_battery(responses, replace(quick, anchors=battery.fits.anchor_items, misfit_alpha=0)).statistics
    rule = Rule(plan, responses.scale, spec.criteria, simulation.null if simulation else None, choice.releases)
    verdicts = judge(battery, rule, ranked)
    ladder, models = battery.fits.ladder(plan.structural), []
    if ladder and verdicts.releases:
        models = list(fit_partial(ladder, range(len(responses.scale.items)), verdicts.releases))
    return Analysis(
        spec,
        responses,
        choice,
        battery,
        simulation,
        ranked,
        rule,
        verdicts,
        verdicts.decision,
        verdicts.partial_steps,
        models,
    )
