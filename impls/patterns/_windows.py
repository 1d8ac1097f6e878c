"""The compiled part of `rolling_std`.

The windows that start within one block all contain the last value of the block's first window:
the seam. Measured from it, values have no offset left. Welford's update gives the mean and the
squared deviations of every tail (start to seam) and head (seam to end), and the formula of Chan,
Golub and LeVeque joins the two. Each lane of a vector works on a block of its own.
"""

import math
from typing import Any

import numba
import numpy as np

from impls._arrays import Floats
from impls._jit import inline, jit, parts_for, span, strict, threaded
from impls._simd import LANES, fma, load, load_first, select, splat, sqrt, store, sum_lanes, vector


def deviations(x: Floats, window: int) -> Floats:
    result = np.empty(len(x) - window + 1)
    if len(result) < LANES:
        _one_by_one(x, window, result)
        return result
    parts = parts_for(len(result), 15_000)
    block = min(window, len(result) // parts // LANES + 1)
    # Two vectors for each start in a block, and a gap that keeps threads off each other's lines.
    _in_parts(
        parts, x, 1 / np.arange(1.0, window + 1), np.empty((parts, block + 4, 2 * LANES)), result
    )
    return result


@strict
def _one_by_one(x: Floats, window: int, result: Floats) -> None:
    """Too few windows to fill the lanes: two passes over each, with the vectors along it."""
    for i in range(len(result)):
        total = squares = splat(0.0)
        for lag in range(0, window, LANES):
            total += _offsets(x, i, lag, window, 0.0)
        mean = sum_lanes(total) / window
        for lag in range(0, window, LANES):
            gaps = _offsets(x, i, lag, window, mean)
            squares = fma(gaps, gaps, squares)
        result[i] = math.sqrt(sum_lanes(squares) / window)


@inline
def _offsets(x: Floats, i: int, lag: int, window: int, mean: float) -> Any:
    """Four values of window i, less its first and then less `mean`; 0 past its end."""
    values = load_first(x, i + lag, window - lag) - x[i] - mean
    return select(vector(0.0, 1.0, 2.0, 3.0) < window - lag, values, 0.0)


@threaded
def _in_parts(parts: int, x: Floats, reciprocals: Floats, tails: Floats, result: Floats) -> None:
    for part in numba.prange(parts):
        start, stop = span(len(result), part, parts)
        _deviations(x[start:], reciprocals, tails[part], result[start:stop])


@jit
def _deviations(x: Floats, reciprocals: Floats, tails: Floats, result: Floats) -> None:
    window = len(reciprocals)
    block = min(window, (len(result) + LANES - 1) // LANES)
    last = len(result) - block  # the final blocks overlap, and so stay inside the arrays
    for a in range(0, len(result), LANES * block):
        starts = (
            min(a, last),
            min(a + block, last),
            min(a + 2 * block, last),
            min(a + 3 * block, last),
        )
        seam = _gather(x, starts, window - 1)

        total = mean = squares = splat(0.0)
        for size in range(window):
            at = window - 1 - size
            value = _gather(x, starts, at) - seam
            total, mean, squares = _add(
                value, total, mean, squares, reciprocals[numba.uint64(size)]
            )
            if at < block:
                store(tails, 2 * LANES * at, mean)
                store(tails, 2 * LANES * at + LANES, squares)
        _scatter(result, starts, 0, sqrt(squares * reciprocals[-1]))

        total = mean = squares = splat(0.0)
        for at in range(1, block):
            value = _gather(x, starts, window - 1 + at) - seam
            total, mean, squares = _add(
                value, total, mean, squares, reciprocals[numba.uint64(at - 1)]
            )
            gap = mean - load(tails, 2 * LANES * at)
            within = squares + load(tails, 2 * LANES * at + LANES)
            joined = fma(gap * gap, at * (window - at) * reciprocals[-1], within)
            _scatter(result, starts, at, sqrt(joined * reciprocals[-1]))


@inline
def _add(
    value: Any, total: Any, mean: Any, squares: Any, reciprocal: float
) -> tuple[Any, Any, Any]:
    """Welford's update, with the mean taken from a total: a shorter chain from step to step."""
    total += value
    new_mean = total * reciprocal
    return total, new_mean, fma(value - mean, value - new_mean, squares)


# An unsigned index spares Numba's test for a negative one.


@inline
def _gather(x: Floats, starts: tuple[int, int, int, int], at: int) -> Any:
    a, b, c, d = starts
    index = numba.uint64
    return vector(x[index(a + at)], x[index(b + at)], x[index(c + at)], x[index(d + at)])


@inline
def _scatter(result: Floats, starts: tuple[int, int, int, int], at: int, values: Any) -> None:
    for lane in range(LANES):
        result[numba.uint64(starts[lane] + at)] = values[lane]
