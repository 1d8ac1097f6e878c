"""The compiled part of `pairwise_distances`."""

import numba
import numpy as np

from impls._arrays import Floats
from impls._jit import inline, jit, parts_for, span, threaded
from impls._simd import LANES, sqrt, store, store_first
from impls.patterns._tiles import (
    TILE,
    Strip,
    add_squares,
    fill_tile,
    load_strip,
    minus,
    zeros,
)

_PANEL = 3000  # numbers of Y to hold as tiles at once: most of a 32 kB cache


def all_distances(X: Floats, Y: Floats) -> Floats:
    (N, D), M = X.shape, len(Y)
    if min(N, TILE) > M:  # too few to fill a tile
        return np.ascontiguousarray(all_distances(Y, X).T)
    parts = parts_for(N * M * (D + 16), 300_000)
    width = TILE * max(1, min(_PANEL // (D + 1), M + TILE - 1) // TILE)
    distances = np.empty((N, M))
    _fill_in_parts(parts, X, Y, width, np.empty((parts, width * D + TILE)), distances)
    return distances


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
            _fill(X[top:bottom], Y, first, columns, panels[part], distances[top:bottom])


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
