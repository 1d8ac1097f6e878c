"""Working memory for each part of a threaded call.

Python allocates it as one array, so tracemalloc counts it. The first element holds the distance
from one part's memory to the next.
"""

import numpy as np

from impls._arrays import Floats
from impls._compiled.jit import inline
from impls._compiled.pointers import Doubles, address_of, pointer_to
from impls._compiled.vectors import LANES, load, store

_CACHE_LINE = 64  # bytes
_GAP = 256  # numbers between two parts: the processor loads well ahead of what a thread touches


def new_scratch(parts: int, size: int) -> Floats:
    """Allocate `size` numbers for each part. They are not cleared."""
    stride = padded(size + _GAP * (parts > 1), _CACHE_LINE // 8)
    scratch = np.empty(parts * stride + _CACHE_LINE // 8 + 1)
    scratch[0] = stride
    return scratch


@inline
def scratch_of(scratch: Doubles, part: int) -> Doubles:
    """Return one part's memory. It starts on a cache line, so that no vector straddles two."""
    first = pointer_to((address_of(scratch) + _CACHE_LINE) & -_CACHE_LINE, np.float64)
    return first + part * int(scratch[0])


@inline
def sum_over_parts(scratch: Doubles, parts: int, count: int) -> Doubles:
    """Add the first `count` numbers of every part to those of part 0, and return that part."""
    total = scratch_of(scratch, 0)
    for part in range(1, parts):
        more = scratch_of(scratch, part)
        for i in range(0, count, LANES):
            store(total, i, load(total, i) + load(more, i))
    return total


@inline
def padded(count: int, width: int) -> int:
    """Round `count` up to a multiple of `width`."""
    return (count + width - 1) // width * width


@inline
def clear(values: Doubles, count: int) -> None:
    """Set `count` values to zero, and the rest of their last vector too."""
    for i in range(0, count, LANES):
        store(values, i, 0.0)
