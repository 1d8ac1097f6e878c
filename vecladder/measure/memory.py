"""The most memory that one call holds at a time, its result included and its arguments not."""

import ctypes
import platform
import sys
import threading
import tracemalloc
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from types import FrameType
from typing import Any

import psutil

from vecladder.containers import computed, is_lazy
from vecladder.load.ladder import Arguments, Function

_OWN_ALLOCATORS = frozenset({"torch", "jax", "jaxlib", "polars", "pyarrow", "tensorflow", "cupy"})
"""They allocate unseen by tracemalloc, and from pools that the system counts as used all along."""
_CALLS_WATCHED = 20_000
_ITEMS_SEARCHED = 16
_POLL_SECONDS = 0.001
_ROUGHNESS = 1.5
_SYSTEM_NOISE = 2_000_000


def peak_bytes(function: Function, arguments: Arguments) -> int | None:
    """What Python, NumPy and Numba allocate. None if a library that hides its own took part."""
    already_tracing = tracemalloc.is_tracing()
    with _packages_called() as packages:
        tracemalloc.start()
        try:
            before = tracemalloc.get_traced_memory()[0]
            tracemalloc.reset_peak()
            result = function(*arguments)
            peak = tracemalloc.get_traced_memory()[1]
            if is_lazy(result):  # asking allocates too
                result = computed(result)
                peak = tracemalloc.get_traced_memory()[1]
        finally:
            if not already_tracing:
                tracemalloc.stop()
    parts = result.values() if isinstance(result, dict) else result
    parts = islice(parts, _ITEMS_SEARCHED) if isinstance(result, tuple | list | dict) else [result]
    packages.update(_package(type(part).__module__) for part in parts)
    return None if packages & _OWN_ALLOCATORS else max(0, peak - before)


def with_untraced_memory(traced: int, function: Function, arguments: Arguments) -> int:
    """`traced`, or how far the process grows during a call if that is clearly more.

    That shows the work arrays of C and Fortran code, such as LAPACK's copy of a matrix.
    """
    if platform.libc_ver()[0] == "glibc":  # it keeps freed blocks, whose reuse would not show
        ctypes.CDLL(None).malloc_trim(0)
    process, returned = psutil.Process(), threading.Event()
    readings = [process.memory_info().rss]

    def watch() -> None:
        while not returned.wait(_POLL_SECONDS):
            readings.append(process.memory_info().rss)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        result = computed(function(*arguments))
        readings.append(process.memory_info().rss)
        del result
    finally:
        returned.set()
        watcher.join()
    grown = max(readings) - readings[0]
    return grown if grown > _ROUGHNESS * traced + _SYSTEM_NOISE else traced


@contextmanager
def _packages_called() -> Iterator[set[str]]:
    packages: set[str] = set()
    events = 0

    def note(frame: FrameType, event: str, callee: Any) -> None:
        nonlocal events
        events += 1
        module = frame.f_globals.get("__name__")
        if event == "c_call":
            module = callee.__module__ or type(callee.__self__).__module__
        if (package := _package(str(module))) in _OWN_ALLOCATORS:
            packages.add(package)
        if packages or events > _CALLS_WATCHED:
            sys.setprofile(None)

    profiler = sys.getprofile()
    watching = profiler is None and not _OWN_ALLOCATORS.isdisjoint(sys.modules)
    if watching:
        sys.setprofile(note)
    try:
        yield packages
    finally:
        if watching:
            sys.setprofile(None)


def _package(module: str) -> str:
    return module.partition(".")[0]
