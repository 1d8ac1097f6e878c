"""The predictions of a linear model: X θ. The input has 8 columns."""

import numba
import numpy as np

from impls._arrays import Array, Floats, read_only
from impls._compiled.cache import CACHE
from impls.regression._model import checked_theta, checked_x, checked_x_as_stored
from impls.regression._problem import FEATURES, noisy_plane
from impls.regression._tuned.residuals import predictions

__all__ = ["python_loops", "partial_numpy", "full_numpy", "numba_loops", "numba_jit"]

HAND_TUNED = ("numba_jit",)
REPLACES = "A sum of products"
SIZES = (10, 100, 1000, 10_000, 100_000, 500_000)
SIZE_LABEL = "rows (m)"
MAX_SIZE = {"python_loops": 10_000, "partial_numpy": 10_000}
WORK = {"bytes": lambda m: 8 * m * (FEATURES + 1), "flops": lambda m: 2 * m * FEATURES}


def setup(n: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
    theta, X, _ = noisy_plane(n, rng)
    return theta, X


def python_loops(theta: Array, X: Array) -> Floats:
    """Two loops, over rows and columns, one number at a time."""
    X = checked_x(X)
    theta = checked_theta(theta, X)
    m, n = X.shape
    predicted = np.empty(m)
    for i in range(m):
        total = 0.0
        for j in range(n):
            total += X[i, j] * theta[j]
        predicted[i] = total
    return predicted


def partial_numpy(theta: Array, X: Array) -> Floats:
    """The loop over columns becomes a dot product."""
    X = checked_x(X)
    theta = checked_theta(theta, X)
    return np.array([row @ theta for row in X])


def full_numpy(theta: Array, X: Array) -> Floats:
    """No loop: one matrix times one vector."""
    X = checked_x(X)
    return X @ checked_theta(theta, X)


def numba_loops(theta: Array, X: Array) -> Floats:
    """The two loops again, compiled, with threads sharing the rows and the sum reordered."""
    X = checked_x(X)
    return _predictions(read_only(checked_theta(theta, X)), read_only(X))


@numba.njit(parallel=True, fastmath={"reassoc", "contract"}, cache=CACHE)
def _predictions(theta: Floats, X: Floats) -> Floats:
    m, n = X.shape
    predicted = np.empty(m)
    for i in numba.prange(m):
        total = 0.0
        for j in range(n):
            total += X[i, j] * theta[j]
        predicted[i] = total
    return predicted


def numba_jit(theta: Array, X: Array) -> Floats:
    """Four dot products at a time, on all threads, reading X in the type and order it came in."""
    X = checked_x_as_stored(X)
    return predictions(checked_theta(theta, X), X)
