"""Data files as users bring them, hard data and mistakes, from the command line to the report."""

import io
import json
import shutil
import tempfile
from contextlib import redirect_stderr, redirect_stdout
from functools import cache
from pathlib import Path

import pytest

from mireport.cli.app import main
from tests.inputs.judge import Run, judge, says

CASES = Path(__file__).parent / "cases"
EXPECTED = {path.name: json.loads((path / "expect.json").read_bytes()) for path in sorted(CASES.iterdir())}


@cache
def run(case: str) -> Run:
    """A copy, so that the case's name cannot supply a word that the message lacks."""
    with tempfile.TemporaryDirectory() as name:
        source, out, output = Path(name, "in"), Path(name, "out"), io.StringIO()
        shutil.copytree(CASES / case, source)
        before = {path: path.read_bytes() for path in source.iterdir()}
        with redirect_stdout(output), redirect_stderr(output):
            status = main(["run", str(next(source.glob("spec.*"))), "--out", str(out)])
        assert {path: path.read_bytes() for path in source.iterdir()} == before
        results, html = (
            path.read_text("utf-8") if path.exists() else "" for path in (out / "results.json", out / "report.html")
        )
        return Run(status, output.getvalue().replace(name, ""), results, html)


@pytest.mark.parametrize("case", EXPECTED)
def test_case_has_an_accepted_outcome(case):
    accepted = EXPECTED[case]["accept"]
    twins = {want["twin"]: run(want["twin"]) for want in accepted if "twin" in want}
    faults = [judge(want, run(case), twins) for want in accepted]
    assert not all(faults), faults


@pytest.mark.parametrize("case", [case for case, expected in EXPECTED.items() if "init" in expected])
def test_init_says_what_the_file_holds(case, tmp_path, capsys):
    data = shutil.copy(next((CASES / case).glob("data.*")), tmp_path)
    spec = tmp_path / "spec.yaml"
    main(["init", str(data), "--out", str(spec)])
    said = spec.read_text("utf-8") if spec.exists() else "".join(capsys.readouterr()).replace(str(tmp_path), "")
    assert says(said, EXPECTED[case]["init"]), said
