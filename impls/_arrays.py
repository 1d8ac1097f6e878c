"""Array types, and the conversions that the rungs start with."""

import operator
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.float64]
FLOAT64 = np.dtype(np.float64)


def floats(values: Any) -> Floats:
    """Convert `values` to float64, copying them only if they have another type."""
    if type(values) is np.ndarray and values.dtype is FLOAT64:
        return values
    values = unmasked(values)
    if values.dtype.kind == "c":
        raise ValueError("complex numbers are not supported: pass their real part or their size")
    if values.dtype.kind in "mM" and np.isnat(values).any():  # it would become -9.2e18
        raise ValueError("missing dates and durations (NaT) are not supported: drop them first")
    return np.asarray(values, np.float64)


def unmasked(values: Any) -> Array:
    """Like `np.asarray`, but refuse to drop a mask and use the values that were under it."""
    if type(values) is not np.ndarray and _has_masked_entries(values):
        raise ValueError("masked entries are not supported: drop them or fill them in first")
    return np.asarray(values)


def read_only(array: Array) -> Array:
    """Return a read-only array in row order, which is a view if `array` is in row order already.

    Numba compiles a function again for each memory order and write flag of its arguments. With
    every array in this one form, it compiles once.
    """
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


def _has_masked_entries(values: Any) -> bool:
    if isinstance(values, (list, tuple)):
        plain = {bool, int, float}.issuperset(map(type, values))
        return not plain and any(map(_has_masked_entries, values))
    return np.ma.is_masked(values) if isinstance(values, np.ma.MaskedArray) else False
