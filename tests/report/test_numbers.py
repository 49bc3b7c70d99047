"""The HTML shows the numbers of results.json, and every other format shows those of the HTML."""

import csv
import re
from dataclasses import replace
from pathlib import Path

import docx
import lxml.etree
import lxml.html
import numpy as np
import pypdf
import pytest

from benchmarks.populations import correlated_factors, report_on
from mireport import Results, run
from mireport.report import figures
from mireport.report.grouping import groupings_of
from mireport.report.look import Look
from mireport.report.tables.ladder import step_columns
from tests.data.samples import ITEMS
from tests.data.samples import study as study_frame

NUMBER = re.compile(r"[−-]?(?:\d[\d,]*\d|\d)?\.?\d+")
FIT = {"χ²": "chisq", "df": "df", "p": "p", "CFI": "cfi", "TLI": "tli", "SRMR": "srmr"}
FIT |= {"RMSEA [90% CI]": "rmsea rmsea_low rmsea_high"}
STEP = {"Δχ²": "statistic", "Δdf": "df", "p": "p", "pcal": "p_calibrated", "ΔCFI": "delta_cfi"}
STEP |= {"ΔRMSEA": "delta_rmsea", "RMSEAD [90% CI]": "rmsea_d rmsea_d_low rmsea_d_high"}
PAPER_FIT = {"χ² (df)": "chisq df", "Model: p": "p", "Model: TLI": "tli"}
PAPER_FIT |= {head: FIT[head] for head in ("CFI", "RMSEA [90% CI]", "SRMR")}
PAPER_STEP = {"Δχ² (df)": "statistic df"} | {head: STEP[head] for head in STEP.keys() - {"Δχ²", "Δdf"}}
EFFECT = {"Bias [95% CI]": "bias bias_low bias_high", "dMACS [95% CI]": "dmacs dmacs_low dmacs_high"}
EFFECT |= {"Signed dMACS": "dmacs_signed", "SIDS": "sids", "UIDS": "uids", "ESSD": "essd"}
DIFFERENCE = {"Difference [95% CI]": "difference low high", "d [95% CI]": "d d_low d_high"}
RATE = {"False positives [95% CI]": "fpr fpr_low fpr_high", "Cutoff": "cutoff"}
RATE |= {"Power: Small": "power_small", "Power: Large": "power_large"}


def text(element):
    return element.text_content().replace("\u00a0", " ").strip()


def table(page, name):
    """Rows as dicts, by their columns' full heads."""
    element = page.get_element_by_id(name).find(".//table")
    heads = [[text(cell) for cell in row for _ in range(int(cell.get("colspan", 1)))] for row in element.find("thead")]
    keys = [": ".join(filter(None, parts)) for parts in zip(*heads, strict=True)]
    return [dict(zip(keys, map(text, row), strict=True)) for row in element.find("tbody") if len(row) > 1]


def assert_shows(shown, values):
    """Each number is its value to the digits shown."""
    values = [value for value in values if value is not None]
    found = re.findall(rf"([<>] )?({NUMBER.pattern})", shown)
    assert len(found) == len(values), (shown, values)
    for (bound, digits), value in zip(found, values, strict=True):
        number = float(digits.replace("−", "-").replace(",", ""))
        if bound:
            assert value < number if "<" in bound else value > number
        else:
            assert abs(number - value) <= 0.5001 * 10 ** -len(digits.partition(".")[2]), (shown, value)


def assert_table(rows, records, columns):
    assert records
    for row, record in zip(rows, records, strict=True):
        for head, fields in columns.items():
            assert_shows(row.get(head, ""), [record.get(field) for field in fields.split()])


def where(results, name, **fields):
    return [row for row in results.tables[name] if all(row[field] == value for field, value in fields.items())]


@pytest.mark.parametrize("name", ["calibrated", "continuous", "partial"])
def test_main_tables(study, study_page, name):
    results, page = study(name), study_page(name)
    analysis = results.tables["analyses"][0]
    primary = {"method": analysis["primary_method"], "estimator": analysis["primary_estimator"]}
    assert_table(table(page, "rows"), results.tables["samples"], {"n": "n", "Dropped": "rows_dropped"})
    fits = where(results, "fits", **primary | {"estimator": analysis["fit_estimator"]}) + results.tables["partial_fits"]
    steps = where(results, "tests", item=None, **primary) + where(results, "partial_tests", deciding=True)
    sections = list(dict.fromkeys(row["factor"] for row in fits + steps)) if name == "continuous" else []
    steps.sort(key=lambda row: sections.index(row["factor"]) if sections else 0)
    rows = [further | row for row, further in zip(table(page, "fit"), table(page, "steps"), strict=True)]
    assert_table([row for row in rows if row["χ² (df)"] != "—"], fits, PAPER_FIT)
    assert_table([row for row in rows if row["Δχ² (df)"] != "—"], steps, PAPER_STEP)
    assert_table(table(page, "group-fits"), results.tables["group_fits"], FIT)
    assert_table(table(page, "effects"), results.tables["effects"], EFFECT)
    assert_table(table(page, "differences"), results.tables["differences"], DIFFERENCE)
    rows = {row["Item"]: row for row in table(page, "item-tests")}
    for test in where(results, "tests", baseline="anchored", deciding=True):
        fields = {"Δχ²": "statistic", "df": "df", "padj": "p_adjusted", "pcal": "p_calibrated"}
        columns = {f"{test['hypothesis'].title()}: {head}": field for head, field in fields.items()}
        assert_table([rows[test["item"]]], [test], columns)


def test_totals_loadings_and_factor_correlations(study, study_page):
    results, page = study("continuous"), study_page("continuous")
    people = {row["Group"]: row for row in table(page, "sample")}
    for total in results.tables["reliability"]:
        heads = {"M": "total_mean", "SD": "total_sd", "α": "alpha", "ω": "omega"}
        assert_table([people[total["group"]]], [total], {f"{total['factor']}: {head}": heads[head] for head in heads})
    rows = {row["Item"]: row for row in table(page, "loadings")}
    estimates = where(results, "estimates", model="configural", method="linear", estimator="MLR")
    shown = [row for row in estimates if row["parameter"] in ("loading", "factor_covariance")]
    assert len(shown) == 2 * len(rows) == 2 * (9 + 3)
    for one in shown:
        row = rows[one["item"] or f"{one['factor']} with {one['other']}"]
        assert_shows(row[f"Loading: {one['group']}"], [one["standardised"]])


@pytest.mark.parametrize("name", ["partial", "continuous"])
@pytest.mark.parametrize("baseline", ["anchored", "constrained"])
def test_every_item_test_of_every_estimator_is_in_the_appendix(study, study_page, name, baseline):
    lines = {}
    for test in where(study(name), "tests", baseline=baseline):
        lines.setdefault((test["method"], test["estimator"]), {}).setdefault(test["item"], []).append(test)
    expected = [tests for items in lines.values() for tests in items.values()]
    for row, tests in zip(table(study_page(name), f"{baseline}-tests"), expected, strict=True):
        for test in tests:
            cell = row[test["hypothesis"].title()]
            fields = ("statistic", "df", "p", "delta_cfi", "delta_rmsea", "delta_r2") * (test["status"] == "ok")
            assert_shows(cell, [test[field] for field in fields])
            assert (row["Item"], "*" in cell) == (test["item"], bool(test["flagged"]))


def test_other_ladders_and_estimates(study, study_page):
    results, page = study("partial"), study_page("partial")
    steps = [row for row in where(results, "tests", item=None) if not row["deciding"]]
    assert_table(table(page, "other-steps"), steps, STEP)
    for row in table(page, "partial-estimates"):
        own = where(
            results,
            "estimates",
            estimator="WLSR",
            model="partial",
            item=row["Item"],
            group={"All": None}.get(row["Group"], row["Group"]),
        )
        for head, kind in (("Loading", "loading"), ("Thresholds", "threshold")):
            assert_shows(
                row[head], [one[field] for one in own if one["parameter"] == kind for field in ("estimate", "se")]
            )


def test_error_rates(study, study_page):
    results = study("calibrated")
    shown = [
        ("WLSR", "chisq"),
        ("WLSR", "combined"),
        *(("WLSMV", name) for name in ("chisq", "delta_rmsea", "delta_cfi")),
    ]
    records = [
        row
        for hypothesis in ("loadings", "thresholds")
        for estimator, criterion in shown
        for row in where(
            results, "calibration", level="scale", hypothesis=hypothesis, estimator=estimator, criterion=criterion
        )
    ]
    records += where(results, "calibration", level="verdict") + where(results, "calibration", criterion="search")
    assert_table(table(study_page("calibrated"), "error-rates"), records, RATE)


def test_aligned_means_are_ranked(study, study_page):
    means = sorted(where(study("many"), "latent", model="aligned"), key=lambda row: -row["mean"])
    rows = table(study_page("many"), "comparable")
    assert [(row["Rank"], row["Group"]) for row in rows] == [(str(k), row["group"]) for k, row in enumerate(means, 1)]
    assert_table(rows, means, {"Aligned mean (SE)": "mean mean_se", "Variance": "variance"})


def test_a_long_list_of_differing_pairs_becomes_a_count(simulate, page):
    results = simulate(groups=[f"Site {k}" for k in range(12)], n=300, shifted=[0, 1])
    results.tables["contrasts"][:] = [
        row | {"differ": row["other"] == "Site 11" or row["group"] == "Site 0"} for row in results.tables["contrasts"]
    ]
    assert [list(row.values()) for row in table(page(results), "contrasts")] == [
        [item, "21 of 66", "Site 0 (11); Site 11 (11)"] for item in "ab"
    ]


def test_results_paragraph(study, study_page):
    results = study("partial")
    prose = text(study_page("partial").xpath("//section[h2='Results']")[0])
    step = where(results, "tests", deciding=True, item=None, hypothesis="thresholds")[0]
    sentence = re.search(r"Equality of the thresholds was rejected, (.*?)\. [A-Z]", prose)[1]
    assert_shows(sentence, [step[field] for field in ("df", "statistic", "p", "delta_cfi", "delta_rmsea")])
    (conclusion,) = where(results, "conclusions")
    sentence = re.search(r"Mean Calm was higher for Old than for Young, (.*?\])", prose)[1]
    assert_shows(sentence, [conclusion["d"], 95, conclusion["low"], conclusion["high"]])


def exhibits(folder):
    page = lxml.html.parse(folder / "report.html").getroot()
    return {figure.get("id"): figure.find(".//table") for figure in page.xpath("//figure[.//table]")}


def numbers(cells):
    return [number.replace("−", "-").replace(",", "") for cell in cells for number in NUMBER.findall(cell)]


def test_word_has_the_same_cells(written):
    tables = docx.Document(written / "report.docx").tables
    for ours, theirs in zip(exhibits(written).values(), tables, strict=True):
        for row, other in zip(ours.iter("tr"), theirs.rows, strict=True):
            cells = [cell.text_content() for cell in row for _ in range(int(cell.get("colspan", 1)))]
            assert [cell.text for cell in other.cells] == cells


def test_csv_and_latex_have_the_same_numbers(written):
    for name, element in exhibits(written).items():
        expected = numbers(map(text, element.iter("td")))
        if not element.find_class("section"):  # in CSV a section's name is repeated on each of its rows
            rows = list(csv.reader((written / f"tables/{name}.csv").read_text(encoding="utf-8-sig").splitlines()))
            assert numbers(cell for row in rows[1:] for cell in row) == expected
        source = (written / f"tables/{name}.tex").read_text(encoding="utf-8")
        body = source.rpartition(r"\midrule")[2].partition(r"\bottomrule")[0].replace(r"\ensuremath{-}", "-")
        assert numbers([re.sub(r"\\textsuperscript\{2\}|\\multicolumn.*?\\tabcolsep", "", body)]) == expected


def test_pdf_has_the_same_rows(written):
    pages = pypdf.PdfReader(written / "report.pdf").pages
    printed = " " + " ".join(numbers(page.extract_text().replace("\u2060", "") for page in pages)) + " "
    for element in exhibits(written).values():
        for row in element.find("tbody"):
            assert " ".join(["", *numbers(map(text, row)), ""]) in printed, text(row)


def test_render_gives_the_same_report_without_the_data(simulate, tmp_path):
    results = simulate(shifted=[1], report={"tables": True})
    first = results.write(tmp_path / "first", ["html", "tex"])
    Path(results.origin.data.path).unlink()
    second = Results.read(first[0]).write(tmp_path / "second", ["html", "tex"])
    assert len(first) > 20
    for one, other in zip(first, second, strict=True):
        assert one.read_bytes() == other.read_bytes(), one.name


def test_continuous_items_in_a_small_unit_keep_their_digits(page):
    population = correlated_factors([0.7] * 5, [400] * 2, [0, 0.3], categories=None)
    sample = population.with_thresholds_shifted(1, [1], 0.6).draw(np.random.default_rng(1))

    def digits(unit):
        shown = page(report_on(replace(sample, answers=tuple(unit * answers for answers in sample.answers))))
        cells = [text(cell) for name in ("effects", "differences") for cell in shown.get_element_by_id(name).iter("td")]
        cells += [text(cell) for cell in shown.get_element_by_id("configural-estimates").iter("td")]
        cells += shown.xpath("//section[h2='Verdict']//li//text()")
        return [int(number.replace(".", "")) for number in numbers(cells)]

    assert digits(0.001) == pytest.approx(digits(1), abs=1)


def test_ticks_of_small_rates_are_labelled_with_their_values(study):
    results = study("calibrated")
    rows = [row | {"fpr": 0.012} for row in results.tables["calibration"]]
    spec = results.spec | {"criteria": results.spec["criteria"] | {"alpha": 0.01}}
    (g,) = groupings_of(replace(results, spec=spec, tables=results.tables | {"calibration": rows}))
    labels = [label.text for label in lxml.etree.fromstring(figures.rates(g, Look()).svg).iter("{*}text")]
    assert labels[1:6] == [".000", ".005", ".010", ".015", ".020"]


def test_groupings_that_are_called_alike_each_keep_their_rows(page):
    frame = study_frame().assign(site=lambda rows: np.where(rows["id"] % 3, "North", "South"))
    spec = {
        "groups": [{"column": "group", "name": "origin"}, {"column": "site", "name": "origin"}],
        "scale": {"factors": {"F": ITEMS}},
        "analysis": {"methods": ["ccfa"], "baselines": []},
        "calibration": {"replications": 0},
    }
    shown = page(run(spec, frame, jobs=1))
    people = [(row["Group"], row["n"]) for row in table(shown, "sample")]
    assert people == [("A", "130"), ("B", "110"), ("North", "160"), ("South", "80")]
    assert [text(row) for row in shown.get_element_by_id("fit").find_class("section")] == ["By group", "By site"]


@pytest.mark.parametrize(
    ("hypothesis", "shown"),
    [("loadings", "−.0204"), ("second-order-loadings", "−.0204"), ("factor-intercepts", "−.020")],
)
def test_a_change_in_fit_is_not_rounded_onto_the_cutoff_of_its_step(study, hypothesis, shown):
    results = study("invariant")
    cutoffs = {"loadings": -0.02, "thresholds": -0.01, "intercepts": -0.01, "residuals": -0.01}
    (g,) = groupings_of(
        replace(results, spec=results.spec | {"criteria": results.spec["criteria"] | {"delta_cfi": cutoffs}})
    )
    assert step_columns(g)["delta_cfi"].cell({"hypothesis": hypothesis, "delta_cfi": -0.0204}) == shown
