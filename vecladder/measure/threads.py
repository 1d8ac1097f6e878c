"""How many threads BLAS and Numba get."""

import os
from dataclasses import replace

import psutil

from vecladder.settings import Settings

_POOLS = ("OMP", "OPENBLAS", "MKL", "NUMBA")
_GLANCES = (0.05, 0.15, 0.15)
_MOSTLY_BUSY = 0.75


def thread_environment(threads: int) -> dict[str, str]:
    """For a new process: one size for every pool, and an idle spin of about a millisecond.

    That is long enough for a rung's own threads to stay awake between its calls.
    """
    sizes = {f"{pool}_NUM_THREADS": str(threads) for pool in _POOLS}
    spins = {"OPENBLAS_THREAD_TIMEOUT": "21", "GOMP_SPINCOUNT": "30000", "KMP_BLOCKTIME": "1"}
    return sizes | spins | {"VECLIB_MAXIMUM_THREADS": str(threads)}


def default_threads() -> int:
    for pool in _POOLS:
        if (count := os.environ.get(f"{pool}_NUM_THREADS", "")).isdigit() and int(count):
            return int(count)
    return usable_cores()


def usable_cores() -> int:
    return len(_own_cores())


def with_free_cores(settings: Settings) -> tuple[Settings, str]:
    """Leave out the cores that other programs keep busy, and if there are any, say so.

    Threads wait for each other, so one that must share its core makes a call up to fifty times
    slower, and differently each time. No number of samples sees through that.
    """
    if settings.threads or default_threads() == 1:
        return settings, ""
    busy = usable_cores()
    for seconds in _GLANCES:  # a passing burst does not count
        loads = psutil.cpu_percent(interval=seconds, percpu=True)
        load = sum(percent for core, percent in enumerate(loads) if core in _own_cores()) / 100
        busy = min(busy, int(load + 1 - _MOSTLY_BUSY))
        if usable_cores() - busy >= default_threads():
            return settings, ""
    free = max(1, usable_cores() - busy)
    why = (
        f"other programs keep {busy} of {usable_cores()} cores busy, so rungs get {free} thread(s)"
    )
    return replace(settings, threads=free), why


def _own_cores() -> set[int]:
    if hasattr(os, "sched_getaffinity"):
        return os.sched_getaffinity(0)
    return set(range(os.cpu_count() or 1))
