"""For each learning rate, the cost after that many batch updates from θ = 0.

A descent that overflows costs infinity. NaN and infinity in the arguments are refused. The input
has 8 columns, and 20 rates that take 10 updates each.
"""

import numba
import numpy as np

from impls._arrays import Array, Floats, floats, read_only, whole_number
from impls._compiled.cache import CACHE
from impls.regression import batch_update, cost
from impls.regression._model import (
    check_finite,
    checked_vector,
    checked_x,
    checked_x_as_stored,
    checked_y,
    rescaled,
)
from impls.regression._problem import FEATURES, noisy_plane
from impls.regression._tuned.rate_sweep import costs_after_descent

__all__ = ["python_loops", "partial_numpy", "full_numpy", "numba_loops", "numba_jit"]

HAND_TUNED = ("numba_jit",)
REPLACES = "Steps that each need the last"
SIZES = (10, 30, 100, 1000, 10_000, 100_000)
SIZE_LABEL = "rows (m)"
MAX_SIZE = {"python_loops": 100, "partial_numpy": 10_000}
WORK = {"bytes": lambda m: 8 * m * (FEATURES + 1)}


def setup(n: int, rng: np.random.Generator) -> tuple[Floats, Floats, Floats, int]:
    _, X, y = noisy_plane(n, rng)
    return np.geomspace(1e-3, 0.2, 20), X, y, 10


@np.errstate(over="ignore", invalid="ignore")
def python_loops(alphas: Array, X: Array, y: Array, iterations: int) -> Floats:
    """Loops over rates and iterations, around the loops of `batch_update` and `cost`."""
    alphas, X, y = _prepared(alphas, X, y, iterations)
    costs = np.empty(len(alphas))
    for a, alpha in enumerate(alphas):
        theta = np.zeros(X.shape[1])
        for _ in range(iterations):
            theta = batch_update.python_loops(theta, X, y, alpha)
        costs[a] = cost.python_loops(theta, X, y)
    return _overflow_as_infinity(costs)


@np.errstate(over="ignore", invalid="ignore")
def partial_numpy(alphas: Array, X: Array, y: Array, iterations: int) -> Floats:
    """The same two loops, around the vectorized `batch_update` and `cost`."""
    alphas, X, y = _prepared(alphas, X, y, iterations)
    costs = np.empty(len(alphas))
    for a, alpha in enumerate(alphas):
        theta = np.zeros(X.shape[1])
        for _ in range(iterations):
            theta = batch_update.full_numpy(theta, X, y, alpha)
        costs[a] = cost.full_numpy(theta, X, y)
    return _overflow_as_infinity(costs)


@np.errstate(over="ignore", invalid="ignore")
def full_numpy(alphas: Array, X: Array, y: Array, iterations: int) -> Floats:
    """All rates descend together, one θ to a row. Iterations depend on each other, so they stay.

    The algorithm changes too: the updates use XᵀX and Xᵀy, computed once. The final cost comes from
    X itself, since XᵀX would lose that of a near-perfect fit to cancellation.
    """
    alphas, X, y = _prepared(alphas, X, y, iterations)
    if len(X) < X.shape[1]:  # the costs depend on X only through X Xᵀ, which m columns can keep
        X = floats(np.linalg.qr(X.T, mode="r")).T
    XtX, Xty, steps = X.T @ X, y @ X, alphas[:, None] / len(y)
    thetas = np.zeros((len(alphas), X.shape[1]))
    for _ in range(iterations):
        thetas += steps * (Xty - thetas @ XtX)
    errors = thetas @ X.T
    errors -= y
    return _overflow_as_infinity(np.einsum("ai,ai->a", errors, errors) / (2 * len(y)))


def numba_loops(alphas: Array, X: Array, y: Array, iterations: int) -> Floats:
    """The plain loops again, compiled, with threads sharing the rates and the sums reordered.

    This goes back to the first algorithm: every update of every rate visits all m rows.
    """
    alphas, X, y = _prepared(alphas, X, y, iterations)
    costs = _costs(read_only(alphas), read_only(X), read_only(y), int(iterations))
    return _overflow_as_infinity(costs)


@numba.njit(parallel=True, fastmath={"reassoc", "contract"}, cache=CACHE)
def _costs(alphas: Floats, X: Floats, y: Floats, iterations: int) -> Floats:
    m, n = X.shape
    costs = np.empty(len(alphas))
    for a in numba.prange(len(alphas)):
        theta = np.zeros(n)
        for _ in range(iterations + 1):  # a pass finds the cost of the θ that it starts from
            squares, direction = 0.0, np.zeros(n)
            for i in range(m):
                residual = y[i]
                for j in range(n):
                    residual -= X[i, j] * theta[j]
                squares += residual * residual
                for j in range(n):
                    direction[j] += residual * X[i, j]
            for j in range(n):
                theta[j] += alphas[a] / m * direction[j]
            costs[a] = squares / (2 * m)
    return costs


def numba_jit(alphas: Array, X: Array, y: Array, iterations: int) -> Floats:
    """Another algorithm: the descents run on the triangle from the QR of `normal_equation`.

    Its n + 1 rows have the same gradient and cost as the m rows of X, which is read only once.
    With far fewer iterations than columns, the few directions that all the descents share (a Krylov
    basis) take the triangle's place. BLAS sets up the small problem, and runs it if it is wide.
    """
    X = checked_x_as_stored(X)
    alphas, y = _checked_alphas(alphas, iterations), checked_y(y, X)
    return _overflow_as_infinity(costs_after_descent(alphas, X, y, int(iterations)))


def _prepared(alphas: Array, X: Array, y: Array, iterations: int) -> tuple[Floats, Floats, Floats]:
    X = checked_x(X)
    alphas, y = _checked_alphas(alphas, iterations), checked_y(y, X)
    check_finite(y=y)
    return *rescaled(alphas, X), y


def _checked_alphas(alphas: Array, iterations: int) -> Floats:
    whole_number(iterations, "iterations", 0)
    alphas = checked_vector("alphas", alphas)
    check_finite(alphas=alphas)
    return alphas


def _overflow_as_infinity(costs: Floats) -> Floats:
    """Replace NaN by infinity. A descent that has overflowed goes on to inf - inf, which is NaN."""
    return np.fmin(costs, np.inf)
