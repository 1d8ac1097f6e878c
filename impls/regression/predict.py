"""The predictions of a linear model: X θ. The input has 8 columns."""

import numba
import numpy as np

from impls._arrays import Array, Floats, frozen
from impls._compiled.cache import CACHE
from impls.regression._model import as_stored, coefficients, table
from impls.regression._problem import FEATURES, noisy_plane
from impls.regression._tuned.passes import predictions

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
    X = table(X)
    theta = coefficients(theta, X)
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
    X = table(X)
    theta = coefficients(theta, X)
    return np.array([row @ theta for row in X])


def full_numpy(theta: Array, X: Array) -> Floats:
    """No loop: one matrix times one vector."""
    X = table(X)
    return X @ coefficients(theta, X)


def numba_loops(theta: Array, X: Array) -> Floats:
    """The two loops again, compiled, with threads sharing the rows and the sum reordered."""
    X = table(X)
    return _predictions(frozen(coefficients(theta, X)), frozen(X))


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
    X = as_stored(X)
    return predictions(coefficients(theta, X), X)
