"""The tuned `predict`, `cost` and `batch_update`: one pass over X, on all threads.

Each kernel goes a step further than the last: predictions, their squared errors, the gradient.
They do little arithmetic for each number, so memory sets the pace, and little is gained over BLAS
where NumPy too reads X once. The gains come from not reading it a second time for the gradient,
and from not copying an X of another type.

There is one function for each way in which X may be stored: long rows, short rows and columns.
"""

from typing import NamedTuple

import numpy as np

from impls._arrays import Array, Floats
from impls._compiled.jit import parts_for, serial, span, threaded
from impls._compiled.matrix import Matrix, four_columns, matrix_fields, read_tile
from impls._compiled.pointers import Doubles, no_unroll, prefetch
from impls._compiled.scratch import clear, new_scratch, padded, scratch_of, sum_over_parts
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
_ELEMENTS_PER_PART = 30_000
_PREFETCH_DISTANCE = 1024  # elements
_SHORT_ROW = 4
_STREAMS = 8  # columns read side by side: the processor prefetches only so many by itself


class _Job(NamedTuple):
    goal: int
    X: Matrix
    theta: Doubles
    y: Doubles
    """For the goal `_PREDICT`, this is where the predictions go."""
    tile_rows: int
    scratch: Doubles
    """Each part leaves its sum of error × row at the start of its scratch."""


def predictions(theta: Floats, X: Array) -> Floats:
    predicted = np.empty(len(X))
    _run(_PREDICT, theta, X, predicted)
    return predicted


def squared_error(theta: Floats, X: Array, y: Floats) -> float:
    return _run(_COST, theta, X, y)[0]


def descend(theta: Floats, X: Array, y: Floats, step: float) -> Floats:
    """Return θ + step · Xᵀ (y - X θ)."""
    updated, theta = np.empty(len(theta)), theta.ravel()
    _, scratch, parts = _run(_GRADIENT, theta, X, y)
    _add_gradient(scratch, parts, theta, len(theta), step, updated)
    return updated


def _run(goal: int, theta: Floats, X: Array, y: Floats) -> tuple[float, Floats, int]:
    """Return (the sum of squared errors, the scratch, the number of parts)."""
    matrix = matrix_fields(X)
    _, reader, m, n, by_columns = matrix[:5]
    parts = parts_for(m * (n + 2) * (1 + (reader > 0 or goal == _GRADIENT)), _ELEMENTS_PER_PART)
    if not by_columns and n > _SHORT_ROW:
        run, rows = _on_rows, max(4, 2048 // n & -4)
    elif not by_columns:
        run, rows = _on_short_rows, 512
    else:  # a tile that is read only once need not fit the cache
        once = not reader and goal != _GRADIENT
        run, rows = _on_columns, 2048 if once else min(2048, max(256, 32768 // n & -STRIP))
    rows = min(rows, padded(m, STRIP))
    scratch = new_scratch(parts, 2 * padded(n, LANES) + max(rows, STRIP) + (reader > 0) * rows * n)
    return run(parts, (goal, matrix, theta.ravel(), y.ravel(), rows, scratch)), scratch, parts


@threaded
def _on_rows(part: int, parts: int, job: _Job) -> float:
    """The vectors run along the rows, four rows at a time."""
    goal, X, theta, y, tile_rows, scratch = job
    n, gradient, width = X.n, scratch_of(scratch, part), padded(X.n, LANES)
    zeros, buffer = gradient + width, gradient + 2 * width
    clear(gradient, 2 * width)
    start, stop = span(X.m, part, parts)
    squares = splat(0.0, 4)
    for first in range(start, stop, tile_rows):
        rows = min(tile_rows, stop - first)
        tile, stride = read_tile(X, first, rows, buffer)
        for i in range(0, rows, 4):
            lines = four_lines(tile + i * stride, stride, rows - i, zeros)
            predicted = dots(lines, n, theta, lines[0] + max(_PREFETCH_DISTANCE, 4 * stride))
            if goal == _PREDICT:
                store_first(y, first + i, predicted, rows - i)
                continue
            errors = load_first(y, first + i, rows - i, predicted) - predicted
            errors = keep_first(errors, rows - i) if rows - i < 4 else errors
            squares = fma(errors, errors, squares)
            if goal == _GRADIENT:
                add_lines(lines, n, errors, gradient)
    return sum_lanes(squares)


@threaded
def _on_short_rows(part: int, parts: int, job: _Job) -> float:
    """Short rows cannot fill a vector, so a few are transposed into the columns a, b, c and d."""
    goal, X, theta, y, tile_rows, scratch = job
    n, gradient = X.n, scratch_of(scratch, part)
    last, buffer = gradient + LANES, gradient + (LANES + STRIP)
    t = load_first(theta, 0, n, splat(0.0, 4))
    start, stop = span(X.m, part, parts)
    squares = p = q = r = s = splat(0.0)
    for first in range(start, stop, tile_rows):
        rows = min(tile_rows, stop - first)
        tile, stride = read_tile(X, first, rows, buffer)
        for i in range(0, rows, LANES):
            left, lines, apart = rows - i, tile + i * stride, stride
            if left < LANES:  # copy the last few rows, and pad them with zeros
                for k in range(LANES):
                    store(last, 4 * k, load_first(lines, k * stride, n * (k < left), splat(0.0, 4)))
                lines, apart = last, 4
            prefetch(lines + _PREFETCH_DISTANCE // 2)
            prefetch(lines + (_PREFETCH_DISTANCE // 2 + LANES * n // 2))
            a, b, c, d = four_columns(lines, apart, n)
            predicted = fma(d, t[3], fma(c, t[2], fma(b, t[1], a * t[0])))
            if goal == _PREDICT:
                store_first(y, first + i, predicted, left)
                continue
            errors = keep_first(load_first(y, first + i, left) - predicted, left)
            squares = fma(errors, errors, squares)
            p, q, r, s = fma(a, errors, p), fma(b, errors, q), fma(c, errors, r), fma(d, errors, s)
    store(gradient, 0, four_sums(p, q, r, s))
    return sum_lanes(squares)


@threaded
def _on_columns(part: int, parts: int, job: _Job) -> float:
    """The vectors run down the columns, so a strip holds the predictions of many rows."""
    goal, X, theta, y, tile_rows, scratch = job
    n, gradient, width = X.n, scratch_of(scratch, part), padded(X.n, LANES)
    residuals = gradient + 2 * width
    buffer = residuals + tile_rows
    clear(gradient, width)
    start, stop = span(X.m, part, parts)
    squares = zero = splat(0.0, STRIP)
    for first in range(start, stop, tile_rows):
        rows = min(tile_rows, stop - first)
        tile, stride = read_tile(X, first, rows, buffer)
        next_input = tile + _PREFETCH_DISTANCE // min(n, 16)
        for group in range(0, n, _STREAMS):
            for i in range(0, rows, STRIP):
                total = load(residuals, i, STRIP) if group else zero
                for offset in range(0, STRIP, 8):
                    prefetch(y + (first + i + offset + _PREFETCH_DISTANCE // 2))
                for j in range(group, min(group + _STREAMS, n)):
                    no_unroll()
                    for offset in range(0, STRIP, 8):
                        prefetch(next_input + (j * stride + i + offset))
                    total = fma(load_first(tile, j * stride + i, rows - i, zero), theta[j], total)
                if group + _STREAMS < n:
                    store(residuals, i, total)
                elif goal == _PREDICT:
                    store_first(y, first + i, total, rows - i)
                else:
                    errors = load_first(y, first + i, rows - i, zero) - total
                    errors = keep_first(errors, rows - i) if rows - i < STRIP else errors
                    squares = fma(errors, errors, squares)
                    store(residuals, i, errors)
        if goal == _GRADIENT:
            for j in range(0, n, 4):
                lines = four_lines(tile + j * stride, stride, n - j, residuals)
                slopes = dots(lines, rows, residuals, lines[0])
                store(gradient, j, load(gradient, j, 4) + slopes)
    return sum_lanes(squares)


@serial
def _add_gradient(
    scratch: Doubles, parts: int, theta: Doubles, n: int, step: float, out: Doubles
) -> float:
    gradient = sum_over_parts(scratch, parts, n)
    for j in range(0, n, LANES):
        store_first(out, j, fma(load(gradient, j), step, load_first(theta, j, n - j)), n - j)
    return 0.0
