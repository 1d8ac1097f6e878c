"""The tuned `kmeans_step`: a quick guess at each label, with a proof that it is right.

The nearest centre c to a point x has the lowest score |c|² - 2 x·c. That takes half the arithmetic
of |x - c|², and in float32 a vector holds twice as many points. But it loses digits, so a guess
stands only where the second-best centre is further behind than rounding could explain. For the few
other points, the close candidates are measured in float64, exactly as in the other rungs.

Points and centres are taken relative to the first centre, which keeps that margin small even far
from the origin.
"""

from typing import Any

import numpy as np

from impls._arrays import Array, Floats
from impls._compiled.jit import inline, parts_for, serial, span, threaded
from impls._compiled.matrix import Matrix, matrix_fields, read_rows, transpose
from impls._compiled.pointers import Doubles, Integers, Singles, address_of, pointer_to, prefetch
from impls._compiled.scratch import clear, new_scratch, padded, scratch_of, sum_over_parts
from impls._compiled.vectors import (
    LANES,
    fma,
    load,
    load_first,
    mask_bits,
    maximum,
    minimum,
    select,
    splat,
    store,
    store_first,
    sum_lanes,
    to_singles,
)

# The points in a tile. Their scores for four centres fill half of the registers.
_POINTS = 64 if LANES == 8 else 16
_EVERY_POINT = -1 if _POINTS == 64 else (1 << _POINTS) - 1  # a bit for each
_WORK_PER_PART = 200_000


def assign_and_move(X: Array, centres: Floats) -> tuple[Floats, Array, bool]:
    """Return (new centres, labels, whether every point is a finite distance from its centre)."""
    (N, D), K = X.shape, len(centres)
    parts, centres = parts_for(N * (K + 16) * (D + 2), _WORK_PER_PART), centres.ravel()
    terms = np.empty(K * (D + 1), np.float32)
    worth_guessing = (N - 2) * K > 32
    largest_square = _fill_terms(centres, K, D, terms) if worth_guessing else np.inf
    scratch = new_scratch(parts, K * padded(D + 1, LANES) + _POINTS * (4 * D + K // 2 + 12))
    moved, labels = np.empty((K, D)), np.empty(N, np.int64)
    invalid = _assign(parts, matrix_fields(X), centres, K, terms, largest_square, scratch, labels)
    _move(scratch, parts, centres, K, D, moved)
    return moved, labels, not invalid


@serial
def _fill_terms(centres: Doubles, K: int, D: int, terms: Singles) -> float:
    """Fill each row of `terms` with -2 c and then |c|², and return the largest |c|².

    Where float32 lacks the range or the digits, return infinity, which turns the guessing off.
    """
    largest = 0.0
    for k in range(K):
        squares = splat(0.0)
        for d in range(0, D, LANES):
            c = load_first(centres, k * D + d, D - d) - load_first(centres, d, D - d)
            store_first(terms, k * (D + 1) + d, to_singles(-2 * c), D - d)
            squares = fma(c, c, squares)
        terms[k * (D + 1) + D] = square = sum_lanes(squares)
        largest = max(largest, square)
    return largest if (1e-24 < largest < 1e24 or K == 1) and D < 2**12 and K < 2**22 else np.inf


@threaded
def _assign(
    part: int,
    parts: int,
    X: Matrix,
    centres: Doubles,
    K: int,
    terms: Singles,
    largest_square: float,
    scratch: Doubles,
    labels: Integers,
) -> float:
    """Label one part's points and add them to its table. Return 1 at a point that is not finite.

    A cluster's row of the table has D sums and then a count.
    """
    D, width, table = X.n, padded(X.n + 1, LANES), scratch_of(scratch, part)
    columns = table + K * width
    buffer = columns + D * _POINTS
    guesses = pointer_to(address_of(buffer + (2 * D + 8) * _POINTS), np.float32)
    cutoffs, scores, points = guesses + _POINTS, guesses + 2 * _POINTS, guesses + (K + 2) * _POINTS
    clear(table, K * width)
    guessing, ones = largest_square < np.inf, splat(1.0, 4)
    start, stop = span(X.m, part, parts)
    for first in range(start, stop, _POINTS):
        count = min(_POINTS, stop - first)
        rows, stride = read_rows(X, first, count, buffer)
        unproved = _EVERY_POINT
        if guessing:
            transpose(rows, stride, count, D, columns, _POINTS)
            squares = _to_float32(columns, centres, D, points)
            _score(points, terms, K, D, scores, rows + _POINTS * stride)
            # A score is off by at most (D + 4) 2⁻²⁴ (|c|² + 2 |x| |c|). The margin is twice what
            # two such errors can add up to. An overflow makes it NaN, which rules nothing out.
            size = fma(squares, 2.0, largest_square)
            margin = fma(size, 0.0, size) * ((D + 4) * 2.0**-22)
            unproved = _guess(scores, K, margin, guesses, cutoffs)
        nearest = labels + first
        for n in range(count):
            nearest[n] = guesses[n] if guessing else 0
        for n in range(count if unproved else 0):
            if unproved >> n & 1:
                cutoff = cutoffs[n] if guessing else np.nan
                nearest[n] = _nearest(rows + n * stride, centres, K, D, scores + n, cutoff)
                if nearest[n] < 0:
                    return 1.0
        for d in range(0, D + 1, 4):  # a wider store takes longer to reach the next load
            for n in range(count):
                sums, x = table + nearest[n] * width, load_first(rows, n * stride + d, D - d, ones)
                store(sums, d, load(sums, d, 4) + x)
    return 0.0


@inline
def _to_float32(columns: Doubles, origin: Doubles, D: int, points: Singles) -> Any:
    """Write the points relative to `origin`, and return their squared lengths."""
    squares = splat(np.float32(0), _POINTS)
    for d in range(D):
        x = to_singles(load(columns, d * _POINTS, _POINTS) - origin[d])
        store(points, d * _POINTS, x)
        squares = fma(x, x, squares)
    return squares


@inline
def _score(
    points: Singles, terms: Singles, K: int, D: int, scores: Singles, next_rows: Doubles
) -> None:
    """Write every point's score for every centre. Four centres share each load of the points."""
    prefetched, prefetches = 0, _POINTS * D // 8 // ((K + 3) // 4) + 1
    for k in range(0, K, 4):
        for _ in range(prefetches):  # the next points arrive while these are scored
            prefetch(next_rows + prefetched)
            prefetched += 8
        k1, k2, k3 = min(k + 1, K - 1), min(k + 2, K - 1), min(k + 3, K - 1)
        p, q = terms + k * (D + 1), terms + k1 * (D + 1)
        r, s = terms + k2 * (D + 1), terms + k3 * (D + 1)
        a, b = splat(p[D], _POINTS), splat(q[D], _POINTS)
        c, e = splat(r[D], _POINTS), splat(s[D], _POINTS)
        for d in range(D):
            x = load(points, d * _POINTS, _POINTS)
            a, b, c, e = fma(x, p[d], a), fma(x, q[d], b), fma(x, r[d], c), fma(x, s[d], e)
        store(scores, k * _POINTS, a)
        store(scores, k1 * _POINTS, b)
        store(scores, k2 * _POINTS, c)
        store(scores, k3 * _POINTS, e)


@inline
def _guess(scores: Singles, K: int, margin: Any, guesses: Singles, cutoffs: Singles) -> int:
    """Write each point's best centre, and the score above which a centre is ruled out.

    Return a bit for each point whose second-best centre is not ruled out.
    """
    best = second = splat(np.float32(np.inf), _POINTS)
    nearest = splat(np.float32(0), _POINTS)
    for k in range(K):
        score = load(scores, k * _POINTS, _POINTS)
        second = minimum(second, maximum(best, score))
        nearest, best = select(score < best, k, nearest), minimum(score, best)
    store(guesses, 0, nearest)
    store(cutoffs, 0, best + margin)
    return mask_bits(best + margin < second) ^ _EVERY_POINT


@inline
def _nearest(x: Doubles, centres: Doubles, K: int, D: int, scores: Singles, cutoff: float) -> int:
    """Return the nearest centre that is not ruled out, or -1 if no distance is finite."""
    nearest, least = -1, np.inf
    for k in range(K):
        if not scores[k * _POINTS] > cutoff:
            total = 0.0
            for d in range(D):
                gap = x[d] - centres[k * D + d]
                total += gap * gap
            if total < least:
                nearest, least = k, total
    return nearest


@serial
def _move(scratch: Doubles, parts: int, centres: Doubles, K: int, D: int, moved: Doubles) -> float:
    """Write the mean of each cluster, or its old centre if it is empty."""
    width = padded(D + 1, LANES)
    table = sum_over_parts(scratch, parts, K * width)
    for k in range(K):
        sums, old, count = table + k * width, centres + k * D, table[k * width + D]
        for d in range(0, D, LANES):
            mean = load(sums, d) / count if count else load_first(old, d, D - d)
            store_first(moved, k * D + d, mean, D - d)
    return 0.0
