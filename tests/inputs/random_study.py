"""Small random tables and specs, most of them usable and many of them not."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

_ODD_CELLS = ["", " ", "NA", -99, 9, 2.5, "x", "3 - Often", "1,5", 1e300, "\n", '"', "٣"]
_ODD_VALUES = [None, "", [], {}, [[]], -1, 1e9, True, "auto", "q0", ["q0"], ["q0", "q1"], {"q0": 1}, [["q0", "q1"]]]
_KEYS = (
    "title extends anchors partial time groups data.missing_codes data.sheet data.delimiter data.encoding data.decimal "
    "groups.labels groups.reference groups.include groups.min_size scale.factors scale.reverse scale.categories "
    "scale.residual_covariances scale.type scale.wording analysis.methods analysis.primary criteria.delta_cfi"
)


def write_random_study(seed: int, folder: Path) -> Path:
    rng = np.random.default_rng(seed)

    def sometimes(chance):
        return rng.random() < chance

    def one_of(options):
        return options[rng.integers(len(options))]

    people, groups = one_of([3, 12, 40, 60, 90, 90]), one_of([1, 2, 2, 2, 2, 2, 3, 5])
    items = [f"q{number}" for number in range(one_of([3, 4, 5, 6, 6]))]
    trait = np.tile(rng.normal(size=people), groups) + rng.normal(size=people * groups)
    latent = np.outer(trait, rng.choice([0.7, 0.7, 0.7, 1.5, -0.7, 0], len(items))) + rng.normal(
        size=(len(trait), len(items))
    )
    cuts = np.sort(rng.normal(one_of([0, 0, 2]), 1.2, one_of([1, 2, 4, 4, 6, 10])))
    answers = latent.round(2) if sometimes(0.15) else np.digitize(latent, cuts) + 1.0
    answers[rng.random(answers.shape) < one_of([0, 0, 0.05, 0.4])] = np.nan
    if sometimes(0.2):
        answers[:people, 0] = one_of([np.nan, 1, answers[:people, 1]])
    frame = pd.DataFrame(answers, columns=items, dtype=object)
    frame["group"] = np.repeat(np.arange(groups), people).astype(object)
    frame["person"] = np.tile(np.arange(people), groups).astype(object)
    while sometimes(0.2):
        frame.iloc[rng.integers(len(frame)), rng.integers(frame.shape[1])] = one_of(_ODD_CELLS)
    text = frame.to_csv(index=False, sep=one_of(",;\t"))
    (folder / "data.csv").write_text(text[: rng.integers(len(text))] if sometimes(0.05) else text, "utf-8")

    split = len(items) == 6 and sometimes(0.5)
    spec = {
        "data": {"path": "data.csv"},
        "groups": {"column": "group", "min_size": one_of([2, 10, 20])},
        "scale": {
            "factors": {"F": items[:3], "G": items[3:]} if split else {"F": items},
            "reverse": items[: sometimes(0.3)],
        },
        "analysis": {"missing": one_of(["available", "available", "listwise"])},
        "calibration": {"replications": 0},
        "report": {"formats": ["html"]},
    }
    if sometimes(0.2):
        spec["time"] = {"column": "group", "id": "person", "min_size": spec.pop("groups")["min_size"]}
    while sometimes(0.25):
        *section, key = one_of(_KEYS.split()).split(".")
        if isinstance(home := spec.setdefault(section[0], {}) if section else spec, dict):
            home[key] = one_of(_ODD_VALUES)
    path = folder / one_of(["spec.json", "spec.yaml"])  # JSON is YAML too
    path.write_text(json.dumps(spec, indent=1))
    return path
