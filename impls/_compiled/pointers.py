"""Bare pointers for compiled code, and the way to define an operation in LLVM's instructions.

Numba compiles a function again for each memory order and write flag of its arrays, counts
references to them, and tests every index for being negative. A pointer has none of that: only
`p[i]` and `p + i`. It has no length and keeps nothing alive, so the Python caller holds the array
and answers for the bounds.
"""

import operator
from collections.abc import Callable
from typing import Annotated, Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.datamodel import default_manager
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin, models, register_model

INDEX = types.int64


class Pointer(types.Type):
    def __init__(self, element: Any) -> None:
        self.element = element
        super().__init__(f"pointer({element})")


@register_model(Pointer)
class _PointerModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Pointer) -> None:
        super().__init__(manager, kind, manager[kind.element].get_data_type().as_pointer())


Doubles = Annotated[Any, Pointer(types.float64)]
Singles = Annotated[Any, Pointer(types.float32)]
Integers = Annotated[Any, Pointer(types.int64)]


def operation(define: Callable[..., Any], of: Any = None, on: Any = None) -> Any:
    """Define a function for compiled code by the LLVM instructions that it stands for.

    `define` is called with the Numba types of the arguments, and returns (signature, emit).
    `emit(builder, *values)` writes the instructions and returns their result. This is Numba's
    `intrinsic`, except that it allows default arguments, and can define an operator: `of` is then
    a function such as `operator.add`, and `on` the class of the types that it applies to.
    """
    function = of or (lambda *arguments: None)

    class Typing(AbstractTemplate):
        key, prefer_literal = function, of is None

        def generic(self, given: Any, keywords: Any) -> Any:
            ours = of is None or any(isinstance(kind, on) for kind in given)
            found = ours and define(*given)
            return found[0] if found else None

    infer_global(function, types.Function(Typing))

    @lower_builtin(function, *([on] if of else []), types.VarArg(types.Any))
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        result = define(*signature.args)[1](builder, *values)
        return context.get_dummy_value() if signature.return_type == types.none else result

    return function


def llvm_type(kind: Any) -> Any:
    return default_manager[kind].get_value_type()


def call_intrinsic(builder: Any, name: str, result: Any, *values: Any) -> Any:
    """Call the intrinsic `llvm.<name>`."""
    kind = ir.FunctionType(result, [value.type for value in values])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}")
    return builder.call(function, values)


def emit_call(builder: Any, address: Any, result: Any, values: Any) -> Any:
    """Call the function at an address that is known only at run time."""
    kind = ir.FunctionType(result, [value.type for value in values])
    return builder.call(builder.inttoptr(address, kind.as_pointer()), values)


def is_true(builder: Any, stored: Any) -> Any:
    """Any byte but 0 is True: the bools of a 1-bit image from Pillow are 255."""
    return builder.icmp_unsigned("!=", stored, stored.type(None))


def _add(pointer: Any, offset: Any) -> Any:
    return pointer(pointer, INDEX), lambda builder, p, i: builder.gep(p, [i])


def _get(pointer: Any, index: Any) -> Any:
    def emit(builder: Any, p: Any, i: Any) -> Any:
        value = builder.load(builder.gep(p, [i]), align=1)
        return is_true(builder, value) if pointer.element == types.boolean else value

    return pointer.element(pointer, INDEX), emit


def _set(pointer: Any, index: Any, value: Any) -> Any:
    signature = types.none(pointer, INDEX, pointer.element)
    return signature, lambda builder, p, i, x: builder.store(x, builder.gep(p, [i]))


operation(_add, operator.add, Pointer)
operation(_get, operator.getitem, Pointer)
operation(_set, operator.setitem, Pointer)


@operation
def pointer_to(address: Any, element: Any) -> Any:
    """Make a pointer from an integer address and a type such as `np.float32`."""
    result = Pointer(element.instance_type)
    return result(INDEX, element), lambda builder, at, _: builder.inttoptr(at, llvm_type(result))


@operation
def address_of(pointer: Any) -> Any:
    return INDEX(pointer), lambda builder, p: builder.ptrtoint(p, ir.IntType(64))


@operation
def call_address(address: Any, *arguments: Any) -> Any:
    """Run a function from `compile_to_address`. Nothing checks that it takes these types."""

    def emit(builder: Any, where: Any, *values: Any) -> Any:
        return emit_call(builder, where, ir.DoubleType(), values)

    return types.float64(INDEX, *map(types.unliteral, arguments)), emit


@operation
def prefetch(pointer: Any) -> Any:
    """Start loading the 64 bytes there into the cache. It is harmless outside the array."""

    def emit(builder: Any, p: Any) -> None:
        read, keep_cached, data = map(ir.IntType(32), (0, 3, 1))
        where = builder.bitcast(p, cgutils.voidptr_t)
        call_intrinsic(builder, "prefetch.p0", ir.VoidType(), where, read, keep_cached, data)

    return types.none(pointer), emit


@operation
def no_unroll() -> Any:
    """Stop LLVM from unrolling the loop that holds this call: a loop of few steps would lose."""
    empty_assembly = ir.FunctionType(ir.VoidType(), [])
    return types.none(), lambda builder: builder.asm(empty_assembly, "", "", [], side_effect=True)
