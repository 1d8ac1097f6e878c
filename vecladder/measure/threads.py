"""How many threads the libraries get: choosing the number, and limiting them to it."""

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any

import psutil
from threadpoolctl import ThreadpoolController

from vecladder.measure.machine import own_cores, usable_cores
from vecladder.settings import Settings

_USER_VARIABLES = [f"{pool}_NUM_THREADS" for pool in ("OMP", "OPENBLAS", "MKL", "NUMBA")]
_OTHER_VARIABLES = (
    "BLIS_NUM_THREADS",
    "NUMEXPR_NUM_THREADS",
    "RAYON_NUM_THREADS",
    "DASK_NUM_WORKERS",
)
_FIXED_POOL_VARIABLES = {
    "polars": "POLARS_MAX_THREADS",
    "JAX": "PJRT_NPROC",
    "Accelerate": "VECLIB_MAXIMUM_THREADS",
}
"""These libraries read their variable when they start, and cannot be resized."""
_SECONDS_OF_EACH_READING = (0.05, 0.15, 0.15)
_MOSTLY_BUSY = 0.75
THREADS_FOR_A_RACE = 2

_numba_counts: list[int] = []
"""What the open `with` blocks want of Numba, the innermost last."""


def thread_environment(threads: int) -> dict[str, str]:
    """For a new process: one size for every pool, and an idle spin of about a millisecond.

    That is long enough for a rung's own threads to stay awake between its calls.
    """
    spins = {"OPENBLAS_THREAD_TIMEOUT": "21", "GOMP_SPINCOUNT": "30000", "KMP_BLOCKTIME": "1"}
    return pool_sizes(threads) | spins


def pool_sizes(threads: int) -> dict[str, str]:
    """The variables that give every library of a new process this many threads."""
    variables = [*_USER_VARIABLES, *_OTHER_VARIABLES, *_FIXED_POOL_VARIABLES.values()]
    return dict.fromkeys(variables, str(threads))


def default_threads() -> int:
    """What the user's variables ask for, or else one thread for each usable core."""
    return next(filter(None, map(_count_in, _USER_VARIABLES)), 0) or usable_cores()


def with_free_cores(settings: Settings) -> tuple[Settings, str]:
    """Leave out the cores that other programs keep busy, and if there are any, say so.

    Threads wait for each other, so one that must share its core makes a call up to fifty times
    slower, and differently each time. More samples would not correct that.
    """
    if settings.threads or (wanted := default_threads()) == 1:
        return settings, ""
    busy, cores = _busy_cores(wanted), len(own_cores())
    if cores - busy >= wanted:
        return settings, ""
    free = max(1, cores - busy)
    why = f"other programs keep {busy} of {cores} cores busy, so rungs get {free} thread(s)"
    return replace(settings, threads=free), why


def crowding_notes(threads: int) -> list[str]:
    """A warning if that many threads would have to share cores now."""
    if threads == 1:
        return []
    free = min(len(own_cores()) - _busy_cores(threads), usable_cores())
    warning = (
        f"warning: {threads} threads had {free} free core(s), "
        "which can make a parallel rung look many times slower than it is"
    )
    return [warning] if free < threads else []


def _busy_cores(wanted: int) -> int:
    """How many cores other programs use. It stops measuring once `wanted` cores are free."""
    cores = own_cores()
    busy = len(cores)
    for seconds in _SECONDS_OF_EACH_READING:  # a passing burst does not count
        loads = psutil.cpu_percent(interval=seconds, percpu=True)
        load = sum(percent for core, percent in enumerate(loads) if core in cores) / 100
        busy = min(busy, int(load + 1 - _MOSTLY_BUSY))
        if len(cores) - busy >= wanted:
            break
    return busy


class ThreadLimit:
    """The limit of `limited_threads`, while it lasts."""

    def __init__(self, count: int, undo: ExitStack) -> None:
        self.count, self._undo = count, undo
        self._modules_seen = 0
        self._limited: set[str] = set()

    def renew(self, _rung: str = "") -> None:
        """Also limit what was imported or started since. This can be a `Bench`'s `announce`."""
        _set_numba_threads(_numba_counts[-1])
        if len(sys.modules) == self._modules_seen:
            return
        if (torch := sys.modules.get("torch")) and self._is_new("torch"):
            self._undo.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(self.count)
        if (dask := sys.modules.get("dask")) and self._is_new("dask"):
            self._undo.enter_context(dask.config.set(num_workers=self.count))
        pools = ThreadpoolController()
        new = [pool["filepath"] for pool in pools.info() if self._is_new(pool["filepath"])]
        self._undo.enter_context(pools.select(filepath=new).limit(limits=self.count))
        self._modules_seen = len(sys.modules)

    def notes(self) -> list[str]:
        """A sentence on each library that is loaded and could not be given this many threads."""
        sizes = {name: (size, _FIXED_POOL_VARIABLES[name]) for name, size in fixed_pools().items()}
        if (numba := _started_numba()) and self.count > numba.config.NUMBA_NUM_THREADS:
            sizes["Numba"] = numba.config.NUMBA_NUM_THREADS, "NUMBA_NUM_THREADS"
        return [
            f"warning: {name} had {size} thread(s), not {self.count}, since it cannot be resized "
            f"once started: set {variable}={self.count} before Python starts"
            for name, (size, variable) in sizes.items()
            if size != self.count
        ]

    def _is_new(self, pool: str) -> bool:
        is_new = pool not in self._limited
        self._limited.add(pool)
        return is_new


@contextmanager
def limited_threads(count: int | None) -> Iterator[ThreadLimit]:
    """Limit the libraries of this process to `count` threads, and afterwards undo that.

    Without a count it is the default, or a lower limit that the caller has set on a library.
    """
    count = count or min([default_threads(), *_counts_in_force()])
    with ExitStack() as undo, numba_threads(count):
        limit = ThreadLimit(count, undo)
        limit.renew()
        yield limit


@contextmanager
def several_numba_threads() -> Iterator[None]:
    """For the check: a race needs two threads, however few the timing gets."""
    with numba_threads(max([THREADS_FOR_A_RACE, *_numba_counts[-1:]])):
        yield


def fixed_pools() -> dict[str, int]:
    """The threads of each loaded library that cannot be resized."""
    sizes = {}
    if polars := sys.modules.get("polars"):
        sizes["polars"] = polars.thread_pool_size()
    if "jax" in sys.modules:
        sizes["JAX"] = _count_in(_FIXED_POOL_VARIABLES["JAX"]) or len(own_cores())
    if (numpy := sys.modules.get("numpy")) and "accelerate" in blas_name(numpy):
        sizes["Accelerate"] = _count_in(_FIXED_POOL_VARIABLES["Accelerate"]) or len(own_cores())
    return sizes


def blas_name(numpy: Any) -> str:
    blas = numpy.show_config(mode="dicts")["Build Dependencies"]["blas"]
    return f"{blas['name']} {blas.get('version', '')}".strip()


def _count_in(variable: str) -> int:
    count = os.environ.get(variable, "")
    return int(count) if count.isdecimal() else 0


def _counts_in_force() -> Iterator[int]:
    for pool in ThreadpoolController().info():
        if pool.get("threading_layer") not in ("disabled", "sequential"):
            yield pool["num_threads"]
    if numba := _started_numba():
        yield numba.get_num_threads()


@contextmanager
def numba_threads(count: int) -> Iterator[None]:
    """Numba alone gets `count` threads, or as many as its pool has."""
    numba = _started_numba()
    before = numba.get_num_threads() if numba else sys.maxsize
    _numba_counts.append(count)
    try:
        _set_numba_threads(count)
        yield
    finally:
        _numba_counts.pop()
        _set_numba_threads(_numba_counts[-1] if _numba_counts else before)


def _set_numba_threads(count: int) -> None:
    if numba := _started_numba():
        numba.set_num_threads(min(count, numba.config.NUMBA_NUM_THREADS))


def _started_numba() -> Any:
    """Numba, once it has threads. Asking earlier would start OpenMP, and a fork then aborts."""
    numba: Any = sys.modules.get("numba")
    try:
        return numba and numba.threading_layer() and numba
    except ValueError:
        return None
