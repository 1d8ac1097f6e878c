"""The exponentials of a softmax, whose arguments are never above 0.

`impls._simd_math.exp` spends most of its time waiting for its own results. This one needs no care
for overflow, and takes a whole strip through each step together, which fills the waits.
"""

import math
from typing import Any

from llvmlite import ir
from numba import types

from impls._simd import call, operation
from impls._simd_math import LN2_HIGH, LN2_LOW
from impls.patterns._tiles import TILE

_STRIP = ir.VectorType(ir.DoubleType(), TILE)
_BITS = ir.VectorType(ir.IntType(64), TILE)
_LIFT = 54  # 2ᵏ⁺⁵⁴ is a normal number for every result above 0, and reads as 0 below those
_ROUNDER = 2.0**52 + 1023 + _LIFT  # adding it leaves that power's exponent in the low bits


@operation(types.none, types.Array, types.intp)
def exp_strip(builder: Any, array: Any, offset: Any) -> None:
    """exp_strip(array, offset): replace 16 numbers x ≤ 0 by eˣ = 2ᵏ eʳ. A NaN stays one."""

    def each(number: float) -> Any:
        return _STRIP([number] * TILE)

    def fma(*terms: Any) -> Any:
        return call(builder, f"fmuladd.v{TILE}f64", _STRIP, *terms)

    where = builder.bitcast(builder.gep(array[0], [offset]), _STRIP.as_pointer())
    x, floor = builder.load(where, align=8), each(-(1023 + _LIFT) * math.log(2))
    r = builder.select(builder.fcmp_ordered(">", floor, x), floor, x)
    rounded = fma(r, each(1 / math.log(2)), each(_ROUNDER))
    k = builder.fsub(rounded, each(_ROUNDER), flags=["afn"])  # with a flag, Numba adds none
    for part in (LN2_HIGH, LN2_LOW):
        r = fma(k, each(-part), r)
    series = each(2.0**-_LIFT / math.factorial(13))
    for order in reversed(range(13)):
        series = fma(series, r, each(2.0**-_LIFT / math.factorial(order)))
    power = builder.shl(builder.bitcast(rounded, _BITS), _BITS([52] * TILE))
    builder.store(builder.fmul(series, builder.bitcast(power, _STRIP)), where, align=8)
