"""The products that every pass is made of, on a few lines of a tile at a time.

On rows, `dots` predicts and `add_lines` builds the gradient. On columns, `combine_lines` predicts
and `dots` builds the gradient.
"""

from typing import Any

from llvmlite import ir

from impls._arrays import Floats
from impls._jit import inline
from impls._simd import (
    LANES,
    VECTOR,
    fma,
    load,
    load_first,
    operation,
    splat,
    store,
    store_first,
)
from impls.regression._tiles import four_lines

Vector = Any

_STREAMS = 8  # lines read side by side; the processor fetches ahead on only so many


@operation(VECTOR, *[VECTOR] * LANES)
def sums(builder: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    """sums(a, b, c, d): a vector of the four sums of their lanes."""

    def fold(x: Any, y: Any, *picks: tuple[int, ...]) -> Any:
        lanes = ir.VectorType(ir.IntType(32), LANES)
        return builder.fadd(*(builder.shuffle_vector(x, y, lanes(pick)) for pick in picks))

    pairs = (0, 4, 2, 6), (1, 5, 3, 7)
    return fold(fold(a, b, *pairs), fold(c, d, *pairs), (0, 1, 6, 7), (2, 3, 4, 5))


@inline
def dots(tile: Floats, stride: int, lines: int, length: int, other: Floats) -> Vector:
    """The first four lines, each dotted with `other`. Lanes past `lines` mean nothing."""
    a, b, c, d = four_lines(0, stride, lines)
    p = q = r = s = splat(0.0)
    whole = length & -LANES
    for i in range(0, whole, LANES):
        x = load(other, i)
        p, q = fma(load(tile, a + i), x, p), fma(load(tile, b + i), x, q)
        r, s = fma(load(tile, c + i), x, r), fma(load(tile, d + i), x, s)
    left = length - whole
    if left:
        x = load_first(other, whole, left)
        p = fma(load_first(tile, a + whole, left), x, p)
        q = fma(load_first(tile, b + whole, left), x, q)
        r = fma(load_first(tile, c + whole, left), x, r)
        s = fma(load_first(tile, d + whole, left), x, s)
    return sums(p, q, r, s)


@inline
def add_lines(
    tile: Floats, stride: int, lines: int, length: int, weights: Vector, total: Floats
) -> None:
    """Add the first four lines, or all if fewer, each times its weight. `total` is padded."""
    if lines < LANES:
        for line in range(lines):
            for i in range(0, length, LANES):
                x = load_first(tile, line * stride + i, length - i)
                store(total, i, fma(x, weights[line], load(total, i)))
        return
    p, q, r, s = splat(weights[0]), splat(weights[1]), splat(weights[2]), splat(weights[3])
    b, c, d = stride, 2 * stride, 3 * stride
    whole = length & -LANES
    for i in range(0, whole, LANES):
        x = fma(load(tile, b + i), q, load(tile, i) * p)
        x = fma(load(tile, d + i), s, fma(load(tile, c + i), r, x))
        store(total, i, load(total, i) + x)
    left = length - whole
    if left:
        x = fma(load_first(tile, b + whole, left), q, load_first(tile, whole, left) * p)
        x = fma(load_first(tile, c + whole, left), r, x)
        x = fma(load_first(tile, d + whole, left), s, x)
        store(total, whole, load(total, whole) + x)


@inline
def combine_lines(
    tile: Floats, stride: int, lines: int, length: int, weights: Floats, total: Floats
) -> None:
    """Set `total` to the sum of all lines, each times its weight."""
    whole = length & -16
    for first in range(0, lines, _STREAMS):
        for i in range(0, whole, 16):
            p = q = r = s = splat(0.0)
            if first:
                p, q = load(total, i), load(total, i + 4)
                r, s = load(total, i + 8), load(total, i + 12)
            for line in range(first, min(first + _STREAMS, lines)):
                x, weight = line * stride + i, weights[line]
                p, q = fma(load(tile, x), weight, p), fma(load(tile, x + 4), weight, q)
                r, s = fma(load(tile, x + 8), weight, r), fma(load(tile, x + 12), weight, s)
            store(total, i, p)
            store(total, i + 4, q)
            store(total, i + 8, r)
            store(total, i + 12, s)
    for i in range(whole, length, LANES):
        p = splat(0.0)
        for line in range(lines):
            p = fma(load_first(tile, line * stride + i, length - i), weights[line], p)
        store_first(total, i, p, length - i)


@inline
def clear(values: Floats, count: int) -> None:
    """Zero `count` values, and the padding up to a multiple of four."""
    for i in range(0, count, LANES):
        store(values, i, 0.0)
