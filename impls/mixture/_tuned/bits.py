"""A matrix of 0s and 1s, packed into tiles of 64×64 bits.

A tile is 64 words, one for each line of the matrix; bit j of a word is element j of that line.
Tile (i, j) starts at tiles[i * down + j * across].
"""

from functools import cache
from typing import Any

from llvmlite import ir
from numba import types

from impls._compiled.jit import inline, routine
from impls._compiled.matrix import Matrix
from impls._compiled.pointers import Doubles, Integers, operation, prefetch
from impls._compiled.vectors import LANES, bits, load, shuffle, store

TILE = 64
_AHEAD = 384 // LANES  # registers: 3 kB


def pack(
    source: Doubles, X: Matrix, lines: int, length: int, tiles: Integers, down: int, across: int
) -> float:
    """The mixture's reader of a `Matrix`. The result is 0 unless it held anything but 0 and 1."""
    wrong = 0
    whole = length & -TILE if X.step == 1 else 0
    for line in range(lines):
        values, words = source + line * X.stride, tiles + ((line >> 6) * down + (line & 63))
        for done in range(0, whole, TILE):
            word, strays = _read(values + done, TILE)
            words[(done >> 6) * across] = word
            wrong |= strays
        # Where more lines follow, a vector may run past the end of this one.
        may_overrun = X.step == 1 and (lines - 1 - line) * X.stride >= TILE
        for done in range(whole, length, TILE):
            count, word, strays = min(TILE, length - done), 0, 0
            if may_overrun:
                word, strays = _read(values + done, count)
            else:
                for j in range(count):
                    value = values[(done + j) * X.step]
                    word |= (value == 1) << j
                    strays |= (value != 0 and value != 1) << j
            wanted = -1 if count == TILE else (1 << count) - 1
            words[(done >> 6) * across] = word & wanted
            wrong |= strays & wanted
    return wrong != 0


@inline
def _read(values: Any, count: int) -> tuple[int, int]:
    """(a bit for each 1, a bit for each value that is neither 0 nor 1), in whole registers."""
    width = _in_a_register(values)
    ones = not_zero = 0
    for j in range(0, count, width):
        prefetch(values + (j + _AHEAD * width))
        x = load(values, j, width)
        ones |= bits(x == 1) << j
        not_zero |= bits(x != 0) << j
    return ones, ones ^ not_zero


@operation
def _in_a_register(pointer: Any) -> Any:
    count = 64 * LANES // getattr(pointer.element, "bitwidth", 8)
    return types.IntegerLiteral(count)(pointer), lambda builder, _: ir.IntType(64)(count)


@cache
def transposer() -> int:
    return routine(_transpose_tiles)


def _transpose_tiles(source: Integers, target: Integers, count: int) -> float:
    for at in range(0, count * TILE, TILE):
        store(target, at, _transposed(load(source, at, TILE)))
    return 0.0


@operation
def _transposed(words: Any) -> Any:
    """Swap the tile's off-diagonal quarters, at six scales."""

    def emit(builder: Any, tile: Any) -> Any:
        half = ir.VectorType(tile.type.element, TILE // 2)
        for side in (32, 16, 8, 4, 2, 1):
            upper = [i for i in range(TILE) if not i & side]
            lower = [i + side for i in upper]
            top, bottom = shuffle(builder, tile, tile, upper), shuffle(builder, tile, tile, lower)
            shift, left = half([side] * len(upper)), half([sum(1 << i for i in upper)] * len(upper))
            differ = builder.and_(builder.xor(builder.lshr(top, shift), bottom), left)
            top, bottom = builder.xor(top, builder.shl(differ, shift)), builder.xor(bottom, differ)
            tile = shuffle(builder, top, bottom, [(upper + lower).index(i) for i in range(TILE)])
        return tile

    return words(words), emit
