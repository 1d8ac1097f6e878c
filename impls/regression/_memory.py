"""Arrays over bare addresses, for compiled code.

Numba compiles a function again for each element type, memory order and write flag of its arrays.
An address is only an integer, so one compiled function serves them all. A view made here has no
length and keeps nothing alive: the Python caller holds the array and knows its bounds.
"""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic, models, register_model
from numba.np.arrayobj import populate_array

from impls._arrays import Array, Floats
from impls._jit import inline, jit

_LINE = 64  # bytes in a cache line


class _View(types.Array):
    def __init__(self, element: Any) -> None:
        super().__init__(element, 1, "C", name=f"view({element})")


@register_model(_View)
class _Uncounted(models.ArrayModel):
    def traverse(self, builder: Any) -> list[Any]:
        """No members to count references to, which would put calls into the inner loops."""
        return []


def _view_of(context: Any, builder: Any, kind: _View, data: Any) -> Any:
    array = context.make_array(kind)(context, builder)
    size = context.get_constant(types.intp, kind.dtype.bitwidth // 8)
    populate_array(array, data, [size.type(0)], [size], size, meminfo=None)
    return array._getvalue()


@intrinsic
def view(typing: Any, address: Any, element: Any) -> Any:
    """view(address, np.float32): the memory from that address on, as a flat array."""
    kind = _View(element.instance_type)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer = context.get_data_type(kind.dtype).as_pointer()
        return _view_of(context, builder, kind, builder.inttoptr(values[0], pointer))

    return kind(types.intp, element), emit


@intrinsic
def at(typing: Any, array: Any, offset: Any) -> Any:
    """at(array, offset): a view of a contiguous array, from that element on."""
    kind = _View(array.dtype)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(array)(context, builder, values[0]).data
        return _view_of(context, builder, kind, builder.gep(data, [values[1]]))

    return kind(array, types.intp), emit


@jit
def address_of(array: Array) -> int:
    """Compiled, this takes a fifth of the time that `array.ctypes` does in Python."""
    return array.ctypes.data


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
    values.setflags(write=False)
    return values
