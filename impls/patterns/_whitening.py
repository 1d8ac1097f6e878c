"""The compiled part of `gaussian_e_step`."""

import numba
import numpy as np

from impls._arrays import Floats
from impls._jit import inline, jit, parts_for, span, threaded
from impls._simd import LANES, fma, load, maximum, splat, store
from impls.patterns._odds import exp_strip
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
    store_strip,
    zeros,
)


def responsibilities(X: Floats, means: Floats, factors: Floats, log_peaks: Floats) -> Floats:
    (N, D), K = X.shape, len(means)
    parts = parts_for(N * K * (D * D + 40), 400_000)
    result, scratch = np.empty((N, K)), scratch_for(parts, (2 * D + K + 1) * TILE + JUNK)
    _in_parts(parts, X, means, factors, log_peaks, scratch, result)
    return result


@threaded
def _in_parts(
    parts: int,
    X: Floats,
    means: Floats,
    factors: Floats,
    log_peaks: Floats,
    scratch: Floats,
    result: Floats,
) -> None:
    for part in numba.prange(parts):
        start, stop = span(len(X), part, parts)
        _fill(X[start:stop], means, factors, log_peaks, aligned(scratch[part]), result[start:stop])


@jit
def _fill(
    X: Floats, means: Floats, factors: Floats, log_peaks: Floats, scratch: Floats, result: Floats
) -> None:
    (N, D), K = X.shape, len(means)
    tile, z, scores = scratch, scratch[D * TILE + JUNK :], scratch[2 * D * TILE + JUNK :]
    for first in range(0, N, TILE):
        fill_tile(tile, 0, X, first)
        for k in range(K):
            squares = zeros()
            # Two rows of L at a time, which share their loads of z.
            for i in range(0, D, 2):
                below = min(i + 1, D - 1)
                upper = minus(load_strip(tile, i * TILE), means[numba.uint64(k), numba.uint64(i)])
                lower = minus(
                    load_strip(tile, below * TILE), means[numba.uint64(k), numba.uint64(below)]
                )
                for j in range(i):
                    keep_rolled(j)
                    known = load_strip(z, j * TILE)
                    upper = _eliminate(upper, _entry(factors, k, i, j), known)
                    lower = _eliminate(lower, _entry(factors, k, below, j), known)
                upper = _times(upper, 1 / _entry(factors, k, i, i))
                store_strip(z, i * TILE, upper)
                squares = add_squares(squares, upper)
                if below > i:
                    lower = _eliminate(lower, _entry(factors, k, below, i), upper)
                    lower = _times(lower, 1 / _entry(factors, k, below, below))
                    store_strip(z, below * TILE, lower)
                    squares = add_squares(squares, lower)
            store_strip(scores, k * TILE, minus(_times(squares, -0.5), -log_peaks[k]))
        _softmax(scores, K)
        for n in range(min(TILE, N - first)):
            share = scores[numba.uint64(K * TILE + n)]
            for k in range(K):
                at = numba.uint64(k * TILE + n)
                result[numba.uint64(first + n), numba.uint64(k)] = scores[at] * share


@inline
def _softmax(scores: Floats, K: int) -> None:
    """Turn K strips of scores into odds, and write 1 / their total as one more strip."""
    for n in range(0, TILE, LANES):
        highest = splat(-np.inf)
        for at in range(n, K * TILE, TILE):
            highest = maximum(highest, load(scores, at))
        for at in range(n, K * TILE, TILE):
            store(scores, at, load(scores, at) - highest)
    for k in range(K):
        exp_strip(scores, k * TILE)
    for n in range(0, TILE, LANES):
        total = splat(0.0)
        for at in range(n, K * TILE, TILE):
            total += load(scores, at)
        store(scores, K * TILE + n, 1.0 / total)


@inline
def _entry(factors: Floats, k: int, i: int, j: int) -> float:
    return factors[numba.uint64(k), numba.uint64(i), numba.uint64(j)]


@inline
def _eliminate(rest: Strip, factor: float, known: Strip) -> Strip:
    (a, b, c, d), (w, x, y, z) = rest, known
    return fma(-w, factor, a), fma(-x, factor, b), fma(-y, factor, c), fma(-z, factor, d)


@inline
def _times(strip: Strip, number: float) -> Strip:
    return strip[0] * number, strip[1] * number, strip[2] * number, strip[3] * number
