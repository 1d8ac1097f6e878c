"""EM for a Bernoulli mixture: the E-step and then the M-step, `iterations` times.

The result is (means, weights, log_likelihoods). Entry i of the last is the log-likelihood of the
parameters that iteration i started from. The input is binarised MNIST digits at 14×14 pixels as
float64, with K=3 and 3 iterations, so that the loops finish; past 5,000 rows the digits repeat.
"""

import math
from collections.abc import Callable

import numba
import numpy as np

from impls._arrays import Array, Floats, floats, read_only, whole_number
from impls._compiled.cache import CACHE
from impls._compiled.matrix import readable
from impls.mixture import m_step
from impls.mixture._digits import digits
from impls.mixture._model import (
    all_scores,
    check_shapes,
    exponentiate,
    linear_form,
    parameters,
    prepared,
)
from impls.mixture._tuned.em_pass import EmPass

__all__ = ["python_loops", "partial_numpy", "full_numpy", "numba_loops", "numba_jit"]

HAND_TUNED = ("numba_jit",)
REPLACES = "Steps that each need the last"
SIZES = (10, 30, 100, 1000, 10_000, 30_000)
SIZE_LABEL = "digits (N)"
MAX_SIZE = {"python_loops": 30, "partial_numpy": 100}
WORK = {"bytes": lambda n: 8 * n * 14 * 14}

Fit = tuple[Floats, Floats, Floats]
Step = tuple[float | Floats, Floats, Floats]  # (log-likelihood, new means, new weights)


def setup(n: int, rng: np.random.Generator) -> tuple[Floats, Floats, Floats, int]:
    X = digits(n).reshape(n, 28, 28)[:, ::2, ::2].reshape(n, -1)
    means = rng.uniform(0.45, 0.55, size=(3, X.shape[1]))
    return floats(X), means, np.full(3, 1 / 3), 3


def python_loops(X: Array, means: Array, weights: Array, iterations: int) -> Fit:
    """Each iteration scores the rows in three loops, and calls the loops of the M-step."""
    X = floats(X)

    def step(means: Floats, weights: Floats) -> Step:
        _, means, log_weights = prepared(X, means, weights)
        total, responsibilities = 0.0, np.empty((len(X), len(means)))
        for n, row in enumerate(X):
            scores = list(log_weights)
            for k, mean in enumerate(means):
                for x, p in zip(row, mean, strict=True):
                    scores[k] += x * math.log(p) + (1 - x) * math.log(1 - p)
            highest = max(scores)
            exps = [math.exp(score - highest) for score in scores]
            row_sum = sum(exps)
            total += highest + math.log(row_sum)
            responsibilities[n] = [value / row_sum for value in exps]
        return total, *m_step.python_loops(X, responsibilities)

    return _iterate(step, *_start(X, means, weights, iterations))


def partial_numpy(X: Array, means: Array, weights: Array, iterations: int) -> Fit:
    """Vector expressions inside the loops over rows. Also, each iteration takes its logs once."""
    X = floats(X)

    def step(means: Floats, weights: Floats) -> Step:
        _, means, log_weights = prepared(X, means, weights)
        log_on, log_off = np.log(means), np.log(1 - means)
        scores = np.empty((len(X), len(means)))
        for n, row in enumerate(X):
            scores[n] = log_weights + log_on @ row + log_off @ (1 - row)
        exps, row_sums, total = exponentiate(scores)
        return total, *m_step.partial_numpy(X, exps / row_sums)

    return _iterate(step, *_start(X, means, weights, iterations))


def full_numpy(X: Array, means: Array, weights: Array, iterations: int) -> Fit:
    """The loops over rows go. Also, the two products of the scores become one, by log-odds."""
    X = floats(X)

    def step(means: Floats, weights: Floats) -> Step:
        exps, row_sums, total = exponentiate(all_scores(X, means, weights))
        return total, *m_step.full_numpy(X, exps / row_sums)

    return _iterate(step, *_start(X, means, weights, iterations))


def numba_loops(X: Array, means: Array, weights: Array, iterations: int) -> Fit:
    """The loops again, compiled, on the log-odds of `full_numpy` and with reordered sums.

    Also, each row joins the M-step's sums as soon as it is scored, so X is read once an iteration.
    There is no `prange`: two threads could add to one sum at once.
    """
    X = read_only(floats(X))

    def step(means: Floats, weights: Floats) -> Step:
        _, log_odds, base_scores = linear_form(X, means, weights)
        total, sums, counts = _expect_and_add(X, read_only(log_odds), base_scores)
        return total, *parameters(sums, counts, len(X))

    return _iterate(step, *_start(X, means, weights, iterations))


@numba.njit(fastmath={"reassoc", "contract"}, error_model="numpy", cache=CACHE)
def _expect_and_add(
    X: Floats, log_odds: Floats, base_scores: Floats
) -> tuple[float, Floats, Floats]:
    K, D = log_odds.shape
    total, exps, sums, counts = 0.0, np.empty(K), np.zeros((K, D)), np.zeros(K)
    for n in range(len(X)):
        highest, row_sum = -np.inf, 0.0
        for k in range(K):
            score = base_scores[k]
            for d in range(D):
                score += X[n, d] * log_odds[k, d]
            exps[k] = score
            highest = max(highest, score)
        for k in range(K):
            exps[k] = math.exp(exps[k] - highest)
            row_sum += exps[k]
        total += highest + math.log(row_sum)
        for k in range(K):
            share = exps[k] / row_sum
            counts[k] += share
            for d in range(D):
                sums[k, d] += share * X[n, d]
    return total, sums, counts


def numba_jit(X: Array, means: Array, weights: Array, iterations: int) -> Fit:
    """X is packed into bits once, and the compiled E and M steps are fused.

    The responsibilities of a few rows go into the M-step's sums while they are still in the cache,
    so the N×K matrix never exists.
    """
    X = readable(X)
    means, weights, log_likelihoods = _start(X, means, weights, iterations)
    em_pass = EmPass(X, len(means), keep_bits=True)
    return _iterate(em_pass.expect_and_maximize, means, weights, log_likelihoods)


def _start(X: Array, means: Array, weights: Array, iterations: int) -> Fit:
    """Return copies of the parameters, and an array for the log-likelihoods."""
    means, weights = floats(means).copy(), floats(weights).copy()
    check_shapes(X, means, weights)
    return means, weights, np.empty(whole_number(iterations, "iterations", 0))


def _iterate(
    step: Callable[[Floats, Floats], Step], means: Floats, weights: Floats, log_likelihoods: Floats
) -> Fit:
    for i in range(len(log_likelihoods)):
        log_likelihoods[i], means, weights = step(means, weights)
    return means, weights, log_likelihoods
