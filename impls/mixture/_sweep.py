"""The compiled pass over X that every `numba_jit` of the mixture makes.

Each thread takes its rows in blocks that stay in cache, and does with each block what was asked:

    pack      X → bits
    expect    responsibilities = softmax(bits @ log_odds)
    maximize  sums += bitsᵀ @ responsibilities

It is one function with optional stages, so that the four kernels compile it once between them.
"""

import numba
import numpy as np

from impls._arrays import Array, Floats
from impls._jit import inline, jit, parts_for, span, threaded
from impls._simd import LANES, load, store
from impls.mixture._bit_product import TABLE_SIZE, add_product
from impls.mixture._bits import (
    TILE,
    Encoding,
    Place,
    encoding_of,
    float_at,
    pack,
    place_of,
    transpose_tile,
)
from impls.mixture._lanes import fill_log_odds, fill_parameters, softmax

_BLOCK_ROWS = 1024
_BLOCK_BYTES = 1 << 20  # for each thread
_ALL_BLOCKS_BYTES = 8 << 20
_CYCLES_WORTH_A_THREAD = 60_000
_NOWHERE = (0, 0, 0)
_NOTHING = np.empty(0)
_NO_TILES = np.empty(0, np.int64)

Sizes = tuple[int, int, int, int, int, int]
"""N, D, K, K padded to whole vectors, words of bits in a row, rows in a block."""


class Sweep:
    """Passes over X for a mixture of K clusters. With `keep_bits`, only the first one reads X."""

    def __init__(self, X: Array, K: int, keep_bits: bool = False) -> None:
        N, D = X.shape
        self._X, self._K, self._unread = X, K, True
        self._width = width = -(-K // LANES) * LANES
        words = D // TILE + 1  # with room for the column of ones that counts each cluster's total
        cycles = N * (D * (width + X.itemsize) // 32 + 6 * width + 20)
        self._parts = min(parts_for(cycles, _CYCLES_WORTH_A_THREAD), max(1, -(-N // TILE)))
        room = min(_BLOCK_BYTES, _ALL_BLOCKS_BYTES // self._parts)
        rows = min(N, _BLOCK_ROWS, room // (8 * width + 16 * words))
        self._sizes = (N, D, K, width, words, max(1, -(-rows // TILE)) * TILE)
        self._kept = np.empty((N + TILE) * 2 * words, np.int64) if keep_bits else _NO_TILES

    def expect(self, means: Floats, weights: Floats, out: Floats = _NOTHING) -> float:
        """The log-likelihood. The responsibilities go to `out`, if there is one."""
        return self._run(self._log_odds(means, weights), _NOWHERE, out.ravel(), False)[0]

    def maximize(self, responsibilities: Floats) -> tuple[Floats, Floats]:
        """(means, weights)"""
        return self._parameters(self._run(_NOTHING, place_of(responsibilities), _NOTHING, True)[1])

    def expect_and_maximize(self, means: Floats, weights: Floats) -> tuple[float, Floats, Floats]:
        """(log-likelihood, new means, new weights)"""
        log_likelihood, sums = self._run(self._log_odds(means, weights), _NOWHERE, _NOTHING, True)
        return log_likelihood, *self._parameters(sums)

    def _log_odds(self, means: Floats, weights: Floats) -> Floats:
        log_odds = np.empty((means.shape[1] + 1) * self._width)
        fill_log_odds(_plain(means), _plain(weights), self._width, log_odds)
        return log_odds

    def _parameters(self, sums: Floats) -> tuple[Floats, Floats]:
        N, D = self._X.shape
        means, weights = np.empty((self._K, D)), np.empty(self._K)
        fill_parameters(sums, N, self._width, means, weights)
        return means, weights

    def _run(
        self, log_odds: Floats, given: Place, out: Floats, maximize: bool
    ) -> tuple[float, Floats]:
        X, parts = self._X, self._parts
        sums = np.empty((parts, (X.shape[1] + 1) * self._width if maximize else 0))
        place = place_of(X) if self._unread else _NOWHERE
        shares = np.empty(parts)  # of the log-likelihood: added up here, always in one order
        encoding = encoding_of(X.dtype)
        if _sweep(
            parts, self._sizes, place, encoding, self._kept, log_odds, given, out, sums, shares
        ):
            raise ValueError("X must hold only 0 and 1")
        self._unread = self._kept is _NO_TILES
        return sum(shares.tolist()), sums


def _plain(values: Floats) -> Floats:
    """Contiguous, aligned and writable: any other array would be compiled for separately."""
    return values if values.flags.carray else values.copy()


@threaded
def _sweep(
    parts: int,
    sizes: Sizes,
    X: Place,
    encoding: Encoding,
    kept: Array,
    log_odds: Floats,
    given: Place,
    out: Floats,
    sums: Floats,
    shares: Floats,
) -> int:
    """Fills `out`, `sums` and `shares`. The result is 0 unless X held anything but 0 and 1."""
    wrong = 0
    for part in numba.prange(parts):
        first, last = span((sizes[0] + TILE - 1) // TILE, part, parts)
        start, stop = first * TILE, min(last * TILE, sizes[0])
        share = _sweep_rows(start, stop, sizes, X, encoding, kept, log_odds, given, out, sums[part])
        shares[part] = share[0]
        wrong += share[1]
    return wrong


@jit
def _sweep_rows(
    start: int,
    stop: int,
    sizes: Sizes,
    X: Place,
    encoding: Encoding,
    kept: Array,
    log_odds: Floats,
    given: Place,
    out: Floats,
    sums: Floats,
) -> tuple[float, int]:
    """One thread's rows. An address of 0 or an empty array switches a stage off.

    X is packed unless `kept` has its bits already. The responsibilities come from `log_odds`,
    or else are `given`. They go to `out`, and into `sums`.
    """
    _, D, K, width, words, block = sizes
    expect, maximize = len(log_odds) > 0, len(sums) > 0
    # Every 64 rows have a band of tiles: first those packed by row, then the same by column.
    band, tile = 2 * words * TILE, np.int64(TILE)  # a constant would need its own signature
    tiles = kept if len(kept) else np.empty(block * 2 * words, np.int64)
    scores, table = np.empty(block * width), np.empty(TABLE_SIZE)
    for at in range(0, len(sums), LANES):
        store(sums, at, 0.0)
    log_likelihood, wrong = 0.0, 0
    for first in range(start, stop, block):
        rows = min(block, stop - first)
        by_row = first * 2 * words if len(kept) else 0
        by_column = by_row + words * TILE
        if X[0]:
            wrong += _pack_block(
                X, encoding, first, (rows, D), tiles, by_row, words, expect, maximize
            )
        if expect:
            for row in range(rows):
                for k in range(0, width, LANES):
                    store(scores, row * width + k, load(log_odds, D * width + k))
            add_product(tiles, by_row, (band, tile), (rows, D), log_odds, scores, width, table)
            log_likelihood += softmax(scores, rows, width)
        else:
            for row in range(rows):
                source = given[0] + (first + row) * given[1]
                store(scores, (row + 1) * width - LANES, 0.0)
                for k in range(K):
                    scores[np.uint64(row * width + k)] = float_at(source + k * given[2])
        if len(out):
            for row in range(rows):
                for k in range(K):
                    out[np.uint64((first + row) * K + k)] = scores[np.uint64(row * width + k)]
        if maximize:
            add_product(tiles, by_column, (tile, band), (D + 1, rows), scores, sums, width, table)
    return log_likelihood, wrong


@inline
def _pack_block(
    X: Place,
    encoding: Encoding,
    first: int,
    shape: tuple[int, int],
    tiles: Array,
    by_row: int,
    words: int,
    need_rows: bool,
    need_columns: bool,
) -> bool:
    """Pack along whichever way X lies in memory, and transpose the bits if the other is needed."""
    address, row_stride, column_stride = X
    address += first * row_stride
    rows, D = shape
    band, by_column = 2 * words * TILE, by_row + words * TILE
    if abs(column_stride) <= abs(row_stride):
        place, steps = (address, row_stride, column_stride), (band, TILE)
        packed, other, need_other = by_row, by_column, need_columns
    else:
        place, steps, shape = (address, column_stride, row_stride), (TILE, band), (D, rows)
        packed, other, need_other = by_column, by_row, need_rows
    wrong = pack(place, encoding, shape, tiles, packed, steps)
    for at in range(0, rows * 2 * words, band):
        if need_other:
            for tile in range(at, at + D, TILE):
                transpose_tile(tiles, packed + tile, other + tile)
        tiles[by_column + at + D] = -1  # summed like the others, so no mean can exceed 1
    return wrong
