import functools
import sys

import numba
import numpy as np
import pytest

from impls.mixture import e_step
from vecladder.load.functions import ladder_of
from vecladder.load.inputs import Inputs
from vecladder.profiling import sources as bounds
from vecladder.profiling.for_report import add_code, add_line_shares
from vecladder.profiling.lines import line_shares
from vecladder.profiling.sources import code_of, sources
from vecladder.results.model import Estimate, Point
from vecladder.settings import Settings
from vecladder.worker.bench import Bench


def setup(n, rng):
    return (rng.normal(size=n),)


def square(value):
    return value * value


def loop(x):
    total = 0.0
    for value in x:
        total += square(value)
    return total


def nested(x):
    def twice(value):
        return 2 * value

    return [twice(value) for value in x]


@numba.njit
def compiled(x):
    return x.sum()


class Model:
    def __init__(self):
        self.scale = 2

    def fit(self, x):
        return self.step(x)

    def step(self, x):
        return square(x)

    def unused(self):
        return 0


def with_a_class(x):
    return np.median(Model().fit(x))


def code(function):
    return code_of(ladder_of({"f": function}, setup, fewest_rungs=1), "f")


def profile(function, n=50):
    """text of the line → its LineShare"""
    found = code(function)
    rung = ladder_of({"f": function}, setup, fewest_rungs=1).rungs["f"]
    texts = {
        (source.file, number): text.strip()
        for source in sources(found)
        for number, text in enumerate(source.text.splitlines(), source.first_line)
    }
    return {
        texts[s.file, s.line]: s for s in line_shares(rung.call, Inputs(setup, n, 0).fresh, found)
    }


@pytest.mark.parametrize(
    ("function", "names"),
    [
        (loop, ["loop", "square"]),
        (functools.partial(loop), ["loop", "square"]),
        (with_a_class, ["with_a_class", "Model.__init__", "Model.fit", "Model.step", "square"]),
        (Model().fit, ["Model.fit", "Model.__init__", "Model.step", "square"]),
        (np.median, []),
        (eval("lambda x: x"), []),
    ],
)
def test_the_code_is_the_rung_then_its_helpers_and_no_librarys(function, names):
    assert [source.name for source in sources(code(function))] == names


def test_files_are_named_from_the_package_down():
    found = sources(
        code_of(ladder_of([e_step.numba_jit], e_step.setup, fewest_rungs=1), "numba_jit")
    )
    assert found[0].file == "impls/mixture/e_step.py"
    assert len({source.file for source in found}) > 2
    assert all(source.file.startswith("impls/") for source in found)


def test_the_code_is_bounded(monkeypatch):
    monkeypatch.setattr(bounds, "MOST_FUNCTIONS", 2)
    assert len(code(with_a_class)) == 2


def test_lines_have_their_runs_and_the_rungs_own_add_up():
    lines = profile(loop)
    assert lines["total += square(value)"].runs == lines["return value * value"].runs == 50
    assert lines["return value * value"].share < lines["total += square(value)"].share
    own = [line.share for text, line in lines.items() if "*" not in text]
    assert sum(own) == pytest.approx(1, abs=1e-3)


def test_inner_functions_and_comprehensions_are_counted():
    lines = profile(nested)
    assert lines["return 2 * value"].runs == 50
    # From Python 3.12, the pass that ends the comprehension counts too.
    assert lines["return [twice(value) for value in x]"].runs in (50, 51)


def test_the_users_functions_are_left_as_they_were():
    def fails(x):
        return square(x)[99]

    before = square.__code__, fails.__code__, sys.gettrace()
    with pytest.raises(IndexError):
        profile(fails)
    assert (square.__code__, fails.__code__, sys.gettrace()) == before


def test_each_python_rung_is_profiled_where_that_is_cheap():
    seconds = {"loop": [0.001, 0.1], "nested": [0.3, 30], "compiled": [1e-6, 1e-5]}
    ladder = ladder_of([loop, nested, compiled], setup)
    bench, result = Bench(ladder, Settings()), ladder.outline().result
    result.checked_sizes = [1, 3, 5, 10, 1000]
    for rung in result.rungs:
        times = zip((10, 1000), seconds[rung.name], strict=True)
        rung.points = [Point(n, [], Estimate(each), "loop") for n, each in times]
    add_code(bench, result)
    add_line_shares(bench, result)
    assert [rung.profiled_at for rung in result.rungs] == [10, 3, None]
    assert max(line.runs for line in result.rungs[0].line_shares) == 11
    assert result.rungs[2].code[0].text.startswith("@numba.njit\n")
