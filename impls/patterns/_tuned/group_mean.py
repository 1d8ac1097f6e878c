"""The tuned `group_mean`: one pass, on all threads.

Threads cannot add to the same sums, so each has a table of its own, and the tables are added up at
the end. A table keeps each group's sum and count side by side, so one instruction updates both.
The labels are checked in the same pass.

With few groups, neighbouring values often go to the same sum, and each addition would wait for the
last. Then each thread takes turns among four tables.
"""

import math

import numpy as np

from impls._arrays import Array, Floats
from impls._compiled.jit import inline, parts_for, serial, span, threaded
from impls._compiled.pointers import Doubles, Integers, prefetch
from impls._compiled.scratch import clear, new_scratch, scratch_of, sum_over_parts
from impls._compiled.vectors import LANES, load, splat, store, with_lane
from impls.patterns._labels import check_labels

_FEW_GROUPS = 64
_VALUES_PER_PART = 16_000
_PREFETCH_DISTANCE = 256  # values


def group_means(values: Floats, labels: Array, groups: int) -> tuple[Floats, bool]:
    """Return (the means, whether any sum was infinite)."""
    parts = parts_for(len(values), _VALUES_PER_PART + groups)  # a table takes time to clear and add
    scratch, means = new_scratch(parts, 2 * groups + 6 * _FEW_GROUPS + LANES), np.empty(groups)
    infinite = _fill_table(parts, values.ravel(), labels.ravel(), len(values), groups, scratch)
    if math.isnan(infinite):
        check_labels(labels, groups)
    return means, infinite + _divide(scratch, parts, groups, means) > 0


@threaded
def _fill_table(
    part: int, parts: int, values: Doubles, labels: Integers, N: int, groups: int, scratch: Doubles
) -> float:
    """Add up one part's values. Return NaN for a bad label, or else whether a sum is infinite."""
    table = scratch_of(scratch, part)
    stride = 2 * groups if groups <= _FEW_GROUPS else 0  # between the four tables, if four
    size = 2 * groups + 3 * stride
    clear(table, size)
    start, stop = span(N, part, parts)
    whole = start + ((stop - start) & -8)
    for first in range(start, whole, 8):
        prefetch(labels + (first + _PREFETCH_DISTANCE))
        prefetch(values + (first + _PREFETCH_DISTANCE))
        for i in range(8):
            if not _add(table + (i & 3) * stride, groups, labels[first + i], values[first + i]):
                return np.nan
    for n in range(whole, stop):
        if not _add(table, groups, labels[n], values[n]):
            return np.nan
    infinite = False
    if stride or parts > 1:  # look now: +inf in one table and -inf in another add up to NaN
        for at in range(size):
            infinite |= abs(table[at]) == np.inf
    for at in range(3 * stride - 1, -1, -1):
        table[at] += table[at + stride]
    return infinite


@inline
def _add(table: Doubles, groups: int, label: int, value: float) -> bool:
    """Add (value, 1) to the group's (sum, count), unless the label is out of range."""
    if np.uint64(label) >= np.uint64(groups):  # a negative label becomes a huge one
        return False
    store(table, 2 * label, load(table, 2 * label, 2) + with_lane(splat(1.0, 2), 0, value))
    return True


@serial
def _divide(scratch: Doubles, parts: int, groups: int, means: Doubles) -> float:
    """Write the means, and return whether any is infinite."""
    table, infinite = sum_over_parts(scratch, parts, 2 * groups), False
    for group in range(groups):
        means[group] = mean = table[2 * group] / table[2 * group + 1]
        infinite |= abs(mean) == np.inf
    return infinite
