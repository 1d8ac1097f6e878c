"""Array types and the conversion that every NumPy rung starts with."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.float64]


def floats(values: Any) -> Floats:
    """`values` as float64, copied only if need be."""
    return np.asarray(values, dtype=np.float64)
