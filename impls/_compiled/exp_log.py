"""exp and log of a vector of any width, good to about one unit in the last place.

`math.exp` takes one number at a time, which would leave all but one lane idle. A float64 is a
power of two times a number near 1. So both functions handle the power of two by moving bits, and
the small rest with a polynomial.
"""

import math
from typing import Any

from llvmlite import ir

from impls._compiled.pointers import call_intrinsic, operation

# log 2 in two parts. The first has 32 bits, so its product with an exponent is exact.
_LN2_HIGH = math.floor(math.log(2) * 2**32) / 2**32
_LN2_LOW = 1.9082149292705877e-10
_TWO_TO_52 = 2.0**52  # adding it rounds a small float to an integer, which fills the low bits
_EXPONENT_BIAS = 1023
_UPSCALE = 54  # exp forms 2ᵏ⁺⁵⁴, which is a normal float even where eˣ is subnormal
_SQRT_HALF_BITS = 0x3FE6A09E667F3BCD


class _Emitter:
    """Writes LLVM instructions on vectors of one width. A Python number fills every lane."""

    def __init__(self, builder: Any, width: int) -> None:
        self.builder = builder
        self.floats = ir.VectorType(ir.DoubleType(), width)
        self.integers = ir.VectorType(ir.IntType(64), width)

    def vector(self, x: Any) -> Any:
        if isinstance(x, (int, float)):
            return (self.integers if isinstance(x, int) else self.floats)([x] * self.floats.count)
        return x

    def __call__(self, instruction: str, *operands: Any) -> Any:
        return getattr(self.builder, instruction)(*map(self.vector, operands))

    def fma(self, *terms: Any) -> Any:
        name = f"fmuladd.v{self.floats.count}f64"
        return call_intrinsic(self.builder, name, self.floats, *map(self.vector, terms))

    def polynomial(self, x: Any, coefficients: list[float]) -> Any:
        total = coefficients[-1]
        for coefficient in reversed(coefficients[:-1]):
            total = self.fma(total, x, coefficient)
        return total


@operation
def exp(vector: Any) -> Any:
    """exp(x), only for x ≤ 0, as in a softmax. A NaN stays a NaN.

    With x = k log 2 + r and k an integer, eˣ is 2ᵏ eʳ, and r is small enough for a Taylor series.
    """

    def emit(builder: Any, x: Any) -> Any:
        do = _Emitter(builder, vector.width)
        lowest = do.vector((0.25 - _EXPONENT_BIAS - _UPSCALE) * math.log(2))  # its 2ᵏ reads as 0
        x = builder.select(builder.fcmp_ordered(">", lowest, x), lowest, x)
        offset = _TWO_TO_52 + _EXPONENT_BIAS + _UPSCALE
        rounded = do.fma(x, 1 / math.log(2), offset)  # its low bits are the exponent of 2ᵏ⁺⁵⁴
        k = do("fsub", rounded, offset)
        r = do.fma(k, -_LN2_LOW, do.fma(k, -_LN2_HIGH, x))
        series = do.polynomial(r, [2.0**-_UPSCALE / math.factorial(order) for order in range(14)])
        power = do("shl", builder.bitcast(rounded, do.integers), 52)
        return do("fmul", series, builder.bitcast(power, do.floats))

    return vector(vector), emit


@operation
def log(vector: Any) -> Any:
    """log(x), only for x that is positive, finite and not subnormal. A NaN stays a NaN.

    With x = 2ᵏ (1 + f) and s = f / (2 + f), log(1 + f) is 2 atanh s. It is summed as f plus a small
    correction, so that the rounding of s hardly counts.
    """

    def emit(builder: Any, x: Any) -> Any:
        do = _Emitter(builder, vector.width)
        bits = do("add", builder.bitcast(x, do.integers), (_EXPONENT_BIAS << 52) - _SQRT_HALF_BITS)
        offset = builder.bitcast(do.vector(_TWO_TO_52), do.integers)
        exponent = do("or_", do("lshr", bits, 52), offset)
        k = do("fsub", builder.bitcast(exponent, do.floats), _TWO_TO_52 + _EXPONENT_BIAS)
        mantissa = do("add", do("and_", bits, (1 << 52) - 1), _SQRT_HALF_BITS)  # in [√½, √2)
        f = do("fsub", builder.bitcast(mantissa, do.floats), do.fma(x, 0.0, 1.0))  # 1, or NaN
        s = do("fdiv", f, do("fadd", f, 2.0))
        square, half_f2 = do("fmul", s, s), do("fmul", do("fmul", f, f), 0.5)
        # This series is (2 atanh s - 2s) / s³.
        series = do.polynomial(square, [2 / (2 * i + 3) for i in range(10)])
        correction = do.fma(s, do.fma(square, series, half_f2), do("fmul", k, _LN2_LOW))
        return do.fma(k, _LN2_HIGH, do("fadd", f, do("fsub", correction, half_f2)))

    return vector(vector), emit
