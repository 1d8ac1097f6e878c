"""Arrays over bare addresses, for compiled code.

Numba compiles a function again for each element type, memory order and write flag of its arrays.
An address is only an integer, so one compiled function serves them all. A view made here has no
length and keeps nothing alive: the Python caller holds the array and knows its bounds.
"""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic
from numba.np.arrayobj import populate_array

from impls._arrays import Floats
from impls._jit import inline

_LINE = 64  # bytes in a cache line


@intrinsic
def view(typing: Any, address: Any, element: Any) -> Any:
    """view(address, np.float32): the memory from that address on, as a flat array."""
    kind = types.Array(element.instance_type, 1, "C")

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        array = context.make_array(kind)(context, builder)
        size = context.get_constant(types.intp, kind.dtype.bitwidth // 8)
        data = builder.inttoptr(values[0], array.data.type)
        populate_array(array, data, [size.type(0)], [size], size, meminfo=None)
        return array._getvalue()

    return kind(types.intp, element), emit


@inline
def at(array: Floats, offset: int) -> Floats:
    """A contiguous float64 array from `offset` on."""
    return view(np.int64(array.ctypes.data) + 8 * offset, np.float64)


def workspace(parts: int, size: int) -> Floats:
    """Room for `size` numbers in each part, with slack so that no two share a cache line."""
    return np.empty((parts, size + _LINE // 4))


@inline
def room_of(space: Floats, part: int) -> Floats:
    """One part's share of a `workspace`, starting on a cache line."""
    address = np.int64(space.ctypes.data) + 8 * space.shape[1] * np.int64(part)
    return view((address + _LINE - 1) & -_LINE, np.float64)


def frozen(values: Floats) -> Floats:
    """`values` contiguous and read-only, the one form that compiled code is given."""
    values = values.ravel()
    values.setflags(False)
    return values
