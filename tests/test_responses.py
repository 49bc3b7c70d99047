import numpy as np
import pytest

from mireport.sample.responses import merge_unused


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
