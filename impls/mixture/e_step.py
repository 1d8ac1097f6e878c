"""The E-step of a Bernoulli mixture: how far each cluster is responsible for each row.

    score[n,k] = log weights[k] + Σ_d X[n,d] log means[k,d] + (1 - X[n,d]) log(1 - means[k,d])

The result, N×K, is the softmax of each row of scores. The input is binarised MNIST digits as
float64, with D=784 and K=10; past 5,000 rows the digits repeat.
"""

import math

import numba
import numpy as np

from impls._arrays import Array, Floats, floats, read_only
from impls._compiled.cache import CACHE
from impls._compiled.matrix import readable
from impls.mixture._digits import CLUSTERS, PIXELS, article_problem
from impls.mixture._model import check_shapes, linear_form, prepared
from impls.mixture._tuned.em_pass import EmPass

__all__ = [
    "python_loops",
    "partial_numpy",
    "rowwise_numpy",
    "full_numpy",
    "numba_loops",
    "numba_jit",
]

HAND_TUNED = ("numba_jit",)
REPLACES = "A sum of products"
SIZES = (5, 10, 20, 50, 100, 200, 500, 1000)
SIZE_LABEL = "digits (N)"
MAX_SIZE = {"python_loops": 1000}
WORK = {"bytes": lambda n: 8 * n * (PIXELS + CLUSTERS)}
PUBLISHED = {"python_loops": (1000, 11.688), "full_numpy": (1000, 0.012)}
PUBLISHED_IN = {
    "title": "Vectorisation: How to speed up your Machine Learning algorithm by x78 times faster",
    "year": 2019,
    "url": "https://mc.ai/vectorisation-how-to-speed-up-your-machine-learning-algorithm-by-x78-times-faster/",
}

setup = article_problem


def python_loops(X: Array, means: Array, weights: Array) -> Floats:
    """Three loops, over rows, clusters and pixels, one number at a time."""
    X, means, log_weights = prepared(X, means, weights)
    N, D = X.shape
    K = len(means)
    responsibilities = np.empty((N, K))
    for n in range(N):
        scores = []
        for k in range(K):
            score = log_weights[k]
            for d in range(D):
                score += X[n, d] * math.log(means[k, d])
                score += (1 - X[n, d]) * math.log(1 - means[k, d])
            scores.append(score)
        highest = max(scores)  # without this shift, every exp underflows to 0
        exps = [math.exp(score - highest) for score in scores]
        total = sum(exps)
        for k in range(K):
            responsibilities[n, k] = exps[k] / total
    return responsibilities


def partial_numpy(X: Array, means: Array, weights: Array) -> Floats:
    """The loop over pixels becomes a vector expression, and the softmax one over all rows."""
    X, means, log_weights = prepared(X, means, weights)
    scores = np.empty((len(X), len(means)))
    for n, row in enumerate(X):
        for k, mean in enumerate(means):
            terms = row * np.log(mean) + (1 - row) * np.log(1 - mean)
            scores[n, k] = log_weights[k] + np.sum(terms)
    return _softmax(scores)


def rowwise_numpy(X: Array, means: Array, weights: Array) -> Floats:
    """The loop over clusters goes too: a K×D matrix times each row.

    As in the article, the logarithms are still taken anew for every row.
    """
    X, means, log_weights = prepared(X, means, weights)
    scores = np.empty((len(X), len(means)))
    for n, row in enumerate(X):
        scores[n] = log_weights + np.log(means) @ row + np.log(1 - means) @ (1 - row)
    return _softmax(scores)


def full_numpy(X: Array, means: Array, weights: Array) -> Floats:
    """The loop over rows goes, and two other things change with it.

    The logarithms are taken once, not once for each row. And two products become one, because
    x log p + (1 - x) log(1 - p) is x log(p / (1 - p)) + log(1 - p). That first log is the log-odds.
    """
    X, means, log_weights = prepared(X, means, weights)
    log_off = np.log(1 - means)
    log_odds = np.log(means) - log_off
    base_scores = log_weights + log_off.sum(axis=1)  # the scores of a row of zeros
    return _softmax(X @ log_odds.T + base_scores)


def numba_loops(X: Array, means: Array, weights: Array) -> Floats:
    """The three loops again, compiled, on the log-odds of `full_numpy`.

    `prange` shares the rows among threads. `fastmath` lets the compiler reorder the sum over
    pixels, so that it can add several at once.
    """
    X, log_odds, base_scores = linear_form(X, means, weights)
    return _responsibilities(read_only(X), read_only(log_odds), base_scores)


@numba.njit(parallel=True, fastmath={"reassoc", "contract"}, cache=CACHE)
def _responsibilities(X: Floats, log_odds: Floats, base_scores: Floats) -> Floats:
    N, D = X.shape
    K = len(log_odds)
    result = np.empty((N, K))
    for n in numba.prange(N):
        highest = -np.inf
        for k in range(K):
            score = base_scores[k]
            for d in range(D):
                score += X[n, d] * log_odds[k, d]
            result[n, k] = score
            highest = max(highest, score)
        total = 0.0
        for k in range(K):
            result[n, k] = math.exp(result[n, k] - highest)
            total += result[n, k]
        for k in range(K):
            result[n, k] /= total
    return result


def numba_jit(X: Array, means: Array, weights: Array) -> Floats:
    """Compiled and threaded, and no multiplications: X is 0 or 1, so it only chooses what to add.

    The rows are packed into bits. Four bits at a time look up the sum of their log-odds in a table,
    for several clusters at once. exp and log work on several numbers at once too.
    """
    X, means, weights = readable(X), floats(means), floats(weights)
    check_shapes(X, means, weights)
    responsibilities = np.empty((len(X), len(means)))
    EmPass(X, len(means)).expect(means, weights, out=responsibilities)
    return responsibilities


def _softmax(scores: Floats) -> Floats:
    exps = np.exp(scores - scores.max(axis=1, keepdims=True))
    return exps / exps.sum(axis=1, keepdims=True)
