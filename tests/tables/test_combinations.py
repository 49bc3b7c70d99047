"""Items and factors that run against the rest, and features that meet in one study."""

import numpy as np
import pandas as pd
import pytest

import mireport
from mireport.calibration.design import biased_items
from mireport.errors import InputError
from mireport.sample.responses import Scale


def study(lengths, people=500):
    """Subscales of one trait, in which B lies 0.5 SD over A. The item a1 is biased."""
    rng, focal = np.random.default_rng(0), np.repeat([0, 1], people)
    trait, columns, factors = rng.standard_normal(2 * people) + 0.5 * focal, {}, {}
    for name, length in zip("abcd", lengths, strict=False):
        own = 0.8 * trait + 0.6 * rng.standard_normal(2 * people)
        factors[name.upper()] = [f"{name}{item}" for item in range(length)]
        for item in factors[name.upper()]:
            response = 0.7 * own + 0.7 * rng.standard_normal(2 * people) + 0.7 * focal * (item == "a1")
            columns[item] = 1.0 + np.searchsorted([-1.1, -0.3, 0.4, 1.2], response)
    return pd.DataFrame(columns | {"g": np.array(["A", "B"])[focal]}), factors


def run(data, method="ccfa", **scale):
    spec = {
        "groups": {"column": "g", "reference": "A"},
        "scale": scale,
        "analysis": {"methods": [method]},
        "calibration": {"replications": 0},
    }
    return mireport.run(spec, data)


def mirrored(data, items):
    return data.assign(**{item: 6 - data[item] for item in items})


@pytest.mark.parametrize(
    ("lengths", "against", "method"),
    [((8, 3, 3), "A", "ccfa"), ((8, 3, 3), "A", "linear"), ((4, 4, 4, 4), "CD", "ccfa"), ((4, 4, 4, 4), "BD", "ccfa")],
)
def test_a_factor_that_runs_against_the_second_order_one_changes_nothing_of_it(lengths, against, method):
    data, factors = study(lengths)
    scale = {"factors": factors, "second_order": {"G": list(factors)}, "cutoff": {"G": 3 * sum(lengths)}}
    along = run(data, method, **scale)
    turned = run(mirrored(data, [item for name in against for item in factors[name]]), method, **scale)
    for table in ("conclusions", "differences", "reliability", "cutoffs", "effects"):
        found, expected = (getattr(own, table).query("factor == 'G'").select_dtypes(float) for own in (turned, along))
        assert len(expected)
        pd.testing.assert_frame_equal(found, expected, atol=2e-3)
    d = turned.conclusions.set_index("factor").d
    assert d["G"] > 0.3 and d[against[0]] < -0.2
    assert "factor-turned" in set(turned.notices.code) - set(along.notices.code)


def test_a_turned_item_counts_in_a_total_as_a_reversed_one_does_though_an_answer_is_unused():
    data, factors = study([6])
    data["a0"] = data.a0.clip(upper=4)
    found = run(mirrored(data, ["a0"]), factors=factors, cutoff={"A": 20})
    totals = data[factors["A"]].sum(axis=1)
    assert found.cutoffs.share.tolist() == pytest.approx((totals >= 20).groupby(data.g).mean().tolist())
    assert found.reliability.total_mean.tolist() == pytest.approx(totals.groupby(data.g).mean().tolist())


def test_bias_is_planted_only_in_items_that_the_group_was_asked():
    scale = Scale(tuple("abcdefghij"), ("F",), (0,) * 10)
    biased = np.array([biased_items(scale, turn, [0, 4, 5]) for turn in range(7)])
    assert biased.sum(axis=0).tolist() == [0, 2, 2, 2, 0, 0, 2, 2, 2, 2]


def test_skipping_a_factor_at_a_wave_is_dropout_for_the_difference_in_change():
    rng, people = np.random.default_rng(0), 1200
    stable, arm, waves = rng.standard_normal(people), np.arange(people) % 2, []
    factors = {name.upper(): [f"{name}{item}" for item in range(4)] for name in "ab"}
    for wave in (0, 1):
        columns = {"id": np.arange(people), "arm": arm, "wave": wave}
        for items in factors.values():
            trait = 0.8 * stable + 0.6 * rng.standard_normal(people) - 0.5 * arm * wave
            for item in items:
                columns[item] = np.searchsorted([-1, 0, 1], 0.7 * trait + 0.7 * rng.standard_normal(people)) + 1.0
        waves.append(pd.DataFrame(columns))
    spec = {
        "groups": {"column": "arm"},
        "time": {"column": "wave", "id": "id"},
        "scale": {"factors": factors},
        "analysis": {"methods": ["ccfa"], "primary": "ccfa", "baselines": []},
        "calibration": {"replications": 0},
    }

    def change():
        return mireport.run(spec, pd.concat(waves)).conclusions.query("grouping == 'change (arm)'").d.iloc[0]

    complete = change()
    worse_off = (waves[0][factors["A"]].sum(axis=1) > 10) & (arm == 1) & (rng.random(people) < 0.8)
    waves[1].loc[worse_off, factors["A"]] = np.nan
    assert change() == pytest.approx(complete, abs=0.1)


def test_a_cutoff_on_uneven_codes_needs_the_reverse_key():
    data, factors = study([6])
    scale = {"factors": factors, "cutoff": {"A": 22}, "categories": [1, 2, 3, 4, 8]}
    stored = mirrored(data, ["a0"]).replace({5: 8})
    with pytest.raises(InputError, match=r"Correct scale\.reverse for a0"):
        run(stored, **scale)
    positive = data[factors["A"]].replace({5: 8}).sum(axis=1) >= 22
    shares = run(stored, reverse=["a0"], **scale).cutoffs.share
    assert shares.tolist() == pytest.approx(positive.groupby(data.g).mean().tolist())
