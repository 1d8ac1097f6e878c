"""The triangle R of a QR of [X y], built one tile of rows at a time.

R starts at zero. A tile goes under it, and one Householder reflection for each column folds the
tile into R. Everything that least squares asks of the m rows can then be asked of R, because
|[X y] v| = |R v| for every v.
"""

import math
from typing import Any

import numpy as np

from impls._arrays import Array, Floats, floats
from impls._compiled.jit import inline, parts_for, serial, span, threaded
from impls._compiled.matrix import Matrix, copy_columns, describe
from impls._compiled.pointers import Doubles
from impls._compiled.scratch import padded, room_of, scratch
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

_WORTH_A_THREAD = 150_000  # multiplications
# Squares of numbers between these neither overflow nor, where they matter, vanish.
_SMALLEST, _LARGEST = 1e-120, 1e150
_NEGLIGIBLE = 1e-280


def triangle(X: Array, y: Floats) -> Floats:
    """R, which is (n + 1)×(n + 1), for a `readable` X."""
    m, n = X.shape
    # Each further part leaves n + 1 rows to fold in at the end.
    parts = min(parts_for(m * (n + 2) ** 2, _WORTH_A_THREAD), max(1, m // (3 * n)))
    R, in_range = _triangles(parts, X, y)
    if parts > 1:
        R, in_range = _triangles(1, R[:, :n], R[:, n])
    if not in_range:
        X = floats(X)
        check_finite(X=X, y=y)
        R[:] = 0
        R[:m] = np.linalg.qr(np.column_stack([X, y]), mode="r")
    return R


def _triangles(parts: int, X: Array, y: Floats) -> tuple[Floats, bool]:
    """(the triangles of that many shares of the rows, one under the other; whether they hold)"""
    m, n = X.shape
    rows = min(max(128, 3500 // (n + 4) & -STRIP), padded(m, STRIP))
    R = np.zeros((parts * (n + 1), n + 1))
    space = scratch(parts, 2 * (n + 1) * (rows + 8) + n + 1 + LANES)
    return R, not _fold_all(parts, describe(X), y.ravel(), R, rows, space)


@threaded
def _fold_all(
    part: int, parts: int, X: Matrix, y: Doubles, triangles: Doubles, tile_rows: int, space: Doubles
) -> float:
    """The result is 1 if a column of the part's R is too small or too large."""
    n, width, tile = X.n, X.n + 1, room_of(space, part)
    pitch = tile_rows + 8  # a power of two would put all columns in the same few cache sets
    R, along = triangles + part * width * width, tile + 2 * width * pitch
    start, stop = span(X.m, part, parts)
    for first in range(start, stop, tile_rows):
        rows = min(tile_rows, stop - first)
        copy_columns(X, first, rows, tile, pitch)
        for i in range(0, padded(rows, STRIP), LANES):
            store(tile, n * pitch + i, load_first(y, first + i, rows - i))
        _fold(tile, pitch, padded(rows, STRIP), width, R, along)
    for j in range(width):
        size = 0.0
        for k in range(j + 1):
            size += abs(R[k * width + j])
        if not _SMALLEST < size < _LARGEST:
            return 1.0
    return 0.0


@inline
def _fold(tile: Doubles, pitch: int, rows: int, width: int, R: Doubles, along: Doubles) -> None:
    """Reflect the tile's columns to zero, one by one, into R.

    The mirror for column k is (head, tile[k]), and along[j] is tile[k]·tile[j]. The sweep that
    reflects a column also dots it with the next mirror, so each mirror costs one sweep, not two.
    """
    for j in range(0, width, 4):
        lines = four_lines(tile + j * pitch, pitch, width - j, tile)
        store(along, j, dots(lines, rows, tile, tile))
    for k in range(width):
        top, corner = R + k * width, R[k * width + k]
        head = scale = 0.0
        if not along[k] < _NEGLIGIBLE:
            length = math.copysign(math.sqrt(corner * corner + along[k]), corner)
            head, top[k] = corner + length, -length
            scale = -1 / (length * head)
        for j in range(k + 1, width, LANES):
            old = load_first(top, j, width - j)
            shares = scale * fma(old, head, load(along, j))
            store(along, j, shares)
            store_first(top, j, fma(shares, head, old), width - j)
        mirror, following = tile + k * pitch, tile + (k + 1) * pitch
        j = k + 1
        while j < width:
            column = tile + j * pitch
            if j == k + 1 or j + 4 > width:
                total = splat(0.0, STRIP)
                for i in range(0, rows, STRIP):
                    x = fma(load(mirror, i, STRIP), along[j], load(column, i, STRIP))
                    store(column, i, x)
                    total = fma(x, load(following, i, STRIP), total)
                along[j] = sum_lanes(total)
                j += 1
            else:
                store(along, j, _reflect_four(column, pitch, rows, along + j, mirror, following))
                j += 4


@inline
def _reflect_four(
    columns: Doubles, pitch: int, rows: int, shares: Doubles, mirror: Doubles, following: Doubles
) -> Any:
    a, b, c, d = shares[0], shares[1], shares[2], shares[3]
    p = q = r = s = splat(0.0)
    for i in range(0, rows, LANES):
        x, z = load(mirror, i), load(following, i)
        p, q = fma(_add(columns, i, a, x), z, p), fma(_add(columns, i + pitch, b, x), z, q)
        r = fma(_add(columns, i + 2 * pitch, c, x), z, r)
        s = fma(_add(columns, i + 3 * pitch, d, x), z, s)
    return four_sums(p, q, r, s)


@inline
def _add(column: Doubles, i: int, share: float, mirror: Any) -> Any:
    reflected = fma(mirror, share, load(column, i))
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
