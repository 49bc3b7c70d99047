"""The report is in its reader's order, and says a thing once."""

from dataclasses import replace
from pathlib import Path

import pypdf
import pytest
from markupsafe import Markup

import mireport
from mireport.report.once import gathered, merged
from tests.report.repeats import repeats
from tests.stored.files import NAMES, content, saved
from tests.tables.stored import edited

SPECS = Path(__file__).parents[2] / "specs"


def prose(page, heading):
    return " ".join(page.xpath("//section[h2=$heading]", heading=heading)[0].text_content().split())


@pytest.fixture(scope="module")
def groupings():
    spec = {
        "extends": str(SPECS / "bfi-groupings.yaml"),
        "analysis": {"methods": ["ccfa"], "baselines": ["anchored"]},
        "calibration": {"replications": 0},
    }
    return mireport.run(spec, jobs=1)


@pytest.mark.parametrize("name", ["partial", "calibrated", "many", "misfit", "continuous", "waves", "graded"])
def test_nothing_is_said_twice(study_page, name):
    assert repeats(study_page(name)) == []


def test_groupings_share_one_method_and_one_results(groupings, page):
    shown = page(groupings)
    headings = [heading.text for heading in shown.iter("h2")]
    assert headings[:4] == ["Verdict", "Method", "Results", "How far to trust this"]
    assert len(set(headings)) == len(headings)
    assert repeats(shown) == []
    exhibits = shown.xpath("//section[h2='Results']//figure[.//table]/@id")
    assert exhibits == ["sample", "fit", "loadings"]


def test_a_labs_blocks_run_for_each_grouping(groupings, tmp_path):
    blocks = [
        "verdict",
        "sample",
        "ladder",
        "items",
        "partial",
        "alignment",
        "consequences",
        "trust",
        "method",
        "results",
        "appendix",
    ]
    block = "{% block NAME %}{{ super() }}<p>Our NAME: {{ g.name }}</p>{% endblock %}"
    own = "".join(block.replace("NAME", name) for name in blocks)
    (tmp_path / "report.html.j2").write_text('{% extends "mireport/report.html.j2" %}' + own)
    groupings.write(tmp_path / "out", ["html"], templates=tmp_path)
    html = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    for analysis in groupings.tables["analyses"]:
        assert [html.count(f"Our {name}: {analysis['grouping']}<") for name in blocks] == [1] * len(blocks)


@pytest.mark.parametrize("several", ["factors", "groupings"])
def test_several_answers_fit_on_page_one(study, groupings, several, tmp_path):
    (tmp_path / "report.html.j2").write_text(  # the appendix would only cost time
        '{% extends "mireport/report.html.j2" %}{% block appendix %}<h2>Appendix</h2>{% endblock %}'
    )
    (study("continuous") if several == "factors" else groupings).write(tmp_path / "out", ["pdf"], templates=tmp_path)
    reader = pypdf.PdfReader(tmp_path / "out/report.pdf")
    starts = {own.title: reader.get_destination_page_number(own) for own in reader.outline[1] if isinstance(own, dict)}
    assert starts["Method"] == 1 and starts["Appendix"] <= 8


def test_of_more_than_three_pairs_only_those_that_differ_get_a_sentence(simulate, page):
    results = simulate(groups=list("ABCD"), n=200)
    said = prose(
        page(edited(edited(results, "conclusions", finding="higher"), "pairs", finding="imprecise")), "Results"
    )
    assert said.count("Mean Calm was higher") == 3
    assert "For three pairs of groups, the data were too imprecise to tell." in said


def test_a_sentence_that_is_not_true_of_all_groupings_names_its_own():
    texts = ["<p>Same.\nIn St. Ives.\nAlso same.</p><p></p>", "<p>Same.\nIn St. Louis.\nAlso same.\nLast.</p><p></p>"]
    assert merged(["sex", "<age>"], [Markup(text) for text in texts]) == (
        "<p>Same. <i>By sex:</i> In St. Ives. <i>By &lt;age&gt;:</i> In St. Louis. Also same. "
        "<i>By &lt;age&gt;:</i> Last.</p>"
    )


def test_notices_share_their_ending():
    ending = "Thin categories are kept as they are."
    assert gathered(map(Markup, [f"On a, two. {ending}", "Other.", f"On b, one. {ending}"])) == [
        f"On a, two. On b, one. {ending}",
        "Other.",
    ]


def test_a_caution_about_several_items_stands_on_page_one_once(study, page):
    notice = {"grouping": None, "code": "item-turned", "group": None, "prominent": True, "stage": "data"}
    notices = [notice | {"item": item, "message": f"Item {item} runs the other way."} for item in "abc"]
    shown = page(replace(study("partial"), tables=study("partial").tables | {"notices": notices}))
    assert "Item a runs the other way. The appendix has a like notice for b and c." in prose(shown, "Verdict")
    assert [f"Item {item} runs" in prose(shown, "Appendix") for item in "abc"] == [False, True, True]


@pytest.mark.parametrize(
    ("reading", "phrase"),
    [
        ("trustworthy", "In the simulation, the usual WLSMV test, ΔRMSEA, ΔCFI, the robust χ² test"),
        ("cries wolf", "A rejection says little if it comes from the usual WLSMV test, ΔRMSEA"),
        ("blind", "A pass says little if it comes from the usual WLSMV test, ΔRMSEA"),
        ("blind", "The deciding test missed most large biases in the loadings and the thresholds"),
        ("unreliable", "too few usable samples to judge the usual WLSMV test, ΔRMSEA"),
    ],
)
def test_what_to_rely_on_follows_the_stored_readings(study, page, reading, phrase):
    trust = prose(page(edited(study("calibrated"), "calibration", reading=reading)), "How far to trust this")
    assert trust.startswith("How far to trust this What to rely on.")
    for kept in (phrase, "scales of different lengths", "read the robust one", "With its partial search"):
        assert kept in trust


@pytest.mark.parametrize(
    ("rejected", "said", "unsaid"),
    [(False, "thresholds: the test", "a fit index passed"), (True, "On the loadings, a fit index passed", "disagreed")],
)
def test_results_say_when_the_test_and_the_indices_disagree(study, page, rejected, said, unsaid):
    results = prose(page(edited(study("partial"), "method_verdicts", rejected=rejected)), "Results")
    assert said in results and unsaid not in results


@pytest.mark.parametrize("name", NAMES)
def test_format_1_is_not_described_by_methods_that_it_lacked(name, page, tmp_path):
    shown = page(mireport.Results.read(saved(content(name), tmp_path)))
    text = " ".join(shown.find(".//main").text_content().split())
    later = ["WLSR", "robust score", "robust one", "randomisation", "DerSimonian", "hichever items", "partial search"]
    later += ["Cronbach", "Standardised Loadings", "needs no anchors", "survey design"]
    assert [phrase for phrase in later if phrase in text] == []
    assert all(link.text != "results.json" for link in shown.find_class("ref"))


def test_bands_are_listed_from_the_lowest_up(page):
    spec = {
        "extends": str(SPECS / "bfi-groupings.yaml"),
        "groups": {"column": "age", "breaks": [20, 30], "reference": "20 to under 30"},
        "analysis": {"methods": ["ccfa"], "baselines": []},
        "calibration": {"replications": 0},
    }
    report, bands = page(mireport.run(spec, jobs=1)), ["under 20", "20 to under 30", "30 or over"]
    columns = [[cell.text for cell in table.xpath("tbody/tr/td[1]")] for table in report.iter("table")]
    of_all_bands = [column for column in columns if sorted(column) == sorted(bands)]
    assert len(of_all_bands) >= 3 and all(column == bands for column in of_all_bands)
    assert "across age: under 20 (" in prose(report, "Method")
