"""What the report says of the survey design, or of there being none."""

import pytest

import mireport


def text_of(page):
    return " ".join(page.text_content().split())


@pytest.mark.parametrize("method", ["ccfa", "linear", "grm"])
def test_the_design_is_described(case, page, method):
    spec = case("survey-bfi-strata", analysis={"methods": [method], "baselines": ["anchored"]})
    text = text_of(page(mireport.run(spec)))
    assert "sampling weights (weight), 60 clusters (unit), and 20 strata (zone)" in text
    assert "its 40 degrees of freedom" in text and "Effective n" in text
    assert ("likelihood-ratio test for survey data" in text) == (method != "ccfa")
    assert ("lavaan has no strata" in text) == (method != "grm")
    assert "independent and unweighted." not in text


def test_without_a_design_the_assumption_is_stated(study_page):
    text = text_of(study_page("invariant"))
    assert "Rows were taken as independent and unweighted." in text and "Effective n" not in text
