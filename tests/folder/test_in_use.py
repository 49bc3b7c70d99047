"""A file that is open in a viewer on Windows costs nothing else, and does not pass for the new result."""

import errno
from pathlib import Path

import pytest

import mireport as api
from mireport.report.write import ReportError
from tests.folder.project import SPEC, alpha_in, edit, files, put

RUN = "run spec.yaml --out out --format html,docx"
NOTE = "report.docx-IS-OUT-OF-DATE.txt"


@pytest.fixture(params=["shares reading", "shares writing too"])
def opened(request, mireport, monkeypatch):
    """The names of the files that are open. The spec has been edited since they were written."""
    names, rename, open_file = set(), Path.rename, Path.open

    def refuse(path):
        if path.name in names:
            raise PermissionError(errno.EACCES, "used by another process", str(path))

    def renaming(source, target):
        refuse(source)
        return rename(source, target)

    def opening(path, mode="r", *arguments, **options):
        if "+" in mode and request.param == "shares reading":
            refuse(path)
        return open_file(path, mode, *arguments, **options)

    mireport(RUN)
    edit("spec.yaml", "0.05", "0.01")
    monkeypatch.setattr(Path, "rename", renaming)
    monkeypatch.setattr(Path, "open", opening)
    return names


def test_the_rest_is_written_and_the_next_run_tidies_up(mireport, opened):
    before = files("out")
    opened.add("report.docx")
    output, after = mireport(RUN, 1), files("out")
    assert "report.docx is out of date" in output and "Close it" in output
    assert alpha_in("out") == 0.01 and after["report.html"] != before["report.html"]
    assert after["report.docx"] == before["report.docx"] != after["report-NEW.docx"]
    assert "report-NEW.docx" in Path("out", NOTE).read_text("utf-8")

    opened.add("report-NEW.docx")
    edit("spec.yaml", "0.01", "0.02")
    assert "The new one is report-NEW-NEW.docx" in mireport(RUN, 1)
    opened.clear()
    verdict = mireport(RUN).partition("Wrote")[0]
    assert set(files("out")) == set(before)
    assert verdict.splitlines()[0] in output


def test_the_note_stays_until_its_file_is_replaced(mireport, opened):
    before = set(files("out"))
    opened.add("report.docx")
    with pytest.raises(ReportError, match="Close it"):
        api.run("spec.yaml").write("out", ["html"])
    assert set(files("out")) == before | {NOTE}
    opened.clear()
    mireport("render out --format html")
    assert NOTE in files("out")
    mireport("render out --format docx")
    assert set(files("out")) == before


def test_the_index_does_not_link_to_it(mireport, opened):
    put("other.yaml", SPEC.replace("title: Worry", "title: Other"))
    mireport("run spec.yaml other.yaml --format docx")
    opened.add("report.docx")
    edit("spec.yaml", "0.01", "0.02")
    mireport("run spec.yaml --format docx", 1)
    index = Path("reports/index.html").read_text("utf-8")
    assert "other/report.docx" in index and "spec/report.docx" not in index


def test_nothing_stands_in_for_the_results(mireport, opened):
    before = files("out")
    opened.add("results.json")
    assert "results.json is in use" in mireport(RUN, 1)
    assert files("out") == before
