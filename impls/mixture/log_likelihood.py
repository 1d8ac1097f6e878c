"""The log-likelihood of a Bernoulli mixture: Σ_n log Σ_k exp score[n,k], with the E-step's scores.

Each row's highest score is taken out first, or every exp would underflow to 0. The input is
binarised MNIST digits as float64, with D=784 and K=10; past 5,000 rows the digits repeat.
"""

import math

import numba
import numpy as np

from impls._arrays import Array, Floats, floats, read_only
from impls._compiled.cache import CACHE
from impls._compiled.matrix import readable
from impls.mixture._digits import PIXELS, article_problem
from impls.mixture._model import all_scores, check_shapes, exponentiate, linear_form, prepared
from impls.mixture._tuned.em_pass import EmPass

__all__ = ["python_loops", "partial_numpy", "full_numpy", "numba_loops", "numba_jit"]

HAND_TUNED = ("numba_jit",)
REPLACES = "A sum of products"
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
    """The two inner loops become a K×D matrix times each row. Also, the logs are taken once."""
    X, means, log_weights = prepared(X, means, weights)
    log_on, log_off = np.log(means), np.log(1 - means)
    total = 0.0
    for row in X:
        scores = log_weights + log_on @ row + log_off @ (1 - row)
        highest = scores.max()
        total += highest + np.log(np.exp(scores - highest).sum())
    return float(total)


def full_numpy(X: Array, means: Array, weights: Array) -> float:
    """The loop over rows goes. Also, the two products become one, with the log-odds."""
    _, _, total = exponentiate(all_scores(X, means, weights))
    return float(total)


def numba_loops(X: Array, means: Array, weights: Array) -> float:
    """The three loops again, compiled, on the log-odds of `full_numpy`.

    Threads share the rows, and the sums may be reordered, which lets them use vectors.
    """
    X, log_odds, base_scores = linear_form(X, means, weights)
    return _total(read_only(X), read_only(log_odds), base_scores)


@numba.njit(parallel=True, fastmath={"reassoc", "contract"}, cache=CACHE)
def _total(X: Floats, log_odds: Floats, base_scores: Floats) -> float:
    N, D = X.shape
    K = len(log_odds)
    total = 0.0
    for n in numba.prange(N):
        scores, highest = np.empty(K), -np.inf
        for k in range(K):
            score = base_scores[k]
            for d in range(D):
                score += X[n, d] * log_odds[k, d]
            scores[k] = score
            highest = max(highest, score)
        row_sum = 0.0
        for k in range(K):
            row_sum += math.exp(scores[k] - highest)
        total += highest + math.log(row_sum)
    return total


def numba_jit(X: Array, means: Array, weights: Array) -> float:
    """The compiled E-step, which finds the log-likelihood on its way, with no N×K result kept."""
    X, means, weights = readable(X), floats(means), floats(weights)
    check_shapes(X, means, weights)
    return EmPass(X, len(means)).expect(means, weights)
