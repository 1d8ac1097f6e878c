"""The triangle R of a QR factorization of [X y], built one tile of rows at a time.

R has only n + 1 rows, yet |[X y] w| = |R w| for every vector w. With w = (θ, -1) that is the size
of the errors, so whatever least squares asks of the m rows can be asked of R instead.

An ordinary QR reads all of X once for each column. Here R starts at zero, a tile goes under it, and
one Householder reflection for each column makes the tile zero and updates R. So X is read once, and
the arithmetic stays in the cache. Each thread builds a triangle, and a last QR joins them.
"""

import math
from typing import Any

import numpy as np

from impls._arrays import Array, Floats, floats
from impls._compiled.jit import inline, parts_for, serial, span, threaded
from impls._compiled.matrix import Matrix, copy_columns, matrix_fields
from impls._compiled.pointers import Doubles
from impls._compiled.scratch import new_scratch, padded, scratch_of
from impls._compiled.vectors import (
    LANES,
    STRIP,
    fma,
    four_sums,
    load,
    load_first,
    splat,
    store,
    store_first,
    sum_lanes,
)
from impls.regression._model import check_finite
from impls.regression._tuned.lines import dots, four_lines

_MULTIPLICATIONS_PER_PART = 150_000
# Squares of numbers between these neither overflow nor, where they matter, vanish.
_SMALLEST, _LARGEST = 1e-120, 1e150
_NEGLIGIBLE = 1e-280


def qr_triangle(X: Array, y: Floats) -> Floats:
    """Return R, which is (n + 1)×(n + 1), for a `readable` X."""
    m, n = X.shape
    # Each further part leaves n + 1 rows to join at the end.
    parts = min(parts_for(m * (n + 2) ** 2, _MULTIPLICATIONS_PER_PART), max(1, m // (3 * n)))
    R, in_range = _triangles(parts, X, y)
    if parts > 1:
        R, in_range = _triangles(1, R[:, :n], R[:, n])
    if not in_range:  # LAPACK scales its columns, so it takes any size
        X = floats(X)
        check_finite(X=X, y=y)
        R[:] = 0
        R[:m] = np.linalg.qr(np.column_stack([X, y]), mode="r")
    return R


def _triangles(parts: int, X: Array, y: Floats) -> tuple[Floats, bool]:
    """Return (the triangle of each part, one under the other; whether their sizes are in range)."""
    m, n = X.shape
    rows = min(max(128, 3500 // (n + 4) & -STRIP), padded(m, STRIP))
    R = np.zeros((parts * (n + 1), n + 1))
    scratch = new_scratch(parts, 2 * (n + 1) * (rows + 8) + n + 1 + LANES)
    return R, not _fill_triangles(parts, matrix_fields(X), y.ravel(), R, rows, scratch)


@threaded
def _fill_triangles(
    part: int,
    parts: int,
    X: Matrix,
    y: Doubles,
    triangles: Doubles,
    tile_rows: int,
    scratch: Doubles,
) -> float:
    """Write one part's R. Return 1 if a column of it is too small or too large to trust."""
    n, width, tile = X.n, X.n + 1, scratch_of(scratch, part)
    stride = tile_rows + 8  # a power of two would make the columns compete for the same cache sets
    R, products = triangles + part * width * width, tile + 2 * width * stride
    start, stop = span(X.m, part, parts)
    for first in range(start, stop, tile_rows):
        rows = min(tile_rows, stop - first)
        copy_columns(X, first, rows, tile, stride)
        for i in range(0, padded(rows, STRIP), LANES):
            store(tile, n * stride + i, load_first(y, first + i, rows - i))
        _reflect_tile(tile, stride, padded(rows, STRIP), width, R, products)
    for j in range(width):
        size = 0.0
        for k in range(j + 1):
            size += abs(R[k * width + j])
        if not _SMALLEST < size < _LARGEST:
            return 1.0
    return 0.0


@inline
def _reflect_tile(
    tile: Doubles, stride: int, rows: int, width: int, R: Doubles, products: Doubles
) -> None:
    """Reflect the tile's columns to zero, one by one, and update R.

    The Householder vector v of column k is (head, tile[k]), and products[j] is tile[k]·tile[j]. The
    loop that reflects a column also takes its product with the next v, which saves a second loop.
    """
    for j in range(0, width, 4):
        lines = four_lines(tile + j * stride, stride, width - j, tile)
        store(products, j, dots(lines, rows, tile, tile))
    for k in range(width):
        R_row, diagonal = R + k * width, R[k * width + k]
        head = scale = 0.0
        if not products[k] < _NEGLIGIBLE:
            length = math.copysign(math.sqrt(diagonal * diagonal + products[k]), diagonal)
            head, R_row[k] = diagonal + length, -length
            scale = -1 / (length * head)
        for j in range(k + 1, width, LANES):
            old = load_first(R_row, j, width - j)
            factors = scale * fma(old, head, load(products, j))
            store(products, j, factors)
            store_first(R_row, j, fma(factors, head, old), width - j)
        v, next_v = tile + k * stride, tile + (k + 1) * stride
        j = k + 1
        while j < width:
            column = tile + j * stride
            if j == k + 1 or j + 4 > width:
                total = splat(0.0, STRIP)
                for i in range(0, rows, STRIP):
                    x = fma(load(v, i, STRIP), products[j], load(column, i, STRIP))
                    store(column, i, x)
                    total = fma(x, load(next_v, i, STRIP), total)
                products[j] = sum_lanes(total)
                j += 1
            else:
                store(products, j, _reflect_four(column, stride, rows, products + j, v, next_v))
                j += 4


@inline
def _reflect_four(
    columns: Doubles, stride: int, rows: int, factors: Doubles, v: Doubles, next_v: Doubles
) -> Any:
    """Reflect four columns, and return their products with `next_v`."""
    a, b, c, d = factors[0], factors[1], factors[2], factors[3]
    p = q = r = s = splat(0.0)
    for i in range(0, rows, LANES):
        x, z = load(v, i), load(next_v, i)
        p, q = fma(_reflect(columns, i, a, x), z, p), fma(_reflect(columns, i + stride, b, x), z, q)
        r = fma(_reflect(columns, i + 2 * stride, c, x), z, r)
        s = fma(_reflect(columns, i + 3 * stride, d, x), z, s)
    return four_sums(p, q, r, s)


@inline
def _reflect(column: Doubles, i: int, factor: float, v: Any) -> Any:
    reflected = fma(v, factor, load(column, i))
    store(column, i, reflected)
    return reflected


@serial
def back_substitute(R: Doubles, n: int, theta: Doubles) -> float:
    """Solve for θ, and return a bound on the condition number of the columns at unit length.

    The bound is the same substitution with every sign at its worst, which no row sum of the
    inverse can exceed. It costs n² steps where singular values cost n³.
    """
    width, bound = n + 1, 0.0
    for k in range(n - 1, -1, -1):
        worst, size = 1.0, 0.0
        for j in range(k + 1, n):
            worst += abs(R[k * width + j]) * theta[j]
        theta[k] = worst / abs(R[k * width + k])
        for i in range(k + 1):
            size += abs(R[i * width + k])
        bound += size * theta[k]
    for k in range(n - 1, -1, -1):
        rest = R[k * width + n]
        for j in range(k + 1, n):
            rest -= R[k * width + j] * theta[j]
        theta[k] = rest / R[k * width + k]
    return n * bound
