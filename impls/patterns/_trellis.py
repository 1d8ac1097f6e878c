"""The compiled part of `viterbi`. It adds in the order of the other rungs, so ties fall alike."""

import numba
import numpy as np

from impls._arrays import Array, Floats
from impls._jit import span, strict, threaded
from impls._simd import LANES, all_lanes, load, load_first, maximum, splat, store

WIDTH = 2 * LANES
"""Rows of states are padded to a multiple of this, with impossible states."""


@threaded
def decode_in_parts(
    parts: int, model: Floats, emissions: Floats, best: Floats, paths: Array, totals: Floats
) -> int:
    """Fill `paths` and `totals`, and count the sequences that hold a NaN or +inf.

    `model` stacks the start, the transitions and their transpose. `best` is T×S scratch a part.
    """
    invalid = 0
    for part in numba.prange(parts):
        start, stop = span(len(paths), part, parts)
        for b in range(start, stop):
            invalid += not _forward(model, emissions[b], best[part])
            totals[b] = _backward(model, best[part], paths[b])
    return invalid


@strict
def _forward(model: Floats, emissions: Floats, best: Floats) -> bool:
    T, S = emissions.shape
    padded = best.shape[1]
    valid = splat(0.0) < np.inf
    for t in range(T):
        for to in range(0, padded, WIDTH):
            if t == 0:
                low, high = load(model, to), load(model, to + LANES)
            else:
                low = high = splat(-np.inf)
                for s in range(S):
                    before, at = best[numba.uint64(t - 1), numba.uint64(s)], (1 + s) * padded + to
                    low = maximum(low, before + load(model, at))
                    high = maximum(high, before + load(model, at + LANES))
            emitted_low = load_first(emissions, t * S + to, S - to)
            emitted_high = load_first(emissions, t * S + to + LANES, S - to - LANES)
            valid &= (emitted_low < np.inf) & (emitted_high < np.inf)
            store(best, t * padded + to, low + emitted_low)
            store(best, t * padded + to + LANES, high + emitted_high)
    return all_lanes(valid)


@strict
def _backward(model: Floats, best: Floats, path: Array) -> float:
    S = len(model) // 2
    state = 0
    for s in range(S):
        if best[-1, s] > best[-1, state]:
            state = s
    path[-1], total = state, best[-1, state]
    for t in range(len(path) - 2, -1, -1):
        into, highest = numba.uint64(S + 1 + state), -np.inf
        state = 0
        for s in range(S):
            route = best[numba.uint64(t), numba.uint64(s)] + model[into, numba.uint64(s)]
            state = s if route > highest else state
            highest = route if route > highest else highest
        path[t] = state
    return total
