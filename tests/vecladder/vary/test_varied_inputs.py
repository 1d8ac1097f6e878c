"""Inputs that `setup` never makes. Every claim is pasted into Python and tried."""

import gc
import math
import os
import types
import weakref

import numba
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.signal import fftconvolve

import vecladder
from tests.command_line import check, write_ladder
from tests.vecladder.check.pairs import Pair, checked, each, normal, uniform
from vecladder.load.functions import ladder_of
from vecladder.load.ladder import CheckOptions
from vecladder.settings import INPUT_KINDS, Settings
from vecladder.vary.search import BaseInput
from vecladder.worker import check_steps
from vecladder.worker.bench import Bench


def only(*kinds):
    return CheckOptions(never=tuple(set(INPUT_KINDS) - set(kinds)))


def found(pair, options):
    result = checked({"loop": pair.loop, "fast": pair.fast}, pair.setup, None, options)
    assert result.rungs[1].verdict == "agree"
    return result.rungs[1].differs_on


def small(setup):
    def limited(n, rng):
        assert n < 40
        return setup(n, rng)

    return limited


def with_edges(n, rng):
    return rng.uniform(0, 3, n), np.array([0.7, 1.9])


def with_kernel(n, rng):
    return rng.random(n + 3), np.array([0.25, 0.5, 0.25])


def frame(n, rng):
    return (pd.DataFrame({"a": rng.random(n), "name": rng.choice(["x", "y"], n)}),)


def records(n, rng):
    return ([{"id": i, "score": score} for i, score in enumerate(rng.random(n).tolist())],)


DIFFERING = [
    (
        "ties",
        Pair(
            normal(), lambda x: (x == x.max()) * 1, lambda x: np.eye(len(x), dtype=int)[x.argmax()]
        ),
    ),
    ("ties", Pair(with_edges, lambda x, e: [sum(v > e) for v in x], np.digitize)),
    ("ties", Pair(uniform(100), each(lambda v: int(v >= 37.3)), lambda x: (x > 37.3) * 1)),
    ("ties", Pair(uniform(9), each(lambda v: math.floor(v + 0.5)), lambda x: x.round())),
    ("zeros", Pair(normal(), each(lambda v: 1.0 if v >= 0 else -1.0), np.sign)),
    ("zeros", Pair(uniform(), each(lambda p: p and p * math.log(p)), lambda p: p * np.log(p))),
    (
        "zeros",
        Pair(
            lambda n, rng: (rng.random(n + 3), 2),
            lambda x, k: sum(x[: len(x) - k]),
            lambda x, k: x[:-k].sum(),
        ),
    ),
    (
        "ties",
        Pair(
            records,
            lambda rows: max(rows, key=lambda r: r["score"])["id"],
            lambda rows: max((r["score"], r["id"]) for r in rows)[1],
        ),
    ),
    ("negatives", Pair(uniform(9), each(lambda v: v % 2), lambda x: np.fmod(x, 2))),
    ("nan", Pair(normal(), each(lambda v: v if v > 0 else 0.0), lambda x: np.maximum(x, 0))),
    ("integers", Pair(uniform(9), each(lambda v: v / 3), lambda x: (x / 3).astype(x.dtype))),
    ("offset", Pair(normal(), np.logaddexp.reduce, lambda x: np.log(np.exp(x).sum()))),
    ("asymmetry", Pair(with_kernel, np.correlate, lambda x, k: np.convolve(x, k, "valid"))),
    ("layout", Pair(lambda n, rng: rng.random((n, 3)), np.ravel, lambda X: X.ravel("K"))),
    ("empty", Pair(uniform(), lambda x: max(x, default=0.0), np.max)),
    ("index", Pair(frame, lambda df: df.a.iloc[0], lambda df: df.a[0])),
]


@pytest.mark.parametrize(("kind", "pair"), DIFFERING, ids=[kind for kind, _ in DIFFERING])
def test_the_difference_is_found_shrunk_and_true_when_pasted(kind, pair):
    (difference,) = found(pair._replace(setup=small(pair.setup)), only(kind))
    assert difference.kind == kind and len(difference.arguments) < 200
    expected = pair.loop(*eval(difference.arguments))
    try:
        with np.errstate(all="ignore"):
            got = pair.fast(*eval(difference.arguments))
    except Exception as error:
        assert type(error).__name__ in difference.got
    else:
        assert not np.allclose(got, expected, equal_nan=True)


class Signal:
    def __init__(self, x):
        self.values = x


class Lengths:
    def __init__(self, values):
        if (values < 0).any():
            raise ValueError("a negative length")
        self.values = values


def remainders_of(holder):
    return Pair(
        small(lambda n, rng: holder(rng.random(n))),
        lambda held: held.values % 2,
        lambda held: np.fmod(held.values, 2),
    )


@pytest.mark.parametrize(
    "holder", [Signal, lambda x: types.SimpleNamespace(values=x, weigh=np.sqrt)]
)
def test_a_difference_in_an_object_that_cannot_be_pasted_is_still_reported(holder):
    (difference,) = found(remainders_of(holder), only("negatives"))
    assert "(values=np.array([-" in difference.arguments
    assert difference.arguments.endswith("cannot be pasted")


def test_a_difference_is_reported_though_the_pasted_frame_lacks_the_name_of_its_index():
    pair = Pair(
        small(lambda n, rng: pd.DataFrame({"x": rng.random(n)}).rename_axis("id")),
        lambda df: df.groupby("id").x.sum() % 2,
        lambda df: np.fmod(df.groupby("id").x.sum(), 2),
    )
    (difference,) = found(pair, only("negatives"))
    assert difference.arguments.endswith("cannot be pasted")


def test_values_that_the_users_class_refuses_are_no_finding():
    assert found(remainders_of(Lengths), only("negatives")) == []


def test_an_unchanged_object_that_cannot_be_pasted_is_taken_from_setup():
    pair = Pair(
        small(lambda n, rng: (rng.random(n), Signal("unused"))),
        lambda x, _: x % 2,
        lambda x, _: np.fmod(x, 2),
    )
    (difference,) = found(pair, only("negatives"))
    x, signal = eval(difference.arguments, {"np": np, "setup": pair.setup})
    assert x.min() < 0 and signal.values == "unused"


def test_a_right_rewrite_differs_on_nothing_and_what_was_tried_is_said():
    functions = {"loop": each(lambda v: 1 / (1 + v * v)), "fast": lambda x: 1 / (1 + x * x)}
    result = checked(functions, small(uniform()), None, CheckOptions())
    assert result.rungs[1].differs_on == []
    assert result.varied == [kind for kind in INPUT_KINDS if kind not in ("asymmetry", "index")]


def test_whole_numbers_and_zeros_are_not_blamed_for_the_ties_that_they_bring():
    pair = Pair(small(normal()), lambda x: len(set(x.tolist())), len)
    assert [each.kind for each in found(pair, only("ties", "zeros", "integers"))] == ["ties"]


def test_an_argument_derived_from_another_is_no_finding():
    def setup(n, rng):
        x = rng.random(n)
        return x, x * x

    assert (
        found(
            Pair(small(setup), lambda x, _: x * x, lambda _, squares: squares + 0),
            only("ties", "zeros", "nan"),
        )
        == []
    )


def test_what_the_reference_refuses_or_hangs_on_proves_nothing():
    def halvings(x):
        value, count = float(x.min()), 0
        while value < 1:
            value, count = 2 * value, count + 1
        return count + math.sqrt(x.min())

    pair = Pair(small(uniform()), halvings, lambda x: np.ceil(-np.log2(x.min())) + x.min() ** 0.5)
    assert found(pair, only("zeros", "negatives")) == []


def test_a_crash_on_a_varied_input_costs_only_that_trial_even_in_python():
    def fragile(x):
        return os.abort() if np.isnan(x).any() else np.fmod(x, 2)

    with pytest.warns(vecladder.DiffersWarning, match="(?s)negatives.*on nan.*crashed"):
        vecladder.assert_agree([lambda x: x % 2, fragile], uniform(), [5])


def test_a_compiled_rung_gets_at_most_two_more_signatures():
    compiled = numba.njit(lambda A, b: (A * b).sum())
    ladder = ladder_of(
        [lambda A, b: (A * b).sum(), compiled], lambda n, rng: (rng.random((n, 3)), rng.random(3))
    )
    bench, names = Bench(ladder, Settings()), tuple(ladder.rungs)[1:]
    base = BaseInput(5, 0, names, exact=False)
    for variation in check_steps.variations(bench, base)[0]:
        check_steps.try_variation(bench, base, variation, list(names))
    assert len(compiled.signatures) == 3


def test_compiled_code_is_not_risked_in_the_callers_own_process():
    result = checked([np.sum, numba.njit(lambda x: x.sum())], normal(), (5,), CheckOptions())
    assert result.varied == [] and "could not be sent" in result.notes[0]


@pytest.mark.parametrize(
    "make",
    [
        lambda x: x.tolist(),
        lambda x: sparse.lil_array(np.diag(x)),
        lambda x: [x, np.empty(0)],
        lambda x: pd.DataFrame({"x": x, "k": pd.array([None] + [1] * (len(x) - 1), "Int64")}),
    ],
    ids=["list", "sparse", "empty", "nullable"],
)
def test_any_container_can_be_varied(make):
    functions = [lambda held: (held, 1.0)] * 2
    result = checked(functions, lambda n, rng: (make(rng.random(n)),), (5,), CheckOptions())
    assert {"ties", "nan"} <= set(result.varied) and not result.rungs[1].differs_on


def test_an_exact_integer_beside_a_rounded_float_is_no_finding():
    pair = Pair(small(uniform(9)), lambda x: np.convolve(x, x), lambda x: fftconvolve(x, x))
    assert found(pair, only("integers")) == []


def test_a_kind_can_be_made_to_count_or_be_left_out():
    functions, setup = [lambda x: x % 2, lambda x: np.fmod(x, 2)], uniform()
    for counting in ({"strict": True}, {"check_also": ["negatives"]}):
        with pytest.raises(AssertionError, match=r"(?s)disagree.*differs on negatives"):
            vecladder.assert_agree(functions, setup, [5], **counting)
    vecladder.assert_agree(functions, setup, [5], strict=True, check_never="negatives")


def test_the_command_keeps_its_status_and_says_what_no_trial_reached(tmp_path):
    source = """\
        import numpy as np
        def setup(n, rng):
            return (np.linspace(1, 2, n),)
        def loop(x):
            if x.sum() == 123.456:
                return x
            if x.ndim > 1:
                raise ValueError(
                    f"one dimension, not {x.ndim}"
                )
            return np.array([v % 2 for v in x])
        def fast(x):
            return np.fmod(x, 2)
        CHECK_NEVER = ("nan",)
    """
    status, ladder = check(write_ladder(tmp_path, source), "--sizes", "5")
    assert (status, ladder["verdicts"]["fast"]) == (0, "agree")
    assert [each["kind"] for each in ladder["rungs"]["fast"]["differs_on"]] == ["negatives"]
    assert ladder["notes"] == [
        "setup ignores rng: every seed gives the same arguments",
        "loop: no trial reached line 6",
    ]


def test_data_that_were_varied_in_the_callers_process_are_freed_afterwards():
    data = np.random.default_rng(0).random(5)
    assert checked([np.sum, sum], lambda n, data=data: data, (5,), CheckOptions()).varied
    still_there = weakref.ref(data)
    del data
    gc.collect()
    assert still_there() is None
