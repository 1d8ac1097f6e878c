"""The softmax of `count` scores that stay in the cache, taken one strip at a time.

A short row would fill only part of a vector, and its maximum and its sum would have to be taken
across the lanes, which is slow. So callers transpose STRIP short rows first: each lane is then one
row, and strip k holds the k-th score of every row. A long row is taken as it lies, and `one_row`
makes all the lanes share their maximum and their sum.
"""

from typing import Any

import numpy as np

from impls._compiled.exp_log import exp
from impls._compiled.jit import inline
from impls._compiled.pointers import Doubles, prefetch
from impls._compiled.vectors import (
    STRIP,
    load,
    load_first,
    max_lanes,
    maximum,
    splat,
    store,
    store_first,
    sum_lanes,
)


@inline
def softmax(scores: Doubles, count: int, next_input: Doubles, next_output: Doubles) -> Any:
    """Replace transposed rows by their softmax. Return their highest scores and sums of exps."""
    highest = exponentiate(scores, count, False, scores, next_input, next_output)
    total = add_up(scores, count, False)
    scale(scores, count, 1.0 / total, scores)
    return highest, total


@inline
def exponentiate(
    scores: Doubles,
    count: int,
    one_row: bool,
    exps: Doubles,
    next_input: Doubles,
    next_output: Doubles,
) -> Any:
    """Write exps = exp(scores - highest), padded with zeros to whole strips. Return `highest`.

    exp leaves the memory idle, so `count` numbers are prefetched at `next_input` and `next_output`.
    """
    highest = padding = splat(-np.inf, STRIP)
    for i in range(0, count, STRIP):
        highest = maximum(highest, load_first(scores, i, count - i, padding))
    if one_row:
        highest = splat(max_lanes(highest), STRIP)
    for i in range(0, count, STRIP):
        for offset in range(0, STRIP, 8):
            prefetch(next_input + (i + offset))
            prefetch(next_output + (i + offset))
        store(exps, i, exp(load_first(scores, i, count - i, padding) - highest))
    return highest


@inline
def add_up(exps: Doubles, count: int, one_row: bool) -> Any:
    total = splat(0.0, STRIP)
    for i in range(0, count, STRIP):
        total += load(exps, i, STRIP)
    return splat(sum_lanes(total), STRIP) if one_row else total


@inline
def scale(exps: Doubles, count: int, factors: Any, out: Doubles) -> None:
    for i in range(0, count, STRIP):
        store_first(out, i, load(exps, i, STRIP) * factors, count - i)
