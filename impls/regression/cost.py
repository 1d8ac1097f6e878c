"""The least-squares cost: Σ (X θ - y)² / 2m. The input has 8 columns."""

from impls._arrays import Array
from impls.regression import predict
from impls.regression._model import coefficients, prepared, targets
from impls.regression._passes import squared_error
from impls.regression._problem import FEATURES, noisy_plane
from impls.regression._tiles import as_stored

__all__ = ["python_loops", "partial_numpy", "full_numpy", "numba_jit"]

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
    """One loop is left, over rows: each prediction is a dot product."""
    theta, X, y = prepared(theta, X, y)
    errors = predict.partial_numpy(theta, X) - y
    return float(errors @ errors) / (2 * len(y))


def full_numpy(theta: Array, X: Array, y: Array) -> float:
    """No loop: the vector of errors, dotted with itself."""
    theta, X, y = prepared(theta, X, y)
    errors = X @ theta - y
    return float(errors @ errors) / (2 * len(y))


def numba_jit(theta: Array, X: Array, y: Array) -> float:
    """One pass on all threads. The errors are squared in the cache and never reach memory."""
    X = as_stored(X)
    return squared_error(coefficients(theta, X), X, targets(y, X)) / (2 * len(X))
