"""The one compiled pass behind `predict`, `cost` and `batch_update`.

Each goes a step further than the last: predictions, their squared errors, the gradient.
"""

import numpy as np
from numba import prange

from impls._arrays import Array, Floats
from impls._jit import jit, parts_for, span, threaded
from impls._simd import LANES, fma, load, load_first, select, splat, store, store_first, sum_lanes
from impls._simd import vector as lanes
from impls.regression._lines import add_lines, clear, dots
from impls.regression._memory import at, frozen, room_of, workspace
from impls.regression._tiles import FLOAT64, Table, describe, fetch, in_fours

_PREDICT, _COST, _GRADIENT = range(3)
_WORTH_A_THREAD = 100_000  # elements
_AHEAD = 256  # elements between the row in use and the one being fetched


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
    m, n = X.shape
    if not table.by_columns:
        rows = max(LANES, 2048 // n & -LANES)
    elif table.kind == FLOAT64 and goal != _GRADIENT:  # read once, so it need not fit the cache
        rows = 2048
    else:
        rows = min(2048, max(256, 32768 // n & -LANES))
    rows = min(rows, in_fours(m))
    parts = parts_for(m * (n + 2), _WORTH_A_THREAD)
    space = workspace(parts, LANES + in_fours(n) + rows + (table.kind != FLOAT64) * rows * n)
    arguments = goal, table, frozen(theta), frozen(y), result, rows, space
    if parts > 1:
        _share_out(parts, *arguments)
    return _finish(parts, *arguments, step)


@threaded
def _share_out(
    parts: int,
    goal: int,
    X: Table,
    theta: Floats,
    y: Floats,
    result: Floats,
    rows: int,
    space: Floats,
) -> None:
    for part in prange(parts):
        start, stop = span(X.m, part, parts)
        _pass(goal, X, theta, y, result, rows, room_of(space, part), start, stop)


@jit
def _finish(
    parts: int,
    goal: int,
    X: Table,
    theta: Floats,
    y: Floats,
    result: Floats,
    rows: int,
    space: Floats,
    step: float,
) -> float:
    """Add up the parts. A lone part is also run here, which saves a small input a second call."""
    totals = room_of(space, 0)
    if parts == 1:
        _pass(goal, X, theta, y, result, rows, totals, 0, X.m)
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
    X: Table,
    theta: Floats,
    y: Floats,
    result: Floats,
    tile_rows: int,
    room: Floats,
    start: int,
    stop: int,
) -> None:
    """`room` holds four sums of squares, the gradient, a tile's residuals and the tile."""
    gradient = at(room, LANES)
    residuals = at(gradient, (X.n + LANES - 1) & -LANES)
    clear(room, LANES + X.n)
    for first in range(start, stop, tile_rows):
        rows = min(tile_rows, stop - first)
        tile, stride = fetch(X, first, rows, at(residuals, tile_rows))
        wanted = at(result, first) if goal == _PREDICT else at(y, first)
        if X.by_columns:
            _on_columns(goal, tile, stride, rows, X.n, at(theta, 0), wanted, room, residuals)
        else:
            _on_rows(goal, tile, stride, rows, X.n, at(theta, 0), wanted, room)


@jit
def _on_rows(
    goal: int, tile: Floats, stride: int, rows: int, n: int, theta: Floats, y: Floats, room: Floats
) -> None:
    """With the goal `_PREDICT`, y is written and not read."""
    squares, ahead = splat(0.0), max(_AHEAD, LANES * stride)
    whole = rows & -LANES
    if goal == _PREDICT:
        for i in range(0, whole, LANES):
            store(y, i, dots(at(tile, i * stride), stride, LANES, n, theta, ahead))
    else:
        for i in range(0, whole, LANES):
            four = at(tile, i * stride)
            residuals = load(y, i) - dots(four, stride, LANES, n, theta, ahead)
            squares = fma(residuals, residuals, squares)
            if goal == _GRADIENT:
                add_lines(four, stride, LANES, n, residuals, at(room, LANES))
    left = rows - whole
    if left:
        last = at(tile, whole * stride)
        predicted = dots(last, stride, left, n, theta, 0)
        if goal == _PREDICT:
            store_first(y, whole, predicted, left)
            return
        residuals = select(lanes(0, 1, 2, 3) < left, load_first(y, whole, left) - predicted, 0.0)
        squares = fma(residuals, residuals, squares)
        add_lines(last, stride, left, n, residuals, at(room, LANES))
    store(room, 0, load(room, 0) + squares)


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
    clear(residuals, rows)
    for j in range(0, n, LANES):
        add_lines(at(tile, j * stride), stride, n - j, rows, load_first(theta, j, n - j), residuals)
    whole, left = rows & -LANES, rows & (LANES - 1)
    if goal == _PREDICT:
        for i in range(0, whole, LANES):
            store(y, i, load(residuals, i))
        if left:
            store_first(y, whole, load(residuals, whole), left)
        return
    squares = splat(0.0)
    for i in range(0, rows, LANES):
        gaps = load_first(y, i, rows - i) - load_first(residuals, i, rows - i)
        squares = fma(gaps, gaps, squares)
        store(residuals, i, gaps)
    store(room, 0, load(room, 0) + squares)
    if goal == _GRADIENT:
        for j in range(0, n, LANES):
            slopes = dots(at(tile, j * stride), stride, n - j, rows, residuals, 0)
            store(room, LANES + j, load(room, LANES + j) + slopes)
