"""The same comparisons as pytest-benchmark cases, with its default settings."""

import importlib
import os
from typing import Any

import numpy as np
import pytest

from benchmarks.calibration.planted import UNITS


@pytest.mark.parametrize("rung", UNITS)
@pytest.mark.parametrize("comparison", range(int(os.environ["COMPARISONS"])))
def test_rung(benchmark: Any, comparison: int, rung: str) -> None:
    ladder = importlib.import_module(f"benchmarks.calibration.{os.environ['WORKLOAD']}")
    benchmark(getattr(ladder, rung), *ladder.setup(1, np.random.default_rng(0)))
