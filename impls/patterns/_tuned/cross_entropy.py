"""The compiled part of `softmax_gradient`. Rows go through in blocks that fit the cache."""

import math

import numpy as np

from impls._arrays import Array, Floats
from impls._compiled.jit import parts_for, span, threaded
from impls._compiled.pointers import Doubles, Integers
from impls._compiled.scratch import padded, room_of, scratch
from impls._compiled.softmax import exponentiate, normalize
from impls._compiled.vectors import STRIP
from impls.patterns._inputs import check_labels

_BLOCK = 512  # numbers; the product of its rows' totals is then at most 3¹⁷⁰


def loss_and_gradient(logits: Floats, labels: Array) -> tuple[float, Floats]:
    N, C = logits.shape
    parts, rows = min(N, parts_for(N * (C + 8), 8000)), max(1, min(N, _BLOCK // C))
    gradient, space = np.empty((N, C)), scratch(parts, rows * (C + 3) + 2 * STRIP)
    loss = _fill(parts, logits.ravel(), labels.ravel(), N, C, rows, space, gradient)
    if not loss >= 0:  # NaN is how a stray label is reported, but a logit can cause it too
        check_labels(labels, C)
    return loss / N, gradient


@threaded
def _fill(
    part: int,
    parts: int,
    logits: Doubles,
    labels: Integers,
    N: int,
    C: int,
    block: int,
    space: Doubles,
    gradient: Doubles,
) -> float:
    """Write the gradient of one part's rows, and return the sum of their losses."""
    odds = room_of(space, part)
    highest = odds + padded(block * C, STRIP) + STRIP
    owns, others = highest + block, highest + 2 * block
    start, stop = span(N, part, parts)
    loss = 0.0
    for first in range(start, stop, block):
        rows, scores, out = min(block, stop - first), logits + first * C, gradient + first * C
        exponentiate(scores, C, rows, C, odds, highest, out)
        for row in range(rows):
            if not 0 <= labels[first + row] < C:
                return np.nan
            true = row * C + labels[first + row]
            loss += highest[row] - scores[true]
            owns[row] = others[row] = odds[true]  # set aside, so that the sum leaves it out
            odds[true] = 0.0
        normalize(odds, rows, C, others, 1 / N, out, C)
        excess = 0.0  # the product of the rows' totals, less 1: one logarithm serves them all
        for row in range(rows):
            own, rest = owns[row], others[row]
            out[row * C + labels[first + row]] = -rest / (N * (own + rest))
            growth = own - 1 + rest
            excess = excess * (1 + growth) + growth
        loss += math.log1p(excess)
    return loss
