"""Small simulated studies for the tests of reading and preparing."""

import numpy as np
import pandas as pd
import pytest

from mireport.data.prepare import prepare
from mireport.errors import InputError
from mireport.spec.load import load_spec

ITEMS = ["q1", "q2", "q3", "q4", "q5"]
WORDS = ["Never", "Rarely", "Sometimes", "Often", "Always"]


def likert(trait, rng, items=ITEMS):
    latent = 0.75 * trait[:, None] + 0.66 * rng.normal(size=(len(trait), len(items)))
    return pd.DataFrame(np.digitize(latent, [-1, -0.35, 0.35, 1]) + 1.0, columns=items)


def study(sizes=(("A", 130), ("B", 110)), seed=1):
    """Answers 1 to 5, a few of them empty."""
    rng = np.random.default_rng(seed)
    groups = [label for label, size in sizes for _ in range(size)]
    answers = likert(rng.normal(size=len(groups)), rng)
    answers = answers.mask(rng.random(answers.shape) < 0.02)
    return pd.concat([pd.DataFrame({"id": range(1, len(groups) + 1), "group": groups}), answers], axis=1)


def long_study(people=120, waves=(1, 2), seed=1):
    rng = np.random.default_rng(seed)
    stable = rng.normal(size=people)
    return pd.concat(
        [
            likert(0.85 * stable + 0.53 * rng.normal(size=people), rng).assign(
                person=[f"p{number:03}" for number in range(people)], wave=wave, group=["A", "B"] * (people // 2)
            )
            for wave in waves
        ],
        ignore_index=True,
    )


def in_words(frame, words=WORDS):
    return frame.assign(**{item: frame[item].map(dict(enumerate(words, 1))) for item in ITEMS})


def spec_for(path=None, data=None, groups=None, scale=None, **keys):
    design = {} if "time" in keys and groups is None else {"groups": {"column": "group", **(groups or {})}}
    return load_spec(
        {"data": {"path": path, **(data or {})}, "scale": {"factors": {"F": ITEMS}, **(scale or {})}} | design | keys
    )


def prepared(source, **keys):
    """From a DataFrame or a file."""
    return prepare(spec_for(**keys), source) if isinstance(source, pd.DataFrame) else prepare(spec_for(source, **keys))


def responses(source, **keys):
    return prepared(source, **keys).groupings[0].responses


def refusal(source, **keys):
    with pytest.raises(InputError) as caught:
        prepared(source, **keys)
    return str(caught.value)


def notices(dataset, code):
    every = [*dataset.notices, *(notice for grouping in dataset.groupings for notice in grouping.notices)]
    return [notice for notice in every if notice.code == code]


def assert_holds(found, frame):
    """The responses are exactly the frame's answers, group by group."""
    assert sorted(found.groups) == sorted(frame["group"].unique())
    for group, answers in zip(found.groups, found.answers, strict=True):
        np.testing.assert_array_equal(answers, frame.loc[frame["group"] == group, ITEMS].to_numpy(float))
