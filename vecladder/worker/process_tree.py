"""A worker's process, together with the processes that its rungs have started."""

import math
import os
import signal
import sys
from contextlib import suppress

import psutil

_SECONDS_TO_END = 5


class ProcessTree:
    def __init__(self, pid: int) -> None:
        self._root = psutil.Process(pid)
        self._root.create_time()  # psutil remembers it, and it is needed after the process ends
        self._descendants: list[psutil.Process] = []

    def find_descendants(self) -> None:
        """A descendant that was found once is remembered, even after its parent has ended."""
        found = [process for process in self._descendants if process.is_running()]
        with suppress(psutil.Error):
            found += self._root.children(recursive=True)
        self._descendants = list(set(found))

    def resident_bytes(self) -> int:
        """This is quick, but it counts the pages that forked children share once for each."""
        return sum(map(_resident_bytes, [self._root, *self._descendants]))

    def distinct_bytes(self) -> int:
        """This is slower, and counts shared pages once."""
        return _resident_bytes(self._root) + sum(map(_unshared_bytes, self._descendants))

    def kill(self) -> None:
        """End them all, and also those whose parent ended before they could be found."""
        self.find_descendants()
        known, start_times = [self._root, *self._descendants], {}
        for process in known:
            with suppress(psutil.Error):
                start_times[process.pid] = process.create_time()
                process.kill()
        if sys.platform != "win32":  # an orphan gets a new parent, but keeps its process group
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._root.pid, signal.SIGKILL)
            return
        with suppress(psutil.Error):  # until they have ended, their files cannot be deleted
            psutil.wait_procs(known, timeout=_SECONDS_TO_END)
        # On Windows an orphan keeps its parent's id. Ids are reused, so the times must fit too.
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                started = process.create_time()
                is_recent = started >= min(start_times.values(), default=math.inf)
                if is_recent and started >= start_times.get(process.ppid(), math.inf):
                    ProcessTree(process.pid).kill()


def _resident_bytes(process: psutil.Process) -> int:
    with suppress(psutil.Error):
        return process.memory_info().rss
    return 0


def _unshared_bytes(process: psutil.Process) -> int:
    with suppress(psutil.Error):
        return process.memory_full_info().uss
    return _resident_bytes(process)  # macOS denies that figure for another process
