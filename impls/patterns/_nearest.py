"""The compiled part of `kmeans_step`."""

from typing import Any

import numba
import numpy as np

from impls._arrays import Array, Floats
from impls._jit import inline, parts_for, span, strict, threaded
from impls._simd import (
    LANES,
    all_lanes,
    load,
    load_first,
    minimum,
    select,
    splat,
    store,
    vector,
)
from impls.patterns._screen import guess, summarize
from impls.patterns._tiles import (
    JUNK,
    TILE,
    Strip,
    aligned,
    fill_tile,
    keep_rolled,
    load_strip,
    minus,
    scratch_for,
    store_strip,
    zeros,
)


def lloyd_step(X: Floats, centres: Floats) -> tuple[Floats, Array, bool]:
    """(new centres, labels, whether every point is a finite distance from its centre)"""
    (N, D), K = X.shape, len(centres)
    parts = parts_for(N * (K + 16) * (D + 2), 400_000)
    terms = np.empty((K, D + 1), np.float32)
    reach = summarize(centres, terms) if N > 2 * TILE else 0.0
    tables = scratch_for(parts, K * (D + LANES))
    strips = D + 1 + (D + K + 3 if reach else 1)  # a tile, its labels, and the guesses
    scratch = scratch_for(parts, strips * TILE + JUNK)
    moved, labels = np.empty((K, D)), np.empty(N, np.int64)
    invalid = _in_parts(parts, X, centres, terms, reach, scratch, tables, labels)
    _average(tables, centres, moved)
    return moved, labels, not invalid


@threaded
def _in_parts(
    parts: int,
    X: Floats,
    centres: Floats,
    terms: Array,
    reach: float,
    scratch: Floats,
    tables: Floats,
    labels: Array,
) -> int:
    invalid = 0
    for part in numba.prange(parts):
        start, stop = span(len(X), part, parts)
        invalid += not _assign(
            X[start:stop],
            centres,
            terms,
            reach,
            aligned(scratch[part]),
            aligned(tables[part]),
            labels[start:stop],
        )
    return invalid


@strict
def _assign(
    X: Floats,
    centres: Floats,
    terms: Array,
    reach: float,
    tile: Floats,
    table: Floats,
    labels: Array,
) -> bool:
    """Label the points and add them to `table`, or stop with False at one that is not finite."""
    N, D = X.shape
    measured = tile[D * TILE + JUNK :]
    work = measured[TILE:]
    guesses = work.view(np.float32)
    for first in range(0, N, 2 * TILE):
        size = min(2 * TILE, N - first)
        guessed = reach > 0 and (first + 2 * TILE) * D + LANES <= X.size
        if guessed:
            guess(X, first, centres, terms, reach, work)
        for start in range(0, size, TILE):
            unsure = not guessed
            for n in range(TILE):
                unsure |= guesses[numba.uint64(start + n)] < 0
            at = first + start
            if unsure:
                fill_tile(tile, 0, X, at)
                if not _measure(tile, centres, measured):
                    return False
                for n in range(min(TILE, N - at)):
                    labels[numba.uint64(at + n)] = measured[n]
            else:
                for n in range(TILE):
                    labels[numba.uint64(at + n)] = numba.int32(guesses[numba.uint64(start + n)])
        _add_points(X, labels, first, first + size, table)
    return True


@inline
def _add_points(X: Floats, labels: Array, start: int, stop: int, table: Floats) -> None:
    D, width = X.shape[1], _width(X.shape[1])
    whole = width - LANES
    for n in range(start, stop):
        row = labels[numba.uint64(n)] * width
        rest = load_first(X, n * D + whole, D - whole) + vector(0.0, 0.0, 0.0, 1.0)
        store(table, row + whole, load(table, row + whole) + rest)
        for d in range(0, whole, LANES):
            keep_rolled(d)
            store(table, row + d, load(table, row + d) + load(X, n * D + d))


@strict
def _measure(tile: Floats, centres: Floats, labels: Floats) -> bool:
    """Label one tile as the other rungs do. False if a nearest distance is not finite."""
    far = splat(np.inf)
    best, nearest = (far, far, far, far), zeros()
    for k in range(len(centres)):
        squares = zeros()
        for d in range(centres.shape[1]):
            keep_rolled(d)
            gaps = minus(load_strip(tile, d * TILE), centres[k, d])
            squares = _add_rounded_squares(squares, gaps)
        best, nearest = _keep_closer(best, nearest, squares, splat(k))
    store_strip(labels, 0, nearest)
    return all_lanes((best[0] < far) & (best[1] < far) & (best[2] < far) & (best[3] < far))


@strict
def _average(tables: Floats, centres: Floats, moved: Floats) -> None:
    width, total = _width(centres.shape[1]), aligned(tables[0])
    for part in range(1, len(tables)):
        table = aligned(tables[part])
        for at in range(len(centres) * width):
            total[at] += table[at]
    for k in range(len(centres)):
        count = total[(k + 1) * width - 1]
        for d in range(centres.shape[1]):
            moved[k, d] = total[numba.uint64(k * width + d)] / count if count else centres[k, d]


@inline
def _width(D: int) -> int:
    """A cluster's row of a table is whole vectors: D sums, and a count in the very last lane."""
    return D - D % LANES + LANES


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
