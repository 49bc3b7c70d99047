"""One grouping from its answers to all that is known of it: battery, calibration, verdicts and follow-up."""

from dataclasses import dataclass, replace
from functools import cached_property

from mireport.battery.fits import Fits
from mireport.battery.memory import battery_bytes
from mireport.battery.plan import Plan
from mireport.battery.run import Battery, battery_of, run_battery
from mireport.battery.statistics import Statistics
from mireport.calibration.conclusion_rates import ConclusionRate, conclusion_rates
from mireport.calibration.design import Design, own_rows, simulated_plan
from mireport.calibration.error_rates import ErrorRate, error_rates
from mireport.calibration.replicate import Meanwhile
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


@dataclass
class _OwnData:
    """The battery on the user's own answers, which is run when it is first asked for."""

    fits: Fits
    simulated: Plan

    @cached_property
    def battery(self) -> Battery:
        return battery_of(self.fits)

    @cached_property
    def ranked(self) -> Statistics:
        plan = replace(self.simulated, anchors=self.battery.fits.anchor_items, misfit_alpha=0)
        return run_battery(self.fits.responses, plan).statistics


def analyse(spec: Spec, responses: Responses, choice: Choice, jobs: int | None, tally: Tally) -> Analysis:
    plan, settings, simulation = choice.plan, spec.calibration, None
    quick = simulated_plan(plan, tuple(settings.methods) if settings.methods else None)
    own = _OwnData(Fits(plan.summaries(responses), plan, responses.scale), quick)

    def rule_for(null: Statistics | None) -> Rule:
        return Rule(plan, responses.scale, spec.criteria, null, choice.releases)

    if settings.most_replications and (pool := own_rows(own.fits)):
        counts = looks(spec, responses)
        simulation = Simulator(Design(pool), quick, settings.seed, jobs, tally).run(
            counts,
            rule_for,
            lambda rule, drawn: all_settled(rule, own.battery.statistics, own.ranked, drawn, counts[-1]),
            Meanwhile(
                lambda: own.ranked,
                battery_bytes(pool.invariant.shape, plan) + battery_bytes(pool.invariant.shape, quick),
            ),
        )
    battery, rule = own.battery, simulation.rule if simulation else rule_for(None)
    ranked = own.ranked if simulation else battery.statistics
    verdicts = judge(battery, rule, ranked)
    rates = error_rates(simulation) if simulation else []
    followup = follow_up(spec, battery, rule, verdicts, choice.alignment, choice.everyone)
    return Analysis(spec, responses, choice, battery, simulation, ranked, rule, verdicts, rates, followup)
