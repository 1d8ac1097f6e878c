"""The compiled part of `pairwise_distances`.

Y is taken a panel at a time and turned, so that a vector holds one coordinate of several points.
No sum then runs across lanes, and any D fills the vectors.
"""

import math

import numpy as np

from impls._arrays import Array, Floats, floats
from impls._compiled.jit import parts_for, span, threaded
from impls._compiled.matrix import Matrix, copy_columns, describe
from impls._compiled.pointers import Doubles, keep_rolled, prefetch
from impls._compiled.scratch import padded, room_of, scratch
from impls._compiled.vectors import (
    LANES,
    STRIP,
    bits,
    fma,
    load,
    load_first,
    maximum,
    minimum,
    splat,
    sqrt,
    store_first,
    sum_lanes,
)
from impls.patterns._extremes import TINY

_AHEAD = 512  # numbers between the one in use and the one being fetched
_PANEL = 3000  # numbers of Y to hold at once: most of a 32 kB cache


def all_distances(X: Array, Y: Array) -> tuple[Floats, bool]:
    """(the distances, whether any is nearly 0 or infinite), for `readable` X and Y."""
    (N, D), M = X.shape, len(Y)
    if min(N, STRIP) > M:  # too few to fill a strip
        distances, doubtful = all_distances(Y, X)
        return np.ascontiguousarray(distances.T), doubtful
    distances, points = np.empty((N, M)), floats(X).ravel()
    if M < LANES or (N < 4 and D > 2 * LANES and Y.flags.c_contiguous):
        parts = min(M, parts_for(N * M * (D + 16), 40_000)) or 1
        return distances, _by_pairs(parts, points, floats(Y).ravel(), N, M, D, distances) > 0
    parts = parts_for((N + 2) * M * (D + 16), 100_000)
    width = padded(max(STRIP, min(_PANEL // (D + 1), M)), STRIP)
    space = scratch(parts, 2 * width * D)
    return distances, _by_panels(parts, points, N, describe(Y), width, space, distances) > 0


@threaded
def _by_pairs(
    part: int, parts: int, X: Doubles, Y: Doubles, N: int, M: int, D: int, out: Doubles
) -> float:
    """For too few points to pay for turning Y: the vectors run along D."""
    left, right = span(M, part, parts)
    whole, doubtful = D & -STRIP if D > 4 * STRIP else 0, False
    for m in range(left, right):
        for n in range(N):
            x, y, strip, rest = X + n * D, Y + m * D, splat(0.0, STRIP), splat(0.0)
            for d in range(0, whole, STRIP):
                gaps = load(x, d, STRIP) - load(y, d, STRIP)
                strip = fma(gaps, gaps, strip)
            for d in range(whole, D, LANES):
                keep_rolled()
                prefetch(y + (d + _AHEAD))
                last = load_first(x, d, D - d) - load_first(y, d, D - d)
                rest = fma(last, last, rest)
            total = sum_lanes(rest) + sum_lanes(strip) if whole else sum_lanes(rest)
            out[n * M + m] = distance = math.sqrt(total)
            doubtful |= not TINY < distance < np.inf
    return doubtful


@threaded
def _by_panels(
    part: int, parts: int, X: Doubles, N: int, Y: Matrix, width: int, space: Doubles, out: Doubles
) -> float:
    M, D, panel = Y.m, Y.n, room_of(space, part)
    top, bottom = span(N, part, parts) if 2 * N >= M else (0, N)
    left, right = (0, M) if 2 * N >= M else span(M, part, parts)
    least = most = splat(1.0, STRIP)
    for first in range(left, right, width):
        count = min(width, right - first)
        copy_columns(Y, first, count, panel, width)
        for upper in range(top, bottom, 2):
            lower = min(upper + 1, bottom - 1)
            for m in range(0, count, STRIP):
                above = below = splat(0.0, STRIP)
                for d in range(D):
                    y = load(panel, d * width + m, STRIP)
                    high, low = y - X[upper * D + d], y - X[lower * D + d]
                    above, below = fma(high, high, above), fma(low, low, below)
                least = minimum(above, minimum(below, least))
                most = maximum(above, maximum(below, most))
                store_first(out, upper * M + first + m, sqrt(above), count - m)
                if lower > upper:
                    store_first(out, lower * M + first + m, sqrt(below), count - m)
    return bits((least <= TINY**2) | (most == np.inf)) != 0
