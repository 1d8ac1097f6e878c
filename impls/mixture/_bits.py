"""A matrix of 0s and 1s, of any type and memory order, packed into tiles of 64×64 bits.

A tile is 64 words, one for each line of the matrix; bit j of a word is element j of that line.
The matrix reaches compiled code as an address and strides, and its elements as raw bit patterns,
so that one compiled signature reads every type, every order and every slice without a copy.
"""

from functools import cache
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from impls._arrays import Array
from impls._jit import inline
from impls._simd import operation

TILE = 64
_WORD = ir.IntType(64)
_ELEMENT_BYTES = (1, 2, 4, 8)

Place = tuple[int, int, int]
"""The address of a matrix, and the bytes from one row to the next and one column to the next."""
Encoding = tuple[int, int, int]
"""The bytes in an element, the bit pattern of 1, and the bits that are clear in every zero."""


def place_of(matrix: Array) -> Place:
    """Valid only while the caller holds on to `matrix`."""
    return (matrix.ctypes.data, *matrix.strides)  # type: ignore[return-value]


def packable(X: Any) -> Array:
    """X as an array. Only a type with no plain bit pattern, such as object, is converted."""
    X = np.asarray(X)
    return X if X.dtype.kind in "biuf" and X.itemsize in _ELEMENT_BYTES else X.astype(np.float64)


@cache
def encoding_of(dtype: np.dtype[Any]) -> Encoding:
    one, minus_zero = np.array([1, -0.0]).astype(dtype).view(f"i{dtype.itemsize}").tolist()
    return dtype.itemsize, one, ~minus_zero


def _reader(count: int) -> Any:
    """read(address, *encoding) → (a bit for each of `count` elements, whether any is not 0 or 1)"""

    def read(builder: Any, address: Any, one: Any, magnitude: Any, element: Any) -> Any:
        lanes, flags = ir.VectorType(element, count), ir.IntType(count)

        def filled(word: Any) -> Any:
            first = builder.insert_element(lanes(None), builder.trunc(word, element), _WORD(0))
            return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), count)(None))

        x = builder.load(builder.inttoptr(address, lanes.as_pointer()), align=1)
        zero = builder.icmp_unsigned("==", builder.and_(x, filled(magnitude)), lanes(None))
        valid = builder.or_(zero, builder.icmp_unsigned("==", x, filled(one)))
        lit = builder.not_(builder.bitcast(zero, flags))
        wrong = builder.icmp_unsigned("!=", builder.bitcast(valid, flags), flags(-1))
        return builder.zext(lit, _WORD), builder.zext(wrong, _WORD)

    def emit(builder: Any, address: Any, size: Any, one: Any, magnitude: Any) -> Any:
        done = builder.append_basic_block()
        branches = [builder.append_basic_block() for _ in _ELEMENT_BYTES]
        switch = builder.switch(size, branches[0])
        builder.position_at_end(done)
        pair = builder.phi(ir.ArrayType(_WORD, 2))
        for width, branch in zip(_ELEMENT_BYTES, branches, strict=True):
            switch.add_case(width, branch)
            with builder.goto_block(branch):
                lit, wrong = read(builder, address, one, magnitude, ir.IntType(8 * width))
                both = builder.insert_value(builder.insert_value(pair.type(None), lit, 0), wrong, 1)
                pair.add_incoming(both, branch)
                builder.branch(done)
        return pair

    return operation(types.UniTuple(types.int64, 2), *[types.int64] * 4)(emit)


_read_64, _read_8, _read_1 = _reader(64), _reader(8), _reader(1)


@inline
def pack(
    place: Place,
    encoding: Encoding,
    shape: tuple[int, int],
    tiles: Array,
    first: int,
    steps: tuple[int, int],
) -> bool:
    """Pack a matrix, reading it line by line, and tell whether it held anything but 0 and 1.

    Its tile (i, j) starts at tiles[first + i * steps[0] + j * steps[1]].
    """
    address, line_stride, stride = place
    size, one, magnitude = encoding
    lines, length = shape
    adjacent = length if stride == size else 0  # how many elements vectors can read
    any_wrong = 0
    for line in range(lines):
        start = address + line * line_stride
        at = first + (line >> 6) * steps[0] + (line & 63)
        done = 0
        while done + TILE <= adjacent:
            word, wrong = _read_64(start + done * stride, size, one, magnitude)
            tiles[np.uint64(at)] = word
            any_wrong |= wrong
            at += steps[1]
            done += TILE
        while done < length:
            word, stop = 0, min(done + TILE, length)
            while done + 8 <= adjacent:
                bits, wrong = _read_8(start + done * stride, size, one, magnitude)
                word |= bits << (done & 63)
                any_wrong |= wrong
                done += 8
            while done < stop:
                bits, wrong = _read_1(start + done * stride, size, one, magnitude)
                word |= bits << (done & 63)
                any_wrong |= wrong
                done += 1
            tiles[np.uint64(at)] = word
            at += steps[1]
    return any_wrong != 0


@operation(types.none, types.Array, types.intp, types.intp)
def transpose_tile(builder: Any, tiles: Any, source: Any, target: Any) -> None:
    """transpose_tile(tiles, source, target): swap the off-diagonal quarters, at six scales."""
    whole, half = ir.VectorType(_WORD, TILE), ir.VectorType(_WORD, TILE // 2)

    def at(offset: Any) -> Any:
        return builder.bitcast(builder.gep(tiles[0], [offset]), whole.as_pointer())

    def shuffle(a: Any, b: Any, order: list[int]) -> Any:
        return builder.shuffle_vector(a, b, ir.VectorType(ir.IntType(32), len(order))(order))

    tile = builder.load(at(source), align=8)
    for side in (32, 16, 8, 4, 2, 1):
        upper = [i for i in range(TILE) if not i & side]
        lower = [i + side for i in upper]
        top, bottom = shuffle(tile, tile, upper), shuffle(tile, tile, lower)
        shift, left = half([side] * len(upper)), half([sum(1 << i for i in upper)] * len(upper))
        differ = builder.and_(builder.xor(builder.lshr(top, shift), bottom), left)
        top, bottom = builder.xor(top, builder.shl(differ, shift)), builder.xor(bottom, differ)
        tile = shuffle(top, bottom, [(upper + lower).index(i) for i in range(TILE)])
    builder.store(tile, at(target), align=8)


@operation(types.float64, types.int64)
def float_at(builder: Any, address: Any) -> Any:
    return builder.load(builder.inttoptr(address, ir.DoubleType().as_pointer()), align=1)
