"""A worker's process, with those that its rungs have started."""

import os
import signal
import sys
from contextlib import suppress

import psutil


class Family:
    def __init__(self, pid: int) -> None:
        self._worker = psutil.Process(pid)
        self._born = self._worker.create_time()
        self._descendants: list[psutil.Process] = []

    def look_for_children(self) -> None:
        """One that is known stays known, even when its parent has gone."""
        found = [process for process in self._descendants if process.is_running()]
        with suppress(psutil.Error):
            found += self._worker.children(recursive=True)
        self._descendants = list(set(found))

    def resident_bytes(self) -> int:
        """Quick, but the pages that forked children share count once for each."""
        return sum(map(_resident_bytes, [self._worker, *self._descendants]))

    def distinct_bytes(self) -> int:
        return _resident_bytes(self._worker) + sum(map(_unshared_bytes, self._descendants))

    def kill(self) -> None:
        self.look_for_children()
        for process in (self._worker, *self._descendants):
            with suppress(psutil.Error):
                process.kill()
        self._kill_orphans()

    def _kill_orphans(self) -> None:
        """Those that were started just before their parent died."""
        if sys.platform != "win32":  # there an orphan forgets its parent, and keeps its group
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._worker.pid, signal.SIGKILL)
            return
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.create_time() >= self._born and process.ppid() == self._worker.pid:
                    Family(process.pid).kill()


def _resident_bytes(process: psutil.Process) -> int:
    with suppress(psutil.Error):
        return process.memory_info().rss
    return 0


def _unshared_bytes(process: psutil.Process) -> int:
    with suppress(psutil.Error):
        return process.memory_full_info().uss
    return _resident_bytes(process)  # macOS tells no process that about another
