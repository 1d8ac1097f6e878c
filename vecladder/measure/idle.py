"""Keeping one rung's idle threads out of another rung's time.

After a call, the threads of BLAS and OpenMP spin for a while in the hope of more work. They
take cores from whatever runs next, which can slow it several times over.
"""

import threading
import time
from contextlib import suppress
from pathlib import Path

_LONGEST_WAIT = 0.3
_THREADS = Path("/proc/self/task")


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
