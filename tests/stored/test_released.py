"""What any released version stored opens whole, and renders."""

import lxml.html
import pytest

from mireport import Results
from tests.stored.files import FILES, content, saved


def assert_within(old, new, place=()):
    """Later formats may add keys, but neither lose nor change a value."""
    if isinstance(old, dict):
        for key, value in old.items():
            assert_within(value, new[key], (*place, key))
    elif isinstance(old, list):
        for index, (before, after) in enumerate(zip(old, new, strict=True)):
            assert_within(before, after, (*place, index))
    else:
        assert (new, type(new)) == (old, type(old)), place


@pytest.mark.parametrize(("name", "version"), FILES)
def test_every_stored_value_is_still_there(name, version, tmp_path):
    stored = content(name, version)
    results = Results.read(saved(stored, tmp_path))
    assert stored.pop("schema") == version
    assert bool(stored.pop("logo", None)) == bool(results.logo)
    assert_within(stored, {"spec": results.spec, "versions": results.versions, "data": results.data} | results.tables)


@pytest.mark.parametrize(("name", "version"), FILES)
def test_it_renders_and_can_be_stored_again(name, version, tmp_path):
    stored = content(name, version)
    results = Results.read(saved(stored, tmp_path))
    results.write(tmp_path / "out", ["html"])
    text = lxml.html.fromstring((tmp_path / "out/report.html").read_text(encoding="utf-8")).text_content()
    for label in [stored["spec"]["title"], *(row["group"] for row in stored["samples"])]:
        assert label in text
    assert stored["items"][0]["factor"] in repr(results)
    assert Results.read(tmp_path / "out/results.json") == results.shareable()


def test_format_1_renders_as_every_kind_of_document(tmp_path):
    results = Results.read(saved(content("calibrated"), tmp_path))
    results.write(tmp_path / "out", ["pdf", "docx", "tex"])
    starts = {"report.pdf": b"%PDF", "report.docx": b"PK", "report.tex": b"%", "lavaan.R": b"#"}
    for name, start in starts.items():
        assert (tmp_path / "out" / name).read_bytes().startswith(start)
