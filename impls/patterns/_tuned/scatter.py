"""The compiled part of `group_mean`. A table holds each group's sum and count side by side."""

import numpy as np

from impls._arrays import Array, Floats
from impls._compiled.jit import inline, parts_for, serial, span, threaded
from impls._compiled.pointers import Doubles, Integers, prefetch
from impls._compiled.scratch import clear, room_of, scratch
from impls._compiled.vectors import LANES, load, splat, store, with_lane
from impls.patterns._inputs import check_labels

_FEW = 64  # groups. Neighbours would often wait for each other's sum, so they get four tables.
_AHEAD = 256


def group_means(values: Floats, labels: Array, groups: int) -> tuple[Floats, bool]:
    """(the means, whether any is infinite)"""
    parts = parts_for(len(values), 16_000 + groups)  # each part has a table to clear and add up
    space, means = scratch(parts, 2 * groups + 6 * _FEW + LANES), np.empty(groups)
    if _scatter(parts, values.ravel(), labels.ravel(), len(values), groups, space):
        check_labels(labels, groups)
    return means, _divide(space, parts, groups, means) > 0


@threaded
def _scatter(
    part: int, parts: int, values: Doubles, labels: Integers, N: int, groups: int, space: Doubles
) -> float:
    """Add to the part's table, or stop with 1 at a label out of range."""
    table, apart = room_of(space, part), 2 * groups if groups <= _FEW else 0
    clear(table, 2 * groups + 3 * apart)
    start, stop = span(N, part, parts)
    whole = start + (stop - start & -8)
    for first in range(start, whole, 8):
        prefetch(labels + (first + _AHEAD))
        prefetch(values + (first + _AHEAD))
        for i in range(8):
            if not _add(table + (i & 3) * apart, groups, labels[first + i], values[first + i]):
                return 1.0
    for n in range(whole, stop):
        if not _add(table, groups, labels[n], values[n]):
            return 1.0
    for at in range(3 * apart - 1, -1, -1):
        table[at] += table[at + apart]
    return 0.0


@inline
def _add(table: Doubles, groups: int, label: int, value: float) -> bool:
    if np.uint64(label) >= np.uint64(groups):  # a negative label becomes a huge one
        return False
    store(table, 2 * label, load(table, 2 * label, 2) + with_lane(splat(1.0, 2), 0, value))
    return True


@serial
def _divide(space: Doubles, parts: int, groups: int, means: Doubles) -> float:
    total, infinite = room_of(space, 0), False
    for part in range(1, parts):
        table = room_of(space, part)
        for at in range(0, 2 * groups, LANES):
            store(total, at, load(total, at) + load(table, at))
    for group in range(groups):
        means[group] = mean = total[2 * group] / total[2 * group + 1]
        infinite |= abs(mean) == np.inf
    return infinite
