"""Before and after the pass over X: from the parameters to log-odds, and from sums to parameters.

With few rows, the K × D logarithms take longer than the pass itself, so they use vectors too.
"""

import math

import numpy as np

from impls._arrays import Floats
from impls._compiled.exp_log import log
from impls._compiled.jit import serial
from impls._compiled.matrix import transpose
from impls._compiled.pointers import Doubles
from impls._compiled.scratch import new_scratch, scratch_of, sum_over_parts
from impls._compiled.vectors import (
    LANES,
    keep_first,
    load,
    load_first,
    maximum,
    minimum,
    select,
    splat,
    store,
    sum_lanes,
)
from impls.mixture._model import EMPTY_MEAN, SMALLEST_MEAN

# Σ log(1 - mean) is the log of a product. Sixteen factors above 1e-15 cannot underflow, so each
# lane takes one logarithm for sixteen pixels.
_PIXELS_AT_ONCE = 16 * LANES


def log_odds_of(means: Floats, weights: Floats) -> Floats:
    """Return D + 1 rows of K: what a 1 in each pixel adds to the scores, then the base scores."""
    K, D = means.shape
    log_odds, scratch = np.empty((D + 1) * K), new_scratch(1, K * _PIXELS_AT_ONCE)
    _fill_log_odds(means.ravel(), weights.ravel(), K, D, log_odds, scratch)
    return log_odds


@serial
def _fill_log_odds(
    means: Doubles, weights: Doubles, K: int, D: int, log_odds: Doubles, scratch: Doubles
) -> float:
    base_scores, by_cluster = log_odds + D * K, scratch_of(scratch, 0)
    for k in range(K):
        base_scores[k] = math.log(weights[k])
    for first in range(0, D, _PIXELS_AT_ONCE):
        count = min(_PIXELS_AT_ONCE, D - first)
        for k in range(K):
            product = splat(1.0)
            for d in range(0, count, LANES):
                mean = load_first(means, k * D + first + d, count - d)
                mean = minimum(1 - SMALLEST_MEAN, maximum(SMALLEST_MEAN, mean))
                product *= 1.0 - keep_first(mean, count - d)
                store(by_cluster, k * _PIXELS_AT_ONCE + d, log(mean / (1.0 - mean)))
            base_scores[k] += sum_lanes(log(product))
        transpose(by_cluster, _PIXELS_AT_ONCE, K, count, log_odds + first * K, K)
    return 0.0


@serial
def fill_parameters(
    scratch: Doubles,
    parts: int,
    N: int,
    D: int,
    K: int,
    width: int,
    means: Doubles,
    weights: Doubles,
) -> float:
    """Finish the M-step. Each part's scratch starts with D rows of sums and one row of totals."""
    sums = sum_over_parts(scratch, parts, (D + 1) * width)
    for k in range(K):
        weights[k] = sums[D * width + k] / max(N, 1)
    for first in range(0, D, _PIXELS_AT_ONCE):
        count, block = min(_PIXELS_AT_ONCE, D - first), sums + first * width
        for k in range(0, K, LANES):
            total = load(sums, D * width + k)
            total += 0.0 * total  # NaN if infinite: the other rungs multiply infinity by a 0 of X
            for at in range(k, count * width, width):
                store(block, at, select(total == 0.0, EMPTY_MEAN, load(block, at) / total))
        transpose(block, width, count, K, means + first, D)
    return 0.0
