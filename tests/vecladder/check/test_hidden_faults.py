"""Faults that come and go, or that an ordinary call does not show."""

import dataclasses
import itertools
import threading
from collections import UserList
from collections.abc import Sequence
from types import SimpleNamespace

import numba
import numpy as np
import pytest

import vecladder
from tests.vecladder.check.pairs import NOT_VARIED, checked, normal
from vecladder.containers import computed, is_lazy
from vecladder.load.inputs import Inputs

TABLE = np.arange(3.0)


def failure_of(loop, fast, setup=None, sizes=(5, 40)):
    rung = checked({"loop": loop, "fast": fast}, setup or normal(), sizes).rungs[1]
    assert rung.verdict in ("disagree", "error")
    return rung.failure


def rises(x):
    return sum(b > a for a, b in itertools.pairwise(x))


@numba.njit
def rises_and_one_more(x):
    count = 0
    for i in range(len(x)):
        count += (x[i + 1] > x[i]) and i + 1 < len(x)
    return count


def test_a_stray_read_under_a_python_wrapper_is_caught_and_the_rung_keeps_its_own_code():
    failure = failure_of(rises, lambda x: rises_and_one_more(x))
    assert "out of bounds" in failure.cause
    assert len(rises_and_one_more.signatures) == 1
    assert rises_and_one_more(np.arange(9.0)[:3]) == 2


@numba.njit
def positives_unfilled(x):
    out = np.empty(len(x))
    for i in range(len(x)):
        if x[i] > 0:
            out[i] = x[i]
    return out


@pytest.mark.parametrize(
    "fast",
    [positives_unfilled, lambda x: np.positive(x, where=x > 0, out=None)],
    ids=["compiled", "where"],
)
def test_unwritten_memory_is_named(fast):
    assert "unwritten memory" in failure_of(lambda x: np.maximum(x, 0), fast).cause


def test_a_reference_that_returns_unwritten_memory_proves_nothing():
    result = checked([lambda x: np.empty(len(x)), np.zeros_like], normal(), (40,))
    assert result.rungs[1].verdict == "inconclusive"
    assert "never wrote" in result.rungs[1].failure.summary


def test_a_race_is_found_though_the_timing_has_one_thread():
    @numba.njit(parallel=True)
    def racing(x):
        total = np.zeros(2)
        for i in numba.prange(len(x)):
            total[int(x[i] > 0)] += 1
        return total

    if numba.config.NUMBA_NUM_THREADS < 2:
        pytest.skip("Numba has one thread")
    functions = {"loop": lambda x: np.bincount(x > 0, minlength=2) * 1.0, "racing": racing}
    result = vecladder.compare(functions, normal(), [10**6], threads=1, budget=0.01, **NOT_VARIED)
    assert result.verdicts["racing"] == "disagree"


def test_a_buffer_that_the_next_call_overwrites_is_a_disagreement():
    buffers = {}
    failure = failure_of(
        lambda x: 2 * x, lambda x: np.add(x, x, out=buffers.setdefault(len(x), np.zeros(len(x))))
    )
    assert "overwrites" in failure.summary


def test_an_answer_copied_from_the_references_scratch_is_a_disagreement():
    scratch = np.zeros(100)

    def loop(x):
        scratch[: len(x)] = 2 * x
        return scratch[: len(x)].copy()

    assert "left behind" in failure_of(loop, lambda x: scratch[: len(x)].copy()).cause


def test_a_view_of_the_input_is_only_noted():
    result = checked({"loop": lambda x: list(x)[::-1], "fast": lambda x: x[::-1]}, normal(), (9,))
    assert result.rungs[1].verdict == "agree"
    assert result.notes == ["fast: its result is a view of its input, and changes with it"]


def test_a_rung_that_changes_a_global_is_blamed_and_the_next_is_not():
    def careless(x):
        result = x * TABLE.sum()
        TABLE[0] += 1
        return result

    functions = {
        "loop": lambda x: x * sum(TABLE),
        "careless": careless,
        "good": lambda x: x * TABLE.sum(),
    }
    _, careless, good = checked(functions, normal(), (5, 9)).rungs
    assert "a changed global" in careless.failure.cause and "TABLE" in careless.failure.cause
    assert good.verdict == "agree"


def test_fastmath_is_named_where_it_drops_a_test_for_nan():
    def loop(x):
        total = 0.0
        for value in x:
            if value == value:
                total += value
        return total

    def setup(n, rng):
        return (np.append(rng.random(n), np.nan),)

    assert "fastmath" in failure_of(loop, numba.njit(fastmath=True)(loop), setup).cause


def test_a_rung_that_goes_wrong_while_it_is_timed_gets_no_time():
    calls = itertools.count()
    functions = {"loop": sum, "tires": lambda x: x.sum() * (next(calls) < 600)}
    result = vecladder.compare(functions, normal(), [100], budget=0.3, **NOT_VARIED)
    rung = result.results.ladders[0].rungs[1]
    assert (rung.verdict, rung.points) == ("disagree", [])


def test_a_check_of_trivial_sizes_alone_is_inconclusive():
    def setup(n, rng):
        assert n < 3
        return (np.ones(n),)

    assert checked([np.median, np.mean], setup).rungs[1].verdict == "inconclusive"


def test_a_copy_of_a_view_takes_only_what_it_spans():
    table = np.zeros((100_000, 10))
    (copy,) = Inputs(lambda n: table[:n, 0], 10, 0).fresh()
    assert copy.strides == (80,) and copy.base.nbytes < 1000


def test_an_argument_that_holds_a_lock_is_copied_all_the_same():
    state = SimpleNamespace(u=np.ones(5), lock=threading.Lock())

    def scaled(factor):
        return lambda held: held.u.__imul__(factor).sum()

    rung = checked([scaled(0.9), scaled(0.5)], args=(state,)).rungs[1]
    assert rung.verdict == "disagree" and state.u.sum() == 5


@pytest.mark.parametrize(
    "wrap",
    [lambda x: dict(enumerate(x)).values(), np.polynomial.Polynomial],
    ids=["values", "callable"],
)
def test_no_part_of_a_result_passes_unseen(wrap):
    assert failure_of(lambda x: (1, wrap(x)), lambda x: (1, wrap(-x))).digits == 0


class Deferred:
    def __init__(self, x):
        self.x = x

    def __array__(self, dtype=None, copy=None):
        return 2 * self.x


class DeferredItems(Sequence):
    def __init__(self, x):
        self.x = x

    def __len__(self):
        return len(self.x)

    def __getitem__(self, i):
        return 2 * self.x[i]


@pytest.mark.parametrize("lazy", [Deferred, DeferredItems])
def test_work_that_reading_a_result_does_is_part_of_the_call(lazy):
    done = computed({"part": lazy(np.arange(3))})["part"]
    assert type(done) in (list, np.ndarray) and list(done) == [0, 2, 4]
    assert not is_lazy(UserList([1]))
    assert checked([lambda x: x + x, lazy], normal(), (5,)).rungs[1].verdict == "agree"


def test_a_nan_is_not_a_masked_value():
    def masked(x):
        return np.ma.masked_less(x, 0)

    failure = failure_of(masked, lambda x: np.ma.array(masked(x).filled(np.nan)))
    assert "is_missing" in failure.summary


def test_a_none_stands_for_a_masked_value_and_for_nothing_else():
    def loop(x):
        return [None if value < 0 else value / 10 for value in x]

    functions = [
        loop,
        lambda x: np.ma.masked_less(x, 0) * 0.1,
        lambda x: np.ma.masked_less(x, 1) * 0.1,
    ]
    for order in (functions, [functions[1], loop, functions[2]]):
        assert [r.verdict for r in checked(order, normal(), (5, 40)).rungs[1:]] == [
            "agree",
            "disagree",
        ]


def test_two_classes_that_store_the_same_may_compute_other_properties():
    def stats(reduce):
        total = property(lambda self: reduce(self.x))
        return dataclasses.make_dataclass(reduce.__name__, ["x"], namespace={"total": total})

    by_sum, by_mean = stats(np.sum), stats(np.mean)
    _, same, other = checked([by_sum, by_sum, by_mean], normal(), (5,)).rungs
    assert (same.verdict, other.verdict) == ("agree", "inconclusive")
    assert "properties were not compared" in other.failure.summary


@pytest.mark.parametrize("reduce", [np.sum, np.asarray])
def test_a_reference_whose_answer_never_varies_proves_nothing(reduce):
    functions = [lambda x: reduce(x > 2), lambda x: reduce(x > 3), lambda x: reduce(x > 0)]
    _, lucky, wrong = checked(functions, lambda n, rng: rng.random(n), (5, 40)).rungs
    assert (lucky.verdict, wrong.verdict) == ("inconclusive", "disagree")
    assert "the same answer at every size" in lucky.failure.summary
    assert checked(functions[:1] * 2, normal(2), (5, 40)).rungs[1].verdict == "agree"


def test_another_order_of_keys_and_a_mask_of_integers_are_pointed_out():
    def notes(*functions):
        return " ".join(checked(functions, normal(), (5, 40)).notes)

    def ranked(x):
        return {int(i): x[i] for i in np.argsort(x)}

    assert "another order" in notes(ranked, lambda x: dict(enumerate(x)))
    assert "0 and 1 for False and True" in notes(lambda x: x > 0, lambda x: 1 * (x > 0))
    assert notes(ranked, ranked) == notes(lambda x: x > 0, lambda x: list(x > 0)) == ""


def test_a_reference_that_underflows_is_named():
    functions = [lambda x: x.prod() ** (1 / len(x)), lambda x: np.exp(np.log(x).mean())]
    failure = checked(functions, lambda n, rng: rng.random(n), (2000,)).rungs[1].failure
    assert failure.cause.startswith("underflow in ") and "may be the one" in failure.cause


def test_a_stray_read_in_a_gufunc_is_caught():
    @numba.guvectorize(["(f8[:], i8[:])"], "(n)->()")
    def gufunc(x, count):
        count[0] = 0
        for i in range(len(x)):
            count[0] += (x[i + 1] > x[i]) and i + 1 < len(x)

    assert "out of bounds" in failure_of(rises, gufunc).cause


@pytest.mark.parametrize(
    ("part", "verdict"),
    [(lambda x: lambda: x, "inconclusive"), (lambda x: (np.mean, np.exp, float), "agree")],
    ids=["closure", "named"],
)
def test_a_part_that_cannot_be_compared_is_no_pass(part, verdict):
    rung = checked([lambda x: (x.sum(), part(x))] * 2, normal(), (5,)).rungs[1]
    assert rung.verdict == verdict
    assert not rung.failure or "holds a function, which cannot be" in rung.failure.summary


def test_unreached_lines_are_the_users_own_and_named_once():
    def total(x):
        if len(x) > 99:
            return 0.0
        return x.sum()

    functions = {"library": np.sum, "one": lambda x: total(x), "other": lambda x: total(x)}
    line = total.__code__.co_firstlineno + 2
    assert checked(functions, normal(), (5,)).notes == [f"one, other: no trial reached line {line}"]


def test_numbas_generator_is_left_as_it_was():
    draw, seed = numba.njit(lambda: np.random.random()), numba.njit(lambda s: np.random.seed(s))
    seed(7)
    checked([np.sum, sum], normal(), (5,))
    assert draw() == np.random.RandomState(7).random()
