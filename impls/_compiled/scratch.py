"""Working memory for each part of a threaded call. Python allocates it, so it is traced."""

import numpy as np

from impls._arrays import Floats
from impls._compiled.jit import inline
from impls._compiled.pointers import Doubles, address_of, pointer_to
from impls._compiled.vectors import LANES, store

_LINE = 64  # bytes in a cache line
_GAP = 256  # numbers between two rooms: the processor fetches well ahead of what a thread touches


def scratch(parts: int, size: int) -> Floats:
    """A room for `size` numbers for each part. Its contents are whatever was there before."""
    pitch = padded(size + _GAP * (parts > 1), _LINE // 8)
    space = np.empty(parts * pitch + _LINE // 8 + 1)
    space[0] = pitch
    return space


@inline
def room_of(space: Doubles, part: int) -> Doubles:
    """One part's room, starting on a cache line so that no vector straddles two."""
    return pointer_to(address_of(space) + _LINE & -_LINE, np.float64) + part * int(space[0])


@inline
def padded(count: int, width: int) -> int:
    """`count`, rounded up to a multiple of `width`."""
    return (count + width - 1) // width * width


@inline
def clear(values: Doubles, count: int) -> None:
    """Zero `count` values, and the rest of their last vector."""
    for i in range(0, count, LANES):
        store(values, i, 0.0)
