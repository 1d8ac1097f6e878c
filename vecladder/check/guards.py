"""A call in which reading out of bounds raises, and new memory holds a byte of our choice.

Compiled code is guarded in a copy, which is never timed and never cached.
"""

import ctypes
import functools
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from types import CellType, FunctionType, ModuleType
from typing import Any

import numpy as np

from vecladder.container_types import container
from vecladder.load.call_graph import call_graph, functions_in, is_compiled, is_own, names_in
from vecladder.load.ladder import Function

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


class Recompiler:
    """Copies a function, with every Numba function under it compiled anew with other options."""

    def __init__(self, **options: Any) -> None:
        self._options = options
        self._compiled: dict[int, Any] = {}

    def copy_of(self, function: Function) -> Function:
        """Python code is copied on every call, so that it sees its globals as they are now."""
        self._made = dict(self._compiled)
        return self._copy(function, compiled=False)

    def _copy(self, value: Any, compiled: bool, names: tuple[str, ...] = ()) -> Any:
        if id(value) in self._made:
            return self._made[id(value)]
        if compiled and (value is np.empty or value is np.empty_like):
            return _filling_versions()["empty" if value is np.empty else "empty_like"]
        if isinstance(value, ModuleType) and (is_own(value) or (compiled and value is np)):
            shadow = ModuleType(value.__name__)
            vars(shadow).update(vars(value))
            for name in filter(vars(value).__contains__, names):
                setattr(shadow, name, self._copy(vars(value)[name], compiled))
            return shadow
        if isinstance(value, functools.partial):
            return functools.partial(
                self._copy(value.func, compiled), *value.args, **value.keywords
            )
        if not callable(value) and any(map(is_compiled, functions_in(value))):
            table = container(value)
            parts = {key: self._copy(part, compiled) for key, part in table.parts(value).items()}
            return table.rebuild(value, parts)
        if is_compiled(value) and hasattr(value, "py_func"):
            return self._function(value, value.py_func)
        if isinstance(value, FunctionType) and not compiled and call_graph(value).compiled:
            return self._function(value, value)
        return value

    def _function(self, original: Any, source: FunctionType) -> Any:
        namespace, names = dict(source.__globals__), tuple(names_in(source.__code__))
        cells = tuple(CellType() for _ in source.__closure__ or ())
        made: Any = FunctionType(source.__code__, namespace, None, source.__defaults__, cells)
        made.__kwdefaults__ = source.__kwdefaults__
        if compiled := original is not source:
            import numba

            options = {**original.targetoptions, "locals": original.locals, **self._options}
            made = self._compiled[id(original)] = numba.jit(**options)(made)
        self._made[id(original)] = made  # before what it calls, which may call it back
        for name in filter(namespace.__contains__, names):
            namespace[name] = self._copy(namespace[name], compiled, names)
        for cell, old in zip(cells, source.__closure__ or (), strict=True):
            cell.cell_contents = self._copy(old.cell_contents, compiled, names)
        return made


@cache
def _filling_versions() -> dict[str, Any]:
    """Numba allocates by itself, out of the reach of NumPy's handler."""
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
