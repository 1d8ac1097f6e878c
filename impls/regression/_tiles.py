"""How X reaches compiled code: a tile of rows at a time, whatever its type and memory order.

X is a stack of *lines*: its rows or its columns, whichever are contiguous. A tile of float64 is
read where it lies. Any other type is widened into a small buffer, so X is never copied whole.
"""

from typing import NamedTuple

import numpy as np

from impls._arrays import Array, Floats, floats, unmasked
from impls._jit import inline, jit
from impls._simd import LANES, load, load_first, store, transpose
from impls.regression._memory import address_of, at, view
from impls.regression._model import check_table

FLOAT64, FLOAT32, INT64, INT32, BYTE = range(5)
_KINDS = {
    np.dtype(np.float64): FLOAT64,
    np.dtype(np.float32): FLOAT32,
    np.dtype(np.int64): INT64,
    np.dtype(np.int32): INT32,
    np.dtype(np.uint8): BYTE,
    np.dtype(np.bool_): BYTE,
}


class Table(NamedTuple):
    address: int
    kind: int
    m: int
    n: int
    by_columns: int
    stride: int
    """Elements from the start of one line to the start of the next."""


Fields = tuple[int, int, int, int, int, int]
"""A `Table` as a plain tuple, which enters compiled code a microsecond sooner."""


def as_stored(X: Array) -> Array:
    """X with its shape checked, copied only if it has a rare type or no contiguous lines."""
    X = unmasked(X)
    check_table(X)
    if X.dtype not in _KINDS:
        X = floats(X)
    return X if X.itemsize in X.strides and X.flags.aligned else X.copy()


def describe(X: Array) -> Fields:
    """The `Table` of a result of `as_stored`, which the caller must keep alive."""
    (m, n), (down, across), size = X.shape, X.strides, X.itemsize
    if down == size and (across != size or m > n):
        return address_of(X), _KINDS[X.dtype], m, n, 1, across // size
    return address_of(X), _KINDS[X.dtype], m, n, 0, down // size


@inline
def fetch(X: Table, start: int, rows: int, buffer: Floats, gaps: bool) -> tuple[Floats, int]:
    """That many rows from `start` on, as float64 lines, and the stride of those lines.

    Unless `gaps` are welcome, each row of a row-major X starts where the last one ends.
    """
    if X.kind == FLOAT64 and (gaps or X.by_columns != 0 or X.stride == X.n):
        return view(X.address + 8 * start * (1 if X.by_columns else X.stride), np.float64), X.stride
    _pack(X, start, rows, buffer)
    return buffer, rows if X.by_columns else X.n


@jit
def _pack(X: Table, start: int, rows: int, buffer: Floats) -> None:
    """Copy that many rows from `start` on into the buffer, as float64 lines with no gaps."""
    first, lines, length = (start, X.n, rows) if X.by_columns else (start * X.stride, rows, X.n)
    if X.stride == length:
        lines, length = 1, lines * length
    for line in range(lines):
        offset, target = first + line * X.stride, at(buffer, line * length)
        if X.kind == FLOAT64:
            _widen(view(X.address + 8 * offset, np.float64), target, length)
        elif X.kind == FLOAT32:
            _widen(view(X.address + 4 * offset, np.float32), target, length)
        elif X.kind == INT64:
            _widen(view(X.address + 8 * offset, np.int64), target, length)
        elif X.kind == INT32:
            _widen(view(X.address + 4 * offset, np.int32), target, length)
        else:
            _widen(view(X.address + offset, np.uint8), target, length)


@inline
def _widen(source: Array, target: Floats, length: int) -> None:
    whole = length & -LANES
    for i in range(0, whole, LANES):
        store(target, i, load(source, i))
    for i in range(length & (LANES - 1)):
        target[whole + i] = source[whole + i]


@jit
def flip(tile: Floats, stride: int, lines: int, length: int, target: Floats, pitch: int) -> None:
    """Transpose a tile into lines `pitch` apart. It writes padding, up to fours in both axes."""
    for line in range(0, lines, LANES):
        a, b, c, d = four_lines(line * stride, stride, lines - line)
        for i in range(0, length, LANES):
            left, corner = length - i, i * pitch + line
            w, x, y, z = transpose(
                load_first(tile, a + i, left),
                load_first(tile, b + i, left),
                load_first(tile, c + i, left),
                load_first(tile, d + i, left),
            )
            store(target, corner, w)
            store(target, corner + pitch, x)
            store(target, corner + 2 * pitch, y)
            store(target, corner + 3 * pitch, z)


@inline
def four_lines(first: int, stride: int, left: int) -> tuple[int, int, int, int]:
    """The offsets of four lines in a row. Where fewer are left, the first stands in."""
    return (
        first,
        first + stride if left > 1 else first,
        first + 2 * stride if left > 2 else first,
        first + 3 * stride if left > 3 else first,
    )


def in_fours(count: int) -> int:
    return (count + LANES - 1) & -LANES
