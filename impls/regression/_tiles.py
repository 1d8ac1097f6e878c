"""How X reaches compiled code."""

import numpy as np

from impls._arrays import Array
from impls.regression._model import table


def as_stored(X: Array) -> Array:
    return np.ascontiguousarray(table(X))
