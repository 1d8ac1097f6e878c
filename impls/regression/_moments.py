"""The two passes of `standardize`."""

import numpy as np

from impls._arrays import Array, Floats
from impls._jit import strict


@strict
def moments(X: Array) -> tuple[Floats, Floats, Floats]:
    m, n = X.shape
    shift, std = np.zeros(n), np.zeros(n)
    for i in range(m):
        for j in range(n):
            gap = X[i, j] - X[0, j] - shift[j]
            shift[j] += gap / (i + 1)
            std[j] += gap * gap * i / (i + 1)
    for j in range(n):
        std[j] = 1.0 if std[j] == 0 else np.sqrt(std[j] / m)
    return X[0], shift, std


def rescaled(X: Array, first: Floats, shift: Floats, std: Floats) -> Floats:
    return (X - first - shift) / std
