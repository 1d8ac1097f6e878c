"""The compiled part of `escape_time`. Nothing is fused, so it rounds as the other rungs do."""

from typing import Any

import numba
import numpy as np

from impls._arrays import Array
from impls._jit import inline, parts_for, strict, threaded
from impls._simd import LANES, any_lane, select, splat, vector

_GROUP = 3 * LANES  # three vectors at once, as each step waits for the one before it
_BATCH = 64 * _GROUP
_FIRST_ROUND = 12  # steps


def escape_counts(points: Array, limit: int) -> Array:
    """For `points` in one dimension."""
    N = len(points)
    if limit <= 1:  # z starts inside, so no point can leave sooner
        return np.full(N, limit, np.int64)
    parts = min(parts_for(N * min(limit, 200), 100_000), N // _BATCH + 1)
    counts, left = np.empty(N, np.int64), np.empty((parts, _BATCH), np.complex128)
    _in_parts(parts, points, limit, left, np.empty(left.shape, np.int64), counts)
    return counts


@threaded
def _in_parts(
    parts: int, points: Array, limit: int, left: Array, later: Array, counts: Array
) -> None:
    for part in numba.prange(parts):
        _batches(points, numba.int64(part), parts, limit, left[part], later[part], counts)


@strict
def _batches(
    points: Array, part: int, parts: int, limit: int, left: Array, later: Array, counts: Array
) -> None:
    """A short round thins out each batch, and the points that are left start again, together."""
    # Slow points lie side by side, so the parts take turns and not halves.
    for start in range(part * _BATCH, len(points), parts * _BATCH):
        size = min(_BATCH, len(points) - start)
        for n in range(size):
            left[n] = points[numba.uint64(start + n)]
        _count(left, size, min(limit, _FIRST_ROUND), later)
        kept = 0
        for n in range(size):
            counts[numba.uint64(start + n)] = later[n]
            left[numba.uint64(kept)] = left[n]
            kept += later[n] == _FIRST_ROUND
        _count(left, kept, limit, later)
        kept = 0
        for n in range(start, start + size):
            if counts[numba.uint64(n)] == _FIRST_ROUND:
                counts[numba.uint64(n)] = later[numba.uint64(kept)]
                kept += 1


@strict
def _count(points: Array, size: int, limit: int, counts: Array) -> None:
    """Count for the first `size` points. Both arrays have room for a whole last group."""
    for n in range(size, size + -size % _GROUP):
        points[n] = np.inf
    for at in range(0, size, _GROUP):
        a, b, c = _begin(points, at), _begin(points, at + LANES), _begin(points, at + 2 * LANES)
        for _ in range(limit):
            a, b, c = _step(a), _step(b), _step(c)
            if not any_lane(a[-1] | b[-1] | c[-1]):
                break
        for lane in range(LANES):
            counts[numba.uint64(at + lane)] = a[-2][lane]
            counts[numba.uint64(at + lane + LANES)] = b[-2][lane]
            counts[numba.uint64(at + lane + 2 * LANES)] = c[-2][lane]


@inline
def _begin(points: Array, at: int) -> Any:
    """Four orbits at z = 0: (c's two parts, z's two parts, counts, which are inside)."""
    a, b = points[numba.uint64(at)], points[numba.uint64(at + 1)]
    c, d = points[numba.uint64(at + 2)], points[numba.uint64(at + 3)]
    real, imag = vector(a.real, b.real, c.real, d.real), vector(a.imag, b.imag, c.imag, d.imag)
    zero = splat(0.0)
    return real, imag, zero, zero, zero, zero == zero


@inline
def _step(orbits: Any) -> Any:
    real, imag, x, y, counts, inside = orbits
    xx, yy = x * x, y * y
    inside &= xx + yy <= 4.0
    return real, imag, xx - yy + real, (x + x) * y + imag, counts + select(inside, 1.0, 0.0), inside
