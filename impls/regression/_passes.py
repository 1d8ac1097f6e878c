"""The one compiled pass behind `predict`, `cost` and `batch_update`.

Each goes a step further than the last: predictions, their squared errors, the gradient.
"""

import numpy as np
from numba import prange

from impls._arrays import Array, Floats
from impls._jit import inline, jit, parts_for, span, threaded
from impls._simd import (
    LANES,
    fma,
    load,
    load_first,
    prefetch,
    select,
    splat,
    store,
    store_first,
    sum_lanes,
)
from impls._simd import vector as lanes
from impls.regression._lines import Vector, add_lines, clear, combine_lines, dots
from impls.regression._memory import at, frozen, room_of, workspace
from impls.regression._tiles import FLOAT64, Fields, Table, describe, fetch, in_fours

_PREDICT, _COST, _GRADIENT = range(3)
_WORTH_A_THREAD = 100_000  # elements
_AHEAD = 256  # elements between the narrow row in use and the one being fetched


def predictions(theta: Floats, X: Array) -> Floats:
    predicted = np.empty(len(X))
    _run(_PREDICT, theta, X, predicted, predicted, 0.0)
    return predicted


def squared_error(theta: Floats, X: Array, y: Floats) -> float:
    return _run(_COST, theta, X, y, np.empty(0), 0.0)


def descend(theta: Floats, X: Array, y: Floats, step: float) -> Floats:
    """θ + step · Xᵀ (y - X θ)"""
    updated = np.empty(len(theta))
    _run(_GRADIENT, theta, X, y, updated, step)
    return updated


def _run(goal: int, theta: Floats, X: Array, y: Floats, result: Floats, step: float) -> float:
    table = describe(X)
    _, kind, m, n, by_columns, _ = table
    if kind == FLOAT64 and not (by_columns and goal == _GRADIENT):
        rows = 2000  # a tile that is read only once need not fit the cache
    elif not by_columns:
        rows = max(LANES, 2048 // n & -LANES)
    else:
        rows = min(2048, max(256, 32768 // n & -LANES))
    rows = min(rows, in_fours(m))
    parts = parts_for(m * (n + 2) * (1 + (kind != FLOAT64 or goal == _GRADIENT)), _WORTH_A_THREAD)
    space = workspace(parts, LANES + in_fours(n) + rows + (kind != FLOAT64) * rows * n)
    arguments = goal, table, frozen(theta), frozen(y), result, rows, space
    if parts > 1:
        _share_out(parts, *arguments)
        if goal == _PREDICT:
            return 0.0  # nothing to add up
    return _finish(parts, *arguments, step)


@threaded
def _share_out(
    parts: int,
    goal: int,
    table: Fields,
    theta: Floats,
    y: Floats,
    result: Floats,
    rows: int,
    space: Floats,
) -> None:
    for part in prange(parts):
        room = room_of(space, part)
        _pass(goal, table, at(theta, 0), at(y, 0), at(result, 0), rows, room, np.int64(part), parts)


@jit
def _finish(
    parts: int,
    goal: int,
    table: Fields,
    theta: Floats,
    y: Floats,
    result: Floats,
    rows: int,
    space: Floats,
    step: float,
) -> float:
    """Add up the parts. A lone part is also run here, which saves a small input a second call."""
    X, totals = Table(*table), room_of(space, 0)
    if parts == 1:
        _pass(goal, table, at(theta, 0), at(y, 0), at(result, 0), rows, totals, parts - 1, parts)
    for part in range(1, parts):
        for j in range(0, LANES + X.n, LANES):
            store(totals, j, load(totals, j) + load(room_of(space, part), j))
    if goal == _GRADIENT:
        for j in range(0, X.n, LANES):
            moved = fma(load(totals, LANES + j), step, load_first(theta, j, X.n - j))
            store_first(result, j, moved, X.n - j)
    return sum_lanes(load(totals, 0))


@jit
def _pass(
    goal: int,
    table: Fields,
    theta: Floats,
    y: Floats,
    result: Floats,
    tile_rows: int,
    room: Floats,
    part: int,
    parts: int,
) -> None:
    """`room` holds four sums of squares, the gradient, a tile's residuals and the tile."""
    X = Table(*table)
    start, stop = span(X.m, part, parts)
    gradient = at(room, LANES)
    residuals = at(gradient, (X.n + LANES - 1) & -LANES)
    clear(room, LANES + X.n)
    for first in range(start, stop, tile_rows):
        rows = min(tile_rows, stop - first)
        tile, stride = fetch(X, first, rows, at(residuals, tile_rows), gaps=True)
        wanted = at(result, first) if goal == _PREDICT else at(y, first)
        if X.by_columns:
            _on_columns(goal, tile, stride, rows, X.n, theta, wanted, room, residuals)
        else:
            _on_rows(goal, tile, stride, rows, X.n, theta, wanted, room)


@jit
def _on_rows(
    goal: int, tile: Floats, stride: int, rows: int, n: int, theta: Floats, y: Floats, room: Floats
) -> None:
    """With the goal `_PREDICT`, y is written and not read."""
    whole = rows & -LANES
    if n < LANES:  # the mask tells the compiler so, and it drops the loops along a row
        squares = _narrow(goal, tile, stride, whole, n & (LANES - 1), theta, y, at(room, LANES))
    else:
        squares = _wide(goal, tile, stride, whole, n, theta, y, at(room, LANES))
    left = rows - whole
    if left:
        last = at(tile, whole * stride)
        predicted = dots(last, stride, left, n, theta)
        if goal == _PREDICT:
            store_first(y, whole, predicted, left)
            return
        residuals = select(lanes(0, 1, 2, 3) < left, load_first(y, whole, left) - predicted, 0.0)
        squares = fma(residuals, residuals, squares)
        add_lines(last, stride, left, n, residuals, at(room, LANES))
    store(room, 0, load(room, 0) + squares)


@inline
def _narrow(
    goal: int, tile: Floats, stride: int, rows: int, n: int, theta: Floats, y: Floats, total: Floats
) -> Vector:
    """Rows narrower than a vector share their cache lines, and are taken with their neighbours."""
    squares = splat(0.0)
    for i in range(0, rows, LANES):
        four = at(tile, i * stride)
        prefetch(four, _AHEAD)
        predicted = dots(four, stride, LANES, n, theta)
        if goal == _PREDICT:
            store(y, i, predicted)
        else:
            squares = _account(goal, four, stride, n, load(y, i) - predicted, squares, total)
    return squares


@inline
def _wide(
    goal: int, tile: Floats, stride: int, rows: int, n: int, theta: Floats, y: Floats, total: Floats
) -> Vector:
    """Take a row from each quarter of the tile: memory delivers four streams faster than one."""
    squares, quarter = splat(0.0), rows // LANES
    for i in range(quarter):
        four, apart = at(tile, i * stride), quarter * stride
        a, b, c, d = at(y, i), at(y, i + quarter), at(y, i + 2 * quarter), at(y, i + 3 * quarter)
        predicted = dots(four, apart, LANES, n, theta)
        if goal == _PREDICT:
            a[0], b[0], c[0], d[0] = predicted[0], predicted[1], predicted[2], predicted[3]
        else:
            residuals = lanes(a[0], b[0], c[0], d[0]) - predicted
            squares = _account(goal, four, apart, n, residuals, squares, total)
    return squares


@inline
def _account(
    goal: int, four: Floats, stride: int, n: int, residuals: Vector, squares: Vector, total: Floats
) -> Vector:
    if goal == _GRADIENT:
        add_lines(four, stride, LANES, n, residuals, total)
    return fma(residuals, residuals, squares)


@jit
def _on_columns(
    goal: int,
    tile: Floats,
    stride: int,
    rows: int,
    n: int,
    theta: Floats,
    y: Floats,
    room: Floats,
    residuals: Floats,
) -> None:
    combine_lines(tile, stride, n, rows, theta, y if goal == _PREDICT else residuals)
    if goal == _PREDICT:
        return
    squares = others = splat(0.0)
    for i in range(0, rows, LANES):
        gaps = load_first(y, i, rows - i) - load_first(residuals, i, rows - i)
        squares, others = others, fma(gaps, gaps, squares)  # two sums in turn wait half as long
        store(residuals, i, gaps)
    store(room, 0, load(room, 0) + squares + others)
    if goal == _GRADIENT:
        for j in range(0, n, LANES):
            slopes = dots(at(tile, j * stride), stride, n - j, rows, residuals)
            store(room, LANES + j, load(room, LANES + j) + slopes)
