"""The whole procedure on a battery alone, as a replication would run it."""

import pickle

import numpy as np
import pytest

from benchmarks.populations import correlated_factors
from mireport.battery.partial import Release
from mireport.battery.plan import Plan
from mireport.battery.run import run_battery
from mireport.spec.schema import Criteria
from mireport.verdicts.procedure import judge
from mireport.verdicts.rule import Rule

SIX = correlated_factors([0.7] * 6, [800] * 2, [0, 0.3])


def verdicts_on(population, releases=None, baselines=("anchored",), **settings):
    responses = population.draw(np.random.default_rng(1))
    plan = Plan.of(["ccfa"], "ccfa", ["ccfa"], baselines=baselines, **settings)
    return judge(run_battery(responses, plan), Rule(plan, responses.scale, Criteria(), releases=releases))


def test_the_partial_search_is_part_of_it_and_the_verdicts_hold_no_model():
    verdicts = verdicts_on(SIX.with_thresholds_shifted(1, [2], 0.6))
    (scale,) = verdicts.scales
    assert (scale.invariant, scale.level, scale.partial.outcome) == (False, "partial scalar", "holds")
    assert scale.compare_means is True and scale.compare_associations is True
    assert verdicts.releases == [Release(2, False, "flagged")]
    assert b"Solution" not in pickle.dumps(verdicts)


@pytest.mark.parametrize(
    ("population", "level", "associations"),
    [
        (SIX.with_thresholds_shifted(1, [2], 0.6), "metric", True),
        (SIX.with_loadings_changed(1, [2], -0.4), "configural", False),
    ],
)
def test_associations_need_equal_loadings_only(population, level, associations):
    (scale,) = verdicts_on(population, releases=()).scales
    assert (scale.level, scale.compare_means, scale.compare_associations) == (level, False, associations)


def test_an_untested_item_has_its_cause():
    assert [item.cause for item in verdicts_on(SIX, anchors=(0,)).items] == ["only-anchor"] + [None] * 5
    assert {item.cause for item in verdicts_on(SIX, baselines=()).items} == {"no-anchored-test"}


def test_where_most_items_are_flagged_that_is_the_cause():
    scattered = SIX
    for item, shift in enumerate([-1.0, -0.6, -0.2, 0.2, 0.6, 1.0]):
        scattered = scattered.with_thresholds_shifted(1, [item], shift)
    assert {item.cause for item in verdicts_on(scattered).items} - {None} == {"most-flagged"}


def test_a_flagged_item_that_rival_anchors_would_clear_has_that_cause():
    responses = SIX.with_thresholds_shifted(1, [2], 0.6).draw(np.random.default_rng(1))
    plan = Plan.of(["ccfa"], "ccfa", ["ccfa"], baselines=("anchored",))
    battery = run_battery(responses, plan)
    battery.statistics.disputed[2] = 1
    verdicts = judge(battery, Rule(plan, responses.scale, Criteria()))
    assert [item.cause for item in verdicts.items] == [None, None, "rival-anchors", None, None, None]
    assert not verdicts.releases
