"""What fewer than five people wrote reaches nothing that is stored."""

import pandas as pd
import pytest

from mireport.data.disclosure import for_files
from mireport.errors import InputError
from tests.data.samples import ITEMS, long_study, notices, prepared, study

FRAME, SECRET = study(), "night shift on ward 7"
LONG = {"column": "wave", "id": "person"}


def typed(frame, column, text, rows):
    return frame.assign(**{column: frame[column].astype(object).mask(rows, text)})


def stored(dataset):
    return repr([dataset.source, dataset.notices, [(own.notices, own.tables) for own in dataset.groupings]]).lower()


@pytest.mark.parametrize("groups", [{}, {"min_size": 2}, {"include": ["A", "B"]}])
def test_in_the_group_column(groups):
    frame = typed(typed(FRAME, "group", SECRET, FRAME["id"] < 4), "group", SECRET.upper(), FRAME["id"] == 4)
    dataset = prepared(frame, groups=groups)
    assert SECRET not in stored(dataset) and "4 rows" in stored(dataset)
    assert "include" in groups or SECRET in dataset.withheld[0]


def test_five_people_or_a_label_name_a_group():
    assert SECRET in stored(prepared(typed(FRAME, "group", SECRET, FRAME["id"] <= 5)))
    dataset = prepared(typed(FRAME, "group", "C", FRAME["id"] == 1), groups={"labels": {"C": "Diverse"}})
    assert "Diverse (1 row)" in notices(dataset, "group-left-out")[0].message


def test_one_person_in_many_waves_is_one():
    frame = long_study(waves=range(6))
    frame = typed(frame, "group", SECRET, frame["person"] == "p000")
    assert SECRET not in stored(prepared(frame, time=LONG, groups={}))


def test_in_the_wave_column():
    frame = long_study()
    dataset = prepared(typed(frame, "wave", SECRET, frame.index == 0), time=LONG)
    assert SECRET not in stored(dataset) and dataset.groupings[0].responses.groups == ("1", "2")


@pytest.mark.parametrize("kind", ["ordinal", "continuous"])
@pytest.mark.parametrize(("text", "codes"), [(f"4 - {SECRET}", []), (SECRET, [SECRET])])
def test_among_the_answers(kind, text, codes):
    frame = FRAME
    for column in [*ITEMS, "group"] if codes else ITEMS:
        frame = typed(frame, column, text, FRAME["id"] == (2 if column == "group" else 1))
    dataset = prepared(frame, data={"missing_codes": codes}, scale={"type": kind})
    assert SECRET not in stored(dataset) and "5 cells" in stored(dataset)


def test_a_rare_answer_keeps_its_label():
    words = {1: "1 - Calm", 2: "2 - Uneasy", 3: "3 - Tense", 4: "3 - Tense", 5: "3 - Tense"}
    frame = FRAME.assign(**{item: FRAME[item].map(words) for item in ITEMS})
    assert "frantic" in stored(prepared(typed(frame, "q1", "4 - Frantic", FRAME["id"] == 1)))


def test_a_refusal_quotes_cells_on_the_terminal_only():
    people = long_study().replace("p000", SECRET)
    for frame, keys in (
        (typed(FRAME, "q1", SECRET, FRAME["id"] == 1), {}),
        (pd.concat([people, people[:1]]), {"time": LONG}),
        (typed(FRAME, "group", SECRET, FRAME["id"] == 1), {"groups": {"reference": "C"}}),
    ):
        with pytest.raises(InputError) as caught:
            prepared(frame, **keys)
        assert SECRET in str(caught.value) and SECRET not in for_files(caught.value)
