"""A matrix of bits times a matrix of floats, by table look-up (the method of the Four Russians).

Four bits choose among four rows of floats, so there are only 16 sums that they can ask for. With
those in a table, one addition does the work of four multiplications and four additions.

The floats are taken a *panel* at a time: a few columns, which make one vector. The tables for one
word of bits and one panel take at most 32 kB, and stay in the cache.
"""

from functools import cache

from impls._compiled.jit import compile_to_address
from impls._compiled.pointers import Doubles, prefetch
from impls._compiled.vectors import LANES, load, load_first, splat, store
from impls.mixture._tuned.bits import SIDE, BitMatrix

_WIDE_PANEL = 16 if LANES == 8 else 12
TABLES_SIZE = 16 * 16 * _WIDE_PANEL


def panel_for(K: int) -> int:
    """Choose the width of a panel, for floats with K columns."""
    return LANES if K <= LANES else _WIDE_PANEL


@cache
def compile_product(panel: int) -> int:
    """Return the address of `add_product`. The width of a vector is fixed when it is compiled."""

    def add_product(
        bits: BitMatrix,
        factor: Doubles,
        stride: int,
        K: int,
        out: Doubles,
        tables: Doubles,
        next_input: Doubles,
    ) -> float:
        """out += bits @ factor. The rows of `out` have K numbers, padded to whole panels.

        Meanwhile, the memory from `next_input` on is prefetched.
        """
        zero, width = splat(0.0, panel), (K + panel - 1) // panel * panel
        for column in range(0, K, panel):
            for done in range(0, bits.columns, SIDE):
                count = min(SIDE, bits.columns - done)
                quarters = (count + 15) >> 4  # of the word that are in use
                # Make a table of 16 sums for every four rows of `factor`.
                for row in range(0, 16 * quarters, 4):
                    first, left = factor + ((done + row) * stride + column), K - column
                    a = load_first(first, 0, left if row < count else 0, zero)
                    b = load_first(first, stride, left if row + 1 < count else 0, zero)
                    c = load_first(first, 2 * stride, left if row + 2 < count else 0, zero)
                    d = load_first(first, 3 * stride, left if row + 3 < count else 0, zero)
                    at = 4 * row * panel
                    for high in (zero, c, d, c + d):
                        store(tables, at, high)
                        store(tables, at + panel, high + a)
                        store(tables, at + 2 * panel, high + b)
                        store(tables, at + 3 * panel, high + (a + b))
                        at += 4 * panel
                # Each row of bits looks up its sums.
                words = bits.words + (done >> 6) * bits.across
                for row in range(bits.rows):
                    prefetch(next_input)
                    prefetch(next_input + 8)
                    next_input = next_input + 16
                    word = words[(row >> 6) * bits.down + (row & 63)]
                    if word == 0:
                        continue
                    total = load(out, row * width + column, panel)
                    for quarter in range(4):  # a constant count, so that it is unrolled
                        picks, sums = word >> (16 * quarter), tables + 64 * panel * quarter
                        a = load(sums, (picks & 15) * panel, panel)
                        b = load(sums + 16 * panel, (picks >> 4 & 15) * panel, panel)
                        c = load(sums + 32 * panel, (picks >> 8 & 15) * panel, panel)
                        d = load(sums + 48 * panel, (picks >> 12 & 15) * panel, panel)
                        total += (a + b) + (c + d)
                        if quarter + 1 == quarters:
                            break
                    store(out, row * width + column, total)
        return 0.0

    return compile_to_address(add_product)
