"""Batched linear algebra: how far each Gaussian of a mixture is responsible for each point.

Use it when a loop calls `cholesky`, `solve` or `@` on one small matrix after another: NumPy's
linear algebra takes whole stacks. The trap is the textbook density, whose determinant and
exponential both underflow; stay with Cholesky factors and logarithms. And batching a loop over a
few large products saves few calls, while it multiplies the memory.

X N×D, means K×D, covariances K×D×D (the lower triangles are read), weights K → N×K, each row
summing to 1. A weight may be 0. A point with a NaN or an infinity gets a row of NaN. One that is
too far out to square, 1e154 standard deviations, is refused. The input has K=8 and D=8.
"""

import math

import numba
import numpy as np

from impls._arrays import Array, Floats, floats, read_only
from impls._compiled.cache import CACHE
from impls._compiled.matrix import readable
from impls.patterns._tuned.gaussian_e_step import responsibilities

__all__ = ["python_loops", "partial_numpy", "full_numpy", "numba_loops", "numba_jit"]

HAND_TUNED = ("numba_jit",)
REPLACES = "Factoring a matrix"
COMPONENTS, DIMENSIONS = 8, 8
SIZES = (10, 100, 1000, 10_000, 100_000)
SIZE_LABEL = "points (N)"
MAX_SIZE = {"python_loops": 1000}
WORK = {
    "bytes": lambda n: 8 * n * (DIMENSIONS + COMPONENTS),
    "flops": lambda n: n * COMPONENTS * DIMENSIONS * (DIMENSIONS + 1),
}


def setup(n: int, rng: np.random.Generator) -> tuple[Floats, Floats, Floats, Floats]:
    means = rng.normal(size=(COMPONENTS, DIMENSIONS))
    roots = rng.normal(size=(COMPONENTS, DIMENSIONS, DIMENSIONS))
    covariances = roots @ roots.mT / DIMENSIONS + np.eye(DIMENSIONS)
    X = means[rng.integers(COMPONENTS, size=n)] + rng.normal(size=(n, DIMENSIONS))
    return X, means, covariances, rng.dirichlet(np.ones(COMPONENTS))


def python_loops(X: Array, means: Array, covariances: Array, weights: Array) -> Floats:
    """For each point and component, solve L z = x - mean by substitution; the score needs |z|²."""
    X, means, factors, log_peaks = _factored(X, means, covariances, weights)
    (N, D), K = X.shape, len(means)
    result = np.empty((N, K))
    for n in range(N):
        scores = []
        for k in range(K):
            z: list[float] = []
            for i in range(D):
                rest = X[n, i] - means[k, i]
                for j in range(i):
                    rest -= factors[k, i, j] * z[j]
                z.append(rest / factors[k, i, i])
            scores.append(log_peaks[k] - sum(value * value for value in z) / 2)
        highest = max(scores)
        exps = [math.exp(score - highest) for score in scores]
        total = sum(exps)
        result[n] = [value / total for value in exps]
    return _checked(result, X)


def partial_numpy(X: Array, means: Array, covariances: Array, weights: Array) -> Floats:
    """One matrix product for each component, with the inverse of L in place of substitution."""
    X, means, factors, log_peaks = _factored(X, means, covariances, weights)
    scores = np.empty((len(means), len(X)))
    for k in range(len(means)):
        z = (X - means[k]) @ np.linalg.inv(factors[k].T)
        scores[k] = log_peaks[k] - np.einsum("nd,nd->n", z, z) / 2
    return _checked(_softmax(scores), X)


def full_numpy(X: Array, means: Array, covariances: Array, weights: Array) -> Floats:
    """One stacked product. Its temporaries are K×N×D, where those of the loop were N×D."""
    X, means, factors, log_peaks = _factored(X, means, covariances, weights)
    z = (X - means[:, None]) @ np.linalg.inv(factors.mT)
    scores = log_peaks[:, None] - np.einsum("knd,knd->kn", z, z) / 2
    return _checked(_softmax(scores), X)


def numba_loops(X: Array, means: Array, covariances: Array, weights: Array) -> Floats:
    """The plain loops again, compiled, with threads sharing the points. LAPACK does the factors."""
    X, means, factors, log_peaks = map(read_only, _factored(X, means, covariances, weights))
    return _checked(_responsibilities(X, means, factors, log_peaks), X)


@numba.njit(parallel=True, cache=CACHE)
def _responsibilities(X: Floats, means: Floats, factors: Floats, log_peaks: Floats) -> Floats:
    (N, D), K = X.shape, len(means)
    result = np.empty((N, K))
    for n in numba.prange(N):
        z, highest, total = np.empty(D), -np.inf, 0.0
        for k in range(K):
            score = log_peaks[k]
            for i in range(D):
                rest = X[n, i] - means[k, i]
                for j in range(i):
                    rest -= factors[k, i, j] * z[j]
                z[i] = rest / factors[k, i, i]
                score -= z[i] * z[i] / 2
            result[n, k] = score
            highest = max(highest, score)
        for k in range(K):
            result[n, k] = math.exp(result[n, k] - highest)
            total += result[n, k]
        for k in range(K):
            result[n, k] /= total
    return result


def numba_jit(X: Array, means: Array, covariances: Array, weights: Array) -> Floats:
    """Substitution and softmax in one pass, on vectors of points. LAPACK does the factors."""
    X, means, factors, log_peaks = _factored(X, means, covariances, weights)
    result, has_nan = responsibilities(readable(X), means, factors, log_peaks)
    return _checked(result, X) if has_nan else result


def _factored(
    X: Array, means: Array, covariances: Array, weights: Array
) -> tuple[Floats, Floats, Floats, Floats]:
    """Return (X, means, factors, log_peaks).

    A factor is the lower triangle L with L Lᵀ = covariance (Cholesky). A log peak is the score at
    the mean: the log of weight × density, less a constant that the softmax does not need.
    """
    X, means, covariances, weights = map(floats, (X, means, covariances, weights))
    _check_arguments(X, means, covariances, weights)
    try:
        factors: Array = np.linalg.cholesky(covariances)
    except np.linalg.LinAlgError:
        raise ValueError("every covariance must be positive definite") from None
    with np.errstate(divide="ignore"):  # a weight of 0 scores -inf
        return X, means, factors, np.log(weights) - np.log(factors.diagonal(0, 1, 2)).sum(axis=1)


def _check_arguments(X: Floats, means: Floats, covariances: Floats, weights: Floats) -> None:
    K, D = weights.shape, X.shape[1:]
    if X.ndim != 2 or weights.ndim != 1 or (means.shape, covariances.shape) != (K + D, K + D + D):
        raise ValueError(
            f"X must be N×D, means K×D, covariances K×D×D and weights K, not {X.shape}, "
            f"{means.shape}, {covariances.shape} and {weights.shape}"
        )
    if not (np.isfinite(means).all() and np.isfinite(covariances).all()):
        raise ValueError("means and covariances must be finite")
    if not (0 < weights.sum() < np.inf and weights.min() >= 0):
        raise ValueError("weights must be finite and not negative, and one must be above 0")


def _softmax(scores: Floats) -> Floats:
    """Turn K×N scores into N×K responsibilities. NumPy is quickest along the long last axis."""
    exps = np.exp(scores - scores.max(axis=0))
    return (exps / exps.sum(axis=0)).T


def _checked(result: Floats, X: Floats) -> Floats:
    """Refuse a finite point that got a row of NaN: its squared distances have overflowed."""
    nan_rows = np.isnan(result[:, 0])
    if nan_rows.any() and (too_far := nan_rows & np.isfinite(X).all(axis=1)).any():
        raise ValueError(
            f"point {too_far.argmax()} is too far from the means: "
            f"over 1e154 standard deviations cannot be squared"
        )
    return result
