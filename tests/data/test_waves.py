"""Repeated measures, from wide and long files."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from tests.data.samples import ITEMS, long_study, notices, prepared, refusal, responses, study

LONG = {"column": "wave", "id": "person"}
WIDE = {"waves": {"1": "{item}_t1", "2": "{item}_t2"}}
FULL = long_study()
FRAME = FULL.drop(index=[0, 1, *range(200, 240)])  # two came late, forty left


def wide(frame):
    table = frame.pivot(index=["person", "group"], columns="wave", values=ITEMS)
    return table.set_axis([f"{item}_t{wave}" for item, wave in table.columns], axis=1).reset_index()


def test_wide_and_long_give_the_same_paired_answers():
    expected = [wide(FRAME)[[f"{item}_t{wave}" for item in ITEMS]].to_numpy() for wave in (1, 2)]
    for dataset in (prepared(FRAME.sample(frac=1, random_state=1), time=LONG), prepared(wide(FRAME), time=WIDE)):
        (grouping,) = dataset.groupings
        assert (grouping.name, grouping.responses.groups, grouping.responses.paired) == ("time", ("1", "2"), True)
        np.testing.assert_array_equal(grouping.responses.answers, expected)
        assert [row["n"] for row in grouping.tables["samples"]] == [118, 80]


def test_listwise_keeps_people_with_every_wave():
    assert responses(FRAME, time=LONG, analysis={"missing": "listwise"}).sizes.tolist() == [78, 78]


@pytest.mark.parametrize(
    "waves",
    [
        ("T2", "T10"),
        ("wave-1", "wave-2"),
        ("Day -7", "Day 0", "Day 7"),
        ("0.25 years", "0.5 years"),
        ("pre", "post", "follow-up"),
        ("Baseline", "After"),
        ("2023-11-01", "2024-02-01"),
        ("11.2019", "03.2020"),
    ],
)
def test_waves_are_put_in_time_order(waves):
    dataset = prepared(long_study(waves=waves)[::-1], time=LONG)
    assert dataset.groupings[0].responses.groups == waves and not notices(dataset, "wave-order")


@pytest.mark.parametrize("names", [("pre", "post"), ("6 months", "12 months")])
def test_waves_numbered_by_alphabet_follow_their_names(tmp_path, names):
    labels = {"wave": dict(enumerate(sorted(names), 1))}
    pyreadstat.write_dta(long_study(waves=(2, 1)), tmp_path / "data.dta", variable_value_labels=labels)
    dataset = prepared(tmp_path / "data.dta", time=LONG)
    assert dataset.groupings[0].responses.groups == names and notices(dataset, "wave-order")[0].prominent


def test_waves_without_an_order_follow_their_labels_in_the_spec():
    time = LONG | {"labels": {"s": "Spring", "x": "Summer", "a": "Autumn"}}
    assert responses(long_study(waves="as"), time=time).groups == ("Spring", "Autumn")


def test_unclear_wave_order_is_stated_and_can_be_given():
    frame = long_study(waves=("Spring", "Autumn", "Winter"))
    assert "Spring, Autumn, Winter" in notices(prepared(frame, time=LONG), "wave-order")[0].message
    assert responses(frame, time=LONG | {"order": ["winter", "Spring"]}).groups == ("Winter", "Spring")
    assert "Did you mean 'Winter'" in refusal(frame, time=LONG | {"order": ["Wintr", "Spring"]})


def test_person_twice_is_refused_by_name():
    message = refusal(pd.concat([FULL, FULL[127:128]]), time=LONG)
    assert "rows 128 and 241" in message and "'p007' is in the wave 2 more than once" in message
    assert "'p003'" in refusal(pd.concat([wide(FULL), wide(FULL)[3:4]]), time=WIDE | {"id": "person"})


def test_wave_without_an_items_column_is_refused_by_name():
    assert "no column 'q4_t2' for the item q4 in the wave 2" in refusal(wide(FULL).drop(columns="q4_t2"), time=WIDE)


def test_ids_that_never_recur():
    assert "occurs in two waves" in refusal(FULL.assign(person=range(240)), time=LONG)


def test_rows_without_person_or_wave_are_counted():
    frame = FULL.assign(person=FULL["person"].mask(FULL.index < 3), wave=FULL["wave"].mask(FULL.index > 235))
    first, second = notices(prepared(frame, time=LONG), "rows-without-wave")
    assert "4 rows with no wave" in first.message and "3 rows with no person" in second.message


def test_time_with_groups_is_one_grouping_of_arms_by_waves():
    once = FRAME.assign(group=FRAME["group"].mask((FRAME["wave"] == 2) & (FRAME["person"] > "p001")))
    (long,), (broad,) = (
        prepared(*own, groups={}, time=time).groupings for *own, time in ((once, LONG), (wide(FRAME), WIDE))
    )
    assert long.name == "group × time"
    assert long.responses.groups == ("group A at wave 1", "group A at wave 2", "group B at wave 1", "group B at wave 2")
    assert long.responses.sizes.tolist() == [59, 40, 59, 40]
    np.testing.assert_array_equal(long.responses.answers, broad.responses.answers)


def test_tie_for_the_reference_arm_goes_by_label():
    found = responses(FULL, time=LONG, groups={"labels": {"A": "Young", "B": "Old"}})
    assert found.crossing.arms == ("Old", "Young")


def test_an_arm_without_its_second_wave_is_refused_by_name():
    frame = FULL[(FULL["wave"] == 1) | (FULL["group"] == "A")]
    assert "group B at wave 2 has 0" in refusal(frame, time=LONG, groups={})


def test_a_thin_wave_goes_from_all_arms_and_a_thin_arm_goes_whole():
    frame = long_study(waves=(1, 2, 3)).query("wave < 3 or group == 'A'")
    frame.loc[frame.person < "p010", "group"] = "C"
    dataset = prepared(frame, time=LONG, groups={})
    assert dataset.groupings[0].responses.crossing[1:] == (("A", "B"), ("1", "2"))
    assert "the arm C and the wave 3" in notices(dataset, "group-left-out")[0].message


def test_person_in_two_groups_is_refused():
    assert "'p000' changes group" in refusal(
        FULL.assign(group=FULL["group"].mask(FULL.index == 0, "B")), time=LONG, groups={}
    )


def test_groups_that_are_the_same_people_point_to_time():
    frame = FRAME.assign(group=FRAME["wave"].map({1: "Red", 2: "Blue"}))
    assert "time: {column: group, id: person}" in refusal(frame)
    assert notices(prepared(study([("pre", 50), ("post", 50)])), "groups-like-waves")


def test_numbering_that_restarts_in_each_group_is_no_sign_of_waves():
    frame = study()
    assert not notices(prepared(frame.assign(id=frame.groupby("group").cumcount())), "groups-like-waves")
