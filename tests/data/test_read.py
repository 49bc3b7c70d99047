"""Every format and layout gives exactly the answers that were written."""

import hashlib
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest

from mireport.data.reading.read import read_table
from mireport.spec import limits
from tests.data.samples import ITEMS, WORDS, assert_holds, in_words, notices, prepared, refusal, responses, study

FILES = Path(__file__).parent / "files"
FRAME = study()
TEXT = FRAME.to_csv(index=False, float_format="%g", lineterminator="\n")
HEADER, *ROWS = TEXT.splitlines()


def saved(tmp_path, text, encoding="utf-8"):
    path = tmp_path / "data.csv"
    path.write_bytes(text.encode(encoding))
    return path


def lines(*rows):
    return "\n".join(rows) + "\n"


LAYOUTS = {
    "semicolons and decimal commas": FRAME.to_csv(index=False, sep=";", decimal=",", float_format="%.2f"),
    "three decimals after a comma": FRAME.to_csv(index=False, sep=";", decimal=",", float_format="%.3f"),
    "commas in a semicolon header": FRAME.assign(**{"a, b, c, d, e, f, g, h, i": 1}).to_csv(index=False, sep=";"),
    "tabs": TEXT.replace(",", "\t"),
    "bars": TEXT.replace(",", "|"),
    "spaces after commas": TEXT.replace(",", ", "),
    "aligned with spaces": FRAME.to_string(index=False),
    "row names without a heading": FRAME.to_csv(sep=" ", na_rep="NA", index_label=False),
    "old Mac line ends": TEXT.replace("\n", "\r"),
    "separator hint": "sep=,\n" + TEXT,
    "title with a stray quote": lines('The 5" study, wave 1', "", "Exported today") + TEXT,
    "empty rows": lines(HEADER, "", *ROWS[:9], ",,,,,,", *ROWS[9:], ""),
    "trailing delimiters": lines(HEADER, *(row + "," for row in ROWS)),
    "two files joined": lines(HEADER, *ROWS[:50], HEADER, *ROWS[50:]),
    "two files joined, each with its mark": lines(HEADER, *ROWS[:50], "\ufeff" + HEADER, *ROWS[50:]),
    "line breaks in a comment": FRAME.assign(comment="One, two\nand three").to_csv(index=False),
    "totals": lines(HEADER, *ROWS, ",Total,712,698,3.21,705,701"),
    "one row of questions": lines(HEADER, "Number,Your group,Calm?,Tense?,Sad?,Glad?,Mad?", *ROWS),
    "names in capitals": lines(HEADER.upper(), *ROWS),
    "full-width digits": lines(HEADER, *(row.replace("3", "３") for row in ROWS)),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_text_layouts(tmp_path, layout):
    assert_holds(responses(saved(tmp_path, LAYOUTS[layout])), FRAME)


def test_skipped_rows_are_counted_and_questions_become_wording(tmp_path):
    dataset = prepared(saved(tmp_path, lines("Title", HEADER, "No,Group,Calm?,Tense?,Sad?,Glad?,Mad?", "", *ROWS)))
    said = " ".join(notice.message for notice in notices(dataset, "layout"))
    assert all(part in said for part in ("1 row above the header", "1 empty row", "1 row under the header"))
    assert dataset.groupings[0].tables["items"][0]["wording"] == "Calm?"
    assert (dataset.source["reading"]["header_row"], dataset.source["reading"]["skipped_rows"]) == (2, 1)


def test_first_row_of_worded_answers_is_not_taken_for_questions(tmp_path):
    frame = FRAME.drop(columns="id")
    frame.loc[0, ITEMS] = [1, 2, 3, 4, 5]
    assert_holds(responses(saved(tmp_path, in_words(frame).to_csv(index=False)), scale={"categories": WORDS}), frame)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (lines(HEADER, *ROWS[:3], "4,A,B,1,2,3,4,5", *ROWS[4:]), ["line 5", "8 cells", "has 7"]),
        (lines(HEADER, *ROWS[:3], '"4,A,1,2,3,4,5', *ROWS[4:]), ["line 5", "quotation mark"]),
        (lines(HEADER, *ROWS[:3], '"4,A,1,2,3,4,5', *ROWS[4:9], '10",A,1,2,3,4,5', *ROWS[10:]), ["lines 5 to 11"]),
        (lines(HEADER, *ROWS[:50], "id,group,q2,q1,q3,q4,q5", *ROWS[50:]), ["row 52", "'q2' in the place of 'q1'"]),
        (lines(HEADER), ["no rows"]),
        (lines(*ROWS), ["no header"]),
        (" \n\n", ["empty"]),
        (TEXT.replace(",", "~"), ["data.delimiter"]),
    ],
)
def test_broken_text_is_refused(tmp_path, text, words):
    message = refusal(saved(tmp_path, text))
    assert all(word in message for word in words), message


def test_short_row_is_named(tmp_path):
    (notice,) = notices(prepared(saved(tmp_path, lines(HEADER, *ROWS, "241,A,3,4"))), "ragged-rows")
    assert "line 242" in notice.message and notice.prominent


def test_row_names_are_on_page_one_as_a_last_column_without_a_heading_looks_the_same(tmp_path):
    (notice,) = notices(prepared(saved(tmp_path, LAYOUTS["row names without a heading"])), "layout")
    assert "last column" in notice.message and notice.prominent


def test_declared_delimiter_and_encoding(tmp_path):
    frame = FRAME.replace({"A": "España", "B": "México"})
    path = saved(tmp_path, frame.to_csv(index=False, sep="~"), "cp1252")
    assert_holds(responses(path, data={"delimiter": "~", "encoding": "Windows-1252"}), frame)
    guessed = prepared(saved(tmp_path, frame.to_csv(index=False), "cp1252"))
    assert "data.encoding" in notices(guessed, "encoding")[0].message
    assert "data.encoding" in refusal(path, data={"delimiter": "~", "encoding": "utf-8"})


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("names", [("España", "São Paulo"), ("Männlich", "Weiblich"), ("Tromsø", "£20k–£30k")])
def test_accents_survive(tmp_path, names, encoding):
    frame = FRAME.replace(dict(zip("AB", names, strict=True)))
    assert_holds(responses(saved(tmp_path, "# Export\n" + frame.to_csv(index=False), encoding)), frame)


@pytest.mark.parametrize("comment", ["😀😀 ✅", "¯\\_(ツ)_/¯", "charset=windows-1252 é"])
def test_utf8_is_never_taken_for_a_code_page(tmp_path, comment):
    path = saved(tmp_path, FRAME.assign(comment=comment).to_csv(index=False))
    assert prepared(path).source["reading"]["encoding"] == "utf_8"


def test_another_code_page_must_be_named(tmp_path):
    items = [f"вопрос{number}" for number in range(1, 6)]
    path = saved(tmp_path, FRAME.set_axis(["id", "пол", *items], axis=1).to_csv(index=False), "cp1251")
    keys = {"groups": {"column": "пол"}, "scale": {"factors": {"F": items}}}
    assert "set data.encoding" in refusal(path, **keys)
    assert_holds(responses(path, data={"encoding": "cp1251"}, **keys), FRAME)


def test_thousands_or_decimals_must_be_settled(tmp_path):
    frame = FRAME.assign(**{item: FRAME[item] * 300 + FRAME["id"] for item in ITEMS})
    path = saved(tmp_path, frame.to_csv(index=False, float_format="{:,.0f}".format))
    assert "data.decimal" in refusal(path)
    assert_holds(responses(path, data={"decimal": "."}), frame)


@pytest.mark.parametrize("data", [{}, {"decimal": ","}])
def test_no_decimal_mark_applies_to_the_numbers_of_a_workbook(tmp_path, data):
    frame = FRAME.assign(**{item: FRAME[item] * 100 + FRAME["id"] % 2 * FRAME["id"] / 8 for item in ITEMS})
    frame.to_excel(tmp_path / "data.xlsx", na_rep="NA")
    assert_holds(responses(tmp_path / "data.xlsx", data=data), frame)
    typed = frame.astype({"q1": object})
    frame.loc[0, "q1"], typed.loc[0, "q1"] = 250.5, "250,5"
    typed.to_excel(tmp_path / "data.xlsx")
    assert_holds(responses(tmp_path / "data.xlsx", data=data), frame)


WRITERS = {
    "sav": pyreadstat.write_sav,
    "zsav": lambda frame, path: pyreadstat.write_sav(frame, path, compress=True),
    "por": pyreadstat.write_por,
    "dta": pyreadstat.write_dta,
    "xpt": pyreadstat.write_xport,
    "parquet": lambda frame, path: frame.set_index("group").to_parquet(path),
    "xlsx": lambda frame, path: frame.to_excel(path, startrow=3, startcol=2),
}


@pytest.mark.parametrize("extension", WRITERS)
def test_formats(tmp_path, extension):
    path = tmp_path / f"data.{extension}"
    WRITERS[extension](FRAME, path)
    dataset = prepared(path)
    assert_holds(dataset.groupings[0].responses, FRAME)
    assert dataset.source["sha256"] == hashlib.sha256(path.read_bytes()).hexdigest()
    assert (dataset.source["file"], dataset.source["rows"]) == (path.name, len(FRAME))


@pytest.mark.parametrize("name", ["small.xls", "small.ods", "labelled.rds"])
def test_files_from_other_programs(name):
    assert_holds(responses(FILES / name), pd.read_csv(FILES / "small.csv"))


def test_haven_labels_are_used():
    tables = prepared(FILES / "labelled.rds").groupings[0].tables
    assert (tables["items"][0]["wording"], tables["categories"][0]["label"]) == ("I worry", "Never")


@pytest.mark.parametrize("extension", [*WRITERS, "rds", "sas7bdat", "ods", "xls", "rdata", "zip"])
def test_file_in_another_format_than_its_name_says(tmp_path, extension):
    path = saved(tmp_path, TEXT).rename(tmp_path / f"data.{extension}")
    assert path.name in refusal(path)


def test_spss_missing_ranges_and_missing_groups(tmp_path):
    frame = FRAME.fillna(97).assign(group=FRAME["group"].map({"A": 1.0, "B": 2.0}))
    frame.loc[:24, "group"] = 9
    pyreadstat.write_sav(
        frame,
        tmp_path / "data.sav",
        variable_value_labels={"group": {1: "A", 2: "B", 9: "Refused"}},
        missing_ranges={"group": [9], **{item: [{"lo": 90, "hi": 99}] for item in ITEMS}},
    )
    assert_holds(responses(tmp_path / "data.sav"), FRAME[25:])


def test_labelled_non_answer_is_refused_until_declared(tmp_path):
    labels = {item: {**dict(enumerate(WORDS, 1)), 6: "Don't know"} for item in ITEMS}
    pyreadstat.write_sav(FRAME.fillna(6), tmp_path / "data.sav", variable_value_labels=labels)
    assert "'6' (Don't know)" in refusal(tmp_path / "data.sav")
    for code in (6, "don’t know"):
        assert_holds(responses(tmp_path / "data.sav", data={"missing_codes": [code]}), FRAME)


def test_sheet_choice(tmp_path):
    path, other = tmp_path / "data.xlsx", study(seed=2)
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"note": ["Read me"]}).to_excel(book, sheet_name="Notes")
        FRAME.to_excel(book, sheet_name="Spring")
    assert_holds(responses(path), FRAME)
    with pd.ExcelWriter(path, mode="a") as book:
        other.to_excel(book, sheet_name="Autumn")
    assert "'Spring' and 'Autumn'" in refusal(path)
    assert_holds(responses(path, data={"sheet": "autumn"}), other)
    assert_holds(responses(path, data={"sheet": 2}), FRAME)
    assert "Did you mean 'Spring'" in refusal(path, data={"sheet": "Sprnig"})


def test_group_in_merged_cells(tmp_path):
    FRAME.to_excel(tmp_path / "data.xlsx", index=False)
    book = openpyxl.load_workbook(tmp_path / "data.xlsx")
    for cells in ("B2:B131", "B132:B241"):
        book.active.merge_cells(cells)
    book.save(tmp_path / "data.xlsx")
    assert_holds(responses(tmp_path / "data.xlsx"), FRAME)


@pytest.mark.parametrize("dtype", ["Int64", "float32", "string", "category", "object", "double[pyarrow]"])
def test_frames_of_any_type_are_read_and_left_alone(dtype):
    frame = FRAME.astype(dict.fromkeys(ITEMS, dtype))
    before = frame.copy()
    assert_holds(responses(frame), FRAME)
    pd.testing.assert_frame_equal(frame, before)


def test_frame_checksum_follows_the_answers():
    changed = FRAME.assign(q1=np.roll(FRAME["q1"], 1))
    first, same, other = (prepared(frame).source["sha256"] for frame in (FRAME, FRAME.copy(), changed))
    assert first == same != other


def test_too_many_rows(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "ROWS", 100)
    assert "more than 100 rows" in refusal(saved(tmp_path, TEXT))
    assert "more than 100 rows" in refusal(FRAME)


def test_columns_of_people_and_occasions_are_read_wherever_they_stand(tmp_path):
    others = [f"x{number}" for number in range(30)]
    frame = FRAME.assign(**dict.fromkeys([*others[:15], "couple", "survey_year", *others[15:]], 1))
    names = [column.name for column in read_table(saved(tmp_path, frame.to_csv()), ["group", *ITEMS]).columns]
    assert {"id", "couple", "survey_year"} <= set(names) and "x20" not in names
