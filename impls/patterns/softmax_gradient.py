"""Fusing passes: the mean cross-entropy of a batch of logits, and its gradient.

Use it when a chain of array operations each reads and writes the whole array: a compiled loop
does them all while one row is in cache. The trap is `exp(logits)`, which overflows past 709:
subtract each row's maximum first. For a confident row, log(p) and p - 1 then round to 0, so both
are taken from the sum over the other classes.

logits N×C, labels N in range(C) → (loss, N×C gradient of it). A logit of -inf rules a class out.
NaN or +inf makes its row and the loss NaN. The input has C=32.
"""

import math

import numba
import numpy as np

from impls._arrays import Array, Floats, floats, frozen
from impls._compiled.cache import CACHE
from impls.patterns._inputs import check_labels, integer_labels
from impls.patterns._tuned.cross_entropy import loss_and_gradient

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
    """For each row: the maximum, the exponentials, their sum, the shares."""
    logits, labels = _prepared(logits, labels)
    N, C = logits.shape
    check_labels(labels, C)
    loss, gradient = 0.0, np.empty((N, C))
    for n, label in enumerate(labels):
        highest = max(logits[n])
        odds = [math.exp(logits[n, c] - highest) for c in range(C)]
        own, others = odds[label], sum(odds[c] for c in range(C) if c != label)
        loss += highest - logits[n, label] + math.log1p(own - 1 + others)
        for c in range(C):
            gradient[n, c] = (-others if c == label else odds[c]) / (own + others) / N
    return loss / N, gradient


def partial_numpy(logits: Array, labels: Array) -> tuple[float, Floats]:
    """The loops over classes become vector expressions on one row."""
    logits, labels = _prepared(logits, labels)
    N, C = logits.shape
    check_labels(labels, C)
    loss, gradient = 0.0, np.empty((N, C))
    for n, label in enumerate(labels):
        shifted = logits[n] - logits[n].max()
        odds = np.exp(shifted)
        own, odds[label] = odds[label], 0
        others = odds.sum()
        loss += math.log1p(own - 1 + others) - shifted[label]
        odds[label] = -others
        gradient[n] = odds / (N * (own + others))
    return loss / N, gradient


def full_numpy(logits: Array, labels: Array) -> tuple[float, Floats]:
    """Five passes over N×C: maximum, shift, exp, sum and scale. They share one array."""
    logits, labels = _prepared(logits, labels)
    N, C = logits.shape
    check_labels(labels, C)
    true = np.arange(N), labels
    odds = logits - logits.max(axis=1, keepdims=True)
    behind = -odds[true]
    np.exp(odds, out=odds)
    own, odds[true] = odds[true], 0
    others = odds.sum(axis=1)
    odds[true] = -others
    odds /= N * (own + others)[:, None]
    return np.mean(behind + np.log1p(own - 1 + others)), odds


def numba_loops(logits: Array, labels: Array) -> tuple[float, Floats]:
    """The plain loops again, compiled, with threads sharing the rows. `exp` takes one number."""
    logits, labels = _prepared(logits, labels)
    check_labels(labels, logits.shape[1])  # compiled code does not check an index
    return _loss_and_gradient(frozen(logits), frozen(labels))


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
            if c != label:
                others += gradient[n, c]
        own = gradient[n, label]
        loss += highest - logits[n, label] + math.log1p(own - 1 + others)
        gradient[n, label] = -others
        scale = 1 / (N * (own + others))
        for c in range(C):
            gradient[n, c] *= scale
    return loss / N, gradient


def numba_jit(logits: Array, labels: Array) -> tuple[float, Floats]:
    """All five passes on a few rows in cache, with a vector exp: one read and one write of N×C."""
    logits, labels = _prepared(logits, labels)
    return loss_and_gradient(logits, labels)


def _prepared(logits: Array, labels: Array) -> tuple[Floats, Array]:
    logits = floats(logits)
    if logits.ndim != 2 or not logits.size:
        raise ValueError(f"logits must be N×C with N, C ≥ 1, not {logits.shape}")
    return logits, integer_labels(labels, len(logits))
