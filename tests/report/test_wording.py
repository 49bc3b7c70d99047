"""The prose is true and grammatical for each outcome."""

import re
from dataclasses import replace

import pytest

from mireport.report.summary import verdict_html, verdict_text
from mireport.results import COLUMNS
from tests.tables.stored import edited

STUDIES = ["invariant", "partial", "calibrated", "failed", "many", "misfit", "continuous", "waves", "graded"]
BLEMISH = re.compile(
    r"\bNone\b|\bnan\b|&(lt|gt|amp);|<[ib]>"  # a value or markup that leaked
    r"|\(\)|\( | \)| [,;:]| \.(?!\d)|(?<!al)[,;.][,;.]|  |= [,;)]"  # a gap where a value would be
    r"|\b(?P<word>[a-z]+) (?P=word)\b|\b[Oo]ne (items|groups|waves|samples)\b"
)
IDENTIFYING = "grouping factor method estimator model against item other group hypothesis baseline criterion level "
IDENTIFYING += "parameter basis source topic text message code trait value count n order status non_invariant_share"


def sentences(element):
    blocks = element.xpath(".//p[not(@class='reference')] | .//li[not(parent::ol)] | .//h2 | .//h3")
    return [block.text_content().replace("\u00a0", " ") for block in blocks]


def section(page, heading):
    return " ".join(sentences(page.xpath("//section[h2=$heading]", heading=heading)[0]))


def assert_clean(page):
    for sentence in sentences(page):
        assert sentence and not BLEMISH.search(sentence), (sentence, BLEMISH.search(sentence))
    assert all(link.text != "results.json" for link in page.find_class("ref")), "a table that is not there is named"


@pytest.mark.parametrize("name", STUDIES)
def test_prose_is_clean_and_references_are_those_cited(study_page, name):
    page = study_page(name)
    assert_clean(page)
    assert {link.get("href")[1:] for link in page.find_class("cite")} == {
        entry.get("id") for entry in page.find_class("reference")
    }
    assert all(page.xpath("//*[@id=$id]", id=href[1:]) for href in page.xpath("//a/@href[starts-with(., '#')]"))
    assert all(len(image.get("alt")) > 40 for image in page.iter("img"))


@pytest.mark.parametrize(
    ("name", "heading", "said", "unsaid"),
    [
        (
            "invariant",
            "Verdict",
            ["Calm: higher for Old", "meets the criteria for scalar invariance", "not simulated"],
            ["works differently"],
        ),
        (
            "partial",
            "Verdict",
            [
                "Partial scalar invariance",
                "Item c works",
                "points higher than the group “Young”",
                "large enough to matter",
            ],
            ["Item a", "points higher than the group “Young”, 95%"],
        ),
        ("calibrated", "Verdict", ["In 50 simulated samples", "calibrated p"], ["not simulated"]),
        ("failed", "Verdict", ["not exactly invariant, but", "No item was tested"], ["should not"]),
        ("failed", "Method", ["Satorra, 2000", "DerSimonian"], ["anchor items", "partial", "simulated", "Samejima"]),
        (
            "failed",
            "Results",
            ["Results Mean Calm was higher", "metric invariance at most"],
            ["flagged", "not compared"],
        ),
        ("misfit", "Verdict", ["fit of the base model is doubtful", "equality of the loadings was rejected"], []),
        ("many", "Verdict", ["eight groups of 250", "of the 28 pairs", "(ranks "], ["alignment"]),
        ("continuous", "Method", ["treated as continuous", "(MLR)", "equal intercepts"], ["threshold", "polychoric"]),
        ("waves", "Verdict", ["change over time", "fell from Before to Later"], ["group"]),
        ("waves", "Method", ["longitudinal", "covaried across all waves"], ["group"]),
        ("graded", "Method", ["normal-ogive graded response models", "robust maximum likelihood"], ["ΔRMSEA", "WLSMV"]),
    ],
)
def test_what_is_said(study_page, name, heading, said, unsaid):
    prose = section(study_page(name), heading)
    assert [phrase for phrase in said if phrase not in prose] == []
    assert [phrase for phrase in unsaid if phrase in prose] == []


def test_a_poor_base_model_comes_first_and_does_not_withhold_the_conclusion(study, page):
    verdict = section(page(edited(study("invariant"), "analyses", base_fit="poor", supports_claims=False)), "Verdict")
    assert verdict.startswith("Verdict The base model fits poorly") and "Mean Calm is higher for Old" in verdict


def test_without_conclusions_a_poor_base_model_allows_nothing(old_study, page):
    results = edited(old_study("invariant"), "analyses", base_fit="poor", supports_claims=False)
    shown = page(edited(results, "verdicts", invariant=None, compare_means=None, compare_associations=None))
    verdict = section(shown, "Verdict")
    assert verdict.startswith("Verdict The base model fits poorly")
    assert "Calm: undecided" in verdict
    assert "Associations" not in verdict and "Difference in the trait" not in verdict
    assert "support no claim of invariance" in section(shown, "Results")


@pytest.mark.parametrize(
    ("bias", "low", "high", "phrase"),
    [
        (0.3, 0.2, 0.4, "the group “Old” scores 0.30 points higher than the group “Young”, 95% CI [0.20, 0.40]"),
        (-0.3, -0.4, -0.2, "the group “Old” scores 0.30 points lower than the group “Young”, 95% CI [0.20, 0.40]"),
        (
            -0.1,
            -0.4,
            0.2,
            "average bias in the group “Old” relative to the group “Young” is −0.10 points, 95% CI [−0.40, 0.20]",
        ),
        (-0.3, None, None, "the group “Old” scores 0.30 points lower than the group “Young” ("),
    ],
)
def test_direction_of_bias(old_study, bias, low, high, phrase):
    clear = None if low is None else low * high > 0
    results = edited(old_study("partial"), "effects", bias=bias, bias_low=low, bias_high=high, excludes_zero=clear)
    assert phrase in " ".join(verdict_text(results).split())


@pytest.mark.parametrize(
    ("name", "d", "phrase"),
    [
        ("invariant", -0.5, "group “Old” is lower than the group “Young”, d = −0.50"),
        ("invariant", 0.05, "group “Old” does not clearly differ from the group “Young”, d = 0.05"),
        ("waves", -0.5, "the mean fell, d = −0.50"),
        ("waves", 0.5, "the mean rose, d = 0.50"),
    ],
)
def test_direction_of_difference(old_study, name, d, phrase):
    results = edited(old_study(name), "differences", d=d, d_low=d - 0.1, d_high=d + 0.1, excludes_zero=abs(d) > 0.1)
    assert phrase in " ".join(verdict_text(edited(results, "verdicts", invariant=True, compare_means=True)).split())


@pytest.mark.parametrize("name", ["calibrated", "many", "waves"])
def test_every_value_may_be_null(study, page, name):
    results = study(name)
    for table in COLUMNS.keys() - {"analyses", "guides"}:
        results = edited(results, table, **dict.fromkeys(set(COLUMNS[table]) - set(IDENTIFYING.split())))
    assert_clean(page(edited(edited(results, "tests", status="failed"), "partial_tests", status="failed")))


@pytest.mark.parametrize("half", [0, 1, None])
def test_tables_may_be_empty(study, page, half):
    results = study("calibrated")
    optional = [table for table in COLUMNS if table not in ("analyses", "guides", "samples", "items")]
    emptied = optional if half is None else optional[half::2]
    shown = page(replace(results, tables=results.tables | {table: [] for table in emptied}))
    assert not any(BLEMISH.search(sentence) for sentence in sentences(shown))


def test_several_groupings_get_a_summary(simulate, page):
    first, second = simulate(shifted=[2]), simulate()
    tables = {
        table: rows + [row | {"grouping": "site"} for row in second.tables[table]]
        for table, rows in first.tables.items()
    }
    tables["departures"] = [{"key": "criteria.alpha", "lab": 0.05, "study": 0.01}]
    (coding,) = first.data["reading"]["groupings"]
    reading = first.data["reading"] | {"groupings": [coding, coding | {"grouping": "site", "called": "site"}]}
    shown = page(replace(first, tables=tables, data=first.data | {"reading": reading}))
    assert_clean(shown)

    def cells(name):
        return [[cell.text for cell in row] for row in shown.get_element_by_id(name).find(".//tbody")]

    assert [row[:2] + row[3:] for row in cells("exact-tests")] == [
        ["group", "Partial scalar", "c"],
        ["site", "Scalar", "None found"],
    ]
    assert "Calm by site: higher for Old" in section(shown, "Verdict")
    assert [(row[4], row[-1]) for row in cells("loadings") if row[0] == "c"] == [("Differs", "No evidence")]
    assert cells("departures") == [["criteria.alpha", "0.05", "0.01"]]
    ids = shown.xpath("//@id")
    assert len(ids) == len(set(ids))


def test_terminal_and_notebook_show_page_one(study, study_page):
    results = study("partial")
    terminal = " ".join(verdict_text(results).split())
    for sentence in sentences(study_page("partial").xpath("//section[h2='Verdict']/ul")[0]):
        assert sentence in terminal
    assert max(map(len, verdict_text(results).splitlines())) <= 100
    assert "<h3>Calm: higher for Old</h3>" in verdict_html(results)


def test_a_misfit_check_that_failed_is_not_said_to_have_been_passed(study, study_page, page):
    failed = page(edited(study("misfit"), "misfit", statistic=None, p=None, flagged=None, rmsea=None, cfi=None))
    assert_clean(failed)
    for heading in ("Sample and base model", "Method", "Results"):
        assert "could not be fitted" in section(failed, heading)
        assert "could not be fitted" not in section(study_page("misfit"), heading)
    assert "had to survive" not in section(failed, "Method")


def test_the_misfit_check_is_claimed_only_for_the_factors_that_had_it(study, study_page):
    assert set(study("continuous").misfit.factor.dropna()) == {"speed"}
    for heading in ("Verdict", "Sample and base model", "Method"):
        assert "the deciding tests of speed were" in section(study_page("continuous"), heading)


def test_aligned_means_name_the_group_that_stands_in_for_the_reference(study, page):
    results = study("many")
    latent = [row for row in results.tables["latent"] if (row["model"], row["group"]) != ("aligned", "Site 0")]
    prose = section(page(replace(results, tables=results.tables | {"latent": latent})), "Appendix")
    assert "difference from the group “Site 1”" in prose and "SD of the group “Site 1”" in prose
    assert "from the group “Site 0”, whose" not in prose and "Means are in SD of the group “Site 0”" not in prose


def test_the_aligned_ranking_on_page_one_holds_only_comparable_groups(old_study):
    results = old_study("many")
    ranked = list(results.latent.query("model == 'aligned'").sort_values("mean", ascending=False).group)
    rows = [row | {"comparable": row["group"] != ranked[0]} for row in results.tables["comparable"]]
    verdict = " ".join(verdict_text(replace(results, tables=results.tables | {"comparable": rows})).split())
    assert f"Of the 7 aligned means that can be compared, {ranked[1]} has the highest" in verdict
    assert "the highest" not in verdict_text(edited(results, "comparable", comparable=None))


def test_a_rejected_strict_step_limits_the_heading(simulate):
    results = simulate(analysis={"methods": ["linear"], "baselines": []})
    results = edited(results, "verdicts", invariant=True, compare_means=True, level="scalar")
    rows = [row | {"flagged": row["model"] == "strict"} for row in results.tables["tests"]]
    verdict = verdict_text(replace(results, tables=results.tables | {"tests": rows, "conclusions": []}))
    assert "Calm: no evidence of non-invariance up to the scalar level" in verdict


def test_every_dagger_on_a_step_has_its_note(study, page):
    results = study("continuous")
    rows = [row | {"note": "Only here" * (row["estimator"] == "ML") or None} for row in results.tables["tests"]]
    shown = page(replace(results, tables=results.tables | {"tests": rows}))
    assert "†\u00a0Only here." in shown.get_element_by_id("other-steps").text_content()


def test_the_rule_says_when_failed_replications_left_a_step_to_its_nominal_p(study, study_page, page):
    assert "the nominal p where" not in section(study_page("calibrated"), "Verdict")
    assert "the nominal p where" in section(page(edited(study("calibrated"), "tests", p_calibrated=None)), "Verdict")


def test_one_biased_item_of_three_is_not_called_a_fifth(simulate, page):
    results = simulate(items="abc", analysis={"methods": ["linear"], "baselines": []}, calibration={"replications": 5})
    shown = page(edited(results, "calibration", reading="trustworthy"))
    assert "With one item biased" in section(shown, "Verdict")
    trust = section(shown, "How far to trust this")
    assert "(at least one)" in trust and "about a fifth" not in trust
    # Ordinal answers are simulated as such, whatever the primary method.
    assert "thresholds shifted by 0.25" in trust and "intercepts shifted" not in trust
    assert "Where no power is given" in trust
