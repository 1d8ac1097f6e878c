"""The tuned `gaussian_e_step`: the substitution of `python_loops`, on many points at once.

Within one point, each coordinate of z waits for those before it, so vectors along a point gain
little. But all points take the same steps. So a tile of points is transposed, and a strip holds
one coordinate of all of them. The softmax follows while their scores are still in the cache.
"""

import math

import numpy as np

from impls._arrays import Array, Floats
from impls._compiled.jit import parts_for, span, threaded
from impls._compiled.matrix import Matrix, copy_columns, matrix_fields, row_at, transpose
from impls._compiled.pointers import Doubles
from impls._compiled.scratch import new_scratch, scratch_of
from impls._compiled.softmax import softmax
from impls._compiled.vectors import STRIP, fma, load, splat, store, sum_lanes

_WORK_PER_PART = 200_000


def responsibilities(
    X: Array, means: Floats, factors: Floats, log_peaks: Floats
) -> tuple[Floats, bool]:
    """Return (the responsibilities, whether any may be NaN), for a `readable` X."""
    (N, D), K = X.shape, len(means)
    parts = parts_for(N * K * (D * D + 40), _WORK_PER_PART)
    result, scratch = np.empty((N, K)), new_scratch(parts, (2 * D + K) * STRIP)
    mixture = means.ravel(), factors.ravel(), log_peaks, K
    return result, math.isnan(_fill(parts, matrix_fields(X), *mixture, scratch, result))


@threaded
def _fill(
    part: int,
    parts: int,
    X: Matrix,
    means: Doubles,
    factors: Doubles,
    log_peaks: Doubles,
    K: int,
    scratch: Doubles,
    result: Doubles,
) -> float:
    """Write one part's rows of the result. Return NaN if any of them is NaN."""
    D, points = X.n, scratch_of(scratch, part)
    z, scores = points + D * STRIP, points + 2 * D * STRIP
    start, stop = span(X.m, part, parts)
    all_totals = splat(0.0, STRIP)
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
        _, totals = softmax(scores, K * STRIP, row_at(X, first + STRIP), result + first * K)
        all_totals += totals
        transpose(scores, STRIP, K, count, result + first * K, K)
    return sum_lanes(all_totals)
