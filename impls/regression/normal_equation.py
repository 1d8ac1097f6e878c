"""The θ that solves XᵀX θ = Xᵀy; for dependent columns or m < n, the one of least norm.

No rung forms XᵀX: that squares the condition number, and leaves no correct digit on NIST's Filip.
Instead, a QR factorization turns [X y] into an upper triangle [R z] with the same solution, and
R θ = z is solved from the bottom up. It takes one Householder reflection for each column: a unit
vector v such that a - 2 (v·a) v is zero below the diagonal, where a is that column.

Where the columns of R, scaled to unit length, are dependent, every rung hands over to one fallback.
NaN and infinity are refused. The input has 8 columns.
"""

import math

import numba
import numpy as np

from impls._arrays import Array, Floats, floats
from impls._compiled.cache import CACHE
from impls.regression._model import checked_x, checked_x_as_stored, checked_y
from impls.regression._problem import FEATURES, noisy_plane
from impls.regression._rank import has_full_rank, largest_condition, least_norm
from impls.regression._tuned.qr import back_substitute, qr_triangle

__all__ = ["python_loops", "partial_numpy", "full_numpy", "numba_loops", "numba_jit"]

HAND_TUNED = ("numba_jit",)
REPLACES = "Factoring a matrix"
SIZES = (10, 100, 1000, 10_000, 100_000, 500_000)
SIZE_LABEL = "rows (m)"
MAX_SIZE = {"python_loops": 1000, "partial_numpy": 100_000}
WORK = {"bytes": lambda m: 8 * m * (FEATURES + 1), "flops": lambda m: m * FEATURES**2}


def setup(n: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
    return noisy_plane(n, rng)[1:]


def python_loops(X: Array, y: Array) -> Floats:
    """Three loops: each column gives a reflection, which changes each later column, row by row."""
    X = checked_x(X)
    m, n = X.shape
    A = np.column_stack([X, checked_y(y, X)])
    for k in range(min(m, n)):
        v = [A[i, k] for i in range(k, m)]
        v[0] += math.copysign(math.hypot(*v), v[0])
        length = math.hypot(*v) or 1.0
        v = [value / length for value in v]
        for j in range(k, n + 1):
            dot = sum(v[i - k] * A[i, j] for i in range(k, m))
            for i in range(k, m):
                A[i, j] -= 2 * dot * v[i - k]
    if not has_full_rank(np.triu(A[:n]), m):
        return least_norm(X, y)
    theta = np.empty(n)
    for k in reversed(range(n)):
        theta[k] = (A[k, n] - sum(A[k, j] * theta[j] for j in range(k + 1, n))) / A[k, k]
    return theta


def partial_numpy(X: Array, y: Array) -> Floats:
    """One loop is left, over reflections: each changes all later columns in one outer product."""
    from scipy.linalg.blas import dnrm2  # unlike np.linalg.norm, it cannot overflow on the way

    X = checked_x(X)
    m, n = X.shape
    A = np.column_stack([X, checked_y(y, X)])
    for k in range(min(m, n)):
        v = A[k:, k].copy()
        v[0] += math.copysign(dnrm2(v), v[0])
        v /= dnrm2(v) or 1.0
        A[k:, k:] -= np.outer(v, 2 * (v @ A[k:, k:]))
    if not has_full_rank(np.triu(A[:n]), m):
        return least_norm(X, y)
    theta = np.empty(n)
    for k in reversed(range(n)):
        theta[k] = (A[k, n] - A[k, k + 1 : n] @ theta[k + 1 :]) / A[k, k]
    return theta


def full_numpy(X: Array, y: Array) -> Floats:
    """No loop: LAPACK makes the same reflections."""
    X = checked_x(X)
    m, n = X.shape
    R = floats(np.linalg.qr(np.column_stack([X, checked_y(y, X)]), mode="r"))[:n]
    return floats(np.linalg.solve(R[:, :n], R[:, n])) if has_full_rank(R, m) else least_norm(X, y)


def numba_loops(X: Array, y: Array) -> Floats:
    """The three loops again, compiled, with reordered sums, on a copy that is stored by columns."""
    X = checked_x(X)
    m, n = X.shape
    columns = np.empty((n + 1, m))
    columns[:n], columns[n] = X.T, checked_y(y, X)
    _reflect(columns)
    R = np.triu(columns.T[:n])
    return floats(np.linalg.solve(R[:, :n], R[:, n])) if has_full_rank(R, m) else least_norm(X, y)


@numba.njit(fastmath={"reassoc", "contract"}, error_model="numpy", cache=CACHE)
def _reflect(columns: Floats) -> None:
    width, m = columns.shape
    for k in range(min(m, width - 1)):
        v = columns[k, k:].copy()
        v[0] += math.copysign(np.linalg.norm(v), v[0])  # BLAS: it cannot overflow
        length = np.linalg.norm(v) or 1.0
        for i in range(m - k):
            v[i] /= length
        for j in range(k, width):
            column, dot = columns[j, k:], 0.0
            for i in range(m - k):
                dot += v[i] * column[i]
            for i in range(m - k):
                column[i] -= 2 * dot * v[i]


def numba_jit(X: Array, y: Array) -> Floats:
    """Each thread keeps a triangle of its own, and reflects a few hundred rows at a time into it.

    X is read once, and all the arithmetic happens in the cache. LAPACK is called only for a rank
    that is in doubt, and for values whose squares would overflow or vanish.
    """
    X = checked_x_as_stored(X)
    m, n = X.shape
    y = checked_y(y, X)
    if m >= n:
        R, theta = qr_triangle(X, y), np.empty(n)
        if back_substitute(R, n, theta) < largest_condition(m) or has_full_rank(R[:n], m):
            return theta
    return least_norm(X, y)
