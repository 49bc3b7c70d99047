"""A plan's tests are those that the battery runs, and its fields say which of them decide."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import mireport
from benchmarks.populations import correlated_factors
from mireport.battery.ladder import climb
from mireport.battery.methods import METHODS
from mireport.battery.plan import Plan, Wanted
from mireport.battery.restrictions import hold
from mireport.battery.run import run_battery
from mireport.battery.statistics import Key, OfTest


def sample_of(items=6, factors=1, people=400):
    population = correlated_factors(np.linspace(0.55, 0.8, items), [people] * 2, [0, 0.3], factors=factors)
    return population.draw(np.random.default_rng(1))


def test_the_battery_runs_the_tests_listed_and_no_others():
    wanted = {"ccfa": Wanted(steps=("WLSMV",)), "linear": Wanted(items=("MLR",)), "grm": Wanted(steps=("MLR",))}
    plan = Plan(wanted=wanted, primary="ccfa", baselines=("constrained",))
    statistics = run_battery(sample_of(8, factors=2), plan).statistics
    ladders = [Key("ccfa", "WLSMV", factor) for factor in (None, 0, 1)] + [Key("grm", "MLR", 0), Key("grm", "MLR", 1)]
    assert list(statistics.steps) == ladders
    assert list(statistics.items) == [Key("linear", "MLR", baseline="constrained")]
    for tests in (*statistics.steps.values(), *statistics.items.values()):
        assert np.isfinite(tests[..., OfTest.STATISTIC]).all()


@pytest.mark.parametrize("method", ["grm", "grm-logit", "linear", "tobit"])
def test_items_are_tested_by_any_estimator_as_if_each_model_were_fitted_alone(method):
    estimators, sample = METHODS[method].valid_estimators(surveyed=False), sample_of()
    plan = Plan(wanted={method: Wanted(estimators, estimators)}, primary=method, baselines=("constrained",))
    battery, frozen = run_battery(sample, plan), run_battery(sample, plan.for_simulation())
    ladder = battery.fits.ladder(method, battery.fits.parts(method)[0])
    others = [0, 1, 3, 4, 5]
    (free,) = ladder.fit([hold(ladder.objective.layout.configural, others, others)])
    for estimator in estimators:
        key = Key(method, estimator, baseline="constrained")
        wanted = climb(ladder.estimator(estimator), [free, ladder.scalar]).tests[0, OfTest.STATISTIC]
        found = battery.statistics.items[key][..., OfTest.STATISTIC]
        assert found[2, 2] == pytest.approx(wanted, abs=0.005)
        quick = frozen.statistics.items[key][..., OfTest.STATISTIC]
        np.testing.assert_allclose(quick, found, atol=0.1, rtol=0.1, equal_nan=False)


def test_the_deciding_estimator_is_run_wherever_its_method_is():
    plan = Plan.of(["ccfa", "grm"], "grm", ["grm"])
    assert (plan.deciding("grm"), plan.deciding("ccfa")) == ("MLR", "WLSR")
    assert plan.wanted["grm"] == Wanted(steps=("ML", "MLR"), items=("ML", "MLR"))
    assert plan.only_deciding(["grm"]).wanted == {"ccfa": Wanted(("WLSMV", "WLSR")), "grm": Wanted(("MLR",), ("MLR",))}


def test_the_deciding_estimator_tests_each_factor_and_judges_the_base_model():
    plan = Plan.of(["linear"], "linear")
    statistics = run_battery(sample_of(8, factors=2), plan).statistics
    assert {key.estimator for key in statistics.steps if key.factor is not None} == {"MLR"}
    np.testing.assert_array_equal(statistics.base_fit, statistics.fits[Key("linear", "MLR")][0])


def test_which_methods_decide_the_items():
    scale, methods = sample_of(8, factors=2).scale, ["lor", "ccfa", "grm", "linear"]
    plan = Plan.of(methods, "ccfa", methods)
    assert plan.item_decider(scale, 0) == "ccfa" and plan.wanted["grm"].items == ("ML",)
    graded = Plan.of(methods, "grm", methods)
    assert graded.item_decider(scale, 0) == "grm" and graded.wanted["grm"].items == ("ML", "MLR")
    covarying, without_ccfa = replace(scale, covariances=((0, 1),)), graded.restricted(["lor", "grm", "linear"])
    assert [without_ccfa.item_decider(covarying, factor) for factor in (0, 1)] == ["linear", "grm"]


@pytest.mark.parametrize("method", [name for name, method in METHODS.items() if method.steps])
def test_plain_ml_decides_nothing(method):
    assert Plan.of([method], method).deciding(method) in ("MLR", "WLSR")


def test_only_the_registry_names_methods():
    root = Path(mireport.__file__).parent
    named = re.compile("|".join(f'"{name}"' for name in METHODS))
    files = [root / "planning.py", *root.glob("battery/*.py"), *root.glob("models/**/*.py")]
    assert [file.name for file in files if named.search(file.read_text(encoding="utf-8"))] == ["methods.py"]
