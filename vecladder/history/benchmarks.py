"""What asv imports: a class for each ladder, with `time_RUNG`, `track_bytes_RUNG`, `time_highest`.

Each rung is a benchmark of its own and not a parameter: asv picks parameters by position and
gives them one version, but commits differ in their rungs, and rungs in their sizes.
"""

import os
import pickle
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from vecladder.errors import UsageError
from vecladder.history.session import VERSION, Workload, read_suite, session_folder
from vecladder.load.file import load_ladder
from vecladder.load.inputs import Inputs
from vecladder.load.ladder import Ladder
from vecladder.measure.bound_call import BoundCall
from vecladder.measure.memory import peak_bytes
from vecladder.project.imports import Version
from vecladder.project.ladders import runnable_copies, setup_from
from vecladder.project.repeated_calls import REMEMBERS, repeatable_call
from vecladder.results.history import SAMPLES_A_PROCESS
from vecladder.results.model import HIGHEST
from vecladder.settings import Settings

_SETTINGS = {
    "number": 1,
    "rounds": 1,
    "warmup_time": 0.05,
    "repeat": (1, SAMPLES_A_PROCESS, 0.2),  # within 0.2 s, so a slow call is timed once
    "min_run_count": 1,
    "timeout": 300,  # this includes compiling
}


def benchmark_classes() -> dict[str, type]:
    try:
        suite = read_suite(session_folder())
    except UsageError as error:
        sys.exit(str(error))  # asv would bury an exception under its own traceback
    if suite.uses_numba and "run_server" in sys.argv:
        _start_numba()
    members: dict[str, dict[str, Any]] = {}
    for workload in suite.workloads:
        _, ladder, method = workload.name.split(".")
        members.setdefault(ladder, {})[method] = staticmethod(_benchmark(workload, suite.working))
    return {ladder: type(ladder, (), _SETTINGS | found) for ladder, found in members.items()}


def _benchmark(workload: Workload, working: Version) -> Callable[[], Any]:
    is_time, rung, n = workload.measure == "time", workload.rung, workload.n

    @cache  # asv calls `setup` before every sample
    def bound() -> BoundCall:
        return _bind(workload, working)

    def timed() -> Any:
        return bound()()

    def traced() -> float:
        """What the call allocates. asv's `peakmem_` would count the interpreter too."""
        peak = peak_bytes(bound(), ())
        return float("nan" if peak is None else peak)

    benchmark = timed if is_time else traced
    # asv reads its settings from these, and copies the others to benchmarks.json.
    vars(benchmark).update(
        setup=lambda: bound().reset(),
        version=workload.fingerprint,
        unit="seconds" if is_time else "bytes",
        pretty_name=f"{workload.label}: {rung}, {'time' if is_time else 'memory'} at n={n:,}",
        pretty_source=f"{rung}(*setup({n}, numpy.random.default_rng(0)))",
        kernel=workload.label,
        rung=rung,
        n=n,
    )
    return benchmark


def _bind(workload: Workload, working: Version) -> BoundCall:
    """The commit's rung, bound to today's input. asv shows a NotImplementedError as n/a."""
    ladder, n = _load(workload, working), workload.n
    name = [*ladder.rungs][-1] if workload.rung == HIGHEST else workload.rung
    if name not in ladder.rungs or n > ladder.max_size.get(name, n):
        raise NotImplementedError(f"this commit has no {name} for n={n}")
    if workload.arguments:
        ladder.setup = setup_from(workload.arguments)
    if not (call := repeatable_call(ladder, name, Inputs(ladder.setup, n, 0))):
        raise NotImplementedError(REMEMBERS)
    return call


def _load(workload: Workload, working: Version) -> Ladder:
    """A ladder that fails to load is n/a in a commit from before it, and otherwise an error."""
    version = working  # under --python=same
    if VERSION in os.environ:
        version = pickle.loads(Path(os.environ[VERSION]).read_bytes())
    copies = runnable_copies(workload.file, workload.is_code, working, version)
    is_new = all(file == workload.file for file, _ in copies) and version != working
    if is_new and workload.is_code:
        raise NotImplementedError(f"this commit has no {workload.file.name}")
    copies[0][1].activate()
    for file, _ in copies:
        try:
            return load_ladder(file, Settings(params=workload.params), fewest_rungs=1)
        except UsageError as error:
            failure = error
    raise NotImplementedError(str(failure)) if is_new else failure


def _start_numba() -> None:
    """Start Numba once, in the process that asv forks for every benchmark.

    This starts no threads and imports no ladder: a kernel may keep to one thread after a fork.
    """
    import numba

    numba.njit(lambda: 0)()
