"""The triangle R of a QR of [X y], built one tile of rows at a time.

R starts at zero. A tile goes under it, and one Householder reflection for each column folds the
tile into R. Everything that least squares asks of the m rows can then be asked of R, because
|[X y] v| = |R v| for every v.
"""

import math

import numpy as np
from numba import prange

from impls._arrays import Array, Floats, floats
from impls._jit import inline, jit, parts_for, span, threaded
from impls._simd import LANES, fma, load, load_first, splat, store, sum_lanes
from impls.regression._lines import Vector, clear, dots, sums
from impls.regression._memory import at, frozen, room_of, workspace
from impls.regression._model import check_finite
from impls.regression._tiles import Fields, Table, describe, fetch, flip, in_fours

_WORTH_A_THREAD = 200_000  # multiplications
_STEP = 16  # a tile is padded with zeros to a multiple of this many rows
# Squares of numbers between these neither overflow nor, where they matter, vanish.
_SMALLEST, _LARGEST = 1e-120, 1e150
_NEGLIGIBLE = 1e-280


def triangle(X: Array, y: Floats) -> Floats:
    """R, which is (n + 1)×(n + 1), for a result of `as_stored`."""
    m, n = X.shape
    # Each further part leaves n + 1 rows to fold in at the end.
    parts = min(parts_for(m * (n + 2) ** 2, _WORTH_A_THREAD), max(1, m // (3 * n)))
    R = _triangles(parts, X, y)
    if parts > 1:
        R = _triangles(1, R[:, :n], R[:, n])
    if not _in_range(R):
        X = floats(X)
        check_finite(X=X, y=y)
        R[:] = 0
        R[:m] = np.linalg.qr(np.column_stack([X, y]), mode="r")
    return R


def _triangles(parts: int, X: Array, y: Floats) -> Floats:
    """The triangles of that many shares of the rows, one under the other."""
    m, n = X.shape
    width = in_fours(n + 1)
    rows = min(max(128, 3072 // width // _STEP * _STEP), -(-m // _STEP) * _STEP)
    R = np.zeros((parts * (n + 1), n + 1))
    space = workspace(parts, 2 * width * (rows + 8) + LANES)
    _share_out(parts, describe(X), frozen(y), R, rows, space)
    return R


@threaded
def _share_out(parts: int, table: Fields, y: Floats, R: Floats, rows: int, space: Floats) -> None:
    X = Table(*table)
    for part in prange(parts):
        start, stop = span(X.m, part, parts)
        own = at(R, np.int64(part) * (X.n + 1) ** 2)
        _pass(X, at(y, 0), own, rows, room_of(space, part), start, stop)


@jit
def _pass(
    X: Table, y: Floats, R: Floats, tile_rows: int, room: Floats, start: int, stop: int
) -> None:
    """`room` holds the tile by columns, a buffer to widen it in, and one number per column."""
    n, width = X.n, (X.n + LANES) & -LANES
    pitch = tile_rows + 8  # a power of two would put all columns in the same few cache sets
    widened, along = at(room, width * pitch), at(room, width * (pitch + tile_rows))
    for first in range(start, stop, tile_rows):
        rows = min(tile_rows, stop - first)
        tile, stride = fetch(X, first, rows, widened, gaps=True)
        if X.by_columns:
            for j in range(n):
                _copy(at(tile, j * stride), at(room, j * pitch), rows)
        else:
            flip(tile, stride, rows, n, room, pitch)
        _copy(at(y, first), at(room, n * pitch), rows)
        if rows % _STEP:
            for j in range(n + 1):
                clear(at(room, j * pitch + rows), -rows % _STEP)
        _fold(room, pitch, rows + -rows % _STEP, n + 1, R, along)


@inline
def _copy(source: Floats, target: Floats, count: int) -> None:
    for i in range(0, count, LANES):
        store(target, i, load_first(source, i, count - i))


@jit
def _fold(tile: Floats, pitch: int, rows: int, width: int, R: Floats, along: Floats) -> None:
    """Reflect the tile's columns to zero, one by one, into R.

    The mirror for column k is (head, tile[k]), and along[j] is tile[k]·tile[j]. The sweep that
    reflects a column also dots it with the next mirror, so each mirror costs one sweep, not two.
    """
    for j in range(0, width, LANES):
        store(along, j, dots(at(tile, j * pitch), pitch, width - j, rows, tile))
    for k in range(width):
        top, corner = at(R, k * width), R[k * width + k]
        head = scale = 0.0
        if not along[k] < _NEGLIGIBLE:
            length = math.copysign(math.sqrt(corner * corner + along[k]), corner)
            head, top[k] = corner + length, -length
            scale = -1 / (length * head)
        for j in range(k + 1, width):
            along[j] = scale * (head * top[j] + along[j])
            top[j] += along[j] * head
        mirror, following = at(tile, k * pitch), at(tile, (k + 1) * pitch)
        j = k + 1
        while j < width:
            column = at(tile, j * pitch)
            if j == k + 1 or j + LANES > width:
                along[j] = _reflect_one(column, rows, along[j], mirror, following)
                j += 1
            else:
                shares = load(along, j)
                store(along, j, _reflect_four(column, pitch, rows, shares, mirror, following))
                j += LANES


@inline
def _reflect_one(column: Floats, rows: int, share: float, mirror: Floats, other: Floats) -> float:
    p = q = r = s = splat(0.0)
    for i in range(0, rows, _STEP):
        p = fma(_add(column, i, share, load(mirror, i)), load(other, i), p)
        q = fma(_add(column, i + 4, share, load(mirror, i + 4)), load(other, i + 4), q)
        r = fma(_add(column, i + 8, share, load(mirror, i + 8)), load(other, i + 8), r)
        s = fma(_add(column, i + 12, share, load(mirror, i + 12)), load(other, i + 12), s)
    return sum_lanes((p + q) + (r + s))


@inline
def _reflect_four(
    columns: Floats, pitch: int, rows: int, shares: Vector, mirror: Floats, other: Floats
) -> Vector:
    p = q = r = s = splat(0.0)
    for i in range(0, rows, LANES):
        x, z = load(mirror, i), load(other, i)
        p = fma(_add(columns, i, shares[0], x), z, p)
        q = fma(_add(columns, i + pitch, shares[1], x), z, q)
        r = fma(_add(columns, i + 2 * pitch, shares[2], x), z, r)
        s = fma(_add(columns, i + 3 * pitch, shares[3], x), z, s)
    return sums(p, q, r, s)


@inline
def _add(column: Floats, i: int, share: float, mirror: Vector) -> Vector:
    reflected = fma(mirror, share, load(column, i))
    store(column, i, reflected)
    return reflected


@jit
def _in_range(R: Floats) -> bool:
    for j in range(len(R)):
        size = 0.0
        for k in range(j + 1):
            size += abs(R[k, j])
        if not _SMALLEST < size < _LARGEST:
            return False
    return True
