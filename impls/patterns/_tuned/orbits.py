"""The compiled part of `escape_time`. Nothing is fused, so it rounds as the other rungs do."""

import numpy as np

from impls._arrays import Array
from impls._compiled.jit import inline, parts_for, span, threaded
from impls._compiled.pointers import Doubles, Integers
from impls._compiled.scratch import room_of, scratch
from impls._compiled.vectors import STRIP, bits, load, select, splat, store

_BATCH = 1024  # points
_FIRST_ROUND = 12  # steps


def escape_counts(points: Array, limit: int) -> Array:
    """For contiguous `points` in one dimension."""
    N = len(points)
    parts = min(parts_for(N * min(limit + 1, 200), 50_000), N // _BATCH + 1)
    counts, space = np.empty(N, np.int64), scratch(parts, 3 * (_BATCH + STRIP))
    _batches(parts, points.view(np.float64), N, limit, space, counts)
    return counts


@threaded
def _batches(
    part: int, parts: int, points: Doubles, N: int, limit: int, space: Doubles, counts: Integers
) -> float:
    """A short round thins out each batch, and the points that are left start again, together."""
    if limit <= 1:  # z starts inside, so no point can leave sooner
        start, stop = span(N, part, parts)
        for n in range(start, stop):
            counts[n] = limit
        return 0.0
    real = room_of(space, part)
    imag, steps = real + (_BATCH + STRIP), real + 2 * (_BATCH + STRIP)
    # Slow points lie side by side, so the parts take turns and not halves.
    for start in range(part * _BATCH, N, parts * _BATCH):
        size, batch, found = min(_BATCH, N - start), points + 2 * start, counts + start
        for n in range(size):
            real[n], imag[n] = batch[2 * n], batch[2 * n + 1]
        _count(real, imag, size, min(limit, _FIRST_ROUND), steps)
        for n in range(size):
            found[n] = steps[n]
        if limit <= _FIRST_ROUND:
            continue
        kept = 0
        for n in range(size):
            real[kept], imag[kept] = real[n], imag[n]
            kept += found[n] == _FIRST_ROUND
        _count(real, imag, kept, limit, steps)
        kept = 0
        for n in range(size):
            stayed = found[n] == _FIRST_ROUND
            found[n] = steps[kept] if stayed else found[n]
            kept += stayed
    return 0.0


@inline
def _count(real: Doubles, imag: Doubles, size: int, limit: int, steps: Doubles) -> None:
    """A point that has left becomes NaN, which is never inside again."""
    store(real, size, splat(np.nan, STRIP))
    store(imag, size, splat(np.nan, STRIP))
    for at in range(0, size, STRIP):
        x = y = counts = splat(0.0, STRIP)
        for _ in range(limit):
            xx, yy = x * x, y * y
            inside = xx + yy <= 4.0
            if not bits(inside):
                break
            counts = select(inside, counts + 1.0, counts)
            y = (x + x) * y + load(imag, at, STRIP)
            x = select(inside, xx - yy + load(real, at, STRIP), np.nan)
        store(steps, at, counts)
