from importlib.resources import files

import numpy as np
import pytest
from scipy.special import ndtr

from mireport.study.conditions import conditions_of
from mireport.study.load import load_study

STUDIES = files("mireport.specs") / "studies"


@pytest.mark.parametrize(
    ("name", "count"), [("koziol-bovaird", 30), ("durso-study-1", 8), ("durso-study-2", 144), ("planning", 8)]
)
def test_bundled_studies_have_all_their_conditions(name, count):
    assert len(conditions_of(load_study(STUDIES / f"{name}.yaml"))) == count


def test_answers_follow_thresholds_offsets_latent_differences_and_dif(write_study):
    grid = {
        "items": 4,
        "group_sizes": [[40_000, 50_000, 60_000]],
        "loadings": [[0.8, 0.6]],
        "thresholds": [-1, 0.5],
        "item_offsets": [0, 0.3, -0.2],
        "latent_mean": [[0.5, -0.4]],
        "latent_sd": [[1, 1.5]],
        "loading_dif": {"share": 0.25, "size": 0.2},
        "threshold_dif": {"share": 0.5, "direction": "mixed", "size": 0.25},
    }
    (condition,) = conditions_of(load_study(write_study(grid)))
    answers = condition.population.draw(np.random.default_rng(0)).answers
    assert [len(group) for group in answers] == [40_000, 50_000, 60_000]
    for group, mean, sd, loadings, offsets in zip(
        answers,
        [0, 0.5, -0.4],
        [1, 1, 1.5],
        np.array([[0.8, 0.6, 0.8, 0.6], [0.8, 0.6, 0.8, 0.6], [0.8, 0.6, 0.8, 0.4]]),
        np.array([[0, 0.3, -0.2, 0], [0, 0.3, -0.2, 0], [0, 0.3, -0.2 + 0.25, -0.25]]),
        strict=True,
    ):
        for category, threshold in enumerate([-1, 0.5]):
            expected = ndtr((threshold + offsets - loadings * mean) / np.sqrt(1 + loadings**2 * (sd**2 - 1)))
            assert (group <= category).mean(axis=0) == pytest.approx(expected, abs=0.01)  # four standard errors


def test_categories_are_equally_likely(write_study):
    (condition,) = conditions_of(load_study(write_study({"categories": 4})))
    assert ndtr(condition.thresholds.values) == pytest.approx([0.25, 0.5, 0.75])


def test_a_condition_described_twice_is_kept_once(write_study):
    dif = {"share": [0, 0.2, 0.21], "direction": ["lower", "higher"], "size": [0, 0.1]}
    conditions = conditions_of(load_study(write_study([{"loading_dif": dif}, {"loadings": {"named": [0.7, 0.7]}}])))
    assert [condition.loading_dif.direction for condition in conditions] == [None, "lower", "higher"]
