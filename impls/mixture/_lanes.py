"""The mixture's formulas, four clusters to a vector.

A flat array here holds rows of `width` numbers: the K clusters, padded to a multiple of four.
"""

import math
from typing import Any

from impls._arrays import Floats
from impls._jit import inline, jit, strict
from impls._simd import (
    LANES,
    load,
    max_lanes,
    maximum,
    minimum,
    select,
    splat,
    store,
    store_first,
    sum_lanes,
    transpose,
    vector,
)
from impls._simd_math import exp, log, log_of_normal
from impls.mixture._model import EMPTY_MEAN, SMALLEST_MEAN

_FACTORS = 16  # this many numbers between 1e-15 and 1e15 have a product that is a normal float
_STRIP = 64


@jit
def fill_log_odds(means: Floats, weights: Floats, width: int, log_odds: Floats) -> None:
    """Row d is what pixel d adds to each score when lit. Row D is the score with no pixel lit."""
    K, D = means.shape
    for k in range(0, width, LANES):
        k1, k2, k3 = min(k + 1, K - 1), min(k + 2, K - 1), min(k + 3, K - 1)
        weight = vector(weights[k], weights[k1], weights[k2], weights[k3])
        unlit = log(select(vector(0, 1, 2, 3) < K - k, weight, 0.0))  # padding weighs nothing
        for first in range(0, D, _FACTORS):
            product = splat(1.0)
            for d in range(first, min(first + _FACTORS, D)):
                mean = vector(means[k, d], means[k1, d], means[k2, d], means[k3, d])
                mean = minimum(1 - SMALLEST_MEAN, maximum(SMALLEST_MEAN, mean))
                product *= 1.0 - mean
                store(log_odds, d * width + k, mean / (1.0 - mean))
            unlit += log(product)  # which also carries a NaN into every score
        store(log_odds, D * width + k, unlit)
    for at in range(0, D * width, LANES):
        store(log_odds, at, log_of_normal(load(log_odds, at), 0.0))


@inline
def softmax(scores: Floats, rows: int, width: int) -> float:
    """Turn scores into responsibilities, in place, and return the sum of their logsumexp.

    In three short loops the processor overlaps many rows; in one long loop it could not.
    """
    log_likelihood, product = 0.0, 1.0
    for row in range(rows):
        start, stop = row * width, (row + 1) * width
        highest = load(scores, start)
        for at in range(start + LANES, stop, LANES):
            highest = maximum(highest, load(scores, at))
        shift = max_lanes(highest)
        log_likelihood += shift
        for at in range(start, stop, LANES):
            store(scores, at, load(scores, at) - shift)
    for at in range(0, rows * width, LANES):
        store(scores, at, exp(load(scores, at)))
    for row in range(rows):
        start, stop = row * width, (row + 1) * width
        odds = load(scores, start)
        for at in range(start + LANES, stop, LANES):
            odds += load(scores, at)
        total = sum_lanes(odds)
        for at in range(start, stop, LANES):
            store(scores, at, load(scores, at) / total)
        product *= total  # between 1 and K, so one logarithm serves many rows
        if product > 1e200:
            log_likelihood += math.log(product)
            product = 1.0
    return log_likelihood + math.log(product)


@strict
def fill_parameters(sums: Floats, rows: int, width: int, means: Floats, weights: Floats) -> None:
    """The M-step's result, from each thread's sums. Their row D holds the clusters' totals."""
    K, D = means.shape
    for part in range(1, len(sums)):
        for at in range(0, (D + 1) * width, LANES):
            store(sums, at, load(sums, at) + load(sums, part * sums.shape[1] + at))
    for k in range(K):
        weights[k] = sums[0, D * width + k] / max(rows, 1)
    # The sums are D×K and the means K×D. Turning them in strips keeps both sides in cache.
    for first in range(0, D, _STRIP):
        for k in range(0, K, LANES):
            total = load(sums, D * width + k)
            total += 0.0 * total  # an unlit pixel times infinity is NaN, but was never multiplied
            for d in range(first, min(first + _STRIP, D), LANES):
                clusters = transpose(
                    _mean(sums, d * width + k, total),
                    _mean(sums, min(d + 1, D) * width + k, total),
                    _mean(sums, min(d + 2, D) * width + k, total),
                    _mean(sums, min(d + 3, D) * width + k, total),
                )
                for lane in range(LANES):
                    if k + lane < K:
                        _store_up_to(means, (k + lane) * D + d, clusters[lane], D - d)


@inline
def _mean(sums: Floats, at: int, total: Any) -> Any:
    return select(total == 0.0, EMPTY_MEAN, load(sums, at) / total)


@inline
def _store_up_to(array: Floats, at: int, values: Any, count: int) -> None:
    if count >= LANES:  # a masked store is slow on some processors
        store(array, at, values)
    else:
        store_first(array, at, values, count)
