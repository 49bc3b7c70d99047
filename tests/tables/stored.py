"""The values computed in R, and mireport's results for the same data."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

import mireport
from tests.reference.compare import disagreement

REFERENCE = Path(__file__).parents[1] / "reference"


def stored(name):
    return json.loads((REFERENCE / "extras" / f"{name}.json").read_text("utf-8"))


def case_spec(case, **settings):
    return {"extends": str(REFERENCE / "cases" / case / "spec.yaml"), **settings}


def run_like(expected, **settings):
    method = "ccfa" if expected["estimator"] == "WLSMV" else "linear"
    analysis = {"methods": [method], "primary": method, "baselines": []}
    return mireport.run(case_spec(expected["case"], analysis=analysis, **settings))


def the_row(results, table, **where):
    (row,) = (row for row in results.tables[table] if where.items() <= row.items())
    return row


def assert_agrees(actual, expected, identifiers=()):
    """Within compare.py's tolerances."""
    fields = [field for field, value in expected.items() if value is not None and field not in identifiers]
    if misses := {field: text for field in fields if (text := disagreement(expected, field, actual[field]))}:
        pytest.fail(f"{misses} in {expected}")


def edited(results, table, **fields):
    """With these fields set in every row of the table."""
    return replace(results, tables=results.tables | {table: [row | fields for row in results.tables[table]]})
