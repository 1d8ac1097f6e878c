import re

import numpy as np
import pandas as pd
import pytest

from tests.command_line import FAST, HEADER, vecladder, write_ladder
from vecladder.errors import UsageError
from vecladder.profiling import plan
from vecladder.profiling.api import explain

X = np.linspace(1, 2, 3000)


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    monkeypatch.setattr(plan, "_BUDGET", 0.02)


def power_sum(row, power):
    total = 0.0
    for value in row:
        total += value**power
    return total


def loops(x, *, power=1):
    total = 0.0
    for row in x.reshape(-1, 100):
        total += power_sum(row, power)
    return total


def test_the_inner_loop_is_marked_and_numba_is_checked_and_timed():
    found = explain(loops, args=(X,), kwargs={"power": 3})
    text = repr(found)
    assert re.search(r"^ > +\d+ +\d+% +3,030 +for value in row:$", text, re.MULTILINE)
    assert "It touches row (100 float64)." in text
    assert "With @numba.njit on it and on power_sum, it gives the same result" in text
    compiled = found.timing.rungs[1]
    assert (compiled.name, compiled.verdict) == ("njit(loops)", "agree")
    assert compiled.compile_seconds > 0
    assert compiled.points


def overflows(x):
    total = 1
    for _ in x:
        total = 3 * total + 1
    return total % 1000


def test_numba_gets_no_speed_up_for_another_result():
    text = repr(explain(overflows, args=(X,)))
    assert "With @numba.njit, it gives another result" in text
    assert "faster" not in text


def pads(x):
    total = 0.0
    for i in range(len(x)):
        total += np.pad(x[i : i + 1], 1).sum()
    return total


def by_rows(df):
    return [row.a for _, row in df.iterrows()]


def test_what_numba_refuses_is_one_sentence():
    rung = explain(pads, args=(X[:200],)).rungs["pads"]
    assert rung.refusal == (
        f"Numba refuses line {pads.__code__.co_firstlineno + 3} of {rung.code[0].file}, "
        "`total += np.pad(x[i : i + 1], 1).sum()`: it does not support numpy.pad."
    )
    text = repr(explain(by_rows, args=(pd.DataFrame({"a": X[:200]}),)))
    assert "Numba refuses the argument df, which is a DataFrame.\n\nA call takes" in text


def test_a_refusal_shows_none_of_numbas_internals():
    def grows(x):
        out = np.array([])
        for value in x:
            out = np.append(out, value)
        return out

    refusal = explain(grows, args=(X[:50],)).rungs["grows"].refusal
    assert refusal.endswith("`out = np.array([])`: it cannot tell the type of out.")


def test_the_users_data_stay_as_they_were():
    x = X.copy()
    explain(lambda x: x.fill(0), args=(x,))
    assert (x == X).all()


def test_sizes_that_setup_refuses_are_passed_over():
    def setup(n, rng):
        assert 50 < n < 500
        return (rng.random(n),)

    assert explain(lambda x: x + 1, setup).rungs["lambda"].n in (100, 300)


def test_a_function_that_fails_or_has_no_source_is_said_to():
    text = repr(explain([np.sum, lambda x: x[10**6]], args=(X,)))
    assert "It has no Python source of yours" in text
    assert "No profile: it raised IndexError" in text


def test_a_size_needs_a_setup():
    with pytest.raises(UsageError, match="one input, which has no size"):
        explain(loops, size=5, args=(X,))


def test_the_command_explains_a_file_of_one_function_or_several(tmp_path):
    slow = "def slow(x):\n    return np.vectorize(lambda value: 2 * value)(x)"
    done = vecladder("explain", write_ladder(tmp_path, HEADER, slow), "--size", 4000)
    assert done.returncode == 0
    assert re.search(r"calls <lambda> 4,00\d times at n=4,000, and 1,00\d at n=1,000", done.stdout)
    file = write_ladder(tmp_path, HEADER, slow, FAST.replace("2", "3"))
    done = vecladder("explain", file, "--size", 100)
    assert (done.returncode, "disagree" in done.stdout) == (1, True)
    done = vecladder("explain", file, "--rung", "absent")
    assert (done.returncode, "absent" in done.stderr) == (2, True)


@pytest.mark.parametrize("seed", [-1, "a"])
def test_a_bad_seed_is_refused_as_compare_refuses_it(seed):
    with pytest.raises(UsageError, match="seed must be a whole number"):
        explain(sum, lambda n: [1.0] * n, seed=seed)
