"""The two compiled passes of `standardize`.

A value is measured from the first row and then from the mean so far: gap = (x - first) - shift.
Gaps are small, so their squares lose nothing to cancellation, and one pass is enough for both the
mean and the variance.

Rows may be narrower than a vector. So a tile of rows is taken as one flat run, and the numbers that
belong to each column are repeated until they fill a whole number of vectors: `period` values.
"""

import math

import numpy as np
from numba import prange

from impls._arrays import Array, Floats
from impls._jit import inline, parts_for, span, strict, threaded
from impls._simd import LANES, fma, load, load_first, select, store, store_first, sum_lanes
from impls._simd import vector as lanes
from impls.regression._lines import Vector, clear
from impls.regression._memory import at, room_of, workspace
from impls.regression._tiles import Fields, Table, describe, fetch, in_fours

_WORTH_A_THREAD = 50_000  # elements
# A part's room holds these runs of `period` values, and then a tile.
_FIRST, _SHIFT, _SPREAD, _SUMS, _SQUARES, _TILE = range(6)


def standardized(X: Array) -> tuple[Floats, Floats, Floats]:
    """(Z, mean, std) of a result of `as_stored`. Z has the memory order of X."""
    table = describe(X)
    _, _, m, n, by_columns, _ = table
    if by_columns:
        period, rows = in_fours(n), min(m, 2048, max(256, 32768 // n))
    else:
        whole_vectors = math.lcm(n, LANES)
        period, rows = whole_vectors * -(-32 // whole_vectors), min(m, max(32, 4096 // n))
    Z = np.empty(m * n)
    mean, std = X[0].astype(np.float64), np.empty(n)
    parts = parts_for(m * n, _WORTH_A_THREAD)
    space = workspace(parts, _TILE * period + rows * n)
    _share_out(parts, False, table, mean, Z, period, rows, space)
    _combine(table, mean, std, period, space)
    _share_out(parts, True, table, mean, Z, period, rows, space)
    return Z.reshape(m, n, order="F" if by_columns else "C"), mean, std


@threaded
def _share_out(
    parts: int,
    rescale: bool,
    table: Fields,
    first: Floats,
    Z: Floats,
    period: int,
    rows: int,
    space: Floats,
) -> None:
    X = Table(*table)
    for part in prange(parts):
        start, stop = span(X.m, part, parts)
        _pass(rescale, X, at(first, 0), at(Z, 0), period, rows, room_of(space, part), start, stop)


@strict
def _pass(
    rescale: bool,
    X: Table,
    first_row: Floats,
    Z: Floats,
    period: int,
    tile_rows: int,
    room: Floats,
    start: int,
    stop: int,
) -> None:
    if not rescale:
        clear(room, _SUMS * period)
        for j in range(0, X.n, LANES):
            store(room, j, load_first(first_row, j, X.n - j))
        _repeat(room, X.n, period)
    top = start
    while top < stop:
        # Tiles start small, while the mean so far is a poor guess.
        rows = min(tile_rows, 64 + top - start, stop - top)
        tile, stride = fetch(X, top, rows, at(room, _TILE * period), gaps=False)
        if rescale:
            _rescale(X, tile, stride, rows, top, period, room, Z)
        else:
            _measure(X, tile, stride, rows, top + rows - start, period, room)
        top += rows


@inline
def _runs(room: Floats, period: int) -> tuple[Floats, Floats, Floats]:
    return at(room, _FIRST * period), at(room, _SHIFT * period), at(room, _SPREAD * period)


@inline
def _repeat(values: Floats, n: int, period: int) -> None:
    for j in range(n, period):
        values[j] = values[j - n]


@strict
def _measure(
    X: Table, tile: Floats, stride: int, rows: int, seen: int, period: int, room: Floats
) -> None:
    """Bring `shift`, the mean of the rows seen, and `spread`, their sum of squares, up to date."""
    n = X.n
    first, shift, spread = _runs(room, period)
    sums, squares = at(room, _SUMS * period), at(room, _SQUARES * period)
    clear(sums, 2 * period)
    if X.by_columns:
        for j in range(n):
            sums[j], squares[j] = _tally_column(at(tile, j * stride), rows, first[j], shift[j])
    else:
        _tally_rows(tile, rows * n, period, first, shift, sums, squares)
        for j in range(period - n - 1, -1, -1):
            sums[j] += sums[j + n]
            squares[j] += squares[j + n]
    for j in range(0, n, LANES):
        moved = load(sums, j) / seen
        store(shift, j, load(shift, j) + moved)
        store(spread, j, load(spread, j) + (load(squares, j) - load(sums, j) * moved))
    _repeat(shift, n, period)


@inline
def _last_gaps(values: Floats, i: int, left: int, first: Vector, shift: Vector) -> Vector:
    return select(lanes(0, 1, 2, 3) < left, load_first(values, i, left) - first - shift, 0.0)


@inline
def _tally_column(column: Floats, rows: int, first: float, shift: float) -> tuple[float, float]:
    whole = rows & -LANES
    total = _last_gaps(column, whole, rows - whole, first, shift)
    squares = total * total
    for i in range(0, whole, LANES):
        gaps = load(column, i) - first - shift
        total, squares = total + gaps, fma(gaps, gaps, squares)
    return sum_lanes(total), sum_lanes(squares)


@inline
def _tally_rows(
    run: Floats,
    count: int,
    period: int,
    first: Floats,
    shift: Floats,
    sums: Floats,
    squares: Floats,
) -> None:
    j = 0
    for i in range(0, count, LANES):
        if i + LANES <= count:
            gaps = load(run, i) - load(first, j) - load(shift, j)
        else:
            gaps = _last_gaps(run, i, count - i, load(first, j), load(shift, j))
        store(sums, j, load(sums, j) + gaps)
        store(squares, j, fma(gaps, gaps, load(squares, j)))
        j = j + LANES if j + LANES < period else 0


@strict
def _combine(table: Fields, mean: Floats, std: Floats, period: int, space: Floats) -> None:
    """Pool the parts. Each is then given the final shift, and 1 / std in place of its spread."""
    X, parts = Table(*table), len(space)
    for j in range(X.n):
        shift = spread = 0.0
        for part in range(parts):
            start, stop = span(X.m, part, parts)
            _, shifts, spreads = _runs(room_of(space, part), period)
            gap, share = shifts[j] - shift, (stop - start) / max(stop, 1)
            shift += gap * share
            spread += spreads[j] + gap * gap * start * share
        mean[j] += shift
        variance = spread / X.m
        std[j] = 0.0 if variance <= 0 else math.sqrt(variance)
        for part in range(parts):
            _, shifts, scales = _runs(room_of(space, part), period)
            for copy in range(j, period, X.n):
                shifts[copy], scales[copy] = shift, 1 / std[j] if std[j] else 1.0


@strict
def _rescale(
    X: Table, tile: Floats, stride: int, rows: int, top: int, period: int, room: Floats, Z: Floats
) -> None:
    first, shift, scale = _runs(room, period)
    if X.by_columns:
        whole, left = rows & -LANES, rows & (LANES - 1)
        for j in range(X.n):
            column, target = at(tile, j * stride), at(Z, j * X.m + top)
            a, b, c = first[j], shift[j], scale[j]
            for i in range(0, whole, LANES):
                store(target, i, (load(column, i) - a - b) * c)
            if left:
                store_first(target, whole, (load_first(column, whole, left) - a - b) * c, left)
        return
    count, target, j = rows * X.n, at(Z, top * X.n), 0
    whole, left = count & -LANES, count & (LANES - 1)
    for i in range(0, whole, LANES):
        store(target, i, (load(tile, i) - load(first, j) - load(shift, j)) * load(scale, j))
        j = j + LANES if j + LANES < period else 0
    gaps = load_first(tile, whole, left) - load(first, j) - load(shift, j)
    store_first(target, whole, gaps * load(scale, j), left)
