import numpy as np
import pytest

from benchmarks.populations import one_factor, report_on
from benchmarks.repeated_and_many_groups import SEED, two_cells_in_each_group
from tests.hard_samples import make_heywood
from tests.tables.stored import the_row

MEANS = np.array([0, 0.5, -0.4, 0.2, -0.1, 0.3])


def six_groups(ordinal=True):
    return one_factor(np.linspace(0.6, 0.8, 6), MEANS, np.ones(6), 800, ordinal)


def three_items(ordinal=True):
    """The factor can spare none."""
    return one_factor(np.full(3, 0.75), MEANS, np.ones(6), 800, ordinal)


def aligned(sample, **scale):
    method = "ccfa" if sample.scale.ordinal else "linear"
    scale |= {"factors": {"Trait": list(sample.scale.items)}}
    return report_on(sample, analysis={"methods": [method, "alignment"], "baselines": []}, scale=scale)


def test_aligned_means_follow_the_true_ones():
    rng = np.random.default_rng(SEED)
    outcomes = [two_cells_in_each_group(rng) for _ in range(3)]
    assert np.mean([outcome["correlation with the true means"] for outcome in outcomes]) >= 0.98


@pytest.mark.parametrize("ordinal", [True, False])
def test_comparable_names_groups_and_items(ordinal):
    population = six_groups(ordinal).with_thresholds_shifted(1, [2], 0.6)
    population = population.with_thresholds_shifted(3, [0, 1, 4, 5], np.array([0.6, -0.6, 1.2, -1.2]))
    results = aligned(population.draw(np.random.default_rng(1)))

    assert results.comparable.comparable.tolist() == [True, True, True, False, True, True]
    assert the_row(results, "comparable", group="g02")["equal_items"] == "x1, x2, x4, x5, x6"
    assert the_row(results, "alignment_cells", group="g02", item="x3", parameter="intercept")["deviation"] < 0
    share = the_row(results, "alignment", item=None, parameter=None)["non_invariant_share"]
    assert share == pytest.approx(results.alignment_cells.non_invariant.mean())
    assert the_row(results, "latent", model="aligned", group="g02")["mean"] == pytest.approx(MEANS[1], abs=0.15)


def test_beyond_the_guide_no_group_is_called_comparable():
    population = six_groups()
    for group in range(6):
        items = [group, (group + 1) % 6]
        population = population.with_thresholds_shifted(group, items, np.array([0.7, -0.7]))
        population = population.with_loadings_changed(group, items, -0.4)
    results = aligned(population.draw(np.random.default_rng(1)))
    assert the_row(results, "alignment", item=None, parameter=None)["non_invariant_share"] > 0.25
    assert not results.comparable.comparable.eq(True).any()
    assert the_row(results, "methods", method="alignment")["suitability"] == "caution"


@pytest.mark.parametrize("broken", [0, 2])
def test_a_group_whose_model_fails_is_named_and_the_others_go_on(broken):
    rng = np.random.default_rng(1)
    sample = three_items().draw(rng)
    make_heywood(sample.answers[broken], 1, (0, 2))
    results, label = aligned(sample), sample.groups[broken]

    notice = the_row(results, "notices", code="group-fit-failed")
    assert notice["group"] == label and notice["prominent"] and "800 rows" in notice["message"]
    assert f"x2 in {label}" in notice["message"]
    assert set(results.samples.group) == set(sample.groups) - {label}
    assert set(results.tests.status) == {"ok"}
    others = np.delete(MEANS, broken)
    for model in ("aligned", "scalar"):
        assert results.latent.query(f"model == '{model}' and estimator == 'WLSR'")["mean"].tolist() == pytest.approx(
            others - others[0], abs=0.15
        )


def test_a_group_with_an_improper_solution_is_not_aligned():
    sample = three_items(ordinal=False).draw(np.random.default_rng(1))
    for answers in sample.answers[2:5]:  # too many to leave out
        make_heywood(answers, 0, (1, 2))
    results = aligned(sample)
    assert "without g03, g04 and g05" in the_row(results, "notices", code="alignment-left-out")["message"]
    assert the_row(results, "comparable", group="g03")["comparable"] is False
    assert the_row(results, "reliability", group="g03")["omega"] is None


@pytest.mark.parametrize("ordinal", [True, False])
def test_the_factor_keeps_its_direction_where_most_groups_have_two_items_backwards(ordinal):
    population = one_factor(np.array([0.85, 0.8, 0.6, 0.7, 0.65]), MEANS, np.ones(6), 400, ordinal)
    population.loadings[1:, :2] *= -1
    vouched = {"categories": [1, 2, 3, 4, 5]} if ordinal else {"type": "continuous"}
    for seed in range(4):
        results = aligned(population.draw(np.random.default_rng(seed)), **vouched)
        for table in (results.alignment_cells, results.estimates.query("model == 'configural'")):
            assert (table.query("group == 'g01' and parameter == 'loading'").estimate > 0).all()
