"""The compiled pass over X that every `numba_jit` of the mixture makes.

Each thread takes its rows in blocks that stay in cache, and does with each block what was asked:

    pack      X → bits
    expect    responsibilities = softmax(bits @ log_odds)
    maximize  sums += bitsᵀ @ responsibilities

It is one function with optional stages, so that the four kernels compile it once between them.
"""

from typing import NamedTuple

import numpy as np

from impls._arrays import Array, Floats
from impls._compiled.exp_log import log
from impls._compiled.jit import parts_for, span, threaded
from impls._compiled.matrix import Matrix, describe, row_at, transpose
from impls._compiled.pointers import Doubles, Integers, address_of, call, pointer_to
from impls._compiled.scratch import clear, padded, room_of, scratch
from impls._compiled.softmax import softmax
from impls._compiled.vectors import LANES, STRIP, keep_first, load_first, store, sum_lanes
from impls.mixture._tuned.bit_product import TABLE_SIZE, panel_for, product_for
from impls.mixture._tuned.bits import TILE, pack, transposer
from impls.mixture._tuned.parameters import PIXELS_AT_ONCE, fill_log_odds, fill_parameters

_FEWEST_ROWS, _MOST_ROWS = 256, 1024  # in a block: enough to repay its tables
_READ_BYTES = 2 << 20  # of X in a block, so that reading and arithmetic alternate often
_BLOCK_BYTES = 1 << 20  # for each thread
_ALL_BLOCKS_BYTES = 8 << 20
_CYCLES_WORTH_A_THREAD = 20_000
_NO_FLOATS, _NO_TILES = np.empty(0), np.empty(0, np.int64)


class _Plan(NamedTuple):
    K: int
    width: int
    """K, padded to whole panels."""
    words: int
    """Words of bits in a row."""
    block: int
    product: int
    transposer: int
    """0 where X is packed the one way that is needed."""
    expect: int
    maximize: int
    keep_bits: int
    unread: int


class Sweep:
    """Passes over X for a mixture of K clusters. With `keep_bits`, only the first one reads X."""

    def __init__(self, X: Array, K: int, keep_bits: bool = False) -> None:
        N, D = X.shape
        self._X, self._matrix, self._K = X, describe(X, pack), K
        self._width = width = padded(K, panel_for(K))
        self._words = words = D // TILE + 1  # with room for a column of ones, to count the totals
        cycles = N * (D * (width + 2 * X.itemsize) // 64 + 3 * K + 20)
        self._parts = min(parts_for(cycles, _CYCLES_WORTH_A_THREAD), N // TILE + 1)
        room = min(_BLOCK_BYTES, _ALL_BLOCKS_BYTES // self._parts)
        rows = _MOST_ROWS if keep_bits else max(_FEWEST_ROWS, _READ_BYTES // (D * X.itemsize + 1))
        rows = min(N, rows, _MOST_ROWS, room // (8 * width + 16 * words))
        self._block = padded(max(1, rows), TILE)
        self._kept = np.empty((N + TILE) * 2 * words, np.int64) if keep_bits else _NO_TILES
        self._unread = True

    def expect(self, means: Floats, weights: Floats, out: Floats = _NO_FLOATS) -> float:
        """The log-likelihood. The responsibilities go to `out`, if there is one."""
        return self._run(self._log_odds(means, weights), out, maximize=False)[0]

    def maximize(self, responsibilities: Floats) -> tuple[Floats, Floats]:
        """(means, weights)"""
        given = np.ascontiguousarray(responsibilities)
        return self._parameters(self._run(_NO_FLOATS, given, maximize=True)[1])

    def expect_and_maximize(self, means: Floats, weights: Floats) -> tuple[float, Floats, Floats]:
        """(log-likelihood, new means, new weights)"""
        total, space = self._run(self._log_odds(means, weights), _NO_FLOATS, maximize=True)
        return total, *self._parameters(space)

    def _log_odds(self, means: Floats, weights: Floats) -> Floats:
        K, D = means.shape
        log_odds, space = np.empty((D + 1) * K), scratch(1, K * PIXELS_AT_ONCE)
        fill_log_odds(means.ravel(), weights.ravel(), K, D, log_odds, space)
        return log_odds

    def _parameters(self, space: Floats) -> tuple[Floats, Floats]:
        (N, D), K = self._X.shape, self._K
        means, weights = np.empty((K, D)), np.empty(K)
        fill_parameters(space, self._parts, N, D, K, self._width, means, weights)
        return means, weights

    def _run(self, log_odds: Floats, shares: Floats, maximize: bool) -> tuple[float, Floats]:
        K, width, words, block = self._K, self._width, self._words, self._block
        expect, keep_bits = len(log_odds), len(self._kept)
        turn = expect if Matrix(*self._matrix).by_columns else maximize
        routines = product_for(panel_for(K)), transposer() if turn else 0
        stages = expect, int(maximize), keep_bits, int(self._unread)
        size = maximize * (self._X.shape[1] + 1) * width + TABLE_SIZE + 2 * words * block
        space = scratch(self._parts, size + block * width + K * STRIP)
        wrong = np.zeros(1)
        plan = (K, width, words, block, *routines, *stages)
        arrays = self._kept, log_odds, shares.ravel(), shares.size > 0, space, wrong
        total = _sweep(self._parts, self._matrix, plan, *arrays)
        if wrong[0]:
            raise ValueError("X must hold only 0 and 1")
        self._unread = not keep_bits
        return total, space


@threaded
def _sweep(
    part: int,
    parts: int,
    X: Matrix,
    plan: _Plan,
    kept: Integers,
    log_odds: Doubles,
    shares: Doubles,
    has_shares: bool,
    space: Doubles,
    wrong: Doubles,
) -> float:
    """One thread's rows, and their log-likelihood.

    `shares` are the N×K responsibilities: the result of `expect`, or else what `maximize` is given.
    """
    D, K, width, words = X.n, plan.K, plan.width, plan.words
    sums = room_of(space, part)
    table = sums + plan.maximize * (D + 1) * width
    scores = table + TABLE_SIZE
    turned = scores + plan.block * (width + 2 * words)
    own_tiles = pointer_to(address_of(scores + plan.block * width), np.int64)
    clear(sums, plan.maximize * (D + 1) * width)
    # Every 64 rows have a band of tiles: first those packed by row, then the same by column.
    band = 2 * words * TILE
    start, stop = span((X.m + TILE - 1) // TILE, part, parts)
    log_likelihood = 0.0
    for first in range(start * TILE, min(stop * TILE, X.m), plan.block):
        rows = min(plan.block, stop * TILE - first, X.m - first)
        by_row = kept + first * 2 * words if plan.keep_bits else own_tiles
        by_column = by_row + words * TILE
        if plan.unread:
            packed, other = (by_column, by_row) if X.by_columns else (by_row, by_column)
            lines, length, down, across = (
                (D, rows, TILE, band) if X.by_columns else (rows, D, band, TILE)
            )
            if call(X.reader, row_at(X, first), X, lines, length, packed, down, across):
                wrong[0] = 1
            for at in range(0, rows * 2 * words, band):
                if plan.transposer:
                    call(plan.transposer, packed + at, other + at, (D + TILE - 1) >> 6)
                by_column[at + D] = -1  # summed like the others, so no mean can exceed 1
        given, stride = (shares + first * K, K) if has_shares else (scores, width)
        soon = row_at(X, first + rows) if plan.unread and not X.by_columns else table
        if plan.expect:
            for k in range(0, width, LANES):
                unlit = load_first(log_odds, D * K + k, K - k)
                for row in range(rows):
                    store(scores, row * width + k, unlit)
            call(
                plan.product,
                by_row,
                band,
                TILE,
                rows,
                D,
                log_odds,
                K,
                K,
                scores,
                width,
                table,
                soon,
            )
            for top in range(0, rows, STRIP):
                count, out = min(STRIP, rows - top), given + top * stride
                transpose(scores + top * width, width, count, K, turned, STRIP)
                highest, totals = softmax(turned, K * STRIP, scores + (top + STRIP) * width, out)
                log_likelihood += sum_lanes(keep_first(highest + log(totals), count))
                if has_shares or plan.maximize:
                    transpose(turned, STRIP, K, count, out, stride)
        if plan.maximize:
            call(
                plan.product,
                by_column,
                TILE,
                band,
                D + 1,
                rows,
                given,
                stride,
                K,
                sums,
                width,
                table,
                soon,
            )
    return log_likelihood
