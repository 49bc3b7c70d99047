from pathlib import Path

import pytest

from tests.data.samples import study
from tests.folder.project import SPEC


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    (home := tmp_path / "smith-lab").mkdir()
    monkeypatch.chdir(home)
    study([("A", 130), ("B", 110)]).to_csv("data.csv", index=False)
    Path("spec.yaml").write_text(SPEC)
    return home


@pytest.fixture
def no_work(monkeypatch):
    """From when it is called, a command that gets as far as analysing fails."""

    def forbid():
        monkeypatch.setattr("mireport.pipeline.run", lambda *_, **__: pytest.fail("the work began"))

    return forbid
