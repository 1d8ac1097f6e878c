"""The compiled part of `kmeans_step`."""

from typing import Any

import numba
import numpy as np

from impls._arrays import Array, Floats
from impls._jit import inline, parts_for, span, strict, threaded
from impls._simd import LANES, load, load_first, max_lanes, maximum, minimum, select, splat, store
from impls.patterns._tiles import TILE, Strip, fill_tile, load_strip, minus, store_strip, zeros


def assign_and_sum(X: Floats, centres: Floats) -> tuple[Array, Floats, Floats, float]:
    """(labels, sums, counts, the largest squared distance to a nearest centre: inf for a NaN)."""
    (N, D), K = X.shape, len(centres)
    parts = parts_for(N * (K + 4) * (D + 2), 200_000)
    labels = np.empty(N, np.int64)
    # A row of a table is a sum, padded to whole vectors, and then a count.
    tables = np.zeros((parts, K + 4, (D + LANES - 1) // LANES * LANES + LANES))
    farthest = _in_parts(parts, X, centres, np.empty((parts, (D + 2) * TILE)), tables, labels)
    table = tables[0] if parts == 1 else tables.sum(axis=0)
    return labels, table[:K, :D], table[:K, -1], farthest


@threaded
def _in_parts(
    parts: int, X: Floats, centres: Floats, tiles: Floats, tables: Floats, labels: Array
) -> float:
    farthest = 0.0
    for part in numba.prange(parts):
        start, stop = span(len(X), part, parts)
        reach = _assign(X[start:stop], centres, tiles[part], tables[part], labels[start:stop])
        farthest = max(farthest, reach)
    return farthest


@strict
def _assign(X: Floats, centres: Floats, tile: Floats, table: Floats, labels: Array) -> float:
    (N, D), width = X.shape, table.shape[1]
    farthest = splat(0.0)
    for first in range(0, N, TILE):
        fill_tile(tile, 0, X, first)
        far = splat(np.inf)
        best, nearest = (far, far, far, far), zeros()
        for k in range(len(centres)):
            squares = zeros()
            for d in range(D):
                gaps = minus(load_strip(tile, d * TILE), centres[numba.uint64(k), numba.uint64(d)])
                squares = _add_rounded_squares(squares, gaps)
            best, nearest = _keep_closer(best, nearest, squares, splat(k))
        for lanes in best:
            farthest = maximum(farthest, lanes)
        store_strip(tile, D * TILE, nearest)
        for n in range(first, min(first + TILE, N)):
            label = numba.int64(tile[numba.uint64(D * TILE + n - first)])
            labels[numba.uint64(n)] = label
            table[numba.uint64(label), numba.uint64(width - 1)] += 1
            for d in range(0, D, LANES):
                at = label * width + d
                store(table, at, load(table, at) + load_first(X, n * D + d, D - d))
    return max_lanes(farthest)


@inline
def _add_rounded_squares(totals: Strip, gaps: Strip) -> Strip:
    """Not fused: each square is rounded as in the other rungs, so near ties fall the same way."""
    (a, b, c, d), (w, x, y, z) = totals, gaps
    return a + w * w, b + x * x, c + y * y, d + z * z


@inline
def _keep_closer(best: Strip, nearest: Strip, squares: Strip, k: Any) -> tuple[Strip, Strip]:
    (a, b, c, d), (w, x, y, z) = best, squares
    return (minimum(w, a), minimum(x, b), minimum(y, c), minimum(z, d)), (
        select(w < a, k, nearest[0]),
        select(x < b, k, nearest[1]),
        select(y < c, k, nearest[2]),
        select(z < d, k, nearest[3]),
    )
