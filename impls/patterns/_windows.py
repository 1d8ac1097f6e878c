"""The compiled part of `rolling_std`.

The windows that start within one block all contain the last value of the block's first window:
the seam. Measured from it, values have no offset left. Welford's update gives the mean and the
squared deviations of every tail (start to seam) and head (seam to end), and the formula of Chan,
Golub and LeVeque joins the two. Each lane of a vector works on a block of its own.
"""

from typing import Any

import numba

from impls._arrays import Floats
from impls._jit import inline, jit, span, threaded
from impls._simd import LANES, fma, load, splat, sqrt, store, vector


@threaded
def deviations_in_parts(
    parts: int, x: Floats, reciprocals: Floats, tails: Floats, result: Floats
) -> None:
    """`reciprocals` is 1/1 to 1/window. `tails` is scratch: for each part, two vectors a start."""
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
