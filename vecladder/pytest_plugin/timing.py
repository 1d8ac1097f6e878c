"""One rung at one size under pytest-benchmark."""

import timeit
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import pytest

from vecladder.load.inputs import Inputs
from vecladder.load.ladder import Function, Ladder
from vecladder.project.ladders import label
from vecladder.pytest_plugin.budget import BenchmarkCase, Budget
from vecladder.settings import DEFAULT_SIZES, Settings

_SLOW_CALL = 1.0
_SHORTEST_SAMPLE = 1e-4
_MOST_COPIES = 50
_WORTH_EXAMINING = 0.02


def cases(ladder: Ladder) -> Iterator[BenchmarkCase]:
    sizes, title = ladder.sizes or DEFAULT_SIZES, label(ladder.name, ladder.params)
    for position, n in enumerate(sizes):
        for rung in ladder.rungs:
            if n <= ladder.max_size.get(rung, n):
                yield BenchmarkCase(title, rung, n, position / max(1, len(sizes) - 1))


def time_case(benchmark: Any, ladder: Ladder, case: BenchmarkCase, budget: Budget) -> None:
    from vecladder.measure.bound_call import BoundCall

    if (share := budget.claim(case)) is None:
        pytest.skip("no time left for it")
    if not ladder.sizes and budget.expected(case) > _SLOW_CALL:
        pytest.skip("a call would take over a second, and the ladder has no SIZES that ask for it")
    # At every size: a larger input may compile another path.
    call = BoundCall(ladder.rungs[case.rung], _inputs(ladder.setup, case.n))
    if call.seconds < _WORTH_EXAMINING and _remembers(ladder, case, call.changes_arguments):
        pytest.skip("it remembers its answers: `vecladder run` times it on inputs that are new")
    benchmark.group = f"{case.kernel}, n={case.n:>9,}"  # padded, so that the tables sort by size
    benchmark.name = case.rung
    rounds = iterations = 1
    if budget.expected(case) < _SLOW_CALL:
        seconds = max(timeit.timeit(call, call.reset, number=1), 1e-8)
        iterations += 0 if call.changes_arguments else int(_SHORTEST_SAMPLE / seconds)
        rounds = max(2, int(share / (seconds * iterations)))
    if call.changes_arguments:
        benchmark.pedantic(call, setup=call.reset, rounds=min(rounds, _MOST_COPIES))
    else:
        benchmark.pedantic(call, rounds=rounds, iterations=iterations)
    if benchmark.stats:  # none under --benchmark-disable
        budget.note(case, benchmark.stats["min"])


def _remembers(ladder: Ladder, case: BenchmarkCase, changes_arguments: bool) -> bool:
    """pytest-benchmark repeats one input, so such a rung would be timed looking it up."""
    from vecladder.load.call_graph import call_graph
    from vecladder.worker.bench import Bench
    from vecladder.worker.cache_steps import detect_cache
    from vecladder.worker.timing_steps import input_varies

    call = ladder.rungs[case.rung].call
    if not (call_graph(call).has_state or hasattr(call, "cache_info")):
        return False
    bench = Bench(ladder, Settings())
    found = detect_cache(
        bench, case.rung, case.n, changes_arguments, input_varies(bench, case.n), 0
    )
    return bool(found and found.supply != "one input")


@lru_cache(maxsize=1)
def _inputs(setup: Function, n: int) -> Inputs:
    return Inputs(setup, n, 0)
