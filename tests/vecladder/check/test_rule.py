"""The rule of agreement: each constant is pinned from both sides, and the clock has no say."""

import math
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import linalg, signal

from benchmarks.agreement.corpus import examples
from tests.vecladder.check.pairs import (
    Pair,
    checked,
    each,
    normal,
)
from vecladder.check import gap
from vecladder.check.rounding import directed_rounding, pi_rounded_up


def verdict(pair):
    complaint = pair.complaint()
    return next((v for v in ("disagree", "inconclusive") if f"fast {v}" in complaint), "agree")


def scaled(factor, setup=None):
    return Pair(setup or normal(), lambda x: 2 * x, lambda x: 2 * x * factor, (33,))


def one_pass_variance(offset):
    return Pair(normal(offset=offset), np.var, lambda x: (x * x).mean() - x.mean() ** 2, (200,))


def hilbert(size):
    def by_qr(A, b):
        Q, R = np.linalg.qr(A)
        return linalg.solve_triangular(R, Q.T @ b)

    return Pair(lambda n, rng: (linalg.hilbert(n), rng.random(n)), np.linalg.solve, by_qr, (size,))


def nearly_cancelling(share):
    def setup(n, rng):
        x = rng.uniform(1, 2, n)
        return x, x * 1.1 * (1 - share)

    return Pair(
        setup, lambda x, y: (x * 1.1 - y) / share, lambda x, y: (x + x / 10 - y) / share, (50,)
    )


def in_another_thread(function):
    """Directed rounding does not reach it, as with JAX, so only nudges show its noise."""
    pool = ThreadPoolExecutor(1)
    pool.submit(int).result()
    return lambda *arguments: pool.submit(function, *arguments).result()


def slope(cube):
    return in_another_thread(lambda x: (cube(x + 1e-4) - cube(x - 1e-4)) / 2e-4)


def counted_calls():
    calls = []
    Pair(normal(), lambda x: calls.append(1) or 2 * x, lambda x: 2.000001 * x, (5,)).complaint()
    return "few" if len(calls) < 100 else "many"


CASES = {
    "30 last places": (scaled(1 + 30 * 2.0**-52), "agree"),
    "1,000 last places": (scaled(1 + 1000 * 2.0**-52), "disagree"),
    "a float16 sum": (Pair(normal(1, 3, np.float16), sum, np.sum, (5, 33)), "agree"),
    "a float16 sum without its first term": (
        Pair(normal(1, 3, np.float16), sum, lambda x: x[1:].sum(), (5, 33)),
        "disagree",
    ),
    "a long sum": (Pair(normal(offset=5), sum, math.fsum, (20_000,)), "agree"),
    "a long sum, a little off": (
        Pair(normal(offset=5), sum, lambda x: math.fsum(x) * (1 + 1e-11), (2000,)),
        "disagree",
    ),
    "eleven digits kept": (one_pass_variance(300), "agree"),
    "eight digits kept": (one_pass_variance(1e4), "disagree"),
    "an ill-conditioned solve": (hilbert(9), "agree"),
    "a singular solve": (hilbert(13), "inconclusive"),
    "four digits left": (nearly_cancelling(2e-12), "agree"),
    "two digits left": (nearly_cancelling(2e-14), "inconclusive"),
    "noise that only nudges show": (
        Pair(normal(), slope(lambda v: v**3), slope(lambda v: v * v * v), (200,)),
        "agree",
    ),
    "digits lost on an offset": (
        Pair(
            normal(offset=1e9),
            lambda x: x - x.mean(),
            lambda x: (x + 1e13 - 1e13) - x.mean(),
            (200,),
        ),
        "disagree",
    ),
    "digits lost to a far larger number": (
        Pair(
            normal(offset=1e6),
            lambda x: np.sin(x),
            lambda x: np.sin(x * 1.1 + 3e11 - 3e11 - x * 0.1),
            (200,),
        ),
        "disagree",
    ),
    "the tails of a pulse": (
        Pair(
            lambda n, rng: (rng.normal(size=n) * np.exp(-np.arange(n) / 20), rng.random(9)),
            np.convolve,
            signal.fftconvolve,
            (2000,),
        ),
        "agree",
    ),
    "values beside a spike": (
        Pair(
            lambda n, rng: (np.append(1e11 / 3, rng.random(n)), rng.random(3)),
            np.convolve,
            signal.fftconvolve,
            (50,),
        ),
        "disagree",
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_the_verdict(name):
    pair, expected = CASES[name]
    assert verdict(pair) == expected


@pytest.mark.parametrize("factor", [100, 0.01])
@pytest.mark.parametrize(
    "constant",
    ["UNMEASURED_ULPS", "MARGIN", "DIGITS_KEPT", "DIGITS_LEFT", "NUDGE_ULPS", "NUDGES", "FENCE"],
)
def test_no_constant_can_be_moved_100_times(monkeypatch, constant, factor):
    value = getattr(gap, constant) * factor
    if constant == "DIGITS_KEPT":  # an exponent: it is the error allowed that moves
        value = gap.DIGITS_KEPT + math.log(factor) / math.log(2.0**-52)
    monkeypatch.setattr(gap, constant, int(value) if constant == "NUDGES" else value)
    assert counted_calls() == "many" or any(
        verdict(pair) != expected for pair, expected in CASES.values()
    )


def test_a_wrong_rung_costs_few_calls():
    assert counted_calls() == "few"


@pytest.mark.parametrize("pause", [0, 0.11])
def test_the_clock_does_not_decide_what_is_equal(pause):
    def clipped(z):
        time.sleep(pause)
        return np.maximum(np.exp(z), 1e-13)

    tails = Pair(lambda n, rng: (np.linspace(-35, 5, n),), each(math.exp), clipped, (9,))
    assert verdict(tails) == "disagree"


def test_a_float32_argument_loosens_only_what_depends_on_it():
    def setup(n, rng):
        return rng.random(n), rng.random(n, np.float32)

    def loop(wide, narrow):
        return math.fsum(wide), math.fsum(narrow)

    assert verdict(Pair(setup, loop, lambda a, b: (a.sum(), b.sum()))) == "agree"
    assert verdict(Pair(setup, loop, lambda a, b: (a.sum(dtype="f4"), b.sum()))) == "disagree"


def test_a_loop_that_never_ends_when_rounded_up_is_stopped():
    def series(x):
        term = total = 1.0
        k = 0
        while total + term != total:
            k += 1
            term *= 5 * abs(x[0]) / k
            total += term
        return total - math.exp(5 * abs(x[0]))

    assert verdict(Pair(normal(offset=3), series, lambda x: 1e-3, (3,))) == "disagree"


def test_the_rounding_is_put_back_after_an_error():
    tiny = 1e-30
    with pytest.raises(ZeroDivisionError), directed_rounding(0), pi_rounded_up(sum):
        assert 1 + tiny != 1 - tiny
        raise ZeroDivisionError
    assert 1 + tiny == 1 - tiny
    assert math.pi == np.pi == math.acos(-1)


def test_digits_lost_in_the_smallest_values_are_pointed_out():
    pair, _ = CASES["the tails of a pulse"]
    result = checked({"loop": pair.loop, "fast": pair.fast}, pair.setup, sizes=pair.sizes)
    assert any("smallest values have few right digits" in note for note in result.notes)


@pytest.mark.parametrize("example", list(examples("design"))[::17], ids=str)
def test_a_sample_of_the_corpus(example):
    assert example.check_the_right_one().verdict == "agree"
    with np.errstate(all="ignore"):
        mistaken = example.check_a_wrong_one()
    assert mistaken is None or mistaken.verdict == "disagree"
