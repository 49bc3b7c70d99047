"""From a spec to results, one call per stage."""

import hashlib
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from mireport.analysis import analyse
from mireport.api import Results
from mireport.calibration.design import replications_in_all
from mireport.calibration.replicate import thread_pools
from mireport.calibration.simulation import Tally
from mireport.calibration.stopping import looks
from mireport.data.prepare import Grouping
from mireport.errors import InputError, Notice
from mireport.planning import choose_plan
from mireport.results import StoredResults, Tables, rows_by_table
from mireport.results.records.sample import DepartureRecord, NoticeRecord
from mireport.spec.load import departures, load_spec
from mireport.spec.schema import Spec
from mireport.tables.collect import tabulate
from mireport.tables.trial import change
from mireport.unfit import prepare_without_unfit
from mireport.versions import versions

if TYPE_CHECKING:
    import pandas as pd

_ANALYSIS_KEYS = {"anchors", "partial", "analysis", "criteria", "calibration"}


def run(
    spec: str | Path | Mapping[str, Any] | Spec,
    data: "pd.DataFrame | None" = None,
    *,
    jobs: int | None = None,
    progress: Callable[[int, int], None] | None = None,
    previous: str | Path | None = None,
) -> Results:
    """Analyse the spec's data, or `data` in their place. Nothing is written.

    `jobs` processes run the calibration, by default one per core, and `progress(done, total)` hears of each
    replication; the total rises if a very large study needs more. A calibrated analysis stored in the folder `previous`
    is reused if nothing that it rests on changed.
    """
    with thread_pools().limit(limits=1), np.errstate(all="ignore"):
        return _run(load_spec(spec), data, jobs, progress, previous)


def _run(
    spec: Spec,
    data: "pd.DataFrame | None",
    jobs: int | None,
    progress: Callable[[int, int], None] | None,
    previous: str | Path | None,
) -> Results:
    dataset = prepare_without_unfit(spec, data)
    choices = [choose_plan(spec, grouping.responses, grouping.everyone) for grouping in dataset.groupings]
    fingerprints = [_fingerprint(spec, grouping) for grouping in dataset.groupings]
    stored = _stored_analyses(previous) if previous and spec.calibration.most_replications else {}

    fresh = [grouping for grouping, mark in zip(dataset.groupings, fingerprints, strict=True) if mark not in stored]
    tally = Tally(sum(replications_in_all(looks(spec, grouping.responses)[0]) for grouping in fresh), progress)

    of_the_file = [*(DepartureRecord(**row) for row in departures(spec)), *_data_notices(dataset.notices)]
    parts = [rows_by_table(of_the_file)]
    for grouping, choice, fingerprint in zip(dataset.groupings, choices, fingerprints, strict=True):
        if found := stored.get(fingerprint):
            found["analyses"][0]["rows_read"] = grouping.rows_read  # rows that are not analysed may have changed
        else:
            analysis = analyse(spec, grouping.responses, choice, jobs, tally)
            shapes = {item["shape"] for item in grouping.tables["items"]}
            found = rows_by_table(tabulate(analysis, shapes, grouping.rows_read, fingerprint), grouping.name)
            if crossing := grouping.responses.crossing:
                for table, rows in rows_by_table(change(analysis), crossing.change).items():
                    found[table] += rows
        parts += [rows_by_table(_data_notices(grouping.notices), grouping.name), found | grouping.tables]
    return Results.of_run(spec, dataset.source, parts)


def _data_notices(notices: Iterable[Notice]) -> list[NoticeRecord]:
    return [NoticeRecord(**asdict(notice), stage="data") for notice in notices]


def _fingerprint(spec: Spec, grouping: Grouping) -> str:
    answers = [own.fingerprint for own in (grouping.responses, grouping.everyone) if own]
    settings = spec.model_dump_json(include=_ANALYSIS_KEYS), spec.scale.cutoff, spec.scale.factors
    return hashlib.sha256(repr((grouping.name, settings, answers, versions())).encode()).hexdigest()


def _stored_analyses(directory: str | Path) -> dict[str, Tables]:
    """By fingerprint, the records that came from analysing a grouping."""
    with suppress(InputError):  # nothing is stored there, or something else is
        stored = StoredResults.read(Path(directory) / "results.json")
        names = {
            own["grouping"]: {own["grouping"], own.get("crossing", {}).get("change")} - {None}
            for own in stored.data["reading"]["groupings"]
        }
        return {
            analysis["fingerprint"]: {
                table: [
                    row
                    for row in rows
                    if row.get("grouping") in names[analysis["grouping"]] and row.get("stage") != "data"
                ]
                for table, rows in stored.tables.items()
            }
            for analysis in stored.tables["analyses"]
        }
    return {}
