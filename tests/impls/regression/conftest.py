import numpy as np
import pytest

RUNGS = ["python_loops", "partial_numpy", "full_numpy", "numba_loops", "numba_jit"]


@pytest.fixture(scope="session", params=RUNGS)
def rung(request):
    """rung(ladder) is one rung of that ladder; a test that uses it runs on each."""
    return lambda ladder: getattr(ladder, request.param)


@pytest.fixture
def rng():
    return np.random.default_rng(0)
