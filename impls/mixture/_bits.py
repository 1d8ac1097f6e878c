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
from numba.core import cgutils

from impls._arrays import Array, unmasked
from impls._jit import inline
from impls._simd import call, operation

TILE = 64
_WORD, _I32 = ir.IntType(64), ir.IntType(32)
_CACHE_LINE = 64
_PREFETCH_BYTES = 2048
_PIECE_BYTES = 1024
_STREAMS = 4
_ELEMENT_BYTES = (1, 2, 4, 8)
_ANY_PATTERN = 0  # stands for the pattern of 1 in a bool, where all but 0 are True

Place = tuple[int, int, int]
"""The address of a matrix, and the bytes from one row to the next and one column to the next."""
Encoding = tuple[int, int, int]
"""The bytes in an element, the bit pattern of 1, and the bits that are clear in every zero."""


def place_of(matrix: Array) -> Place:
    """Valid only while the caller holds on to `matrix`."""
    return (matrix.ctypes.data, *matrix.strides)  # type: ignore[return-value]


def packable(X: Any) -> Array:
    """X as an array. Only a type with no plain bit pattern, such as object, is converted."""
    X = unmasked(X)
    return X if X.dtype.kind in "biuf" and X.itemsize in _ELEMENT_BYTES else X.astype(np.float64)


@cache
def encoding_of(dtype: np.dtype[Any]) -> Encoding:
    if dtype.kind == "b":
        return 1, _ANY_PATTERN, -1
    one, minus_zero = np.array([1, -0.0]).astype(dtype).view(f"i{dtype.itemsize}").tolist()
    return dtype.itemsize, one, ~minus_zero


@inline
def pack(
    place: Place,
    encoding: Encoding,
    shape: tuple[int, int],
    tiles: Array,
    first: int,
    steps: tuple[int, int],
) -> bool:
    """Pack a matrix, reading along its lines, and tell whether it held anything but 0 and 1.

    Its tile (i, j) starts at tiles[first + i * steps[0] + j * steps[1]].
    """
    address, line_stride, stride = place
    lines, length = shape
    piece = _PIECE_BYTES // encoding[0]
    if length > piece:
        # One core draws more from several places at once than from one, so lines that are far
        # apart take turns, a piece at a time. An odd distance keeps them in different cache sets.
        apart, ahead = lines // _STREAMS | 1, 0
    else:
        apart, ahead = lines, (_PREFETCH_BYTES // max(1, length * encoding[0]) + 1) * line_stride
    wrong = False
    for top in range(min(apart, lines)):
        done = 0
        while done < length:
            line, count = top, min(piece, length - done)
            while line < lines:
                source = (address + line * line_stride + done * stride, stride, count, ahead)
                at = first + (line >> 6) * steps[0] + (done >> 6) * steps[1] + (line & 63)
                wrong |= _pack_line(source, encoding, tiles, (at, steps[1]))
                line += apart
            done += piece
    return wrong


def _integers(count: int) -> Any:
    return types.UniTuple(types.int64, count)


@operation(types.boolean, _integers(4), _integers(3), types.Array, _integers(2))
def _pack_line(builder: Any, source: Any, encoding: Any, tiles: Any, target: Any) -> Any:
    """For bool and each size of number, three loops: 64 elements at a time, then 8, then one."""
    address, stride, length, ahead = cgutils.unpack_tuple(builder, source)
    size, one, magnitude = cgutils.unpack_tuple(builder, encoding)
    at, step = cgutils.unpack_tuple(builder, target)
    word, stray = (cgutils.alloca_once_value(builder, _WORD(0)) for _ in range(2))
    adjacent = builder.select(builder.icmp_signed("==", stride, size), length, _WORD(0))

    def loop(start: Any, stop: Any, lanes: Any, is_bool: bool) -> None:
        with cgutils.for_range_slice(builder, start, stop, _WORD(lanes.count)) as (done, _):
            where = builder.add(address, builder.mul(done, stride))
            bits, others = _read(builder, where, lanes, None if is_bool else one)
            builder.store(builder.or_(builder.load(stray), others), stray)
            if lanes.count == TILE:
                for offset in range(0, TILE * lanes.element.width // 8, _CACHE_LINE):
                    _prefetch(builder, builder.add(builder.add(where, ahead), _WORD(offset)))
            else:
                shift = builder.and_(done, _WORD(TILE - 1))
                begun = builder.icmp_unsigned("!=", shift, _WORD(0))
                so_far = builder.select(begun, builder.load(word), _WORD(0))
                bits = builder.or_(so_far, builder.shl(bits, shift))
                builder.store(bits, word)
            index = builder.add(at, builder.mul(builder.lshr(done, _WORD(6)), step))
            builder.store(bits, builder.gep(tiles[0], [index]))
            body = builder.block
        _keep_rolled(body.terminator)

    variant = builder.select(builder.icmp_signed("==", one, _WORD(_ANY_PATTERN)), _WORD(0), size)
    for case in (0, *_ELEMENT_BYTES):
        with builder.if_then(builder.icmp_signed("==", variant, _WORD(case))):
            start = _WORD(0)
            for count in (TILE, 8, 1):
                stop = builder.and_(adjacent, _WORD(-count)) if count > 1 else length
                loop(start, stop, ir.VectorType(ir.IntType(8 * max(case, 1)), count), case == 0)
                start = stop
    return builder.icmp_unsigned("!=", builder.and_(builder.load(stray), magnitude), _WORD(0))


def _read(builder: Any, address: Any, lanes: Any, one: Any) -> tuple[Any, Any]:
    """(a bit for each element that is 1, the OR of the patterns of the others, which should be 0)

    With None for `one`, the elements are bools. They are read one 32-byte register at a time,
    because LLVM narrows a longer comparison to bits by slow shuffles.
    """
    element = lanes.element
    piece = ir.VectorType(element, min(lanes.count, 256 // element.width))
    pieces = builder.inttoptr(address, piece.as_pointer())
    bits, others, zeros = _WORD(0), piece(None), piece(None)
    for i in range(lanes.count // piece.count):
        x = builder.load(builder.gep(pieces, [_WORD(i)]), align=1)
        if one is None:
            lit = builder.icmp_unsigned("!=", x, zeros)
        else:
            first = builder.insert_element(zeros, builder.trunc(one, element), _WORD(0))
            ones = builder.shuffle_vector(first, first, ir.VectorType(_I32, piece.count)(None))
            lit = builder.icmp_unsigned("==", x, ones)
            others = builder.or_(others, builder.select(lit, zeros, x))
        flags = builder.zext(builder.bitcast(lit, ir.IntType(piece.count)), _WORD)
        bits = builder.or_(bits, builder.shl(flags, _WORD(i * piece.count)))
    gathered = call(builder, f"vector.reduce.or.v{piece.count}{element}", element, others)
    return bits, builder.zext(gathered, _WORD)


def _keep_rolled(back_edge: Any) -> None:
    """Unrolled, the fifteen loops that pack a line take seconds longer to compile."""
    module = back_edge.module
    hint = module.add_metadata(["llvm.loop.unroll.disable"])
    loop = ir.MDValue(module, [], name=str(len(module.metadata)))
    loop.operands = (loop, hint)  # LLVM wants a loop's metadata to start with itself
    back_edge.set_metadata("llvm.loop", loop)


def _prefetch(builder: Any, address: Any) -> None:
    pointer = builder.inttoptr(address, cgutils.voidptr_t)
    call(builder, "prefetch.p0", ir.VoidType(), pointer, _I32(0), _I32(3), _I32(1))


@operation(types.none, types.Array, types.intp, types.intp)
def transpose_tile(builder: Any, tiles: Any, source: Any, target: Any) -> None:
    """transpose_tile(tiles, source, target): swap the off-diagonal quarters, at six scales."""
    whole, half = ir.VectorType(_WORD, TILE), ir.VectorType(_WORD, TILE // 2)

    def at(offset: Any) -> Any:
        return builder.bitcast(builder.gep(tiles[0], [offset]), whole.as_pointer())

    def shuffle(a: Any, b: Any, order: list[int]) -> Any:
        return builder.shuffle_vector(a, b, ir.VectorType(_I32, len(order))(order))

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
