"""Checking the labels that `group_mean` and `softmax_gradient` use as indices."""

from typing import Any

import numpy as np

from impls._arrays import Array, unmasked


def integer_labels(labels: Any, count: int) -> Array:
    """Convert `count` labels to int64. Whole floats pass, as from a column of a float table."""
    labels = unmasked(labels)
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
    """Refuse a label out of range. Indexing would not: it takes -1 for the last entry."""
    if len(labels) and (labels.min() < 0 or labels.max() >= kinds):
        raise ValueError(
            f"labels must be in range({kinds}), but they run from {labels.min()} to {labels.max()}"
        )
