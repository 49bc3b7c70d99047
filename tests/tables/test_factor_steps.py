import pytest

from tests.tables.stored import assert_agrees, run_like, stored, the_row


@pytest.mark.parametrize("name", ["factors-ccfa", "factors-ccfa-waves", "factors-linear"])
def test_each_factor_s_steps_agree_with_lavaan(name):
    expected = stored(name)
    results = run_like(expected)
    assert len(expected["tests"]) >= 4
    for test in expected["tests"]:
        where = {"factor": test["factor"], "hypothesis": test["hypothesis"], "estimator": expected["estimator"]}
        assert_agrees(the_row(results, "tests", item=None, **where), test, where)
