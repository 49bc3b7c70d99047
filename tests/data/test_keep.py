"""data.keep, data.one_row_per and data.weights."""

import pandas as pd
import pyreadstat
import pytest

from tests.data.samples import assert_holds, notices, prepared, refusal, responses, spec_for, study

FRAME = study()
CHOSEN = FRAME["id"] % 3 > 0


@pytest.mark.parametrize(
    ("cells", "asked"),
    [((1, 2), "1.0"), (("01", "02"), 1), (("Yes ", "no"), "yes"), ((True, False), "yes"), (("yes", "no"), True)],
)
def test_values_match_as_groups_do(cells, asked):
    frame = FRAME.assign(consent=CHOSEN.map({True: cells[0], False: cells[1]}))
    dataset = prepared(frame, data={"keep": {"consent": asked}})
    assert_holds(dataset.groupings[0].responses, FRAME[CHOSEN])
    assert "160 of 240 rows" in notices(dataset, "rows-kept")[0].message
    assert (dataset.source["rows"], dataset.source["reading"]["keep"]) == (240, {"consent": [str(cells[0])]})


def test_value_labels_match(tmp_path):
    labels = {"consent": {1: "No", 2: "Yes"}}
    pyreadstat.write_sav(FRAME.assign(consent=CHOSEN + 1), tmp_path / "data.sav", variable_value_labels=labels)
    assert_holds(responses(tmp_path / "data.sav", data={"keep": {"consent": ["yes"]}}), FRAME[CHOSEN])


def test_every_condition_holds_and_other_rows_have_no_say():
    frame = study([("A", 130), ("B", 110), ("C", 50)]).assign(site=[1, 2] * 145)
    wanted = (frame["site"] == 1) & (frame["group"] != "C")
    spoilt = frame.assign(q1=frame["q1"].where(wanted, -99))
    assert_holds(responses(spoilt, data={"keep": {"site": 1, "group": ["A", "B"]}}), frame[wanted])


def test_what_matches_nothing_is_refused():
    assert "no row has 'C'" in refusal(FRAME, data={"keep": {"group": ["A", "B", "C"]}})
    assert "no column 'wave'" in refusal(FRAME, data={"keep": {"wave": 1}})
    assert "no row in which" in refusal(FRAME, data={"keep": {"group": "B", "id": 1}})


def test_rows_without_an_id_are_nobodys_second():
    frame = FRAME.assign(id=FRAME["id"].where(CHOSEN))
    assert_holds(responses(pd.concat([frame, frame[CHOSEN]]), data={"one_row_per": "id"}), FRAME)


def test_weights_can_be_declined():
    assert spec_for(data={"weights": "None"}).data.weights == "none"
    assert spec_for(data={"weights": "none", "cluster": "school"}).data.design_columns == {"cluster": "school"}
