"""Argument handling that several patterns share."""

import operator
from typing import Any

import numpy as np

from impls._arrays import Array


def frozen(array: Array) -> Array:
    """A read-only view in row order, so that all callers meet one compiled signature."""
    view = np.ascontiguousarray(array).view()
    view.setflags(write=False)
    return view


def whole_number(value: Any, name: str, least: int) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        raise ValueError(f"{name} must be an integer, not {value!r}") from None
    if not least <= number < 2**63:
        raise ValueError(f"{name} must be at least {least} and below 2**63, not {number}")
    return number


def integer_labels(labels: Any, count: int) -> Array:
    """`count` labels as int64. Whole floats pass: labels are often a column of a float table."""
    labels = np.asarray(labels)
    if labels.shape != (count,):
        raise ValueError(f"labels must have shape ({count},), one for each row, not {labels.shape}")
    if labels.dtype.kind in "biu":
        return labels.astype(np.int64, copy=False)
    with np.errstate(invalid="ignore"):
        whole = labels.astype(np.int64)
    if (whole != labels).any():
        raise ValueError("labels must be whole numbers")
    return whole


def check_labels(labels: Array, kinds: int) -> None:
    """Indexing alone would not do: it takes -1 for the last entry."""
    if len(labels) and (labels.min() < 0 or labels.max() >= kinds):
        raise labels_out_of_range(labels, kinds)


def labels_out_of_range(labels: Array, kinds: int) -> ValueError:
    return ValueError(
        f"labels must be in range({kinds}), but they run from {labels.min()} to {labels.max()}"
    )
