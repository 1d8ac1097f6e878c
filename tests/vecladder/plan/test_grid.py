import csv
import json
import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.command_line import vecladder, write_ladder
from vecladder.errors import UsageError
from vecladder.plan.grid import as_typed, carry_compilation, combinations, narrowed
from vecladder.results.model import LadderResult, RungResult
from vecladder.results.store import read_results
from vecladder.settings import Settings

LADDER = """
    import os
    import numpy as np

    PARAMS = {"d": [2, 5], "dtype": ["int32", "float64"]}
    __all__ = ["loop", "fast", "first_three"]
    with open(__file__ + ".loads", "a") as loads:
        loads.write("x")

    def setup(n, rng, d, dtype):
        return rng.integers(1, 99, size=(n, d)).astype(dtype)

    def loop(x):
        return np.array([sum(row) for row in x])

    def fast(x):
        return x.sum(axis=1)

    def first_three(x):
        return x[:, :3].sum(axis=1)
"""


def test_threads_are_an_axis_only_if_there_are_several_and_change_least_often():
    found = combinations({"d": [2, 5]}, Settings(), [1, 4])
    assert [(s.threads, *s.params.items()) for s in found] == [
        (threads, ("d", d), ("threads", threads)) for threads in (1, 4) for d in (2, 5)
    ]
    assert combinations({}, Settings(), [3]) == [Settings(threads=3)]
    assert combinations({}, Settings(threads=2)) == [Settings(threads=2)]


def test_a_grid_past_the_limit_is_refused_without_being_expanded():
    assert len(combinations({"a": range(50)}, Settings(), [1, 2])) == 100
    with pytest.raises(UsageError, match=r"1,000,000,000,000 combinations.*limit is 100"):
        combinations(dict.fromkeys("abc", range(10_000)), Settings())


@given(st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text("1e'aNon "))
def test_a_value_in_a_repeat_command_is_read_back_as_itself(value):
    for listed in ([value], [str(value), value], [value, 1, "1"]):
        (found,) = narrowed({"a": listed}, {"a": [as_typed(value)]})["a"]
        assert repr(found) == repr(value)


def test_an_unknown_parameter_is_refused():
    with pytest.raises(UsageError, match="names D, but PARAMS has only d"):
        narrowed({"d": [1]}, {"D": ["1"]})


def test_compiling_is_not_forgotten_in_later_combinations():
    compiled = RungResult("a", first_call="compiled", first_call_seconds=2.1, compile_seconds=2.0)
    later = LadderResult("mine", rungs=[RungResult("a", first_call="plain")])
    carry_compilation([LadderResult("mine", rungs=[compiled])], later)
    assert later.rungs == [compiled]


def test_every_combination_is_checked_timed_and_repeatable_in_one_process(tmp_path):
    write_ladder(tmp_path, LADDER)
    options = ["--quick", "--sizes", 4, "--budget", 0.02, "--threads", "1,2", "--out", "."]
    assert vecladder("run", "mine.py", *options, cwd=tmp_path).returncode == 1
    with (tmp_path / "results.csv").open(newline="", encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["rung"] == "first_three"]
    assert [(r["threads"], r["params"], r["verdict"], bool(r["seconds"])) for r in rows] == [
        (threads, f"d={d}, dtype={dtype}", "agree" if d == "2" else "disagree", d == "2")
        for threads in "12"
        for d in "25"
        for dtype in ("int32", "float64")
    ]
    assert (tmp_path / "mine.py.loads").read_text() == "x"

    failure = read_results(tmp_path / "results.json").ladders[3].rungs[2].failure
    assert "--param d=5 --param dtype=float64 --threads 1" in failure.repeat
    again = vecladder(*shlex.split(failure.repeat)[1:], "--json", cwd=tmp_path)
    (ladder,) = json.loads(again.stdout)["ladders"]
    assert ladder["params"] == {"d": 5, "dtype": "float64"}
    assert ladder["rungs"][2]["failure"]["got"] == failure.got
