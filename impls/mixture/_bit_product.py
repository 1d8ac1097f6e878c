"""A matrix of bits times a matrix of floats, by table look-up (the method of the Four Russians).

Four bits choose among four rows of floats, so there are only 16 sums that they can ask for. With
those in a table, one addition does the work of four multiplications and four additions. The
tables for one word of bits and 12 columns take 24 kB, and stay in the fastest cache.
"""

from typing import Any

import numpy as np

from impls._arrays import Array, Floats
from impls._jit import inline, jit
from impls._simd import LANES, load, splat, store
from impls.mixture._bits import TILE

_PANEL = 3  # vectors of columns that are summed side by side
_SUMS = 16 * LANES  # the table of four bits, for one vector of columns
_PLANE = 16 * _SUMS  # the tables of one word
TABLE_SIZE = _PANEL * _PLANE


@jit
def add_product(
    tiles: Array,
    first: int,
    steps: tuple[int, int],
    shape: tuple[int, int],
    factor: Floats,
    out: Floats,
    width: int,
    table: Floats,
) -> None:
    """out += bits @ factor, for bits as `pack` lays them out. Bits outside `shape` count as 0.

    `factor` and `out` are flat, with rows of `width` numbers, a multiple of four.
    """
    lines, length = shape
    for column in range(0, width, _PANEL * LANES):
        vectors = min(_PANEL, (width - column) // LANES)
        for done in range(0, length, TILE):
            count = min(TILE, length - done)
            quarters = (count + 15) >> 4
            for v in range(vectors):
                start = done * width + column + v * LANES
                _tabulate(factor, start, width, count, 4 * quarters, table, v * _PLANE)
            for line in range(0, lines, TILE):
                tile = first + (line >> 6) * steps[0] + (done >> 6) * steps[1]
                job = (tile, min(TILE, lines - line), quarters, line * width + column, width)
                # Given a constant, each of these compiles to a loop without its branches.
                if vectors == 3:
                    _add_tile(tiles, table, out, job, np.int64(3))
                elif vectors == 2:
                    _add_tile(tiles, table, out, job, np.int64(2))
                else:
                    _add_tile(tiles, table, out, job, np.int64(1))


@inline
def _tabulate(
    factor: Floats, start: int, width: int, rows: int, tables: int, table: Floats, at: int
) -> None:
    zero = splat(0.0)
    for row in range(0, 4 * tables, 4):
        source = start + row * width
        a = load(factor, source) if row < rows else zero
        b = load(factor, source + width) if row + 1 < rows else zero
        c = load(factor, source + 2 * width) if row + 2 < rows else zero
        d = load(factor, source + 3 * width) if row + 3 < rows else zero
        for high in (zero, c, d, c + d):
            store(table, at, high)
            store(table, at + LANES, high + a)
            store(table, at + 2 * LANES, high + b)
            store(table, at + 3 * LANES, high + (a + b))
            at += 4 * LANES


@inline
def _add_tile(tiles: Array, table: Floats, out: Floats, job: Any, vectors: int) -> None:
    tile, lines, quarters, start, width = job
    for line in range(lines):
        word = tiles[np.uint64(tile + line)]
        if word == 0:
            continue
        at = start + line * width
        a = load(out, at)
        b = load(out, at + LANES) if vectors > 1 else a
        c = load(out, at + 2 * LANES) if vectors > 2 else a
        for quarter in range(4):  # a constant count, so that it is unrolled
            bits, tables = word >> (16 * quarter), 4 * _SUMS * quarter
            a += _look_up(table, tables, bits)
            if vectors > 1:
                b += _look_up(table, tables + _PLANE, bits)
            if vectors > 2:
                c += _look_up(table, tables + 2 * _PLANE, bits)
            if quarter + 1 == quarters:
                break
        store(out, at, a)
        if vectors > 1:
            store(out, at + LANES, b)
        if vectors > 2:
            store(out, at + 2 * LANES, c)


@inline
def _look_up(table: Floats, at: int, bits: int) -> Any:
    """The sum that the low 16 bits ask for."""
    a = load(table, at + (bits & 15) * LANES)
    b = load(table, at + _SUMS + (bits >> 4 & 15) * LANES)
    c = load(table, at + 2 * _SUMS + (bits >> 8 & 15) * LANES)
    d = load(table, at + 3 * _SUMS + (bits >> 12 & 15) * LANES)
    return (a + b) + (c + d)
