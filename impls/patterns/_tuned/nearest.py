"""The compiled part of `kmeans_step`: a quick guess at each label, with a proof that it is right.

The guess is the expanded square that cancels, |c|² - 2 x·c, and in float32, which doubles the
points in a vector. It stands only where the runner-up is further behind than rounding could
explain. The centres that are too close to call are measured as in the other rungs.

Points and centres are taken relative to the first centre, to keep that margin small far from the
origin.
"""

from typing import Any

import numpy as np

from impls._arrays import Array, Floats
from impls._compiled.jit import inline, parts_for, serial, span, threaded
from impls._compiled.matrix import Matrix, describe, fetch_rows, transpose
from impls._compiled.pointers import Doubles, Integers, Singles, address_of, pointer_to, prefetch
from impls._compiled.scratch import clear, padded, room_of, scratch
from impls._compiled.vectors import (
    LANES,
    bits,
    fma,
    load,
    load_first,
    maximum,
    minimum,
    select,
    splat,
    store,
    store_first,
    sum_lanes,
    to_singles,
)

# Their scores against four centres fill half of the registers.
_POINTS = 64 if LANES == 8 else 16
_ALL = -1 if _POINTS == 64 else (1 << _POINTS) - 1  # a bit for each


def lloyd_step(X: Array, centres: Floats) -> tuple[Floats, Array, bool]:
    """(new centres, labels, whether every point is a finite distance from its centre)"""
    (N, D), K = X.shape, len(centres)
    parts, centres = parts_for(N * (K + 16) * (D + 2), 200_000), centres.ravel()
    terms = np.empty(K * (D + 1), np.float32)
    reach = _summarize(centres, K, D, terms) if (N - 2) * K > 32 else np.inf
    space = scratch(parts, K * padded(D + 1, LANES) + _POINTS * (4 * D + K // 2 + 12))
    moved, labels = np.empty((K, D)), np.empty(N, np.int64)
    invalid = _assign(parts, describe(X), centres, K, terms, reach, space, labels)
    _average(space, parts, centres, K, D, moved)
    return moved, labels, not invalid


@serial
def _summarize(centres: Doubles, K: int, D: int, terms: Singles) -> float:
    """Fill each row of `terms` with -2 c and then |c|², and return the largest |c|².

    It returns infinity, and there is no guessing, where float32 lacks the range or the digits.
    """
    reach = 0.0
    for k in range(K):
        squares = splat(0.0)
        for d in range(0, D, LANES):
            c = load_first(centres, k * D + d, D - d) - load_first(centres, d, D - d)
            store_first(terms, k * (D + 1) + d, to_singles(-2 * c), D - d)
            squares = fma(c, c, squares)
        terms[k * (D + 1) + D] = square = sum_lanes(squares)
        reach = max(reach, square)
    return reach if (1e-24 < reach < 1e24 or K == 1) and D < 2**12 and K < 2**22 else np.inf


@threaded
def _assign(
    part: int,
    parts: int,
    X: Matrix,
    centres: Doubles,
    K: int,
    terms: Singles,
    reach: float,
    space: Doubles,
    labels: Integers,
) -> float:
    """Label the points and add them to the part's table, or stop with 1 at one that is not finite.

    A cluster's row of the table has D sums and then a count.
    """
    D, width, table = X.n, padded(X.n + 1, LANES), room_of(space, part)
    columns, buffer = table + K * width, table + (K * width + D * _POINTS)
    guesses = pointer_to(address_of(buffer + (2 * D + 8) * _POINTS), np.float32)
    bars, scores, points = guesses + _POINTS, guesses + 2 * _POINTS, guesses + (K + 2) * _POINTS
    clear(table, K * width)
    ones = splat(1.0, 4)
    start, stop = span(X.m, part, parts)
    for first in range(start, stop, _POINTS):
        count = min(_POINTS, stop - first)
        rows, stride = fetch_rows(X, first, count, buffer)
        unsure = _ALL
        if reach < np.inf:
            transpose(rows, stride, count, D, columns, _POINTS)
            lengths = _narrow(columns, centres, D, points)
            _score(points, terms, K, D, scores, rows + _POINTS * stride)
            # A score is off by at most (D + 4) 2⁻²⁴ (|c|² + 2 |x| |c|). The margin is twice what
            # two such errors can add up to. An overflow makes it NaN, which rules nothing out.
            size = fma(lengths, 2.0, reach)
            unsure = _guess(scores, K, fma(size, 0.0, size) * ((D + 4) * 2.0**-22), guesses, bars)
        found = labels + first
        for n in range(count):
            found[n] = guesses[n] if reach < np.inf else 0
        for n in range(count if unsure else 0):
            if unsure >> n & 1:
                bar = bars[n] if reach < np.inf else np.nan
                found[n] = _measure(rows + n * stride, centres, K, D, scores + n, bar)
                if found[n] < 0:
                    return 1.0
        for d in range(0, D + 1, 4):  # a wider store takes longer to reach the next load
            for n in range(count):
                sums, x = table + found[n] * width, load_first(rows, n * stride + d, D - d, ones)
                store(sums, d, load(sums, d, 4) + x)
    return 0.0


@inline
def _narrow(columns: Doubles, origin: Doubles, D: int, points: Singles) -> Any:
    """Write the points in float32, and return their squared lengths."""
    lengths = splat(np.float32(0), _POINTS)
    for d in range(D):
        x = to_singles(load(columns, d * _POINTS, _POINTS) - origin[d])
        store(points, d * _POINTS, x)
        lengths = fma(x, x, lengths)
    return lengths


@inline
def _score(
    points: Singles, terms: Singles, K: int, D: int, scores: Singles, next_rows: Doubles
) -> None:
    ahead, share = 0, _POINTS * D // 8 // ((K + 3) // 4) + 1
    for k in range(0, K, 4):
        for _ in range(share):  # the next points arrive while these are scored
            prefetch(next_rows + ahead)
            ahead += 8
        k1, k2, k3 = min(k + 1, K - 1), min(k + 2, K - 1), min(k + 3, K - 1)
        p, q, r, s = (
            terms + k * (D + 1),
            terms + k1 * (D + 1),
            terms + k2 * (D + 1),
            terms + k3 * (D + 1),
        )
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
def _guess(scores: Singles, K: int, margin: Any, guesses: Singles, bars: Singles) -> int:
    """Write the best centres and the scores that rivals must beat. Unproved guesses set a bit."""
    best = second = splat(np.float32(np.inf), _POINTS)
    nearest = splat(np.float32(0), _POINTS)
    for k in range(K):
        score = load(scores, k * _POINTS, _POINTS)
        second = minimum(second, maximum(best, score))
        nearest, best = select(score < best, k, nearest), minimum(score, best)
    store(guesses, 0, nearest)
    store(bars, 0, best + margin)
    return bits(best + margin < second) ^ _ALL


@inline
def _measure(x: Doubles, centres: Doubles, K: int, D: int, scores: Singles, bar: float) -> int:
    """The nearest of the centres that are not over the bar, or -1 if none is a finite way off."""
    nearest, least = -1, np.inf
    for k in range(K):
        if not scores[k * _POINTS] > bar:
            total = 0.0
            for d in range(D):
                gap = x[d] - centres[k * D + d]
                total += gap * gap
            if total < least:
                nearest, least = k, total
    return nearest


@serial
def _average(space: Doubles, parts: int, centres: Doubles, K: int, D: int, moved: Doubles) -> float:
    width, total = padded(D + 1, LANES), room_of(space, 0)
    for part in range(1, parts):
        table = room_of(space, part)
        for at in range(0, K * width, LANES):
            store(total, at, load(total, at) + load(table, at))
    for k in range(K):
        count = total[k * width + D]
        for d in range(0, D, LANES):
            mean = (
                load(total, k * width + d) / count
                if count
                else load_first(centres, k * D + d, D - d)
            )
            store_first(moved, k * D + d, mean, D - d)
    return 0.0
