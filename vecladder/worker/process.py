"""Starting one worker process, exchanging messages with it, and ending it."""

import os
import pickle
import signal
import subprocess
import sys
import tempfile
import threading
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import IO, Any

from vecladder.worker import protocol
from vecladder.worker.heartbeat import Heartbeat
from vecladder.worker.process_tree import ProcessTree
from vecladder.worker.protocol import Locate, Location, Reply, Request

_SECONDS_TO_LOCATE = 0.25
_WINDOWS_CRASHES = {
    0xC0000005: "access violation",
    0xC000001D: "illegal instruction",
    0xC0000094: "integer division by zero",
    0xC00000FD: "stack overflow",
    0xC0000374: "heap corruption",
    0xC0000409: "aborted",
}


class WorkerProcess:
    def __init__(self, environment: dict[str, str]) -> None:
        with ExitStack() as stack:
            scratch = tempfile.TemporaryDirectory(prefix="vecladder-", ignore_cleanup_errors=True)
            self._folder = Path(stack.enter_context(scratch))
            heartbeat = Heartbeat(self._folder / protocol.HEARTBEAT_FILE)
            self.heartbeat = stack.enter_context(closing(heartbeat))
            self._process = _start(
                stack, "serve", self._folder, stdout=subprocess.PIPE, env=os.environ | environment
            )
            self.tree = ProcessTree(self._process.pid)
            _start(stack, "watchdog", self._process.pid, self._folder, stdout=subprocess.DEVNULL)
            stack.callback(self.tree.kill)
            # Windows cannot wait on a pipe for a limited time, but a thread can do the waiting.
            self._replies: SimpleQueue[bytes | None] = SimpleQueue()
            threading.Thread(target=self._listen, args=[self._process.stdout], daemon=True).start()
            self.close = stack.pop_all().close

    def send(self, request: Request | Locate) -> None:
        assert self._process.stdin
        protocol.send(self._process.stdin, protocol.packed(request))

    def reply(self, seconds: float) -> Reply | Location | None:
        """None if no reply comes within `seconds`. Raises `EOFError` if the process has ended."""
        try:
            if message := self._replies.get(timeout=seconds):
                return pickle.loads(message)
        except Empty:
            if self._process.poll() is None:  # a child may hold a dead worker's pipe open
                return None
        raise EOFError

    def frames_of_the_call(self) -> list[str]:
        """Where the worker is now. Empty if compiled code holds the interpreter lock."""
        self.send(Locate())
        with suppress(EOFError):
            if isinstance(reply := self.reply(_SECONDS_TO_LOCATE), Location):
                return reply.frames
        return []

    def frames_of_the_crash(self) -> list[str]:
        with suppress(OSError):
            report = (self._folder / protocol.CRASH_FILE).read_bytes().decode(errors="replace")
            # From Python 3.14 a C stack follows, whose heading ends alike.
            last = report.rpartition("Stack (most recent call first)")[2]
            return [line for line in last.splitlines()[::-1] if line.startswith('  File "')]
        return []

    def cause_of_death(self) -> str | None:
        """None if it was killed from outside, as Linux does when memory runs out."""
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(timeout=2)
        status = self._process.returncode or 0
        if status >= 0:
            return _WINDOWS_CRASHES.get(status, f"exit status {status}")
        return None if status == -signal.SIGKILL else signal.strsignal(-status)

    def _listen(self, pipe: IO[bytes]) -> None:
        with pipe:
            if any(line.endswith(protocol.GREETING) for line in pipe):
                for message in protocol.received(pipe):
                    self._replies.put(message)
        self._replies.put(None)


def _start(
    stack: ExitStack, module: str, *arguments: object, **options: Any
) -> subprocess.Popen[bytes]:
    """It gets a process group of its own, so that Ctrl-C reaches only the manager."""
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", f"vecladder.worker.{module}", *map(str, arguments)],
        stdin=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        **options,
    )
    stack.callback(_end, process)
    return process


def _end(process: subprocess.Popen[bytes]) -> None:
    process.kill()
    process.wait()
    with suppress(OSError):
        assert process.stdin
        process.stdin.close()
