"""The two compiled passes of `standardize`.

A value is measured from the first row and then from the mean so far: gap = (x - first) - shift.
Gaps are small, so their squares lose nothing to cancellation, and one pass is enough for both the
mean and the variance.

Rows may be narrower than a vector. So a tile of rows is taken as one flat run, and the numbers that
belong to each column are repeated until they fill a whole number of vectors: `period` values.
"""

import math

import numpy as np

from impls._arrays import Array, Floats
from impls._compiled.jit import inline, parts_for, serial, span, threaded
from impls._compiled.matrix import Matrix, describe, fetch
from impls._compiled.pointers import Doubles
from impls._compiled.scratch import clear, padded, room_of, scratch
from impls._compiled.vectors import (
    LANES,
    STRIP,
    fma,
    keep_first,
    load,
    load_first,
    splat,
    store,
    store_first,
    sum_lanes,
)

_WORTH_A_THREAD = 20_000  # elements
# A part's room holds these runs of `period` values, and then a tile.
_FIRST, _SHIFT, _SPREAD, _SUMS, _SQUARES, _TILE = range(6)


def standardized(X: Array) -> tuple[Floats, Floats, Floats]:
    """(Z, mean, std) of a `readable` X. Z has the memory order of X."""
    matrix = describe(X, gaps=False)
    _, widened, m, n, by_columns = matrix[:5]
    if by_columns:
        period, rows = padded(n, LANES), min(m, 2048, max(256, 32768 // n))
    else:
        period, rows = padded(2 * STRIP, math.lcm(n, LANES)), min(m, max(32, 4096 // n))
    Z, mean, std = np.empty(m * n), X[0].astype(np.float64), np.empty(n)
    parts = parts_for(m * n, _WORTH_A_THREAD)
    space = scratch(parts, _TILE * period + (widened > 0) * rows * n)
    _measure(parts, matrix, mean, period, rows, space)
    _combine(space, parts, m, n, period, mean, std)
    _rescale(parts, matrix, period, rows, space, Z)
    return Z.reshape(m, n, order="F" if by_columns else "C"), mean, std


@threaded
def _measure(
    part: int, parts: int, X: Matrix, row: Doubles, period: int, tile_rows: int, space: Doubles
) -> float:
    """Find `shift`, the mean of the part's rows less the first `row`, and their sum of squares."""
    n, first = X.n, room_of(space, part)
    shift, spread = first + _SHIFT * period, first + _SPREAD * period
    sums, squares = first + _SUMS * period, first + _SQUARES * period
    clear(first, _SUMS * period)
    for j in range(period):
        first[j] = row[j] if j < n else first[j - n]
    start, stop = span(X.m, part, parts)
    top = start
    while top < stop:
        rows = min(tile_rows, 64 + top - start, stop - top)  # few while the mean is a poor guess
        tile, stride = fetch(X, top, rows, first + _TILE * period)
        top += rows
        clear(sums, 2 * period)
        if X.by_columns:
            for j in range(n):
                sums[j], squares[j] = _tally(tile + j * stride, rows, first[j], shift[j])
        else:
            for run in range(0, rows * n, period):
                left = min(period, rows * n - run)
                for j in range(0, left, LANES):
                    gaps = load_first(tile, run + j, left - j) - load(first, j) - load(shift, j)
                    gaps = keep_first(gaps, left - j) if left - j < LANES else gaps
                    store(sums, j, load(sums, j) + gaps)
                    store(squares, j, fma(gaps, gaps, load(squares, j)))
            for j in range(period - n - 1, -1, -1):
                sums[j] += sums[j + n]
                squares[j] += squares[j + n]
        for j in range(0, n, LANES):
            moved = load(sums, j) / (top - start)
            store(shift, j, load(shift, j) + moved)
            store(spread, j, load(spread, j) + (load(squares, j) - load(sums, j) * moved))
        for j in range(n, period):
            shift[j] = shift[j - n]
    return 0.0


@inline
def _tally(column: Doubles, rows: int, first: float, shift: float) -> tuple[float, float]:
    total = squares = zero = splat(0.0, STRIP)
    for i in range(0, rows, STRIP):
        gaps = load_first(column, i, rows - i, zero) - first - shift
        gaps = keep_first(gaps, rows - i) if rows - i < STRIP else gaps
        total, squares = total + gaps, fma(gaps, gaps, squares)
    return sum_lanes(total), sum_lanes(squares)


@serial
def _combine(
    space: Doubles, parts: int, m: int, n: int, period: int, mean: Doubles, std: Doubles
) -> float:
    """Pool the parts. The first room is given the final shift, and 1 / std in place of spread."""
    shifts, scales = room_of(space, 0) + _SHIFT * period, room_of(space, 0) + _SPREAD * period
    for j in range(n):
        shift = spread = 0.0
        for part in range(parts):
            start, stop = span(m, part, parts)
            room = room_of(space, part)
            gap, share = room[_SHIFT * period + j] - shift, (stop - start) / max(stop, 1)
            shift += gap * share
            spread += room[_SPREAD * period + j] + gap * gap * start * share
        mean[j] += shift
        std[j] = 0.0 if spread <= 0 else math.sqrt(spread / m)
        shifts[j], scales[j] = shift, 1 / std[j] if std[j] else 1.0
    for j in range(n, period):
        shifts[j], scales[j] = shifts[j - n], scales[j - n]
    return 0.0


@threaded
def _rescale(
    part: int, parts: int, X: Matrix, period: int, tile_rows: int, space: Doubles, Z: Doubles
) -> float:
    n, first = X.n, room_of(space, 0)
    shift, scale = first + _SHIFT * period, first + _SPREAD * period
    start, stop = span(X.m, part, parts)
    for top in range(start, stop, tile_rows):
        rows = min(tile_rows, stop - top)
        tile, stride = fetch(X, top, rows, room_of(space, part) + _TILE * period)
        if X.by_columns:
            for j in range(n):
                for i in range(0, rows, LANES):
                    gaps = load_first(tile, j * stride + i, rows - i) - first[j] - shift[j]
                    store_first(Z, j * X.m + top + i, gaps * scale[j], rows - i)
            continue
        for run in range(0, rows * n, period):
            left = min(period, rows * n - run)
            for j in range(0, left, LANES):
                gaps = load_first(tile, run + j, left - j) - load(first, j) - load(shift, j)
                store_first(Z, top * n + run + j, gaps * load(scale, j), left - j)
    return 0.0
