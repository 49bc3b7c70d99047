"""The report words what the results say was decided, even where their statistics would say otherwise."""

from dataclasses import replace

import pytest
from jinja2 import Environment, nodes

from mireport.report.summary import verdict_text
from mireport.report.templating import TEMPLATES
from mireport.results import COLUMNS


def said(results, **edits):
    """Page one, with these fields set in every row of each table."""
    tables = {table: [row | edits.get(table, {}) for row in rows] for table, rows in results.tables.items()}
    return " ".join(verdict_text(replace(results, tables=tables)).split())


@pytest.mark.parametrize(
    ("name", "edits", "phrase"),
    [
        ("invariant", {"verdicts": {"compare_associations": False}}, "other variables should not be compared"),
        (
            "failed",
            {"verdicts": {"compare_associations": False}},
            "other variables should not be compared",
        ),
        ("invariant", {"differences": {"excludes_zero": False}}, "does not clearly differ"),
        (
            "partial",
            {"effects": {"bias": 1, "bias_low": 0.9, "bias_high": 1.1, "excludes_zero": False}},
            "the average bias",
        ),
        ("partial", {"effects": {"dmacs": 0.01, "size": "large"}}, "0.01, large"),
        ("many", {"alignment": {"non_invariant_share": 0.9, "within_guide": True}}, "90%, within the usual guide"),
        ("many", {"guides": {"most_non_invariant": 0.4}}, "guide of 40%"),
        ("invariant", {"verdicts": {"invariant": None, "cause": "borderline"}}, "not clearly enough to decide"),
        ("invariant", {"verdicts": {"invariant": None, "cause": "misfit"}}, "not once the base model’s misfit"),
        ("invariant", {"verdicts": {"invariant": None, "cause": "rival-anchors"}}, "which items are the biased ones"),
    ],
)
def test_page_one_without_conclusions_follows_the_stored_decision(old_study, name, edits, phrase):
    assert phrase not in said(old_study(name))
    assert phrase in said(old_study(name), **edits)


@pytest.mark.parametrize(
    ("name", "edits", "phrase"),
    [
        ("invariant", {"conclusions": {"finding": "lower"}}, "Mean Calm is lower for Old than for Young"),
        ("invariant", {"conclusions": {"finding": "equivalent"}}, "is too small to matter (under 0.20)"),
        ("invariant", {"conclusions": {"within_margin": True}}, "but by too little to matter"),
        (
            "partial",
            {"conclusions": {"finding": "depends-on-items", "items_to_overturn": None}},
            "Different majorities",
        ),
        ("partial", {"conclusions": {"finding": "imprecise", "items_to_overturn": None}}, "includes both 0 and"),
        ("partial", {"conclusions": {"finding": None, "cause": "no-factor"}}, "hardly measure a common trait"),
        ("partial", {"conclusions": {"items_to_overturn": 4}}, "at least four of the six items"),
        ("partial", {"conclusions": {"bias_trivial": True}}, "detectable but trivial for the comparison"),
        ("partial", {"implied": {"relevance": "negligible"}}, "That is detectable but trivial"),
        ("partial", {"conclusions": {"anchored_d": 0.4, "anchors_disagree": True}}, "anchors disagree with"),
        ("waves", {"conclusions": {"finding": "higher"}}, "rose from Before to Later"),
        ("many", {"pairs": {"ordered": False}}, "No two of the eight groups can be ordered"),
    ],
)
def test_page_one_follows_the_stored_conclusion(study, name, edits, phrase):
    assert phrase not in said(study(name))
    assert phrase in said(study(name), **edits)


def test_the_sizes_of_effects_and_violations_are_the_stored_ones(study, page):
    results = study("calibrated")
    (guides,) = results.tables["guides"]
    other = {"dmacs_medium": 0.55, "loading_drop_large": 0.33, "shift_small": 0.11, "biased_share": 0.25}
    shown = page(replace(results, tables=results.tables | {"guides": [guides | other]}))
    text = " ".join(shown.body.text_content().split())
    for phrase in ("0.20, 0.55, and 0.70", "or .33 (large)", "by 0.11 (small)", "in a quarter of each factor’s"):
        assert phrase in text


def test_no_column_is_named_like_a_method_of_dict():
    """A template's `row.clear` would be the method, and so always true."""
    assert not {column for columns in COLUMNS.values() for column in columns} & set(dir(dict))


def is_about_layout(comparison):
    """It counts the things in a list, compares a list's ends, or takes a sign."""
    counts = any(used.name in ("length", "max") for used in comparison.find_all(nodes.Filter))
    in_loop = any(name.name == "loop" for name in comparison.find_all(nodes.Name))
    bounds = ("_low", "_high")
    sign = comparison.ops[0].expr == nodes.Const(0) and not getattr(comparison.expr, "attr", "").endswith(bounds)
    return counts or in_loop or sign


def test_no_template_holds_a_value_against_a_criterion():
    # The survey's template compares counts of clusters, only to describe the design.
    files = {*TEMPLATES.glob("*.html.j2"), *TEMPLATES.glob("sections/*")} - {TEMPLATES / "survey.html.j2"}
    ordering = [
        (file.name, comparison)
        for file in files
        for comparison in Environment().parse(file.read_text(encoding="utf-8")).find_all(nodes.Compare)
        if {operand.op for operand in comparison.ops} & {"lt", "lteq", "gt", "gteq"}
    ]
    assert ordering
    assert [(name, comparison.lineno) for name, comparison in ordering if not is_about_layout(comparison)] == []
