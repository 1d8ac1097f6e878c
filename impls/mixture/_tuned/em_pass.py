"""The compiled pass over X that every `numba_jit` of the mixture makes.

X holds only 0 and 1, so it is packed into bits, and a product with it needs no multiplications
(see `bit_product`). Each thread takes its rows in tiles that stay in the cache, and does with each
tile the stages that were asked for:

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
from impls._compiled.matrix import Matrix, matrix_fields, row_at, transpose
from impls._compiled.pointers import Doubles, Integers, address_of, call_address, pointer_to
from impls._compiled.scratch import clear, new_scratch, padded, scratch_of
from impls._compiled.softmax import softmax
from impls._compiled.vectors import LANES, STRIP, keep_first, load_first, store, sum_lanes
from impls.mixture._tuned.bit_product import TABLES_SIZE, compile_product, panel_for
from impls.mixture._tuned.bits import SIDE, BitMatrix, compile_transpose, pack
from impls.mixture._tuned.parameters import fill_parameters, log_odds_of

_FEWEST_ROWS, _MOST_ROWS = 256, 1024  # in a tile: enough to repay the making of its tables
_READ_BYTES = 2 << 20  # of X in a tile, so that reading and arithmetic alternate often
_TILE_BYTES, _ALL_TILES_BYTES = 1 << 20, 8 << 20  # of scratch: for one thread, and for all
_CYCLES_PER_PART = 20_000
_NO_FLOATS, _NO_BITS = np.empty(0), np.empty(0, np.int64)


class _Sizes(NamedTuple):
    K: int
    width: int
    """K, padded to whole panels."""
    words: int
    """Words of bits in a row, with room for a column of ones, whose sums are the totals."""
    tile_rows: int


class _Stages(NamedTuple):
    pack: bool
    expect: bool
    maximize: bool
    keep_bits: bool
    has_responsibilities: bool
    """Whether there is an N×K array of them: `expect` writes it, or else `maximize` reads it."""
    product_address: int
    transpose_address: int
    """0 if the bits are needed only in the order in which X is stored."""


class EmPass:
    """Passes over X for a mixture of K clusters. With `keep_bits`, only the first one reads X."""

    def __init__(self, X: Array, K: int, keep_bits: bool = False) -> None:
        N, D = X.shape
        width, words = padded(K, panel_for(K)), D // SIDE + 1
        cycles = N * (D * (width + 2 * X.itemsize) // 64 + 3 * K + 20)  # a rough estimate
        self._parts = min(parts_for(cycles, _CYCLES_PER_PART), N // SIDE + 1)
        tile_bytes = min(_TILE_BYTES, _ALL_TILES_BYTES // self._parts)
        rows = _MOST_ROWS if keep_bits else max(_FEWEST_ROWS, _READ_BYTES // (D * X.itemsize + 1))
        rows = min(N, rows, _MOST_ROWS, tile_bytes // (8 * width + 16 * words))
        self._X, self._matrix = X, matrix_fields(X, pack)
        self._sizes = K, width, words, padded(max(1, rows), SIDE)
        self._bits = np.empty((N + SIDE) * 2 * words, np.int64) if keep_bits else _NO_BITS
        self._must_pack = True

    def expect(self, means: Floats, weights: Floats, out: Floats = _NO_FLOATS) -> float:
        """Return the log-likelihood, and write the responsibilities to `out` if it is given."""
        return self._run(log_odds_of(means, weights), out, maximize=False)[0]

    def maximize(self, responsibilities: Floats) -> tuple[Floats, Floats]:
        """Return (means, weights)."""
        return self._parameters(self._run(_NO_FLOATS, responsibilities, maximize=True)[1])

    def expect_and_maximize(self, means: Floats, weights: Floats) -> tuple[float, Floats, Floats]:
        """Return (log-likelihood, new means, new weights)."""
        log_likelihood, scratch = self._run(log_odds_of(means, weights), _NO_FLOATS, maximize=True)
        return log_likelihood, *self._parameters(scratch)

    def _parameters(self, scratch: Floats) -> tuple[Floats, Floats]:
        (N, D), (K, width, _, _) = self._X.shape, self._sizes
        means, weights = np.empty((K, D)), np.empty(K)
        fill_parameters(scratch, self._parts, N, D, K, width, means, weights)
        return means, weights

    def _run(
        self, log_odds: Floats, responsibilities: Floats, maximize: bool
    ) -> tuple[float, Floats]:
        """Return the log-likelihood, and the scratch, in which each part has left its sums."""
        K, width, words, tile_rows = self._sizes
        _, _, _, D, by_columns = self._matrix[:5]
        expect, keep_bits = log_odds.size > 0, self._bits.size > 0
        transposing = expect if by_columns else maximize
        addresses = compile_product(panel_for(K)), compile_transpose() if transposing else 0
        stages = self._must_pack, expect, maximize, keep_bits, responsibilities.size > 0, *addresses
        size = maximize * (D + 1) * width + TABLES_SIZE + tile_rows * (width + 2 * words)
        scratch, invalid = new_scratch(self._parts, size + K * STRIP), np.zeros(1)
        arrays = self._bits, log_odds, responsibilities.ravel(), scratch, invalid
        log_likelihood = _run_stages(self._parts, self._matrix, self._sizes, stages, *arrays)
        if invalid[0]:
            raise ValueError("X must hold only 0 and 1")
        self._must_pack = not keep_bits
        return log_likelihood, scratch


@threaded
def _run_stages(
    part: int,
    parts: int,
    X: Matrix,
    sizes: _Sizes,
    stages: _Stages,
    kept_bits: Integers,
    log_odds: Doubles,
    responsibilities: Doubles,
    scratch: Doubles,
    invalid: Doubles,
) -> float:
    """Run the stages on one part's rows, and return their log-likelihood."""
    D, (K, width, words, tile_rows), product = X.n, sizes, stages.product_address
    sums = scratch_of(scratch, part)
    tables = sums + stages.maximize * (D + 1) * width
    scores = tables + TABLES_SIZE
    tile_bits = pointer_to(address_of(scores + tile_rows * width), np.int64)
    transposed = scores + tile_rows * (width + 2 * words)
    clear(sums, stages.maximize * (D + 1) * width)
    band = 2 * words * SIDE  # the words for 64 rows: their squares, then the same transposed
    start, stop = span((X.m + SIDE - 1) // SIDE, part, parts)
    log_likelihood = 0.0
    for first in range(start * SIDE, min(stop * SIDE, X.m), tile_rows):
        rows = min(tile_rows, stop * SIDE - first, X.m - first)
        by_row = kept_bits + first * 2 * words if stages.keep_bits else tile_bits
        by_column = by_row + words * SIDE
        bits = BitMatrix(by_row, band, SIDE, rows, D)

        if stages.pack:
            packed = BitMatrix(by_column, SIDE, band, D, rows) if X.by_columns else bits
            other = by_row if X.by_columns else by_column
            if call_address(X.reader, row_at(X, first), X, packed):
                invalid[0] = 1
            squares = (D + SIDE - 1) // SIDE
            for at in range(0, rows * 2 * words, band):
                if stages.transpose_address:
                    call_address(stages.transpose_address, packed.words + at, other + at, squares)
                by_column[at + D] = -1  # the ones are summed like a pixel, so no mean exceeds 1

        # This tile's responsibilities. Without an array for them, they replace its scores.
        wanted = stages.has_responsibilities
        shares, stride = (responsibilities + first * K, K) if wanted else (scores, width)
        next_input = row_at(X, first + rows) if stages.pack and not X.by_columns else tables

        if stages.expect:
            for k in range(0, width, LANES):
                base_scores = load_first(log_odds, D * K + k, K - k)
                for row in range(rows):
                    store(scores, row * width + k, base_scores)
            call_address(product, bits, log_odds, K, K, scores, tables, next_input)
            for top in range(0, rows, STRIP):
                count, out = min(STRIP, rows - top), shares + top * stride
                transpose(scores + top * width, width, count, K, transposed, STRIP)
                next_scores = scores + (top + STRIP) * width
                highest, totals = softmax(transposed, K * STRIP, next_scores, out)
                log_likelihood += sum_lanes(keep_first(highest + log(totals), count))
                if wanted or stages.maximize:
                    transpose(transposed, STRIP, K, count, out, stride)

        if stages.maximize:
            pixels = BitMatrix(by_column, SIDE, band, D + 1, rows)
            call_address(product, pixels, shares, stride, K, sums, tables, next_input)
    return log_likelihood
