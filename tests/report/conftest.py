"""Real results, from the reference cases' data and from small simulated files."""

import copy
from dataclasses import replace
from functools import cache
from pathlib import Path

import lxml.html
import numpy as np
import pandas as pd
import pytest
from ruamel.yaml import YAML

import mireport
from mireport.report.write import write_results

CASES = Path(__file__).parents[1] / "reference" / "cases"


def case_spec(name, **sections):
    spec = YAML(typ="safe").load(CASES / name / "spec.yaml")
    spec["data"]["path"] = str(CASES / name / spec["data"]["path"])
    return spec | sections


def simulated_answers(items, groups, n, shifted=(), seed=1):
    """Five categories. Items at the places `shifted` are answered 0.7 SD higher in the last group."""
    rng = np.random.default_rng(seed)
    frames = []
    for place, group in enumerate(groups):
        latent = 0.75 * rng.normal(0.3 * (place % 3), 1, (n, 1)) + 0.66 * rng.normal(size=(n, len(items)))
        latent[:, list(shifted)] += 0.7 * (group == groups[-1])
        frames.append(pd.DataFrame(np.digitize(latent, [-1.1, -0.3, 0.4, 1.2]) + 1, columns=items).assign(group=group))
    return pd.concat(frames)


@pytest.fixture(scope="session")
def case():
    return case_spec


@pytest.fixture(scope="session")
def simulate(tmp_path_factory):
    def run(items=tuple("abcdef"), groups=("Young", "Old"), n=400, shifted=(), factor="Calm", **sections):
        path = tmp_path_factory.mktemp("private-folder") / "private-name.csv"
        simulated_answers(list(items), groups, n, shifted).to_csv(path, index=False)
        spec = {
            "data": {"path": str(path)},
            "groups": {"column": "group", "reference": groups[0]},
            "scale": {"factors": {factor: list(items)}},
            "analysis": {"methods": ["ccfa"], "baselines": ["anchored"]},
            "calibration": {"replications": 0},
        }
        return mireport.run(spec | sections, jobs=1)

    return run


@pytest.fixture(scope="session")
def study(simulate):
    """Results by name, each computed once."""
    makers = {
        "invariant": simulate,
        "partial": lambda: simulate(shifted=[2], analysis={}),
        "calibrated": lambda: simulate(shifted=[2], calibration={"replications": 50}, criteria={"alpha": 0.1}),
        "failed": lambda: simulate(shifted=[2], partial="none", analysis={"methods": ["ccfa"], "baselines": []}),
        "many": lambda: simulate(
            groups=[f"Site {k}" for k in range(8)], n=250, shifted=[2], analysis={"methods": ["ccfa", "alignment"]}
        ),
        "misfit": lambda: mireport.run(case_spec("bfi-neuroticism")),
        "continuous": lambda: mireport.run(case_spec("holzinger")),
        "waves": lambda: mireport.run(case_spec("sai-two-waves", analysis={"methods": ["ccfa"]})),
        "graded": lambda: simulate(shifted=[2], analysis={"methods": ["grm"], "baselines": ["anchored"]}),
    }
    return cache(lambda name: makers[name]())


@pytest.fixture(scope="session")
def old_study(study):
    """As format 1 stored them: without conclusions, so that page one leads with the exact tests."""
    absent = ("conclusions", "implied", "pairs", "ranks", "rival_anchors", "cutoffs", "conclusion_rates")
    return lambda name: replace(study(name), tables=study(name).tables | {table: [] for table in absent})


@pytest.fixture(scope="session")
def with_settings():
    def change(results, **settings):
        spec = copy.deepcopy(results.spec)
        spec["report"] |= settings
        return replace(results, spec=spec)

    return change


@pytest.fixture(scope="session")
def page(tmp_path_factory):
    """The HTML report of any results, parsed."""

    def render(results):
        folder = tmp_path_factory.mktemp("page")
        write_results(results, folder, ["html"])
        return lxml.html.parse(folder / "report.html").getroot()

    return render


@pytest.fixture(scope="session")
def study_page(study, page):
    return cache(lambda name: page(study(name)))


@pytest.fixture(scope="session")
def written(study, with_settings, tmp_path_factory):
    """A folder with one report in every format."""
    folder = tmp_path_factory.mktemp("written")
    with_settings(study("calibrated"), tables=True, figures=True).write(folder, ["html", "pdf", "docx", "tex"])
    return folder
