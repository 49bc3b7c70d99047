import pytest

from mireport.calibration.replicate import thread_pools
from mireport.cli.app import main


@pytest.fixture(autouse=True, scope="session")
def one_blas_thread():
    """Test processes run side by side, and idle BLAS threads would spin on each other's cores."""
    with thread_pools().limit(limits=1):
        yield


@pytest.fixture
def mireport(capsys):
    """Calls a command, checks its exit status, and returns what it printed."""

    def call(command, status=0):
        found = main(command.split())
        output = "".join(capsys.readouterr())
        assert found == status, output
        return output

    return call
