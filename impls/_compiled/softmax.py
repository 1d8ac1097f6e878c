"""The softmax of a block of rows that stays in cache, in two halves.

The exponentials run over the block as one flat array, so they fill their vectors however short the
rows are. In three short loops the processor overlaps many rows; in one long loop it could not.
"""

import numpy as np

from impls._compiled.exp_log import exp
from impls._compiled.jit import inline
from impls._compiled.pointers import Doubles, prefetch
from impls._compiled.vectors import (
    LANES,
    STRIP,
    load,
    load_first,
    max_lanes,
    maximum,
    splat,
    store,
    store_first,
    sum_lanes,
)


@inline
def exponentiate(
    scores: Doubles, stride: int, rows: int, K: int, odds: Doubles, highest: Doubles, out: Doubles
) -> None:
    """odds[row * K + k] = exp(score - highest[row]). `odds` has room for one more strip.

    Meanwhile `out`, where the result will go, and the next block of scores are fetched.
    """
    whole = K & -STRIP if K > STRIP else 0
    for row in range(rows):
        line, peak, nothing = scores + row * stride, -np.inf, splat(-np.inf)
        if whole:
            strip = load(line, 0, STRIP)
            for k in range(STRIP, whole, STRIP):
                strip = maximum(strip, load(line, k, STRIP))
            peak = max_lanes(strip)
        peaks = splat(peak)
        for k in range(whole, K, LANES):
            peaks = maximum(peaks, load_first(line, k, K - k, nothing))
        highest[row] = peak = max_lanes(peaks)
        for k in range(0, K, LANES):  # what spills into the next row is written over
            store(odds, row * K + k, load_first(line, k, K - k) - peak)
    for at in range(0, rows * K, STRIP):
        for line in range(0, STRIP, 8):
            prefetch(scores + (rows * stride + at + line))
            prefetch(out + (at + line))
        store(odds, at, exp(load(odds, at, STRIP)))


@inline
def normalize(
    odds: Doubles, rows: int, K: int, totals: Doubles, size: float, out: Doubles, stride: int
) -> None:
    """Scale each row into `out`, so that it adds up to `size`.

    `totals` starts with the odds that were set aside from each row, which count but are not
    written. It ends with the sum of those that were not.
    """
    whole, end = K & -STRIP if K > STRIP else 0, (rows - 1) * stride + K
    for row in range(rows):
        line, total = odds + row * K, 0.0
        if whole:
            strip = load(line, 0, STRIP)
            for k in range(STRIP, whole, STRIP):
                strip += load(line, k, STRIP)
            total = sum_lanes(strip)
        sums = splat(0.0)
        for k in range(whole, K, LANES):
            sums += load_first(line, k, K - k)
        total += sum_lanes(sums)
        scale, totals[row] = size / (totals[row] + total), total
        for k in range(0, K, LANES):
            at = row * stride + k
            store_first(out, at, load(line, k) * scale, end - at)
