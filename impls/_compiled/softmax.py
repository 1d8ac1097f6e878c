"""The softmax of `count` scores that stay in cache, taken as a run of strips.

Short rows are turned first, so that each lane is a row and strip k holds their k-th scores: then
nothing runs across lanes, and any length fills the vectors. One long row is taken as it lies, and
`one_row` makes all its lanes share their maximum and their total.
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
def softmax(scores: Doubles, count: int, soon_read: Doubles, soon_written: Doubles) -> Any:
    """Turned rows become shares in place. The result is (highest scores, total odds)."""
    highest = exponentiate(scores, count, False, scores, soon_read, soon_written)
    total = add_up(scores, count, False)
    scale(scores, count, 1.0 / total, scores)
    return highest, total


@inline
def exponentiate(
    scores: Doubles,
    count: int,
    one_row: bool,
    odds: Doubles,
    soon_read: Doubles,
    soon_written: Doubles,
) -> Any:
    """odds = exp(scores - highest), padded with zeros to whole strips. The result is `highest`.

    The memory works while the arithmetic does: `count` numbers at each `soon` are fetched.
    """
    highest = nothing = splat(-np.inf, STRIP)
    for i in range(0, count, STRIP):
        highest = maximum(highest, load_first(scores, i, count - i, nothing))
    if one_row:
        highest = splat(max_lanes(highest), STRIP)
    for i in range(0, count, STRIP):
        for line in range(0, STRIP, 8):
            prefetch(soon_read + (i + line))
            prefetch(soon_written + (i + line))
        store(odds, i, exp(load_first(scores, i, count - i, nothing) - highest))
    return highest


@inline
def add_up(odds: Doubles, count: int, one_row: bool) -> Any:
    total = splat(0.0, STRIP)
    for i in range(0, count, STRIP):
        total += load(odds, i, STRIP)
    return splat(sum_lanes(total), STRIP) if one_row else total


@inline
def scale(odds: Doubles, count: int, factors: Any, out: Doubles) -> None:
    for i in range(0, count, STRIP):
        store_first(out, i, load(odds, i, STRIP) * factors, count - i)
