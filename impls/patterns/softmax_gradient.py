"""Fusing passes: the mean cross-entropy of a batch of logits, and its gradient.

Use it when a chain of array operations each reads and writes the whole array: a compiled loop
does them all while one row is in cache. The trap is `exp(logits)`, which overflows past 709:
subtract each row's maximum first. For a confident row, log(p) and p - 1 then round to 0, so both
are taken from the sum over the other classes.

logits N×C, labels N in range(C) → (loss, N×C gradient of it). A logit of -inf rules a class out.
NaN, +inf or a row with every class ruled out makes that row and the loss NaN. The input has C=32.
"""

import math

import numba
import numpy as np

from impls._arrays import Array, Floats, floats, read_only
from impls._compiled.cache import CACHE
from impls.patterns._labels import check_labels, integer_labels
from impls.patterns._tuned.softmax_gradient import loss_and_gradient

__all__ = ["python_loops", "partial_numpy", "full_numpy", "numba_loops", "numba_jit"]

HAND_TUNED = ("numba_jit",)
REPLACES = "A statistic of each row, column, group or window"
CLASSES = 32
SIZES = (10, 100, 1000, 10_000, 100_000)
SIZE_LABEL = "rows (N)"
MAX_SIZE = {"python_loops": 1000, "partial_numpy": 10_000}
WORK = {"bytes": lambda n: 8 * n * (2 * CLASSES + 1)}


def setup(n: int, rng: np.random.Generator) -> tuple[Floats, Array]:
    return rng.uniform(-5, 5, size=(n, CLASSES)), rng.integers(CLASSES, size=n)


def python_loops(logits: Array, labels: Array) -> tuple[float, Floats]:
    """For each row: the maximum, the exponentials, their sum, and each one's share of that.

    The true class has p = own / (own + others). Its loss is -log p, and its gradient p - 1.
    """
    logits, labels = _prepared(logits, labels)
    N, C = logits.shape
    check_labels(labels, C)
    loss, gradient = 0.0, np.empty((N, C))
    for n, label in enumerate(labels):
        highest = max(logits[n])
        exps = [math.exp(logits[n, c] - highest) for c in range(C)]
        own, others = exps[label], sum(exps[c] for c in range(C) if c != label)
        loss += (highest - logits[n, label] + math.log1p(own - 1 + others)) / N
        for c in range(C):
            gradient[n, c] = (-others if c == label else exps[c]) / (own + others) / N
    return loss, gradient


def partial_numpy(logits: Array, labels: Array) -> tuple[float, Floats]:
    """The loops over classes become vector expressions on one row."""
    logits, labels = _prepared(logits, labels)
    N, C = logits.shape
    check_labels(labels, C)
    loss, gradient = 0.0, np.empty((N, C))
    for n, label in enumerate(labels):
        shifted = logits[n] - logits[n].max()
        exps = np.exp(shifted)
        own, exps[label] = exps[label], 0
        others = exps.sum()
        loss += (math.log1p(own - 1 + others) - shifted[label]) / N
        exps[label] = -others
        gradient[n] = exps / (N * (own + others))
    return loss, gradient


def full_numpy(logits: Array, labels: Array) -> tuple[float, Floats]:
    """Five passes over N×C: maximum, shift, exp, sum and scale. They share one array."""
    logits, labels = _prepared(logits, labels)
    N, C = logits.shape
    check_labels(labels, C)
    own_class = np.arange(N), labels
    exps = logits - logits.max(axis=1, keepdims=True)
    below_highest = -exps[own_class]
    np.exp(exps, out=exps)
    own, exps[own_class] = exps[own_class], 0
    others = exps.sum(axis=1)
    exps[own_class] = -others
    exps /= N * (own + others)[:, None]
    return np.sum((below_highest + np.log1p(own - 1 + others)) / N), exps


def numba_loops(logits: Array, labels: Array) -> tuple[float, Floats]:
    """The plain loops again, compiled, with threads sharing the rows. `exp` takes one number."""
    logits, labels = _prepared(logits, labels)
    check_labels(labels, logits.shape[1])  # compiled code does not check an index
    return _loss_and_gradient(read_only(logits), read_only(labels))


@numba.njit(parallel=True, cache=CACHE)
def _loss_and_gradient(logits: Floats, labels: Array) -> tuple[float, Floats]:
    N, C = logits.shape
    loss, gradient = 0.0, np.empty((N, C))
    for n in numba.prange(N):
        label, highest, others = labels[n], -np.inf, 0.0
        for c in range(C):
            highest = max(highest, logits[n, c])
        for c in range(C):
            gradient[n, c] = math.exp(logits[n, c] - highest)
            # With an `if` statement here, Numba fails to compile this from Python 3.12 on.
            others += gradient[n, c] if c != label else 0.0
        own = gradient[n, label]
        loss += (highest - logits[n, label] + math.log1p(own - 1 + others)) / N
        gradient[n, label] = -others
        scale = 1 / (N * (own + others))
        for c in range(C):
            gradient[n, c] *= scale
    return loss, gradient


def numba_jit(logits: Array, labels: Array) -> tuple[float, Floats]:
    """All five passes on a few rows in the cache, with an `exp` for many numbers at once."""
    logits, labels = _prepared(logits, labels)
    return loss_and_gradient(logits, labels)


def _prepared(logits: Array, labels: Array) -> tuple[Floats, Array]:
    logits = floats(logits)
    if logits.ndim != 2 or not logits.size:
        raise ValueError(f"logits must be N×C with N, C ≥ 1, not {logits.shape}")
    return logits, integer_labels(labels, len(logits))
