"""Before and after a sweep: from the parameters to log-odds, and from sums back to parameters."""

import math

from impls._compiled.exp_log import log
from impls._compiled.jit import serial
from impls._compiled.matrix import transpose
from impls._compiled.pointers import Doubles
from impls._compiled.scratch import room_of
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

# Sixteen numbers above 1e-15 have a product that is a normal float, so each lane takes one log.
PIXELS_AT_ONCE = 16 * LANES


@serial
def fill_log_odds(
    means: Doubles, weights: Doubles, K: int, D: int, log_odds: Doubles, space: Doubles
) -> float:
    """Row d is what pixel d adds to each score when lit. Row D is the score with no pixel lit."""
    unlit, by_cluster = log_odds + D * K, room_of(space, 0)
    for k in range(K):
        unlit[k] = math.log(weights[k])
    for first in range(0, D, PIXELS_AT_ONCE):
        count = min(PIXELS_AT_ONCE, D - first)
        for k in range(K):
            product = splat(1.0)
            for d in range(0, count, LANES):
                mean = load_first(means, k * D + first + d, count - d)
                mean = minimum(1 - SMALLEST_MEAN, maximum(SMALLEST_MEAN, mean))
                product *= 1.0 - keep_first(mean, count - d)
                store(by_cluster, k * PIXELS_AT_ONCE + d, log(mean / (1.0 - mean)))
            unlit[k] += sum_lanes(log(product))
        transpose(by_cluster, PIXELS_AT_ONCE, K, count, log_odds + first * K, K)
    return 0.0


@serial
def fill_parameters(
    space: Doubles, parts: int, N: int, D: int, K: int, width: int, means: Doubles, weights: Doubles
) -> float:
    """The M-step's result, from the sums that start each part's room. Row D holds their totals."""
    sums = room_of(space, 0)
    for part in range(1, parts):
        more = room_of(space, part)
        for at in range(0, (D + 1) * width, LANES):
            store(sums, at, load(sums, at) + load(more, at))
    for k in range(K):
        weights[k] = sums[D * width + k] / max(N, 1)
    for first in range(0, D, PIXELS_AT_ONCE):
        count, block = min(PIXELS_AT_ONCE, D - first), sums + first * width
        for k in range(0, K, LANES):
            total = load(sums, D * width + k)
            total += 0.0 * total  # an unlit pixel times infinity is NaN, but was never multiplied
            for at in range(k, count * width, width):
                store(block, at, select(total == 0.0, EMPTY_MEAN, load(block, at) / total))
        transpose(block, width, count, K, means + first, D)
    return 0.0
