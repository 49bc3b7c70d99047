"""The conclusions and the tables beside them, against what the populations imply."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from ruamel.yaml import YAML

from benchmarks.populations import as_frame, one_factor, report_on, spec_for
from mireport import InputError, run
from mireport.battery.majorities import Interval
from mireport.battery.statistics import Statistics
from mireport.calibration.conclusion_rates import conclusion_rates
from mireport.calibration.design import VIOLATIONS
from mireport.verdicts.conclusions import findings
from tests.tables.stored import the_row

QUICK = {"methods": ["ccfa"], "baselines": ["anchored"]}


def population(means=(0, 0.5), people=2000, items=8, **design):
    return one_factor(np.linspace(0.6, 0.8, items), np.array(means, float), np.ones(len(means)), people, **design)


def analysed(population, seed=0, **settings):
    return report_on(population.draw(np.random.default_rng(seed)), **{"analysis": QUICK} | settings)


def with_cutoff(sample, cutoff, frame=None, **settings):
    spec = spec_for(sample, analysis=QUICK | settings)
    spec["scale"]["cutoff"] = {"Trait": cutoff}
    return run(spec, as_frame(sample) if frame is None else frame, jobs=1)


@pytest.mark.parametrize(
    ("low", "high", "majorities", "finding"),
    [
        (0.01, 0.1, 0.5, "higher"),
        (-0.9, -0.01, 0.5, "lower"),
        (-0.19, 0.19, 0.5, "equivalent"),
        (-0.1, 0.21, 0.11, "depends-on-items"),
        (-0.21, 0.1, 0.09, "imprecise"),
        (np.nan, np.nan, np.nan, ""),
    ],
)
def test_the_finding_is_the_first_that_applies(low, high, majorities, finding):
    assert findings(Interval(*np.array([0, low, high, 0, majorities, -0.05, 0.05])), margin=0.2) == finding


def test_a_difference_survives_a_biased_minority_that_the_exact_tests_reject():
    results = analysed(population().with_thresholds_shifted(1, [0, 5], -0.5))
    row = the_row(results, "conclusions")
    assert the_row(results, "verdicts", item=None)["invariant"] is False
    assert (row["finding"], row["bias_trivial"]) == ("higher", False)
    assert row["d"] == pytest.approx(0.5, abs=0.08) and row["low"] < 0.5 < row["high"]
    assert [row["item"] for row in results.tables["implied"] if row["relevance"] == "matters"] == ["x1", "x6"]
    assert sum(row["relevance"] == "negligible" for row in results.tables["implied"]) == 6
    for item in ("x1", "x6"):
        dmacs = the_row(results, "effects", item=item)["dmacs"]
        assert the_row(results, "implied", item=item)["effect"] == pytest.approx(dmacs, abs=0.05)


def test_a_difference_that_only_bias_makes_depends_on_the_items():
    results = analysed(population((0, 0)).with_thresholds_shifted(1, [0, 3, 5], -0.5))
    assert the_row(results, "differences", basis="scalar")["excludes_zero"]
    assert the_row(results, "conclusions")["finding"] == "depends-on-items"


def test_a_small_bias_in_a_large_study_is_detectable_but_trivial():
    results = analysed(population(people=8000).with_thresholds_shifted(1, [2], 0.12))
    assert the_row(results, "verdicts", item="x3")["invariant"] is False
    assert the_row(results, "implied", item="x3")["relevance"] == "negligible"
    assert the_row(results, "conclusions")["bias_trivial"]
    assert "detectable but trivial" in " ".join(str(results).split())


def test_the_margin_says_what_is_equivalent():
    same = population((0, 0))
    assert the_row(analysed(same), "conclusions")["finding"] == "equivalent"
    assert the_row(analysed(same, criteria={"margin": 0.03}), "conclusions")["finding"] == "imprecise"


def test_unequal_loadings_raise_the_limit_for_slopes_to_what_they_could_do():
    plain = the_row(analysed(population(people=8000)), "conclusions")
    unequal = population(people=8000)
    unequal = replace(unequal, loadings=unequal.loadings * np.array([[1] * 8, [0.6] * 3 + [1] * 5]))
    row = the_row(analysed(unequal), "conclusions")
    assert plain["slope_limit"] < 0.06 and 0.12 < row["slope_limit"] < 0.3
    assert 0 < row["correlation_limit"] < row["slope_limit"] / 4


@pytest.mark.parametrize(("anchors", "disagree"), [(["x1", "x2"], True), (["x5", "x6"], False)])
def test_declared_anchors_stand_beside_the_conclusion_and_do_not_change_it(anchors, disagree):
    biased = population().with_thresholds_shifted(1, [0, 1], -0.4)
    row = the_row(analysed(biased, anchors=anchors), "conclusions")
    assert row["anchors_disagree"] is disagree
    assert row["anchored_d"] == pytest.approx(0.5 + disagree * 0.4 / 0.615, abs=0.12)
    assert row["d"] == pytest.approx(the_row(analysed(biased), "conclusions")["d"])


def test_a_rival_sets_line_for_the_spec_gives_the_difference_that_it_was_said_to():

    split = population(items=5).with_thresholds_shifted(1, [0, 1, 2], np.array([0.3, 0.3, 0.15]) * [0.6, 0.65, 0.7])
    rivals = next(
        rows for seed in range(10) if (rows := [(seed, row) for row in analysed(split, seed).tables["rival_anchors"]])
    )
    assert len({row["anchors"] for _, row in rivals}) == len(rivals) > 1
    for seed, row in rivals:
        again = analysed(split, seed, **YAML(typ="safe").load(row["spec_line"]))
        assert the_row(again, "conclusions")["anchored_d"] == pytest.approx(row["d"], abs=1e-3)


def test_groups_are_ranked_with_ties_whichever_is_the_reference():
    sample = population((0, 0, 0.6, 0.6, 1.2), people=600).draw(np.random.default_rng(0))
    results = report_on(sample, analysis=QUICK)
    ranks = {row["group"]: (row["best"], row["worst"]) for row in results.tables["ranks"]}
    assert ranks == {"g05": (1, 1), "g03": (2, 3), "g04": (2, 3), "g01": (4, 5), "g02": (4, 5)}
    for row in results.tables["conclusions"]:
        pair = the_row(results, "pairs", group=row["group"], other="g01")
        assert (pair["d"], pair["low"], pair["high"]) == pytest.approx((row["d"], row["low"], row["high"]))
    other = report_on(sample, analysis=QUICK, groups={"column": "group", "reference": "g04"})
    assert other.ranks["mean"].tolist() == pytest.approx(results.ranks["mean"].tolist(), abs=1e-3)


def test_a_group_whose_answers_measure_nothing_has_no_conclusion_and_the_others_do():
    rng = np.random.default_rng(0)
    sample = population((0, 0.5, 0.5), people=500).draw(rng)
    sample = replace(sample, answers=(*sample.answers[:2], rng.permuted(sample.answers[2], axis=0)))
    results = report_on(sample, analysis=QUICK)
    assert the_row(results, "conclusions", group="g02")["finding"] == "higher"
    assert not any(row["finding"] for row in results.tables["conclusions"] if row["group"] == "g03")


@pytest.mark.parametrize("design", [{}, {"stability": 0.7}, {"ordinal": False}])
def test_the_unbiased_share_is_the_one_that_the_same_people_have_without_the_bias(design):
    fair, cutoff = population(people=6000, **design), 30 if design.get("ordinal", True) else 5
    biased = fair.with_thresholds_shifted(1, [0, 5], -0.6).draw(np.random.default_rng(0))
    truth = np.mean(fair.draw(np.random.default_rng(0)).answers[1].sum(axis=1) >= cutoff)
    reference, focal = with_cutoff(biased, cutoff, methods=None).tables["cutoffs"]
    assert focal["share"] == np.mean(biased.answers[1].sum(axis=1) >= cutoff) > truth + 0.05
    assert focal["share_unbiased"] == pytest.approx(truth, abs=0.015)
    assert focal["share_unbiased_low"] < truth < focal["share_unbiased_high"]
    assert reference["share_unbiased"] == reference["share"]


@pytest.mark.parametrize("method", ["ccfa", "linear"])
def test_the_total_is_of_the_files_codes_in_complete_rows(method):
    sample = population(people=500).draw(np.random.default_rng(0))
    frame, items = as_frame(sample), list(sample.scale.items)
    frame[items] = (frame[items] - 1) * 2.5
    frame.loc[:49, "x1"] = np.nan
    complete = frame.dropna()
    shares = (complete[items].sum(axis=1) >= 50).groupby(complete["group"]).mean()
    results = with_cutoff(sample, 50, frame, methods=[method])
    assert (results.cutoffs["share"].tolist(), results.cutoffs["n"].tolist()) == (shares.tolist(), [450, 500])
    frame[items] = frame[items] / 2.5 + 1
    assert with_cutoff(sample, 28, frame, methods=[method]).cutoffs["change"].tolist() == pytest.approx(
        results.cutoffs["change"].tolist()
    )


@pytest.mark.parametrize(
    ("answers", "cutoff", "said"),
    [
        (["never", "rarely", "sometimes", "often", "always"], 20, "Recode the answers"),
        (["0 - never", "1 - rarely", "2 - sometimes", "3 - often", "4 - always"], 33, "runs from 0 to 32"),
        ([1, 2, 3, 4, 5], 3.5, "runs from 8 to 40"),
    ],
)
def test_a_cutoff_that_the_files_codes_cannot_be_held_against_is_refused(answers, cutoff, said):
    sample = population(people=300).draw(np.random.default_rng(0))
    frame, spec = as_frame(sample), spec_for(sample)
    for item in sample.scale.items:
        frame[item] = frame[item].map(dict(enumerate(answers, 1)))
    spec["scale"] |= {"cutoff": {"Trait": cutoff}, "categories": answers if answers[0] == "never" else None}
    with pytest.raises(InputError, match=said):
        run(spec, frame)


def test_a_total_that_lacks_an_item_gives_no_share():
    sample = population(people=300).draw(np.random.default_rng(0))
    results = with_cutoff(sample, 28, as_frame(sample).assign(x8=lambda frame: frame.x8.where(frame.group == "g01")))
    assert [(row["share"], row["cause"]) for row in results.tables["cutoffs"]] == [(None, "item-left-out")] * 2
    assert "an item of the total was left out" in " ".join(str(results).split())


def test_a_simulated_finding_is_wrong_if_the_mean_invariant_estimate_contradicts_it():
    def stack(*estimates):
        reaches = np.array([0, -0.1, 0.1, 0, 0, -0.1, 0.1])
        runs = [Statistics(intervals=(estimate + reaches)[None, None]) for estimate in estimates]
        return Statistics.stack([*runs, None])

    null, violated = stack(0.25, 0.3, 0.35), stack(0.3, 0.15, 0.05, -0.2)
    simulation = SimpleNamespace(null=null, stacks={None: null, VIOLATIONS[0]: violated})

    plain, biased = conclusion_rates(simulation, margin=0.2)
    assert plain[2:] == (4, 1, 0, 0, 1)
    assert biased[2:] == (5, 1, 0.5, 0.75, 1)
