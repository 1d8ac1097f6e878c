"""`pytest --benchmark-only`: a table for each kernel and size, in a fixed time."""

import timeit
from functools import cache, lru_cache, partial

import numpy as np
import pytest

from benchmarks import built_in
from benchmarks.budget import Budget, cases

SECONDS = 250  # of five minutes, with room for collecting and for a last compilation
SLOW_CALL = 1.0
SHORTEST_SAMPLE = 1e-4

ladders = cache(built_in.ladders)


def pytest_generate_tests(metafunc):
    option = metafunc.config.getoption
    wanted = option("benchmark_only") or not option("benchmark_skip")
    metafunc.parametrize("case", cases(ladders()) if wanted else [], ids=str)


@pytest.fixture(scope="module")
def budget(request):
    budget = Budget(SECONDS, sum(item.path == request.path for item in request.session.items))
    request.config.pluginmanager.register(budget)  # it says what was left out
    if report := request.config.getoption("benchmark_json"):
        report.parent.mkdir(parents=True, exist_ok=True)  # or the finished run is lost
    return budget


@lru_cache(maxsize=1)
def arguments(kernel, n):
    return ladders()[kernel].setup(n, np.random.default_rng(0))


def test_rung(benchmark, budget, case):
    if (share := budget.claim(case)) is None:
        pytest.skip("no time left for it")
    call = partial(getattr(ladders()[case.kernel], case.rung), *arguments(case.kernel, case.n))
    benchmark.group = f"{case.kernel}, n={case.n:>9,}"  # padded, so that the tables sort by size
    benchmark.name = case.rung
    rounds = iterations = 1
    if budget.expected(case) < SLOW_CALL:
        call()  # at every size: a larger input may compile another path
        seconds = timeit.timeit(call, number=1)
        iterations = 1 + int(SHORTEST_SAMPLE / seconds)
        rounds = max(2, int(share / (seconds * iterations)))
    assert benchmark.pedantic(call, rounds=rounds, iterations=iterations) is not None
    if benchmark.stats:  # none under --benchmark-disable
        budget.note(case, benchmark.stats["min"])
