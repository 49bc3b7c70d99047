"""What differs on Windows and macOS, as far as it can be tried anywhere."""

import io
import platform
import sys
from pathlib import Path

import pytest

from mireport.cli.terminal import prepare_streams, say
from mireport.data.reading.stored import read_parquet
from mireport.errors import InputError
from mireport.report.pango import missing_pango
from mireport.shell import command_line


@pytest.mark.parametrize(
    ("system", "expected"),
    [
        ("win32", r'''mireport render "C:\Ann's study\out" out\Größe.yaml "a&b" --format "html,pdf"'''),
        ("linux", r"""mireport render 'C:\Ann'"'"'s study\out' 'out\Größe.yaml' 'a&b' --format html,pdf"""),
    ],
)
def test_commands_are_quoted_for_the_shell(monkeypatch, system, expected):
    monkeypatch.setattr(sys, "platform", system)
    assert command_line("render", r"C:\Ann's study\out", r"out\Größe.yaml", "a&b", "--format", "html,pdf") == expected


@pytest.mark.parametrize(
    ("encoding", "expected"),
    [
        ("cp1252", r"Delta chi² = 3, d = -0.30, omega >= .7, für \u5973"),
        ("cp932", r"Δχ2 = 3, d = －0.30, ω >= .7, f\xfcr 女"),
        ("utf-8", "Δχ² = 3, d = −0.30, ω ≥ .7, für 女"),
    ],
)
def test_redirected_output_keeps_its_signs(monkeypatch, encoding, expected):
    stream = io.TextIOWrapper(io.BytesIO(), encoding)
    monkeypatch.setattr(sys, "stdout", stream)
    prepare_streams()
    say("Δχ² = 3, d = −0.30, ω ≥ .7, für 女")
    assert stream.buffer.getvalue().decode(encoding).strip() == expected


@pytest.mark.parametrize("system", ["Windows", "Darwin", "Linux"])
def test_the_steps_to_pango_are_those_of_this_system(monkeypatch, system):
    monkeypatch.setattr(platform, "system", lambda: system)
    steps = {"Windows": "MSYS2", "Darwin": "DYLD_FALLBACK_LIBRARY_PATH", "Linux": "apt install"}
    assert [own for own, step in steps.items() if step in missing_pango()] == [system]


def test_parquet_without_pyarrow(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow.parquet", None)
    with pytest.raises(InputError, match="pip install pyarrow"):
        read_parquet(Path("data.parquet"), [])
