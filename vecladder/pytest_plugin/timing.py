"""One rung at one size under pytest-benchmark."""

import timeit
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import pytest

from vecladder.load.inputs import Inputs
from vecladder.load.ladder import Function, Ladder
from vecladder.project.ladders import label
from vecladder.pytest_plugin.budget import BenchmarkCase, CaseBudget
from vecladder.settings import DEFAULT_SIZES

_SLOW_CALL = 1.0
_SHORTEST_SAMPLE = 1e-4
_MOST_RESETS = 50


def cases(ladder: Ladder) -> Iterator[BenchmarkCase]:
    sizes, title = ladder.sizes or DEFAULT_SIZES, label(ladder.name, ladder.params)
    for position, n in enumerate(sizes):
        for rung in ladder.rungs:
            if n <= ladder.max_size.get(rung, n):
                yield BenchmarkCase(title, rung, n, position / max(1, len(sizes) - 1))


def time_case(benchmark: Any, ladder: Ladder, case: BenchmarkCase, budget: CaseBudget) -> None:
    from vecladder.project.repeated_calls import REMEMBERS, repeatable_call

    if (share := budget.claim(case)) is None:
        pytest.skip("no time left for it")
    if not ladder.sizes and budget.expected(case) > _SLOW_CALL:
        pytest.skip("a call would take over a second, and the ladder has no SIZES that ask for it")
    # This makes a first call, at every size: a larger input may compile another path.
    if not (call := repeatable_call(ladder, case.rung, _inputs(ladder.setup, case.n))):
        pytest.skip(REMEMBERS)
    benchmark.group = f"{case.ladder}, n={case.n:>9,}"  # padded, so that the tables sort by size
    benchmark.name = case.rung
    rounds = iterations = 1
    if budget.expected(case) < _SLOW_CALL:
        seconds = max(timeit.timeit(call, call.reset, number=1), 1e-8)
        iterations += 0 if call.needs_reset else int(_SHORTEST_SAMPLE / seconds)
        rounds = max(2, int(share / (seconds * iterations)))
    if call.needs_reset:
        benchmark.pedantic(call, setup=call.reset, rounds=min(rounds, _MOST_RESETS))
    else:
        benchmark.pedantic(call, rounds=rounds, iterations=iterations)
    if benchmark.stats:  # none under --benchmark-disable
        budget.record(case, benchmark.stats["min"])


@lru_cache(maxsize=1)
def _inputs(setup: Function, n: int) -> Inputs:
    return Inputs(setup, n, 0)
