"""How a matrix of any type and memory order reaches compiled code: a tile of rows at a time.

A matrix is a stack of *lines*: its rows or its columns, whichever lie closer together in memory.
Lines of float64 are read where they are. Others are converted into a small buffer by a *reader*,
a function that is compiled for their type when it first comes up. So the matrix is never copied
whole, and the kernel itself is compiled only once.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from impls._arrays import FLOAT64, Array, floats, unmasked
from impls._compiled.jit import compile_to_address, inline
from impls._compiled.pointers import INDEX, Doubles, Pointer, call_address, operation, pointer_to
from impls._compiled.vectors import (
    LANES,
    STRIP,
    Vector,
    load_first,
    masked_load,
    shuffle,
    splat,
    store,
)

_READABLE = {np.dtype(code) for code in "?bBhHiIlLqQfd"}


class Matrix(NamedTuple):
    """An m×n matrix, as compiled code sees it."""

    address: int
    reader: int
    """The address of the reader for its type, or 0 if it is read in place."""
    m: int
    n: int
    by_columns: int
    """1 if its lines are columns."""
    stride: int
    """Elements from one line to the next."""
    step: int
    """Elements from one value of a line to the next."""
    itemsize: int


def readable(X: Any) -> Array:
    """Return X as an array that has a reader. Only misaligned data or a rare type is copied."""
    X = unmasked(X)
    return X if X.dtype in _READABLE and X.flags.aligned else np.array(floats(X))


def matrix_fields(
    X: Array, reader: Callable[..., float] | None = None, gaps: bool = True
) -> tuple[int, ...]:
    """Return the fields of a `Matrix`, for a `readable` X that the caller keeps alive.

    A caller with a `reader` of its own gets it compiled with a pointer to X's type as its first
    parameter. With `gaps=False`, each row from `read_tile` starts where the last one ends.
    """
    (m, n), size = X.shape, X.itemsize
    down, across = X.strides[0] // size, X.strides[1] // size
    by_columns = m > 1 and (n == 1 or abs(down) < abs(across))
    stride, step = (across, down) if by_columns else (down, across)
    in_place = reader is None and step == 1 and X.dtype == FLOAT64
    in_place = in_place and (gaps or by_columns or stride == n)
    address = 0 if in_place else _compile_reader(X.dtype, reader or _to_float64)
    return X.ctypes.data, address, m, n, int(by_columns), stride, step, size


@cache
def _compile_reader(dtype: np.dtype[Any], reader: Callable[..., float]) -> int:
    return compile_to_address(reader, Pointer(numba.from_dtype(dtype)))


def _to_float64(source: Doubles, X: Matrix, lines: int, length: int, target: Doubles) -> float:
    if X.stride == length * X.step:
        lines, length = 1, lines * length
    for line in range(lines):
        for i in range(length):  # LLVM gives a step of 1 a loop of its own, with vectors
            target[line * length + i] = source[line * X.stride + i * X.step]
    return 0.0


@inline
def row_at(X: Matrix, row: int) -> Doubles:
    """Return where that row starts. The values there are float64 only if X has no reader."""
    down = X.step if X.by_columns else X.stride
    return pointer_to(X.address + row * down * X.itemsize, np.float64)


@inline
def read_tile(X: Matrix, start: int, rows: int, buffer: Doubles) -> tuple[Doubles, int]:
    """Return that many rows from `start` on, as lines of float64, and the stride of those lines.

    `buffer` has room for rows × n numbers.
    """
    if not X.reader:
        return row_at(X, start), X.stride
    lines, length = (X.n, rows) if X.by_columns else (rows, X.n)
    call_address(X.reader, row_at(X, start), X, lines, length, buffer)
    return buffer, length


@inline
def read_rows(X: Matrix, start: int, rows: int, buffer: Doubles) -> tuple[Doubles, int]:
    """Like `read_tile`, but the lines are always rows. `buffer` has room for rows × (2 n + 8)."""
    row_stride = X.n if X.n % 64 else X.n + 8  # or all rows would compete for the same cache sets
    tile, stride = read_tile(X, start, rows, buffer + rows * row_stride)
    if not X.by_columns:
        return tile, stride
    transpose(tile, stride, X.n, rows, buffer, row_stride)
    return buffer, row_stride


@inline
def copy_columns(X: Matrix, start: int, rows: int, out: Doubles, out_stride: int) -> None:
    """Copy those rows to `out` column by column, padding each with zeros to whole strips.

    `out` has room for 2 × n × out_stride numbers: the second half is the reader's buffer.
    """
    tile, stride = read_tile(X, start, rows, out + X.n * out_stride)
    if rows % STRIP:
        for j in range(X.n):
            store(out, j * out_stride + (rows & -STRIP), splat(0.0, STRIP))
    if not X.by_columns:
        transpose(tile, stride, rows, X.n, out, out_stride)
        return
    for j in range(X.n):
        for i in range(0, rows, LANES):
            store(out, j * out_stride + i, load_first(tile, j * stride + i, rows - i))


@inline
def transpose(
    source: Doubles, stride: int, lines: int, length: int, out: Doubles, out_stride: int
) -> None:
    """out[i * out_stride + line] = source[line * stride + i]"""
    whole = lines & -LANES
    for line in range(0, whole, LANES):
        for i in range(0, length, 4):
            a, b, c, d = four_columns(source + (line * stride + i), stride, length - i)
            corner = out + (i * out_stride + line)
            store(corner, 0, a)
            if i + 1 < length:
                store(corner, out_stride, b)
            if i + 2 < length:
                store(corner, 2 * out_stride, c)
            if i + 3 < length:
                store(corner, 3 * out_stride, d)
    for line in range(whole, lines):
        for i in range(length):
            out[i * out_stride + line] = source[line * stride + i]


@operation
def four_columns(pointer: Any, stride: Any, count: Any) -> Any:
    """Load LANES rows, and return their first four columns as vectors. Past `count` they are 0."""

    def emit(builder: Any, p: Any, apart: Any, n: Any) -> Any:
        zeros = ir.VectorType(ir.DoubleType(), 4)(None)
        starts = (builder.mul(apart, apart.type(line)) for line in range(LANES))
        rows = [masked_load(builder, p, at, n, zeros) for at in starts]
        if LANES == 8:  # each half of a register is then transposed on its own
            rows = [shuffle(builder, rows[i], rows[i + 4], range(8)) for i in range(4)]

        def mix(x: Any, y: Any, pick: tuple[int, ...]) -> Any:
            lanes = [half + i % 4 + i // 4 * LANES for half in range(0, LANES, 4) for i in pick]
            return shuffle(builder, x, y, lanes)

        columns = [
            mix(mix(rows[0], rows[1], pairs), mix(rows[2], rows[3], pairs), halves)
            for halves in ((0, 1, 4, 5), (2, 3, 6, 7))
            for pairs in ((0, 4, 2, 6), (1, 5, 3, 7))
        ]
        return cgutils.pack_array(builder, columns)

    return types.UniTuple(Vector(types.float64, LANES), 4)(pointer, INDEX, INDEX), emit
