"""The compiled part of `gaussian_e_step`. A strip holds one coordinate of many points."""

import numpy as np

from impls._arrays import Array, Floats
from impls._compiled.jit import parts_for, span, threaded
from impls._compiled.matrix import Matrix, copy_columns, describe, row_at, transpose
from impls._compiled.pointers import Doubles
from impls._compiled.scratch import room_of, scratch
from impls._compiled.softmax import softmax
from impls._compiled.vectors import STRIP, fma, load, splat, store


def responsibilities(X: Array, means: Floats, factors: Floats, log_peaks: Floats) -> Floats:
    (N, D), K = X.shape, len(means)
    parts = parts_for(N * K * (D * D + 40), 200_000)
    result, space = np.empty((N, K)), scratch(parts, (2 * D + K) * STRIP)
    _fill(parts, describe(X), means.ravel(), factors.ravel(), log_peaks, K, space, result)
    return result


@threaded
def _fill(
    part: int,
    parts: int,
    X: Matrix,
    means: Doubles,
    factors: Doubles,
    log_peaks: Doubles,
    K: int,
    space: Doubles,
    result: Doubles,
) -> float:
    D, points = X.n, room_of(space, part)
    z, scores = points + D * STRIP, points + 2 * D * STRIP
    start, stop = span(X.m, part, parts)
    for first in range(start, stop, STRIP):
        count = min(STRIP, stop - first)
        copy_columns(X, first, count, points, STRIP)
        for k in range(K):
            squares, mean = splat(0.0, STRIP), means + k * D
            # Two rows of L at a time, which share their loads of z.
            for i in range(0, D, 2):
                below = min(i + 1, D - 1)
                row, next_row = factors + (k * D + i) * D, factors + (k * D + below) * D
                upper = load(points, i * STRIP, STRIP) - mean[i]
                lower = load(points, below * STRIP, STRIP) - mean[below]
                for j in range(i):
                    known = load(z, j * STRIP, STRIP)
                    upper, lower = fma(-known, row[j], upper), fma(-known, next_row[j], lower)
                upper *= 1 / row[i]
                store(z, i * STRIP, upper)
                squares = fma(upper, upper, squares)
                if below > i:
                    lower = fma(-upper, next_row[i], lower) * (1 / next_row[below])
                    store(z, below * STRIP, lower)
                    squares = fma(lower, lower, squares)
            store(scores, k * STRIP, fma(squares, -0.5, log_peaks[k]))
        softmax(scores, K * STRIP, row_at(X, first + STRIP), result + first * K)
        transpose(scores, STRIP, K, count, result + first * K, K)
    return 0.0
