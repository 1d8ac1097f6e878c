"""Broadcasting: the Euclidean distance from every row of X to every row of Y.

Use it when two nested loops pair each item with each other one. It has two traps. The broadcast
difference is N×M×D, D times the size of the result. And the usual way round that, |x|² + |y|² -
2 x·y with a matrix product, cancels: two points 1 apart and 1e8 from the origin come out 0 apart.

X N×D, Y M×D → N×M. The input has N = M and D=16.
"""

import math

import numba
import numpy as np

from impls._arrays import Array, Floats, floats, read_only
from impls._compiled.cache import CACHE
from impls._compiled.matrix import readable
from impls.patterns._extremes import fix_extreme_distances, recompute_extreme_distances
from impls.patterns._tuned.pairwise_distances import all_distances

__all__ = ["python_loops", "partial_numpy", "full_numpy", "numba_loops", "numba_jit"]

HAND_TUNED = ("numba_jit",)
REPLACES = "Every item against every other"
DIMENSIONS = 16
SIZES = (3, 10, 30, 100, 300, 1000)
SIZE_LABEL = "points (N = M)"
MAX_SIZE = {"python_loops": 100}
WORK = {"bytes": lambda n: 8 * n * (n + 2 * DIMENSIONS), "flops": lambda n: 2 * n * n * DIMENSIONS}


def setup(n: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
    return rng.normal(size=(n, DIMENSIONS)), rng.normal(size=(n, DIMENSIONS))


def python_loops(X: Array, Y: Array) -> Floats:
    """Three loops: rows of X, rows of Y, coordinates."""
    X, Y = _prepared(X, Y)
    distances = np.empty((len(X), len(Y)))
    for n in range(len(X)):
        for m in range(len(Y)):
            total = 0.0
            for d in range(X.shape[1]):
                total += (X[n, d] - Y[m, d]) ** 2
            distances[n, m] = math.sqrt(total)
    return fix_extreme_distances(distances, X, Y)


def partial_numpy(X: Array, Y: Array) -> Floats:
    """One row of X against all of Y, with an M×D temporary."""
    X, Y = _prepared(X, Y)
    distances = np.empty((len(X), len(Y)))
    for n, x in enumerate(X):
        distances[n] = np.sqrt(((Y - x) ** 2).sum(axis=1))
    return fix_extreme_distances(distances, X, Y)


def full_numpy(X: Array, Y: Array) -> Floats:
    """No loop, and an N×M×D temporary."""
    X, Y = _prepared(X, Y)
    return fix_extreme_distances(np.sqrt(((X[:, None] - Y) ** 2).sum(axis=2)), X, Y)


def numba_loops(X: Array, Y: Array) -> Floats:
    """The three loops again, compiled, with threads sharing the rows and the sum reordered."""
    X, Y = _prepared(X, Y)
    return fix_extreme_distances(_distances(read_only(X), read_only(Y)), X, Y)


@numba.njit(parallel=True, fastmath={"reassoc", "contract"}, cache=CACHE)
def _distances(X: Floats, Y: Floats) -> Floats:
    distances = np.empty((len(X), len(Y)))
    for n in numba.prange(len(X)):
        for m in range(len(Y)):
            total = 0.0
            for d in range(X.shape[1]):
                total += (X[n, d] - Y[m, d]) ** 2
            distances[n, m] = math.sqrt(total)
    return distances


def numba_jit(X: Array, Y: Array) -> Floats:
    """The same differences, for two rows of X and many rows of Y at a time, all in registers."""
    X, Y = _prepared(X, Y)
    distances, suspect = all_distances(readable(X), readable(Y))
    return recompute_extreme_distances(distances, X, Y) if suspect else distances


def _prepared(X: Array, Y: Array) -> tuple[Floats, Floats]:
    X, Y = floats(X), floats(Y)
    if X.ndim != 2 or Y.ndim != 2 or X.shape[1] != Y.shape[1]:
        raise ValueError(f"X must be N×D and Y M×D, not {X.shape} and {Y.shape}")
    return X, Y
