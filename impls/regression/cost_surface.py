"""The cost of a two-column X on a grid: entry [i, j] is the cost at (theta0s[i], theta1s[j]).

NaN and infinity are refused. The input is a 20×20 grid.
"""

import numba
import numpy as np

from impls._arrays import Array, Floats, floats, read_only
from impls._compiled.cache import CACHE
from impls.regression import cost
from impls.regression._model import (
    check_finite,
    checked_vector,
    checked_x,
    checked_x_as_stored,
    checked_y,
)
from impls.regression._problem import noisy_plane
from impls.regression._tuned.cost_surface import grid_of_costs
from impls.regression._tuned.qr import qr_triangle

__all__ = ["python_loops", "partial_numpy", "full_numpy", "numba_loops", "numba_jit"]

HAND_TUNED = ("numba_jit",)
REPLACES = "Every item against every other"
_SIDE = 20
SIZES = (10, 100, 1000, 10_000, 100_000, 1_000_000)
SIZE_LABEL = "rows (m)"
MAX_SIZE = {"python_loops": 100, "partial_numpy": 10_000, "numba_loops": 100_000}
WORK = {"bytes": lambda m: 8 * (3 * m + _SIDE**2)}


def setup(n: int, rng: np.random.Generator) -> tuple[Floats, Floats, Floats, Floats]:
    _, X, y = noisy_plane(n, rng, features=2)
    return np.linspace(0, 3, _SIDE), np.linspace(-1, 4, _SIDE), X, y


def python_loops(theta0s: Array, theta1s: Array, X: Array, y: Array) -> Floats:
    """Two loops over the grid, around the loops of `cost`."""
    theta0s, theta1s, X, y = _prepared(theta0s, theta1s, X, y)
    surface = np.empty((len(theta0s), len(theta1s)))
    for i, theta0 in enumerate(theta0s):
        for j, theta1 in enumerate(theta1s):
            surface[i, j] = cost.python_loops(np.array([theta0, theta1]), X, y)
    return surface


def partial_numpy(theta0s: Array, theta1s: Array, X: Array, y: Array) -> Floats:
    """The loops over the grid stay, around the vectorized `cost`."""
    theta0s, theta1s, X, y = _prepared(theta0s, theta1s, X, y)
    surface = np.empty((len(theta0s), len(theta1s)))
    for i, theta0 in enumerate(theta0s):
        for j, theta1 in enumerate(theta1s):
            surface[i, j] = cost.full_numpy(np.array([theta0, theta1]), X, y)
    return surface


def full_numpy(theta0s: Array, theta1s: Array, X: Array, y: Array) -> Floats:
    """No loop, and another algorithm: the grid is broadcast over three rows in place of m.

    Broadcasting over X itself would take memory for grid × m errors. The 3×3 triangle R of a QR of
    [X y] has the same sum of squared errors at every θ. Expanding the square with XᵀX would be as
    short, but loses the cost of a near-perfect fit to cancellation.
    """
    theta0s, theta1s, X, y = _prepared(theta0s, theta1s, X, y)
    R = floats(np.linalg.qr(np.column_stack([X, y]), mode="r"))[:, :, None, None]
    errors = (R[:, 0] * theta0s[:, None] - R[:, 2]) + R[:, 1] * theta1s
    return np.einsum("kij,kij->ij", errors, errors) / (2 * len(y))


def numba_loops(theta0s: Array, theta1s: Array, X: Array, y: Array) -> Floats:
    """The plain loops again, compiled, with threads sharing the grid and the sum reordered.

    This goes back to the first algorithm: every point of the grid visits all m rows. X is
    transposed, so that the sum reads each column in the order in which it is stored.
    """
    theta0s, theta1s, X, y = _prepared(theta0s, theta1s, X, y)
    return _surface(read_only(theta0s), read_only(theta1s), read_only(X.T), read_only(y))


@numba.njit(parallel=True, fastmath={"reassoc", "contract"}, cache=CACHE)
def _surface(theta0s: Floats, theta1s: Floats, columns: Floats, y: Floats) -> Floats:
    surface = np.empty((len(theta0s), len(theta1s)))
    for a in numba.prange(len(theta0s)):
        for b in range(len(theta1s)):
            total = 0.0
            for i in range(len(y)):
                total += (theta0s[a] * columns[0, i] + theta1s[b] * columns[1, i] - y[i]) ** 2
            surface[a, b] = total / (2 * len(y))
    return surface


def numba_jit(theta0s: Array, theta1s: Array, X: Array, y: Array) -> Floats:
    """The same triangle from the compiled QR of `normal_equation`, then one loop over the grid."""
    X = _two_columns(checked_x_as_stored(X))
    theta0s, theta1s = checked_vector("theta0s", theta0s), checked_vector("theta1s", theta1s)
    y = checked_y(y, X)
    return grid_of_costs(theta0s, theta1s, qr_triangle(X, y), len(y))


def _prepared(theta0s: Array, theta1s: Array, X: Array, y: Array) -> tuple[Floats, ...]:
    X = _two_columns(checked_x(X))
    theta0s, theta1s = checked_vector("theta0s", theta0s), checked_vector("theta1s", theta1s)
    y = checked_y(y, X)
    check_finite(X=X, y=y, theta0s=theta0s, theta1s=theta1s)
    return theta0s, theta1s, X, y


def _two_columns(X: Array) -> Array:
    if X.shape[1] != 2:
        raise ValueError(f"X must have two columns, one for each axis of the grid: got {X.shape}")
    return X
