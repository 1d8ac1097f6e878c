"""The compiled part of `softmax_gradient`. Rows go through in blocks that fit the cache."""

import math

import numpy as np

from impls._arrays import Array, Floats
from impls._compiled.jit import parts_for, span, threaded
from impls._compiled.matrix import transpose
from impls._compiled.pointers import Doubles, Integers
from impls._compiled.scratch import padded, room_of, scratch
from impls._compiled.softmax import add_up, exponentiate, scale
from impls._compiled.vectors import STRIP, load, splat, store
from impls.patterns._inputs import check_labels

_LONG_ROW = 128  # classes. A strip of shorter rows has totals whose product cannot overflow.


def loss_and_gradient(logits: Floats, labels: Array) -> tuple[float, Floats]:
    N, C = logits.shape
    parts, size = min(N, parts_for(N * (C + 8), 8000)), C if C >= _LONG_ROW else C * STRIP
    gradient, space = np.empty((N, C)), scratch(parts, 3 * STRIP + padded(size, STRIP))
    loss = _fill(parts, logits.ravel(), labels.ravel(), N, C, space, gradient)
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
    space: Doubles,
    gradient: Doubles,
) -> float:
    """Write the gradient of one part's rows, and return the sum of their losses."""
    highest, one_row = room_of(space, part), C >= _LONG_ROW
    owns, others, odds = highest + STRIP, highest + 2 * STRIP, highest + 3 * STRIP
    block = 1 if one_row else STRIP
    start, stop = span(N, part, parts)
    loss, count = 0.0, block * C
    for first in range(start, stop, block):
        rows, given, out = min(block, stop - first), logits + first * C, gradient + first * C
        if not one_row:
            transpose(given, C, rows, C, odds, STRIP)
        scores = given if one_row else odds
        store(highest, 0, exponentiate(scores, count, one_row, odds, given + count, out))
        behind = 0.0  # how far the true classes are below the highest
        for row in range(rows):
            label = labels[first + row]
            if not 0 <= label < C:
                return np.nan
            behind += highest[row] - given[row * C + label]
            owns[row], odds[label * block + row] = odds[label * block + row], 0.0
        store(others, 0, add_up(odds, count, one_row))
        excess = 0.0  # the product of the rows' totals, less 1: one logarithm serves them all
        for row in range(rows):
            odds[labels[first + row] * block + row] = -others[row]
            growth = owns[row] - 1 + others[row]
            excess = excess * (1 + growth) + growth
        loss += behind + math.log1p(excess)
        own = splat(owns[0], STRIP) if one_row else load(owns, 0, STRIP)
        scale(odds, count, 1.0 / (N * (own + load(others, 0, STRIP))), out if one_row else odds)
        if not one_row:
            transpose(odds, STRIP, C, rows, out, C)
    return loss
