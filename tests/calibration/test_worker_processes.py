"""Workers when their parent is stopped, and the parent when a worker is."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from importlib.resources import files

import psutil
import pytest

pytestmark = pytest.mark.skipif(os.name != "posix", reason="sends signals")
PATIENCE = 60  # seconds after which a test gives up


@pytest.fixture
def command(tmp_path):
    """A calibration that would take hours."""
    example = str(files("mireport.specs") / "bfi-neuroticism.yaml")
    (tmp_path / "spec.json").write_text(json.dumps({"extends": example, "analysis": {"methods": ["ccfa"]}}))
    options = ["--replications", "30000", "--jobs", "2", "--format", "json"]
    with subprocess.Popen(
        [sys.executable, "-m", "mireport", "run", "spec.json", *options],
        cwd=tmp_path,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job inherits it ignored
    ) as process:
        yield process
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)


def a_worker(command, seconds_of_work=0.0):
    deadline = time.monotonic() + PATIENCE
    while command.poll() is None and time.monotonic() < deadline:
        for child in psutil.Process(command.pid).children():
            with suppress(psutil.Error):
                if "LokyProcess" in " ".join(child.cmdline()) and child.cpu_times().user >= seconds_of_work:
                    return child
        time.sleep(0.002)
    pytest.fail("no worker started")


def ending(command):
    """The workers hold the pipe too, so it closes only when all have ended."""
    errors = command.communicate(timeout=PATIENCE)[1]
    return command.returncode, [line for line in errors.splitlines() if "To shorten it" not in line]


@pytest.mark.parametrize("seconds_of_work", [0, 1])
def test_no_worker_outlives_a_killed_parent(command, seconds_of_work):
    a_worker(command, seconds_of_work)
    command.kill()
    assert ending(command)[0] == -signal.SIGKILL


def test_terminated_parent_tidies_up(command, tmp_path):
    a_worker(command, 1)
    command.terminate()
    assert ending(command) == (1, ["Interrupted."])
    assert not (tmp_path / "reports").exists()


@pytest.mark.parametrize("seconds_of_work", [0, 0.1])
def test_ctrl_c_while_workers_start(command, seconds_of_work):
    a_worker(command, seconds_of_work)
    os.killpg(command.pid, signal.SIGINT)
    assert ending(command) == (1, ["Interrupted."])


def test_killed_worker(command):
    a_worker(command, 1).kill()
    status, (message, *rest) = ending(command)
    assert status == 1 and "worker process was killed" in message and "--jobs" in message and not rest
