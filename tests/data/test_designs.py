"""Bands, crossed columns, and waves whose columns have unrelated names."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from mireport.data.starter.write import write_starter
from mireport.errors import InputError
from mireport.spec.load import load_spec
from tests.data.samples import ITEMS, likert, long_study, notices, prepared, refusal, responses, spec_for, study

AGE = {"column": "age", "breaks": [40, 60]}


def survey():
    rng = np.random.default_rng(2)
    return study((("A", 260), ("B", 220))).assign(age=rng.integers(18, 80, 480), sex=rng.integers(1, 3, 480))


def sizes(found):
    return dict(zip(found.groups, found.sizes.tolist(), strict=True))


def test_a_break_begins_its_band():
    frame = survey()
    assert {40, 60} <= set(frame.age)
    assert sizes(responses(frame, groups=AGE)) == {
        "under 40": (frame.age < 40).sum(),
        "40 to under 60": frame.age.between(40, 59).sum(),
        "60 or over": (frame.age >= 60).sum(),
    }


def test_bands_are_renamed_joined_and_chosen_like_any_group():
    frame = survey()
    labels = {"under 40": "Younger", "40 to under 60": "Older", "60 or over": "Older"}
    found = responses(frame, groups=AGE | {"labels": labels, "reference": "Younger"})
    assert list(sizes(found).items()) == [("Younger", (frame.age < 40).sum()), ("Older", (frame.age >= 40).sum())]
    assert "'under 40'" in refusal(frame, groups=AGE | {"labels": {"18-39": "Younger"}})


def test_numbers_stored_as_text_are_banded_with_their_decimal_mark():
    frame = survey()
    as_text = frame.assign(age=[f"{age},5" for age in frame.age])
    assert sizes(responses(as_text, groups=AGE)) == sizes(responses(frame, groups=AGE))


@pytest.mark.parametrize("code", [999, -99, -1])
def test_a_missing_code_falls_in_no_band(code):
    frame = survey()
    frame.loc[:9, "age"] = code
    assert f"missing_codes: [{code}]" in refusal(frame, groups=AGE)
    assert responses(frame, groups=AGE, data={"missing_codes": [code]}).sizes.sum() == 470


def test_a_column_of_bands_without_any_value_is_refused():
    assert "under 40 (0), 40 to under 60 (0) and 60 or over (0)" in refusal(survey().assign(age=np.nan), groups=AGE)


def test_an_empty_band_is_left_out_by_name():
    (notice,) = notices(prepared(survey(), groups=AGE | {"breaks": [40, 90]}), "group-left-out")
    assert "90 or over (0 rows)" in notice.message


@pytest.mark.parametrize(
    ("groups", "words"),
    [
        ({"column": "age", "breaks": [60, 40]}, "must rise, each once: [40, 60]"),
        ({"column": "age", "breaks": [40, 40]}, "must rise"),
        ({"column": "group", "breaks": [40]}, "'group' holds text"),
        ({"column": ["sex", "age"], "breaks": [40]}, "which column"),
        ({"column": ["sex", "group"], "labels": {1: "Men"}}, "which column"),
        ({"column": ["sex", "age"], "breaks": {"agee": [40]}}, "Did you mean 'age'"),
        ({"column": ["sex", "sex"]}, "used twice"),
        ({"column": ["id", "age"]}, "combinations|no groups"),
        ({"column": "age", "labels": {"18-39": "Young", "40-59": "Middle", "60+": "Old"}}, "breaks: [40, 60]"),
    ],
)
def test_mistakes_are_named(groups, words):
    assert any(part in refusal(survey(), groups=groups) for part in words.split("|"))


def test_a_word_among_the_numbers_is_located():
    frame = survey().astype({"age": object})
    frame.loc[3, "age"] = "forty"
    assert "row 4: 'forty' cannot be put in a band" in refusal(frame, groups=AGE)


def test_crossed_columns_give_each_combination():
    frame = survey()
    groups = {"column": ["sex", "age"], "labels": {"sex": {1: "Men", 2: "Women"}}, "breaks": {"age": [50]}}
    (grouping,) = prepared(frame, groups=groups | {"reference": "women x under 50"}).groupings
    assert (grouping.name, grouping.responses.groups[0]) == ("sex × age", "Women × under 50")
    old_men = grouping.responses.answers[grouping.responses.groups.index("Men × 50 or over")]
    np.testing.assert_array_equal(old_men, frame.loc[(frame.sex == 1) & (frame.age >= 50), ITEMS])


def test_an_empty_combination_is_left_out_by_name_and_a_rare_value_is_not():
    frame = survey().query("not (group == 'B' and sex == 2)").reset_index(drop=True)
    frame.loc[0, "group"] = "my own words"
    dataset = prepared(frame, groups={"column": ["group", "sex"]})
    said = " ".join(notice.message for notice in notices(dataset, "group-left-out"))
    assert "B × 2 (0 rows)" in said
    assert "my own words" not in said + repr(dataset.source)
    assert sorted(dataset.groupings[0].responses.groups) == ["A × 1", "A × 2", "B × 1"]


def test_a_column_may_serve_alone_and_crossed():
    spec = load_spec({"groups": [{"column": "sex"}, {"column": ["sex", "group"]}], "scale": {"factors": {"F": ITEMS}}})
    assert [asked.grouping for asked in spec.groups] == ["sex", "sex × group"]


def test_the_grouping_is_called_by_its_name_or_its_label(tmp_path):
    pyreadstat.write_sav(survey(), tmp_path / "data.sav", column_labels={"sex": "Gender", "age": "How old are you?"})

    def called(**groups):
        return prepared(tmp_path / "data.sav", groups=groups).source["reading"]["groupings"][0]["called"]

    assert [called(column="sex"), called(column="sex", name="sex at birth"), called(**AGE)] == [
        "Gender",
        "sex at birth",
        "age",
    ]


def test_waves_may_list_columns_with_unrelated_names():
    long, later = long_study(), ["z9", "a1", "m4", "k2", "b7"]
    first, second = (long.loc[long.wave == wave, ITEMS].reset_index(drop=True) for wave in (1, 2))
    wide = pd.concat([first, second.set_axis(later, axis=1)], axis=1)
    found = responses(wide, time={"waves": {"Then": "{item}", "Now": later}})
    np.testing.assert_array_equal(found.answers, [first, second])
    for columns, words in ((later[:4], "4 columns for 5 items"), (ITEMS[::-1], "another item's place")):
        with pytest.raises(InputError, match=words):
            spec_for(time={"waves": {"Then": "{item}_1", "Now": columns}})


def test_init_proposes_bands_that_work(tmp_path):
    survey().drop(columns=["group", "sex"]).to_csv(tmp_path / "data.csv", index=False)
    spec = load_spec(write_starter(tmp_path / "data.csv", tmp_path)[0])
    assert (spec.groups[0].column, spec.groups[0].breaks) == ("age", [40, 60])


def test_init_takes_couples_for_pairs(tmp_path):
    frame = long_study(waves=("wife", "husband")).rename(columns={"person": "couple", "wave": "role"})
    frame.to_csv(tmp_path / "data.csv", index=False)
    spec = load_spec(write_starter(tmp_path / "data.csv", tmp_path)[0])
    assert (spec.pairs.column, spec.pairs.id, spec.time) == ("role", "couple", None)


def test_items_of_booklets_are_judged_by_those_asked_with_them():
    rng, items = np.random.default_rng(1), [f"i{number}" for number in range(60)]
    frame = likert(0.45 * rng.normal(size=1200), rng, items).assign(i0=rng.integers(1, 6, 1200))
    booklet = np.arange(1200) // 2 % 20  # each has two blocks of three items, and shares one with the next
    asked = (np.arange(60) // 3 - booklet[:, None]) % 20 < 2
    frame = frame.where(asked).assign(group=["A", "B"] * 600)
    dataset = prepared(frame, scale={"factors": {"F": items}})
    unrelated = [notice.item for notice in notices(dataset, "item-unrelated")]
    assert "i0" in unrelated
    assert len(unrelated) < 20
