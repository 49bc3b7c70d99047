"""What a report loads, and what it keeps between runs."""

import gc
import os
import subprocess
import sys

import lxml.etree

from mireport.report.figures.sheet import Pen, Sheet
from mireport.report.garbage import collection_paused


def render(folder, temporary):
    """In a new process. Gives the HTML, and whether matplotlib was imported."""
    code = "import sys; from mireport.cli.app import main; assert main() == 0; print('matplotlib' in sys.modules)"
    command = [sys.executable, "-c", code, "render", folder, "--format", "html"]
    done = subprocess.run(command, capture_output=True, check=True, env=os.environ | {"TMPDIR": str(temporary)})
    return (folder / "report.html").read_bytes(), done.stdout.split()[-1] == b"True"


def test_compiled_templates_change_nothing_even_if_damaged(study, tmp_path):
    folder, temporary = tmp_path / "out", tmp_path / "temporary"
    temporary.mkdir()
    study("partial").write(folder, ["json"])
    first, with_matplotlib = render(folder, temporary)
    assert not with_matplotlib
    kept = sorted(temporary.rglob("*.cache"))
    assert len(kept) > 2
    for place, path in enumerate(kept[::2]):
        path.write_bytes(path.read_bytes()[: 20 + 30 * place])
    assert render(folder, temporary)[0] == first


def test_a_figure_frees_its_bitmap_without_the_garbage_collector():
    sheet = Sheet(40)
    sheet.text(20, 20, "label")
    gc.collect()
    with collection_paused():
        before = sum(type(own).__name__ == "RendererAgg" for own in gc.get_objects())
        sheet.export("png")
        assert sum(type(own).__name__ == "RendererAgg" for own in gc.get_objects()) == before


def test_a_label_that_must_be_joined_is_drawn_as_an_outline():
    def texts(*labels):
        sheet = Sheet(40)
        sheet.line([(0, 0), (10, 10)], Pen())
        for label in labels:
            sheet.text(20, 20, label)
        return [text.text for text in lxml.etree.fromstring(sheet.svg).iter("{*}text")]

    assert texts("<a> & b") == texts("<a> & b", "نساء") == ["<a> & b"]
