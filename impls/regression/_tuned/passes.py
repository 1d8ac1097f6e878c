"""The one compiled pass behind `predict`, `cost` and `batch_update`.

Each goes a step further than the last: predictions, their squared errors, the gradient.
"""

import numpy as np

from impls._arrays import Array, Floats
from impls._compiled.jit import parts_for, serial, span, threaded
from impls._compiled.matrix import Matrix, describe, fetch, four_columns
from impls._compiled.pointers import Doubles, keep_rolled, prefetch
from impls._compiled.scratch import clear, padded, room_of, scratch
from impls._compiled.vectors import (
    LANES,
    STRIP,
    fma,
    four_sums,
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
        run, rows = _on_short_rows, 512
    else:  # a tile that is read only once need not fit the cache
        once = not widened and goal != _GRADIENT
        run, rows = _on_columns, 2048 if once else min(2048, max(256, 32768 // n & -STRIP))
    rows = min(rows, padded(m, STRIP))
    space = scratch(parts, 2 * padded(n, LANES) + max(rows, STRIP) + (widened > 0) * rows * n)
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
def _on_short_rows(
    part: int,
    parts: int,
    goal: int,
    X: Matrix,
    theta: Doubles,
    y: Doubles,
    tile_rows: int,
    space: Doubles,
) -> float:
    """The same, with a few rows at a time turned into the columns a, b, c and d."""
    n, gradient = X.n, room_of(space, part)
    last, buffer = gradient + LANES, gradient + (LANES + STRIP)
    t = load_first(theta, 0, n, splat(0.0, 4))
    start, stop = span(X.m, part, parts)
    squares = p = q = r = s = splat(0.0)
    for first in range(start, stop, tile_rows):
        rows = min(tile_rows, stop - first)
        tile, stride = fetch(X, first, rows, buffer)
        for i in range(0, rows, LANES):
            left, lines, apart = rows - i, tile + i * stride, stride
            if left < LANES:
                for k in range(LANES):
                    store(last, 4 * k, load_first(lines, k * stride, n * (k < left), splat(0.0, 4)))
                lines, apart = last, 4
            prefetch(lines + _AHEAD // 2)
            prefetch(lines + (_AHEAD // 2 + LANES * n // 2))
            a, b, c, d = four_columns(lines, apart, n)
            predicted = fma(d, t[3], fma(c, t[2], fma(b, t[1], a * t[0])))
            if goal == _PREDICT:
                store_first(y, first + i, predicted, left)
                continue
            gaps = keep_first(load_first(y, first + i, left) - predicted, left)
            squares = fma(gaps, gaps, squares)
            p, q, r, s = fma(a, gaps, p), fma(b, gaps, q), fma(c, gaps, r), fma(d, gaps, s)
    store(gradient, 0, four_sums(p, q, r, s))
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
        tile, stride = fetch(X, first, rows, buffer)
        soon = tile + _AHEAD // min(n, 16)
        for group in range(0, n, _STREAMS):
            for i in range(0, rows, STRIP):
                total = load(residuals, i, STRIP) if group else zero
                for line in range(0, STRIP, 8):
                    prefetch(y + (first + i + line + _AHEAD // 2))
                for j in range(group, min(group + _STREAMS, n)):
                    keep_rolled()
                    for line in range(0, STRIP, 8):
                        prefetch(soon + (j * stride + i + line))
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
