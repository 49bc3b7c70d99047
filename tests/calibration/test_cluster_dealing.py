"""Samples dealt under a survey design are invariant, and keep what makes the design matter."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.surveys import Survey, plan_for
from mireport.battery.run import run_battery
from mireport.calibration.design import own_rows
from mireport.followup.survey import design_effects
from mireport.sample.people import variance_df


def redrawn(survey, samples):
    rng = np.random.default_rng(5)
    sample = survey.draw(rng)
    pool = own_rows(run_battery(sample, plan_for("ccfa", True)).fits)
    return sample, [pool.invariant.draw(rng) for _ in range(samples)]


def gaps(sample):
    """Per item, between the groups' weighted means."""
    first, second = (group.weights @ group.answers / len(group) for group in sample.people)
    return second - first


@pytest.mark.parametrize("groups_lie", ["within", "across", "waves"])
def test_bias_goes_and_the_difference_in_the_trait_stays(groups_lie):
    sample, drawn = redrawn(Survey(60, groups_lie, people=3000, bias=0.6), 100)
    real, dealt = gaps(sample), np.mean([gaps(own) for own in drawn], axis=0)
    assert real[:-1].mean() - real[-1] > 0.5
    assert np.ptp(dealt) < 0.12
    assert dealt.mean() == pytest.approx(real.mean(), abs=0.08)


@pytest.mark.parametrize("groups_lie", ["within", "across"])
def test_sizes_df_and_design_effects_stay(groups_lie):
    sample, drawn = redrawn(Survey(60, groups_lie, stratified=True, people=3000), 30)

    def traits(of):
        return [*of.sizes, variance_df(of.people), np.mean([own.whole for own in design_effects(of)[:2]])]

    real, dealt = traits(sample), np.mean([traits(own) for own in drawn], axis=0)
    assert dealt[:3] == pytest.approx(real[:3], rel=0.05)
    assert dealt[3] == pytest.approx(real[3], rel=0.35) and real[3] > 3
    shared = [len(np.intersect1d(*(design.cluster for design in own.designs))) for own in drawn]
    assert set(shared) == {0 if groups_lie == "within" else 60}


def test_a_group_of_two_clusters_is_never_left_empty():
    sample = Survey(30, "within").draw(np.random.default_rng(1))
    people = [sample.people[0], sample.people[1].take(sample.designs[1].cluster >= 28)]
    sample = replace(sample, answers=tuple(own.answers for own in people), designs=tuple(own.design for own in people))
    pool, rng = own_rows(run_battery(sample, plan_for("ccfa", True)).fits), np.random.default_rng(0)
    assert min(len(set(pool.invariant.draw(rng).designs[1].cluster)) for _ in range(100)) == 2
