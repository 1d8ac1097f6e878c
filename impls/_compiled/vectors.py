"""Vectors of any width for compiled code, for the loops that LLVM does not vectorize well.

    total = splat(0.0)
    for i in range(0, count, LANES):
        total = fma(load_first(x, i, count - i), load_first(y, i, count - i), total)
    return sum_lanes(total)

That is a dot product. `splat` puts one number in every lane, `fma(a, b, c)` is a * b + c, and
`load_first` fills the lanes past the end of the data with zeros, so the loop needs no special case
for its last step.

A vector has + - * /, negation, abs() and v[lane]. A comparison gives a *mask*, a bool for each
lane, which has & and |. A number may stand for a vector, and fills every lane. None of this is tied
to one processor: a vector wider than the processor's takes several registers.

The code rounds a count down to whole vectors with `count & -LANES`, as widths are powers of two.
"""

import operator
from typing import Any

from llvmlite import binding, ir
from numba import config, types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import lower_cast, models, register_model

from impls._compiled.pointers import INDEX, call_intrinsic, is_true, llvm_type, operation


def _has_avx512() -> bool:
    """Whether the processor that Numba compiles for has it. Both answers are in the cache's key."""
    features = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
    return "+avx512f" in features and config.CPU_NAME in (None, binding.get_host_cpu_name())


LANES = 8 if _has_avx512() else 4
"""How many float64 fit in one register. It is the width of a vector unless another is given."""
STRIP = 4 * LANES
"""The width of four registers. While one waits for its last result, the other three can work."""

_I32 = ir.IntType(32)
_ONE_REGISTER = types.IntegerLiteral(LANES)


class Vector(types.Type):
    def __init__(self, element: Any, width: int) -> None:
        self.element, self.width = element, width
        super().__init__(f"vector({element}, {width})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Vector) -> None:
        super().__init__(manager, kind, ir.VectorType(llvm_type(kind.element), kind.width))


@lower_cast(types.Number, Vector)
def _number_to_vector(context: Any, builder: Any, given: Any, wanted: Vector, value: Any) -> Any:
    return _fill(builder, context.cast(builder, value, given, wanted.element), wanted.width)


def shuffle(builder: Any, a: Any, b: Any, lanes: Any) -> Any:
    return builder.shuffle_vector(a, b, ir.VectorType(_I32, len(lanes))(list(lanes)))


def _fill(builder: Any, number: Any, width: int) -> Any:
    one = builder.insert_element(ir.VectorType(number.type, 1)(None), number, _I32(0))
    return shuffle(builder, one, one, [0] * width)


def _suffix(kind: Any) -> str:
    return f"v{kind.count}{kind.element.intrinsic_name}"


@operation
def splat(number: Any, width: Any = None) -> Any:
    """Put a number in every lane: a float32 as it is, and any other as float64."""
    element = number if number == types.float32 else types.float64
    lanes, extra = (width or _ONE_REGISTER).literal_value, [width] if width else []
    return Vector(element, lanes)(element, *extra), lambda to, x, *_: _fill(to, x, lanes)


@operation
def to_singles(vector: Any) -> Any:
    result = Vector(types.float32, vector.width)
    return result(vector), lambda builder, x: builder.fptrunc(x, llvm_type(result))


# Memory


def _address(builder: Any, pointer: Any, at: Any, width: int) -> Any:
    lanes = ir.VectorType(pointer.type.pointee, width)
    return builder.bitcast(builder.gep(pointer, [at]), lanes.as_pointer())


def _lanes_below(builder: Any, count: Any, width: int) -> Any:
    lanes = ir.VectorType(count.type, width)(list(range(width)))
    return builder.icmp_signed("<", lanes, _fill(builder, count, width))


def _if_whole(builder: Any, count: Any, width: int) -> Any:
    """Give whole vectors a branch without masks, which some processors lack or are slow at."""
    return builder.if_else(builder.icmp_signed(">=", count, count.type(width)), likely=True)


@operation
def load(pointer: Any, at: Any, width: Any = None) -> Any:
    """Load pointer[at : at + width]. Bools come as the bytes 0 and 1."""
    is_bool = pointer.element == types.boolean
    lanes, extra = (width or _ONE_REGISTER).literal_value, [width] if width else []

    def emit(builder: Any, p: Any, i: Any, *_: Any) -> Any:
        stored = builder.load(_address(builder, p, i, lanes), align=1)
        return builder.zext(is_true(builder, stored), stored.type) if is_bool else stored

    return Vector(types.uint8 if is_bool else pointer.element, lanes)(pointer, INDEX, *extra), emit


@operation
def store(pointer: Any, at: Any, vector: Any) -> Any:
    """Write the vector to pointer[at : at + width]."""
    kind = Vector(pointer.element, getattr(vector, "width", LANES))

    def emit(builder: Any, p: Any, i: Any, x: Any) -> None:
        builder.store(x, _address(builder, p, i, kind.width), align=1)

    return types.none(pointer, INDEX, kind), emit


def masked_load(builder: Any, pointer: Any, at: Any, count: Any, rest: Any) -> Any:
    width = rest.type.count
    where, wanted = _address(builder, pointer, at, width), _lanes_below(builder, count, width)
    name = f"masked.load.{_suffix(rest.type)}.p0"
    return call_intrinsic(builder, name, rest.type, where, _I32(1), wanted, rest)


@operation
def load_first(pointer: Any, at: Any, count: Any, rest: Any = None) -> Any:
    """Load only the first `count` lanes. `rest` gives the width, and the other lanes or else 0."""
    kind = rest or Vector(types.float64, LANES)

    def emit(builder: Any, p: Any, i: Any, n: Any, others: Any = None) -> Any:
        result = cgutils.alloca_once(builder, llvm_type(kind))
        with _if_whole(builder, n, kind.width) as (whole, partial):
            with whole:
                builder.store(builder.load(_address(builder, p, i, kind.width), align=1), result)
            with partial:
                builder.store(
                    masked_load(builder, p, i, n, others or llvm_type(kind)(None)), result
                )
        return builder.load(result)

    return kind(pointer, INDEX, INDEX, *[rest] * bool(rest)), emit


@operation
def store_first(pointer: Any, at: Any, vector: Any, count: Any) -> Any:
    """Write only the first `count` lanes."""

    def emit(builder: Any, p: Any, i: Any, x: Any, n: Any) -> None:
        where = _address(builder, p, i, vector.width)
        with _if_whole(builder, n, vector.width) as (whole, partial):
            with whole:
                builder.store(x, where, align=1)
            with partial:
                name = f"masked.store.{_suffix(x.type)}.p0"
                wanted = _lanes_below(builder, n, vector.width)
                call_intrinsic(builder, name, ir.VoidType(), x, where, _I32(1), wanted)

    return types.none(pointer, INDEX, vector, INDEX), emit


@operation
def keep_first(vector: Any, count: Any) -> Any:
    """Keep the first `count` lanes, and set the others to 0."""

    def emit(builder: Any, x: Any, n: Any) -> Any:
        return builder.select(_lanes_below(builder, n, vector.width), x, x.type(None))

    return vector(vector, INDEX), emit


# Lane by lane


def _lanewise(emit: Any, of: Any = None, gives_mask: bool = False) -> Any:
    def define(*given: Any) -> Any:
        kind = next(kind for kind in given if isinstance(kind, Vector))
        result = Vector(types.boolean, kind.width) if gives_mask else kind
        return result(*[kind] * len(given)), emit

    return operation(define, of, Vector)


def _function(name: str) -> Any:
    return lambda builder, x, *more: call_intrinsic(
        builder, f"{name}.{_suffix(x.type)}", x.type, x, *more
    )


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
    """Take `a` in the lanes where the mask is true and `b` in the others, like `np.where`."""
    kind = next((x for x in (a, b) if isinstance(x, Vector)), Vector(types.float64, mask.width))
    return kind(mask, kind, kind), ir.IRBuilder.select


# Across lanes


def _combine_halves(builder: Any, combine: Any, x: Any, width: int) -> Any:
    while (half := x.type.count // 2) >= width:
        halves = (shuffle(builder, x, x, range(start, start + half)) for start in (0, half))
        x = combine(builder, *halves)
    return x


def _across_lanes(combine: Any) -> Any:
    def emit(builder: Any, x: Any) -> Any:
        return builder.extract_element(_combine_halves(builder, combine, x, 1), _I32(0))

    return operation(lambda vector: (vector.element(vector), emit))


sum_lanes = _across_lanes(ir.IRBuilder.fadd)
max_lanes = _across_lanes(_pick(">"))
"""The largest lane. It may miss a NaN."""
operation(
    lambda vector, lane: (vector.element(vector, INDEX), ir.IRBuilder.extract_element),
    operator.getitem,
    Vector,
)


@operation
def with_lane(vector: Any, lane: Any, number: Any) -> Any:
    """Return a copy of the vector with that lane replaced."""
    signature = vector(vector, INDEX, vector.element)
    return signature, lambda builder, x, at, value: builder.insert_element(x, value, at)


@operation
def mask_bits(mask: Any) -> Any:
    """Return an integer with a bit for each lane of the mask. It is 0 if no lane is true."""
    packed, word = ir.IntType(mask.width), llvm_type(INDEX)
    return INDEX(mask), lambda builder, x: builder.zext(builder.bitcast(x, packed), word)


@operation
def four_sums(*vectors: Any) -> Any:
    """Sum the lanes of each of four vectors, and return the four sums as one vector."""

    def emit(builder: Any, *values: Any) -> Any:
        def fold(x: Any, y: Any, *picks: tuple[int, ...]) -> Any:
            return builder.fadd(*(shuffle(builder, x, y, pick) for pick in picks))

        a, b, c, d = (_combine_halves(builder, ir.IRBuilder.fadd, x, 4) for x in values)
        pairs = (0, 4, 2, 6), (1, 5, 3, 7)
        return fold(fold(a, b, *pairs), fold(c, d, *pairs), (0, 1, 6, 7), (2, 3, 4, 5))

    return Vector(types.float64, 4)(*vectors), emit
