"""Every value that R gave for every case, within the tolerances of compare.py."""

import json
from pathlib import Path

import pytest

import mireport
from tests.reference.compare import compare

CASES = sorted(path.parent for path in Path(__file__).parent.glob("cases/*/expected.json"))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_agrees_with_r(case):
    results = json.loads(mireport.run(case / "spec.yaml").to_json())
    outcomes = list(compare(json.loads((case / "expected.json").read_text()), results))
    assert sum(outcome.values for outcome in outcomes) > 50
    assert [message for outcome in outcomes for message in outcome.messages] == []
