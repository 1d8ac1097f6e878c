"""The least-squares cost: Σ (X θ - y)² / 2m. The input has 8 columns."""

import numba

from impls._arrays import Array, Floats, read_only
from impls._compiled.cache import CACHE
from impls.regression import predict
from impls.regression._model import checked_theta, checked_x_as_stored, checked_y, prepared
from impls.regression._problem import FEATURES, noisy_plane
from impls.regression._tuned.residuals import squared_error

__all__ = ["python_loops", "partial_numpy", "full_numpy", "numba_loops", "numba_jit"]

HAND_TUNED = ("numba_jit",)
REPLACES = "A sum of products"
SIZES = (10, 100, 1000, 10_000, 100_000, 500_000)
SIZE_LABEL = "rows (m)"
MAX_SIZE = {"python_loops": 10_000, "partial_numpy": 10_000}
WORK = {"bytes": lambda m: 8 * m * (FEATURES + 1), "flops": lambda m: 2 * m * (FEATURES + 1)}

setup = noisy_plane


def python_loops(theta: Array, X: Array, y: Array) -> float:
    """The two loops of `predict`, then one that adds up the squared errors."""
    theta, X, y = prepared(theta, X, y)
    predicted = predict.python_loops(theta, X)
    total = 0.0
    for i in range(len(y)):
        total += (predicted[i] - y[i]) ** 2
    return total / (2 * len(y))


def partial_numpy(theta: Array, X: Array, y: Array) -> float:
    """One loop is left, over rows: each prediction is a dot product, and so is the total."""
    theta, X, y = prepared(theta, X, y)
    errors = predict.partial_numpy(theta, X) - y
    return float(errors @ errors) / (2 * len(y))


def full_numpy(theta: Array, X: Array, y: Array) -> float:
    """No loop: the vector of errors, dotted with itself."""
    theta, X, y = prepared(theta, X, y)
    errors = X @ theta - y
    return float(errors @ errors) / (2 * len(y))


def numba_loops(theta: Array, X: Array, y: Array) -> float:
    """The loops again, compiled, with threads sharing the rows and the sums reordered.

    Also, each error is squared as soon as it is known, so no vector of them is stored.
    """
    return _cost(*map(read_only, prepared(theta, X, y)))


@numba.njit(parallel=True, fastmath={"reassoc", "contract"}, cache=CACHE)
def _cost(theta: Floats, X: Floats, y: Floats) -> float:
    m, n = X.shape
    total = 0.0
    for i in numba.prange(m):
        predicted = 0.0
        for j in range(n):
            predicted += X[i, j] * theta[j]
        total += (predicted - y[i]) ** 2
    return total / (2 * m)


def numba_jit(theta: Array, X: Array, y: Array) -> float:
    """One pass on all threads. The errors are squared in the cache and never reach memory."""
    X = checked_x_as_stored(X)
    return squared_error(checked_theta(theta, X), X, checked_y(y, X)) / (2 * len(X))
