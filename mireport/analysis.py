"""One grouping from its answers to all that is known of it: battery, calibration, verdicts and follow-up."""

from dataclasses import dataclass, replace

from mireport.battery.fits import Fits
from mireport.battery.run import Battery, run_battery
from mireport.battery.statistics import Statistics
from mireport.calibration.conclusion_rates import ConclusionRate, conclusion_rates
from mireport.calibration.design import Design, own_rows, simulated_plan
from mireport.calibration.error_rates import ErrorRate, error_rates
from mireport.calibration.simulation import Simulation, Simulator, Tally
from mireport.calibration.stopping import all_settled, looks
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


def analyse(spec: Spec, responses: Responses, choice: Choice, jobs: int | None, tally: Tally) -> Analysis:
    plan, settings = choice.plan, spec.calibration
    battery = run_battery(responses, plan)

    def rule_for(null: Statistics | None) -> Rule:
        return Rule(plan, responses.scale, spec.criteria, null, choice.releases)

    simulation, ranked = None, battery.statistics
    if settings.most_replications and (pool := own_rows(battery.fits)):
        quick, counts = (
            simulated_plan(plan, tuple(settings.methods) if settings.methods else None),
            looks(spec, responses),
        )
        ranked = run_battery(responses, replace(quick, anchors=battery.fits.anchor_items, misfit_alpha=0)).statistics
        simulation = Simulator(Design(pool), quick, settings.seed, jobs, tally).run(
            counts, rule_for, lambda rule, drawn: all_settled(rule, battery.statistics, ranked, drawn, counts[-1])
        )
    rule = simulation.rule if simulation else rule_for(None)
    verdicts = judge(battery, rule, ranked)
    rates = error_rates(simulation) if simulation else []
    followup = follow_up(spec, battery, rule, verdicts, choice.alignment, choice.everyone)
    return Analysis(spec, responses, choice, battery, simulation, ranked, rule, verdicts, rates, followup)
