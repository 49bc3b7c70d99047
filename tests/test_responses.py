from dataclasses import replace

import numpy as np
import pytest

from mireport.sample.people import People, SurveyDesign, variance_df
from mireport.sample.responses import Responses, Scale, merge_unused


@pytest.mark.parametrize(
    ("second_group", "expected"),
    [
        ("11111", [0, 1, 2, 3, 4]),
        ("01111", [0, 0, 1, 2, 3]),
        ("11110", [0, 1, 2, 3, 3]),
        ("11011", [0, 1, 1, 2, 3]),
        ("10111", [0, 1, 1, 2, 3]),
        ("11100", [0, 1, 2, 2, 2]),
        ("1001", [0, 0, 0, 1]),
        ("00100", [0, 0, 0, 0, 0]),
    ],
)
def test_an_unused_category_joins_its_neighbour_toward_the_middle(second_group, expected):
    used = np.array([[True, mark == "1"] for mark in second_group])
    assert merge_unused(used).tolist() == expected


def test_every_group_uses_every_merged_category():
    rng = np.random.default_rng(1)
    for _ in range(300):
        used = rng.random((rng.integers(2, 12), 3)) < 0.7
        used[rng.integers(len(used), size=3), range(3)] = True
        categories = merge_unused(used)
        assert set(np.diff(categories)) <= {0, 1}
        assert all(used[categories == category].any(axis=0).all() for category in categories)


def survey():
    """Eight people in four of five clusters. Their answer to the last item is their number, and so is their weight."""
    numbers = np.arange(1.0, 9)
    answers = np.column_stack([np.where(numbers % 3 == 0, np.nan, 1), numbers])
    everyone = People(answers, SurveyDesign(numbers, np.arange(8) // 2, np.array([0, 0, 1, 1, 1])))
    groups = [everyone.take(np.array([6, 4, 2, 0])), everyone.take(numbers % 2 == 0)]
    return Responses.of_people(Scale(("a", "b"), ("A", "B"), (0, 1)), ("odd", "even"), groups, False)


def test_people_keep_their_design_when_sorted_regrouped_and_selected():
    everyone = People.together(survey().people)
    assert everyone.answers[:, 1].tolist() == everyone.design.weights.tolist() == [7, 5, 3, 1, 2, 4, 6, 8]
    odd = survey().of_factor(0).people[0].design
    assert (odd.weights.tolist(), odd.cluster.tolist(), odd.stratum.tolist()) == ([7, 5, 1], [3, 2, 0], [1, 1, 0])
    assert len(odd.stratum_of_cluster) == 5


def test_answers_cannot_be_selected_apart_from_their_design():
    responses = survey()
    with pytest.raises(ValueError, match="3 rows of answers have a design of 4 people"):
        replace(responses, answers=tuple(answers[1:] for answers in responses.answers)).of_factor(0)


def test_the_df_of_a_variance_come_from_the_clusters_that_hold_the_groups():
    def group(clusters, strata=None):
        return People(np.zeros((len(clusters), 1)), SurveyDesign(np.ones(len(clusters)), np.array(clusters), strata))

    assert variance_df([People(np.zeros((5, 1)))]) == variance_df([group(range(5)).unclustered]) == np.inf
    pairs = np.arange(30) // 2
    assert variance_df([group(range(30), pairs), group(range(30), pairs)]) == 15
    assert variance_df([group(range(10), pairs)]) == 5
    assert variance_df([group(range(15)), group(range(15, 30))]) == pytest.approx(28)
    assert variance_df([group(range(4)), group(range(4, 104))]) == pytest.approx(3.24, abs=0.01)  # Welch's


def test_the_fingerprint_covers_each_part_of_the_design():
    responses = survey()
    changes = [{"weights": np.ones(4)}, {"cluster": np.zeros(4, int)}, {"stratum_of_cluster": np.arange(5) % 2}]
    others = [replace(responses, designs=tuple(replace(d, **change) for d in responses.designs)) for change in changes]
    others += [replace(responses, designs=()), replace(responses, answers=responses.answers[::-1])]
    assert responses.fingerprint == survey().fingerprint
    assert len({each.fingerprint for each in (responses, *others)}) == 6
