"""What the simulated samples share or skip changes none of their results."""

from dataclasses import asdict

import numpy as np
import pytest

from benchmarks.populations import correlated_factors
from mireport.battery.items import Planted
from mireport.battery.plan import Plan
from mireport.battery.run import pilots_from, run_battery
from mireport.battery.statistics import Key, OfTest, Statistics
from mireport.calibration.design import VIOLATIONS, Design, own_rows, simulated_plan
from mireport.spec.schema import Criteria
from mireport.verdicts.criteria import all_flags
from mireport.verdicts.rule import Rule

METHODS = ["ccfa", "grm", "lor"]
PLAN = simulated_plan(Plan.of(METHODS, "ccfa", METHODS), None)


@pytest.fixture(scope="module")
def design():
    population = correlated_factors(np.linspace(0.6, 0.8, 10), [400, 300, 300], [0, 0.4, -0.2], factors=2)
    return Design(own_rows(run_battery(population.draw(np.random.default_rng(1)), PLAN).fits))


def test_a_pilot_changes_no_statistic(design):
    pilots = pilots_from(design.pilot.sample(1), PLAN)
    assert set(pilots) == {(name, factor) for name in ("grm", "pooled") for factor in (0, 1)}
    for draw in (design.invariant(0), *(draws[0] for draws in design.violated(5).draws.values())):
        own, piloted = (run_battery(draw.sample(1), PLAN, given).statistics for given in (None, pilots))
        for key, tests in (own.steps | own.items).items():
            np.testing.assert_allclose((piloted.steps | piloted.items)[key], tests, atol=0.01, rtol=1e-3)


@pytest.mark.parametrize("correction", ["none", "bonferroni", "holm", "bh"])
def test_items_left_untested_once_bias_is_found_change_no_rate_of_power(design, correction):
    violated, scale, untested = design.violated(5), design.pool.invariant.study.scale, 0
    (biased,) = violated.biased
    for violation in VIOLATIONS:
        sample = violated.draws[violation][0].sample(1)
        planted = Planted(tuple(np.flatnonzero(biased)), violation.kind == "loadings", 0.05)
        whole, brief = (run_battery(sample, PLAN, planted=given).statistics for given in (None, planted))
        untested += np.isnan(brief.items[Key("grm", "ML", None, "anchored")][..., OfTest.STATISTIC]).sum()
        found = dict(all_flags(brief, scale, Criteria(), correction))
        for label, flags in all_flags(whole, scale, Criteria(), correction):
            if label.hypothesis in (violation.kind, "both"):
                counted = biased[list(scale.members(label.factor))] if label.level == "item" else slice(None)
                np.testing.assert_array_equal(found[label].flagged[counted], flags.flagged[counted])
    assert untested


def test_the_rule_that_goes_to_the_workers_decides_the_same(design):
    plan, scale = PLAN.restricted(["ccfa"]), design.pool.invariant.study.scale
    null = Statistics.stack([run_battery(design.invariant(turn).sample(1), plan).statistics for turn in range(25)])
    rule = Rule(plan, scale, Criteria(alpha=0.2), null)
    slim = rule.only_deciding()
    assert slim.calibrated
    for (draw,) in design.violated(5).draws.values():
        statistics = run_battery(draw.sample(1), plan).statistics
        np.testing.assert_equal(asdict(slim.decide(statistics)), asdict(rule.decide(statistics)))
