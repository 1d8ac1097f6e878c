"""Vectors of four float64 for compiled code, for the loops that LLVM does not vectorize well.

    total = splat(0.0)
    for i in range(0, len(x) - 3, LANES):
        total = fma(load(x, i), load(y, i), total)
    return sum_lanes(total)

A vector lives in a register. It has + - * /, negation, abs() and v[lane]; a comparison gives a
mask, which has & | ~. A number may stand for a vector, and fills every lane. The arithmetic is
done as written, even under `jit`: nothing is reordered, and only `fma` fuses. All of it is generic
LLVM IR, so a processor with narrower vectors, or none, gives the right answer too.

An offset counts elements from the start of a contiguous array of any shape. Nothing checks bounds.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

LANES = 4
DOUBLES = ir.VectorType(ir.DoubleType(), LANES)
INTEGERS = ir.VectorType(ir.IntType(64), LANES)
_I32 = ir.IntType(32)
_NUMBERS = (types.Float, types.Integer, types.Boolean)

Emitter = Callable[..., Any]
"""emit(builder, *LLVM values) writes the instructions of one operation and returns their result."""


class Lanes(types.Type):
    def __init__(self, name: str) -> None:
        super().__init__(name)


VECTOR, MASK = Lanes("float64x4"), Lanes("maskx4")


@register_model(Lanes)
class _InRegister(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Lanes) -> None:
        # A mask's lanes are all ones or all zeros, as the processor keeps them.
        super().__init__(manager, kind, DOUBLES if kind == VECTOR else INTEGERS)


def operation(result: Any, *parameters: Any, of: Any = None) -> Callable[[Emitter], Any]:
    """Turn an emitter into a function for compiled code, or teach the operator `of` to use it.

    A parameter is a Numba type, or `types.Array` for any contiguous array, which reaches the
    emitter as (pointer to its data, Numba type of its elements).
    """

    def define(emit: Emitter) -> Any:
        def typer(*given: Any) -> Any:
            fits = len(given) == len(parameters) and all(map(_fits, given, parameters))
            return result if fits and (of is None or VECTOR in given or MASK in given) else None

        def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            triples = zip(values, signature.args, parameters, strict=True)
            value = emit(builder, *(_convert(context, builder, *triple) for triple in triples))
            return context.get_dummy_value() if result == types.none else value

        function = of or (lambda *arguments: None)
        # Numba reads the number of arguments off the typer's own signature.
        by_count = (
            lambda a: typer(a),
            lambda a, b: typer(a, b),
            lambda a, b, c: typer(a, b, c),
            lambda a, b, c, d: typer(a, b, c, d),
        )
        type_callable(function)(lambda context: by_count[len(parameters) - 1])
        for lanes_at in range(len(parameters)) if of else [None]:
            pattern = [Lanes if at == lanes_at else types.Any for at in range(len(parameters))]
            lower_builtin(function, *pattern)(lower)
        if of and len(parameters) == 2:  # or the two patterns above would tie
            lower_builtin(function, Lanes, Lanes)(lower)
        return function

    return define


def _fits(given: Any, wanted: Any) -> bool:
    if wanted is types.Array:
        return isinstance(given, types.Array) and given.layout in "CF"
    if wanted == types.intp:
        return isinstance(given, types.Integer)
    return given == wanted or (wanted in (VECTOR, types.float64) and isinstance(given, _NUMBERS))


def _convert(context: Any, builder: Any, value: Any, given: Any, wanted: Any) -> Any:
    if wanted is types.Array:
        return context.make_array(given)(context, builder, value).data, given.dtype
    if wanted == VECTOR and given != VECTOR:
        return _pack(builder, *[context.cast(builder, value, given, types.float64)] * LANES)
    return context.cast(builder, value, given, wanted)


def call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    """Call the LLVM intrinsic `llvm.<name>`."""
    kind = ir.FunctionType(result, [value.type for value in values])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}")
    return builder.call(function, values)


def _pack(builder: Any, *scalars: Any) -> Any:
    packed = ir.VectorType(scalars[0].type, LANES)(ir.Undefined)
    for lane, scalar in enumerate(scalars):
        packed = builder.insert_element(packed, scalar, _I32(lane))
    return packed


def _shuffle(builder: Any, a: Any, b: Any, *lanes: int) -> Any:
    return builder.shuffle_vector(a, b, ir.VectorType(_I32, LANES)(lanes))


# Memory


def _address(builder: Any, data: Any, offset: Any) -> Any:
    lanes = ir.VectorType(data.type.pointee, LANES)
    return builder.bitcast(builder.gep(data, [offset]), lanes.as_pointer())


def _first_lanes(builder: Any, count: Any) -> Any:
    return builder.icmp_signed("<", INTEGERS(list(range(LANES))), _pack(builder, *[count] * LANES))


@operation(VECTOR, types.Array, types.intp)
def load(builder: Any, array: Any, offset: Any) -> Any:
    """load(array, offset): four elements, as float64 whether they are floats or integers."""
    data, element = array
    lanes = builder.load(_address(builder, data, offset), align=1)
    if isinstance(element, types.Float):
        return builder.fpext(lanes, DOUBLES) if element.bitwidth < 64 else lanes
    return (builder.sitofp if getattr(element, "signed", False) else builder.uitofp)(lanes, DOUBLES)


@operation(types.none, types.Array, types.intp, VECTOR)
def store(builder: Any, array: Any, offset: Any, vector: Any) -> None:
    """store(float64 array, offset, vector)"""
    builder.store(vector, _address(builder, array[0], offset), align=1)


@operation(VECTOR, types.Array, types.intp, types.intp)
def load_first(builder: Any, array: Any, offset: Any, count: Any) -> Any:
    """load_first(float64 array, offset, count): reads only lanes below `count`; the rest are 0."""
    where, wanted = _address(builder, array[0], offset), _first_lanes(builder, count)
    return call(builder, "masked.load.v4f64.p0", DOUBLES, where, _I32(1), wanted, DOUBLES(None))


@operation(types.none, types.Array, types.intp, VECTOR, types.intp)
def store_first(builder: Any, array: Any, offset: Any, vector: Any, count: Any) -> None:
    """store_first(float64 array, offset, vector, count): writes only lanes below `count`."""
    where, wanted = _address(builder, array[0], offset), _first_lanes(builder, count)
    call(builder, "masked.store.v4f64.p0", ir.VoidType(), vector, where, _I32(1), wanted)


@operation(types.none, types.Array, types.intp)
def prefetch(builder: Any, array: Any, offset: Any) -> None:
    """prefetch(array, offset): start fetching that cache line. Harmless past the array's end."""
    where = builder.bitcast(builder.gep(array[0], [offset]), cgutils.voidptr_t)
    for_reading, keep_close, as_data = _I32(0), _I32(3), _I32(1)
    call(builder, "prefetch.p0", ir.VoidType(), where, for_reading, keep_close, as_data)


# Lane by lane


def _arithmetic(instruction: str) -> Emitter:
    # Numba adds its fast-math flags to an instruction that has none; this one changes nothing.
    return lambda builder, *vectors: getattr(builder, instruction)(*vectors, flags=["afn"])


def _function(name: str) -> Emitter:
    return lambda builder, *vectors: call(builder, f"{name}.v4f64", DOUBLES, *vectors)


def _comparison(sign: str) -> Emitter:
    def emit(builder: Any, a: Any, b: Any) -> Any:
        compare = builder.fcmp_unordered if sign == "!=" else builder.fcmp_ordered  # NaN != NaN
        return builder.sext(compare(sign, a, b), INTEGERS)

    return emit


def _pick(sign: str) -> Emitter:
    return lambda builder, a, b: builder.select(builder.fcmp_ordered(sign, a, b), a, b)


def _truth(builder: Any, mask: Any) -> Any:
    return builder.icmp_signed("<", mask, INTEGERS(None))


for _name, _kind, _emit in (
    ("add", VECTOR, _arithmetic("fadd")),
    ("sub", VECTOR, _arithmetic("fsub")),
    ("mul", VECTOR, _arithmetic("fmul")),
    ("truediv", VECTOR, _arithmetic("fdiv")),
    ("and", MASK, ir.IRBuilder.and_),
    ("or", MASK, ir.IRBuilder.or_),
):
    for _operator in (f"__{_name}__", f"__i{_name}__"):
        operation(_kind, _kind, _kind, of=getattr(operator, _operator))(_emit)
for _name, _sign in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}.items():
    operation(MASK, VECTOR, VECTOR, of=getattr(operator, _name))(_comparison(_sign))
operation(VECTOR, VECTOR, of=operator.neg)(_arithmetic("fneg"))
operation(VECTOR, VECTOR, of=abs)(_function("fabs"))
operation(MASK, MASK, of=operator.invert)(lambda b, mask: b.xor(mask, INTEGERS([-1] * LANES)))

sqrt = operation(VECTOR, VECTOR)(_function("sqrt"))
# a * b + c, rounded once where the processor can and twice where it cannot.
fma = operation(VECTOR, VECTOR, VECTOR, VECTOR)(_function("fmuladd"))
# With a NaN on either side, these two give their second argument.
minimum = operation(VECTOR, VECTOR, VECTOR)(_pick("<"))
maximum = operation(VECTOR, VECTOR, VECTOR)(_pick(">"))


@operation(VECTOR, MASK, VECTOR, VECTOR)
def select(builder: Any, mask: Any, a: Any, b: Any) -> Any:
    """select(mask, a, b): `a` in the lanes where the mask holds, `b` in the others."""
    return builder.select(_truth(builder, mask), a, b)


# Across lanes


def _fold(combine: Emitter) -> Emitter:
    def emit(builder: Any, vector: Any) -> Any:
        for partner in ((2, 3, 0, 1), (1, 0, 3, 2)):
            vector = combine(builder, vector, _shuffle(builder, vector, vector, *partner))
        return builder.extract_element(vector, _I32(0))

    return emit


def _mask_bits(sign: str, bits: int) -> Emitter:
    nibble = ir.IntType(LANES)
    return lambda b, mask: b.icmp_unsigned(sign, b.bitcast(_truth(b, mask), nibble), nibble(bits))


splat = operation(VECTOR, VECTOR)(lambda builder, filled: filled)
vector = operation(VECTOR, *[types.float64] * LANES)(_pack)
operation(types.float64, VECTOR, types.intp, of=operator.getitem)(ir.IRBuilder.extract_element)
sum_lanes = operation(types.float64, VECTOR)(_fold(_arithmetic("fadd")))
max_lanes = operation(types.float64, VECTOR)(_fold(_pick(">")))  # may miss a NaN
any_lane = operation(types.boolean, MASK)(_mask_bits("!=", 0b0000))
all_lanes = operation(types.boolean, MASK)(_mask_bits("==", 0b1111))


@operation(types.UniTuple(VECTOR, LANES), *[VECTOR] * LANES)
def transpose(builder: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    """transpose(a, b, c, d): the four columns of the matrix that has these rows."""
    columns = [
        _shuffle(builder, _shuffle(builder, a, b, *pairs), _shuffle(builder, c, d, *pairs), *half)
        for half in ((0, 1, 4, 5), (2, 3, 6, 7))
        for pairs in ((0, 4, 2, 6), (1, 5, 3, 7))
    ]
    return cgutils.pack_array(builder, columns)
