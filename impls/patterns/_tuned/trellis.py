"""The compiled part of `viterbi`. It adds in the order of the other rungs, so ties fall alike."""

from functools import cache
from typing import Any

import numpy as np

from impls._arrays import Array, Floats
from impls._compiled.jit import Compiled, inline, parts_for, span, threaded
from impls._compiled.pointers import Doubles, Integers, keep_rolled
from impls._compiled.scratch import padded, room_of, scratch
from impls._compiled.vectors import (
    bits,
    fma,
    load_first,
    maximum,
    splat,
    store,
    sum_lanes,
)

_FEW = 4


def decode(start: Floats, transitions: Floats, emissions: Floats) -> tuple[Array, Floats, bool]:
    """(paths, totals, whether the emissions were free of NaN and +inf)"""
    B, T, S = emissions.shape
    parts = min(max(B, 1), parts_for(B * ((T - 1) * S + T * 16) * max(S, _FEW), 60_000))
    width = _FEW if S <= _FEW else 8 if S <= 24 else 32
    run = _few_states if S <= _FEW else _many_states(width)
    paths, totals = np.empty((B, T), np.int64), np.empty(B)
    space = scratch(parts, _FEW if S <= _FEW else T * padded(S, width))
    moves = transitions if T > 1 or S <= _FEW else start  # one step needs none, so none are copied
    logs = start.ravel(), moves.ravel(), emissions.ravel()
    return paths, totals, not run(parts, *logs, B, T, S, space, paths, totals)


@threaded
def _few_states(
    part: int,
    parts: int,
    start: Doubles,
    transitions: Doubles,
    emissions: Doubles,
    B: int,
    T: int,
    S: int,
    space: Doubles,
    paths: Integers,
    totals: Doubles,
) -> float:
    """The scores fit one register and stay there, as each step can only wait for the last."""
    final, never, poison = room_of(space, part), splat(-np.inf, _FEW), splat(0.0, _FEW)
    leaving = (
        load_first(transitions, 0, S, never),
        load_first(transitions, S, S * (S > 1), never),
        load_first(transitions, 2 * S, S * (S > 2), never),
        load_first(transitions, 3 * S, S * (S > 3), never),
    )
    first, last = span(B, part, parts)
    for b in range(first, last):
        path, emitted = paths + b * T, load_first(emissions, b * T * S, S, never)
        poison = _poisoned(poison, emitted)
        best = load_first(start, 0, S, never) + emitted
        for t in range(1, T):
            p, q = best[0] + leaving[0], best[1] + leaving[1]
            r, s = best[2] + leaving[2], best[3] + leaving[3]
            low, high = maximum(q, p), maximum(s, r)
            # For now, the path holds the two bits of where each state came from, four bits apart.
            upper = bits(high > low)
            path[t - 1] = upper << 4 | bits(s > r) & upper | bits(q > p) & ~upper
            emitted = load_first(emissions, (b * T + t) * S, S, never)
            poison = _poisoned(poison, emitted)
            best = maximum(high, low) + emitted
        store(final, 0, best)
        state = _best_state(final, S, final, 0, False)
        totals[b], path[T - 1] = final[state], state
        for t in range(T - 2, -1, -1):
            path[t] = state = path[t] >> state & 1 | path[t] >> 3 >> state & 2
    return sum_lanes(poison)


@cache
def _many_states(width: int) -> Compiled:
    """With that many states to a vector."""

    def many_states(
        part: int,
        parts: int,
        start: Doubles,
        transitions: Doubles,
        emissions: Doubles,
        B: int,
        T: int,
        S: int,
        space: Doubles,
        paths: Integers,
        totals: Doubles,
    ) -> float:
        """Keep every step's scores, and find where a state came from only on the best path."""
        best, poison = room_of(space, part), splat(0.0, width)
        pitch, never = padded(S, width), splat(-np.inf, width)
        first, last = span(B, part, parts)
        for b in range(first, last):
            for t in range(T):
                before = best + (t - 1) * pitch
                for to in range(0, S, width):
                    even = odd = never if t else load_first(start, to, S - to, never)
                    for s in range(0, S if t else 0, 2):  # two chains wait half as long
                        keep_rolled()
                        other = min(s + 1, S - 1)
                        moves = load_first(transitions, s * S + to, S - to, never)
                        more = load_first(transitions, other * S + to, S - to, never)
                        even, odd = (
                            maximum(even, before[s] + moves),
                            maximum(odd, before[other] + more),
                        )
                    emitted = load_first(emissions, (b * T + t) * S + to, S - to, never)
                    poison = _poisoned(poison, emitted)
                    store(best, t * pitch + to, maximum(even, odd) + emitted)
            state = _best_state(best + (T - 1) * pitch, S, best, 0, False)
            totals[b], paths[b * T + T - 1] = best[(T - 1) * pitch + state], state
            for t in range(T - 2, -1, -1):
                state = _best_state(best + t * pitch, S, transitions + state, S, True)
                paths[b * T + t] = state
        return sum_lanes(poison)

    return threaded(many_states)


@inline
def _poisoned(poison: Any, emitted: Any) -> Any:
    """It stays 0 until a NaN or +inf comes, and is NaN from then on."""
    return fma(maximum(0.0, emitted), 0.0, poison)


@inline
def _best_state(scores: Doubles, S: int, moves: Doubles, stride: int, moving: bool) -> int:
    """The first state with the highest score, counting its move if there is one."""
    state, highest = 0, -np.inf
    for s in range(S):
        route = scores[s] + moves[s * stride] if moving else scores[s]
        if route > highest:
            state, highest = s, route
    return state
