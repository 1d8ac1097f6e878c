"""Stopping Python code that never ends, in the caller's own process and on any system."""

import ctypes
import sys
import threading
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager

_LOOK_EVERY = 0.05
_LEAST_SECONDS = 0.2
_TIMES_THE_USUAL = 30
_IDLE_ALLOWANCE = 10
_ONE_OFF_WORK = ("importlib", "numba", "llvmlite", "jax")


class TookTooLong(BaseException):
    """Not an `Exception`, so that the code that is stopped does not catch it by accident."""


@contextmanager
def deadline(usual_seconds: float) -> Iterator[None]:
    """For a call on an input or under a rounding that it was not written for.

    Processor time counts, so that a busy machine does not look like a hang. Importing and
    compiling do not count. Compiled code cannot be stopped this way.
    """
    limit = _LEAST_SECONDS + _TIMES_THE_USUAL * usual_seconds
    caller, done = threading.get_ident(), threading.Event()

    def watch() -> None:
        working, waiting = time.process_time(), time.monotonic()
        while not done.wait(_LOOK_EVERY):
            if not _at_one_off_work(caller):
                idle = (time.monotonic() - waiting) / _IDLE_ALLOWANCE
                if max(time.process_time() - working, idle) < limit:
                    continue
                thread, error = ctypes.c_ulong(caller), ctypes.py_object(TookTooLong)
                ctypes.pythonapi.PyThreadState_SetAsyncExc(thread, error)
            working, waiting = time.process_time(), time.monotonic()

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        done.set()
        watcher.join()


def _at_one_off_work(thread: int) -> bool:
    for frame, _ in traceback.walk_stack(sys._current_frames()[thread]):
        module = frame.f_globals.get("__name__") or ""
        if module.startswith("vecladder."):  # what called us is no part of the call
            return False
        if module.partition(".")[0] in _ONE_OFF_WORK:
            return True
    return False
