"""Sixteen points at a time, for the kernels that compare points with other points.

A tile is D×16: the points transposed, so that a vector holds one coordinate of four of them. No
sum then runs across lanes, and any D fills the vectors. A strip is one row of a tile, in registers.
"""

from typing import Any

import numba
import numpy as np
from llvmlite import ir

from impls._arrays import Floats
from impls._jit import inline, jit
from impls._simd import LANES, fma, load, operation, splat, store, transpose

TILE = 4 * LANES
JUNK = 3 * TILE
Strip = tuple[Any, Any, Any, Any]


@operation(numba.types.none, numba.types.intp)
def keep_rolled(builder: Any, counter: Any) -> None:
    """In a loop, this empty assembly stops LLVM unrolling it, which would spill the strips."""
    builder.asm(ir.FunctionType(ir.VoidType(), []), "", "", [], side_effect=True)


def scratch_for(parts: int, size: int) -> Floats:
    """A row of zeros for each part, far enough apart that threads never share a cache line."""
    return np.zeros((parts, size + 256))


@inline
def aligned(row: Floats) -> Floats:
    """A row of scratch from its first whole cache line on, so that no vector straddles two."""
    return row[-numba.int64(row.ctypes.data) % 64 // 8 :]


@jit
def fill_tile(tiles: Floats, offset: int, X: Floats, first: int) -> None:
    """Write the rows from `first` as a tile at `offset`, and up to JUNK numbers after it.

    Past the end of X, its last row repeats.
    """
    N, D = X.shape
    if (first + TILE) * D + LANES <= X.size:
        for n in range(0, TILE, LANES):
            for d in range(0, D, LANES):
                at = (first + n) * D + d
                a, b, c = load(X, at), load(X, at + D), load(X, at + 2 * D)
                columns = transpose(a, b, c, load(X, at + 3 * D))
                for lane in range(LANES):
                    store(tiles, offset + (d + lane) * TILE + n, columns[lane])
    else:
        for d in range(D):
            last = X[N - 1, d]
            for n in range(0, TILE, LANES):
                store(tiles, offset + d * TILE + n, last)
            for n in range(min(TILE, N - 1 - first)):
                keep_rolled(n)
                tiles[numba.uint64(offset + d * TILE + n)] = X[numba.uint64(first + n), d]


@inline
def zeros() -> Strip:
    zero = splat(0.0)
    return zero, zero, zero, zero


@inline
def load_strip(array: Floats, at: int) -> Strip:
    return (
        load(array, at),
        load(array, at + LANES),
        load(array, at + 2 * LANES),
        load(array, at + 3 * LANES),
    )


@inline
def store_strip(array: Floats, at: int, strip: Strip) -> None:
    for i in range(TILE // LANES):
        store(array, at + i * LANES, strip[i])


@inline
def minus(strip: Strip, number: float) -> Strip:
    return strip[0] - number, strip[1] - number, strip[2] - number, strip[3] - number


@inline
def add_squares(totals: Strip, strip: Strip) -> Strip:
    (a, b, c, d), (w, x, y, z) = totals, strip
    return fma(w, w, a), fma(x, x, b), fma(y, y, c), fma(z, z, d)
