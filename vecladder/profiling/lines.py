"""Each line's share of a call and its count of runs, from line_profiler."""

import os
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from types import CellType, CodeType, FunctionType
from typing import Any

from vecladder.containers import computed
from vecladder.load.ladder import Arguments, Function
from vecladder.measure.calls import MakeArguments
from vecladder.profiling.sources import Place, UserFunction
from vecladder.results.model import LineShare

_MOST_CALLS = 3
_SECONDS_FOR_MORE_CALLS = 0.03


def line_shares(call: Function, make: MakeArguments, code: list[UserFunction]) -> list[LineShare]:
    """A line's share includes what it calls. Of a few short calls, the least disturbed counts."""
    profiles: list[tuple[float, list[LineShare]]] = []
    deadline = time.perf_counter() + _SECONDS_FOR_MORE_CALLS
    while not profiles or (len(profiles) < _MOST_CALLS and time.perf_counter() < deadline):
        profiles.append(_profile(call, make(), code))
    # A rung that remembers its answer runs other lines the second time.
    runs = [[(line.line, line.runs) for line in lines] for _, lines in profiles]
    alike = (profile for profile, ran in zip(profiles, runs, strict=True) if ran == runs[0])
    return min(alike, key=lambda profile: profile[0])[1]


def _profile(
    call: Function, arguments: Arguments, code: list[UserFunction]
) -> tuple[float, list[LineShare]]:
    profiler, functions = _new_profiler(), [each.function for each in code if not each.compiled]
    with code_replaced({f: _registered(profiler, f.__code__) for f in functions}), profiler:
        computed(call(*arguments))
    files = {each.function.__code__.co_filename: each.source.file for each in code}
    ticks: dict[Place, float] = defaultdict(float)
    runs: dict[Place, int] = defaultdict(int)
    total = 0.0
    for (file, _, name), lines in profiler.get_stats().timings.items():
        total = max(total, sum(spent for *_, spent in lines))
        for line, hits, spent in lines:
            # A comprehension's time is in the line that holds it too.
            ticks[files[file], line] = max(ticks[files[file], line], spent)
            runs[files[file], line] = max(runs[files[file], line], hits - name.endswith("comp>"))
    return total, [
        LineShare(*at, round(ticks[at] / total, 4), runs[at]) for at in sorted(runs) if total
    ]


def _new_profiler() -> Any:
    """From Python 3.12, its default core counts a loop that fits on one line as one run."""
    chosen = "LINE_PROFILER_CORE" in os.environ
    os.environ.setdefault("LINE_PROFILER_CORE", "ctrace")  # read when it is imported
    try:
        from line_profiler import LineProfiler
    finally:
        if not chosen:
            del os.environ["LINE_PROFILER_CORE"]
    return LineProfiler()


def _registered(profiler: Any, code: CodeType) -> CodeType:
    """The code as the profiler has marked it. Left to itself, it would miss inner functions."""
    constants = tuple(
        _registered(profiler, c) if isinstance(c, CodeType) and c.co_name != "<lambda>" else c
        for c in code.co_consts
    )
    cells = tuple(CellType() for _ in code.co_freevars)
    function = FunctionType(code.replace(co_consts=constants), {}, closure=cells)
    profiler.add_function(function)
    return function.__code__


@contextmanager
def code_replaced(new: Mapping[FunctionType, CodeType]) -> Iterator[None]:
    """Have the user's functions run other code for a while."""
    old = {function: function.__code__ for function in new}
    try:
        for function, code in new.items():
            function.__code__ = code
        yield
    finally:
        for function, code in old.items():
            function.__code__ = code
