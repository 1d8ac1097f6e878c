"""Interpreter-bound work: a Python loop over floats, about 1 ms a call."""

import numpy as np

from benchmarks.calibration.planted import MOST_UNITS, only_size_one, planted_rungs

__all__ = ["base", "identical", "plus_5_percent", "plus_10_percent"]

SIZES = (1,)


def setup(n: int, rng: np.random.Generator) -> tuple[list[list[float]]]:
    only_size_one(n)
    return (rng.random((MOST_UNITS, 1500)).tolist(),)


def _sum_of_squares(values: list[float]) -> float:
    total = 0.0
    for value in values:
        total += value * value
    return total


base, identical, plus_5_percent, plus_10_percent = planted_rungs(_sum_of_squares)
