"""The tuned `escape_time`: a strip of points takes its steps together, in registers.

A strip goes on until its slowest point has escaped, so one slow point would keep all the other
lanes idle. Most points escape within a few steps. So a short first round finds those, and the
points that are left are packed together and start again.

No multiplication is fused with an addition, so the rounding is that of the other rungs.
"""

import numpy as np

from impls._arrays import Array
from impls._compiled.jit import inline, parts_for, span, threaded
from impls._compiled.pointers import Doubles, Integers
from impls._compiled.scratch import new_scratch, scratch_of
from impls._compiled.vectors import STRIP, load, mask_bits, select, splat, store

_BATCH = 1024  # points
_FIRST_ROUND = 12  # steps


def escape_counts(points: Array, limit: int) -> Array:
    """Return the counts, for contiguous `points` in one dimension."""
    N = len(points)
    parts = min(parts_for(N * min(limit + 1, 200), least_per_part=50_000), N // _BATCH + 1)
    counts, scratch = np.empty(N, np.int64), new_scratch(parts, 3 * (_BATCH + STRIP))
    _fill_counts(parts, points.view(np.float64), N, limit, scratch, counts)
    return counts


@threaded
def _fill_counts(
    part: int, parts: int, points: Doubles, N: int, limit: int, scratch: Doubles, counts: Integers
) -> float:
    if limit <= 1:  # z starts inside, so no point can leave sooner
        start, stop = span(N, part, parts)
        for n in range(start, stop):
            counts[n] = limit
        return 0.0
    real = scratch_of(scratch, part)
    imag, steps = real + (_BATCH + STRIP), real + 2 * (_BATCH + STRIP)
    # Slow points lie side by side, so the parts take batches in turn, and not one half each.
    for start in range(part * _BATCH, N, parts * _BATCH):
        size, batch, found = min(_BATCH, N - start), points + 2 * start, counts + start
        for n in range(size):
            real[n], imag[n] = batch[2 * n], batch[2 * n + 1]
        _count_steps(real, imag, size, min(limit, _FIRST_ROUND), steps)
        for n in range(size):
            found[n] = steps[n]
        if limit <= _FIRST_ROUND:
            continue
        kept = 0  # these two loops have no `if`: the processor could not predict it
        for n in range(size):
            real[kept], imag[kept] = real[n], imag[n]
            kept += found[n] == _FIRST_ROUND
        _count_steps(real, imag, kept, limit, steps)
        kept = 0
        for n in range(size):
            stayed = found[n] == _FIRST_ROUND
            found[n] = steps[kept] if stayed else found[n]
            kept += stayed
    return 0.0


@inline
def _count_steps(real: Doubles, imag: Doubles, size: int, limit: int, steps: Doubles) -> None:
    """Write each point's count. One that has escaped becomes NaN, which is never inside again."""
    store(real, size, splat(np.nan, STRIP))
    store(imag, size, splat(np.nan, STRIP))
    for at in range(0, size, STRIP):
        x = y = counts = splat(0.0, STRIP)
        for _ in range(limit):
            xx, yy = x * x, y * y
            inside = xx + yy <= 4.0
            if not mask_bits(inside):
                break
            counts = select(inside, counts + 1.0, counts)
            y = (x + x) * y + load(imag, at, STRIP)
            x = select(inside, xx - yy + load(real, at, STRIP), np.nan)
        store(steps, at, counts)
