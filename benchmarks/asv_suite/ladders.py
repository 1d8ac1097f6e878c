"""A class per kernel, with `time_<rung>`, `track_bytes_<rung>` and `time_highest`.

Each rung is a benchmark of its own and not a parameter: asv picks parameters by position and
gives them one version, but commits differ in their rungs, and rungs in their sizes.
"""

import importlib
import sys
import tracemalloc
from collections.abc import Callable
from functools import cache, partial
from typing import Any

from . import _stores

_SETTINGS = {
    "number": 1,
    "rounds": 1,
    "warmup_time": 0.05,
    "repeat": (1, 200, 0.2),  # 1 to 200 samples in 0.2 s: a call that takes seconds runs once
    "min_run_count": 1,
    "timeout": 300,  # compiling counts
}


@cache  # asv calls `setup` before every sample
def _ready_call(module: str, kernel: str, rung: str, n: int) -> Callable[[], Any]:
    """The installed commit's rung, bound to its input. NotImplementedError is asv's n/a."""
    try:
        ladder = importlib.import_module(module)
    except ModuleNotFoundError as missing:
        if not f"{module}.".startswith(f"{missing.name}."):
            raise  # the ladder is there, and broken
        raise NotImplementedError(f"this commit has no {kernel}") from None
    if rung == "highest":
        rung = ladder.__all__[-1]
        if n > getattr(ladder, "MAX_SIZE", {}).get(rung, n):
            raise NotImplementedError(f"n={n} is past the MAX_SIZE of {rung}")
    if rung not in ladder.__all__:
        raise NotImplementedError(f"this commit has no {rung}")
    call = partial(getattr(ladder, rung), *_stores.load_arguments(kernel, n))
    if rung != ladder.__all__[0]:  # the reference compiles nothing, and may take seconds
        call()
    return call


def _peak_bytes(call: Callable[[], Any]) -> float:
    """What the call allocates. asv's `peakmem_` would count the interpreter and the compiler."""
    tracemalloc.start()
    try:
        call()
        return float(tracemalloc.get_traced_memory()[1])
    finally:
        tracemalloc.stop()


def _benchmark(
    measure: str, module: str, kernel: str, rung: str, n: int, workload: str
) -> Callable[[], Any]:
    ready = partial(_ready_call, module, kernel, rung, n)

    def benchmark() -> Any:
        return ready()() if measure == "time" else _peak_bytes(ready())

    # asv reads its settings from these, and copies the others to benchmarks.json.
    vars(benchmark).update(
        setup=ready,
        version=workload,
        unit="seconds" if measure == "time" else "bytes",
        pretty_name=f"{kernel}: {rung}, {'time' if measure == 'time' else 'memory'} at n={n:,}",
        pretty_source=f"# {module}\n{rung}(*setup({n}, numpy.random.default_rng(0)))",
        kernel=kernel,
        rung=rung,
        n=n,
    )
    return benchmark


def _kernel_classes() -> dict[str, type]:
    members: dict[str, dict[str, Any]] = {}
    for planned in _stores.planned_benchmarks():
        name = f"{planned['measure']}_{planned['rung']}"
        members.setdefault(planned["kernel"], {})[name] = staticmethod(_benchmark(**planned))
    return {kernel: type(kernel, (), _SETTINGS | found) for kernel, found in members.items()}


def _start_numba() -> None:
    """Pay Numba's start once, in the process that asv forks for every benchmark.

    This starts no threads and imports no `impls`, whose kernels keep to one thread in a process
    forked after their import.
    """
    import numba

    numba.njit(lambda: 0)()


_stores.separate_machine_code()
globals().update(_kernel_classes())
if "run_server" in sys.argv:
    _start_numba()
