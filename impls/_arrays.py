"""Array types and the conversion that every NumPy rung starts with."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.float64]


def floats(values: Any) -> Floats:
    """`values` as float64, copied only if need be. An array on a GPU stays there."""
    if hasattr(values, "__cuda_array_interface__"):
        return values.astype(np.float64, copy=False)
    return np.asarray(values, dtype=np.float64)
