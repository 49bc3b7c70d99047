"""Finished replications on disk, so that a study can resume or grow."""

import hashlib
import io
import json
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from mireport.battery.plan import Plan
from mireport.battery.statistics import Key, Statistics
from mireport.files import replace_file
from mireport.study.conditions import Condition
from mireport.versions import versions


class Store:
    """One condition's statistics, in files named by their first replication.

    The folder is named by all that the statistics rest on, so those of another spec or version are never seen.
    """

    def __init__(self, root: Path, condition: Condition, plan: Plan, seed: int) -> None:
        self._folder = root / hashlib.sha256(repr((condition.key, plan, seed, versions())).encode()).hexdigest()[:24]

    def load(self, most: int) -> list[Statistics]:
        """The first replications, up to a file that is missing or damaged. The rest are drawn again, the same."""
        runs: list[Statistics] = []
        while len(runs) < most:
            try:
                with np.load(io.BytesIO(self._path(len(runs)).read_bytes())) as file:
                    arrays = dict(file)
            except (FileNotFoundError, BadZipFile, EOFError, ValueError, zlib.error):
                break
            runs += _runs({tuple(json.loads(name)): array for name, array in arrays.items()})
        return runs[:most]

    def save(self, first: int, runs: Sequence[Statistics]) -> None:
        content = io.BytesIO()
        arrays: dict = {json.dumps(path): array for path, array in _arrays(Statistics.stack(runs))}
        np.savez_compressed(content, **arrays)
        replace_file(self._path(first), content.getvalue())

    def _path(self, first: int) -> Path:
        return self._folder / f"{first:06}.npz"


def _arrays(stack: Statistics) -> Iterator[tuple[tuple, np.ndarray]]:
    """Each after its path: the field's name, and any key within it."""
    for name, value in vars(stack).items():
        if isinstance(value, Statistics):
            yield from (((name, *path), array) for path, array in _arrays(value))
        elif isinstance(value, dict):
            yield from (((name, *key), array) for key, array in value.items())
        elif value is not None:
            yield (name,), value


def _runs(arrays: dict[tuple, np.ndarray]) -> list[Statistics]:
    runs = [Statistics() for _ in arrays["base_fit",]]
    for (name, *key), array in arrays.items():
        for run, own in zip(runs, array, strict=True):
            if not key:
                setattr(run, name, own)
            elif name != "mended":
                getattr(run, name)[Key(*key)] = own
    if mended := {path[1:]: array for path, array in arrays.items() if path[0] == "mended"}:
        for run, own_mended in zip(runs, _runs(mended), strict=True):
            run.mended = own_mended
    return runs
