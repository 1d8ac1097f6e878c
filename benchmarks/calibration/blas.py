"""BLAS-bound work: matrix products large enough to use every thread."""

import numpy as np

from benchmarks.calibration.planted import MOST_UNITS, only_size_one, planted_rungs

__all__ = ["base", "identical", "plus_5_percent", "plus_10_percent"]

SIZES = (1,)


def setup(n: int, rng: np.random.Generator) -> tuple[np.ndarray]:
    only_size_one(n)
    return (rng.random((2, MOST_UNITS, 160, 160)).swapaxes(0, 1).copy(),)


base, identical, plus_5_percent, plus_10_percent = planted_rungs(
    lambda two: (two[0] @ two[1])[0, 0]
)
