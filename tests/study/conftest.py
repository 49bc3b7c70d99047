import json
from pathlib import Path

import pandas as pd
import pytest

from mireport.cli.app import main


@pytest.fixture
def write_study(tmp_path):
    """A small and quick study, with some keys of its grid or of the whole replaced."""

    def write(grid=None, name="study.json", **keys):
        small = {"items": 5, "group_sizes": 150, "loadings": 0.7}
        study = {"replications": 6, "analysis": {"methods": "ccfa", "baselines": "anchored"}} | keys
        study["grid"] = [small | own for own in grid] if isinstance(grid, list) else small | (grid or {})
        (tmp_path / name).write_text(json.dumps(study, indent=1))
        return tmp_path / name

    return write


@pytest.fixture
def simulate(tmp_path):
    def run(study: Path, *options: str, out="out", formats="json", jobs="1") -> pd.DataFrame:
        arguments = [str(study), "--out", str(tmp_path / out), "--format", formats, "--jobs", jobs, *options]
        assert main(["simulate", *arguments]) == 0
        return pd.read_csv(tmp_path / out / "rates.csv")

    return run
