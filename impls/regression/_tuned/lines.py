"""Products with four lines of a tile at a time.

One dot product waits at every step for its last addition. Four of them side by side keep the
processor busy, and share their loads of the other vector.
"""

from typing import Any

from impls._compiled.jit import inline
from impls._compiled.pointers import Doubles, no_unroll, prefetch
from impls._compiled.vectors import LANES, fma, four_sums, load, load_first, splat, store

Lines = tuple[Doubles, Doubles, Doubles, Doubles]


@inline
def four_lines(first: Doubles, stride: int, left: int, spare: Doubles) -> Lines:
    """Return four neighbouring lines. Where fewer than four are `left`, `spare` stands in."""
    second = first + stride if left > 1 else spare
    third = first + 2 * stride if left > 2 else spare
    return first, second, third, first + 3 * stride if left > 3 else spare


@inline
def dots(lines: Lines, length: int, other: Doubles, next_input: Doubles) -> Any:
    """Return the dot product of each line with `other`, as a vector of four.

    As much memory is prefetched from `next_input` on. The processor does that by itself for one
    line, but does not see that four lines side by side are one stream.
    """
    a, b, c, d = lines
    p = q = r = s = splat(0.0)
    for i in range(0, length, LANES):
        no_unroll()
        left = length - i
        for offset in range(0, 4 * LANES, 8):
            prefetch(next_input + (4 * i + offset))
        x = load_first(other, i, left)
        p, q = fma(load_first(a, i, left), x, p), fma(load_first(b, i, left), x, q)
        r, s = fma(load_first(c, i, left), x, r), fma(load_first(d, i, left), x, s)
    return four_sums(p, q, r, s)


@inline
def add_lines(lines: Lines, length: int, weights: Any, total: Doubles) -> None:
    """Add each line, times its weight, to `total`, which is padded to whole vectors."""
    a, b, c, d = lines
    for i in range(0, length, LANES):
        no_unroll()
        left = length - i
        x = fma(load_first(b, i, left), weights[1], load_first(a, i, left) * weights[0])
        x = fma(load_first(d, i, left), weights[3], fma(load_first(c, i, left), weights[2], x))
        store(total, i, load(total, i) + x)
