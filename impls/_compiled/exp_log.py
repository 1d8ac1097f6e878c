"""exp and log of a vector of any width, good to about one unit in the last place."""

import math
from typing import Any

from llvmlite import ir

from impls._compiled.pointers import llvm, operation

# log 2 in two parts. The first has 32 bits, so its product with an exponent is exact.
_LN2_HIGH = math.floor(math.log(2) * 2**32) / 2**32
_LN2_LOW = 1.9082149292705877e-10
_WHOLE = 2.0**52  # from here up, a float's low bits count in ones
_LIFT = 54  # 2ᵏ⁺⁵⁴ is a normal number for every eˣ above 0, and reads as 0 below those
_SQRT_HALF_BITS = 0x3FE6A09E667F3BCD


class _Arithmetic:
    """Writes instructions on vectors of one width. A Python number fills every lane."""

    def __init__(self, builder: Any, width: int) -> None:
        self.builder = builder
        self.floats = ir.VectorType(ir.DoubleType(), width)
        self.integers = ir.VectorType(ir.IntType(64), width)

    def each(self, x: Any) -> Any:
        if isinstance(x, (int, float)):
            return (self.integers if isinstance(x, int) else self.floats)([x] * self.floats.count)
        return x

    def __call__(self, instruction: str, *operands: Any) -> Any:
        return getattr(self.builder, instruction)(*map(self.each, operands))

    def fma(self, *terms: Any) -> Any:
        name = f"fmuladd.v{self.floats.count}f64"
        return llvm(self.builder, name, self.floats, *map(self.each, terms))

    def polynomial(self, x: Any, coefficients: list[float]) -> Any:
        total = coefficients[-1]
        for coefficient in reversed(coefficients[:-1]):
            total = self.fma(total, x, coefficient)
        return total


@operation
def exp(vector: Any) -> Any:
    """exp(x), only for x ≤ 0, as in a softmax: 2ᵏ eʳ, with k whole. A NaN stays one."""

    def emit(builder: Any, x: Any) -> Any:
        do = _Arithmetic(builder, vector.width)
        floor = do.each((0.25 - 1023 - _LIFT) * math.log(2))  # its k gives 0, also if rounded down
        x = builder.select(builder.fcmp_ordered(">", floor, x), floor, x)
        rounder = _WHOLE + 1023 + _LIFT  # adding it leaves the exponent of 2ᵏ⁺⁵⁴ in the low bits
        rounded = do.fma(x, 1 / math.log(2), rounder)
        k = do("fsub", rounded, rounder)
        r = do.fma(k, -_LN2_LOW, do.fma(k, -_LN2_HIGH, x))
        series = do.polynomial(r, [2.0**-_LIFT / math.factorial(order) for order in range(14)])
        power = do("shl", builder.bitcast(rounded, do.integers), 52)
        return do("fmul", series, builder.bitcast(power, do.floats))

    return vector(vector), emit


@operation
def log(vector: Any) -> Any:
    """log(x), only for x that is positive, finite and not subnormal. A NaN stays one.

    With x = 2ᵏ (1 + f) and s = f / (2 + f), log(1 + f) is 2 atanh s. It is summed as f plus a small
    correction, so that the rounding of s hardly counts.
    """

    def emit(builder: Any, x: Any) -> Any:
        do = _Arithmetic(builder, vector.width)
        pattern = do("add", builder.bitcast(x, do.integers), (1023 << 52) - _SQRT_HALF_BITS)
        exponent = do("or_", do("lshr", pattern, 52), builder.bitcast(do.each(_WHOLE), do.integers))
        k = do("fsub", builder.bitcast(exponent, do.floats), _WHOLE + 1023)
        mantissa = do("add", do("and_", pattern, (1 << 52) - 1), _SQRT_HALF_BITS)  # in [√½, √2)
        f = do("fsub", builder.bitcast(mantissa, do.floats), do.fma(x, 0.0, 1.0))  # 1, or NaN
        s = do("fdiv", f, do("fadd", f, 2.0))
        square, half_f2 = do("fmul", s, s), do("fmul", do("fmul", f, f), 0.5)
        series = do.polynomial(
            square, [2 / (2 * i + 3) for i in range(10)]
        )  # (2 atanh s - 2s) / s³
        correction = do.fma(s, do.fma(square, series, half_f2), do("fmul", k, _LN2_LOW))
        return do.fma(k, _LN2_HIGH, do("fadd", f, do("fsub", correction, half_f2)))

    return vector(vector), emit
