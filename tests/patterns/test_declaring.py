"""From a spec's factors to a scale, and the patterns that are refused."""

import numpy as np
import pytest

import mireport
from benchmarks.patterned import patterned, patterned_spec
from benchmarks.populations import as_frame
from mireport.data.prepare import prepare
from mireport.errors import InputError
from mireport.models import identification
from mireport.spec.load import load_spec

SAMPLE = patterned("bifactor", [300, 300]).draw(np.random.default_rng(1))
FRAME = as_frame(SAMPLE)


def q(*numbers):
    return [f"q{number:02}" for number in numbers]


def spec_with(factors, **keys):
    settings = {key: keys.pop(key) for key in ("anchors", "partial", "analysis") if key in keys}
    return patterned_spec(SAMPLE, scale={"factors": factors} | keys, **settings)


def scale_of(factors, **keys):
    return prepare(load_spec(spec_with(factors, **keys)), FRAME).groupings[0].responses.scale


A, B, C, ALL = q(1, 2, 3, 4), q(5, 6, 7, 8), q(9, 10, 11, 12), q(*range(1, 13))
BIFACTOR = {"factors": {"A": A, "B": B, "C": C, "G": ALL}, "orthogonal": ["A", "B", "C"]}


@pytest.mark.parametrize("orthogonal", [["W"], ["G"], ["G", "W"]])
def test_equivalent_declarations_report_the_general_factor(orthogonal):
    scale = scale_of({"W": B, "G": A + B}, orthogonal=orthogonal)
    assert (scale.factors, scale.side_factors, scale.items) == (("G",), ("W",), tuple(A + B))
    assert not scale.may_correlate[0, 1]


@pytest.mark.parametrize("order", [["A", "B"], ["B", "A"]])
def test_a_shared_item_is_reported_where_it_correlates_most(order):
    factors = {"A": [*A, "q06"], "B": [*B, "q02"]}
    scale = scale_of({name: factors[name] for name in order})
    assert {name: [scale.items[item] for item in scale.members(at)] for at, name in enumerate(order)} == {
        "A": A,
        "B": B,
    }


@pytest.mark.parametrize(
    ("scale", "words"),
    [
        ({"factors": {"G": A + B, "W": B}}, ["not identified", "list W in scale.orthogonal"]),
        ({"factors": BIFACTOR["factors"]}, ["not identified", "list A, B and C in scale.orthogonal"]),
        ({"factors": {"G": A + B, "A": A, "B": B}, "orthogonal": ["A", "B"]}, None),
        ({"factors": {"G": A, "Twin": A}, "orthogonal": ["Twin"]}, ["not identified", "Twin"]),
        ({"factors": {"G": A, "W": A[:3]}, "orthogonal": ["W"]}, ["not identified", "W"]),
        ({"factors": {"G": A + B, "W": B[:2]}, "orthogonal": ["W"]}, ["'W' has 2 items", "residual_covariances"]),
        ({"factors": {"A": A, "B": B[:2]}, "orthogonal": ["A"]}, ["'B' has 2 items"]),
        ({"factors": {"A": A, "B": B[:2]}, "residual_covariances": [B[:2]]}, ["on B.", "residual covariance"]),
        ({"factors": {"A": A, "B": B}, "second_order": {"H": ["A", "B"]}}, ["on H.", "third factor"]),
        ({"factors": {"A": A, "B": B, "C": C}, "second_order": {"H": ["A", "B"]}}, None),
        ({"factors": {"A": A, "B": B}, "second_order": {"H": ["A", "X"]}}, ["'X' is not a factor"]),
        (BIFACTOR | {"second_order": {"H": ["A", "B", "C"]}}, ["'A' is in scale.orthogonal"]),
        (BIFACTOR | {"cutoff": {"A": 10}}, ["A shares", "no total of its own"]),
        (BIFACTOR | {"anchors": A + B}, ["C has no usable anchor"]),
        (BIFACTOR | {"partial": {"thresholds": C}}, ["every item of C"]),
        (BIFACTOR | {"analysis": {"primary": "grm"}}, ["grm cannot decide", "one factor at a time"]),
        (
            {"factors": {"A": A, "B": B, "C": C}, "second_order": {"H": [*"ABC"]}, "analysis": {"primary": "grm"}},
            ["grm cannot decide", "second-order"],
        ),
    ],
)
def test_what_cannot_be_identified_is_refused_by_name(scale, words):
    spec = {"analysis": {"methods": ["linear"], "baselines": []}} if words is None else {}
    if words is None:
        assert len(mireport.run(spec_with(**scale, **spec), FRAME).fits)
        return
    with pytest.raises(InputError) as refusal:
        mireport.run(spec_with(**scale), FRAME)
    assert all(word in str(refusal.value) for word in words), str(refusal.value)


def test_held_items_link_only_what_they_determine():
    scale = SAMPLE.scale
    assert identification.linked_factors(scale, (0, 4, 8)) == (0, 1, 2)  # three items, four means
    assert identification.testable_items(scale, (0, 1, 4)) == (2, 3, 5, 6, 7)
    assert identification.testable_items(scale, (0, 1, 2, 4)) == (0, 1, 2, 3, 5, 6, 7)


def test_factors_are_tested_together_where_one_would_absorb_the_other_s_bias():
    assert identification.tested_together(patterned("cross-loading", [9, 9]).scale, 1) == (0, 1)
    second_order = patterned("second-order", [9, 9]).scale
    assert [identification.tested_together(second_order, trait) for trait in range(4)] == [(0,), (1,), (2,), (0, 1, 2)]
