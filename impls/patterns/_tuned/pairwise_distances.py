"""The tuned `pairwise_distances`: one point of X against a whole strip of points of Y.

The plain loop runs along the coordinates, which may be too few to fill a vector, and ends each pair
with a slow sum across the lanes. Here a tile of Y is transposed, so that each lane is a point and a
vector holds one coordinate of many points. Any D then fills the vectors, and the square roots work
on vectors too. Two rows of X share each load of Y.
"""

import math

import numpy as np

from impls._arrays import Array, Floats, floats
from impls._compiled.jit import parts_for, span, threaded
from impls._compiled.matrix import Matrix, copy_columns, matrix_fields
from impls._compiled.pointers import Doubles, no_unroll, prefetch
from impls._compiled.scratch import new_scratch, padded, scratch_of
from impls._compiled.vectors import (
    LANES,
    STRIP,
    fma,
    load,
    load_first,
    mask_bits,
    maximum,
    minimum,
    splat,
    sqrt,
    store_first,
    sum_lanes,
)
from impls.patterns._extremes import TINY

_PREFETCH_DISTANCE = 512  # numbers
_TILE_SIZE = 3000  # numbers of Y to hold at once: most of a 32 kB cache


def all_distances(X: Array, Y: Array) -> tuple[Floats, bool]:
    """Return (the distances, whether any is near 0 or infinite), for `readable` X and Y."""
    (N, D), M = X.shape, len(Y)
    if min(N, STRIP) > M:  # Y cannot fill a strip, so let X try
        distances, suspect = all_distances(Y, X)
        return np.ascontiguousarray(distances.T), suspect
    distances, points = np.empty((N, M)), floats(X).ravel()
    if M < LANES or (N < 4 and D > 2 * LANES and Y.flags.c_contiguous):
        parts = min(M, parts_for(N * M * (D + 16), least_per_part=40_000)) or 1
        return distances, _by_pairs(parts, points, floats(Y).ravel(), N, M, D, distances) > 0
    parts = parts_for((N + 2) * M * (D + 16), least_per_part=100_000)
    width = padded(max(STRIP, min(_TILE_SIZE // (D + 1), M)), STRIP)
    scratch = new_scratch(parts, 2 * width * D)
    return distances, _by_tiles(parts, points, N, matrix_fields(Y), width, scratch, distances) > 0


@threaded
def _by_pairs(
    part: int, parts: int, X: Doubles, Y: Doubles, N: int, M: int, D: int, out: Doubles
) -> float:
    """The plain loop with vectors along D, for too few points to repay transposing Y."""
    left, right = span(M, part, parts)
    whole, suspect = D & -STRIP if D > 4 * STRIP else 0, False
    for m in range(left, right):
        for n in range(N):
            x, y, strip, rest = X + n * D, Y + m * D, splat(0.0, STRIP), splat(0.0)
            for d in range(0, whole, STRIP):
                gaps = load(x, d, STRIP) - load(y, d, STRIP)
                strip = fma(gaps, gaps, strip)
            for d in range(whole, D, LANES):
                no_unroll()
                prefetch(y + (d + _PREFETCH_DISTANCE))
                last = load_first(x, d, D - d) - load_first(y, d, D - d)
                rest = fma(last, last, rest)
            total = sum_lanes(rest) + sum_lanes(strip) if whole else sum_lanes(rest)
            out[n * M + m] = distance = math.sqrt(total)
            suspect |= not TINY < distance < np.inf
    return suspect


@threaded
def _by_tiles(
    part: int, parts: int, X: Doubles, N: int, Y: Matrix, width: int, scratch: Doubles, out: Doubles
) -> float:
    """Take `width` points of Y at a time. The parts share out X, or Y if that is much longer."""
    M, D, tile = Y.m, Y.n, scratch_of(scratch, part)
    top, bottom = span(N, part, parts) if 2 * N >= M else (0, N)
    left, right = (0, M) if 2 * N >= M else span(M, part, parts)
    least = most = splat(1.0, STRIP)
    for first in range(left, right, width):
        count = min(width, right - first)
        copy_columns(Y, first, count, tile, width)
        for upper in range(top, bottom, 2):
            lower = min(upper + 1, bottom - 1)
            for m in range(0, count, STRIP):
                above = below = splat(0.0, STRIP)
                for d in range(D):
                    y = load(tile, d * width + m, STRIP)
                    high, low = y - X[upper * D + d], y - X[lower * D + d]
                    above, below = fma(high, high, above), fma(low, low, below)
                least = minimum(above, minimum(below, least))
                most = maximum(above, maximum(below, most))
                store_first(out, upper * M + first + m, sqrt(above), count - m)
                if lower > upper:
                    store_first(out, lower * M + first + m, sqrt(below), count - m)
    return mask_bits((least <= TINY**2) | (most == np.inf)) != 0
