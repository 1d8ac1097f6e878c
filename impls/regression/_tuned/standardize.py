"""The tuned `standardize`: two passes over X, where NumPy makes five.

The first finds both the mean and the variance. It measures each value from the first row and then
from the mean so far: gap = (x - first) - shift. Gaps are small, so their squares lose nothing to
cancellation. After each tile, Welford's update moves `shift` and adds to `spread`, the sum of
squared deviations. The second pass writes Z.

A row may be shorter than a vector. So a tile of rows is taken as one flat run of numbers, and each
column's constants are repeated until they fill whole vectors. For 3 columns and 4 lanes that is
a b c a | b c a b | c a b c. The length after which they start again is the `period`.
"""

import math

import numpy as np

from impls._arrays import Array, Floats
from impls._compiled.jit import inline, parts_for, serial, span, threaded
from impls._compiled.matrix import Matrix, matrix_fields, read_tile
from impls._compiled.pointers import Doubles
from impls._compiled.scratch import clear, new_scratch, padded, scratch_of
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

_ELEMENTS_PER_PART = 20_000
# A part's scratch holds these arrays of `period` values, and then a tile.
_FIRST, _SHIFT, _SPREAD, _SUMS, _SQUARES, _TILE = range(6)


def standardized(X: Array) -> tuple[Floats, Floats, Floats]:
    """Return (Z, mean, std) for a `readable` X. Z has the memory order of X."""
    matrix = matrix_fields(X, gaps=False)
    _, reader, m, n, by_columns = matrix[:5]
    if by_columns:
        period, rows = padded(n, LANES), min(m, 2048, max(256, 32768 // n))
    else:
        period, rows = padded(2 * STRIP, math.lcm(n, LANES)), min(m, max(32, 4096 // n))
    Z, mean, std = np.empty(m * n), X[0].astype(np.float64), np.empty(n)
    parts = parts_for(m * n, _ELEMENTS_PER_PART)
    scratch = new_scratch(parts, _TILE * period + (reader > 0) * rows * n)
    _find_moments(parts, matrix, mean, period, rows, scratch)
    _combine(scratch, parts, m, n, period, mean, std)
    _rescale(parts, matrix, period, rows, scratch, Z)
    return Z.reshape(m, n, order="F" if by_columns else "C"), mean, std


@threaded
def _find_moments(
    part: int, parts: int, X: Matrix, row: Doubles, period: int, tile_rows: int, scratch: Doubles
) -> float:
    """Leave the `shift` and the `spread` of one part's rows in its scratch. `row` is X[0]."""
    n, first = X.n, scratch_of(scratch, part)
    shift, spread = first + _SHIFT * period, first + _SPREAD * period
    sums, squares = first + _SUMS * period, first + _SQUARES * period
    clear(first, _SUMS * period)
    for j in range(period):
        first[j] = row[j] if j < n else first[j - n]
    start, stop = span(X.m, part, parts)
    top = start
    while top < stop:
        rows = min(tile_rows, 64 + top - start, stop - top)  # few while the mean is a poor guess
        tile, stride = read_tile(X, top, rows, first + _TILE * period)
        top += rows
        clear(sums, 2 * period)
        if X.by_columns:
            for j in range(n):
                sums[j], squares[j] = _column_sums(tile + j * stride, rows, first[j], shift[j])
        else:
            for run in range(0, rows * n, period):
                left = min(period, rows * n - run)
                for j in range(0, left, LANES):
                    gaps = load_first(tile, run + j, left - j) - load(first, j) - load(shift, j)
                    gaps = keep_first(gaps, left - j) if left - j < LANES else gaps
                    store(sums, j, load(sums, j) + gaps)
                    store(squares, j, fma(gaps, gaps, load(squares, j)))
            for j in range(period - n - 1, -1, -1):  # add up the repeats of each column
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
def _column_sums(column: Doubles, rows: int, first: float, shift: float) -> tuple[float, float]:
    """Return the sum of one column's gaps, and the sum of their squares."""
    total = squares = zero = splat(0.0, STRIP)
    for i in range(0, rows, STRIP):
        gaps = load_first(column, i, rows - i, zero) - first - shift
        gaps = keep_first(gaps, rows - i) if rows - i < STRIP else gaps
        total, squares = total + gaps, fma(gaps, gaps, squares)
    return sum_lanes(total), sum_lanes(squares)


@serial
def _combine(
    scratch: Doubles, parts: int, m: int, n: int, period: int, mean: Doubles, std: Doubles
) -> float:
    """Write the mean and std of all the rows, and leave the shift and 1 / std with part 0."""
    shifts = scratch_of(scratch, 0) + _SHIFT * period
    scales = scratch_of(scratch, 0) + _SPREAD * period
    for j in range(n):
        shift = spread = 0.0
        for part in range(parts):
            start, stop = span(m, part, parts)
            own = scratch_of(scratch, part)
            gap, share = own[_SHIFT * period + j] - shift, (stop - start) / max(stop, 1)
            shift += gap * share
            spread += own[_SPREAD * period + j] + gap * gap * start * share
        mean[j] += shift
        std[j] = 0.0 if spread <= 0 else math.sqrt(spread / m)
        shifts[j], scales[j] = shift, 1 / std[j] if std[j] else 1.0
    for j in range(n, period):
        shifts[j], scales[j] = shifts[j - n], scales[j - n]
    return 0.0


@threaded
def _rescale(
    part: int, parts: int, X: Matrix, period: int, tile_rows: int, scratch: Doubles, Z: Doubles
) -> float:
    """Write one part's rows of Z."""
    n, first = X.n, scratch_of(scratch, 0)
    shift, scale = first + _SHIFT * period, first + _SPREAD * period
    start, stop = span(X.m, part, parts)
    for top in range(start, stop, tile_rows):
        rows = min(tile_rows, stop - top)
        tile, stride = read_tile(X, top, rows, scratch_of(scratch, part) + _TILE * period)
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
