"""A matrix of bits times a matrix of floats, by table look-up (the method of the Four Russians).

Four bits choose among four rows of floats, so there are only 16 sums that they can ask for. With
those in a table, one addition does the work of four multiplications and four additions. The
tables for one word of bits and one panel of columns take at most 32 kB, and stay in cache.
"""

from functools import cache

from impls._compiled.jit import routine
from impls._compiled.pointers import Doubles, Integers, prefetch
from impls._compiled.vectors import LANES, load, load_first, splat, store
from impls.mixture._tuned.bits import TILE

_WIDE_PANEL = 16 if LANES == 8 else 12
TABLE_SIZE = 16 * 16 * _WIDE_PANEL


def panel_for(K: int) -> int:
    """How many columns are summed side by side."""
    return LANES if K <= LANES else _WIDE_PANEL


@cache
def product_for(panel: int) -> int:
    def add_product(
        tiles: Integers,
        down: int,
        across: int,
        lines: int,
        length: int,
        factor: Doubles,
        stride: int,
        K: int,
        out: Doubles,
        width: int,
        table: Doubles,
        soon: Doubles,
    ) -> float:
        """out += bits @ factor. The rows of `out` are `width` long: K, padded to whole panels.

        Bits past `length` count as 0. Meanwhile, the memory from `soon` on is fetched.
        """
        zero = splat(0.0, panel)
        for column in range(0, K, panel):
            for done in range(0, length, TILE):
                count = min(TILE, length - done)
                quarters = (count + 15) >> 4
                for row in range(0, 16 * quarters, 4):
                    first, left = factor + ((done + row) * stride + column), K - column
                    a = load_first(first, 0, left if row < count else 0, zero)
                    b = load_first(first, stride, left if row + 1 < count else 0, zero)
                    c = load_first(first, 2 * stride, left if row + 2 < count else 0, zero)
                    d = load_first(first, 3 * stride, left if row + 3 < count else 0, zero)
                    at = 4 * row * panel
                    for high in (zero, c, d, c + d):
                        store(table, at, high)
                        store(table, at + panel, high + a)
                        store(table, at + 2 * panel, high + b)
                        store(table, at + 3 * panel, high + (a + b))
                        at += 4 * panel
                words = tiles + (done >> 6) * across
                for line in range(lines):
                    prefetch(soon)
                    prefetch(soon + 8)
                    soon = soon + 16
                    word = words[(line >> 6) * down + (line & 63)]
                    if word == 0:
                        continue
                    total = load(out, line * width + column, panel)
                    for quarter in range(4):  # a constant count, so that it is unrolled
                        picks, sums = word >> (16 * quarter), table + 64 * panel * quarter
                        a = load(sums, (picks & 15) * panel, panel)
                        b = load(sums + 16 * panel, (picks >> 4 & 15) * panel, panel)
                        c = load(sums + 32 * panel, (picks >> 8 & 15) * panel, panel)
                        d = load(sums + 48 * panel, (picks >> 12 & 15) * panel, panel)
                        total += (a + b) + (c + d)
                        if quarter + 1 == quarters:
                            break
                    store(out, line * width + column, total)
        return 0.0

    return routine(add_product)
