"""The M-step of a Bernoulli mixture: the parameters that best explain given responsibilities.

    means[k,d] = Σ_n responsibilities[n,k] X[n,d] / Σ_n responsibilities[n,k]
    weights[k] = Σ_n responsibilities[n,k] / N

The result is (means, weights). An empty cluster gets weight 0 and means 0.5. The input is
binarised MNIST digits as float64, with D=784 and K=10; past 5,000 rows the digits repeat.
"""

import numba
import numpy as np

from impls._arrays import Array, Floats, floats, read_only
from impls._compiled.cache import CACHE
from impls._compiled.matrix import readable
from impls.mixture._digits import CLUSTERS, PIXELS, digits
from impls.mixture._model import EMPTY_MEAN, check_responsibilities, parameters
from impls.mixture._tuned.em_pass import EmPass

__all__ = ["python_loops", "partial_numpy", "full_numpy", "numba_loops", "numba_jit"]

HAND_TUNED = ("numba_jit",)
REPLACES = "A sum of products"
SIZES = (3, 10, 30, 100, 1000, 10_000)
SIZE_LABEL = "digits (N)"
MAX_SIZE = {"python_loops": 30, "partial_numpy": 1000}
WORK = {"bytes": lambda n: 8 * n * (PIXELS + CLUSTERS)}


def setup(n: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
    return floats(digits(n)), rng.dirichlet(np.ones(CLUSTERS), size=n)


def python_loops(X: Array, responsibilities: Array) -> tuple[Floats, Floats]:
    """Three loops, over clusters, pixels and rows, one number at a time."""
    X, responsibilities = _prepared(X, responsibilities)
    N, D = X.shape
    K = responsibilities.shape[1]
    means, weights = np.full((K, D), EMPTY_MEAN), np.zeros(K)
    for k in range(K):
        total = 0.0
        for n in range(N):
            total += responsibilities[n, k]
        if total == 0:
            continue
        weights[k] = total / N
        for d in range(D):
            weighted = 0.0
            for n in range(N):
                weighted += responsibilities[n, k] * X[n, d]
            means[k, d] = weighted / total
    return means, weights


def partial_numpy(X: Array, responsibilities: Array) -> tuple[Floats, Floats]:
    """The loop over pixels moves innermost, and becomes a vector expression of length D."""
    X, responsibilities = _prepared(X, responsibilities)
    sums = np.zeros((responsibilities.shape[1], X.shape[1]))
    for n, row in enumerate(X):
        for k, share in enumerate(responsibilities[n]):
            sums[k] += share * row
    return parameters(sums, responsibilities.sum(axis=0), len(X))


def full_numpy(X: Array, responsibilities: Array) -> tuple[Floats, Floats]:
    """No loop: all the weighted sums are one matrix product."""
    X, responsibilities = _prepared(X, responsibilities)
    return parameters(responsibilities.T @ X, responsibilities.sum(axis=0), len(X))


def numba_loops(X: Array, responsibilities: Array) -> tuple[Floats, Floats]:
    """The three loops again, compiled, with threads sharing the clusters.

    The loop over pixels moves innermost, so that X is read in the order in which it is stored.
    """
    X, responsibilities = _prepared(X, responsibilities)
    sums = _weighted_sums(read_only(X), read_only(responsibilities))
    return parameters(sums, responsibilities.sum(axis=0), len(X))


@numba.njit(parallel=True, cache=CACHE)
def _weighted_sums(X: Floats, responsibilities: Floats) -> Floats:
    N, D = X.shape
    K = responsibilities.shape[1]
    sums = np.empty((K, D))
    for k in numba.prange(K):
        weighted = np.zeros(D)  # short rows of `sums` would share cache lines between threads
        for n in range(N):
            share = responsibilities[n, k]
            for d in range(D):
                weighted[d] += share * X[n, d]
        for d in range(D):
            sums[k, d] = weighted[d]
    return sums


def numba_jit(X: Array, responsibilities: Array) -> tuple[Floats, Floats]:
    """Compiled and threaded: the E-step's table look-up, with the bits of X transposed.

    A pixel's bits in four rows look up the sum of those rows' responsibilities.
    """
    X, responsibilities = readable(X), floats(responsibilities)
    check_responsibilities(X, responsibilities)
    return EmPass(X, responsibilities.shape[1]).maximize(responsibilities)


def _prepared(X: Array, responsibilities: Array) -> tuple[Floats, Floats]:
    X, responsibilities = floats(X), floats(responsibilities)
    check_responsibilities(X, responsibilities)
    return X, responsibilities
