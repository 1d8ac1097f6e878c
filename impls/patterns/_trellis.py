"""The compiled part of `viterbi`. It adds in the order of the other rungs, so ties fall alike."""

from typing import Any

import numba
import numpy as np

from impls._arrays import Array, Floats
from impls._jit import inline, parts_for, span, strict, threaded
from impls._simd import LANES, all_lanes, load, load_first, maximum, select, splat, store, vector

_PAIR = 2 * LANES
_WHOLE = 2.0**52  # a state added to this is the float's low bits: quicker to read than to convert


def decode(start: Floats, transitions: Floats, emissions: Floats) -> tuple[Array, Floats, bool]:
    """(paths, totals, whether the emissions were free of NaN and +inf)"""
    B, T, S = emissions.shape
    width = max(S, LANES)
    parts = min(max(B, 1), parts_for(B * ((T - 1) * S + T * _PAIR) * width, 200_000))
    paths, totals = np.empty((B, T), np.int64), np.empty(B)
    trellises = np.empty((parts, T + 8, width))  # the gap keeps threads off each other's lines
    invalid = _in_parts(parts, start, transitions, emissions, trellises, paths, totals)
    return paths, totals, not invalid


@threaded
def _in_parts(
    parts: int,
    start: Floats,
    transitions: Floats,
    emissions: Floats,
    trellises: Floats,
    paths: Array,
    totals: Floats,
) -> int:
    invalid = 0
    for part in numba.prange(parts):
        first, last = span(len(paths), part, parts)
        share = emissions[first:last], trellises[part], paths[first:last], totals[first:last]
        if len(start) <= LANES:
            invalid += not _few_states(start, transitions, *share)
        else:
            invalid += not _many_states(start, transitions, *share)
    return invalid


@strict
def _few_states(
    start: Floats,
    transitions: Floats,
    emissions: Floats,
    came_from: Floats,
    paths: Array,
    totals: Floats,
) -> bool:
    """The scores fit one register and stay there, as each step can only wait for the last."""
    B, T, S = emissions.shape
    initial, leaving = (
        _padded(start, 0),
        (
            _padded(transitions, 0),
            _padded(transitions, 1),
            _padded(transitions, 2),
            _padded(transitions, 3),
        ),
    )
    bits = came_from.view(np.int64)
    valid = splat(0.0) < np.inf
    for b in range(B):
        emitted = load_first(emissions, b * T * S, S)
        valid &= emitted < np.inf
        best = initial + emitted
        for t in range(1, T):
            highest, origin = best[0] + leaving[0], splat(_WHOLE)
            for s in range(1, LANES):
                route = best[s] + leaving[s]
                highest, origin = (
                    maximum(route, highest),
                    select(route > highest, _WHOLE + s, origin),
                )
            store(came_from, t * LANES, origin)
            emitted = load_first(emissions, (b * T + t) * S, S)
            valid &= emitted < np.inf
            best = highest + emitted
        state, total = 0, best[0]
        for s in range(1, LANES):
            state, total = _better(state, total, s, best[s])
        totals[b], paths[b, T - 1] = total, state
        for t in range(T - 1, 0, -1):
            state = _entry(bits, t, state) & (LANES - 1)
            paths[numba.uint64(b), numba.uint64(t - 1)] = state
    return all_lanes(valid)


@strict
def _many_states(
    start: Floats,
    transitions: Floats,
    emissions: Floats,
    best: Floats,
    paths: Array,
    totals: Floats,
) -> bool:
    """Keep every step's scores, and find where a state came from only for those on the path."""
    B, T, S = emissions.shape
    valid = splat(0.0) < np.inf
    for b in range(B):
        for t in range(T):
            for to in range(0, S, _PAIR):
                # The last vectors overlap the ones before them, rather than pass the end.
                to_low, to_high = min(to, S - LANES), min(to + LANES, S - LANES)
                if t == 0:
                    low, high = load(start, to_low), load(start, to_high)
                else:
                    low = high = splat(-np.inf)
                    for s in range(S):
                        before = _entry(best, t - 1, s)
                        low = maximum(low, before + load(transitions, s * S + to_low))
                        high = maximum(high, before + load(transitions, s * S + to_high))
                emitted_low = load(emissions, (b * T + t) * S + to_low)
                emitted_high = load(emissions, (b * T + t) * S + to_high)
                valid &= (emitted_low < np.inf) & (emitted_high < np.inf)
                store(best, t * S + to_low, low + emitted_low)
                store(best, t * S + to_high, high + emitted_high)
        state, highest = 0, -np.inf
        for s in range(S):
            state, highest = _better(state, highest, s, _entry(best, T - 1, s))
        totals[b], paths[b, T - 1] = highest, state
        for t in range(T - 2, -1, -1):
            into, state, highest = state, 0, -np.inf
            for s in range(S):
                route = _entry(best, t, s) + _entry(transitions, s, into)
                state, highest = _better(state, highest, s, route)
            paths[numba.uint64(b), numba.uint64(t)] = state
    return all_lanes(valid)


@inline
def _padded(logs: Floats, row: int) -> Any:
    """A row of up to four states as a vector. A state that does not exist is impossible."""
    S = logs.shape[-1]
    count = S if row < S else 0
    return select(vector(0, 1, 2, 3) < count, load_first(logs, row * S, count), -np.inf)


@inline
def _better(state: int, score: float, rival: int, rival_score: float) -> tuple[int, float]:
    return (rival, rival_score) if rival_score > score else (state, score)


@inline
def _entry(matrix: Array, row: int, column: int) -> Any:
    return matrix[numba.uint64(row), numba.uint64(column)]
