"""From a spec to results, one call per stage."""

import hashlib
import itertools
from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from mireport.analysis import analyse
from mireport.battery.alone import unfit_groups
from mireport.calibration.design import replications_in_all
from mireport.calibration.replicate import thread_pools
from mireport.data.prepare import Grouping, prepare
from mireport.errors import InputError
from mireport.planning import choose_plan
from mireport.results import Record, Results
from mireport.spec.load import departures, load_spec
from mireport.spec.schema import Spec
from mireport.tables.collect import tabulate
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
    replication. A calibrated analysis stored in the folder `previous` is reused if nothing that it rests on changed.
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
    dataset = prepare(spec, data)
    unfit = {own.name: unfit_groups(own.responses, choose_plan(spec, own.responses).plan) for own in dataset.groupings}
    if any(unfit.values()):
        dataset = prepare(spec, data, unfit)
    choices = [choose_plan(spec, grouping.responses) for grouping in dataset.groupings]
    fingerprints = [_fingerprint(spec, grouping) for grouping in dataset.groupings]
    stored = _stored_analyses(previous) if previous and spec.calibration.replications else {}

    total = replications_in_all(spec.calibration.replications) * sum(mark not in stored for mark in fingerprints)
    done = itertools.count(1)

    def advance() -> None:
        if progress:
            progress(next(done), total)

    tables: dict[str, list[Record]] = defaultdict(list, departures=departures(spec))
    tables["notices"] += [asdict(notice) | {"stage": "data"} for notice in dataset.notices]
    for grouping, choice, fingerprint in zip(dataset.groupings, choices, fingerprints, strict=True):
        if not (found := stored.get(fingerprint)):
            found = tabulate(analyse(spec, grouping.responses, choice, jobs, advance), grouping.tables["items"])
        found["analyses"][0] |= {"rows_read": grouping.rows_read, "fingerprint": fingerprint}
        tables["notices"] += [asdict(notice) | {"stage": "data"} for notice in grouping.notices]
        for table, records in (found | grouping.tables).items():
            tables[table] += [record | {"grouping": grouping.name} for record in records]
    return Results.collect(spec.model_dump(mode="json"), dict(versions()), dataset.source, tables)


def _fingerprint(spec: Spec, grouping: Grouping) -> str:
    responses = grouping.responses
    settings = spec.model_dump_json(include=_ANALYSIS_KEYS), responses.scale, responses.groups, responses.paired
    digest = hashlib.sha256(repr((grouping.name, settings, responses.sizes.tolist(), versions())).encode())
    for answers in responses.answers:
        digest.update(np.ascontiguousarray(answers).data)
    return digest.hexdigest()


def _stored_analyses(directory: str | Path) -> dict[str, dict[str, list[Record]]]:
    """By fingerprint, the records that came from analysing a grouping."""
    with suppress(InputError):  # nothing is stored there, or something else is
        tables = Results.read(Path(directory) / "results.json").tables
        return {
            analysis["fingerprint"]: {
                table: [
                    row for row in rows if row.get("grouping") == analysis["grouping"] and row.get("stage") != "data"
                ]
                for table, rows in tables.items()
            }
            for analysis in tables["analyses"]
        }
    return {}
