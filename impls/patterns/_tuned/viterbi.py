"""The tuned `viterbi`: a vector holds the scores of several states, and threads share sequences.

Each step waits for the last, so what counts is how short one step is. With up to four states, all
their scores stay in one register from the first step to the last. With more, a step only takes
maxima; where a state came from is worked out afterwards, and only along the best path.

Both add in the order of the other rungs, so ties go to the same state.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from impls._arrays import Array, Floats
from impls._compiled.jit import Compiled, inline, parts_for, span, threaded
from impls._compiled.pointers import Doubles, Integers, no_unroll
from impls._compiled.scratch import new_scratch, padded, scratch_of
from impls._compiled.vectors import load_first, mask_bits, maximum, splat, store, sum_lanes

_FEW = 4  # states
_WORK_PER_PART = 60_000


class _Job(NamedTuple):
    start: Doubles
    transitions: Doubles
    emissions: Doubles
    B: int
    T: int
    S: int
    scratch: Doubles
    paths: Integers
    totals: Doubles


def decode(start: Floats, transitions: Floats, emissions: Floats) -> tuple[Array, Floats, float]:
    """Return (paths, totals, size).

    `size` is the sum of the emissions above 0 and of the totals' absolute values. If it is a
    moderate number, then no emission is NaN or +inf and no total has overflowed.
    """
    B, T, S = emissions.shape
    parts = min(max(B, 1), parts_for(B * ((T - 1) * S + T * 16) * max(S, _FEW), _WORK_PER_PART))
    if S <= _FEW:
        run, scratch = _few_states, new_scratch(parts, _FEW)
    else:
        width = 8 if S <= 24 else 32
        run, scratch = _compile_many_states(width), new_scratch(parts, T * padded(S, width))
        transitions = transitions if T > 1 else start  # one step reads none, so spare the copy
    paths, totals = np.empty((B, T), np.int64), np.empty(B)
    job = start.ravel(), transitions.ravel(), emissions.ravel(), B, T, S, scratch, paths, totals
    return paths, totals, run(parts, job)


@threaded
def _few_states(part: int, parts: int, job: _Job) -> float:
    start, transitions, emissions, B, T, S, scratch, paths, totals = job
    impossible, positive = splat(-np.inf, _FEW), splat(0.0, _FEW)
    leaving = (  # each state's row of the transitions
        load_first(transitions, 0, S, impossible),
        load_first(transitions, S, S * (S > 1), impossible),
        load_first(transitions, 2 * S, S * (S > 2), impossible),
        load_first(transitions, 3 * S, S * (S > 3), impossible),
    )
    (first, stop), size = span(B, part, parts), 0.0
    for b in range(first, stop):
        path, emitted = paths + b * T, load_first(emissions, b * T * S, S, impossible)
        positive += maximum(0.0, emitted)
        best = load_first(start, 0, S, impossible) + emitted
        for t in range(1, T):
            p, q = best[0] + leaving[0], best[1] + leaving[1]
            r, s = best[2] + leaving[2], best[3] + leaving[3]
            low, high = maximum(q, p), maximum(s, r)
            # Until the way back, the path holds where each state came from. That is a number of two
            # bits: for state i, bit i is the lower one and bit 4 + i the upper.
            upper = mask_bits(high > low)
            path[t - 1] = upper << 4 | mask_bits(s > r) & upper | mask_bits(q > p) & ~upper
            emitted = load_first(emissions, (b * T + t) * S, S, impossible)
            positive += maximum(0.0, emitted)
            best = maximum(high, low) + emitted
        final = scratch_of(scratch, part)
        store(final, 0, best)
        state = _best_state(final, S)
        totals[b], path[T - 1] = final[state], state
        size += abs(totals[b])
        for t in range(T - 2, -1, -1):
            path[t] = state = path[t] >> state & 1 | path[t] >> 3 >> state & 2
    return size + sum_lanes(positive)


@cache
def _compile_many_states(width: int) -> Compiled:
    """Compile the function for that many states to a vector."""

    def many_states(part: int, parts: int, job: _Job) -> float:
        start, transitions, emissions, B, T, S, scratch, paths, totals = job
        best, stride = scratch_of(scratch, part), padded(S, width)  # T rows of scores
        impossible, positive = splat(-np.inf, width), splat(0.0, width)
        (first, stop), size = span(B, part, parts), 0.0
        for b in range(first, stop):
            for t in range(T):
                before = best + (t - 1) * stride
                for to in range(0, S, width):
                    # The even and the odd origins have a maximum each, so neither waits as long.
                    even = odd = impossible if t else load_first(start, to, S - to, impossible)
                    for s in range(0, S if t else 0, 2):
                        no_unroll()
                        other = min(s + 1, S - 1)
                        from_even = load_first(transitions, s * S + to, S - to, impossible)
                        from_odd = load_first(transitions, other * S + to, S - to, impossible)
                        even = maximum(even, before[s] + from_even)
                        odd = maximum(odd, before[other] + from_odd)
                    emitted = load_first(emissions, (b * T + t) * S + to, S - to, impossible)
                    positive += maximum(0.0, emitted)
                    store(best, t * stride + to, maximum(even, odd) + emitted)
            final = best + (T - 1) * stride
            state = _best_state(final, S)
            totals[b], paths[b * T + T - 1] = final[state], state
            size += abs(totals[b])
            for t in range(T - 2, -1, -1):
                state = _best_origin(best + t * stride, S, transitions + state)
                paths[b * T + t] = state
        return size + sum_lanes(positive)

    return threaded(many_states)


@inline
def _best_state(scores: Doubles, S: int) -> int:
    """Return the first state with the highest score."""
    state, highest = 0, -np.inf
    for s in range(S):
        if scores[s] > highest:
            state, highest = s, scores[s]
    return state


@inline
def _best_origin(scores: Doubles, S: int, column: Doubles) -> int:
    """Like `_best_state`, after adding a column of the transitions to the scores."""
    state, highest = 0, -np.inf
    for s in range(S):
        route = scores[s] + column[s * S]
        if route > highest:
            state, highest = s, route
    return state
