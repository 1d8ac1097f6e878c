"""Array types, and the conversions that the rungs start with."""

import operator
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.float64]


def unmasked(values: Any) -> Array:
    """`np.asarray`, except that it refuses to drop a mask and use the values that were under it."""
    if type(values) is not np.ndarray and _has_masked_entries(values):
        raise ValueError("masked entries are not supported: drop them or fill them in first")
    return np.asarray(values)


def floats(values: Any) -> Floats:
    """`values` as float64, copied only if need be."""
    values = unmasked(values)
    if values.dtype.kind == "c":
        raise ValueError("complex numbers are not supported: pass their real part or their size")
    return np.asarray(values, np.float64)


def frozen(array: Array) -> Array:
    """A read-only view in row order. Numba compiles again for each order and each write flag."""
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
