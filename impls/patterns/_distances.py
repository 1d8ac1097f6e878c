"""The compiled part of `pairwise_distances`."""

import math

import numba
import numpy as np

from impls._arrays import Floats, frozen
from impls._jit import inline, jit, parts_for, span, threaded
from impls._simd import LANES, sqrt, store, store_first
from impls.patterns._tiles import (
    JUNK,
    TILE,
    Strip,
    add_squares,
    aligned,
    fill_tile,
    keep_rolled,
    load_strip,
    minus,
    scratch_for,
    zeros,
)

_PANEL = 3000  # numbers of Y to hold as tiles at once: most of a 32 kB cache


def all_distances(X: Floats, Y: Floats) -> Floats:
    (N, D), M = X.shape, len(Y)
    if min(N, TILE) > M:  # too few to fill a tile
        return np.ascontiguousarray(all_distances(Y, X).T)
    distances = np.empty((N, M))
    if N < LANES and M >= TILE and not Y.flags.c_contiguous:
        _by_columns(frozen(X), frozen(Y.T), distances)
        return distances
    X, Y = frozen(X), frozen(Y)
    if M < TILE or (N < LANES and D > TILE):
        _by_pairs(X, Y, distances)
        return distances
    parts = parts_for(N * M * (D + 16), 300_000)
    width = TILE * max(1, min(_PANEL // (D + 1), M + TILE - 1) // TILE)
    _fill_in_parts(parts, X, Y, width, scratch_for(parts, width * D + JUNK), distances)
    return distances


@jit
def _by_pairs(X: Floats, Y: Floats, out: Floats) -> None:
    """For too few points to fill a tile: the vectors run along D."""
    for n in range(len(X)):
        for m in range(len(Y)):
            total = 0.0
            for d in range(X.shape[1]):
                total += (X[n, d] - Y[m, d]) ** 2
            out[n, m] = math.sqrt(total)


@jit
def _by_columns(X: Floats, columns: Floats, out: Floats) -> None:
    """For a Y in column order, and too few rows of X to pay for turning it."""
    N, M = out.shape
    for n in range(N):
        for m in range(M):
            out[n, m] = 0.0
        for d in range(len(columns)):
            x = X[n, d]
            for m in range(M):
                out[n, m] += (x - columns[d, m]) ** 2
        for m in range(M):
            out[n, m] = math.sqrt(out[n, m])


@threaded
def _fill_in_parts(
    parts: int, X: Floats, Y: Floats, width: int, panels: Floats, distances: Floats
) -> None:
    N, M = distances.shape
    for part in numba.prange(parts):
        top, bottom = span(N, part, parts) if 2 * N >= M else (0, N)
        left, right = (0, M) if 2 * N >= M else span(M, part, parts)
        for first in range(left, right, width):
            columns = min(width, right - first)
            _fill(X[top:bottom], Y, first, columns, aligned(panels[part]), distances[top:bottom])


@jit
def _fill(X: Floats, Y: Floats, first: int, columns: int, panel: Floats, out: Floats) -> None:
    """`columns` columns of `out`, from column `first`."""
    (N, D), M = X.shape, len(Y)
    for m in range(0, columns, TILE):
        fill_tile(panel, m * D, Y, first + m)
    for upper in range(0, N, 2):
        lower = min(upper + 1, N - 1)
        for m in range(0, columns, TILE):
            above = below = zeros()
            for d in range(D):
                keep_rolled(d)
                y = load_strip(panel, m * D + d * TILE)
                above = add_squares(above, minus(y, X[numba.uint64(upper), numba.uint64(d)]))
                below = add_squares(below, minus(y, X[numba.uint64(lower), numba.uint64(d)]))
            _store_roots(out, upper * M + first + m, above, columns - m)
            _store_roots(out, lower * M + first + m, below, columns - m)


@inline
def _store_roots(out: Floats, at: int, squares: Strip, room: int) -> None:
    for i in range(TILE // LANES):
        if room >= (i + 1) * LANES:
            store(out, at + i * LANES, sqrt(squares[i]))
        elif room > i * LANES:
            store_first(out, at + i * LANES, sqrt(squares[i]), room - i * LANES)
