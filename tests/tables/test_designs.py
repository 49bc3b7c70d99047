"""Trials, pairs and unasked items, from a data frame to the page."""

import re
from functools import cache

import lxml.html
import numpy as np
import pandas as pd
import pytest

import mireport
from benchmarks.designs import CHANGES, ITEMS, LOADINGS, Trial
from mireport.battery.fits import Fits
from mireport.calibration.design import own_rows
from mireport.data.prepare import prepare
from mireport.errors import InputError
from mireport.planning import choose_plan
from mireport.spec.load import load_spec
from tests.report.test_lavaan import assert_r_gives_our_ladder, needs_r
from tests.report.test_wording import assert_clean
from tests.stored.files import content, saved
from tests.tables.stored import REFERENCE, case_spec, the_row

TRUTH = CHANGES[1] - CHANGES[0]
ARMS = {"groups": {"column": "arm", "reference": "Control"}}
WAVES = {"time": {"column": "wave", "id": "person", "order": ["Pre", "Post"]}}
ROLES = {"pairs": {"column": "wave", "id": "person", "labels": {"Pre": "parent", "Post": "child"}}}


def spec_of(*designs, methods=("ccfa", "linear"), **keys):
    spec = {"scale": {"factors": {"F": list(ITEMS)}}, "calibration": {"replications": 0}}
    spec["analysis"] = {"methods": list(methods), "baselines": ["anchored"]}
    return spec | {key: value for design in designs for key, value in design.items()} | keys


def trial_frame(**settings):
    cells = Trial(**settings).draw(np.random.default_rng(1)).answers
    names = [(arm, wave) for arm in ("Control", "Treated") for wave in ("Pre", "Post")]
    frames = [
        pd.DataFrame(own, columns=ITEMS).assign(arm=arm, wave=wave, person=[f"{arm}{at}" for at in range(len(own))])
        for (arm, wave), own in zip(names, cells, strict=True)
    ]
    return pd.concat(frames, ignore_index=True).dropna()


@cache
def trial(**settings):
    return mireport.run(spec_of(ARMS, WAVES), trial_frame(**settings))


def booklets(lacking, people=400, shifted=None):
    """Group g lies 0.3 g higher and lacks the items `lacking[g]`. `shifted` is a group and an item."""
    rng, frames = np.random.default_rng(1), []
    for group, absent in enumerate(lacking):
        latent = rng.normal(0.3 * group, 1, (people, 1)) * LOADINGS
        latent += rng.standard_normal(latent.shape) * np.sqrt(1 - LOADINGS**2)
        if shifted and shifted[0] == group:
            latent[:, shifted[1]] += 0.6
        answers = np.digitize(latent, [-0.9, 0, 0.9]).astype(float)
        answers[:, absent] = np.nan
        frames.append(pd.DataFrame(answers, columns=ITEMS).assign(arm="ABCD"[group]))
    return pd.concat(frames, ignore_index=True)


GROUPS = {"groups": {"column": "arm", "reference": "A"}}


def text_of(results, folder):
    results.write(folder, ["html"])
    assert mireport.Results.read(folder / "results.json") == results.shareable()
    page = lxml.html.parse(folder / "report.html").getroot()
    assert_clean(page)
    for part in (*page.find_class("references"), *page.iter("pre")):
        part.drop_tree()
    return " ".join(page.find("body").text_content().split())


def flagged(results):
    return [row["item"] for row in results.tables["verdicts"] if row["item"] and row["invariant"] is False]


@pytest.mark.parametrize("items", ["symmetric", "floor", "continuous"])
@pytest.mark.parametrize("dropout", ["none", "worst"])
def test_the_difference_in_change_is_found_whoever_drops_out(items, dropout):
    results = trial(people=3000, items=items, dropout=dropout)
    assert [row["grouping"] for row in results.tables["analyses"]] == ["arm × time"]
    row = the_row(results, "conclusions", grouping="change (arm)")
    assert (row["group"], row["finding"], row["full_information"]) == ("Treated", "lower", dropout != "none")
    assert row["d"] == pytest.approx(TRUTH, abs=0.08)
    assert 0.04 < (row["high"] - row["low"]) / 2 < 0.1


def test_the_arms_changes_subtract_to_their_difference_though_one_arm_varies_less(tmp_path):
    frame = trial_frame(people=3000, items="continuous", dropout="likelier")
    frame.loc[frame.arm == "Treated", list(ITEMS)] *= 2
    results = mireport.run(spec_of(ARMS, WAVES, methods=["linear"]), frame)
    pooled_sd = np.sqrt((1 + 2**2) / 2)
    control, treated = results.arm_changes.d
    assert [control, treated] == pytest.approx([CHANGES[0] / pooled_sd, 2 * CHANGES[1] / pooled_sd], abs=0.05)
    assert treated - control == pytest.approx(the_row(results, "conclusions", grouping="change (arm)")["d"], abs=0.01)
    text = text_of(results, tmp_path)
    assert f"−{-treated:.2f}, 95% CI" in text and "The changes are in the same SD as their difference" in text


def test_the_order_of_the_arms_turns_only_the_sign():
    frame = trial_frame(dropout="likelier")
    one, other = (
        the_row(
            mireport.run(spec_of({"groups": {"column": "arm", "reference": arm}}, WAVES), frame),
            "conclusions",
            grouping="change (arm)",
        )
        for arm in ("Control", "Treated")
    )
    assert [one["d"], one["low"], one["high"]] == pytest.approx([-other["d"], -other["high"], -other["low"]], abs=0.003)


@pytest.mark.parametrize("source", ["arm", "wave", "both"])
def test_a_bias_is_traced_to_its_source(source, tmp_path):
    results = trial(people=500, shift=0.5, goes_with=source)
    assert [row["goes_with"] for row in results.tables["bias_sources"] if row["item"] in flagged(results)] == [
        source
    ] * 2
    row = the_row(results, "conclusions", grouping="change (arm)")
    assert row["low"] < TRUTH < row["high"]
    text = text_of(results, tmp_path)
    assert "Relative to Control, mean F fell in Treated from Pre to Post" in text
    assert ("can pass for a treatment effect" in text) == (source == "both")


def test_declared_anchors_give_their_own_change():
    frame, biased = trial_frame(people=500, shift=0.5), flagged(trial(people=500, shift=0.5, goes_with="both"))
    sound, unsound = (
        the_row(mireport.run(spec_of(ARMS, WAVES, anchors=anchors), frame), "conclusions", grouping="change (arm)")
        for anchors in ([item for item in ITEMS if item not in biased], biased)
    )
    assert sound["anchored_low"] < TRUTH < sound["anchored_high"]
    assert (sound["anchors_disagree"], unsound["anchors_disagree"]) == (False, True)


def test_dropout_is_tested_within_each_arm(tmp_path):
    results = trial(people=3000, items="symmetric", dropout="worst")
    assert [(row["group"], row["related"]) for row in results.tables["dropout"]] == [("Treated at Post", True)]
    assert "full-information maximum likelihood on the ordinal answers" in text_of(results, tmp_path)


def test_a_stored_trial_is_reused_with_its_change(tmp_path):
    spec, frame = spec_of(ARMS, WAVES, methods=["ccfa"], calibration={"replications": 5}), trial_frame()
    first = mireport.run(spec, frame, jobs=1)
    first.write(tmp_path, ["json"])
    again = mireport.run(spec, frame, previous=tmp_path, progress=lambda *_: pytest.fail("simulated again"))
    assert again.tables == first.tables


def pool_of(spec, frame):
    spec = load_spec(spec)
    responses = prepare(spec, frame).groupings[0].responses
    plan = choose_plan(spec, responses).plan
    return responses, own_rows(Fits(plan.summaries(responses), plan, responses.scale))


def test_dealt_trials_keep_their_sizes_and_their_effect_and_lose_their_bias():
    responses, pool = pool_of(spec_of(ARMS, WAVES), trial_frame(people=2000, shift=0.5, dropout="random"))
    dealt = [pool.invariant.draw(np.random.default_rng(seed)) for seed in range(20)]
    assert dealt[0].sizes.tolist() == responses.sizes.tolist()
    real, *drawn = ([1, -1, -1, 1] @ np.nanmean(own.answers, axis=1) / LOADINGS for own in (responses, *dealt))
    drawn = np.mean(drawn, axis=0)
    assert drawn.mean() == pytest.approx(real.mean(), abs=0.06)
    assert drawn.std() < real.std() / 3


def test_pairs_are_the_model_of_waves_in_other_words(tmp_path):
    frame = trial_frame(people=400, shift=0.5, dropout="likelier").query("arm == 'Treated'")
    roles = {"pairs": ROLES["pairs"] | {"order": ["parent", "child"]}}
    pairs, waves = (
        mireport.run(spec_of(own, calibration={"replications": 5}), frame, jobs=1) for own in (roles, WAVES)
    )
    assert [row["statistic"] for row in pairs.tables["tests"]] == [row["statistic"] for row in waves.tables["tests"]]
    text = text_of(pairs, tmp_path)
    assert "400 pairs" in text
    assert not re.findall(
        r"(?i).{30}\b(?:waves?|over time|drop-?out|longitudinal|earlier scores|stayed|rose|fell)\b", text
    )


def test_pairs_by_groups_have_no_change(tmp_path):
    results = mireport.run(spec_of(ARMS, ROLES), trial_frame(people=400, shift=0.5, goes_with="wave"))
    assert {row["grouping"] for row in results.tables["conclusions"]} == {"arm × pairs"}
    text = text_of(results, tmp_path)
    assert "goes with the role" in text
    assert not re.findall(r"(?i).{30}\b(?:waves?|arms?|over time|response shift)\b(?! ×)", text)


def test_a_pair_with_two_rows_in_one_role_is_refused_by_name():
    frame = trial_frame()
    frame.loc[frame.person == "Control7", "wave"] = "Pre"
    with pytest.raises(InputError, match="the pair 'Control7' is in the role parent more than once"):
        mireport.run(spec_of(ROLES), frame)
    with pytest.raises(InputError, match="Pairs over time are not modelled"):
        load_spec(spec_of(ROLES, WAVES))


@pytest.mark.parametrize("method", ["ccfa", "grm", "linear"])
def test_an_item_is_tested_among_the_groups_that_answered_it(method, tmp_path):
    frame = booklets([[0, 1], [2], [3]], shifted=(1, 0))  # the reference lacks the biased item
    results = mireport.run(spec_of(GROUPS, methods=[method]), frame)
    assert flagged(results) == ["x0"]
    tests = [row for row in results.tables["tests"] if row["hypothesis"] == "loadings" and row["item"]]
    assert {row["item"]: row["df"] for row in tests} == {item: 1 + (item > "x3") for item in ITEMS}
    lacking = {("A", "x0"), ("A", "x1"), ("B", "x2"), ("C", "x3")}
    for table in ("estimates", "effects", "curves", "implied", "contrasts"):
        assert not lacking & {(row["group"], row["item"]) for row in results.tables[table]}, table
    for group, truth in (("B", 0.3), ("C", 0.6)):
        row = the_row(results, "conclusions", group=group)
        assert row["low"] < truth < row["high"] < row["low"] + 0.6
    assert all(0.7 < row["omega"] < 0.9 for row in results.tables["reliability"])
    assert "not asked in every group" in text_of(results, tmp_path)


def test_a_chain_of_booklets_links_groups_that_share_nothing(tmp_path):
    frame = booklets([[4, 5, 6, 7], [], [0, 1, 2, 3]], people=800, shifted=(1, 1))
    results = mireport.run(spec_of(GROUPS, methods=["ccfa", "lor", "alignment"]), frame)
    assert flagged(results) == ["x1"]
    assert the_row(results, "conclusions", group="C")["cause"] == "not-asked"
    assert the_row(results, "differences", group="C", basis="partial")["d"] == pytest.approx(0.6, abs=0.15)
    assert [row["method"] for row in results.tables["methods"] if row["ran"]] == ["ccfa"]
    assert "fewer than two of its items were asked" in text_of(results, tmp_path)
    with pytest.raises(InputError, match="stays equal links C with A"):
        mireport.run(spec_of(GROUPS, anchors=["x0", "x2"]), frame)


def test_groups_that_no_item_links_are_refused_by_name():
    with pytest.raises(InputError, match="no item of F links C and D with A and B"):
        mireport.run(spec_of(GROUPS), booklets([[4, 5, 6, 7]] * 2 + [[0, 1, 2, 3]] * 2, people=100))


def test_listwise_deletion_spares_the_unasked_items():
    frame = booklets([[0], [1], [2]], people=100)
    frame.loc[:4, "x7"] = np.nan
    responses = prepare(load_spec(spec_of(GROUPS, analysis={"missing": "listwise"})), frame).groupings[0].responses
    assert responses.sizes.tolist() == [95, 100, 100]


def test_dealt_groups_keep_their_own_items():
    responses, pool = pool_of(spec_of(GROUPS), booklets([[0, 1], [2], [3]]))
    dealt = pool.with_bias(1, [0, 2], shift=0.5).draw(np.random.default_rng(1))
    np.testing.assert_array_equal(np.isnan(dealt.answers), np.isnan(responses.answers))


@needs_r
@pytest.mark.parametrize(
    ("name", "method"),
    [
        ("sai-arms-by-waves", "ccfa"),
        ("sai-arms-by-waves", "ccfa-wu"),
        ("msq-arms-by-waves", "linear"),
        ("bfi-unasked-items", "ccfa"),
        ("bfi-unasked-items", "linear"),
    ],
)
def test_r_gives_our_ladder(name, method, tmp_path):
    analysis = {"methods": [method], "primary": method, "baselines": []}
    results = mireport.run(case_spec(name, analysis=analysis, partial="none"))
    assert_r_gives_our_ladder(results, tmp_path, REFERENCE / "cases" / name / "data.csv")


@needs_r
def test_r_finds_crossed_bands_and_pairs_in_a_wide_file(tmp_path):
    frame = trial_frame(people=400).pivot(index=["person", "arm"], columns="wave")
    frame = frame.set_axis([f"{item}_{wave}" for item, wave in frame.columns], axis=1).reset_index()
    frame.assign(age=[f"{18 + at % 50},5" for at in range(790)] + ["999"] * 10).to_csv(tmp_path / "data.csv", sep=";")
    groups = {
        "groups": {
            "column": ["arm", "age"],
            "breaks": {"age": [40]},
            "include": ["Control x under 40", "Treated x 40 or over"],
        }
    }
    pairs = {"pairs": {"waves": {"self": "{item}_Pre", "friend": "{item}_Post"}}}
    data = {"path": tmp_path / "data.csv", "missing_codes": [999]}
    results = mireport.run(spec_of(groups, pairs, methods=["linear"], data=data))
    assert_r_gives_our_ladder(results, tmp_path, "data.csv")


@needs_r
def test_r_repeats_the_separate_analyses_of_format_1(tmp_path):
    results = mireport.Results.read(saved(content("time-and-groups"), tmp_path))
    assert_r_gives_our_ladder(results, tmp_path, REFERENCE / "cases/sai-arms-by-waves/data.csv")
