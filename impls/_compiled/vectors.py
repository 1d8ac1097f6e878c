"""Vectors of any width for compiled code, for the loops that LLVM does not vectorize well.

    total = splat(0.0)
    for i in range(0, count, LANES):
        total = fma(load_first(x, i, count - i), load_first(y, i, count - i), total)
    return sum_lanes(total)

A vector has + - * /, negation, abs() and v[lane]; a comparison gives a mask, which has & and |. A
number may stand for a vector, and fills every lane. Only `fma` fuses. All of it is generic LLVM IR:
a vector wider than the processor's takes several registers, and gives the same answer.
"""

import operator
from typing import Any

from llvmlite import binding, ir
from numba import config, types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import lower_cast, models, register_model

from impls._compiled.pointers import INDEX, in_llvm, is_true, llvm, operation


def _has_avx512() -> bool:
    """Whether the processor that Numba compiles for has it. Both answers are in the cache's key."""
    features = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
    return "+avx512f" in features and config.CPU_NAME in (None, binding.get_host_cpu_name())


LANES = 8 if _has_avx512() else 4
"""The float64 in one register, and the width of a vector unless one is given."""
STRIP = 4 * LANES
"""A width of four registers: enough independent work to fill the wait for one instruction."""

_I32 = ir.IntType(32)
_ONE_REGISTER = types.IntegerLiteral(LANES)


class Vector(types.Type):
    def __init__(self, element: Any, width: int) -> None:
        self.element, self.width = element, width
        super().__init__(f"vector({element}, {width})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Vector) -> None:
        super().__init__(manager, kind, ir.VectorType(in_llvm(kind.element), kind.width))


@lower_cast(types.Number, Vector)
def _number_to_vector(context: Any, builder: Any, given: Any, wanted: Vector, value: Any) -> Any:
    return _filled(builder, context.cast(builder, value, given, wanted.element), wanted.width)


def shuffle(builder: Any, a: Any, b: Any, lanes: Any) -> Any:
    return builder.shuffle_vector(a, b, ir.VectorType(_I32, len(lanes))(list(lanes)))


def _filled(builder: Any, number: Any, width: int) -> Any:
    one = builder.insert_element(ir.VectorType(number.type, 1)(None), number, _I32(0))
    return shuffle(builder, one, one, [0] * width)


def _suffix(kind: Any) -> str:
    return f"v{kind.count}{kind.element.intrinsic_name}"


@operation
def splat(number: Any, width: Any = None) -> Any:
    """splat(number, width=LANES): a float32 in every lane, or any other number as float64."""
    element = number if number == types.float32 else types.float64
    lanes, extra = (width or _ONE_REGISTER).literal_value, [width] if width else []
    return Vector(element, lanes)(element, *extra), lambda to, x, *_: _filled(to, x, lanes)


@operation
def to_singles(vector: Any) -> Any:
    result = Vector(types.float32, vector.width)
    return result(vector), lambda builder, x: builder.fptrunc(x, in_llvm(result))


# Memory


def _address(builder: Any, pointer: Any, at: Any, width: int) -> Any:
    lanes = ir.VectorType(pointer.type.pointee, width)
    return builder.bitcast(builder.gep(pointer, [at]), lanes.as_pointer())


def _below(builder: Any, count: Any, width: int) -> Any:
    lanes = ir.VectorType(count.type, width)(list(range(width)))
    return builder.icmp_signed("<", lanes, _filled(builder, count, width))


@operation
def load(pointer: Any, at: Any, width: Any = None) -> Any:
    """load(pointer, at, width=LANES). Bools come as the bytes 0 and 1."""
    is_bool = pointer.element == types.boolean
    lanes, extra = (width or _ONE_REGISTER).literal_value, [width] if width else []

    def emit(builder: Any, p: Any, i: Any, *_: Any) -> Any:
        stored = builder.load(_address(builder, p, i, lanes), align=1)
        return builder.zext(is_true(builder, stored), stored.type) if is_bool else stored

    return Vector(types.uint8 if is_bool else pointer.element, lanes)(pointer, INDEX, *extra), emit


@operation
def store(pointer: Any, at: Any, vector: Any) -> Any:
    """store(pointer, at, vector)"""
    kind = Vector(pointer.element, getattr(vector, "width", LANES))

    def emit(builder: Any, p: Any, i: Any, x: Any) -> None:
        builder.store(x, _address(builder, p, i, kind.width), align=1)

    return types.none(pointer, INDEX, kind), emit


def masked_load(builder: Any, pointer: Any, at: Any, count: Any, rest: Any) -> Any:
    width = rest.type.count
    where, wanted = _address(builder, pointer, at, width), _below(builder, count, width)
    name = f"masked.load.{_suffix(rest.type)}.p0"
    return llvm(builder, name, rest.type, where, _I32(1), wanted, rest)


@operation
def load_first(pointer: Any, at: Any, count: Any, rest: Any = None) -> Any:
    """load_first(pointer, at, count, rest=splat(0.0)): reads only the lanes below `count`."""
    kind = rest or Vector(types.float64, LANES)

    def emit(builder: Any, p: Any, i: Any, n: Any, others: Any = None) -> Any:
        result = cgutils.alloca_once(builder, in_llvm(kind))
        # Some processors have no masked load, and on others the masked store is very slow.
        with builder.if_else(builder.icmp_signed(">=", n, n.type(kind.width)), True) as (
            whole,
            part,
        ):
            with whole:
                builder.store(builder.load(_address(builder, p, i, kind.width), align=1), result)
            with part:
                builder.store(masked_load(builder, p, i, n, others or in_llvm(kind)(None)), result)
        return builder.load(result)

    return kind(pointer, INDEX, INDEX, *[rest] * bool(rest)), emit


@operation
def store_first(pointer: Any, at: Any, vector: Any, count: Any) -> Any:
    """store_first(pointer, at, vector, count): writes only the lanes below `count`."""

    def emit(builder: Any, p: Any, i: Any, x: Any, n: Any) -> None:
        where = _address(builder, p, i, vector.width)
        with builder.if_else(builder.icmp_signed(">=", n, n.type(vector.width)), True) as (
            whole,
            part,
        ):
            with whole:
                builder.store(x, where, align=1)
            with part:
                name, wanted = (
                    f"masked.store.{_suffix(x.type)}.p0",
                    _below(builder, n, vector.width),
                )
                llvm(builder, name, ir.VoidType(), x, where, _I32(1), wanted)

    return types.none(pointer, INDEX, vector, INDEX), emit


@operation
def keep_first(vector: Any, count: Any) -> Any:
    """keep_first(vector, count): the lanes below `count`, and 0 in the others."""

    def emit(builder: Any, x: Any, n: Any) -> Any:
        return builder.select(_below(builder, n, vector.width), x, x.type(None))

    return vector(vector, INDEX), emit


# Lane by lane


def _lanewise(emit: Any, of: Any = None, gives_mask: bool = False) -> Any:
    def define(*given: Any) -> Any:
        kind = next(kind for kind in given if isinstance(kind, Vector))
        result = Vector(types.boolean, kind.width) if gives_mask else kind
        return result(*[kind] * len(given)), emit

    return operation(define, of, Vector)


def _function(name: str) -> Any:
    return lambda builder, x, *more: llvm(builder, f"{name}.{_suffix(x.type)}", x.type, x, *more)


def _comparison(sign: str) -> Any:
    def emit(builder: Any, a: Any, b: Any) -> Any:
        if isinstance(a.type.element, ir.IntType):
            return builder.icmp_signed(sign, a, b)
        return (builder.fcmp_unordered if sign == "!=" else builder.fcmp_ordered)(sign, a, b)

    return emit


def _pick(sign: str) -> Any:
    return lambda builder, a, b: builder.select(builder.fcmp_ordered(sign, a, b), a, b)


_INSTRUCTIONS = {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}
for _name, _instruction in (_INSTRUCTIONS | {"and": "and_", "or": "or_"}).items():
    for _operator in (f"__{_name}__", f"__i{_name}__"):
        _lanewise(getattr(ir.IRBuilder, _instruction), getattr(operator, _operator))
for _name, _sign in {"lt": "<", "le": "<=", "gt": ">", "eq": "==", "ne": "!="}.items():
    _lanewise(_comparison(_sign), getattr(operator, _name), gives_mask=True)
_lanewise(ir.IRBuilder.fneg, operator.neg)
_lanewise(_function("fabs"), abs)

sqrt = _lanewise(_function("sqrt"))
fma = _lanewise(_function("fmuladd"))
"""a * b + c, rounded once where the processor can and twice where it cannot."""
minimum, maximum = _lanewise(_pick("<")), _lanewise(_pick(">"))
"""With a NaN on either side, these two give their second argument."""


@operation
def select(mask: Any, a: Any, b: Any) -> Any:
    """select(mask, a, b): `a` in the lanes where the mask holds, `b` in the others."""
    kind = next((x for x in (a, b) if isinstance(x, Vector)), Vector(types.float64, mask.width))
    return kind(mask, kind, kind), ir.IRBuilder.select


# Across lanes


def _halved(builder: Any, combine: Any, x: Any, width: int) -> Any:
    while (half := x.type.count // 2) >= width:
        halves = (shuffle(builder, x, x, range(start, start + half)) for start in (0, half))
        x = combine(builder, *halves)
    return x


def _fold(combine: Any) -> Any:
    def emit(builder: Any, x: Any) -> Any:
        return builder.extract_element(_halved(builder, combine, x, 1), _I32(0))

    return operation(lambda vector: (vector.element(vector), emit))


sum_lanes = _fold(ir.IRBuilder.fadd)
max_lanes = _fold(_pick(">"))
"""It may miss a NaN."""
operation(
    lambda vector, lane: (vector.element(vector, INDEX), ir.IRBuilder.extract_element),
    operator.getitem,
    Vector,
)


@operation
def with_lane(vector: Any, lane: Any, number: Any) -> Any:
    """with_lane(vector, lane, number): a copy with that lane replaced."""
    signature = vector(vector, INDEX, vector.element)
    return signature, lambda builder, x, at, value: builder.insert_element(x, value, at)


@operation
def bits(mask: Any) -> Any:
    """bits(mask): an integer with a bit for each lane, so 0 if the mask holds in none."""
    packed, word = ir.IntType(mask.width), in_llvm(INDEX)
    return INDEX(mask), lambda builder, x: builder.zext(builder.bitcast(x, packed), word)


@operation
def four_sums(*vectors: Any) -> Any:
    """four_sums(a, b, c, d): a vector of four, each the sum of the lanes of one of these."""

    def emit(builder: Any, *values: Any) -> Any:
        def fold(x: Any, y: Any, *picks: tuple[int, ...]) -> Any:
            return builder.fadd(*(shuffle(builder, x, y, pick) for pick in picks))

        a, b, c, d = (_halved(builder, ir.IRBuilder.fadd, x, 4) for x in values)
        pairs = (0, 4, 2, 6), (1, 5, 3, 7)
        return fold(fold(a, b, *pairs), fold(c, d, *pairs), (0, 1, 6, 7), (2, 3, 4, 5))

    return Vector(types.float64, 4)(*vectors), emit
