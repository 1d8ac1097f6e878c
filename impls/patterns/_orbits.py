"""The compiled part of `escape_time`. Nothing is fused, so it rounds as the other rungs do."""

from typing import Any

import numba

from impls._arrays import Array
from impls._jit import inline, strict, threaded
from impls._simd import LANES, any_lane, select, splat, vector

_GROUP = 3 * LANES  # three vectors at once, as each step waits for the one before it
_BATCH = 8 * _GROUP


@threaded
def count_in_parts(parts: int, points: Array, limit: int, counts: Array) -> None:
    for part in numba.prange(parts):
        # Slow points lie together, so the parts take turns and not halves.
        for start in range(numba.int64(part) * _BATCH, len(points), parts * _BATCH):
            _count(points[start : start + _BATCH], limit, counts[start : start + _BATCH])


@strict
def _count(points: Array, limit: int, counts: Array) -> None:
    for at in range(0, len(points), _GROUP):
        a, b, c = _begin(points, at), _begin(points, at + LANES), _begin(points, at + 2 * LANES)
        for _ in range(limit):
            a, b, c = _step(a), _step(b), _step(c)
            if not any_lane(a[-1] | b[-1] | c[-1]):
                break
        totals = a[-2], b[-2], c[-2]
        for n in range(min(_GROUP, len(points) - at)):
            counts[at + n] = totals[n // LANES][n % LANES]


@inline
def _begin(points: Array, at: int) -> Any:
    """Four orbits at z = 0. Past the end of `points`, the last one repeats."""
    last = len(points) - 1
    a, b = points[min(at, last)], points[min(at + 1, last)]
    c, d = points[min(at + 2, last)], points[min(at + 3, last)]
    real, imag = vector(a.real, b.real, c.real, d.real), vector(a.imag, b.imag, c.imag, d.imag)
    zero = splat(0.0)
    return real, imag, zero, zero, zero, zero == zero


@inline
def _step(orbits: Any) -> Any:
    real, imag, x, y, counts, inside = orbits
    xx, yy = x * x, y * y
    inside &= xx + yy <= 4.0
    return real, imag, xx - yy + real, (x + x) * y + imag, counts + select(inside, 1.0, 0.0), inside
