"""Keeping one rung's idle threads out of another rung's time.

After a call, the threads of BLAS and OpenMP spin for a while in the hope of more work. They
take cores from whatever runs next, which can slow it several times over.
"""

import os
import threading
import time
from contextlib import suppress
from pathlib import Path

_LONGEST_WAIT = 0.3
_THREADS = Path("/proc/self/task")
_POOL_SIZES = ("OMP", "OPENBLAS", "MKL", "NUMBA")


def thread_environment(threads: int) -> dict[str, str]:
    """For a new process: one size for every pool, and a spin of about a millisecond.

    That is long enough for a rung's own threads to stay awake between its calls.
    """
    sizes = {f"{pool}_NUM_THREADS": str(threads) for pool in _POOL_SIZES}
    spins = {"OPENBLAS_THREAD_TIMEOUT": "21", "GOMP_SPINCOUNT": "30000", "KMP_BLOCKTIME": "1"}
    return sizes | spins | {"VECLIB_MAXIMUM_THREADS": str(threads)}


def default_threads() -> int:
    for pool in _POOL_SIZES:
        if (count := os.environ.get(f"{pool}_NUM_THREADS", "")).isdigit() and int(count):
            return int(count)
    return usable_cores()


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def busy_threads() -> set[str]:
    """The other threads of this process that are running now. Only Linux tells."""
    busy, own = set(), str(threading.get_native_id())
    for thread in _THREADS.iterdir() if _THREADS.is_dir() else ():
        with suppress(OSError):  # it has just ended
            if thread.name != own and b") R " in (thread / "stat").read_bytes():
                busy.add(thread.name)
    return busy


def wait_for_rest(except_for: set[str]) -> set[str]:
    """Wait until the other threads sleep. Returns those that never did."""
    deadline = time.monotonic() + _LONGEST_WAIT
    while (busy := busy_threads() - except_for) and time.monotonic() < deadline:
        time.sleep(0.0002)
    return busy
