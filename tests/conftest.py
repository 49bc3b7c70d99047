import pytest

from mireport.calibration.replicate import thread_pools


@pytest.fixture(autouse=True, scope="session")
def one_blas_thread():
    """Test processes run side by side, and idle BLAS threads would spin on each other's cores."""
    with thread_pools().limit(limits=1):
        yield
