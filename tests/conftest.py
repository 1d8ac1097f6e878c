import os
from pathlib import Path

import pytest
from hypothesis import settings

# Before NumPy is imported: OpenBLAS's idle threads would spin, and slow the rung that runs next.
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")

# Seeded and quick. No deadline: the first example may compile.
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of public data and test cases beside the project."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("../shared, with the public data, is missing")
    return folder
