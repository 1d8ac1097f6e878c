"""The triangle of a QR of [X y]."""

import numpy as np

from impls._arrays import Array, Floats
from impls._jit import jit
from impls.regression._model import check_finite


def triangle(X: Array, y: Floats) -> Floats:
    check_finite(X=X, y=y)
    R = np.zeros((X.shape[1] + 1,) * 2)
    R[: len(y)] = np.linalg.qr(np.column_stack([X, y]), mode="r")
    return R


@jit
def back_substitute(R: Floats, m: int) -> tuple[Floats, bool]:
    n = len(R)
    theta = np.empty(n)
    for k in range(n - 1, -1, -1):
        rest = R[k, n]
        for j in range(k + 1, n):
            rest -= R[k, j] * theta[j]
        theta[k] = rest / R[k, k]
    return theta, False
