"""The manager's side of a worker. It survives a rung that hangs, crashes or fills the memory."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import Any, Concatenate, NoReturn

from vecladder.errors import RungFailed, UsageError, encodable, users_frames
from vecladder.measure.calls import SETUP
from vecladder.measure.machine import usable_memory
from vecladder.measure.threads import THREADS_FOR_A_RACE, default_threads, thread_environment
from vecladder.settings import Settings
from vecladder.units import duration, memory
from vecladder.worker.bench import Bench, P, R
from vecladder.worker.numba_cache import cache_folder
from vecladder.worker.process import WorkerProcess
from vecladder.worker.protocol import (
    OUTPUT_ENCODING,
    Done,
    Failed,
    LadderSource,
    Load,
    MeasureMachine,
    Request,
    Run,
    Switch,
)

_POLL_SECONDS = 0.05
_POLLS_BETWEEN_SEARCHES = 10  # for new child processes, which is slow


class Worker:
    """Stands in for a `Bench`. After a failure, the next request starts a new process.

    `source` is a ladder file, or a function from the settings to a ladder. `most_threads` is the
    largest count that `use` will be given, if that is known. Each new process gets `environment`
    and calls `before_load` before it loads the ladder. Both functions must be picklable.
    """

    def __init__(
        self,
        source: LadderSource | None,
        settings: Settings,
        most_threads: int = 0,
        environment: Mapping[str, str] | None = None,
        before_load: Callable[[], None] | None = None,
    ) -> None:
        self._source, self._settings = source, _with_threads(settings)
        self._environment, self._before_load = dict(environment or {}), before_load
        if isinstance(source, Path) and "NUMBA_CACHE_DIR" not in self._environment:
            self._environment["NUMBA_CACHE_DIR"] = str(cache_folder(source.resolve()))
        self._most_threads = max(most_threads, THREADS_FOR_A_RACE)
        self._timeout = settings.timeout
        self._memory_limit = settings.memory_limit or usable_memory() / 2
        self._total_limit = max(self._memory_limit, 0.9 * usable_memory())
        self._start()

    def run(self, step: Callable[Concatenate[Bench, P], R], *args: P.args, **kwargs: P.kwargs) -> R:
        return self._ask(Run(step, args, kwargs))

    @contextmanager
    def shorter_timeout(self, seconds: float) -> Iterator[None]:
        self._timeout = min(seconds, self._settings.timeout)
        try:
            yield
        finally:
            self._timeout = self._settings.timeout

    def use(self, settings: Settings) -> None:
        """Go on with a new `Bench` for other parameters or threads, if possible in this process."""
        settings = _with_threads(settings)
        fits = self._alive and (settings.threads or 0) <= self._most_threads
        switched = fits and self._ask(Switch(settings))
        self._settings = settings
        if not switched:
            self.close()
            self._start()

    def machine_limits(self) -> tuple[float, float]:
        """The bytes and the floating-point operations a second that this machine reaches."""
        return self._ask(MeasureMachine(self._settings.threads))

    def close(self) -> None:
        self._alive = False
        self._process.close()

    def _start(self) -> None:
        threads = self._settings.threads or 1
        self._most_threads = max(self._most_threads, threads)
        environment = thread_environment(threads) | {
            "NUMBA_NUM_THREADS": str(self._most_threads),  # the worker leaves the others idle
            "PYTHONIOENCODING": OUTPUT_ENCODING,
        }
        self._process, self._polls = WorkerProcess(environment | self._environment), 0
        self._alive, self._loading = True, self._source is not None
        if self._source:  # its answer can wait, so that several workers load side by side
            self._process.send(Load(self._source, self._settings, self._before_load))

    def _ask(self, request: Request) -> Any:
        if not self._alive:
            self._start()
        if self._loading:
            self._loading = False
            try:
                self._answer(self._settings.timeout)
            except RungFailed as failed:
                what = self._source if isinstance(self._source, Path) else "the ladder"
                message = f"{what}: while loading, it {failed.summary}\n{failed.traceback}"
                raise UsageError(message.rstrip()) from None
            except UsageError:
                self.close()
                raise
        self._process.send(request)
        return self._answer(self._timeout)

    def _answer(self, timeout: float) -> Any:
        try:
            reply = self._watch(timeout)
        except EOFError:
            how, frames = self._process.cause_of_death(), self._process.frames_of_the_crash()
            if how:
                self._fail(f"crashed the interpreter ({how})", frames, crashed=True)
            self._fail("was killed by the system, most likely for lack of memory", frames)
        if isinstance(reply, Failed):
            raise reply.error
        return reply.value

    def _watch(self, timeout: float) -> Done | Failed:
        tree, last_beat, waits, before_the_call = self._process.tree, -1, 0, 0
        while not isinstance(reply := self._process.reply(_POLL_SECONDS), Done | Failed):
            beat, running, _ = self._process.heartbeat.read()
            if self._polls % _POLLS_BETWEEN_SEARCHES == 0:
                tree.find_descendants()
            self._polls += 1
            resident = tree.resident_bytes()
            # Counting polls, and not seconds, keeps a suspended run from looking like a hang.
            waits = waits + 1 if running and beat == last_beat else 0
            if not waits:  # the inputs and the checker's copies do not count against the rung
                last_beat, before_the_call = beat, resident
            if waits * _POLL_SECONDS >= timeout:
                option = " (--timeout)" if timeout == self._settings.timeout else ""
                self._stop(f"did not return within {duration(timeout)}{option}")
            if resident > min(before_the_call + self._memory_limit, self._total_limit):
                resident = tree.distinct_bytes()
                if resident > before_the_call + self._memory_limit:
                    self._stop(f"took more than {memory(self._memory_limit)} of memory (--memory)")
                if resident > self._total_limit:
                    self._fail("left too little memory for the check", [], name=SETUP)
        return reply

    def _stop(self, summary: str) -> NoReturn:
        # The name is read first: the next call may start while the frames are being fetched.
        name = self._process.heartbeat.read()[2]
        self._fail(summary, self._process.frames_of_the_call(), name=name)

    def _fail(
        self, summary: str, frames: list[str], crashed: bool = False, name: str = ""
    ) -> NoReturn:
        name = name or self._process.heartbeat.read()[2]
        self.close()
        users = list(compress(frames, users_frames([line.partition('"')[2] for line in frames])))
        traceback = "\n".join(["Traceback (most recent call last):", *users]) if users else ""
        raise RungFailed(name, summary, encodable(traceback), crashed) from None


def _with_threads(settings: Settings) -> Settings:
    return replace(settings, threads=settings.threads or default_threads())
