"""Filling new arrays with a byte of our choice, to see whether a rung returns unwritten memory."""

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np

_fill = ctypes.c_ubyte()
_Malloc = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.c_void_p, ctypes.c_size_t)
_SET_HANDLER, _GET_HANDLER = 304, 305  # in NumPy's C API, which never renumbers
_HANDLER = b"mem_handler"


class _Handler(ctypes.Structure):
    """NumPy's PyDataMem_Handler."""

    _fields_ = (
        ("name", ctypes.c_char * 127),
        ("version", ctypes.c_uint8),
        ("context", ctypes.c_void_p),
        ("malloc", _Malloc),
        ("others", ctypes.c_void_p * 3),
    )


@contextmanager
def new_memory_filled(byte: int) -> Iterator[None]:
    """For `np.empty`, for a ufunc with `where=` and no `out=`, and for any other NumPy array."""
    set_handler, capsule = _filling_handler()
    _fill.value = byte
    before = set_handler(capsule)
    try:
        yield
    finally:
        set_handler(before)


@cache
def _filling_handler() -> tuple[Any, Any]:
    """(NumPy's PyDataMem_SetHandler, a copy of its usual handler whose malloc also fills)."""
    pointer, python = ctypes.c_void_p, ctypes.py_object
    open_capsule = ctypes.PYFUNCTYPE(pointer, python, ctypes.c_char_p)(
        ("PyCapsule_GetPointer", ctypes.pythonapi)
    )
    new_capsule = ctypes.PYFUNCTYPE(python, pointer, ctypes.c_char_p, pointer)(
        ("PyCapsule_New", ctypes.pythonapi)
    )
    table = np._core._multiarray_umath._ARRAY_API  # type: ignore[attr-defined]
    api = ctypes.cast(open_capsule(table, None), ctypes.POINTER(pointer))
    current = ctypes.PYFUNCTYPE(python)(api[_GET_HANDLER])()
    usual = _Handler.from_address(open_capsule(current, _HANDLER))
    handler = _Handler.from_buffer_copy(usual)

    def malloc(context: int, size: int) -> int | None:
        address = usual.malloc(context, size)
        return ctypes.memset(address, _fill.value, size) if address else None

    handler.malloc = _Malloc(malloc)
    # An array may outlive this module, and still has to find how it is freed.
    ctypes.pythonapi.Py_IncRef(python((handler, _HANDLER)))
    capsule = new_capsule(ctypes.addressof(handler), _HANDLER, None)
    return ctypes.PYFUNCTYPE(python, python)(api[_SET_HANDLER]), capsule


@cache
def numba_versions() -> dict[str, Any]:
    """`np.empty` and `np.empty_like` for compiled code, which does not ask NumPy for memory."""
    from numba.core import cgutils
    from numba.extending import intrinsic, register_jitable

    @intrinsic
    def filled(typing: Any, array: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            made = context.make_array(array)(context, builder, arguments[0])
            address = cgutils.intp_t(ctypes.addressof(_fill))
            byte = builder.load(builder.inttoptr(address, cgutils.voidptr_t))
            cgutils.memset(builder, made.data, builder.mul(made.nitems, made.itemsize), byte)
            context.nrt.incref(builder, array, arguments[0])
            return arguments[0]

        return array(array), generate

    @register_jitable
    def empty(shape: Any, dtype: Any = np.float64) -> Any:
        return filled(np.empty(shape, dtype))

    @register_jitable
    def empty_like(prototype: Any, dtype: Any = None) -> Any:
        return filled(np.empty_like(prototype, dtype))

    return {"empty": empty, "empty_like": empty_like}
