"""A quick guess at the nearest centres, with a proof that it is right.

The guess is the expanded square that cancels, |c|² - 2 x·c, and in float32, eight points to a
vector. It stands only where the runner-up is further behind than rounding could explain, so it
never changes a label. Points and centres are measured from the first centre, to keep that margin
small far from the origin.
"""

from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types

from impls._arrays import Array, Floats
from impls._jit import inline, strict
from impls._simd import (
    DOUBLES,
    LANES,
    VECTOR,
    Emitter,
    call,
    load,
    load_first,
    operation,
    prefetch,
    store,
    transpose,
)
from impls.patterns._tiles import TILE, Strip, keep_rolled, load_strip, store_strip, zeros

_SINGLES = ir.VectorType(ir.FloatType(), 2 * LANES)
_INDICES = ir.VectorType(ir.IntType(32), 2 * LANES)


def _on_singles(count: int, emit: Emitter) -> Any:
    """An operation on `count` vectors that each carry the bits of eight float32."""

    def recast(builder: Any, *vectors: Any) -> Any:
        singles = (builder.bitcast(vector, _SINGLES) for vector in vectors)
        return builder.bitcast(emit(builder, *singles), DOUBLES)

    return operation(VECTOR, *[VECTOR] * count)(recast)


_add = _on_singles(2, ir.IRBuilder.fadd)
_fma = _on_singles(3, lambda builder, *terms: call(builder, "fmuladd.v8f32", _SINGLES, *terms))
# _if_less(a, b, c, d): c where a < b, and d elsewhere or beside a NaN.
_if_less = _on_singles(4, lambda to, a, b, c, d: to.select(to.fcmp_ordered("<", a, b), c, d))


@operation(VECTOR, types.float64)
def _eight(builder: Any, number: Any) -> Any:
    single = builder.fptrunc(number, ir.FloatType())
    one = builder.insert_element(_SINGLES(ir.Undefined), single, ir.IntType(32)(0))
    return builder.bitcast(builder.shuffle_vector(one, one, _INDICES(None)), DOUBLES)


@operation(VECTOR, VECTOR, VECTOR)
def _narrow(builder: Any, low: Any, high: Any) -> Any:
    both = builder.shuffle_vector(low, high, _INDICES(list(range(2 * LANES))))
    return builder.bitcast(builder.fptrunc(both, _SINGLES), DOUBLES)


@strict
def summarize(centres: Floats, terms: Array) -> float:
    """Fill each row of `terms` with -2 c and then |c|², and return the largest |c|².

    It returns 0, and there is no guessing, where float32 lacks the range or the digits.
    """
    K, D = centres.shape
    reach = 0.0
    for k in range(K):
        square = 0.0
        for d in range(D):
            c = centres[k, d] - centres[0, d]
            terms[k, d] = -2 * c
            square += c * c
        terms[k, D] = square
        reach = max(reach, square)
    return reach if 1e-24 < reach < 1e24 and D < 2**12 and K < 2**22 else 0.0


@strict
def guess(X: Floats, row: int, centres: Floats, terms: Array, reach: float, work: Floats) -> None:
    """Label the 32 points from `row`, and read up to three numbers past them.

    `work` has room for D + K + 3 strips, and ends up starting with the labels as float32: negative
    where there is no proof.
    """
    K, D = centres.shape
    for d in range(0, D, LANES):
        origin = load_first(centres, d, D - d)
        for n in range(4):
            at = (row + 2 * LANES * n) * D + d
            low, high = _columns(X, at, origin), _columns(X, at + LANES * D, origin)
            for lane in range(LANES):
                store(work, (d + lane) * TILE + n * LANES, _narrow(low[lane], high[lane]))
    lengths = zeros()
    for d in range(D):
        x = load_strip(work, d * TILE)
        lengths = _add_products(lengths, x, x)

    # The next 32 points, 4 D cache lines, arrive while these are scored: a share with each pair.
    ahead, share = (row + 2 * TILE) * D, (4 * D - 1) // ((K + 1) // 2) + 1
    for k in range(0, K, 2):
        for line in range(share):
            keep_rolled(line)
            prefetch(X, ahead)
            ahead += 8
        other = min(k + 1, K - 1)
        first, second = _term(terms, k, D), _term(terms, other, D)
        for d in range(D):
            keep_rolled(d)
            x = load_strip(work, d * TILE)
            first = _add_products(first, x, _term(terms, k, d))
            second = _add_products(second, x, _term(terms, other, d))
        store_strip(work, (D + k) * TILE, first)
        store_strip(work, (D + other) * TILE, second)

    best = _all(np.inf)
    for k in range(K):
        scores = load_strip(work, (D + k) * TILE)
        best = _where_less(scores, best, scores, best)
    # A score is off by at most (D + 4) 2⁻²⁴ (|c|² + 2 |x| |c|). The margin is twice what two
    # such errors can add up to.
    size = _add_products(lengths, _all(2.0), _all(reach))
    size = _add_products(size, size, zeros())  # an overflow becomes NaN, which nothing is under
    bar = _add_products(best, size, _all((D + 4) * 2.0**-22))
    # Each centre under the bar adds K + k to -K. Only one alone leaves a total in range(K).
    total = _all(-K)
    for k in range(K):
        scores = load_strip(work, (D + k) * TILE)
        total = _sum(total, _where_less(scores, bar, _all(K + k), zeros()))
    store_strip(work, 0, _where_less(total, _all(K), total, _all(-1.0)))


@inline
def _columns(X: Floats, at: int, origin: Any) -> Strip:
    """Four coordinates of four points, less `origin`, with a vector for each coordinate."""
    D = X.shape[1]
    a, b, c, d = load(X, at), load(X, at + D), load(X, at + 2 * D), load(X, at + 3 * D)
    return transpose(a - origin, b - origin, c - origin, d - origin)


@inline
def _all(number: float) -> Strip:
    eight = _eight(number)
    return eight, eight, eight, eight


@inline
def _term(terms: Array, k: int, d: int) -> Strip:
    return _all(terms[numba.uint64(k), numba.uint64(d)])


@inline
def _sum(x: Strip, y: Strip) -> Strip:
    return _add(x[0], y[0]), _add(x[1], y[1]), _add(x[2], y[2]), _add(x[3], y[3])


@inline
def _add_products(totals: Strip, x: Strip, y: Strip) -> Strip:
    a, b, c, d = totals
    return _fma(x[0], y[0], a), _fma(x[1], y[1], b), _fma(x[2], y[2], c), _fma(x[3], y[3], d)


@inline
def _where_less(a: Strip, b: Strip, then: Strip, otherwise: Strip) -> Strip:
    return (
        _if_less(a[0], b[0], then[0], otherwise[0]),
        _if_less(a[1], b[1], then[1], otherwise[1]),
        _if_less(a[2], b[2], then[2], otherwise[2]),
        _if_less(a[3], b[3], then[3], otherwise[3]),
    )
