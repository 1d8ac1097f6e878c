"""Argmin, then gather and scatter: one step of k-means.

Use it when a loop finds each item's best candidate and then updates that candidate. The trap is
the candidate that nobody picks, whose mean is 0 / 0. The argmin also turns rounding into another
answer, so every rung adds the squared differences in the same order.

X N×D, centres K×D → (new centres, N labels). A tie goes to the lowest index, and an empty cluster
keeps its centre. NaN, infinity, and values whose squares overflow or cannot tell two centres apart
are refused. The input has K=16 and D=8.
"""

import numba
import numpy as np

from impls._arrays import Array, Floats, floats, read_only
from impls._compiled.cache import CACHE
from impls._compiled.matrix import readable
from impls.patterns._extremes import TINY
from impls.patterns._tuned.kmeans_step import assign_and_move

__all__ = ["python_loops", "partial_numpy", "full_numpy", "numba_loops", "numba_jit"]

HAND_TUNED = ("numba_jit",)
REPLACES = "Every item against every other"
CLUSTERS, DIMENSIONS = 16, 8
SIZES = (10, 100, 1000, 10_000, 100_000)
SIZE_LABEL = "points (N)"
MAX_SIZE = {"python_loops": 1000, "partial_numpy": 10_000}
WORK = {"bytes": lambda n: 8 * n * (DIMENSIONS + 1)}

_LARGEST = 1e290


def setup(n: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
    centres = rng.uniform(0, 5, size=(CLUSTERS, DIMENSIONS))
    return centres[rng.integers(CLUSTERS, size=n)] + rng.normal(size=(n, DIMENSIONS)), centres


def python_loops(X: Array, centres: Array) -> tuple[Floats, Array]:
    """Three loops, over points, centres and coordinates."""
    X, centres = _prepared(X, centres)
    (N, D), K = X.shape, len(centres)
    labels, sums, counts = np.empty(N, np.int64), np.zeros((K, D)), np.zeros(K)
    for n in range(N):
        squares = [0.0] * K
        for k in range(K):
            for d in range(D):
                gap = X[n, d] - centres[k, d]
                squares[k] += gap * gap
        _require_finite(min(squares) < np.inf)
        labels[n] = nearest = squares.index(min(squares))
        counts[nearest] += 1
        for d in range(D):
            sums[nearest, d] += X[n, d]
    return _moved(centres, sums, counts), labels


def partial_numpy(X: Array, centres: Array) -> tuple[Floats, Array]:
    """One point against all centres at once."""
    X, centres = _prepared(X, centres)
    labels = np.empty(len(X), np.int64)
    sums, counts = np.zeros(centres.shape), np.zeros(len(centres))
    columns = centres.T.copy()
    for n, x in enumerate(X):
        squares = ((x[:, None] - columns) ** 2).sum(axis=0)
        labels[n] = nearest = squares.argmin()
        _require_finite(squares[nearest] < np.inf)
        counts[nearest] += 1
        sums[nearest] += x
    return _moved(centres, sums, counts), labels


def full_numpy(X: Array, centres: Array) -> tuple[Floats, Array]:
    """Broadcast to D×K×N, `argmin`, then scatter with `bincount`. It takes K times X's memory."""
    X, centres = _prepared(X, centres)
    K, D = centres.shape
    gaps = np.subtract(X.T.copy()[:, None, :], centres.T[:, :, None], order="C")
    squares = np.square(gaps, out=gaps).sum(axis=0)
    _require_finite(np.isfinite(squares.min(axis=0)).all())
    labels = squares.argmin(axis=0)
    cells = labels[:, None] * D + np.arange(D)
    sums = np.bincount(cells.ravel(), X.ravel(), K * D).reshape(K, D)
    return _moved(centres, sums, np.bincount(labels, minlength=K)), labels


def numba_loops(X: Array, centres: Array) -> tuple[Floats, Array]:
    """The plain loops again, compiled. Threads share the search, and one thread adds up."""
    X, centres = _prepared(X, centres)
    labels, squares, sums, counts = _assign(read_only(X), read_only(centres))
    _require_finite(np.isfinite(squares).all())
    return _moved(centres, sums, counts), labels


@numba.njit(parallel=True, cache=CACHE)
def _assign(X: Floats, centres: Floats) -> tuple[Array, Floats, Floats, Floats]:
    (N, D), K = X.shape, len(centres)
    labels, squares = np.empty(N, np.int64), np.empty(N)
    for n in numba.prange(N):
        nearest, least = 0, np.inf
        for k in range(K):
            total = 0.0
            for d in range(D):
                total += (X[n, d] - centres[k, d]) ** 2
            if total < least:
                nearest, least = k, total
        labels[n], squares[n] = nearest, least
    sums, counts = np.zeros((K, D)), np.zeros(K)
    for n in range(N):  # not `prange`: two threads could add to one sum at once
        counts[labels[n]] += 1
        for d in range(D):
            sums[labels[n], d] += X[n, d]
    return labels, squares, sums, counts


def numba_jit(X: Array, centres: Array) -> tuple[Floats, Array]:
    """One pass over X: a few points find their centres and join the sums while in the cache.

    A float32 estimate settles the points whose nearest centre is clear beyond its rounding error.
    The rest are measured as in the other rungs, so the labels are the same.
    """
    X, centres = _prepared(X, centres)
    moved, labels, finite = assign_and_move(readable(X), centres)
    _require_finite(finite)
    return moved, labels


def _prepared(X: Array, centres: Array) -> tuple[Floats, Floats]:
    X, centres = floats(X), floats(centres)
    if X.ndim != 2 or centres.ndim != 2 or X.shape[1] != centres.shape[1] or not centres.size:
        raise ValueError(
            f"X must be N×D and centres K×D with K, D ≥ 1, not {X.shape} and {centres.shape}"
        )
    sizes = np.abs(centres)
    if not sizes.max() < _LARGEST:
        raise ValueError(f"centres must be finite and below {_LARGEST}, or their sums overflow")
    if sizes.min(where=sizes > 0, initial=1) < TINY:
        rounded = np.where(sizes < TINY, 0, centres)
        if len(np.unique(rounded, axis=0)) < len(np.unique(centres, axis=0)):
            raise ValueError(f"two centres differ only in values too small to square: under {TINY}")
    return X, centres


def _require_finite(finite: bool | np.bool) -> None:
    if not finite:
        raise ValueError("X, centres and the squared distances between them must be finite")


def _moved(centres: Floats, sums: Array, counts: Array) -> Floats:
    """Return the mean of each cluster, or its old centre if it is empty."""
    return np.divide(sums, counts[:, None], out=centres.copy(), where=counts[:, None] > 0)
