"""The compiled part of `softmax_gradient`.

Rows go through in blocks that fit the cache. The exponentials run over a block as one flat array,
so they fill their vectors however few classes there are.
"""

import math

import numba
import numpy as np

from impls._arrays import Array, Floats
from impls._jit import parts_for, span, strict, threaded
from impls._simd import (
    LANES,
    load,
    load_first,
    max_lanes,
    maximum,
    prefetch,
    select,
    store,
    store_first,
    sum_lanes,
    vector,
)
from impls.patterns._inputs import check_labels
from impls.patterns._odds import exp_strip
from impls.patterns._tiles import TILE, aligned, scratch_for

_BLOCK = 512  # numbers; the product of its rows' totals is then at most 3¹⁷⁰


def loss_and_gradient(logits: Floats, labels: Array) -> tuple[float, Floats]:
    N, C = logits.shape
    parts, rows = min(N, parts_for(N * (C + 8), 20_000)), max(1, min(N, _BLOCK // C))
    gradient, scratch = np.empty((N, C)), scratch_for(parts, rows * (C + 1) + TILE)
    loss = _in_parts(parts, logits, labels, rows, scratch, gradient)
    if not loss >= 0:  # NaN is how a stray label is reported, but a logit can cause it too
        check_labels(labels, C)
    return loss / N, gradient


@threaded
def _in_parts(
    parts: int, logits: Floats, labels: Array, rows: int, scratch: Floats, gradient: Floats
) -> float:
    loss = 0.0
    for part in numba.prange(parts):
        start, stop = span(len(logits), part, parts)
        loss += _fill(
            logits[start:stop],
            labels[start:stop],
            rows,
            len(logits),
            aligned(scratch[part]),
            gradient[start:stop],
        )
    return loss


@strict
def _fill(
    logits: Floats, labels: Array, rows: int, batch: int, odds: Floats, gradient: Floats
) -> float:
    """Write the gradient of these rows, and return the sum of their losses."""
    N, C = logits.shape
    whole = (C - 1) // LANES * LANES  # one to four classes are left after these
    left = vector(0.0, 1.0, 2.0, 3.0) < C - whole
    loss = 0.0
    for first in range(0, N, rows):
        count = min(rows, N - first)
        # Shift each row by its maximum.
        behind = 0.0  # how far the true classes are below it
        for row in range(count):
            at, label = (first + row) * C, labels[numba.uint64(first + row)]
            if not 0 <= label < C:
                return np.nan
            last = load_first(logits, at + whole, C - whole)
            peaks = select(left, last, -np.inf)
            for c in range(0, whole, LANES):
                peaks = maximum(peaks, load(logits, at + c))
            highest = max_lanes(peaks)
            for c in range(0, whole, LANES):
                store(odds, row * C + c, load(logits, at + c) - highest)
            store(odds, row * C + whole, last - highest)
            behind += highest - logits[numba.uint64(first + row), numba.uint64(label)]

        for at in range(0, count * C, TILE):
            for ahead in (0, TILE // 2):  # the memory works while the arithmetic does
                prefetch(logits, (first + count) * C + at + ahead)
                prefetch(gradient, first * C + at + ahead)
            exp_strip(odds, at)

        # Set the true class's odds aside, after the block, so that the sums leave it out.
        owns = rows * C + TILE
        for row in range(count):
            at = numba.uint64(row * C + labels[numba.uint64(first + row)])
            odds[numba.uint64(owns + row)], odds[at] = odds[at], 0.0

        excess = 0.0  # the product of the rows' totals, less 1: one logarithm serves them all
        for row in range(count):
            last = select(left, load(odds, row * C + whole), 0.0)
            sums = last
            for c in range(0, whole, LANES):
                sums += load(odds, row * C + c)
            own, others = odds[numba.uint64(owns + row)], sum_lanes(sums)
            scale, at = 1 / (batch * (own + others)), (first + row) * C
            for c in range(0, whole, LANES):
                store(gradient, at + c, load(odds, row * C + c) * scale)
            if at + whole + LANES <= N * C:  # what spills into the next row is written over
                store(gradient, at + whole, last * scale)
            else:
                store_first(gradient, at + whole, last * scale, C - whole)
            label = numba.uint64(labels[numba.uint64(first + row)])
            gradient[numba.uint64(first + row), label] = -others * scale
            excess += (own - 1 + others) * (1 + excess)
        loss += behind + math.log1p(excess)
    return loss
