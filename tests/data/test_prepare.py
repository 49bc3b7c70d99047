"""Groups, what is left out, and the notices about hard data."""

import numpy as np
import pandas as pd
import pytest

from mireport.data.describe import shape
from mireport.data.prepare import prepare
from mireport.spec import limits
from mireport.spec.load import load_spec
from tests.data.samples import ITEMS, assert_holds, in_words, notices, prepared, refusal, responses, study

FRAME = study()
IN_B = FRAME["group"] == "B"


def test_reference_is_the_largest_then_first_by_label_and_the_rest_follow_their_codes():
    frame = study([(10, 40), (2, 30), (9, 40), (1, 25)])
    assert responses(frame).groups == ("9", "1", "2", "10")
    labels = {1: "Low", 2: "Middle", 9: "High", 10: "High"}
    for reference in ("middle", 2):
        assert responses(frame, groups={"labels": labels, "reference": reference}).groups == ("Middle", "Low", "High")


def test_include_and_reference_mistakes_come_together():
    frame = study([("North", 40), ("South", 40), ("East", 40)])
    dataset = prepared(frame, groups={"include": ["south", "East"]})
    assert dataset.groupings[0].responses.groups == ("East", "South")
    assert "40 rows of North" in notices(dataset, "groups-not-included")[0].message
    message = refusal(frame, groups={"include": ["Suoth", "East"], "reference": "North"})
    assert "Did you mean 'South'" in message and "not in `include`" in message


def test_small_reference_is_refused_not_replaced():
    assert "reference group C has 5" in refusal(study([("A", 40), ("B", 40), ("C", 5)]), groups={"reference": "C"})


@pytest.mark.parametrize(
    ("others", "keys", "is_group"),
    [
        (("NO", "DK"), {}, True),
        (("NO", "DK"), {"data": {"missing_codes": ["NA"]}}, False),
        (("Europe", "Asia"), {}, False),
        (("Europe", "Asia"), {"groups": {"labels": {"NA": "NA"}}}, True),
    ],
)
def test_na_as_a_group(others, keys, is_group):
    assert ("NA" in responses(study([(label, 40) for label in (*others, "NA")]), **keys).groups) == is_group


@pytest.mark.parametrize("label", [-99, 9, "Prefer not to say"])
def test_group_that_may_be_a_missing_code(label):
    (notice,) = notices(prepared(study([(1, 40), (2, 40), (label, 30)])), "doubtful-group")
    assert notice.group == str(label) and notice.prominent


def test_missing_code_that_takes_a_group_is_on_page_one():
    dataset = prepared(study([(label, 25) for label in range(7, 11)]), data={"missing_codes": [9]})
    (notice,) = notices(dataset, "group-missing-code")
    assert (
        dataset.groupings[0].responses.groups == ("7", "8", "10") and "25 rows" in notice.message and notice.prominent
    )


def test_too_many_groups(monkeypatch):
    monkeypatch.setattr(limits, "GROUPS", 3)
    assert "4 groups, and the limit is 3" in refusal(study([(label, 20) for label in "ABCD"]))


def test_each_grouping_has_its_own_rows():
    frame = FRAME.assign(site=np.where(FRAME["id"] <= 30, None, FRAME["id"] % 2))
    spec = load_spec({"groups": [{"column": "group"}, {"column": "site"}], "scale": {"factors": {"F": ITEMS}}})
    first, second = prepare(spec, frame).groupings
    assert (first.name, first.responses.sizes.sum(), second.name, second.responses.sizes.sum()) == (
        "group",
        240,
        "site",
        210,
    )
    assert {notice.grouping for notice in second.notices} == {"site"}


def test_listwise_counts_what_it_drops():
    (grouping,) = prepared(FRAME, analysis={"missing": "listwise"}).groupings
    assert_holds(grouping.responses, FRAME.dropna())
    assert sum(row["rows_dropped"] for row in grouping.tables["samples"]) == len(FRAME) - len(FRAME.dropna())


@pytest.mark.parametrize(
    ("column", "code"),
    [
        (FRAME["q1"].mask(IN_B), "item-not-asked"),
        (FRAME["q1"].mask(IN_B, 1), "item-constant"),
        (FRAME["q1"].clip(1, 2).mask(IN_B, FRAME["q1"].clip(4, 5)), "item-constant"),
    ],
)
def test_unusable_item_is_left_out_before_listwise_deletion(column, code):
    frame, pairs = FRAME.assign(q1=column), [["q1", "q2"], ["q5", "q3"]]
    dataset = prepared(frame, analysis={"missing": "listwise"}, scale={"residual_covariances": pairs})
    found = dataset.groupings[0].responses
    assert (found.scale.items, found.scale.covariances) == (tuple(ITEMS[1:]), ((1, 3),))
    assert found.sizes.sum() == len(FRAME.dropna(subset=ITEMS[1:]))
    (notice,) = notices(dataset, code)
    assert notice.item == "q1" and "B" in notice.message and notice.prominent
    assert "left with 2 items" in refusal(frame, scale={"factors": {"F": ITEMS[:3]}})


def test_merges_are_described_and_left_to_the_models():
    frame = FRAME.assign(q3=FRAME["q3"].mask(IN_B, FRAME["q3"].clip(upper=4)))
    dataset = prepared(frame)
    assert_holds(dataset.groupings[0].responses, frame)
    (notice,) = notices(dataset, "categories-merged")
    assert (notice.item, notice.group) == ("q3", "B") and "4 and 5" in notice.message
    rows = [row for row in dataset.groupings[0].tables["categories"] if (row["item"], row["group"]) == ("q3", "B")]
    assert [row["category"] for row in rows] == [0, 1, 2, 3, 3]
    assert [row["count"] for row in rows] == [(frame["q3"][IN_B] == value).sum() for value in range(1, 6)]


@pytest.mark.parametrize("flipped", [["q1"], ["q2", "q5"]])
def test_the_minority_is_turned(flipped):
    dataset = prepared(FRAME.assign(**{item: 6 - FRAME[item] for item in flipped}))
    assert dataset.groupings[0].responses.scale.turned == {ITEMS.index(item) for item in flipped}
    assert [notice.item for notice in notices(dataset, "item-turned")] == flipped


def test_a_tie_is_refused_until_the_keys_are_given():
    frame, four = FRAME.assign(q1=6 - FRAME["q1"], q2=6 - FRAME["q2"]), {"factors": {"F": ITEMS[:4]}}
    assert "(q1 and q2) run against the rest (q3 and q4)" in refusal(frame, scale=four)
    keyed = responses(frame, scale=four | {"reverse": ["q1", "q2"]})
    assert keyed.fingerprint == responses(FRAME, scale=four).fingerprint


def test_a_group_difference_does_not_turn_an_item():
    frame = FRAME.assign(
        **{item: FRAME[item] + FRAME["id"] % 9 / 9 + IN_B * (-4 if item == "q1" else 4) for item in ITEMS}
    )
    assert not responses(frame).scale.turned


@pytest.mark.parametrize(
    ("frame", "code"),
    [
        (FRAME.assign(q1=study(seed=5)["q1"]), "item-unrelated"),
        (FRAME.assign(q1=FRAME["q2"]), "item-copied"),
        (
            FRAME.assign(q1=FRAME["q1"].mask(FRAME["id"] % 2 == 0), q2=FRAME["q2"].mask(FRAME["id"] % 2 == 1)),
            "few-pairs",
        ),
        (FRAME.assign(q1=FRAME["q1"].clip(upper=4).mask(FRAME["id"].isin([1, 200]), 5)), "thin-category"),
        (FRAME.assign(q1=FRAME["q1"].clip(2, 3)), "binary-items"),
    ],
)
def test_hard_data_gets_a_notice_that_names_the_item(frame, code):
    assert "q1" in notices(prepared(frame), code)[0].message


def test_ordinary_data_gets_no_notice():
    dataset = prepared(study([("A", 300), ("B", 300)]))
    assert dataset.notices == dataset.groupings[0].notices == ()


def test_more_residual_covariances_than_a_factor_can_bear():
    assert "identified" in refusal(FRAME, scale={"factors": {"F": ITEMS[:3]}, "residual_covariances": [["q1", "q2"]]})


@pytest.mark.parametrize(
    ("percent", "expected", "mirrored"),
    [
        ([5, 21, 48, 21, 5], "symmetric", "symmetric"),
        ([20, 32, 32, 13.5, 2.5], "floor", "ceiling"),
        ([50, 20, 10, 10, 10], "l-shaped", "l-shaped"),
    ],
)
def test_koziol_and_bovaird_shapes_are_recognised_in_samples_of_their_size(percent, expected, mirrored):
    values, shares = np.arange(5.0), np.array(percent) / 100
    assert (shape(values, shares), shape(values, shares[::-1])) == (expected, mirrored)
    assert {shape(values, counts / 400) for counts in np.random.default_rng(1).multinomial(400, shares, 200)} == {
        expected
    }


def test_item_statistics():
    row = prepared(in_words(FRAME, [1, 1, 2, 3, 4])).groupings[0].tables["items"][0]
    answers = FRAME["q1"].dropna().clip(lower=2)
    centred = answers - answers.mean()
    assert row["skewness"] == pytest.approx((centred**3).mean() / (centred**2).mean() ** 1.5)
    assert (row["floor"], row["ceiling"], row["categories"]) == ((answers == 2).mean(), (answers == 5).mean(), 4)


def test_order_of_rows_and_columns_changes_nothing():
    frame = pd.concat([study([("b", 40), ("B", 40), ("a", 80), ("c", 80), ("d", 3)]), FRAME[:5].assign(group=None)])
    first, second = (
        prepared(data).groupings[0] for data in (frame, frame.sample(frac=1, random_state=1).iloc[:, ::-1])
    )
    assert (first.tables, first.notices) == (second.tables, second.notices)
