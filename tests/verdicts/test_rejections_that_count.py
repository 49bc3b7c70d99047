"""A verdict and its reason rest only on tests that were run and that count."""

import numpy as np
import pytest

from benchmarks.populations import correlated_factors, report_on
from mireport.battery.partial import Judge, Suspect, search_partial
from mireport.battery.plan import Plan
from mireport.battery.run import run_battery
from mireport.battery.statistics import OfTest, Statistics
from mireport.spec.schema import Criteria
from mireport.verdicts.procedure import judge
from mireport.verdicts.rule import Finding, Rule
from tests.tables.stored import the_row

POPULATION = correlated_factors([0.7] * 8, [800] * 2, [0, 0.3])


def sample(population=POPULATION):
    return population.draw(np.random.default_rng(0))


def judged(declared, mended):
    """With the steps of loadings and thresholds rejected (1) or not, in the declared and in the mended model."""
    plan, responses = Plan.of(["ccfa"], "ccfa", baselines=(), misfit_alpha=0), sample()
    battery, rule = run_battery(responses, plan), Rule(plan, responses.scale, Criteria())
    key, statistics = rule.step_key(0), battery.statistics
    statistics.mended = Statistics(steps={key: statistics.steps[key].copy()}, base_fit=statistics.base_fit)
    statistics.steps[key][:, OfTest.STATISTIC] = np.multiply(declared, 500)
    statistics.mended.steps[key][:, OfTest.STATISTIC] = np.multiply(mended, 500)
    return judge(battery, rule).scales[0]


@pytest.mark.parametrize(("declared", "mended"), [((1, 0), (0, 1)), ((0, 1), (1, 0)), ((1, 1), (0, 0))])
def test_no_step_rejected_in_both_models_leaves_the_scale_undecided(declared, mended):
    assert judged(declared, mended).finding == Finding.MISFIT


def test_past_a_rejection_that_does_not_survive_the_verdict_rests_on_the_one_that_does():
    verdict = judged((1, 1), (0, 1))
    assert [(step.hypothesis, step.lifted) for step in verdict.steps] == [("loadings", True), ("thresholds", False)]
    assert (verdict.invariant, verdict.level, verdict.compare_associations) == (False, "configural", None)


def test_nothing_is_freed_where_no_item_is_flagged():
    ladder = run_battery(sample(), Plan.of(["ccfa"], "ccfa", baselines=())).fits.ladder("ccfa")
    estimator, doubted = ladder.estimator("WLSMV"), [Suspect(1, loading=False), Suspect(2, loading=True)]

    def freed(flagged, rejected):
        steps = search_partial(
            ladder,
            estimator,
            ladder.objective.layout.scale,
            0,
            flagged,
            doubted,
            Judge(lambda tests: np.array(rejected), True),
        )
        return steps and sorted({release.item for release in steps.releases})

    assert freed([], (0, 1)) is None
    assert freed([Suspect(0, loading=False)], (0, 1)) == [0, 1, 2]
    assert freed([Suspect(0, loading=False)], (1, 0)) == [0, 2]


def test_loadings_are_not_said_to_differ_still_where_none_was_freed():
    results = report_on(
        sample(POPULATION.with_loadings_changed(1, [3], -0.4)),
        analysis={"methods": ["ccfa"]},
        partial={"thresholds": ["q01"]},
    )
    reason = the_row(results, "verdicts", item=None)["reason"]
    assert "frees no loading" in reason and "still" not in reason


def test_strict_invariance_reports_the_strict_models_difference_and_denies_no_significant_test():
    results = report_on(
        sample(
            correlated_factors([0.7] * 8, [3000] * 2, [0, 0.3], categories=None).with_thresholds_shifted(1, [0], 0.1)
        ),
        analysis={"baselines": []},
        criteria={"rule": "combined", "delta_rmsea": 0.05, "delta_cfi": -0.05},
    )
    verdict = the_row(results, "verdicts", item=None)
    assert verdict["level"] == "strict" and "The intercepts (p < .001)" in verdict["reason"]
    assert "intercepts" not in verdict["reason"].split(". The")[0]
    assert the_row(results, "differences", basis="strict")["d"] == pytest.approx(0.3, abs=0.07)
