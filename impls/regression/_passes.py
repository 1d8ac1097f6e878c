"""Compiled passes over X."""

import numpy as np

from impls._arrays import Array, Floats
from impls._jit import jit


@jit
def predictions(theta: Floats, X: Array) -> Floats:
    predicted = np.zeros(len(X))
    for i in range(len(X)):
        for j in range(len(theta)):
            predicted[i] += X[i, j] * theta[j]
    return predicted


def squared_error(theta: Floats, X: Array, y: Floats) -> float:
    errors = predictions(theta, X) - y
    return errors @ errors


def descend(theta: Floats, X: Array, y: Floats, step: float) -> Floats:
    return theta + step * predictions(y - predictions(theta, X), X.T)
