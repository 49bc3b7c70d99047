"""`mireport init DATA` writes a spec that runs as it is, or after the edit that it marks."""

import json
from pathlib import Path

import pandas as pd
import pytest

from mireport.data.prepare import prepare
from mireport.data.starter.write import write_starter
from mireport.errors import InputError
from mireport.spec.load import load_spec
from tests.data.samples import ITEMS, WORDS, assert_holds, in_words, long_study, study

CASES = Path(__file__).parents[1] / "inputs" / "cases"
FRAME = study()


def started(tmp_path, frame):
    frame.to_csv(tmp_path / "data.csv", index=False)
    return write_starter(tmp_path / "data.csv", tmp_path / "specs")[0]


@pytest.mark.parametrize(
    "case",
    [
        "qualtrics-text",
        "qualtrics-utf16-tsv",
        "excel-european-csv",
        "xlsx-title-rows",
        "spss-sav",
        "stata-dta",
        "sas-sas7bdat",
        "r-rds-ordered",
        "redcap-raw",
        "limesurvey-codes",
        "google-forms",
        "undeclared-999",
        "reverse-declared",
        "item-names-odd",
        "markup-in-names",
        "countries-na-no",
    ],
)
def test_exports_run_as_they_are(tmp_path, case):
    spec = load_spec(write_starter(next((CASES / case).glob("data.*")), tmp_path)[0])
    (found,), (clean,) = prepare(spec).groupings, prepare(load_spec(CASES / "clean" / "spec.yaml")).groupings
    assert [row["count"] for row in found.tables["categories"]] == [row["count"] for row in clean.tables["categories"]]


def test_scales_reverse_keys_and_groups_of_real_data(tmp_path):
    spec = load_spec(write_starter(Path(__file__).parents[2] / "specs" / "data" / "bfi.csv", tmp_path)[0])
    assert spec.scale.factors == {stem: [f"{stem}{number}" for number in range(1, 6)] for stem in "ACENO"}
    assert spec.scale.reverse == ["A1", "C4", "C5", "E1", "E2", "O2", "O5"]
    assert spec.groups[0].column == "gender"


def test_the_direction_of_a_balanced_scale_is_left_to_the_user(tmp_path):
    path = started(tmp_path, FRAME.drop(columns="q5").assign(q1=6 - FRAME["q1"], q2=6 - FRAME["q2"]))
    assert "run against the other half" in path.read_text("utf-8")
    with pytest.raises(InputError, match="half of the items"):
        prepare(load_spec(path))


def test_background_questions_with_the_same_stem_are_no_items(tmp_path):
    spec = load_spec(started(tmp_path, FRAME.assign(q6=FRAME["id"] % 40 + 18, q7=FRAME["id"] % 2 + 1)))
    assert spec.items == ITEMS


def test_unknown_words_need_one_marked_edit(tmp_path):
    words = ["Nie", "Selten", "Manchmal", "Oft", "Immer"]
    path = started(tmp_path, in_words(FRAME, words))
    text = path.read_text("utf-8")
    assert "EDIT" in text
    path.write_text(
        text.replace(f"# categories: [{', '.join(sorted(words))}]", f"categories: [{', '.join(words)}]"), "utf-8"
    )
    assert_holds(prepare(load_spec(path)).groupings[0].responses, FRAME)


def test_worded_non_answer_becomes_a_missing_code(tmp_path):
    spec = load_spec(started(tmp_path, in_words(FRAME).fillna("Prefer not to say")))
    assert (spec.data.missing_codes, spec.scale.categories) == (["Prefer not to say"], WORDS)


@pytest.mark.parametrize("words", [["Never", "2", "3", "4", "Always"], ["1", "2", "3", "4", "5+"], ["NONE", *"1234"]])
def test_answers_in_words_among_numbers_are_no_missing_codes(tmp_path, words):
    path = started(tmp_path, in_words(FRAME, words).fillna("UNK"))
    assert load_spec(path).data.missing_codes == ["UNK"] and "EDIT" in path.read_text("utf-8")
    with pytest.raises(InputError, match=r"scale\.categories"):
        prepare(load_spec(path))


def test_code_that_is_also_a_group_is_only_mentioned(tmp_path):
    path = started(tmp_path, study([(label, 30) for label in range(1, 11)]).fillna(9))
    assert load_spec(path).data.missing_codes == [] and "# 9: no answer in some columns" in path.read_text("utf-8")


def test_waves(tmp_path):
    frame = long_study(waves=("pre", "post"))
    time = load_spec(started(tmp_path, frame)).time
    assert (time.column, time.id) == ("wave", "person")
    sides = [rows[ITEMS].add_suffix(f"_{wave}").reset_index(drop=True) for wave, rows in frame.groupby("wave")]
    (tmp_path / "wide").mkdir()
    spec = load_spec(started(tmp_path / "wide", pd.concat(sides, axis=1)))
    assert (list(spec.time.waves.items()), spec.items) == ([("pre", "{item}_pre"), ("post", "{item}_post")], ITEMS)


def test_points_to_the_schema_and_replaces_no_spec(tmp_path):
    path = started(tmp_path, FRAME)
    schema = path.parent / path.read_text("utf-8").splitlines()[0].split("$schema=")[1]
    assert "scale" in json.loads(schema.read_bytes())["properties"]
    with pytest.raises(InputError, match="exists already"):
        started(tmp_path, FRAME)


@pytest.mark.parametrize("name", ["Q{}_Calm", "q{}Calm", "S1_Q{}.Calm", "Q{}_Calm_r"])
def test_number_in_the_middle_of_the_name(tmp_path, name):
    names = [name.format(number) for number in (4, 6, 8, 10, 12)]
    path = started(tmp_path, FRAME.rename(columns=dict(zip(ITEMS, names, strict=True))))
    assert load_spec(path).scale.factors == {"Calm": names} and "EDIT" not in path.read_text("utf-8")


def test_each_item_with_a_word_of_its_own(tmp_path):
    names = ["Q1_Calm", "Q2_Tense", "Q3_Sad", "Q4_Glad", "Q5_Mad"]
    path = started(tmp_path, FRAME.rename(columns=dict(zip(ITEMS, names, strict=True))))
    assert load_spec(path).scale.factors == {"Q": names}


def shuffled(names):
    return {name: FRAME["q1"].sample(frac=1, random_state=seed).to_numpy() for seed, name in enumerate(names)}


@pytest.mark.parametrize(
    "names", [["v1", "v2", "v3", "v4"], ["bg_pets", "bg_cars", "bg_rooms"], ["pets", "cars", "rooms"]]
)
def test_unrelated_columns_are_marked_or_left_out(tmp_path, names):
    assert "EDIT" in started(tmp_path, FRAME.drop(columns=ITEMS).assign(**shuffled(names))).read_text("utf-8")
    (tmp_path / "both").mkdir()
    assert load_spec(started(tmp_path / "both", FRAME.assign(**shuffled(names)))).items == ITEMS


def test_one_unrelated_column_is_named(tmp_path):
    text = started(tmp_path, FRAME.assign(**shuffled(["q6"]))).read_text("utf-8")
    assert "EDIT" in text and "others: q6." in text


@pytest.mark.parametrize("frame", [FRAME, FRAME.drop(columns="id"), in_words(FRAME), FRAME[ITEMS] + 0.123])
def test_no_header(tmp_path, frame):
    frame.to_csv(tmp_path / "data.csv", index=False, header=False, na_rep=".")
    with pytest.raises(InputError, match="no header"):
        write_starter(tmp_path / "data.csv", tmp_path)


def test_items_headed_by_their_numbers(tmp_path):
    assert load_spec(started(tmp_path, FRAME.rename(columns=lambda name: name.removeprefix("q")))).items == [*"12345"]


def test_rare_group_value_is_not_written(tmp_path):
    frame = FRAME.copy()
    frame.loc[0, "group"] = "my own words"
    assert "own words" not in started(tmp_path, frame).read_text("utf-8")


@pytest.mark.parametrize("frame", [FRAME, in_words(FRAME)])
@pytest.mark.parametrize("text", ["I'd rather not say, since ward 7", "only in ward 7"])
def test_rare_text_among_the_answers_is_counted(tmp_path, frame, text):
    frame = frame.astype(object)
    frame.loc[0, ITEMS] = text
    written = started(tmp_path, frame).read_text("utf-8")
    assert "ward" not in written and "EDIT: the items hold 1 text" in written
