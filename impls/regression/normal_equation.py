"""The θ that solves XᵀX θ = Xᵀy; for dependent columns or m < n, the one of least norm.

No rung forms XᵀX: that squares the condition number, and leaves no correct digit on NIST's Filip.
Householder reflections turn [X y] into a triangle [R z] with the same solution, and R θ = z is
solved from the bottom up. Where the columns of R, scaled to unit length, are dependent, every rung
hands over to one fallback. NaN and infinity are refused. The input has 8 columns.
"""

import math

import numba
import numpy as np

from impls._arrays import Array, Floats, floats
from impls._compiled.cache import CACHE
from impls.regression._model import as_stored, table, targets
from impls.regression._problem import FEATURES, noisy_plane
from impls.regression._rank import has_full_rank, largest_condition, least_norm
from impls.regression._tuned.triangle import back_substitute, triangle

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
    """Three loops: for each column a mirror, which reflects each later column, row by row."""
    X = table(X)
    m, n = X.shape
    A = np.column_stack([X, targets(y, X)])
    for k in range(min(m, n)):
        mirror = [A[i, k] for i in range(k, m)]
        mirror[0] += math.copysign(math.hypot(*mirror), mirror[0])
        length = math.hypot(*mirror) or 1.0
        mirror = [value / length for value in mirror]
        for j in range(k, n + 1):
            along = sum(mirror[i - k] * A[i, j] for i in range(k, m))
            for i in range(k, m):
                A[i, j] -= 2 * along * mirror[i - k]
    if not has_full_rank(np.triu(A[:n]), m):
        return least_norm(X, y)
    theta = np.empty(n)
    for k in reversed(range(n)):
        theta[k] = (A[k, n] - sum(A[k, j] * theta[j] for j in range(k + 1, n))) / A[k, k]
    return theta


def partial_numpy(X: Array, y: Array) -> Floats:
    """One loop is left, over mirrors: each reflects all later columns in one outer product."""
    from scipy.linalg.blas import dnrm2  # unlike np.linalg.norm, it cannot overflow on the way

    X = table(X)
    m, n = X.shape
    A = np.column_stack([X, targets(y, X)])
    for k in range(min(m, n)):
        mirror = A[k:, k].copy()
        mirror[0] += math.copysign(dnrm2(mirror), mirror[0])
        mirror /= dnrm2(mirror) or 1.0
        A[k:, k:] -= np.outer(mirror, 2 * (mirror @ A[k:, k:]))
    if not has_full_rank(np.triu(A[:n]), m):
        return least_norm(X, y)
    theta = np.empty(n)
    for k in reversed(range(n)):
        theta[k] = (A[k, n] - A[k, k + 1 : n] @ theta[k + 1 :]) / A[k, k]
    return theta


def full_numpy(X: Array, y: Array) -> Floats:
    """No loop: LAPACK makes the same reflections."""
    X = table(X)
    m, n = X.shape
    R = floats(np.linalg.qr(np.column_stack([X, targets(y, X)]), mode="r"))[:n]
    return floats(np.linalg.solve(R[:, :n], R[:, n])) if has_full_rank(R, m) else least_norm(X, y)


def numba_loops(X: Array, y: Array) -> Floats:
    """The three loops again, compiled, with reordered sums, on a copy that is stored by columns."""
    X = table(X)
    m, n = X.shape
    columns = np.empty((n + 1, m))
    columns[:n], columns[n] = X.T, targets(y, X)
    _reflect(columns)
    R = np.triu(columns.T[:n])
    return floats(np.linalg.solve(R[:, :n], R[:, n])) if has_full_rank(R, m) else least_norm(X, y)


@numba.njit(fastmath={"reassoc", "contract"}, error_model="numpy", cache=CACHE)
def _reflect(columns: Floats) -> None:
    width, m = columns.shape
    for k in range(min(m, width - 1)):
        mirror = columns[k, k:].copy()
        mirror[0] += math.copysign(np.linalg.norm(mirror), mirror[0])  # BLAS: it cannot overflow
        length = np.linalg.norm(mirror) or 1.0
        for i in range(m - k):
            mirror[i] /= length
        for j in range(k, width):
            column, along = columns[j, k:], 0.0
            for i in range(m - k):
                along += mirror[i] * column[i]
            for i in range(m - k):
                column[i] -= 2 * along * mirror[i]


def numba_jit(X: Array, y: Array) -> Floats:
    """A tiled QR: each thread reflects one tile of rows after another into its own triangle.

    X is read once, and all the arithmetic happens in the cache. LAPACK is called only for a rank
    that is in doubt, and for values whose squares would overflow or vanish.
    """
    X = as_stored(X)
    m, n = X.shape
    y = targets(y, X)
    if m >= n:
        R, theta = triangle(X, y), np.empty(n)
        if back_substitute(R, n, theta) < largest_condition(m) or has_full_rank(R[:n], m):
            return theta
    return least_norm(X, y)
