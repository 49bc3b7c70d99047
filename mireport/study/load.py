"""From a file to a study whose every condition can be simulated."""

import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from mireport.battery.memory import Shape
from mireport.errors import InputError
from mireport.memory import simulation_bytes, too_large
from mireport.spec import limits
from mireport.spec.fields import Mistake
from mireport.spec.load import load_file, locate
from mireport.spec.phrases import counted
from mireport.study.conditions import biases, group_sizes, levels, patterns, threshold_sets
from mireport.study.schema import HIGHEST_LOADING, Grid, Study
from mireport.study.simulate import plan_of

MOST_CONDITIONS = 2_000
MOST_SAMPLES = 5_000_000
MOST_ANSWERS = 5_000_000  # in one sample


def load_study(path: Path, replications: int | None = None) -> Study:
    study = load_file(path, Study)
    if replications is not None:
        study = study.model_copy(update={"replications": replications})
    if problems := [f"{locate(study, *keys)}: {message}" for keys, message in _mistakes(study)]:
        raise InputError(*dict.fromkeys(problems))
    return study


def _mistakes(study: Study) -> Iterator[Mistake]:
    entries = [dif for grid in study.grid for dif in grid.loading_dif + grid.threshold_dif]
    conditions = sum(len(dif.share) * len(dif.direction) * len(dif.size) for dif in entries)
    if conditions <= MOST_CONDITIONS:  # else even listing the levels could take long
        conditions = sum(math.prod(map(len, levels(grid))) for grid in study.grid)
    if conditions > MOST_CONDITIONS:
        yield ["grid"], f"The levels cross to more than {MOST_CONDITIONS:,} conditions. Drop some, or split the study."
        return
    if conditions * study.replications > MOST_SAMPLES:
        asked = f"{conditions:,} conditions of {study.replications:,} replications"
        yield ["replications"], f"{asked} are over the limit of {MOST_SAMPLES:,} samples. Lower it, or split the study."
    for place, grid in enumerate(study.grid):
        for keys, message in (*_of_shapes(grid), *_of_shares(grid), *_of_changed_loadings(grid)):
            yield ["grid", place, *keys], message
        if problem := _too_large(study, grid):
            yield ["grid", place, "items"], f"{problem} Use fewer items, groups, methods or replications."
    yield from _of_names(study)

    analysis, shortest = study.analysis, min(min(grid.items) for grid in study.grid)
    if (last := max(analysis.anchors or [0])) > shortest:
        yield ["analysis", "anchors"], f"There is no item {last} in a scale of {shortest}. Count the items from 1."
    if "tobit" in (*analysis.methods, analysis.primary) and any(2 in _categories(grid) for grid in study.grid):
        yield ["analysis", "methods"], "tobit needs three or more categories. Drop it, or the binary conditions."
    if "lor" in analysis.methods and not analysis.baselines:
        yield ["analysis", "baselines"], "lor has only item tests, which [] skips. Give `methods` without lor."


def _too_large(study: Study, grid: Grid) -> str | None:
    plan, categories = plan_of(study), max(_categories(grid))
    for sizes in group_sizes(grid):
        shape = Shape((max(grid.items),), categories, groups=len(sizes), rows=sum(sizes))
        if (need := simulation_bytes(shape, plan, study.replications)) > limits.MEMORY:
            return too_large(shape, need)
    return None


def _of_names(study: Study) -> Iterator[Mistake]:
    """rates.csv gives a named level by its name alone."""
    for key in ("loadings", "thresholds"):
        named: dict[str, list[float]] = {}
        for place, grid in enumerate(study.grid):
            given = getattr(grid, key)
            for name, values in given.items() if isinstance(given, dict) else ():
                if named.setdefault(name, values) != values:
                    yield ["grid", place, key, name], "An earlier grid gives this name other values. Rename one."


def _categories(grid: Grid) -> set[int]:
    return {len(cuts.values) + 1 for cuts in threshold_sets(grid)}


def _of_shapes(grid: Grid) -> Iterator[Mistake]:
    if grid.categories and set(grid.categories) != _categories(grid):
        yield ["categories"], "The thresholds make another number of categories. Remove one of the two keys."
    longest = max(grid.items)
    per_item = [("loadings", pattern.values) for pattern in patterns(grid.loadings)]
    for key, values in [*per_item, ("item_offsets", tuple(grid.item_offsets))]:
        if len(values) > longest:
            yield [key], f"There are {len(values)} values for {longest} items. Give at most one per item."
    for sizes in group_sizes(grid):
        groups = len(sizes)
        if sum(sizes) * longest > MOST_ANSWERS:
            yield ["group_sizes"], f"A sample would hold over {MOST_ANSWERS:,} answers. Use fewer people or items."
        for key in ("latent_mean", "latent_sd"):
            for values in getattr(grid, key):
                if len(values) not in (1, groups - 1):
                    fix = "Give one number, or one for each group after the reference group."
                    yield [key], f"There are {len(values)} values for {groups} groups. {fix}"


def _of_shares(grid: Grid) -> Iterator[Mistake]:
    for key in ("loading_dif", "threshold_dif"):
        for place, dif in enumerate(getattr(grid, key)):
            for bias in biases([dif]):
                least, count = 1 + (bias.direction == "mixed"), bias.count(min(grid.items))
                if bias.share and count < least:
                    found = f"A share of {bias.share:g} of {min(grid.items)} items is {counted(count, 'item')}"
                    need = "mixed DIF needs two" if least == 2 else "DIF needs one"
                    yield [key, place, "share"], f"{found}, and {need}. Raise the share."


def _of_changed_loadings(grid: Grid) -> Iterator[Mistake]:
    for place, dif in enumerate(grid.loading_dif):
        for bias in biases([dif]):
            changed = np.concatenate(
                [
                    (np.resize(pattern.values, items) + bias.changes(items)).round(9)
                    for pattern in patterns(grid.loadings)
                    for items in grid.items
                ]
            )
            if outside := changed[(changed < 0) | (changed > HIGHEST_LOADING)].tolist():
                found = f"A change of {bias.size:g} makes a standardised loading {outside[0]:g}"
                fix = "Lower the size, or change the direction or the loadings."
                yield ["loading_dif", place, "size"], f"{found}, outside 0 to {HIGHEST_LOADING}. {fix}"
