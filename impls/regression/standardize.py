"""Standardize each column of X: (Z, mean, std), with Z = (X - mean) / std and the population std.

A constant column gives zeros and std 1. Every rung measures from the first row, which makes such a
column exactly zero even where its mean would round (0.1), and keeps the digits under a large
offset. NaN, infinity, and values too large or too small to square are refused. The input has 8
columns.
"""

import math

import numba
import numpy as np

from impls._arrays import Array, Floats, read_only
from impls._compiled.cache import CACHE
from impls.regression._model import checked_x, checked_x_as_stored
from impls.regression._problem import FEATURES
from impls.regression._tuned.standardize import standardized

__all__ = ["python_loops", "partial_numpy", "full_numpy", "numba_loops", "numba_jit"]

HAND_TUNED = ("numba_jit",)
REPLACES = "A statistic of each row, column, group or window"
SIZES = (10, 100, 1000, 10_000, 100_000, 500_000)
SIZE_LABEL = "rows (m)"
MAX_SIZE = {"python_loops": 10_000}
WORK = {"bytes": lambda m: 16 * m * FEATURES}

_SMALLEST_STD = 1e-150  # below this, the variance has lost digits


def setup(n: int, rng: np.random.Generator) -> tuple[Floats]:
    return (rng.uniform(0, 100, size=(n, FEATURES)),)


def python_loops(X: Array) -> tuple[Floats, Floats, Floats]:
    """For each column, three loops over the rows: mean, variance, result."""
    X = checked_x(X)
    m, n = X.shape
    Z, mean, std = np.empty((m, n)), np.empty(n), np.empty(n)
    for j in range(n):
        first = X[0, j]
        shift = sum(X[i, j] - first for i in range(m)) / m
        variance = sum((X[i, j] - first - shift) ** 2 for i in range(m)) / m
        mean[j], std[j] = first + shift, math.sqrt(variance)
        for i in range(m):
            Z[i, j] = (X[i, j] - first - shift) / (std[j] or 1.0)
    return _checked(X, Z, mean, std)


def partial_numpy(X: Array) -> tuple[Floats, Floats, Floats]:
    """The loops over rows become vector expressions on one column."""
    X = checked_x(X)
    Z, mean, std = np.empty_like(X), np.empty_like(X[0]), np.empty_like(X[0])
    for j, column in enumerate(X.T):
        moved = column - column[0]
        shift = moved.mean()
        mean[j], std[j] = column[0] + shift, moved.std()
        Z[:, j] = (moved - shift) / (std[j] or 1.0)
    return _checked(X, Z, mean, std)


def full_numpy(X: Array) -> tuple[Floats, Floats, Floats]:
    """No loop: reductions along the rows, broadcast back over them in place."""
    X = checked_x(X)
    Z = X - X[0]
    shift = Z.mean(axis=0)
    Z -= shift
    std = np.sqrt(np.einsum("ij,ij->j", Z, Z) / len(Z))
    Z /= np.where(std == 0, 1, std)
    return _checked(X, Z, X[0] + shift, std)


def numba_loops(X: Array) -> tuple[Floats, Floats, Floats]:
    """The plain loops again, compiled, and swapped so that X is read in the order it is stored."""
    X = checked_x(X)
    return _checked(X, *_standardized(read_only(X)))


@numba.njit(cache=CACHE)
def _standardized(X: Floats) -> tuple[Floats, Floats, Floats]:
    m, n = X.shape
    Z, first, shift, std = np.empty((m, n)), X[0], np.zeros(n), np.zeros(n)
    for i in range(m):
        for j in range(n):
            shift[j] += X[i, j] - first[j]
    shift /= m
    for i in range(m):
        for j in range(n):
            std[j] += (X[i, j] - first[j] - shift[j]) ** 2
    scale = np.empty(n)
    for j in range(n):
        std[j] = math.sqrt(std[j] / m)
        scale[j] = 1 / std[j] if std[j] else 1.0
    for i in range(m):
        for j in range(n):
            Z[i, j] = (X[i, j] - first[j] - shift[j]) * scale[j]
    return Z, first + shift, std


def numba_jit(X: Array) -> tuple[Floats, Floats, Floats]:
    """Two passes on all threads: one for mean and variance (Welford's update), one for Z."""
    X = checked_x_as_stored(X)
    return _checked(X, *standardized(X))


def _checked(X: Array, Z: Floats, mean: Floats, std: Floats) -> tuple[Floats, Floats, Floats]:
    """Refuse a column whose squares overflowed or vanished, and give a constant one std 1."""
    if not math.isfinite(std.max()):
        column = np.isfinite(std).argmin()
        raise ValueError(f"column {column} of X holds NaN, infinity or values too large to square")
    if std.min() < _SMALLEST_STD:
        # Values far above 1e-100 cannot differ by so little: only the others need a look.
        small = np.flatnonzero((std < _SMALLEST_STD) & (abs(mean) < 1e-100))
        varying = small[(X[:, small] != X[0, small]).any(axis=0)]
        if len(varying):
            raise ValueError(f"column {varying[0]} of X holds values too small to square")
        std[std == 0] = 1
    return Z, mean, std
