"""Scatter-add: the mean of the values that carry each label.

Use it when a loop adds each item to a bin that the data chooses: histograms, totals by key.
The trap is `sums[labels] += values`, which adds only one value for each repeated label.
A mask per group looks vectorized but reads all the data once per group.

values N, labels N in range(groups), groups → one mean for each group. It is NaN for an empty
group and for one that holds a NaN. The input has 2,000 groups.
"""

import numba
import numpy as np

from impls._arrays import Array, Floats, floats, read_only, whole_number
from impls._compiled.cache import CACHE
from impls.patterns._labels import check_labels, integer_labels
from impls.patterns._tuned.group_mean import group_means

__all__ = ["python_loops", "partial_numpy", "full_numpy", "numba_loops", "numba_jit"]

HAND_TUNED = ("numba_jit",)
REPLACES = "A statistic of each row, column, group or window"
GROUPS = 2000
SIZES = (100, 1000, 10_000, 100_000, 1_000_000, 4_000_000)
SIZE_LABEL = "values (N)"
MAX_SIZE = {"python_loops": 100_000, "partial_numpy": 100_000}
WORK = {"bytes": lambda n: 16 * n}


def setup(n: int, rng: np.random.Generator) -> tuple[Floats, Array, int]:
    return rng.random(n), rng.integers(GROUPS, size=n), GROUPS


def python_loops(values: Array, labels: Array, groups: int) -> Floats:
    """One pass that adds each value to its group's sum."""
    values, labels, groups = _prepared(values, labels, groups)
    check_labels(labels, groups)
    sums, counts = [0.0] * groups, [0] * groups
    for value, label in zip(values, labels, strict=True):
        sums[label] += value
        counts[label] += 1
    means = [sums[g] / counts[g] if counts[g] else np.nan for g in range(groups)]
    return _checked(np.array(means), values, labels)


def partial_numpy(values: Array, labels: Array, groups: int) -> Floats:
    """A mask for each group. This changes the algorithm: it makes N × groups comparisons."""
    values, labels, groups = _prepared(values, labels, groups)
    check_labels(labels, groups)
    means = np.full(groups, np.nan)
    for group in range(groups):
        members = values[labels == group]
        if len(members):
            means[group] = members.mean()
    _refuse_overflow(means, values, labels)  # `mean` adds in pairs, and inf - inf is NaN
    return means


def full_numpy(values: Array, labels: Array, groups: int) -> Floats:
    """`bincount` is the scatter-add that counts repeats: once for the sums, once for the counts."""
    values, labels, groups = _prepared(values, labels, groups)
    check_labels(labels, groups)
    with np.errstate(invalid="ignore"):  # an empty group is 0 / 0
        means = np.bincount(labels, values, groups) / np.bincount(labels, minlength=groups)
    return _checked(means, values, labels)


def numba_loops(values: Array, labels: Array, groups: int) -> Floats:
    """The plain loop again, compiled. Under `prange`, two threads could add to one sum at once."""
    values, labels, groups = _prepared(values, labels, groups)
    check_labels(labels, groups)  # compiled code does not check an index
    return _checked(_means(read_only(values), read_only(labels), groups), values, labels)


@numba.njit(cache=CACHE)
def _means(values: Floats, labels: Array, groups: int) -> Floats:
    sums, counts = np.zeros(groups), np.zeros(groups)
    for n in range(len(values)):
        sums[labels[n]] += values[n]
        counts[labels[n]] += 1
    for group in range(groups):
        sums[group] = sums[group] / counts[group] if counts[group] else np.nan
    return sums


def numba_jit(values: Array, labels: Array, groups: int) -> Floats:
    """Check, sum and count in one pass, with a table for each thread."""
    values, labels, groups = _prepared(values, labels, groups)
    means, infinite = group_means(values, labels, groups)
    if infinite:
        _refuse_overflow(means, values, labels)
    return means


def _prepared(values: Array, labels: Array, groups: int) -> tuple[Floats, Array, int]:
    values = floats(values)
    if values.ndim != 1:
        raise ValueError(f"values must have one dimension, not shape {values.shape}")
    return values, integer_labels(labels, len(values)), whole_number(groups, "groups", 0)


def _checked(means: Floats, values: Floats, labels: Array) -> Floats:
    if np.isinf(means).any():
        _refuse_overflow(means, values, labels)
    return means


def _refuse_overflow(means: Floats, values: Floats, labels: Array) -> None:
    """Refuse a group whose values are finite and whose mean is not: its sum has overflowed."""
    suspect = ~np.isfinite(means)
    if not suspect.any():
        return
    suspect[labels[~np.isfinite(values)]] = False
    if suspect.any() and len(overflowed := labels[suspect[labels]]):  # an empty group is NaN too
        raise ValueError(f"the values of group {overflowed[0]} are too large to add up")
