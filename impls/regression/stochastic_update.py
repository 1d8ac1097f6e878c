"""One pass of stochastic gradient descent, in row order: θ ← θ + α (yᵢ - xᵢ·θ) xᵢ.

Each row sees the θ that the last row left. A pass that overflows, or meets NaN or infinity, gives
NaN in every coefficient. The input has 8 columns.
"""

import numba
import numpy as np

from impls._arrays import Array, Floats, read_only
from impls._compiled.cache import CACHE
from impls.regression._model import (
    checked_alpha,
    checked_theta,
    checked_x_as_stored,
    checked_y,
    prepared,
)
from impls.regression._problem import FEATURES, noisy_plane
from impls.regression._tuned.stochastic_update import one_pass

__all__ = ["python_loops", "partial_numpy", "full_numpy", "numba_loops", "numba_jit"]

HAND_TUNED = ("numba_jit",)
REPLACES = "Steps that each need the last"
SIZES = (10, 100, 1000, 10_000, 100_000)
SIZE_LABEL = "rows (m)"
MAX_SIZE = {"python_loops": 10_000, "partial_numpy": 10_000}
WORK = {"bytes": lambda m: 8 * m * (FEATURES + 1), "flops": lambda m: 4 * m * FEATURES}

_BLOCK = 64


def setup(n: int, rng: np.random.Generator) -> tuple[Floats, Floats, Floats, float]:
    return *noisy_plane(n, rng), 0.001


def python_loops(theta: Array, X: Array, y: Array, alpha: float) -> Floats:
    """For each row, one loop over the columns to predict and one to correct."""
    theta, X, y = prepared(theta, X, y)
    theta, alpha = theta.copy(), checked_alpha(alpha, X)
    m, n = X.shape
    for i in range(m):
        predicted = 0.0
        for j in range(n):
            predicted += X[i, j] * theta[j]
        step = alpha * (y[i] - predicted)
        for j in range(n):
            theta[j] += step * X[i, j]
    return _finite_or_nan(theta)


def partial_numpy(theta: Array, X: Array, y: Array, alpha: float) -> Floats:
    """The loops over columns become vector expressions. The one over rows seems bound to stay."""
    theta, X, y = prepared(theta, X, y)
    alpha = checked_alpha(alpha, X)
    for row, target in zip(X, y, strict=True):
        theta = theta + alpha * (target - row @ theta) * row
    return _finite_or_nan(theta)


def full_numpy(theta: Array, X: Array, y: Array, alpha: float) -> Floats:
    """Another algorithm with the same result, 64 rows at a time.

    Row i changes the residual of a later row k by -α rᵢ xᵢ·xₖ. So the residuals of a block B solve
    the triangular system (I + α strict_lower(B Bᵀ)) r = y - B θ, and then θ ← θ + α Bᵀ r.
    """
    from scipy.linalg.blas import dtrsv

    theta, X, y = prepared(theta, X, y)
    alpha = checked_alpha(alpha, X)
    for start in range(0, len(y), _BLOCK):
        B, y_B = X[start : start + _BLOCK], y[start : start + _BLOCK]
        steps = alpha * B
        # dtrsv reads only the lower triangle, takes the diagonal as ones, and wants column order.
        residuals = dtrsv((steps @ B.T).T, y_B - B @ theta, lower=True, diag=True)
        theta = theta + residuals @ steps
    return _finite_or_nan(theta)


def numba_loops(theta: Array, X: Array, y: Array, alpha: float) -> Floats:
    """The plain loops again, compiled, with the dot product reordered. The rows stay in order."""
    theta, X, y = prepared(theta, X, y)
    theta = _one_pass(theta.copy(), read_only(X), read_only(y), checked_alpha(alpha, X))
    return _finite_or_nan(theta)


@numba.njit(fastmath={"reassoc", "contract"}, cache=CACHE)
def _one_pass(theta: Floats, X: Floats, y: Floats, alpha: float) -> Floats:
    m, n = X.shape
    for i in range(m):
        predicted = 0.0
        for j in range(n):
            predicted += X[i, j] * theta[j]
        step = alpha * (y[i] - predicted)
        for j in range(n):
            theta[j] += step * X[i, j]
    return theta


def numba_jit(theta: Array, X: Array, y: Array, alpha: float) -> Floats:
    """The same triangular system on four rows at a time, held in registers. One thread."""
    X = checked_x_as_stored(X)
    return one_pass(checked_theta(theta, X), X, checked_y(y, X), checked_alpha(alpha, X))


def _finite_or_nan(theta: Floats) -> Floats:
    """After an overflow, make θ all NaN: which entries are infinite depends on rounding."""
    return theta if np.isfinite(theta).all() else np.full_like(theta, np.nan)
