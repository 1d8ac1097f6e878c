"""The most memory that one call holds at a time, its result included and its arguments not."""

import ctypes
import platform
import re
import sys
import threading
import tracemalloc
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

import psutil

from vecladder.containers import computed, first_items, is_lazy
from vecladder.load.ladder import Arguments, Function

_HIDES_ITS_MEMORY = re.compile(
    # These allocate unseen by tracemalloc, from pools that the system counts as used all along.
    r"(torch|jax|jaxlib|polars|pyarrow|tensorflow|cupy)\b"
    # These do the work in other processes.
    r"|concurrent\.futures\.process|multiprocessing\.(pool|popen)|joblib\.externals\.loky"
)
_CALLS_WATCHED = 20_000
_POLL_SECONDS = 0.001
_CLEARLY_MORE, _SYSTEM_NOISE_BYTES = 1.5, 2_000_000


def peak_bytes(function: Function, arguments: Arguments) -> int | None:
    """What Python, NumPy and Numba allocate. None if a library that hides its memory took part."""
    with _modules_called() as modules, tracing_memory():
        before = tracemalloc.get_traced_memory()[0]
        tracemalloc.reset_peak()
        result = function(*arguments)
        peak = tracemalloc.get_traced_memory()[1]
        if is_lazy(result):  # asking allocates too, so the peak was read first
            result = computed(result)
            peak = tracemalloc.get_traced_memory()[1]
    modules.update(type(part).__module__ for part in (result, *first_items(result)))
    return None if any(map(_HIDES_ITS_MEMORY.match, modules)) else max(0, peak - before)


@contextmanager
def tracing_memory() -> Iterator[None]:
    """Run tracemalloc, and leave it running if the user had started it."""
    already_tracing = tracemalloc.is_tracing()
    tracemalloc.start()
    try:
        yield
    finally:
        if not already_tracing:
            tracemalloc.stop()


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
    return grown if grown > _CLEARLY_MORE * traced + _SYSTEM_NOISE_BYTES else traced


@contextmanager
def _modules_called() -> Iterator[set[str]]:
    """Gets the first module that hides its memory and is called. Watching stops at it."""
    modules: set[str] = set()
    events = 0

    def note(frame: FrameType, event: str, callee: Any) -> None:
        nonlocal events
        events += 1
        module = frame.f_globals.get("__name__")
        if event == "c_call":
            module = callee.__module__ or type(callee.__self__).__module__
        if _HIDES_ITS_MEMORY.match(str(module)):
            modules.add(str(module))
        if modules or events > _CALLS_WATCHED:
            sys.setprofile(None)

    watching = sys.getprofile() is None and any(map(_HIDES_ITS_MEMORY.match, [*sys.modules]))
    if watching:
        sys.setprofile(note)
    try:
        yield modules
    finally:
        if watching:
            sys.setprofile(None)
