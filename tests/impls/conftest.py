import numba
import pytest


@pytest.fixture(scope="session", autouse=True)
def started_threads():
    """Some tests replace `get_num_threads`, whose first call is what starts Numba's threads."""
    numba.get_num_threads()
