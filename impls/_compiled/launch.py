"""The step from Python into a compiled function: arrays become pointers, and parts get threads.

The threads are Numba's own, started through `numba_parallel_for`, the C function behind `prange`.
Numba does not document it, so the tests run it under each threading layer that is installed.
`parallel=True` would do the same job, but compiles the whole function twice more.
"""

from collections.abc import Callable
from functools import cache
from types import FunctionType
from typing import Any

import numba
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from impls._compiled.pointers import Pointer, emit_call

NO_POOL = (0, 0)
"""Given in place of `thread_pool()`, it makes the calling thread run every part."""

_WORD, _INT, _DOUBLE, _VOID = ir.IntType(64), ir.IntType(32), ir.DoubleType(), ir.VoidType()
_start: Any = None  # `launcher` replaces it in each copy of `_launch`


@cache
def thread_pool() -> tuple[int, int]:
    """Return the addresses of two C functions: one runs a loop on the threads, one counts them."""
    numba.get_num_threads()  # starts the threading layer, which defines the two
    loop, count = map(binding.address_of_symbol, ("numba_parallel_for", "get_num_threads"))
    return loop, count


def _launch(address: int, parts: int, pool: tuple[int, int], arguments: Any) -> float:
    return _start(address, parts, pool, arguments)


def launcher(parameters: list[Any], in_parts: bool) -> Callable[..., float]:
    """Return a `_launch` for a function of these parameters, after (part, parts) if `in_parts`."""

    @intrinsic
    def start(typing: Any, address: Any, parts: Any, pool: Any, given: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            function, count, addresses, packed = values
            arguments = _convert_each(context, builder, packed, given, parameters)
            if in_parts:
                return _run_parts(builder, function, count, addresses, arguments)
            return emit_call(builder, function, _DOUBLE, arguments)

        return types.float64(address, parts, pool, given), emit

    # A global and not a closure, which Numba's cache would pickle into a new key on every run.
    return FunctionType(_launch.__code__, globals() | {"_start": start})


def _convert_each(context: Any, builder: Any, packed: Any, given: Any, wanted: Any) -> list[Any]:
    items = zip(cgutils.unpack_tuple(builder, packed), given, wanted, strict=True)
    return [_convert(context, builder, *item) for item in items]


def _convert(context: Any, builder: Any, value: Any, given: Any, wanted: Any) -> Any:
    if isinstance(wanted, Pointer):
        if (given.dtype, given.layout) != (wanted.element, "C"):
            raise TypeError(f"{given} is not a contiguous array of {wanted.element}")
        return context.make_array(given)(context, builder, value).data
    if isinstance(wanted, types.BaseTuple):
        fields = _convert_each(context, builder, value, given, wanted)
        return context.make_tuple(builder, wanted, fields)
    return context.cast(builder, value, given, wanted)


def _run_parts(builder: Any, address: Any, parts: Any, pool: Any, arguments: list[Any]) -> Any:
    """Run every part, each writing its result to a slot of its own, and add the slots in order.

    The pool's loop is parallel_for(task, arrays, lengths, steps, data, 0, array count, threads). It
    calls task(arrays, lengths, steps, data) on pieces of the arrays, as NumPy calls a ufunc. Our
    one array is the slots, so the position of a piece tells the task which parts to run.
    """
    loop, count_threads = cgutils.unpack_tuple(builder, pool)
    has_pool = builder.icmp_unsigned("!=", loop, _WORD(0))
    threads = cgutils.alloca_once_value(builder, _INT(1))
    with builder.if_then(has_pool):
        builder.store(emit_call(builder, count_threads, _INT, []), threads)
    # With fewer slots than threads, the workqueue layer would give them all to one thread.
    fewest = builder.sext(builder.load(threads), _WORD)
    length = builder.select(builder.icmp_signed("<", parts, fewest), fewest, parts)
    slots = builder.alloca(_DOUBLE, length)
    data = cgutils.make_anonymous_struct(builder, [address, slots, parts, *arguments])
    job = [cgutils.alloca_once_value(builder, value) for value in (slots, length, _WORD(8), data)]
    task = _define_task(builder.module, [pointer.type for pointer in job])
    with builder.if_else(has_pool) as (on_threads, in_this_thread):
        with on_threads:
            emit_call(builder, loop, _VOID, [task, *job, _WORD(0), _WORD(1), builder.load(threads)])
        with in_this_thread:
            builder.call(task, job)
    total = cgutils.alloca_once_value(builder, _DOUBLE(0))
    with cgutils.for_range(builder, parts) as part:
        result = builder.load(builder.gep(slots, [part.index]))
        builder.store(builder.fadd(builder.load(total), result), total)
    return builder.load(total)


def _define_task(module: Any, parameters: list[Any]) -> Any:
    """Define the function that runs the parts whose slots are in one piece."""
    task = ir.Function(module, ir.FunctionType(_VOID, parameters), "task")
    task.linkage = "internal"
    builder = ir.IRBuilder(task.append_basic_block())
    piece, length, _, data = map(builder.load, task.args)
    address, slots, parts, *arguments = cgutils.unpack_tuple(builder, data)
    offset = builder.sub(builder.ptrtoint(piece, _WORD), builder.ptrtoint(slots, _WORD))
    with cgutils.for_range(builder, length) as slot:
        part = builder.add(builder.udiv(offset, _WORD(8)), slot.index)
        with builder.if_then(builder.icmp_signed("<", part, parts)):
            result = emit_call(builder, address, _DOUBLE, [part, parts, *arguments])
            builder.store(result, builder.gep(slots, [part]))
    builder.ret_void()
    return task
