"""The order of rows, items and groups changes no statistic and no verdict."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import mireport
from benchmarks.populations import as_frame, correlated_factors, spec_for

KEYS = ["factor", "method", "estimator", "item", "hypothesis", "baseline"]


def study(seed):
    rng = np.random.default_rng(seed)
    sizes, factors = rng.integers(250, 400, 3), 1 + seed % 2
    population = correlated_factors(
        rng.uniform(0.55, 0.8, 8),
        sizes,
        [0, 0.3, -0.4],
        rng.uniform(-0.4, 0.4, 8),
        factors=factors,
        categories=rng.integers(3, 6, 8),
    )
    population = replace(population, missing=tuple(rng.random((size, 8)) < 0.03 for size in sizes))
    sample = population.with_thresholds_shifted(1, [2], 0.6).draw(rng)
    return rng, spec_for(sample), as_frame(sample)


def table(results, name, keys, values):
    return getattr(results, name).set_index(keys).sort_index()[values]


def assert_same(first, second, reference_changed=False):
    tests = [
        table(results, "tests", KEYS, ["statistic", "df", "delta_rmsea", "delta_cfi", "delta_r2"])
        for results in (first, second)
    ]
    if reference_changed:  # with thresholds equal at the reference group's mean, a free loading depends on that group
        tests = [
            own.query("not (baseline == 'constrained' and hypothesis == 'loadings' and method != 'lor')")
            for own in tests
        ]
    assert len(tests[0]) > 100 and tests[0].statistic.notna().sum() == (tests[0].df > 0).sum()
    pd.testing.assert_frame_equal(*tests, atol=2e-3, rtol=2e-4)
    for name, keys, values in (
        ("fits", ["factor", "method", "estimator", "model"], ["chisq", "loglik", "srmr", "n_parameters"]),
        ("verdicts", ["factor", "item"], ["invariant", "level"]),
        ("anchors", ["item"], ["anchor", "distance"]),
    ):
        pd.testing.assert_frame_equal(
            table(first, name, keys, values), table(second, name, keys, values), atol=2e-3, rtol=1e-4
        )


@pytest.mark.parametrize("seed", range(4))
def test_order_of_rows_items_and_groups(seed):
    rng, spec, frame = study(seed)
    plain = mireport.run(spec, frame)
    assert_same(plain, mireport.run(spec, frame.sample(frac=1, random_state=rng)))

    factors = {name: rng.permutation(items).tolist() for name, items in reversed(spec["scale"]["factors"].items())}
    assert_same(plain, mireport.run(spec | {"scale": {"factors": factors}}, frame))

    groups = {"column": "group", "reference": "G03", "labels": {"G01": "Z", "G02": "A"}}
    assert_same(plain, mireport.run(spec | {"groups": groups}, frame), reference_changed=True)
