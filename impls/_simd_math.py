"""exp and log of a vector, good to about one unit in the last place, special values included."""

import math
from typing import Any

from impls._jit import inline
from impls._simd import (
    DOUBLES,
    INTEGERS,
    LANES,
    VECTOR,
    call,
    fma,
    maximum,
    minimum,
    operation,
    select,
)

# log 2 in two parts. The first has 32 bits, so its product with an exponent is exact.
LN2_HIGH = math.floor(math.log(2) * 2**32) / 2**32
LN2_LOW = 1.9082149292705877e-10
_LOG2_E = 1 / math.log(2)
_SMALLEST_NORMAL = 2.0**-1022
_SQRT_HALF_BITS = 0x3FE6A09E667F3BCD
_WHOLE = 2.0**52  # from here up, a float's low bits count in ones


def _polynomial(coefficients: list[float]) -> Any:
    """The function x → Σ coefficients[i] xⁱ, as two chains in x² that run side by side."""

    def emit(builder: Any, x: Any) -> Any:
        square = builder.fmul(x, x)
        chains = []
        for terms in (coefficients[::2], coefficients[1::2]):
            total = DOUBLES([terms[-1]] * LANES)
            for term in reversed(terms[:-1]):
                constant = DOUBLES([term] * LANES)
                total = call(builder, "fmuladd.v4f64", DOUBLES, total, square, constant)
            chains.append(total)
        return call(builder, "fmuladd.v4f64", DOUBLES, chains[1], x, chains[0])

    return operation(VECTOR, VECTOR)(emit)


_exp_series = _polynomial([1 / math.factorial(i) for i in range(2, 14)])  # (eʳ - 1 - r) / r²
_log_series = _polynomial([2 / (2 * i + 3) for i in range(10)])  # (2 atanh s - 2s) / s³, in s²


def _each(value: int) -> Any:
    return INTEGERS([value] * LANES)


@operation(VECTOR, VECTOR)
def _low_bits_as_exponent(builder: Any, x: Any) -> Any:
    return builder.bitcast(builder.shl(builder.bitcast(x, INTEGERS), _each(52)), DOUBLES)


@operation(VECTOR, VECTOR)
def _exponent_as_low_bits(builder: Any, x: Any) -> Any:
    """2⁵² + 1023 + k, for the k that brings x / 2ᵏ into [√½, √2)."""
    bits = builder.add(builder.bitcast(x, INTEGERS), _each((1023 << 52) - _SQRT_HALF_BITS))
    whole = builder.bitcast(DOUBLES([_WHOLE] * LANES), INTEGERS)
    return builder.bitcast(builder.or_(builder.lshr(bits, _each(52)), whole), DOUBLES)


@operation(VECTOR, VECTOR)
def _mantissa(builder: Any, x: Any) -> Any:
    """x / 2ᵏ for that same k."""
    bits = builder.sub(builder.bitcast(x, INTEGERS), _each(_SQRT_HALF_BITS))
    bits = builder.add(builder.and_(bits, _each((1 << 52) - 1)), _each(_SQRT_HALF_BITS))
    return builder.bitcast(bits, DOUBLES)


@inline
def exp(x: Any) -> Any:
    """eˣ = 2ᵏ eʳ, with k whole and |r| at most half of log 2."""
    x = minimum(710.0, maximum(-746.0, x))  # already infinity and 0; a NaN passes through
    k = fma(x, _LOG2_E, 1.5 * _WHOLE) - 1.5 * _WHOLE  # adding so much rounds the fraction off
    r = fma(k, -LN2_LOW, fma(k, -LN2_HIGH, x))
    # Multiplying 0 is quick, and a product that underflows to 0 is not.
    near_one = select(x == -746.0, 0.0, 1.0 + fma(r * r, _exp_series(r), r))
    # 2ᵏ comes in two halves, because it may not be a normal number although the result is.
    half = fma(k, 0.5, _WHOLE + 1023)
    other_half = (k + (_WHOLE + 1023)) - (half - (_WHOLE + 1023))
    return near_one * _low_bits_as_exponent(half) * _low_bits_as_exponent(other_half)


@inline
def log(x: Any) -> Any:
    """The natural logarithm of any x: -inf at 0, NaN below it."""
    subnormal = x < _SMALLEST_NORMAL
    result = log_of_normal(select(subnormal, x * _WHOLE, x), select(subnormal, -52.0, 0.0))
    result = select(x > 0.0, result, select(x == 0.0, -math.inf, math.nan))
    return select(x == math.inf, x, result)


@inline
def log_of_normal(x: Any, power_of_two: Any) -> Any:
    """log(x · 2^power_of_two), only for x that is positive, finite and not subnormal.

    With x = 2ᵏ (1 + f) and s = f / (2 + f), log(1 + f) is 2 atanh s. It is summed as f plus a small
    correction, so that the rounding of s hardly counts.
    """
    k = _exponent_as_low_bits(x) - (_WHOLE + 1023 - power_of_two)
    f = _mantissa(x) - 1.0
    s = f / (2.0 + f)
    square = s * s
    half_f2 = 0.5 * f * f
    correction = fma(s, fma(square, _log_series(square), half_f2), k * LN2_LOW) - half_f2
    return fma(k, LN2_HIGH, f + correction)
