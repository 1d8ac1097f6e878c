"""The tuned `rolling_std`: running sums that only ever add.

The work of a running sum does not grow with the window. But the usual one subtracts each value that
leaves, and keeps its rounding error for good. These start afresh for every block instead.

A *block* is up to `window` neighbouring windows. They all contain one value, the *anchor*:

    window 0    a b c d              the anchor is d
    window 1      b c d e
    window 2        c d e f
    window 3          d e f g

So each window is a left piece (d, c d, b c d, ...) and a right piece (e, e f, ...). One running sum
goes left from the anchor and another goes right, with Welford's update for the mean and the squared
deviations. The formula of Chan, Golub and LeVeque joins the two pieces of each window. Values are
measured from the anchor, which removes any offset. Each lane of a vector has a block of its own.
"""

import math
from typing import Any

import numpy as np

from impls._arrays import Floats
from impls._compiled.jit import inline, parts_for, serial, span, threaded
from impls._compiled.pointers import Doubles
from impls._compiled.scratch import new_scratch, scratch_of
from impls._compiled.vectors import (
    LANES,
    fma,
    keep_first,
    load,
    load_first,
    mask_bits,
    splat,
    sqrt,
    store,
    sum_lanes,
    with_lane,
)
from impls.patterns._extremes import HUGE, TINY


def deviations(x: Floats, window: int) -> tuple[Floats, bool]:
    """Return (the deviations, whether extreme values may have spoiled any)."""
    x, count = x.ravel(), len(x) - window + 1
    result = np.empty(count)
    if count < LANES:
        return result, _one_by_one(x, window, count, result) > 0
    parts = parts_for(count, least_per_part=5000)
    scratch = new_scratch(parts, 2 * LANES * min(window, count // parts // LANES + 1))
    reciprocals = 1 / np.arange(1.0, window + 1)
    return result, _in_blocks(parts, x, window, count, reciprocals, scratch, result) > 0


@serial
def _one_by_one(x: Doubles, window: int, count: int, result: Doubles) -> float:
    """The plain loops with vectors along the window, for too few windows to fill the lanes."""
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
    scratch: Doubles,
    result: Doubles,
) -> float:
    """Write one part's results, and return whether extreme values may have spoiled any."""
    start, stop = span(count, part, parts)
    block, lefts = min(window, (stop - start) // LANES), scratch_of(scratch, part)
    reciprocal, suspect = 1 / window, 0
    for wanted in range(start, stop, LANES * block):
        first = min(wanted, stop - LANES * block)  # the last blocks overlap those before them
        anchors, out = x + (first + window - 1), result + first
        anchor = _gather(anchors, block)

        total = mean = squares = splat(0.0)
        for size in range(1, window):
            value = _gather(anchors + -size, block) - anchor
            total, mean, squares = _welford(value, total, mean, squares, reciprocals[size])
            at = window - 1 - size
            if at < block:
                store(lefts, 2 * LANES * at, mean)
                store(lefts, 2 * LANES * at + LANES, squares)
        if block == window:  # the last left piece is the anchor alone
            store(lefts, 2 * LANES * (window - 1), 0.0)
            store(lefts, 2 * LANES * (window - 1) + LANES, 0.0)
        # The first window is all left piece. Adding 0 × anchor gives NaN for an infinite anchor.
        suspect |= _write_roots(fma(anchor, 0.0, squares) * reciprocal, out, block)

        total = mean = squares = splat(0.0)
        for at in range(1, block):
            value = _gather(anchors + at, block) - anchor
            total, mean, squares = _welford(value, total, mean, squares, reciprocals[at - 1])
            gap = mean - load(lefts, 2 * LANES * at)
            within = squares + load(lefts, 2 * LANES * at + LANES)
            joined = fma(gap * gap, at * (window - at) * reciprocal, within)
            suspect |= _write_roots(joined * reciprocal, out + at, block)
    return suspect != 0 and _any_extreme(x + start, stop - start + window - 1)


@inline
def _welford(value: Any, total: Any, mean: Any, squares: Any, reciprocal: float) -> tuple[Any, ...]:
    """Add a value. The mean comes from a total, so the next step need not wait for it."""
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
def _write_roots(variances: Any, out: Doubles, stride: int) -> int:
    """Write the square roots. Return a bit for each that is near 0 or not finite."""
    roots = sqrt(variances)
    for lane in range(LANES):
        out[lane * stride] = roots[lane]
    return mask_bits((variances > TINY**2) & (variances < np.inf)) ^ ((1 << LANES) - 1)


@inline
def _any_extreme(x: Doubles, count: int) -> bool:
    found = 0
    for i in range(0, count, LANES):
        sizes = abs(load_first(x, i, count - i))
        found |= mask_bits(((sizes > 0.0) & (sizes < TINY)) | ((sizes > HUGE) & (sizes < np.inf)))
    return found != 0
