"""Sliding windows: the standard deviation of every run of `window` neighbours.

Use it when a loop slices `x[i : i + window]`. A view of all windows is free, but arithmetic on it
takes N × window in time and memory. Running sums take only N, and the trap is in them:
mean(x²) - mean(x)² cancels on data with a large offset, and a sum that once held a spike or a NaN
spoils every later window.

x N, window → N - window + 1 population standard deviations: exactly 0 for a constant window, NaN
for one that holds a NaN or an infinity. The input is a random walk near 1e9, with a window of 32.
"""

import math

import numba
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from impls._arrays import Array, Floats, floats, read_only, whole_number
from impls._compiled.cache import CACHE
from impls.patterns._extremes import fix_extreme_deviations
from impls.patterns._tuned.rolling_std import deviations

__all__ = ["python_loops", "partial_numpy", "full_numpy", "numba_loops", "numba_jit"]

HAND_TUNED = ("numba_jit",)
REPLACES = "A statistic of each row, column, group or window"
WINDOW = 32
SIZES = (10, 100, 1000, 10_000, 100_000, 300_000)
SIZE_LABEL = "windows"
MAX_SIZE = {"python_loops": 1000}
WORK = {"bytes": lambda n: 16 * n}


def setup(n: int, rng: np.random.Generator) -> tuple[Floats, int]:
    return 1e9 + rng.normal(size=n + WINDOW - 1).cumsum(), WINDOW


def python_loops(x: Array, window: int) -> Floats:
    """Two passes over each window, measured from its first value so that the offset drops out."""
    x, window, count = _prepared(x, window)
    result = np.empty(count)
    for i in range(count):
        mean = 0.0
        for lag in range(window):
            mean += x[i + lag] - x[i]
        mean /= window
        squares = 0.0
        for lag in range(window):
            squares += (x[i + lag] - x[i] - mean) ** 2
        result[i] = math.sqrt(squares / window)
    return fix_extreme_deviations(result, x, window)


def partial_numpy(x: Array, window: int) -> Floats:
    """The loops swap: the short one over lags stays, and each step handles all windows."""
    x, window, count = _prepared(x, window)
    first, mean, squares = x[:count], np.zeros(count), np.zeros(count)
    for lag in range(window):
        mean += x[lag : lag + count] - first
    mean /= window
    for lag in range(window):
        squares += (x[lag : lag + count] - first - mean) ** 2
    return fix_extreme_deviations(np.sqrt(squares / window), x, window)


def full_numpy(x: Array, window: int) -> Floats:
    """No loop, but two temporaries of N × window."""
    x, window, _ = _prepared(x, window)
    windows = sliding_window_view(x, window)
    return fix_extreme_deviations((windows - windows[:, :1]).std(axis=1), x, window)


def numba_loops(x: Array, window: int) -> Floats:
    """The plain loops again, compiled, with threads sharing the windows.

    There is no `fastmath`: it would allow the compiler to reorder the subtractions, and their order
    is what removes the offset.
    """
    x, window, _ = _prepared(x, window)
    return fix_extreme_deviations(_deviations(read_only(x), window), x, window)


@numba.njit(parallel=True, cache=CACHE)
def _deviations(x: Floats, window: int) -> Floats:
    result = np.empty(len(x) - window + 1)
    for i in numba.prange(len(result)):
        mean = squares = 0.0
        for lag in range(window):
            mean += x[i + lag] - x[i]
        mean /= window
        for lag in range(window):
            squares += (x[i + lag] - x[i] - mean) ** 2
        result[i] = math.sqrt(squares / window)
    return result


def numba_jit(x: Array, window: int) -> Floats:
    """Another algorithm, whose work does not grow with the window: running sums that only add.

    Neighbouring windows have a value in common. One sum runs left from it and another right, and
    each window joins a piece of each. So no sum holds a value from outside its window.
    """
    x, window, _ = _prepared(x, window)
    result, suspect = deviations(x, window)
    return fix_extreme_deviations(result, x, window) if suspect else result


def _prepared(x: Array, window: int) -> tuple[Floats, int, int]:
    """Return (x, window, the number of windows)."""
    x, window = floats(x), whole_number(window, "window", 1)
    if x.ndim != 1 or len(x) < window:
        raise ValueError(f"x must have one dimension and fill a window of {window}, not {x.shape}")
    return x, window, len(x) - window + 1
