from functools import cache

import numpy as np
import pytest

from tests.tables.stored import assert_agrees, run_like, stored, the_row


@cache
def ours_and_lavaans(name):
    expected = stored(name)
    partial = {"loadings": expected["free_loadings"], "thresholds": expected["free_locations"]}
    return run_like(expected, partial=partial), expected


@pytest.fixture(params=["partial-ccfa", "partial-linear"])
def pair(request):
    return ours_and_lavaans(request.param)


def test_fits_agree_with_lavaan(pair):
    results, expected = pair
    for model in ("partial metric", "partial") if expected["free_loadings"] else ("partial",):
        assert_agrees(the_row(results, "partial_fits", model=model), expected["fits"][model])


def test_steps_agree_with_lavaan():
    """Of one factor: with several, mireport tests each with the others left free."""
    results, expected = ours_and_lavaans("partial-ccfa")
    for test in expected["tests"]:
        found = the_row(results, "partial_tests", estimator="WLSMV", model=test["model"], against=test["against"])
        assert_agrees(found, test, ["model", "against"])


def test_estimates_agree_with_lavaan(pair):
    results, expected = pair
    for row in expected["estimates"]:
        where = {field: row[field] for field in ("parameter", "item", "other", "index")}
        where["estimator"] = results.analyses.fit_estimator[0]
        where |= {"factor": row["factor"]} if row["factor"] else {}
        (found,) = (
            own
            for own in results.tables["estimates"]
            if own["model"] == "partial" and own["group"] in (row["group"], None) and where.items() <= own.items()
        )
        assert found["estimate"] == pytest.approx(row["estimate"], abs=0.002)
        assert found["se"] == pytest.approx(row["se"], rel=0.02)


def test_latent_differences_agree_with_lavaan(pair):
    results, expected = pair
    sizes = results.samples.n.tolist()
    for row in (row for row in expected["latent"] if row["mean_se"]):
        where = {"factor": row["factor"], "group": row["group"]}
        fitted, deciding = (
            the_row(results, "latent", model="partial", estimator=results.analyses[name][0], **where)
            for name in ("fit_estimator", "primary_estimator")
        )
        assert_agrees(fitted, row, [*where, "variance_se"])
        found = the_row(results, "differences", basis="partial", **where)
        limits = row["mean"] + np.array([-1.96, 1.96]) * deciding["mean_se"]
        assert [found["low"], found["high"]] == pytest.approx(limits, abs=0.002)
        pooled = np.average([1, row["variance"]], weights=sizes)
        assert found["d"] == pytest.approx(row["mean"] / np.sqrt(pooled), abs=0.002)
