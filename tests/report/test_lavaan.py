import csv
import re
import shutil
import subprocess
from datetime import date, datetime, time

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest

import mireport
from benchmarks import surveys
from benchmarks.populations import spec_for
from mireport.report.grouping import groupings_of
from mireport.report.lavaan import lavaan_script, r_value
from tests.data.samples import ITEMS, long_study
from tests.data.samples import study as simulated
from tests.data.test_read import FILES, FRAME
from tests.data.test_stored_formats import WRITERS, patched

needs_r = pytest.mark.skipif(not shutil.which("Rscript"), reason="R is not installed")
SAVE = (
    'write.csv(do.call(rbind, lapply(ladders, function(x) data.frame(model = rownames(x), unname(x)))), "ladder.csv")'
)


def assert_r_gives_our_ladder(results, folder, data_file):
    groupings = groupings_of(results)
    (folder / "lavaan.R").write_text(lavaan_script(results, groupings) + SAVE)
    run = subprocess.run(["Rscript", "lavaan.R", data_file], cwd=folder, capture_output=True, text=True)
    if "there is no package called" in run.stderr:
        pytest.skip(run.stderr)
    assert run.returncode == 0, run.stderr
    theirs = list(csv.reader((folder / "ladder.csv").read_text().splitlines()))[1:]
    ours = [(g, fit) for g in groupings for fit in g.rows("fits", **g.fitted)]
    for (g, fit), (_, model, chisq, df, _, cfi, tli, rmsea, srmr, difference, added_df, _) in zip(
        ours, theirs, strict=True
    ):
        assert (model, float(df)) == (fit["model"], fit["df"])
        assert float(chisq) == pytest.approx(fit["chisq"], rel=1e-3, abs=0.02)
        indices = [fit[name] for name in ("cfi", "tli", "rmsea", "srmr")]
        assert list(map(float, (cfi, tli, rmsea, srmr))) == pytest.approx(indices, abs=5e-4)
        if model != "configural":
            step = g.row("tests", factor=None, item=None, model=model, **g.fitted)
            assert float(added_df) == step["df"]
            assert float(difference) == pytest.approx(step["statistic"], rel=1e-3, abs=0.02)


@needs_r
@pytest.mark.parametrize(
    ("name", "method"),
    [
        ("bfi-missing", "ccfa"),
        ("holzinger", "linear"),
        ("bfi-three-categories", "ccfa-wu"),
        ("sai-two-waves", "ccfa"),
        ("pattern-cross-loading", "linear"),
        ("pattern-wording", "ccfa"),
        ("pattern-wording", "ccfa-wu"),
        ("pattern-second-order", "ccfa"),
    ],
)
def test_r_gives_our_ladder(case, tmp_path, name, method):
    spec = case(name, partial="none")
    spec["analysis"] |= {"methods": [method], "baselines": []}
    assert_r_gives_our_ladder(mireport.run(spec), tmp_path, spec["data"]["path"])


@needs_r
def test_r_reads_an_untidy_file(tmp_path):
    """A title line, semicolons, another encoding, worded answers, a merged category and names that are R code."""
    items = ["a", 'b") ; stop("x', "c\\d", "é `e`", "f # g"]
    clean = simulated([("Männer", 300), ("Frauen", 300)]).dropna()[[*ITEMS, "group"]]
    rows = [[*items, "group"], *([*(f"{answer:g}" for answer in row[:-1]), row[-1]] for row in clean.to_numpy())]
    words = {"1": "nie", "2": "selten", "3": "öfter", "4": "oft", "5": "immer"}
    for row in rows[1:]:
        row[0] = "4" if row[0] == "5" and row[-1] == "Frauen" else row[0]
        row[:-1] = [words[answer] for answer in row[:-1]]
    rows[5][1] = "-99"
    path = tmp_path / "untidy.csv"
    with path.open("w", encoding="utf-16", newline="") as file:
        csv.writer(file, delimiter=";").writerows([["Umfrage"], *rows])
    results = mireport.run(
        {
            "data": {"path": str(path), "missing_codes": [-99]},
            "groups": {"column": "group", "reference": "Frauen"},
            "scale": {"factors": {"f ~~ 1": items}, "categories": list(words.values())},
            "analysis": {"methods": ["ccfa"], "baselines": []},
            "calibration": {"replications": 0},
        }
    )
    assert groupings_of(results)[0].merged_items == ["a"]
    assert_r_gives_our_ladder(results, tmp_path, str(path))


def analysed(path, data=None, **keys):
    design = {} if "time" in keys else {"groups": {"column": "group"}}
    return mireport.run(
        {
            "data": {"path": str(path), **(data or {})},
            "scale": {"factors": {"F": ITEMS}},
            "analysis": {"methods": ["linear"], "baselines": []},
            "partial": "none",
            "calibration": {"replications": 0},
        }
        | design
        | keys
    )


def assert_r_agrees(path, folder, **keys):
    assert_r_gives_our_ladder(analysed(path, **keys), folder, str(path))


@needs_r
@pytest.mark.parametrize(
    "groups",
    [
        (True, False),
        (date(2024, 3, 4), datetime(2024, 3, 4, 10, 30)),
        (time(9), time(14, 30)),
        (1 / 3, 100000),
        ("\u00a0A ", "B\u3000"),
    ],
)
def test_r_reads_merged_and_typed_cells(tmp_path, groups):
    FRAME.to_excel(path := tmp_path / "data.xlsx", index=False, startrow=2, startcol=1)
    book = openpyxl.load_workbook(path)
    book.active["C4"], book.active["C134"] = groups
    for cells in ("C4:C133", "C134:C243"):
        book.active.merge_cells(cells)
    book.save(path)
    assert_r_agrees(path, tmp_path)


@needs_r
@pytest.mark.parametrize("column", ["group", "logical", "day", "moment", "big", "latin"])
def test_r_reads_its_own_columns(tmp_path, column):
    assert_r_agrees(FILES / ("one.RData" if column == "group" else "columns.rds"), tmp_path, groups={"column": column})


@needs_r
@pytest.mark.parametrize("extension", WRITERS)
@pytest.mark.parametrize("encoding", ["cp1251", None])
def test_r_reads_old_code_pages(tmp_path, extension, encoding):
    WRITERS[extension](FRAME.replace({"A": "~~~~"}), path := tmp_path / f"data.{extension}")
    assert_r_agrees(patched(path, b"~~~~", "Жены".encode("cp1251")), tmp_path, data={"encoding": encoding})


@needs_r
def test_r_reads_dates_as_waves(tmp_path):
    pyreadstat.write_sav(long_study(waves=(date(2024, 3, 4), date(2025, 3, 4))), path := tmp_path / "data.sav")
    assert_r_agrees(path, tmp_path, time={"column": "wave", "id": "person"})


@needs_r
def test_r_reads_numbers_and_quotation_marks_as_typed(tmp_path):
    frame = FRAME.assign(**{item: (FRAME[item] - 2) * 900 + FRAME["id"] / 4 for item in ITEMS}, note="5@ tall")
    text = frame.to_csv(index=False, sep=";", float_format="{:,.2f}".format).translate(str.maketrans(",.-@", '.,−"'))
    (path := tmp_path / "data.csv").write_text(text, "utf-8")
    assert_r_agrees(path, tmp_path)


@needs_r
@pytest.mark.parametrize("extension", ["csv", "xlsx", "sav"])
def test_r_keeps_the_same_rows(tmp_path, extension):
    frame = FRAME.assign(consent=FRAME["id"] % 7 > 0, wave=FRAME["id"] % 5 / 2, id=FRAME["id"].mask(FRAME["id"] < 9))
    frame, path = pd.concat([frame, frame[30:]]), tmp_path / f"data.{extension}"
    {"csv": pd.DataFrame.to_csv, "xlsx": pd.DataFrame.to_excel, "sav": pyreadstat.write_sav}[extension](frame, path)
    keep = {"consent": [1 if extension == "sav" else "yes"], "wave": [0, 0.5, 1, 2]}
    assert_r_agrees(path, tmp_path, data={"keep": keep, "one_row_per": ["id"]})


@pytest.mark.parametrize("kind", ["csv", "xlsx", "ods", "sav", "rds"])
@pytest.mark.parametrize(
    "key", ["format", "header_row", "sheet", "delimiter", "encoding", "decimal", "merged", "one_row_per"]
)
def test_stored_values_never_become_code(study, monkeypatch, kind, key):
    results, code = study("invariant"), 'x")\nPAYLOAD("'
    reading = results.data["reading"] | {"format": kind, "header_row": 1, key: [code] if key == "merged" else code}
    monkeypatch.setitem(results.data, "reading", reading)
    script = lavaan_script(results, groupings_of(results))
    outside_strings = re.sub(r"""'[^'\n]*'|"(?:[^"\\\n]|\\.)*\"""", "", script)
    assert "payload" not in outside_strings.lower() and "ceq.simple" not in script


def test_rare_group_value_is_not_in_the_script(tmp_path):
    FRAME.assign(group=FRAME["group"].mask(FRAME["id"] < 5, "my own words")).to_csv(path := tmp_path / "data.csv")
    results = analysed(path, groups={"column": "group", "min_size": 10})
    assert "own words" not in lavaan_script(results, groupings_of(results))


def test_no_script_where_lavaan_has_no_such_model(study):
    assert lavaan_script(study("graded"), groupings_of(study("graded"))) is None


def test_r_literals():
    assert r_value('a"b\\c\né😀') == r'"a\"b\\c\U{a}\U{e9}\U{1f600}"'
    assert [r_value(values) for values in ([1, 2, 3], [3.0, 2.0, 1.0], [1, 1, 2], [0.5, 1.5, 2.5], [], ["x"])] == [
        "1:3",
        "3:1",
        "c(1, 1, 2)",
        "c(0.5, 1.5, 2.5)",
        "c()",
        '"x"',
    ]


@needs_r
@pytest.mark.parametrize(("groups_lie", "method"), [("within", "ccfa"), ("within", "linear"), ("waves", "ccfa")])
def test_r_repeats_weights_and_clusters_within_groups(tmp_path, groups_lie, method):
    sample = surveys.Survey(40, groups_lie, people=600).draw(np.random.default_rng(1))
    frame = surveys.as_frame(sample)
    frame.assign(weight=frame["weight"].where(frame["person"] % 20 > 0, 0)).to_csv(tmp_path / "data.csv", index=False)
    data = {"path": str(tmp_path / "data.csv"), "weights": "weight", "cluster": "psu"}
    spec = spec_for(sample, data=data, analysis={"methods": [method], "baselines": []}, partial="none")
    assert_r_gives_our_ladder(mireport.run(spec), tmp_path, "data.csv")
