import numpy as np
import pytest

from mireport.battery.corrections import adjust

P = np.array([0.04, np.nan, 0.01, 0.03, 0.2])


@pytest.mark.parametrize(
    ("correction", "expected"),
    [
        ("none", P),
        ("bonferroni", [0.16, np.nan, 0.04, 0.12, 0.8]),
        ("holm", [0.09, np.nan, 0.04, 0.09, 0.2]),
        ("bh", [0.16 / 3, np.nan, 0.04, 0.16 / 3, 0.2]),
    ],
)
def test_a_failed_test_is_no_member_of_the_family(correction, expected):
    np.testing.assert_allclose(adjust(np.array([P, P[::-1]]), correction), [expected, expected[::-1]])
