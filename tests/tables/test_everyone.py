"""Where complete rows are not typical, the reported values are those of the same people with nothing missing."""

import numpy as np
import pandas as pd
import pytest

import mireport
from benchmarks.populations import as_frame, one_factor, spec_for
from tests.tables.stored import the_row

ITEMS = [f"x{item}" for item in range(1, 7)]
LISTWISE = {"methods": ["ccfa", "grm", "linear"], "missing": "listwise"}


def study(people=2000, means=(0, 0.3), **design):
    population = one_factor(np.full(6, 0.75), np.array(means, float), np.ones(len(means)), people, **design)
    sample = population.draw(np.random.default_rng(0))
    spec = spec_for(sample, analysis={"methods": ["ccfa", "grm", "linear"] if design.get("ordinal", True) else None})
    spec["scale"]["cutoff"] = {"Trait": 20 if design.get("ordinal", True) else 1}
    return spec, as_frame(sample)


def high_scorers_skip(frame, group=None):
    high = (frame.x1 > frame.x1.median()) & (frame.index % 5 > 0) & ((frame.group == group) | (group is None))
    return frame.assign(x3=frame.x3.mask(high), x4=frame.x4.mask(high))


def high_scorers_leave(frame, among=True):
    first = frame[(frame.group == "g01") & among].set_index("person")[ITEMS].sum(axis=1)
    return frame[(frame.group == "g01") | ~frame.person.isin(first.index[first > first.quantile(0.65)])]


def assert_same_totals(found, whole):
    assert found.cutoffs.share.tolist() == pytest.approx(whole.cutoffs.share.tolist(), abs=0.02)
    assert found.cutoffs.share_unbiased.tolist() == pytest.approx(whole.cutoffs.share_unbiased.tolist(), abs=0.025)
    assert (found.cutoffs.share_low < whole.cutoffs.share).all()
    assert (found.cutoffs.share_high > whole.cutoffs.share).all()
    for field, within in (("total_n", 0), ("total_mean", 0.25), ("total_sd", 0.2), ("alpha", 0.015)):
        assert found.reliability[field].tolist() == pytest.approx(whole.reliability[field].tolist(), abs=within)
    estimate, truth = (the_row(own, "differences", basis="observed") for own in (found, whole))
    assert estimate["d"] == pytest.approx(truth["d"], abs=0.05)
    assert estimate["low"] < truth["difference"] < estimate["high"]


@pytest.mark.parametrize(
    ("design", "deplete"),
    [({}, high_scorers_skip), ({"ordinal": False}, high_scorers_skip), ({"stability": 0.7}, high_scorers_leave)],
)
def test_totals_and_shares_are_everyones(design, deplete):
    spec, frame = study(**design)
    whole, found = mireport.run(spec, frame), mireport.run(spec, deplete(frame))
    complete = deplete(frame).dropna().query("group == 'g02'")[ITEMS].sum(axis=1)
    assert np.mean(complete >= spec["scale"]["cutoff"]["Trait"]) < whole.cutoffs.share[1] - 0.1
    assert_same_totals(found, whole)
    assert "totals-estimated" in set(found.notices.code) - set(whole.notices.code)


def test_skip_logic_on_answers_with_a_floor_makes_no_false_positives():
    spec, frame = study()
    frame[ITEMS] = (frame[ITEMS] - 3).clip(lower=0)
    spec["scale"]["cutoff"] = {"Trait": 4}
    skipped = frame.copy()
    skipped.loc[frame.x1 + frame.x2 == 0, ITEMS[2:]] = np.nan
    found, whole = mireport.run(spec, skipped), mireport.run(spec, frame)
    assert found.cutoffs.share.tolist() == pytest.approx(whole.cutoffs.share.tolist(), abs=0.02)


def test_estimated_totals_follow_the_weights_and_a_turned_item_but_not_the_order_of_rows():
    spec, frame = study()
    spec["data"] = {"weights": "w", "cluster": "school"}
    frame = frame.assign(w=np.where(frame.x2 > 3, 3, 1), school=frame.person % 50, x6=6 - frame.x6)
    found = mireport.run(spec, high_scorers_skip(frame))
    assert_same_totals(found, mireport.run(spec, frame))
    pd.testing.assert_frame_equal(mireport.run(spec, high_scorers_skip(frame)[::-1]).cutoffs, found.cutoffs, atol=1e-4)


def test_listwise_deletion_of_high_scorers_moves_no_conclusion():
    spec, frame = study()
    whole, found = (
        mireport.run(spec, frame),
        mireport.run(spec | {"analysis": LISTWISE}, high_scorers_skip(frame, "g02")),
    )
    assert the_row(found, "differences", basis="scalar")["d"] < whole.conclusions.d[0] - 0.2
    assert found.conclusions.d[0] == pytest.approx(whole.conclusions.d[0], abs=0.03)
    assert_same_totals(found, whole)
    assert the_row(found, "notices", code="listwise-selective")["prominent"]


def test_listwise_deletion_hides_no_dropout_in_a_trial(tmp_path):
    spec, frame = study(means=(0, 0), stability=0.5)
    frame["arm"] = np.where(frame.person % 2, "Treated", "Control")
    spec |= {"groups": {"column": "arm", "reference": "Control"}}
    depleted = high_scorers_leave(frame, frame.arm == "Treated")
    available, found = mireport.run(spec, depleted), mireport.run(spec | {"analysis": LISTWISE}, depleted)
    assert found.samples.n.tolist() == [1000, 1000, *available.samples.n[[3, 3]]]
    assert found.tables["dropout"] == available.tables["dropout"] and found.dropout.related.all()
    change, expected = (the_row(own, "conclusions", grouping="change (arm)") for own in (found, available))
    assert change["d"] == pytest.approx(expected["d"]) and change["low"] < 0 < change["high"]
    found.write(tmp_path, formats=["html"])
    assert "kept for the conclusions" in (tmp_path / "report.html").read_text("utf-8")


def test_listwise_deletion_of_typical_people_is_as_asked():
    spec, frame = study(500)
    frame["x3"] = frame.x3.mask(frame.index % 5 == 0)
    found, complete = mireport.run(spec | {"analysis": LISTWISE}, frame), mireport.run(spec, frame.dropna())
    for table in ("conclusions", "cutoffs", "reliability"):
        assert found.tables[table] == complete.tables[table]
