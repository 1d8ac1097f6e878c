"""Memory-bound work: one pass over 160 MB, far more than any cache holds."""

import numpy as np

from benchmarks.calibration.planted import MOST_UNITS, only_size_one, planted_rungs

__all__ = ["base", "identical", "plus_5_percent", "plus_10_percent"]

SIZES = (1,)


def setup(n: int, rng: np.random.Generator) -> tuple[np.ndarray]:
    only_size_one(n)
    return (np.full((MOST_UNITS, 1_000_000), rng.integers(100)),)


base, identical, plus_5_percent, plus_10_percent = planted_rungs(np.max)
