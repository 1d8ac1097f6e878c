"""Rungs that remember. Their work is a sleep, so that no load can hide it."""

import collections
import functools
import time
import timeit
from dataclasses import replace

import numba
import numpy as np
import pandas as pd
import pytest

from vecladder.load.functions import ladder_of
from vecladder.load.inputs import Inputs
from vecladder.measure import cache_detection, supply
from vecladder.measure.new_inputs import shuffled, variant
from vecladder.plan.check_and_time import check_and_time
from vecladder.project.repeated_calls import repeatable_call
from vecladder.settings import Settings
from vecladder.worker.bench import Bench
from vecladder.worker.cache_steps import detect_cache
from vecladder.worker.timing_steps import input_varies

WORK = 0.004


def total(x):
    time.sleep(WORK)
    return np.sum(x) * 1.5


def cached(key, function=total):
    seen = {}

    def rung(x):
        if key(x) not in seen:
            seen[key(x)] = function(x), x
        return seen[key(x)][0]

    return rung


def last_only():
    last = [None, None]

    def rung(x):
        if last[0] is not x:
            last[:] = x, total(x)
        return last[1]

    return rung


def with_a_table():
    table = functools.cache(lambda n: time.sleep(WORK) or np.full(n, 1.5))
    return lambda x: table(len(x)) @ x


def with_cached_keys():
    seen = {}

    def rung(table):
        key = table["keys"].tobytes()
        if key not in seen:
            seen[key] = total(table["keys"])
        return seen[key] * table["values"]

    return rung


class Holder:
    def __init__(self, x):
        self.x = x

    @functools.cached_property
    def total(self):
        return total(self.x)


def drawn(n, rng):
    return rng.random(n)


def fixed(n):
    return np.linspace(0, 1, n)


def content(x):
    return np.asarray(x).tobytes()


@functools.cache
def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


CASES = {
    "honest": (drawn, lambda: total, "one input"),
    "honest, one input": (fixed, lambda: total, "one input"),
    "table": (drawn, with_a_table, "one input"),
    "table, one input": (fixed, with_a_table, "one input"),
    "content": (drawn, lambda: cached(content), "new inputs"),
    "content, one input": (fixed, lambda: cached(content), None),
    "whole numbers, one input": (lambda n: np.arange(n), lambda: cached(content), None),
    "size alone, one input": (fixed, lambda: cached(len), None),
    "id": (drawn, lambda: cached(id), "new inputs"),
    "id, one input": (fixed, lambda: cached(id), "copies"),
    "the last input only": (drawn, last_only, "new inputs"),
    "lru_cache": (
        lambda n, rng: (tuple(rng.random(n)),),
        lambda: functools.cache(total),
        "new inputs",
    ),
    "lru_cache, one tuple": (
        lambda n: (tuple(range(n)),),
        lambda: functools.cache(total),
        None,
    ),
    "one text": (lambda n: "ab" * n, lambda: cached(str, lambda s: total(len(s))), None),
    "recursion on n": (lambda n: n, lambda: fibonacci(200) and fibonacci, None),
    "whole numbers beside floats, one input": (
        lambda n: {"keys": np.arange(n) % 7, "values": fixed(n)},
        with_cached_keys,
        None,
    ),
    "no floats in the result, one input": (fixed, lambda: len, "one input"),
    "n, honestly": (lambda n: n, lambda: total, "one input"),
    "in an argument": (
        lambda n, rng: Holder(drawn(n, rng)),
        lambda: lambda h: h.total,
        "new inputs",
    ),
    "in the one argument": (lambda n: Holder(fixed(n)), lambda: lambda h: h.total, "copies"),
}


@pytest.mark.parametrize("case", CASES)
def test_what_a_rung_remembers(case):
    setup, make, expected = CASES[case]
    bench = Bench(ladder_of({"loop": total, "rung": make()}, setup), Settings())
    assert (
        detect_cache(bench, "rung", 100, False, input_varies(bench, 100), WORK).supply == expected
    )


def test_a_cache_that_two_rungs_share_is_found_in_both():
    shared = cached(content)
    bench = Bench(ladder_of({"a": shared, "b": shared}, drawn), Settings())
    assert [detect_cache(bench, name, 100, False, True, WORK).supply for name in "ab"] == [
        "new inputs"
    ] * 2


@pytest.mark.parametrize("hangs", [False, True])
def test_a_rung_that_refuses_variants_is_examined_on_copies(hangs):
    def strict(x):
        while x[-1] != 1:
            assert hangs
        return remembering(x)

    remembering = cached(id)
    bench = Bench(ladder_of([total, strict], fixed), Settings())
    assert detect_cache(bench, "strict", 100, False, False, WORK).supply == "copies"


def test_a_variant_keeps_order_range_and_permutations():
    (ordered,) = variant((np.arange(5, 105),), 0)
    assert (np.diff(ordered) >= 0).all() and ordered[0] == 5 and ordered[-1] < 104
    (order,) = variant((np.random.default_rng(0).permutation(50),), 0)
    assert sorted(order) == list(range(50))
    frame = pd.DataFrame({"key": [1, 2, 1], "value": [1.0, 0.0, 3.0]})
    changed, mode, scale = variant((frame, "mean", 2.0), 0)
    assert changed["key"].equals(frame["key"]) and (mode, scale) == ("mean", 2.0)
    assert changed["value"].tolist() == pytest.approx([0.98, 0, 2.94], rel=0.011)


def timed(ladder):
    settings = Settings(sizes=(100,), budget=0.05, quick=True)
    bench = Bench(ladder, settings)
    return check_and_time([bench], ladder.outline(), settings)


def test_every_sample_of_a_remembering_rung_does_the_work():
    result = timed(ladder_of({"loop": total, "rung": cached(content)}, drawn))
    assert min(result.rungs[1].points[0].samples[0]) >= WORK
    assert any("a new input at n=100" in note and note.endswith("rung") for note in result.notes)


def test_with_no_unseen_input_there_is_no_time_but_a_reason():
    x = fixed(100)
    rungs = {"loop": total, "rung": cached(content), "table": with_a_table()}
    ladder = replace(ladder_of(rungs, lambda n: x), single_input=True)
    _, rung, table = timed(ladder).rungs
    assert rung.verdict == "agree" and not rung.points and "remembers its answer" in rung.stopped
    assert table.points[0].speedup and not table.exponent


def test_a_slow_reference_that_remembers_is_found_by_its_samples():
    slow = cached(content, lambda x: time.sleep(0.025 * (len(x) == 100)) or total(x))
    result = timed(ladder_of({"loop": slow, "rung": total}, drawn))
    assert min(result.rungs[0].points[0].samples[0]) >= 0.025


def test_shuffling_leaves_what_a_rung_may_rely_on():
    rng = np.random.default_rng(0)
    x, y = rng.random((50, 3)), rng.random(50)
    kept = np.sort(y), rng.permutation(50), x.T @ x
    new_x, new_y, *others = shuffled((x, y, *kept), 0, numba.njit(total))
    assert all(new is old for new, old in zip(others, kept, strict=True))
    assert (new_y != y).any() and (new_x[new_y.argsort()] == x[y.argsort()]).all()
    assert (shuffled(kept, 0, total)[1] != kept[1]).any()


def test_text_is_shuffled_but_a_path_is_not():
    words, path = [f"word {i % 7}" for i in range(100)], "results/of/today.csv"
    *texts, same = shuffled((words, " ".join(words), path), 0, total)
    for new, old in zip(texts, (words, " ".join(words)), strict=True):
        assert new != old and sorted(new) == sorted(old) and type(new) is type(old)
    assert same == path


def learning():
    """Like a processor's branch predictor: quick once it has met the same values a few times."""
    last = collections.deque([b""] * 3, maxlen=3)

    def rung(x):
        time.sleep(WORK * (last.count(content(x)) < 3))
        last.append(content(x))
        return np.sum(x) * 1.5

    return rung


@pytest.fixture
def any_call_may_be_learned(monkeypatch):
    monkeypatch.setattr(cache_detection, "_LONGEST_LEARNED_CALL", 1)


@pytest.mark.usefixtures("any_call_may_be_learned")
@pytest.mark.parametrize(
    ("setup", "note"),
    [(drawn, "a new input at n=100"), (lambda n: np.sin(np.arange(n)), "rung: timed between")],
)
def test_no_sample_is_of_an_input_that_the_processor_has_learned(setup, note):
    result = timed(ladder_of({"loop": total, "rung": learning()}, setup))
    assert min(result.rungs[1].points[0].samples[0]) >= WORK
    assert any(note in each for each in result.notes)


@pytest.mark.usefixtures("any_call_may_be_learned")
@pytest.mark.parametrize("setup", [drawn, lambda n: np.sin(np.arange(n))])
def test_nor_is_a_call_that_asv_or_pytest_benchmark_repeats(setup):
    ladder = ladder_of({"loop": total, "rung": learning()}, setup)
    call = repeatable_call(ladder, "rung", Inputs(ladder.setup, 100, 0))
    assert call.needs_reset and min(timeit.repeat(call, call.reset, number=1, repeat=6)) >= WORK


def one_bad_seed(monkeypatch):
    """Gives the timing one seed for all its new inputs, and a test that holds for that alone."""
    monkeypatch.setattr(supply, "new_seed", lambda: 777)
    return lambda x: x[0] == np.random.default_rng(777).random()


def test_a_rung_that_fails_on_a_new_input_is_given_that_seed(monkeypatch):
    fails, remembering = one_bad_seed(monkeypatch), cached(content)
    rungs = {"loop": total, "rung": lambda x: 1 / 0 if fails(x) else remembering(x)}
    rung = timed(ladder_of(rungs, drawn)).rungs[1]
    assert (rung.verdict, rung.failure.seed) == ("error", 777)


def test_a_new_input_that_the_reference_refuses_too_is_no_ones_fault(monkeypatch):
    fails = one_bad_seed(monkeypatch)

    def strict(function):
        return lambda x: 1 / 0 if fails(x) else function(x)

    rungs = {"loop": strict(total), "rung": strict(cached(content))}
    loop, rung = timed(ladder_of(rungs, drawn)).rungs
    assert (loop.verdict, rung.verdict, len(loop.points)) == ("agree", "agree", 1)
    assert not rung.points and "on another input from setup, loop raised" in rung.stopped


@functools.cache
def weights(n):
    time.sleep(0.3 * (n == 100))
    return np.full(n, 1.5)


SQUARES = {}


def square(value):
    if value not in SQUARES:
        SQUARES[value] = value * value
    return SQUARES[value]


def test_work_that_is_done_once_is_named_beside_the_time():
    rungs = {"loop": total, "table": lambda x: weights(len(x)) @ x}
    rungs["memo"] = lambda x: square(1) * total(x)
    notes = "\n".join(timed(ladder_of(rungs, drawn)).notes)
    assert "table: timed with what earlier calls have stored in weights" in notes
    assert "memo: timed with what earlier calls have stored in SQUARES" in notes
    assert "table: its first call at n=100 took" in notes and "loop: timed with" not in notes
