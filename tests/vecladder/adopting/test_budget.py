import numpy as np
import pytest

from vecladder.load.inputs import Inputs
from vecladder.load.ladder import Rung
from vecladder.measure.bound_call import BoundCall
from vecladder.pytest_plugin.budget import BenchmarkCase, CaseBudget


@pytest.mark.parametrize(("kernels", "complete"), [(1, True), (20, True), (2000, False)])
def test_any_number_of_kernels_ends_on_time(kernels, complete):
    now, compiling = 0.0, 2.0
    waiting = [
        BenchmarkCase(f"k{number}", "loops", n) for number in range(kernels) for n in (1, 2, 3)
    ]
    budget = CaseBudget(250, len(waiting), lambda: now)
    for case in waiting:
        if (share := budget.claim(case)) is not None:
            now += compiling + share
    assert now < 250 + compiling + 0.2
    assert complete == (not budget.left_out)


def test_a_call_that_would_not_fit_is_left_out():
    budget = CaseBudget(10, 2, lambda: 0.0)
    budget.record(BenchmarkCase("a", "loops", 10), 2.0)
    assert budget.claim(BenchmarkCase("a", "loops", 40))
    assert budget.claim(BenchmarkCase("a", "loops", 100)) is None


def test_a_rung_that_works_in_place_gets_its_input_anew_and_a_generator_is_run():
    def double(x):
        x *= 2
        yield x.sum()

    call = BoundCall(Rung("double", double), Inputs(lambda n: np.ones(n), 3, 0))
    for _ in range(2):
        call.reset()
        assert call() == [6]
