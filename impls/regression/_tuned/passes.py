"""The one compiled pass behind `predict`, `cost` and `batch_update`.

Each goes a step further than the last: predictions, their squared errors, the gradient.
"""

import numpy as np

from impls._arrays import Array, Floats
from impls._compiled.jit import parts_for, serial, span, threaded
from impls._compiled.matrix import Matrix, describe, fetch, row_at, transpose
from impls._compiled.pointers import Doubles, keep_rolled, prefetch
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
from impls.regression._tuned.lines import add_lines, dots, four_lines

_PREDICT, _COST, _GRADIENT = range(3)
_WORTH_A_THREAD = 30_000  # elements
_AHEAD = 1024  # elements between the row in use and the one being fetched
_DOWN = 256  # the same, down a column
_NARROW = 4  # rows this short are turned into columns, which fill the vectors
_STREAMS = 8  # columns read side by side; the processor fetches ahead on only so many


def predictions(theta: Floats, X: Array) -> Floats:
    predicted = np.empty(len(X))
    _run(_PREDICT, theta, X, predicted)
    return predicted


def squared_error(theta: Floats, X: Array, y: Floats) -> float:
    return _run(_COST, theta, X, y)[0]


def descend(theta: Floats, X: Array, y: Floats, step: float) -> Floats:
    """θ + step · Xᵀ (y - X θ)"""
    updated, theta = np.empty(len(theta)), theta.ravel()
    _, space, parts = _run(_GRADIENT, theta, X, y)
    _move(space, parts, theta, len(theta), step, updated)
    return updated


def _run(goal: int, theta: Floats, X: Array, y: Floats) -> tuple[float, Floats, int]:
    """(the sum of squared errors, rooms that start with the gradient, how many there are)"""
    matrix = describe(X)
    _, widened, m, n, by_columns = matrix[:5]
    parts = parts_for(m * (n + 2) * (1 + (widened > 0 or goal == _GRADIENT)), _WORTH_A_THREAD)
    if not by_columns and n > _NARROW:
        run, rows = _on_rows, max(4, 2048 // n & -4)
    elif not by_columns:
        run, rows = _on_columns, 256
    else:  # a tile that is read only once need not fit the cache
        once = not widened and goal != _GRADIENT
        run, rows = _on_columns, 2048 if once else min(2048, max(256, 32768 // n & -STRIP))
    rows = min(rows, padded(m, STRIP))
    copies = (widened > 0) + (not by_columns and n <= _NARROW)
    space = scratch(parts, 2 * padded(n, LANES) + rows * (1 + copies * n))
    return run(parts, goal, matrix, theta.ravel(), y.ravel(), rows, space), space, parts


@threaded
def _on_rows(
    part: int,
    parts: int,
    goal: int,
    X: Matrix,
    theta: Doubles,
    y: Doubles,
    tile_rows: int,
    space: Doubles,
) -> float:
    """With the goal `_PREDICT`, y is written and not read."""
    n, gradient, width = X.n, room_of(space, part), padded(X.n, LANES)
    zeros, buffer = gradient + width, gradient + 2 * width
    clear(gradient, 2 * width)
    start, stop = span(X.m, part, parts)
    squares = splat(0.0, 4)
    for first in range(start, stop, tile_rows):
        rows = min(tile_rows, stop - first)
        tile, stride = fetch(X, first, rows, buffer)
        for i in range(0, rows, 4):
            lines = four_lines(tile + i * stride, stride, rows - i, zeros)
            predicted = dots(lines, n, theta, lines[0] + max(_AHEAD, 4 * stride))
            if goal == _PREDICT:
                store_first(y, first + i, predicted, rows - i)
                continue
            residuals = load_first(y, first + i, rows - i, predicted) - predicted
            residuals = keep_first(residuals, rows - i) if rows - i < 4 else residuals
            squares = fma(residuals, residuals, squares)
            if goal == _GRADIENT:
                add_lines(lines, n, residuals, gradient)
    return sum_lanes(squares)


@threaded
def _on_columns(
    part: int,
    parts: int,
    goal: int,
    X: Matrix,
    theta: Doubles,
    y: Doubles,
    tile_rows: int,
    space: Doubles,
) -> float:
    """The same, with the vectors running down the columns."""
    n, gradient, width = X.n, room_of(space, part), padded(X.n, LANES)
    residuals = gradient + 2 * width
    buffer = residuals + tile_rows
    clear(gradient, width)
    start, stop = span(X.m, part, parts)
    squares = zero = splat(0.0, STRIP)
    for first in range(start, stop, tile_rows):
        rows = min(tile_rows, stop - first)
        tile, stride = fetch(X, first, rows, buffer + (0 if X.by_columns else n * tile_rows))
        soon, apart = tile + _DOWN, stride
        if not X.by_columns:
            transpose(tile, stride, rows, n, buffer, tile_rows)
            tile, stride, soon, apart = buffer, tile_rows, row_at(X, first + rows), tile_rows
        for group in range(0, n, _STREAMS):
            for i in range(0, rows, STRIP):
                total = load(residuals, i, STRIP) if group else zero
                for j in range(group, min(group + _STREAMS, n)):
                    keep_rolled()
                    for line in range(0, STRIP, 8):
                        prefetch(soon + (j * apart + i + line))
                    total = fma(load_first(tile, j * stride + i, rows - i, zero), theta[j], total)
                if group + _STREAMS < n:
                    store(residuals, i, total)
                elif goal == _PREDICT:
                    store_first(y, first + i, total, rows - i)
                else:
                    gaps = load_first(y, first + i, rows - i, zero) - total
                    gaps = keep_first(gaps, rows - i) if rows - i < STRIP else gaps
                    squares = fma(gaps, gaps, squares)
                    store(residuals, i, gaps)
        if goal == _GRADIENT:
            for j in range(0, n, 4):
                lines = four_lines(tile + j * stride, stride, n - j, residuals)
                slopes = dots(lines, rows, residuals, lines[0])
                store(gradient, j, load(gradient, j, 4) + slopes)
    return sum_lanes(squares)


@serial
def _move(space: Doubles, parts: int, theta: Doubles, n: int, step: float, out: Doubles) -> float:
    for j in range(0, n, LANES):
        gradient = splat(0.0)
        for part in range(parts):
            gradient += load(room_of(space, part), j)
        store_first(out, j, fma(gradient, step, load_first(theta, j, n - j)), n - j)
    return 0.0
