"""Standardize each column of X: (Z, mean, std), with Z = (X - mean) / std and the population std.

A constant column gives zeros and std 1. Every rung measures from the first row, which makes such a
column exactly zero even where its mean would round (0.1), and keeps the digits under a large
offset. NaN and infinity are refused. The input has 8 columns.
"""

import math

import numpy as np

from impls._arrays import Array, Floats
from impls.regression._model import table
from impls.regression._moments import standardized
from impls.regression._problem import FEATURES
from impls.regression._tiles import as_stored

__all__ = ["python_loops", "partial_numpy", "full_numpy", "numba_jit"]

SIZES = (10, 100, 1000, 10_000, 100_000, 500_000)
SIZE_LABEL = "rows (m)"
MAX_SIZE = {"python_loops": 10_000}
WORK = {"bytes": lambda m: 16 * m * FEATURES}


def setup(n: int, rng: np.random.Generator) -> tuple[Floats]:
    return (rng.uniform(0, 100, size=(n, FEATURES)),)


def python_loops(X: Array) -> tuple[Floats, Floats, Floats]:
    """For each column, three loops over the rows: mean, variance, result."""
    X = table(X)
    m, n = X.shape
    Z, mean, std = np.empty((m, n)), np.empty(n), np.empty(n)
    for j in range(n):
        first = X[0, j]
        shift = sum(X[i, j] - first for i in range(m)) / m
        variance = sum((X[i, j] - first - shift) ** 2 for i in range(m)) / m
        mean[j], std[j] = first + shift, math.sqrt(variance) or 1.0
        for i in range(m):
            Z[i, j] = (X[i, j] - first - shift) / std[j]
    return Z, mean, _checked(std)


def partial_numpy(X: Array) -> tuple[Floats, Floats, Floats]:
    """The loops over rows become vector expressions on one column."""
    X = table(X)
    Z, mean, std = np.empty_like(X), np.empty_like(X[0]), np.empty_like(X[0])
    for j, column in enumerate(X.T):
        moved = column - column[0]
        shift = moved.mean()
        mean[j], std[j] = column[0] + shift, moved.std() or 1.0
        Z[:, j] = (moved - shift) / std[j]
    return Z, mean, _checked(std)


def full_numpy(X: Array) -> tuple[Floats, Floats, Floats]:
    """No loop: reductions along the rows, broadcast back over them in place."""
    X = table(X)
    Z = X - X[0]
    shift = Z.mean(axis=0)
    Z -= shift
    std = _checked(np.sqrt(np.einsum("ij,ij->j", Z, Z) / len(Z)))
    std[std == 0] = 1
    Z /= std
    return Z, X[0] + shift, std


def numba_jit(X: Array) -> tuple[Floats, Floats, Floats]:
    """Two passes on all threads: mean and variance at once (Welford's update, by tiles), then Z."""
    Z, mean, std = standardized(as_stored(X))
    return Z, mean, _checked(std)


def _checked(std: Floats) -> Floats:
    if not math.isfinite(std.max()):
        column = np.isfinite(std).argmin()
        raise ValueError(f"column {column} of X holds NaN, infinity or values too large to square")
    return std
