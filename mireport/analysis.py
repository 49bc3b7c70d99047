"""One grouping from its answers to all that is known of it: battery, calibration, verdicts and follow-up."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from mireport.battery.fits import Fits
from mireport.battery.run import Battery, run_battery
from mireport.battery.statistics import Statistics
from mireport.calibration.conclusion_rates import ConclusionRate, conclusion_rates
from mireport.calibration.design import Simulation, own_rows, simulate_study, simulated_plan
from mireport.calibration.error_rates import ErrorRate, error_rates
from mireport.followup.run import FollowUp, follow_up
from mireport.planning import Choice
from mireport.sample.responses import Responses
from mireport.spec.schema import Spec
from mireport.verdicts.procedure import judge
from mireport.verdicts.readings import misfit_can_pass_for_bias
from mireport.verdicts.records import Verdicts
from mireport.verdicts.rule import Rule


@dataclass(frozen=True)
class Analysis:
    """All that the tables and their sentences are made from."""

    spec: Spec
    responses: Responses
    choice: Choice
    battery: Battery
    simulation: Simulation | None
    ranked: Statistics  # the data's item tests, computed as those of the simulated samples were
    rule: Rule
    verdicts: Verdicts
    error_rates: list[ErrorRate]
    followup: FollowUp

    @property
    def conclusion_rates(self) -> list[ConclusionRate]:
        return conclusion_rates(self.simulation, self.spec.criteria.margin) if self.simulation else []

    @property
    def fits(self) -> Fits:
        return self.battery.fits

    @property
    def rates_are_lower_bounds(self) -> bool:
        latent = [found.estimate.d for found in self.followup.differences if found.basis == "scalar"]
        return bool(self.simulation) and misfit_can_pass_for_bias(self.battery.statistics, latent, self.rule)


def analyse(
    spec: Spec, responses: Responses, choice: Choice, jobs: int | None, advance: Callable[[], None]
) -> Analysis:
    plan, settings = choice.plan, spec.calibration
    battery = run_battery(responses, plan)
    simulation, ranked = None, battery.statistics
    if settings.replications and (pool := own_rows(battery.fits)):
        quick = simulated_plan(plan, tuple(settings.methods) if settings.methods else None)
        simulation = simulate_study(pool, quick, settings.replications, settings.seed, jobs, advance)
        ranked = run_battery(responses, replace(quick, anchors=battery.fits.anchor_items, misfit_alpha=0)).statistics
    rule = Rule(plan, responses.scale, spec.criteria, simulation.null if simulation else None, choice.releases)
    verdicts = judge(battery, rule, ranked)
    rates = error_rates(simulation, rule, jobs) if simulation else []
    followup = follow_up(spec, battery, rule, verdicts, choice.alignment, choice.everyone)
    return Analysis(spec, responses, choice, battery, simulation, ranked, rule, verdicts, rates, followup)
