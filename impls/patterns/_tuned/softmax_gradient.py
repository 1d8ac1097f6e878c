"""The tuned `softmax_gradient`: all five passes on a few rows while they are in the cache.

The logits are then read once and the gradient written once. Two more things save time: `exp` works
on whole vectors, and one logarithm serves many rows, because a sum of logs is the log of a product.

Short rows are taken STRIP at a time and transposed, so that each lane is a row. A long row fills
the vectors by itself.
"""

import math

import numpy as np

from impls._arrays import Array, Floats
from impls._compiled.jit import parts_for, span, threaded
from impls._compiled.matrix import transpose
from impls._compiled.pointers import Doubles, Integers
from impls._compiled.scratch import new_scratch, padded, scratch_of
from impls._compiled.softmax import add_up, exponentiate, scale
from impls._compiled.vectors import STRIP, load, splat, store
from impls.patterns._labels import check_labels

_LONG_ROW = 128  # classes. The totals of STRIP shorter rows have a product that cannot overflow.
_WORK_PER_PART = 8000


def loss_and_gradient(logits: Floats, labels: Array) -> tuple[float, Floats]:
    N, C = logits.shape
    parts = min(N, parts_for(N * (C + 8), _WORK_PER_PART))
    tile_size = padded(C, STRIP) if C >= _LONG_ROW else C * STRIP
    gradient, scratch = np.empty((N, C)), new_scratch(parts, 3 * STRIP + tile_size)
    loss = _fill_gradient(parts, logits.ravel(), labels.ravel(), N, C, scratch, gradient)
    if not loss >= 0:  # NaN, from a label out of range or from a logit
        check_labels(labels, C)
    return loss, gradient


@threaded
def _fill_gradient(
    part: int,
    parts: int,
    logits: Doubles,
    labels: Integers,
    N: int,
    C: int,
    scratch: Doubles,
    gradient: Doubles,
) -> float:
    """Write one part's rows. Return their share of the loss, or NaN for a label out of range."""
    highest, one_row = scratch_of(scratch, part), C >= _LONG_ROW
    owns, others, exps = highest + STRIP, highest + 2 * STRIP, highest + 3 * STRIP
    tile_rows = 1 if one_row else STRIP
    start, stop = span(N, part, parts)
    loss, weight, count = 0.0, 1 / N, tile_rows * C
    for first in range(start, stop, tile_rows):
        rows, tile, out = min(tile_rows, stop - first), logits + first * C, gradient + first * C
        if not one_row:
            transpose(tile, C, rows, C, exps, STRIP)
        scores = tile if one_row else exps
        store(highest, 0, exponentiate(scores, count, one_row, exps, tile + count, out))
        # Take each row's own class out, and add up the others.
        below_highest = 0.0
        for row in range(rows):
            label = labels[first + row]
            if not 0 <= label < C:
                return np.nan
            below_highest += (highest[row] - tile[row * C + label]) * weight
            owns[row], exps[label * tile_rows + row] = exps[label * tile_rows + row], 0.0
        store(others, 0, add_up(exps, count, one_row))
        product_less_1 = 0.0  # of the rows' totals; the 1 is left out to keep a small loss exact
        for row in range(rows):
            exps[labels[first + row] * tile_rows + row] = -others[row]
            total_less_1 = owns[row] - 1 + others[row]
            product_less_1 = product_less_1 * (1 + total_less_1) + total_less_1
        loss += below_highest + math.log1p(product_less_1) * weight
        own = splat(owns[0], STRIP) if one_row else load(owns, 0, STRIP)
        scale(exps, count, 1.0 / (N * (own + load(others, 0, STRIP))), out if one_row else exps)
        if not one_row:
            transpose(exps, STRIP, C, rows, out, C)
    return loss
