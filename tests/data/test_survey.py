"""data.weights, data.cluster and data.strata, as they are read."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from mireport.data.reading.stored import read_frame
from mireport.data.starter.guess import guess
from mireport.sample.people import variance_df
from tests.data.samples import assert_holds, long_study, notices, prepared, refusal, responses, study

FRAME = study().pipe(lambda rows: rows.assign(w=1 + rows["id"] % 7 / 4, psu=rows["id"] % 3 + 7, zone=rows["id"] % 5))
DESIGN = {"weights": "w", "cluster": "psu", "strata": "zone"}
LONG = long_study().pipe(lambda rows: rows.assign(w=1.0 + rows.index % 120 % 4, psu=rows.index % 120 // 10))
TIME = {"column": "wave", "id": "person"}


def with_cell(column, value, frame=FRAME, row=4):
    return frame.assign(**{column: frame[column].astype(object).mask(frame.index == row, value)})


def test_each_row_keeps_its_weight_and_a_number_in_two_strata_is_two_clusters():
    found = responses(FRAME, data=DESIGN | {"missing_codes": [7, 9]})
    first = FRAME[FRAME["group"] == "A"]
    np.testing.assert_allclose(found.people[0].weights, first["w"] / first["w"].mean())
    assert found.designs[0].cluster.tolist() == (first["zone"] * 3 + first["psu"] - 7).tolist()
    assert variance_df(found.people) == 10


@pytest.mark.parametrize(
    ("column", "value", "words"),
    [
        ("w", -1.5, "'-1.5' is negative"),
        ("w", "heavy", "'heavy' is not a number"),
        ("w", np.inf, "is not a number"),
        ("w", None, "weight is missing"),
        ("w", 999, "weight is missing"),
        ("psu", "NA", "cluster is missing"),
        ("psu", 999, "cluster is missing"),
        ("zone", None, "stratum is missing"),
    ],
)
def test_a_bad_cell_is_refused_with_its_column_and_line(tmp_path, column, value, words):
    with_cell(column, value).to_csv(tmp_path / "data.csv", index=False)
    message = refusal(tmp_path / "data.csv", data=DESIGN | {"missing_codes": [999]})
    assert f"column '{column}', line 6" in message and words in message


def test_rows_that_are_not_analysed_need_no_design():
    frame = with_cell("psu", None, with_cell("w", "n/a", with_cell("group", None)))
    assert_holds(responses(frame, data=DESIGN), FRAME.drop(4))


def test_weights_with_a_decimal_comma(tmp_path):
    FRAME.to_csv(tmp_path / "data.csv", index=False, sep=";", decimal=",")
    found = responses(tmp_path / "data.csv", data=DESIGN)
    assert found.fingerprint == responses(FRAME, data=DESIGN).fingerprint


def test_designs_without_a_variance_are_refused():
    assert "column 'psu', rows 1, 2" in (message := refusal(FRAME.assign(psu=1), data={"cluster": "psu"}))
    assert "single cluster" in message
    assert "all of B lies in a single cluster" in refusal(FRAME, data={"cluster": "group"})
    assert "every stratum has a single cluster" in refusal(FRAME, data={"cluster": "psu", "strata": "psu"})
    assert "every weight is 0" in refusal(FRAME.assign(w=0), data=DESIGN)


def test_rows_of_weight_zero_are_counted_and_have_no_say():
    zero = FRAME["id"] % 10 == 0
    dataset = prepared(FRAME.assign(w=FRAME["w"] * ~zero, q1=FRAME["q1"].mask(zero, -99)), data=DESIGN)
    assert_holds(dataset.groupings[0].responses, FRAME[~zero])
    assert "24 rows with a weight of 0" in notices(dataset, "rows-zero-weight")[0].message


def test_rows_left_out_keep_their_clusters_in_the_design():
    dataset = prepared(FRAME, data=DESIGN | {"keep": {"psu": [7]}})
    assert np.bincount(dataset.groupings[0].responses.designs[0].stratum_of_cluster).tolist() == [3] * 5
    assert not notices(dataset, "stratum-one-cluster")


def test_notices_of_lone_clusters_and_extreme_weights():
    assert not any(notices(prepared(FRAME, data=DESIGN), code) for code in ("stratum-one-cluster", "extreme-weights"))
    lone = prepared(FRAME.assign(psu=FRAME["psu"].mask(FRAME["zone"] == 0, 7)), data=DESIGN)
    assert "In 1 of the 5 strata" in notices(lone, "stratum-one-cluster")[0].message
    assert notices(lone, "few-clusters")
    (extreme,) = notices(prepared(with_cell("w", 60), data=DESIGN), "extreme-weights")
    assert extreme.prominent and "in A (" in extreme.message and "B (" not in extreme.message


def test_a_person_has_one_weight_in_all_waves():
    whole = responses(LONG, time=TIME, data={"weights": "w", "cluster": "psu"})
    once = LONG.assign(w=LONG["w"].where(LONG["wave"] == 2))
    assert responses(once, time=TIME, data={"weights": "w", "cluster": "psu"}).fingerprint == whole.fingerprint
    assert "rows 5 and 125" in refusal(with_cell("w", 9.0, LONG), time=TIME, data={"weights": "w"})
    assert "not the same cluster" in refusal(with_cell("psu", 9, LONG), time=TIME, data={"cluster": "psu"})


@pytest.mark.parametrize("row", [0, 119])
def test_a_person_whose_id_is_a_missing_code_stays_in_their_stratum(row):
    frame = LONG.assign(person=np.where(LONG.index % 120 == row, 999, LONG.index % 120))
    plain, coded = (responses(frame, time=TIME, data={"strata": "psu", "missing_codes": own}) for own in ([], [999]))
    assert coded.designs[0].stratum.tolist() == plain.designs[0].stratum.tolist()
    assert np.bincount(coded.designs[0].stratum_of_cluster).tolist() == [10] * 12


def test_repeated_ids_are_accepted_inside_a_declared_cluster():
    twice = pd.concat([FRAME, FRAME], ignore_index=True)
    assert "`cluster`" in refusal(twice)
    assert responses(twice, data={"cluster": "id"}).sizes.tolist() == [260, 220]
    assert responses(twice.assign(home=twice["id"] // 2), data={"cluster": "home"}).sizes.tolist() == [260, 220]
    assert "same id comes more than once" in refusal(twice.assign(room=twice.index // 20), data={"cluster": "room"})


def test_init_proposes_the_design_but_no_body_weight(tmp_path, mireport):
    frame = FRAME.rename(columns={"zone": "stratum"}).assign(weight_kg=60 + FRAME["id"] / 7)
    found = guess(read_frame(frame, list(frame)))
    names = {key: [column.name for column in columns] for key, columns in found.design.items()}
    assert names == {"weights": ["w"], "cluster": ["psu"], "strata": ["stratum"]}
    pyreadstat.write_sav(frame, tmp_path / "data.sav")
    mireport(f"init {tmp_path / 'data.sav'} --out {tmp_path}")
    text = (tmp_path / "data.yaml").read_text()
    assert "# EDIT: psu looks like" in text and "  # strata: stratum\n" in text
