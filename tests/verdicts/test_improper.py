"""A bad item costs that item only, and an improper solution supports no claim."""

from copy import deepcopy
from dataclasses import replace

import numpy as np
import pytest

from benchmarks.populations import correlated_factors, report_on
from mireport.battery.plan import Plan
from mireport.battery.run import run_battery
from mireport.battery.statistics import OfTest, Statistics
from mireport.spec.schema import Criteria
from mireport.verdicts.partial import judge_partial
from mireport.verdicts.procedure import judge
from mireport.verdicts.rule import Finding, Rule, flags_of
from tests.hard_samples import make_heywood
from tests.tables.stored import the_row

CCFA = Plan.of(["ccfa"], "ccfa", ["ccfa"], baselines=("anchored",))


def analysis(categories):
    return {"methods": ["ccfa" if categories else "linear"], "baselines": ["anchored"]}


def draw(population):
    return population.draw(np.random.default_rng(1))


@pytest.mark.parametrize("categories", [5, None])
@pytest.mark.parametrize("paired", [False, True])
def test_a_runaway_item_is_named_and_the_others_are_decided(categories, paired):
    sample = draw(correlated_factors([0.65] * 6, [400] * 2, [0, 0], categories=categories, paired=paired))
    make_heywood(sample.answers[1], 0, range(1, 6))
    results = report_on(sample, analysis=analysis(categories))
    notice = the_row(results, "notices", code="item-runaway")
    assert (notice["item"], notice["group"], notice["prominent"]) == ("q01", "G02", True)
    assert len(results.verdicts) == 6 and results.verdicts.invariant.notna().all()


def test_a_factor_s_only_declared_anchor_is_not_left_out():
    sample = draw(correlated_factors([0.65] * 6, [400] * 2, [0, 0]))
    make_heywood(sample.answers[1], 0, range(1, 6))
    results = report_on(sample, analysis=analysis(5), anchors=["q01"])
    assert the_row(results, "notices", code="improper-item")["item"] == "q01"
    assert results.verdicts.invariant.isna().all()


def test_a_negative_variance_leaves_its_own_factor_undecided():
    sample = draw(correlated_factors([0.65] * 6, [400] * 2, [0, 0], factors=2, categories=None))
    for answers in sample.answers:
        make_heywood(answers, 0, (1, 2))
    results = report_on(sample, analysis=analysis(None))
    spoilt, other = (results.verdicts.query(f"factor == '{name}'") for name in ("F1", "F2"))
    assert set(spoilt.cause) == {"improper"} and spoilt.invariant.isna().all() and spoilt.level.isna().all()
    assert other.invariant.notna().all() and set(results.effects.factor) <= {"F2"}
    assert results.conclusions.finding.isna().tolist() == [True, False]


@pytest.mark.parametrize("categories", [5, None])
def test_factors_that_correlate_above_one_are_cleared_neither_alone_nor_in_a_stack(categories, tmp_path):
    residuals = np.kron([[1, 0.5], [0.5, 1]], np.eye(3))  # each item has a twin in the other factor
    population = correlated_factors([0.6] * 6, [400] * 2, [0, 0], categories=categories)
    sample = draw(replace(population, residual_correlations=np.array([residuals] * 2)))
    sample = replace(sample, scale=replace(sample.scale, factors=("F1", "F2"), factor_of=(0, 0, 0, 1, 1, 1)))
    results = report_on(sample, analysis=analysis(categories))
    assert set(results.verdicts.cause) == {"improper"} and not results.analyses.supports_claims[0]
    assert results.verdicts.compare_associations.isna().all() and results.write(tmp_path, ["html"])

    (method,) = analysis(categories)["methods"]
    plan = Plan.of([method], method, [method], baselines=("anchored",)).for_simulation()
    decision = Rule(plan, sample.scale, Criteria()).decide(Statistics.stack([run_battery(sample, plan).statistics] * 2))
    assert (decision.scale == Finding.IMPROPER).all() and np.isnan(flags_of(decision.items).flagged).all()


def test_an_improper_mended_or_partial_model_clears_nothing():
    sample = draw(correlated_factors([0.7] * 6, [500] * 2, [0, 0]).with_thresholds_shifted(1, [2], 0.6))
    battery, rule = run_battery(sample, CCFA), Rule(CCFA, sample.scale, Criteria())
    mended = deepcopy(battery.statistics)
    every = [*mended.steps.values(), *mended.items.values()]
    for improper, finding in ((0, Finding.MISFIT), (1, Finding.VIOLATED)):
        for tests in every:
            tests[..., OfTest.STATISTIC], tests[..., OfTest.IMPROPER] = 0, improper
        decision = rule.decide(replace(battery.statistics, mended=mended))
        assert decision.scale[0] == decision.items[2] == finding

    verdicts = judge(battery, rule)
    steps = verdicts.partial_steps[0]
    assert verdicts.scales[0].compare_means
    steps.tests[1, OfTest.IMPROPER] = 1
    assert judge_partial(steps, rule, verdicts.decision, 0).outcome == "improper"


@pytest.mark.parametrize(
    ("rejected", "outcome", "doubt"), [((0, 1), "locations-differ", "unique-variances"), ((0, np.nan), "failed", None)]
)
def test_unique_variances_are_blamed_only_for_a_partial_model_that_was_tested(rejected, outcome, doubt):
    sample = draw(correlated_factors([0.7] * 6, [500] * 2, [0, 0]).with_thresholds_shifted(1, [2], 0.6))
    plan = Plan.of(["ccfa", "ccfa-wu"], "ccfa-wu", ["ccfa"], baselines=("anchored",))
    rule = Rule(plan, sample.scale, Criteria())
    verdicts = judge(run_battery(sample, plan), rule)
    steps = replace(verdicts.partial_steps[0], rejected=np.array(rejected))
    verdict = judge_partial(steps, rule, verdicts.decision, 0)
    assert (verdict.outcome, verdict.doubt) == (outcome, doubt)
