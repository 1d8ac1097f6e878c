import linecache

import numpy as np
import pytest

from tests.vecladder.profiling import rewrites
from vecladder.load.functions import ladder_of
from vecladder.profiling import causes, expressions, python_calls, steps
from vecladder.settings import Settings
from vecladder.worker.bench import Bench

N = 3000


@pytest.fixture(autouse=True)
def without_a_clock(monkeypatch):
    """On a busy machine any line may take the time, so only what is counted decides here."""
    monkeypatch.setattr(causes, "_LARGE_SHARE", 0)
    for module in (python_calls, expressions):
        monkeypatch.setattr(module, "LONGEST_WATCH", 60)


def findings(function, setup, single_input=False):
    given = {"args": setup(N, np.random.default_rng(0))} if single_input else {"setup": setup}
    bench = Bench(ladder_of({"f": function}, fewest_rungs=1, **given), Settings())
    return steps.profile(bench, "f", N, seconds=0.05).findings


@pytest.mark.parametrize("single_input", [False, True], ids=["setup", "args"])
@pytest.mark.parametrize("name", rewrites.SLOW)
def test_a_slow_rewrite_gets_its_cause_and_no_other(name, single_input):
    function, setup, cause = rewrites.SLOW[name]
    found = findings(function, setup, single_input)
    assert {finding.kind for finding in found} == {cause}
    assert linecache.getline(rewrites.__file__, found[0].line).endswith("# here\n")


@pytest.mark.parametrize("single_input", [False, True], ids=["setup", "args"])
@pytest.mark.parametrize("name", rewrites.GOOD)
def test_a_good_rewrite_gets_none(name, single_input):
    assert findings(*rewrites.GOOD[name], single_input) == []


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("frompyfunc", "calls _huber 3,000 times at n=3,000, and 750 at n=750"),
        ("comprehension", "touches X (3,000×20 float64) and row (20 float64)"),
        ("diagonal_matrix", "np.diag(weights) (3,000×3,000 float64) takes 72 MB"),
        ("numpy_scalar", "X is float32, but X * scale is float64"),
    ],
)
def test_a_finding_gives_its_evidence(name, words):
    assert words in findings(*rewrites.SLOW[name][:2])[0].text


class Private:
    __scale = 2

    def __call__(self, x):
        match x.ndim, f"{x.size:>{x.ndim}}":
            case 1, str(text) if size := len(text):
                self.seen = (self.__scale * x[:size]).tolist(), super().__hash__() is not None
        return x


def test_probes_change_no_result_and_leave_nothing_behind():
    function, x = Private(), np.arange(3.0)
    code, before = Private.__call__.__code__, set(globals())
    written = steps.code_of(ladder_of({"f": function}, args=(x,), fewest_rungs=1), "f")
    seen = expressions.watch_expressions(function, (x,), written)
    assert function.seen == ([0.0], True)
    assert "self.__scale * x[:size]" in [each.text for each in seen.expressions]
    assert (Private.__call__.__code__, set(globals())) == (code, before)


def test_a_long_call_is_given_up(monkeypatch):
    def endless(x):
        while True:
            abs(x)

    written = steps.code_of(ladder_of({"f": endless}, args=(1,), fewest_rungs=1), "f")
    for module in (python_calls, expressions):
        monkeypatch.setattr(module, "LONGEST_WATCH", 0.01)
    assert expressions.watch_expressions(endless, (1,), written).result_bytes is None
    assert not python_calls.watch_calls(endless, (1,), written).complete


def few_numbers_as_a_list(x):
    return np.cumsum(x)[::25].tolist()


def test_python_objects_for_a_small_part_of_the_data_are_no_cause():
    assert findings(few_numbers_as_a_list, rewrites.vector) == []


def largest_singular_values(matrices):
    return np.array([np.linalg.svd(matrix, compute_uv=False)[0] for matrix in matrices])


@pytest.mark.parametrize(("seconds", "kinds"), [(0.002, ["loop"]), (1.0, [])])
def test_a_loop_over_costly_calls_is_not_the_one_to_remove(seconds, kinds):
    """The same passes are overhead if they take 10 µs each, and LAPACK's work if 5 ms."""
    ladder = ladder_of([largest_singular_values], args=(np.ones((200, 2, 2)),), fewest_rungs=1)
    found = steps.profile(Bench(ladder, Settings()), "largest_singular_values", 1, seconds)
    assert [finding.kind for finding in found.findings] == kinds
