"""The manager's side of a worker process: it outlives a rung that hangs, crashes or swells."""

import hashlib
import mmap
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, Concatenate, NoReturn

import psutil

from vecladder.errors import OUR_FRAMES, RungFailed, UsageError
from vecladder.load.targets import is_built_in
from vecladder.measure.calls import SETUP
from vecladder.measure.threads import default_threads, thread_environment
from vecladder.settings import Settings
from vecladder.units import duration, memory
from vecladder.worker.bench import Bench, P, R
from vecladder.worker.heartbeat import Heartbeat

_WATCH_EVERY = 0.05
_CHILDREN_EVERY = 10


class Worker:
    """Stands in for a `Bench`. After a failure, the next request starts a new process."""

    def __init__(self, file: Path | None, settings: Settings) -> None:
        self._file, self._settings = file, settings
        self._memory_limit = settings.memory_limit or psutil.virtual_memory().total / 2
        self._ceiling = max(self._memory_limit, 0.9 * psutil.virtual_memory().total)
        self._open: ExitStack | None = None
        self._start()

    def run(self, step: Callable[Concatenate[Bench, P], R], *args: P.args, **kwargs: P.kwargs) -> R:
        return self._ask("run", step, args, kwargs)

    def machine_limits(self) -> tuple[float, float]:
        return self._ask("machine_limits")

    def close(self) -> None:
        if self._open:
            self._open.close()
            self._open = None

    def _start(self) -> None:
        self._open = resources = ExitStack()
        ours, theirs = socket.socketpair()
        self._connection = resources.enter_context(Connection(ours.detach()))
        self._faults = resources.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        with theirs, tempfile.TemporaryFile() as shared:
            shared.truncate(Heartbeat.BYTES)
            self._heartbeat = Heartbeat(
                resources.enter_context(mmap.mmap(shared.fileno(), Heartbeat.BYTES))
            )
            descriptors = [theirs.fileno(), shared.fileno(), self._faults.fileno()]
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "vecladder.worker.serve", *map(str, descriptors)],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                pass_fds=descriptors,
                env=os.environ | self._environment(),
                start_new_session=True,
            )
        resources.callback(self._kill)
        self._loading = self._file is not None
        if self._loading:  # its answer can wait, so that several workers load side by side
            self._connection.send(("load", (self._file, self._settings)))

    def _environment(self) -> dict[str, str]:
        environment = thread_environment(self._settings.threads or default_threads())
        if self._file and not is_built_in(self._file):
            environment["NUMBA_CACHE_DIR"] = str(_numba_cache(self._file.resolve().parent))
        return environment

    def _ask(self, method: str, *arguments: Any) -> Any:
        if not self._open:
            self._start()
        if self._loading:
            self._loading = False
            try:
                self._answer()
            except RungFailed as failed:
                message = f"{self._file}: while loading, it {failed.summary}\n{failed.traceback}"
                raise UsageError(message.rstrip()) from None
        with suppress(OSError):  # if it has died, `_answer` says how
            self._connection.send((method, arguments))
        return self._answer()

    def _answer(self) -> Any:
        self._watch()
        try:
            answer = self._connection.recv()
        except (EOFError, OSError):
            self._died()
        if isinstance(answer, Exception):
            raise answer
        return answer

    def _watch(self) -> None:
        family, last_beat, waits, polls = [psutil.Process(self._process.pid)], -1, 0, 0
        before_the_call = 0
        while not self._connection.poll(_WATCH_EVERY):
            if self._process.poll() is not None:  # a child of its own may hold the socket open
                self._died()
            beat, running, _ = self._heartbeat.read()
            polls += 1
            if polls % _CHILDREN_EVERY == 0:
                family[1:] = _descendants(self._process.pid)
            resident = sum(map(_resident_bytes, family))
            # Counted and not clocked, so that a suspended run is not taken for a hanging one.
            waits = waits + 1 if running and beat == last_beat else 0
            if not waits:  # the inputs and the checker's copies are not the rung's doing
                last_beat, before_the_call = beat, resident
            if waits * _WATCH_EVERY > self._settings.timeout:
                self._stop(f"did not return within {duration(self._settings.timeout)} (--timeout)")
            if resident > min(before_the_call + self._memory_limit, self._ceiling):
                # Forked children share most of their pages. Finding out which is slow.
                resident = _resident_bytes(family[0]) + sum(map(_unshared_bytes, family[1:]))
                if resident > before_the_call + self._memory_limit:
                    self._stop(f"took more than {memory(self._memory_limit)} of memory (--memory)")
                if resident > self._ceiling:
                    self._fail("left too little memory for the check", crashed=False, name=SETUP)

    def _stop(self, summary: str) -> NoReturn:
        self._process.send_signal(signal.SIGUSR1)  # it writes down where it is
        time.sleep(2 * _WATCH_EVERY)
        self._fail(summary, crashed=False)

    def _died(self) -> NoReturn:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(timeout=2)
        status = self._process.returncode or 0
        if status == -signal.SIGKILL:
            self._fail("was killed by the system, most likely for lack of memory", crashed=False)
        how = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        self._fail(f"crashed the interpreter ({how})", crashed=True)

    def _fail(self, summary: str, crashed: bool, name: str = "") -> NoReturn:
        name = name or self._heartbeat.read()[2]
        self._faults.seek(0)
        lines = self._faults.read().decode(errors="replace").splitlines()
        self.close()
        frames = [line for line in lines if line.startswith('  File "')]
        theirs = [
            line for line in frames[::-1] if not line[len('  File "') :].startswith(OUR_FRAMES)
        ]
        traceback = "\n".join(["Traceback (most recent call last):", *theirs]) if theirs else ""
        raise RungFailed(name, summary, traceback, crashed)

    def _kill(self) -> None:
        strays = _descendants(self._process.pid) if self._process.poll() is None else []
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)
        for stray in strays:  # those that left the process group
            with suppress(psutil.Error):
                stray.kill()
        self._process.communicate()


def _numba_cache(folder: Path) -> Path:
    """Numba would run stale machine code after an edit to a function in a sibling file."""
    stamp = hashlib.sha256()
    for source in sorted([*folder.glob("*.py"), *folder.glob("*/*.py")]):
        with suppress(OSError):
            stamp.update(f"{source}:{source.stat().st_mtime_ns}".encode(errors="replace"))
    name = f"vecladder-numba-{stamp.hexdigest()[:12]}"
    for stale in folder.glob("__pycache__/vecladder-numba-*"):
        if stale.name != name:
            shutil.rmtree(stale, ignore_errors=True)
    return Path(os.environ.get("NUMBA_CACHE_DIR") or folder / "__pycache__") / name


def _descendants(pid: int) -> list[psutil.Process]:
    with suppress(psutil.Error):
        return psutil.Process(pid).children(recursive=True)
    return []


def _resident_bytes(process: psutil.Process) -> int:
    with suppress(psutil.Error):
        return process.memory_info().rss
    return 0


def _unshared_bytes(process: psutil.Process) -> int:
    with suppress(psutil.Error):
        return process.memory_full_info().uss
    return 0
