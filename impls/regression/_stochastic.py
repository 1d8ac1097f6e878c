"""The compiled stochastic pass."""

import numpy as np

from impls._arrays import Array, Floats
from impls._jit import jit


@jit
def one_pass(theta: Floats, X: Array, y: Floats, alpha: float) -> Floats:
    theta = theta.copy()
    for i in range(len(X)):
        residual = y[i]
        for j in range(len(theta)):
            residual -= X[i, j] * theta[j]
        for j in range(len(theta)):
            theta[j] += alpha * residual * X[i, j]
    return theta if np.isfinite(theta).all() else theta * np.nan
