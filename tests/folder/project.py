"""A small project, and ways to look at and edit its files."""

import json
from pathlib import Path

SPEC = """\
title: Worry
data: {path: data.csv}
groups: {column: group}
scale:
  factors:
    Worry: [q1, q2, q3, q4, q5]
analysis: {methods: [ccfa], baselines: []}
calibration: {replications: 0}
criteria: {alpha: 0.05}
report: {formats: [json]}
"""
STUDY = "grid: {items: 5, group_sizes: 150, loadings: 0.7}\nreplications: 2\nanalysis: {methods: ccfa, baselines: []}\n"


def files(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()
    }


def edit(path, old, new):
    text = Path(path).read_text("utf-8")
    assert old in text
    Path(path).write_text(text.replace(old, new), "utf-8")


def put(path, content):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(content)


def alpha_in(folder):
    return json.loads(Path(folder, "results.json").read_bytes())["spec"]["criteria"]["alpha"]


def as_release_left_it(folder, data="data.csv"):
    """mireport 0.1 kept no manifest, and stored the data's full path."""
    for manifest in Path(folder).rglob(".mireport.json"):
        manifest.unlink()
    for path in Path(folder).rglob("results.json"):
        stored = json.loads(path.read_bytes())
        stored["spec"]["data"]["path"] = str(Path(data).absolute())
        path.write_text(json.dumps(stored))
