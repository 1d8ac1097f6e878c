"""The compiled part of `viterbi`. It adds in the order of the other rungs, so ties fall alike.

`model` stacks the start, the transitions and their transpose. Its rows are padded to whole
vectors with impossible states.
"""

from typing import Any

import numba
import numpy as np

from impls._arrays import Array, Floats
from impls._jit import inline, parts_for, span, strict, threaded
from impls._simd import LANES, all_lanes, load, load_first, maximum, select, splat, store

_PAIR = 2 * LANES
_WHOLE = 2.0**52  # a state added to this is the float's low bits: quicker to read than to convert


def decode(start: Floats, transitions: Floats, emissions: Floats) -> tuple[Array, Floats, bool]:
    """(paths, totals, whether the emissions were free of NaN and +inf)"""
    B, T, S = emissions.shape
    padded = LANES if S <= LANES else S + -S % _PAIR
    model = np.full((1 + max(S, LANES) + S, padded), -np.inf)
    model[0, :S], model[1 : S + 1, :S], model[-S:, :S] = start, transitions, transitions.T
    parts = min(max(B, 1), parts_for(B * T * (S + _PAIR) * padded, 200_000))
    paths, totals = np.empty((B, T), np.int64), np.empty(B)
    trellises = np.empty((parts, T + 8, padded))  # the gap keeps threads off each other's lines
    invalid = _in_parts(parts, model, emissions, trellises, paths, totals)
    return paths, totals, not invalid


@threaded
def _in_parts(
    parts: int, model: Floats, emissions: Floats, trellises: Floats, paths: Array, totals: Floats
) -> int:
    invalid = 0
    for part in numba.prange(parts):
        start, stop = span(len(paths), part, parts)
        if model.shape[1] == LANES:
            invalid += not _few_states(
                model, emissions, start, stop, trellises[part], paths, totals
            )
        else:
            invalid += not _many_states(
                model, emissions, start, stop, trellises[part], paths, totals
            )
    return invalid


@strict
def _few_states(
    model: Floats,
    emissions: Floats,
    start: int,
    stop: int,
    came_from: Floats,
    paths: Array,
    totals: Floats,
) -> bool:
    """The scores fit one register and stay there, as each step can only wait for the last."""
    _, T, S = emissions.shape
    bits = came_from.view(np.int64)
    valid = splat(0.0) < np.inf
    for b in range(start, stop):
        emitted = load_first(emissions, b * T * S, S)
        valid &= emitted < np.inf
        best = load(model, 0) + emitted
        for t in range(1, T):
            highest, origin = best[0] + load(model, LANES), splat(_WHOLE)
            for s in range(1, LANES):
                route = best[s] + load(model, (1 + s) * LANES)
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
    model: Floats,
    emissions: Floats,
    start: int,
    stop: int,
    best: Floats,
    paths: Array,
    totals: Floats,
) -> bool:
    """Keep every step's scores, and find where a state came from only for those on the path."""
    (_, T, S), padded = emissions.shape, model.shape[1]
    valid = splat(0.0) < np.inf
    for b in range(start, stop):
        for t in range(T):
            for to in range(0, padded, _PAIR):
                if t == 0:
                    low, high = load(model, to), load(model, to + LANES)
                else:
                    low = high = splat(-np.inf)
                    for s in range(S):
                        before, at = _entry(best, t - 1, s), (1 + s) * padded + to
                        low = maximum(low, before + load(model, at))
                        high = maximum(high, before + load(model, at + LANES))
                at = (b * T + t) * S + to
                emitted_low = load_first(emissions, at, S - to)
                emitted_high = load_first(emissions, at + LANES, S - to - LANES)
                valid &= (emitted_low < np.inf) & (emitted_high < np.inf)
                store(best, t * padded + to, low + emitted_low)
                store(best, t * padded + to + LANES, high + emitted_high)
        state, highest = 0, -np.inf
        for s in range(S):
            state, highest = _better(state, highest, s, _entry(best, T - 1, s))
        totals[b], paths[b, T - 1] = highest, state
        for t in range(T - 2, -1, -1):
            into, state, highest = S + 1 + state, 0, -np.inf
            for s in range(S):
                route = _entry(best, t, s) + _entry(model, into, s)
                state, highest = _better(state, highest, s, route)
            paths[numba.uint64(b), numba.uint64(t)] = state
    return all_lanes(valid)


@inline
def _better(state: int, score: float, rival: int, rival_score: float) -> tuple[int, float]:
    return (rival, rival_score) if rival_score > score else (state, score)


@inline
def _entry(matrix: Array, row: int, column: int) -> Any:
    return matrix[numba.uint64(row), numba.uint64(column)]
