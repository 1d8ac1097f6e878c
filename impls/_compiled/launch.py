"""The step from Python into a compiled function: arrays become pointers, and parts get threads.

The threads are Numba's own, through the C function behind `prange`. `parallel=True` would compile
the whole function twice more, and takes several times as long to start a call.
"""

from collections.abc import Callable
from types import FunctionType
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from impls._compiled.pointers import Pointer

_WORD, _INT, _DOUBLE, _VOID = ir.IntType(64), ir.IntType(32), ir.DoubleType(), ir.VoidType()
_start: Any = None  # each launcher has its own


def _launch(address: int, parts: int, loop: int, count_threads: int, arguments: Any) -> float:
    return _start(address, parts, loop, count_threads, arguments)


def launcher(parameters: list[Any], in_parts: bool) -> Callable[..., float]:
    """A `_launch` for functions with these parameters, after (part, parts) if `in_parts`."""

    @intrinsic
    def start(typing: Any, address: Any, parts: Any, loop: Any, count: Any, given: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            triples = zip(cgutils.unpack_tuple(builder, values[4]), given, parameters, strict=True)
            arguments = [_converted(context, builder, *triple) for triple in triples]
            if in_parts:
                return _all_parts(builder, values[0], values[1], values[2], values[3], arguments)
            return _call(builder, values[0], _DOUBLE, arguments)

        return types.float64(address, parts, loop, count, given), emit

    return FunctionType(_launch.__code__, globals() | {"_start": start})


def _converted(context: Any, builder: Any, value: Any, given: Any, wanted: Any) -> Any:
    if isinstance(wanted, Pointer):
        if (given.dtype, given.layout) != (wanted.element, "C"):
            raise TypeError(f"{given} is not a contiguous array of {wanted.element}")
        return context.make_array(given)(context, builder, value).data
    if isinstance(wanted, types.NamedUniTuple):  # a plain tuple gets here sooner than a named one
        wanted = types.UniTuple(wanted.dtype, wanted.count)
    return context.cast(builder, value, given, wanted)


def _call(builder: Any, address: Any, result: Any, values: list[Any]) -> Any:
    kind = ir.FunctionType(result, [value.type for value in values])
    return builder.call(builder.inttoptr(address, kind.as_pointer()), values)


def _all_parts(
    builder: Any, address: Any, parts: Any, loop: Any, count_threads: Any, arguments: list[Any]
) -> Any:
    """Run each part into its own slot, and add the slots up in order.

    `loop` is parallel_for(task, arrays, lengths, steps, data, 0, number of arrays, threads). It
    calls task(arrays, lengths, steps, data) on pieces of the arrays, as NumPy calls a ufunc.
    """
    threads = cgutils.alloca_once_value(builder, _INT(1))
    has_pool = builder.icmp_unsigned("!=", loop, _WORD(0))
    with builder.if_then(has_pool):
        builder.store(_call(builder, count_threads, _INT, []), threads)
    # With fewer slots than threads, the workqueue layer would give them all to one thread.
    team = builder.sext(builder.load(threads), _WORD)
    length = builder.select(builder.icmp_signed("<", parts, team), team, parts)
    slots = builder.alloca(_DOUBLE, length)
    frame = cgutils.make_anonymous_struct(builder, [address, slots, parts, *arguments])
    job = [cgutils.alloca_once_value(builder, value) for value in (slots, length, _WORD(8), frame)]
    task = _task(builder.module, [pointer.type for pointer in job])
    with builder.if_else(has_pool) as (together, alone):
        with together:
            _call(builder, loop, _VOID, [task, *job, _WORD(0), _WORD(1), builder.load(threads)])
        with alone:
            builder.call(task, job)
    total = cgutils.alloca_once_value(builder, _DOUBLE(0))
    with cgutils.for_range(builder, parts) as part:
        share = builder.load(builder.gep(slots, [part.index]))
        builder.store(builder.fadd(builder.load(total), share), total)
    return builder.load(total)


def _task(module: Any, parameters: list[Any]) -> Any:
    task = ir.Function(module, ir.FunctionType(_VOID, parameters), "task")
    task.linkage = "internal"
    builder = ir.IRBuilder(task.append_basic_block())
    piece, length, _, frame = map(builder.load, task.args)
    address, slots, parts, *arguments = cgutils.unpack_tuple(builder, frame)
    offset = builder.sub(builder.ptrtoint(piece, _WORD), builder.ptrtoint(slots, _WORD))
    with cgutils.for_range(builder, length) as slot:
        part = builder.add(builder.udiv(offset, _WORD(8)), slot.index)
        with builder.if_then(builder.icmp_signed("<", part, parts)):
            result = _call(builder, address, _DOUBLE, [part, parts, *arguments])
            builder.store(result, builder.gep(slots, [part]))
    builder.ret_void()
    return task
