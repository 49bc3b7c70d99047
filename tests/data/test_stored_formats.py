"""What workbooks and the files of SPSS, Stata, SAS and R hold besides plain values."""

import zipfile
from datetime import date

import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pyreadstat
import pytest

from mireport.data.reading.read import read_table
from tests.data.samples import assert_holds, notices, prepared, refusal, responses
from tests.data.test_read import FILES, FRAME

SMALL = pd.read_csv(FILES / "small.csv")
WRITERS = {
    "sav": pyreadstat.write_sav,
    "dta": lambda frame, path: pyreadstat.write_dta(frame, path, version=13),
    "xpt": pyreadstat.write_xport,
}


def patched(path, old, new):
    assert len(old) == len(new) and old in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(old, new))
    return path


@pytest.mark.parametrize("error", ["#REF!", "#DIV/0!", "#VALUE!", "#NAME?", "#NUM!"])
def test_error_cell_is_refused_until_declared(tmp_path, error):
    FRAME.to_excel(path := tmp_path / "data.xlsx", index=False, na_rep=error)
    assert b't="e"' in zipfile.ZipFile(path).read("xl/worksheets/sheet1.xml")
    assert f"'{error}' is not a number" in refusal(path)
    assert_holds(responses(path, data={"missing_codes": [error]}), FRAME)


def test_true_among_the_numbers_of_a_workbook_is_not_1(tmp_path):
    frame = FRAME.astype({"q1": object})
    frame.loc[200, "q1"] = True
    frame.to_excel(path := tmp_path / "data.xlsx", index=False)
    assert "row 202: 'True' is not a number" in refusal(path)


@pytest.mark.parametrize("compress", [False, True])
def test_spss_weight_is_found_behind_long_strings_and_labels(tmp_path, compress):
    frame = pd.DataFrame({"essay": ["x" * 600] * 3, "age": 1.0, "town": "Llanfairpwllgwyngyll", "design_weight": 2.0})
    path = tmp_path / "data.sav"
    keys = {"column_labels": ["An essay", "Age", None, "W"], "missing_ranges": {"age": [{"lo": 90, "hi": 99}]}}
    pyreadstat.write_sav(frame, path, compress=compress, **keys)
    assert read_table(path).weight is None
    content = bytearray(path.read_bytes())
    content[76:80] = content[68:72]  # the number of variable records, which is the place of the last
    path.write_bytes(content)
    assert read_table(path, ["age"]).weight == "design_weight"


def test_weight_of_a_portable_file(tmp_path):
    pyreadstat.write_por(FRAME.assign(wt=2.0), path := tmp_path / "data.por")
    assert read_table(path).weight is None
    text = "".join(path.read_text("latin_1").splitlines())
    place = text.index("/7", text.index("48/")) + 1
    text = text[:place] + "62/WT" + text[place:]
    path.write_bytes(
        "".join(text[at : at + 80].ljust(80, "Z") + "\r\n" for at in range(0, len(text), 80)).encode("latin_1")
    )
    assert read_table(path).weight == "WT"


@pytest.mark.parametrize("extension", WRITERS)
@pytest.mark.parametrize(("encoding", "name"), [("cp1251", "Жены"), ("gbk", "女性"), ("mac_roman", "Köln")])
def test_declared_encoding(tmp_path, extension, encoding, name):
    WRITERS[extension](FRAME.replace({"A": "~~~~"}), path := tmp_path / f"data.{extension}")
    patched(path, b"~~~~", name.encode(encoding))
    assert_holds(responses(path, data={"encoding": encoding}), FRAME.replace({"A": name}))
    assert "data.encoding" in notices(prepared(path), "encoding")[0].message


@pytest.mark.parametrize("extension", WRITERS)
def test_odd_byte_in_an_unused_column(tmp_path, extension):
    frame = FRAME.replace({"A": "Männer"})
    WRITERS[extension](frame.assign(id="~~~~"), path := tmp_path / f"data.{extension}")
    dataset = prepared(patched(path, b"~~~~", b"\x81\xe9 x"))
    assert_holds(dataset.groupings[0].responses, frame)
    assert not notices(dataset, "encoding")


@pytest.mark.parametrize("extension", ["sav", "dta"])
def test_impossible_date_matters_only_in_a_used_column(tmp_path, extension):
    days = FRAME["group"].map({"A": date(2024, 3, 4), "B": date(2024, 3, 5)})
    frame = FRAME.assign(id=1e15, group=days)
    formats = {"id": "DATE11" if extension == "sav" else "%td"}
    getattr(pyreadstat, f"write_{extension}")(frame, path := tmp_path / f"data.{extension}", variable_format=formats)
    assert_holds(responses(path), FRAME.assign(group=days.astype(str)))
    assert "column 'id': a date" in refusal(path, groups={"column": "id"})


def test_parquet_with_an_impossible_date_and_an_odd_byte(tmp_path):
    table = pa.Table.from_pandas(FRAME).add_column(0, "day", pa.array([10**9] * len(FRAME), pa.date32()))
    table = table.add_column(0, "note", pa.array([b"caf\xe9"] * len(FRAME)).view(pa.string()))
    pyarrow.parquet.write_table(table, tmp_path / "data.parquet")
    assert_holds(responses(tmp_path / "data.parquet"), FRAME)


def test_encoding_notice_quotes_no_rare_value(tmp_path):
    frame = FRAME.assign(id=FRAME["id"].astype(str) + " Müller")
    frame.loc[0, "group"] = "Zoë's own words"
    frame.to_csv(path := tmp_path / "data.csv", index=False, encoding="cp1252")
    (notice,) = notices(prepared(path), "encoding")
    assert notice.message.isascii()


@pytest.mark.parametrize("name", ["columns.rds", "one.RData"])
@pytest.mark.parametrize(
    ("column", "labels"),
    [
        ("group", ["A", "B"]),
        ("logical", ["False", "True"]),
        ("day", ["2024-03-04", "2024-03-05"]),
        ("moment", ["2024-03-04", "2024-03-04 01:30:00"]),
        ("big", ["1", "2"]),
        ("latin", ["Ä", "B"]),
    ],
)
def test_ordinary_r_columns(name, column, labels):
    expected = SMALL.assign(group=SMALL["group"].map(dict(zip("AB", labels, strict=True))))
    assert_holds(responses(FILES / name, groups={"column": column}), expected)


def test_large_r_integers_stay_distinct():
    (ids,) = read_table(FILES / "columns.rds").named("id")
    assert ids.texts == [str(2**53 + 1 + number) for number in SMALL["id"]]


def test_r_files_that_are_no_one_table():
    assert "several data frames: 'frame' and 'small'" in refusal(FILES / "two.RData")
    for column in ("nested", "wide"):
        assert f"'{column}': it holds a list or a table" in refusal(FILES / "columns.rds", groups={"column": column})
