"""The compiled part of `rolling_std`.

The windows that start within one block all contain the last value of the block's first window:
the seam. Measured from it, values have no offset left. Welford's update gives the mean and the
squared deviations of every tail (start to seam) and head (seam to end), and the formula of Chan,
Golub and LeVeque joins the two. Each lane of a vector works on a block of its own.
"""

import math
from typing import Any

import numpy as np

from impls._arrays import Floats
from impls._compiled.jit import inline, parts_for, serial, span, threaded
from impls._compiled.pointers import Doubles
from impls._compiled.scratch import room_of, scratch
from impls._compiled.vectors import (
    LANES,
    bits,
    fma,
    keep_first,
    load,
    load_first,
    splat,
    sqrt,
    store,
    sum_lanes,
    with_lane,
)
from impls.patterns._extremes import HUGE, TINY


def deviations(x: Floats, window: int) -> tuple[Floats, bool]:
    """(the deviations, whether extreme values may have spoiled any)"""
    x, count = x.ravel(), len(x) - window + 1
    result = np.empty(count)
    if count < LANES:
        return result, _one_by_one(x, window, count, result) > 0
    parts = parts_for(count, 5000)
    space = scratch(parts, 2 * LANES * min(window, count // parts // LANES + 1))
    reciprocals = 1 / np.arange(1.0, window + 1)
    return result, _in_blocks(parts, x, window, count, reciprocals, space, result) > 0


@serial
def _one_by_one(x: Doubles, window: int, count: int, result: Doubles) -> float:
    """Too few windows to fill the lanes: two passes over each, with the vectors along it."""
    for i in range(count):
        total = squares = splat(0.0)
        for lag in range(0, window, LANES):
            total += keep_first(load_first(x, i + lag, window - lag) - x[i], window - lag)
        mean = sum_lanes(total) / window
        for lag in range(0, window, LANES):
            gaps = keep_first(load_first(x, i + lag, window - lag) - x[i] - mean, window - lag)
            squares = fma(gaps, gaps, squares)
        result[i] = math.sqrt(sum_lanes(squares) / window)
    return _any_extreme(x, count + window - 1)


@threaded
def _in_blocks(
    part: int,
    parts: int,
    x: Doubles,
    window: int,
    count: int,
    reciprocals: Doubles,
    space: Doubles,
    result: Doubles,
) -> float:
    start, stop = span(count, part, parts)
    block, tails = min(window, (stop - start) // LANES), room_of(space, part)
    share, doubtful = 1 / window, 0
    for wanted in range(start, stop, LANES * block):
        first = min(wanted, stop - LANES * block)  # the last blocks overlap those before them
        seams, out = x + (first + window - 1), result + first
        seam = _gather(seams, block)

        total = mean = squares = splat(0.0)
        for size in range(1, window):
            value = _gather(seams + -size, block) - seam
            total, mean, squares = _add(value, total, mean, squares, reciprocals[size])
            at = window - 1 - size
            if at < block:
                store(tails, 2 * LANES * at, mean)
                store(tails, 2 * LANES * at + LANES, squares)
        if block == window:  # the last tail is the seam alone
            store(tails, 2 * LANES * (window - 1), 0.0)
            store(tails, 2 * LANES * (window - 1) + LANES, 0.0)
        doubtful |= _finish(fma(seam, 0.0, squares) * share, out, block)

        total = mean = squares = splat(0.0)
        for at in range(1, block):
            value = _gather(seams + at, block) - seam
            total, mean, squares = _add(value, total, mean, squares, reciprocals[at - 1])
            gap = mean - load(tails, 2 * LANES * at)
            within = squares + load(tails, 2 * LANES * at + LANES)
            joined = fma(gap * gap, at * (window - at) * share, within)
            doubtful |= _finish(joined * share, out + at, block)
    return doubtful != 0 and _any_extreme(x + start, stop - start + window - 1)


@inline
def _add(value: Any, total: Any, mean: Any, squares: Any, reciprocal: float) -> tuple[Any, ...]:
    """Welford's update, with the mean taken from a total: a shorter chain from step to step."""
    total += value
    new_mean = total * reciprocal
    return total, new_mean, fma(value - mean, value - new_mean, squares)


@inline
def _gather(x: Doubles, stride: int) -> Any:
    values = splat(x[0])
    for lane in range(1, LANES):
        values = with_lane(values, lane, x[lane * stride])
    return values


@inline
def _finish(variances: Any, out: Doubles, stride: int) -> int:
    """Write the roots. The result has a bit for each that is nearly 0 or not finite."""
    roots = sqrt(variances)
    for lane in range(LANES):
        out[lane * stride] = roots[lane]
    return bits((variances > TINY**2) & (variances < np.inf)) ^ (1 << LANES) - 1


@inline
def _any_extreme(x: Doubles, count: int) -> bool:
    found = 0
    for i in range(0, count, LANES):
        sizes = abs(load_first(x, i, count - i))
        found |= bits(((sizes > 0.0) & (sizes < TINY)) | ((sizes > HUGE) & (sizes < np.inf)))
    return found != 0
