"""The compiled part of `group_mean`. A table holds each group's sum and count side by side."""

import numpy as np

from impls._arrays import Array, Floats
from impls._compiled.jit import parts_for, serial, span, threaded
from impls._compiled.pointers import Doubles, Integers
from impls._compiled.scratch import clear, room_of, scratch
from impls._compiled.vectors import LANES, load, splat, store, with_lane
from impls.patterns._inputs import check_labels


def group_means(values: Floats, labels: Array, groups: int) -> tuple[Floats, bool]:
    """(the means, whether any is infinite)"""
    parts = parts_for(len(values), 8000 + groups)  # each part has a table to clear and add up
    space, means = scratch(parts, 2 * groups + LANES), np.empty(groups)
    if _scatter(parts, values.ravel(), labels.ravel(), len(values), groups, space):
        check_labels(labels, groups)
    return means, _divide(space, parts, groups, means) > 0


@threaded
def _scatter(
    part: int, parts: int, values: Doubles, labels: Integers, N: int, groups: int, space: Doubles
) -> float:
    """Add to the part's table, or stop with 1 at a label out of range."""
    table = room_of(space, part)
    clear(table, 2 * groups)
    start, stop = span(N, part, parts)
    for n in range(start, stop):
        label = labels[n]
        if np.uint64(label) >= np.uint64(groups):  # a negative label becomes a huge one
            return 1.0
        store(table, 2 * label, load(table, 2 * label, 2) + with_lane(splat(1.0, 2), 0, values[n]))
    return 0.0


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
