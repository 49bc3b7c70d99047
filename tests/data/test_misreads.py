"""Coding mistakes that would pass for findings, and the sound data that look like them."""

import re

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from ruamel.yaml import YAML

from tests.data.samples import (
    ITEMS,
    WORDS,
    assert_holds,
    likert,
    long_study,
    notices,
    prepared,
    refusal,
    responses,
    study,
)

FRAME = study([("A", 200), ("B", 180)])
IN_B = FRAME["group"] == "B"
PANEL = long_study(200)
LONG = {"column": "wave", "id": "person"}
WIDE = {"waves": {"T1": "{item}_1", "T2": "{item}_2"}}


def recoded(frame, rows, change, items=ITEMS):
    return frame.assign(**{item: frame[item].mask(rows, change(frame[item])) for item in items})


def line(message, key):
    """The spec line that a refusal gives."""
    return YAML(typ="safe").load(re.search(f"`({key}: .*?)`", message)[1])


def wide(frame):
    table = frame.pivot(index="person", columns="wave", values=ITEMS)
    return table.set_axis([f"{item}_{wave}" for item, wave in table.columns], axis=1)


@pytest.mark.parametrize("reverse", [[], ["q1", "q2"]])
@pytest.mark.parametrize(
    "change",
    [lambda x: x - 1, lambda x: x + 1, lambda x: x - 3, lambda x: x.clip(upper=4), lambda x: np.round(1.5 * x - 0.5)],
)
def test_a_group_on_another_range_is_refused(change, reverse):
    assert "range from" in refusal(recoded(FRAME, IN_B, change), scale={"reverse": reverse})


def test_other_ranges_of_an_item_a_wave_or_one_group_among_many():
    assert "codes of q3" in refusal(recoded(FRAME, IN_B, lambda x: x - 1, ["q3"]))
    assert "from 0 to 4 in 2" in refusal(recoded(PANEL, PANEL["wave"] == 2, lambda x: x - 1), time=LONG)
    many = study([(label, 80) for label in "ABCDEFGH"])
    assert "from 0 to 4 in E" in refusal(recoded(many, many["group"] == "E", lambda x: x - 1))


def test_listed_categories_vouch_for_the_codes():
    frame = recoded(FRAME, IN_B, lambda x: x - 1)
    assert_holds(responses(frame, scale={"categories": [0, 1, 2, 3, 4, 5]}), frame)


@pytest.mark.parametrize("seed", range(30))
def test_a_group_that_is_truly_much_higher_is_analysed(seed):
    rng = np.random.default_rng(seed)
    size, gap = rng.choice([60, 300]), rng.uniform(1.5, 3)
    trait = np.r_[rng.normal(-gap / 2, 1, size), rng.normal(gap / 2, rng.uniform(0.6, 1.2), size)]
    assert len(responses(likert(trait, rng).assign(group=np.repeat(["A", "B"], size))).groups) == 2


def test_flipped_labels_are_refused_and_the_line_recodes_them(tmp_path):
    frame, path = wide(recoded(PANEL, PANEL["wave"] == 2, lambda x: 6 - x)), tmp_path / "data.sav"
    labels = {name: dict(enumerate(WORDS if name.endswith("1") else WORDS[::-1], 1)) for name in frame}
    pyreadstat.write_sav(frame, path, variable_value_labels=labels)
    mended = responses(path, time=WIDE, scale=line(refusal(path, time=WIDE), "categories"))
    np.testing.assert_array_equal(mended.answers, responses(wide(PANEL), time=WIDE).answers)
    assert "ran the other way" in refusal(frame, time=WIDE)


def test_labels_that_move_are_refused_and_other_words_are_noted(tmp_path):
    frame, path = wide(PANEL), tmp_path / "data.sav"

    def save(later):
        labels = {name: dict(enumerate(later if name == "q2_2" else WORDS, 1)) for name in frame}
        pyreadstat.write_sav(frame, path, variable_value_labels=labels)
        return path

    assert "'Often' is 4 in one and 3" in refusal(save(["Never", "Rarely", "Often", "Mostly", "Always"]), time=WIDE)
    dataset = prepared(save(["Never", "Seldom", "Sometimes", "Often", "Always"]), time=WIDE)
    assert "q2" in notices(dataset, "labels-differ")[0].message


@pytest.mark.parametrize("again", [FRAME, FRAME[::20], FRAME[IN_B]])
def test_duplicated_rows_are_refused_and_the_line_removes_them(again):
    frame = pd.concat([FRAME, again]).rename(columns={"id": "kennung"})
    assert_holds(responses(frame, data=line(refusal(frame), "one_row_per")), FRAME)
    assert responses(frame, data={"independent": True}).sizes.sum() == len(frame)


def test_duplicates_whose_ids_restart_in_each_group():
    frame = pd.concat([FRAME.assign(id=FRAME.groupby("group").cumcount())] * 2)
    assert_holds(responses(frame, data=line(refusal(frame), "one_row_per")), FRAME)


@pytest.mark.parametrize(("first", "again"), [("p007", "P007"), ("p007", " p007"), ("007", "7"), ("7", "7.0")])
def test_the_line_removes_a_person_whose_id_was_typed_in_two_ways(first, again):
    once = PANEL.replace("p007", first)
    twice = pd.concat([once, once[7:8].assign(person=again)])
    mended = responses(twice, time=LONG, data=line(refusal(twice, time=LONG), "one_row_per"))
    np.testing.assert_array_equal(mended.answers, responses(once, time=LONG).answers)


def test_duplicates_without_an_id():
    assert "3 times over" in refusal(pd.concat([FRAME.drop(columns="id")] * 3))


@pytest.mark.parametrize("dropped", [[], ["id"]])
def test_stacked_imputations(dropped):
    sets = [FRAME.fillna(dict.fromkeys(ITEMS, number or np.nan)).assign(**{".imp": number}) for number in range(4)]
    frame = pd.concat(sets).drop(columns=dropped)
    assert_holds(responses(frame, data=line(refusal(frame), "keep")), FRAME)


@pytest.mark.parametrize("names", [{}, {"person": "folio", "wave": "ronda"}])
def test_a_panel_compared_by_group(names):
    frame = PANEL.rename(columns=names)
    message = refusal(frame)
    assert_holds(responses(frame, data=line(message, "keep")), PANEL[PANEL["wave"] == 1])
    assert responses(frame, groups={}, **line(message, "time")).paired


def test_couples_as_groups():
    frame = PANEL.assign(group=PANEL["wave"].map({1: "wife", 2: "husband"}), couple=PANEL["person"])
    frame = frame.drop(columns=["wave", "person"])
    assert responses(frame, **line(refusal(frame), "time")).sizes.tolist() == [200, 200]


def test_a_duplicated_wide_file():
    frame = pd.concat([wide(PANEL)] * 2)
    assert responses(frame, time=WIDE, data=line(refusal(frame, time=WIDE), "one_row_per")).sizes.tolist() == [200, 200]


@pytest.mark.parametrize("name", ["household", "school_id", "hogar"])
@pytest.mark.parametrize("largest", [4, 30])
def test_clusters_of_different_people_pass(name, largest):
    rng = np.random.default_rng(largest)
    cluster = np.repeat(np.arange(200), rng.integers(1, largest + 1, 200))
    frame = likert(0.6 * rng.normal(size=200)[cluster] + 0.8 * rng.normal(size=len(cluster)), rng)
    frame = frame.assign(**{name: cluster}, member=frame.groupby(cluster).cumcount())
    for group in (rng.integers(2, size=len(frame)), cluster % 2):
        assert responses(frame.assign(group=group)).sizes.sum() == len(frame)


def test_totals_sorted_files_and_recurring_patterns_pass():
    frame = study([("A", 2000), ("B", 2000)]).assign(total=lambda own: own[ITEMS].sum(axis=1))
    frame = frame.sort_values(["group", "total"]).assign(id=lambda own: own.groupby("group").cumcount())
    assert responses(frame).sizes.sum() == 4000
    three = FRAME.assign(t_score=(FRAME[ITEMS[:3]] @ [3, 7, 11]))
    assert responses(three, scale={"factors": {"F": ITEMS[:3]}}).sizes.sum() == len(FRAME)
    short = frame.assign(**{item: frame[item].clip(3, 4) for item in ITEMS})
    assert responses(short, scale={"factors": {"F": ITEMS[:3]}}).sizes.sum() > 3990


@pytest.mark.parametrize(
    "copy",
    [
        FRAME["q2"],
        6 - FRAME["q2"],
        FRAME["q2"].mask(FRAME["id"] % 100 == 0, 3),
        FRAME["q2"].mask(FRAME["id"] % 3 == 0),
        FRAME["q4"].mask(IN_B, FRAME["q2"]),
    ],
)
def test_a_copied_column_costs_that_item_only(copy):
    dataset = prepared(FRAME.assign(q4=copy))
    (notice,) = notices(dataset, "item-copied")
    assert dataset.groupings[0].responses.scale.items == ("q1", "q2", "q3", "q5")
    assert notice.prominent and "q2" in notice.message and notice.item == "q4"


def test_the_copy_is_the_one_that_is_no_anchor_or_does_not_belong():
    assert "q2" not in responses(FRAME.assign(q4=FRAME["q2"]), anchors=["q4"]).scale.items
    others = ["r1", "r2", "r3", "r4"]
    frame = FRAME.join(likert(np.random.default_rng(9).normal(size=len(FRAME)), np.random.default_rng(8), others))
    found = responses(frame.assign(q1=frame["r1"]), scale={"factors": {"F": ITEMS, "G": others}})
    assert found.scale.items == (*ITEMS[1:], *others)


def test_a_column_copied_from_an_earlier_wave():
    frame = wide(PANEL)
    assert responses(frame.assign(q5_2=frame["q5_1"]), time=WIDE).scale.items == tuple(ITEMS[:4])


@pytest.mark.parametrize("labels", [{"18-20": "Young"}, {"<20": "Young", 21: "Old"}, {"young": "Y", "old": "O"}])
def test_labels_meant_as_bands(labels):
    assert "breaks" in refusal(FRAME.assign(group=18 + FRAME["id"] % 4), groups={"labels": labels})
