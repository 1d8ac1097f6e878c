"""A matrix of 0s and 1s, packed into one bit for each element.

That makes a float64 matrix 64 times smaller, so it stays in the cache. The bits are kept in squares
of 64×64: 64 words, one for each row, in which bit j is column j. A square can be transposed in
registers, and the M-step needs X transposed.
"""

from functools import cache
from typing import Any, NamedTuple

from llvmlite import ir
from numba import types

from impls._compiled.jit import compile_to_address, inline
from impls._compiled.matrix import Matrix
from impls._compiled.pointers import Doubles, Integers, operation, prefetch
from impls._compiled.vectors import LANES, load, mask_bits, shuffle, store

SIDE = 64
"""The bits in a word, and the words in a square."""
_PREFETCH_REGISTERS = 384 // LANES  # 3 kB ahead


class BitMatrix(NamedTuple):
    """Square (i, j) starts at words[i * down + j * across]."""

    words: Integers
    down: int
    across: int
    rows: int
    columns: int


def pack(source: Doubles, X: Matrix, out: BitMatrix) -> float:
    """Pack each line of X from `source` on into a row of `out`. This is the reader of X.

    Return 0 if all the values were 0 or 1.
    """
    any_invalid = 0
    whole = out.columns & -SIDE if X.step == 1 else 0
    for row in range(out.rows):
        values, words = source + row * X.stride, out.words + ((row >> 6) * out.down + (row & 63))
        for done in range(0, whole, SIDE):
            word, invalid = _pack_word(values + done, SIDE)
            words[(done >> 6) * out.across] = word
            any_invalid |= invalid
        # Where more lines follow, a vector may run past the end of this one.
        may_overrun = X.step == 1 and (out.rows - 1 - row) * X.stride >= SIDE
        for done in range(whole, out.columns, SIDE):
            count, word, invalid = min(SIDE, out.columns - done), 0, 0
            if may_overrun:
                word, invalid = _pack_word(values + done, count)
            else:
                for j in range(count):
                    value = values[(done + j) * X.step]
                    word |= (value == 1) << j
                    invalid |= (value != 0 and value != 1) << j
            wanted = -1 if count == SIDE else (1 << count) - 1
            words[(done >> 6) * out.across] = word & wanted
            any_invalid |= invalid & wanted
    return any_invalid != 0


@inline
def _pack_word(values: Any, count: int) -> tuple[int, int]:
    """Return (a bit for each 1, a bit for each invalid value). It reads whole vectors."""
    width = _values_per_register(values)
    ones = not_zero = 0
    for j in range(0, count, width):
        prefetch(values + (j + _PREFETCH_REGISTERS * width))
        x = load(values, j, width)
        ones |= mask_bits(x == 1) << j
        not_zero |= mask_bits(x != 0) << j
    return ones, ones ^ not_zero


@operation
def _values_per_register(pointer: Any) -> Any:
    count = 64 * LANES // getattr(pointer.element, "bitwidth", 8)
    return types.IntegerLiteral(count)(pointer), lambda builder, _: ir.IntType(64)(count)


@cache
def compile_transpose() -> int:
    return compile_to_address(_transpose_squares)


def _transpose_squares(source: Integers, out: Integers, count: int) -> float:
    for at in range(0, count * SIDE, SIDE):
        store(out, at, _transposed(load(source, at, SIDE)))
    return 0.0


@operation
def _transposed(words: Any) -> Any:
    """Swap the two off-diagonal quarters of the square, then those of each quarter, and so on."""

    def emit(builder: Any, x: Any) -> Any:
        half = ir.VectorType(x.type.element, SIDE // 2)
        for size in (32, 16, 8, 4, 2, 1):
            upper = [i for i in range(SIDE) if not i & size]
            lower = [i + size for i in upper]
            top, bottom = shuffle(builder, x, x, upper), shuffle(builder, x, x, lower)
            shift, left = half([size] * len(upper)), half([sum(1 << i for i in upper)] * len(upper))
            differ = builder.and_(builder.xor(builder.lshr(top, shift), bottom), left)
            top, bottom = builder.xor(top, builder.shl(differ, shift)), builder.xor(bottom, differ)
            x = shuffle(builder, top, bottom, [(upper + lower).index(i) for i in range(SIDE)])
        return x

    return words(words), emit
