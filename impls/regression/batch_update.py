"""One step of batch gradient descent: θ + (α/m) Xᵀ (y - X θ). The input has 8 columns."""

import numba
import numpy as np

from impls._arrays import Array, Floats, read_only
from impls._compiled.cache import CACHE
from impls.regression import predict
from impls.regression._model import (
    checked_alpha,
    checked_theta,
    checked_x_as_stored,
    checked_y,
    prepared,
)
from impls.regression._problem import FEATURES, noisy_plane
from impls.regression._tuned.residuals import descend

__all__ = ["python_loops", "partial_numpy", "full_numpy", "numba_loops", "numba_jit"]

HAND_TUNED = ("numba_jit",)
REPLACES = "A sum of products"
SIZES = (10, 100, 1000, 10_000, 100_000, 500_000)
SIZE_LABEL = "rows (m)"
MAX_SIZE = {"python_loops": 10_000, "partial_numpy": 10_000}
WORK = {"bytes": lambda m: 8 * m * (FEATURES + 1), "flops": lambda m: 4 * m * FEATURES}


def setup(n: int, rng: np.random.Generator) -> tuple[Floats, Floats, Floats, float]:
    return *noisy_plane(n, rng), 0.1


def python_loops(theta: Array, X: Array, y: Array, alpha: float) -> Floats:
    """The two loops of `predict`, then two more for the gradient."""
    theta, X, y = prepared(theta, X, y)
    m, n = X.shape
    step = checked_alpha(alpha, X) / m
    predicted = predict.python_loops(theta, X)
    updated = np.empty(n)
    for j in range(n):
        total = 0.0
        for i in range(m):
            total += (y[i] - predicted[i]) * X[i, j]
        updated[j] = theta[j] + step * total
    return updated


def partial_numpy(theta: Array, X: Array, y: Array, alpha: float) -> Floats:
    """The two loops over rows merge: each row adds itself, times its residual, to a direction."""
    theta, X, y = prepared(theta, X, y)
    direction = np.zeros_like(theta)
    for row, target in zip(X, y, strict=True):
        direction += (target - row @ theta) * row
    return theta + checked_alpha(alpha, X) / len(y) * direction


def full_numpy(theta: Array, X: Array, y: Array, alpha: float) -> Floats:
    """No loop: two matrix-vector products, so X is read twice."""
    theta, X, y = prepared(theta, X, y)
    return theta + checked_alpha(alpha, X) / len(y) * ((y - X @ theta) @ X)


def numba_loops(theta: Array, X: Array, y: Array, alpha: float) -> Floats:
    """The loop of `partial_numpy`, written out and compiled, with the dot product reordered.

    X is read once. There is no `prange`: two threads could add to one sum at once.
    """
    theta, X, y = prepared(theta, X, y)
    direction = _direction(read_only(theta), read_only(X), read_only(y))
    return theta + checked_alpha(alpha, X) / len(y) * direction


@numba.njit(fastmath={"reassoc", "contract"}, cache=CACHE)
def _direction(theta: Floats, X: Floats, y: Floats) -> Floats:
    m, n = X.shape
    direction = np.zeros(n)
    for i in range(m):
        predicted = 0.0
        for j in range(n):
            predicted += X[i, j] * theta[j]
        residual = y[i] - predicted
        for j in range(n):
            direction[j] += residual * X[i, j]
    return direction


def numba_jit(theta: Array, X: Array, y: Array, alpha: float) -> Floats:
    """Both products on a few rows while they are in the cache, on all threads. X is read once."""
    X = checked_x_as_stored(X)
    theta, y = checked_theta(theta, X), checked_y(y, X)
    return descend(theta, X, y, step=checked_alpha(alpha, X) / len(X))
