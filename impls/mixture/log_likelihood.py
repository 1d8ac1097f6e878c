"""The log-likelihood of a Bernoulli mixture: Σ_n log Σ_k exp score[n,k], with the E-step's scores.

Each row's highest score is taken out first, or every exp would underflow to 0. The input is
binarised MNIST digits as float64, with D=784 and K=10; past 5,000 rows the digits repeat.
"""

import math

import numpy as np

from impls._arrays import Array, floats
from impls.mixture._bits import packable
from impls.mixture._digits import PIXELS, article_problem
from impls.mixture._model import check_shapes, log_joint, prepared, shifted_odds
from impls.mixture._sweep import Sweep

__all__ = ["python_loops", "partial_numpy", "full_numpy", "numba_jit"]

SIZES = (3, 10, 30, 100, 1000, 10_000)
SIZE_LABEL = "digits (N)"
MAX_SIZE = {"python_loops": 10, "partial_numpy": 1000}
WORK = {"bytes": lambda n: 8 * n * PIXELS}

setup = article_problem


def python_loops(X: Array, means: Array, weights: Array) -> float:
    """Three loops, over rows, clusters and pixels, one number at a time."""
    X, means, log_weights = prepared(X, means, weights)
    total = 0.0
    for row in X:
        scores = list(log_weights)
        for k, mean in enumerate(means):
            for x, p in zip(row, mean, strict=True):
                scores[k] += x * math.log(p) + (1 - x) * math.log(1 - p)
        highest = max(scores)
        total += highest + math.log(sum(math.exp(score - highest) for score in scores))
    return float(total)


def partial_numpy(X: Array, means: Array, weights: Array) -> float:
    """Only the loop over rows is left: a K×D matrix times each row."""
    X, means, log_weights = prepared(X, means, weights)
    log_on, log_off = np.log(means), np.log(1 - means)
    total = 0.0
    for row in X:
        scores = log_weights + log_on @ row + log_off @ (1 - row)
        highest = scores.max()
        total += highest + np.log(np.exp(scores - highest).sum())
    return float(total)


def full_numpy(X: Array, means: Array, weights: Array) -> float:
    """No loop: the scores are one matrix product with the log-odds."""
    _, _, total = shifted_odds(log_joint(X, means, weights))
    return float(total)


def numba_jit(X: Array, means: Array, weights: Array) -> float:
    """The compiled E-step, which finds the log-likelihood on its way, with no N×K result kept."""
    X, means, weights = packable(X), floats(means), floats(weights)
    check_shapes(X, means, weights)
    return Sweep(X, len(means)).expect(means, weights)
