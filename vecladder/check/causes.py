"""Causes that show in the two results alone. Each is "" unless its evidence is there."""

import math
import numbers
import sys
from typing import Any

import numpy as np

from vecladder.check.gap import Gap, as_floats
from vecladder.check.pairing import Mismatch
from vecladder.load.call_graph import call_graph

_TOO_MANY_FOR_CHANCE = 3
_DECLARE_CANONICAL = "declare CHECK_CANONICAL(result, *arguments), which gives each result one form"


def broadcast_shape(mismatch: Mismatch) -> str:
    expected, got = mismatch.shapes or ((), ())
    if len(got) == 2 and got[0] == got[1] > 1 and expected in ((got[0],), (got[0], 1)):
        return f"a broadcast shape: ({got[0]},) with ({got[0]}, 1) gives {got}"
    return ""


def wrap_around(gap: Gap) -> str:
    values = _whole_values(gap)
    widths = gap.pair.got.itemsize, gap.pair.expected.values.itemsize
    for bits in (64, 32, 16, 8) if values else ():
        # One difference in 256 is a multiple of 2^8 by chance, so a narrow type must show too.
        if (bits >= 32 or bits // 8 in widths) and all(
            (expected - got) % 2**bits == 0 and min(abs(expected), abs(got)) < 2**bits
            for expected, got in values
        ):
            return f"integer wrap-around: the two differ by a multiple of 2^{bits}"
    return ""


def rounded_integers(gap: Gap) -> str:
    values = _whole_values(gap) if gap.exact else []
    for name, bits in (("float64", 53), ("float32", 24)):
        # Such a float keeps only the leading bits: the rest are 0, and the error is in them.
        units = [2 ** max(got.bit_length() - bits, 0) for _, got in values]
        telling = math.prod(units) >= (2 if bits == 53 else 32)  # else it may well be chance
        if telling and all(
            unit > 1 and got % unit == 0 and abs(expected - got) <= 4 * unit
            for (expected, got), unit in zip(values, units, strict=True)
        ):
            return f"lost precision: integers above 2^{bits} have only the digits of {name}"
    return ""


def truncation(gap: Gap) -> str:
    if gap.exact:
        return ""
    expected, got = as_floats(gap.pair.expected.values).real, as_floats(gap.pair.got).real
    integers = gap.pair.got.dtype.kind in "iu" and (got.any() or got.size >= _TOO_MANY_FOR_CHANCE)
    evident = integers or np.count_nonzero(gap.got) >= _TOO_MANY_FOR_CHANCE
    if evident and any(np.array_equal(cut(expected), got) for cut in (np.trunc, np.floor)):
        return "integer truncation: every value is the reference's without its fraction"
    return ""


def narrow_float(gap: Gap) -> str:
    expected, got = gap.pair.expected.values, gap.pair.got
    if (
        expected.dtype.kind not in "fc"
        or got.dtype.kind not in "fc"
        or np.isinf(gap.distance).any()
    ):
        return ""
    for narrow in (np.float16, np.float32):
        eps = float(np.spacing(narrow(1)))
        if eps > gap.eps and gap.error < min(16 * eps, 0.01):
            stored = np.finfo(got.dtype).eps == eps
            fractions = narrow is np.float32 and np.any(got.real % 2.0**-8)
            cause = f"lost precision: the values have only the digits of {narrow.__name__}"
            if stored:
                return cause
            if fractions and np.array_equal(got.real.astype(narrow), got.real):
                return f"{cause}, from that type or from subtracting nearly equal numbers"
    return ""


def jax_default(function: Any) -> str:
    jax = sys.modules.get("jax")
    named = call_graph(function).names & {"jax", "jnp"} or type(function).__module__.startswith(
        "jax"
    )
    if jax and named and not jax.config.jax_enable_x64:
        return '. That is JAX\'s default: see jax.config.update("jax_enable_x64", True)'
    return ""


def other_sign(gap: Gap) -> str:
    expected, got = _numbers(gap)
    telling = gap.at.size >= _TOO_MANY_FOR_CHANCE or not gap.exact
    if expected.size and telling and _close(np.abs(expected), np.abs(got), gap):
        return f"the same up to sign. If either sign is right, {_DECLARE_CANONICAL}"
    return ""


def shift_by_one(gap: Gap) -> str:
    expected, got = _numbers(gap)
    for axis in range(expected.ndim):
        ours, theirs = np.moveaxis(expected, axis, 0), np.moveaxis(got, axis, 0)
        for word, a, b in (("later", ours[:-1], theirs[1:]), ("earlier", ours[1:], theirs[:-1])):
            if len(a) > 1 and np.unique(a).size >= _TOO_MANY_FOR_CHANCE and _close(a, b, gap):
                along = f" along axis {axis}" * (expected.ndim > 1)
                return f"a shift by one: each value comes one place {word}{along}"
    if gap.exact and np.unique(expected).size >= _TOO_MANY_FOR_CHANCE:
        for word, step in (("more", 1), ("less", -1)):
            if np.all(got - expected == step):
                return f"a shift by one: each value is 1 {word} than the reference's"
    return ""


def other_order(gap: Gap) -> str:
    expected, got = _numbers(gap)
    telling = np.unique(expected).size >= _TOO_MANY_FOR_CHANCE
    if telling and _close(np.sort(expected, axis=None), np.sort(got, axis=None), gap):
        return f"the same values in another order. If any order is right, {_DECLARE_CANONICAL}"
    return ""


def factor_between(gaps: list[Gap]) -> float | None:
    """The one number by which every value is the reference's, if there are enough to tell."""
    expected, got = (np.concatenate([_numbers(g)[side].ravel() for g in gaps]) for side in (0, 1))
    if np.unique(expected[expected != 0]).size < _TOO_MANY_FOR_CHANCE:
        return None
    largest = np.argmax(np.abs(expected))
    factor = got[largest] / expected[largest]
    rounding = gaps[0].eps ** 0.5 * abs(got[largest])
    slack = np.minimum(np.abs(expected * (factor - 1)) / 100, rounding)
    fits = factor and not factor.imag and np.all(np.abs(got - factor * expected) <= slack)
    return float(factor.real) if fits else None


def _numbers(gap: Gap) -> tuple[np.ndarray, np.ndarray]:
    """Both whole leaves, as floats; empty if floats cannot stand for them."""
    sides = gap.pair.expected.values, gap.pair.got
    if any(side.dtype.kind not in "iufc" for side in sides):
        return np.empty(0), np.empty(0)
    expected, got = (as_floats(side).reshape(side.shape) for side in sides)
    if gap.exact and max(np.abs(expected).max(), np.abs(got).max()) >= 2**53:
        return np.empty(0), np.empty(0)
    return expected, got


def _close(a: np.ndarray, b: np.ndarray, gap: Gap) -> bool:
    """Far closer than the two results are."""
    if gap.exact:
        return bool(np.array_equal(a, b))
    farthest = gap.distance[np.isfinite(gap.distance)].max(initial=0)
    slack = min(gap.eps**0.5 * gap.scale, farthest / 1000)
    return bool(np.allclose(a, b, rtol=0, atol=slack, equal_nan=True))


def _whole_values(gap: Gap) -> list[tuple[int, int]]:
    """Some of the values that differ, if they are all whole numbers."""
    some = gap.at[gap.unexplained][:100]
    sides: list[Any] = [gap.pair.expected.values.flat[some], gap.pair.got.flat[some]]
    if not all(_is_whole(value) for side in sides for value in side):
        return []
    return [(int(expected), int(got)) for expected, got in zip(*sides, strict=True)]


def _is_whole(value: Any) -> bool:
    if isinstance(value, float | np.floating):
        return abs(float(value)) < 2**53 and float(value).is_integer()
    return isinstance(value, numbers.Integral)
