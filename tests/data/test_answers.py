"""Coding the answers, and refusing what only looks like one."""

import re

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from ruamel.yaml import YAML

from mireport.data.coding.strays import find_strays
from tests.data.samples import ITEMS, WORDS, assert_holds, in_words, notices, prepared, refusal, responses, study

FRAME = study()


def with_cell(value, frame=FRAME, item="q2", row=7):
    frame = frame.astype({item: object})
    frame.loc[row, item] = value
    return frame


@pytest.mark.parametrize("form", ["{} - {}", "{}={}", "{}. {}", "({}) {}", "{} {}", "{1} ({0})", "{} ({})"])
def test_number_and_words(form):
    assert_holds(responses(in_words(FRAME, [form.format(*pair) for pair in enumerate(WORDS, 1)])), FRAME)


def test_words_at_the_ends_only():
    assert_holds(responses(in_words(FRAME, ["1 - Never", "2", "3", "4", "5 - Always"])), FRAME)


@pytest.mark.parametrize(
    "words",
    [
        ["1 time a year", "2 times a month", "3 times a month", "1 time a week", "4 times a week"],
        ["1 Day", "3 Days", "1 Week", "2 Weeks", "1 Month"],
        ["0", "1-2", "3-5", "6-9", "10+"],
    ],
)
def test_numbers_that_are_no_codes_need_categories(words):
    assert "scale.categories" in refusal(in_words(FRAME, words))
    assert_holds(responses(in_words(FRAME, words), scale={"categories": words}), FRAME)


def test_categories_match_loosely_and_keep_none_as_an_answer():
    frame = in_words(FRAME, ["None", " mild", "MODERATE", "Severe ", "Very  severe"])
    assert_holds(responses(frame, scale={"categories": ["None", "Mild", "Moderate", "Severe", "Very severe"]}), FRAME)


def test_answer_outside_categories_is_refused_with_its_row():
    message = refusal(with_cell("Somtimes", in_words(FRAME)), scale={"categories": WORDS})
    assert "column 'q2', row 8" in message and "correct it to 'Sometimes'" in message


def test_unknown_order_is_suggested_not_assumed():
    assert "perhaps [Never, Rarely, Sometimes, Often, Always]" in refusal(in_words(FRAME))


def test_a_suggested_order_can_be_pasted_though_its_answers_hold_commas():
    words = [f"Yes, on {days} days" for days in range(2, 7)]
    suggested = re.search(r"perhaps (\[.*\])", refusal(in_words(FRAME, words)))[1]
    assert YAML(typ="safe").load(suggested) == words


def test_categories_order_numeric_codes():
    assert_holds(responses(in_words(FRAME, [1, 11, 2, 3, 4]), scale={"categories": [1, 11, 2, 3, 4]}), FRAME)


def test_stored_orders():
    def factors(levels, ordered):
        return in_words(FRAME).astype(dict.fromkeys(ITEMS, pd.CategoricalDtype(levels, ordered)))

    assert_holds(responses(factors(WORDS, True)), FRAME)
    assert_holds(responses(factors(WORDS, False)), FRAME)
    assert notices(prepared(factors(WORDS, False)), "stored-order")[0].prominent
    assert "scale.categories" in refusal(factors(sorted(WORDS), False))


@pytest.mark.parametrize("words", [WORDS, ["Nie", "Selten", "Manchmal", "Oft", "Immer"]])
def test_answers_coded_by_the_alphabet_are_questioned(tmp_path, words):
    levels, path = sorted(words), tmp_path / "data.sav"
    coded = in_words(FRAME, [levels.index(word) + 1 for word in words])
    pyreadstat.write_sav(coded, path, variable_value_labels={item: dict(enumerate(levels, 1)) for item in ITEMS})
    for source in (path, in_words(FRAME, words).astype(dict.fromkeys(ITEMS, pd.CategoricalDtype(levels, True)))):
        (notice,) = notices(prepared(source), "stored-order")
        assert " < ".join(levels) in notice.message and notice.prominent
        dataset = prepared(source, scale={"categories": words})
        assert_holds(dataset.groupings[0].responses, FRAME)
        assert not notices(dataset, "stored-order")


def test_answers_whose_meaning_follows_the_alphabet_are_not_questioned():
    words = ["1 - Mild", "1 - Mild", "2 - Moderate", "3 - Severe", "4 - Very severe"]
    assert not notices(prepared(in_words(FRAME, words)), "stored-order")


def test_answer_listed_in_two_sets_is_refused():
    assert "'never' is listed twice" in refusal(in_words(FRAME), scale={"categories": [*WORDS, "never", "Once"]})


@pytest.mark.parametrize("code", ["0, 99", "0,99", "-9 0", "97-99", "-9 to -1"])
def test_missing_codes_run_together_are_questioned(code):
    (notice,) = notices(prepared(FRAME.fillna(0), data={"missing_codes": code}), "doubtful-code")
    assert code in notice.message and notice.prominent
    assert not notices(prepared(with_cell(code), data={"missing_codes": code}), "doubtful-code")


def test_level_dropped_from_one_item_does_not_shift_it():
    expected = FRAME.assign(q1=FRAME["q1"].clip(lower=2))
    frame = in_words(expected).astype(dict.fromkeys(ITEMS, pd.CategoricalDtype(WORDS, True)))
    assert_holds(responses(frame.assign(q1=frame["q1"].cat.remove_unused_categories())), expected)


@pytest.mark.parametrize("words", [[False] * 2 + [True] * 3, ["no"] * 2 + ["Yes"] * 3])
def test_no_and_yes(words):
    assert_holds(responses(in_words(FRAME, words)), in_words(FRAME, [0, 0, 1, 1, 1]))


def test_gaps_close_before_reversal_on_the_scales_range():
    frame = FRAME.assign(q2=FRAME["q2"].clip(lower=2))
    written = in_words(frame.assign(q2=6 - frame["q2"]), [1, 2, 4, 5, 7])
    dataset = prepared(written, scale={"reverse": ["q2"]})
    assert_holds(dataset.groupings[0].responses, frame)
    assert notices(dataset, "code-gaps")[0].prominent and not notices(dataset, "item-turned")


@pytest.mark.parametrize("value", [-99, -1, 8, 9, 11, 55, 999, 3.4, "x", "3, 4", np.inf])
def test_one_bad_cell_is_refused_with_its_place(value):
    message = refusal(with_cell(value))
    assert "column 'q2', row 8" in message and "data.missing_codes" in message
    assert_holds(responses(with_cell(value), data={"missing_codes": [value]}), with_cell(np.nan))


@pytest.mark.parametrize(
    ("answers", "strays"),
    [
        (range(1, 8), [9]),
        (range(1, 6), [7, 8, 9]),
        (range(1, 6), [-9, 9]),
        (range(1, 6), [-99, 999]),
        ([0, 1], [9]),
        ([1, 2], [97, 98, 99]),
        (range(11), [77, 88]),
        (range(101), [-9, 999]),
        (range(61), [99]),
        (np.linspace(-3, 3, 50), [-99]),
        (range(1, 10), []),
        (range(101), []),
        (range(-3, 4), []),
        ([-2, -1, 1, 2], []),
        ([-1, 1], []),
        ([1, 3, 5, 7, 9], []),
        ([0, 25, 50, 75, 100], []),
        ([0, 33, 67, 100], []),
        ([*range(15), 18, 25, 40], []),
    ],
)
def test_strays(answers, strays):
    values = np.array(sorted([*answers, *strays]), float)
    assert find_strays(values, np.where(np.isin(values, strays), 4, 30)).tolist() == strays


def test_code_that_fills_most_of_the_cells_is_still_the_stray():
    assert find_strays(np.array([-99.0, 1, 2, 3, 4, 5]), np.array([900, 20, 20, 20, 20, 20])).tolist() == [-99]


@pytest.mark.parametrize("kind", ["ordinal", "continuous"])
def test_code_next_to_the_answers_is_questioned(kind):
    (notice,) = notices(prepared(with_cell(-1, in_words(FRAME, range(5))), scale={"type": kind}), "doubtful-code")
    assert notice.item == "q2" and notice.prominent


def test_a_minus_one_that_is_doubtful_for_two_reasons_is_named_once():
    frame = in_words(FRAME, range(5)).assign(q2=FRAME["q2"].clip(upper=4).mask(FRAME["id"] < 5, -1))
    (notice,) = notices(prepared(frame), "doubtful-code")
    assert notice.message.startswith("q2 has the value -1, which")


def test_rows_left_out_have_no_say_in_the_coding():
    tiny = pd.DataFrame([{"group": "Test", **dict.fromkeys(ITEMS, 999)}])
    assert_holds(responses(pd.concat([FRAME, tiny])), FRAME)


def test_continuous_items_keep_their_values():
    frame = FRAME.assign(**{item: FRAME[item] * 10 + FRAME["id"] % 7 / 4 for item in ITEMS})
    dataset = prepared(frame.assign(q1=frame["q1"].fillna(-99)), data={"missing_codes": -99})
    (grouping,) = dataset.groupings
    assert not grouping.responses.scale.ordinal
    assert_holds(grouping.responses, frame)
    assert sum(row["count"] for row in grouping.tables["categories"]) == frame[ITEMS].count().sum()
    reading = dataset.source["reading"]["groupings"][0]["items"]["q1"]
    assert reading == [{"column": "q1", "missing_codes": ["-99"], "reverse_from": None}]
    assert "limit of 30" in refusal(frame, scale={"type": "ordinal"})
    assert not responses(FRAME, scale={"type": "continuous"}).scale.ordinal


def test_reading_repeats_the_coding_from_the_raw_file(tmp_path):
    frame = in_words(FRAME).fillna("skip").replace({"A": "1.0", "B": "2"})
    frame.to_csv(tmp_path / "data.csv", index=False, sep=";")
    keys = {"data": {"missing_codes": "skip"}, "scale": {"categories": WORDS, "reverse": "q3"}}
    dataset = prepared(tmp_path / "data.csv", groups={"labels": {1: "Old", 2: "Young"}}, **keys)
    (reading,), found = dataset.source["reading"]["groupings"], dataset.groupings[0].responses
    raw = pd.read_csv(tmp_path / "data.csv", sep=dataset.source["reading"]["delimiter"], dtype=str)
    for group, answers in zip(found.groups, found.answers, strict=True):
        rows = raw[raw[reading["group_column"]].map(reading["groups"]) == group]
        coded = [rows[how["column"]].map(how["answers"]) for (how,) in reading["items"].values()]
        np.testing.assert_array_equal(np.column_stack(coded), answers)
