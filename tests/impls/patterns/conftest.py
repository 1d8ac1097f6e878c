"""Each test module imports its kernel as `ladder`."""

import numpy as np
import pytest


def pytest_generate_tests(metafunc):
    """`rung` is each rung of that ladder in turn."""
    if "rung" in metafunc.fixturenames:
        ladder = metafunc.module.ladder
        rungs = [getattr(ladder, name) for name in ladder.__all__]
        metafunc.parametrize("rung", rungs, ids=ladder.__all__)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(params=[1, 2, 3, 7])
def threads(request, monkeypatch):
    """Split the work as a machine with that many threads would, whatever this one has."""
    monkeypatch.setattr("numba.get_num_threads", lambda: request.param)
