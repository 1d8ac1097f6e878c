"""The worker's side: load one ladder, then do what the manager asks until it has gone."""

import faulthandler
import os
import pickle
import sys
import threading
import time
import traceback
from contextlib import ExitStack
from pathlib import Path
from queue import SimpleQueue
from typing import IO, TYPE_CHECKING, Any, assert_never

from vecladder.errors import RungFailed, UsageError, one_line
from vecladder.measure.threads import fixed_pools, limited_threads, thread_environment
from vecladder.settings import Settings
from vecladder.worker import protocol
from vecladder.worker.heartbeat import Heartbeat
from vecladder.worker.protocol import (
    Done,
    Failed,
    Load,
    Locate,
    Location,
    MeasureMachine,
    Run,
    Switch,
)

if TYPE_CHECKING:  # NumPy is not imported until the ladder is
    from vecladder.load.ladder import Ladder

_SECONDS_FOR_THE_WATCHDOG = 10


class _Service:
    def __init__(self, heartbeat: Heartbeat) -> None:
        self._heartbeat, self._pid = heartbeat, os.getpid()
        self._limited = ExitStack()

    def reply_to(self, message: bytes) -> bytes:
        try:
            return protocol.packed(Done(self._serve(pickle.loads(message))))
        except (UsageError, RungFailed) as error:
            return protocol.packed(Failed(error))
        except Exception as error:
            ours = UsageError(f"vecladder could not handle this ladder: {one_line(error)}")
            return protocol.packed(Failed(ours))
        finally:
            self._announce("")

    def _serve(self, request: protocol.Request) -> Any:
        match request:
            case Load(source, settings, before):
                if before:
                    before()
                return self._load(source, settings)
            case Switch(settings):
                return self._switch(settings)
            case Run(step, args, kwargs):
                return step(self._bench, *args, **kwargs)
            case MeasureMachine(threads):
                return _machine_limits(threads)
        assert_never(request)

    def _load(self, source: protocol.LadderSource, settings: Settings) -> None:
        from vecladder.load.file import load_ladder

        # Python would reuse bytecode after an edit that keeps the file's size and second.
        wrote_none, sys.dont_write_bytecode = sys.dont_write_bytecode, True
        self._announce("importing it")
        self._ladder = (
            load_ladder(source, settings) if isinstance(source, Path) else source(settings)
        )
        sys.dont_write_bytecode = wrote_none
        self._announce("")
        self._limit = self._limited.enter_context(limited_threads(settings.threads))
        self._set_up_bench(self._ladder, settings)

    def _switch(self, settings: Settings) -> bool:
        """The ladder is not imported again, so what has been compiled is kept."""
        if settings.threads and settings.threads != self._limit.count:
            if fixed_pools():
                return False
            self._limited.close()
            self._limit = self._limited.enter_context(limited_threads(settings.threads))
            numba_pool = {"NUMBA_NUM_THREADS": os.environ["NUMBA_NUM_THREADS"]}
            os.environ.update(thread_environment(settings.threads) | numba_pool)
        self._set_up_bench(self._ladder.with_params(settings.params), settings)
        return True

    def _set_up_bench(self, ladder: "Ladder", settings: Settings) -> None:
        from vecladder.worker.bench import Bench

        self._bench = Bench(ladder, settings, self._before_a_call)

    def _before_a_call(self, name: str) -> None:
        self._announce(name)
        self._limit.renew()

    def _announce(self, name: str) -> None:
        if os.getpid() != self._pid:  # a rung forked, and its child has returned into our code
            os._exit(_exit_status(sys.exception()))
        self._heartbeat.announce(name)


def _machine_limits(threads: int | None) -> tuple[float, float]:
    import numba

    from vecladder.measure.limits import machine_limits

    numba.get_num_threads()  # only threads that have been started can be limited
    with limited_threads(threads):
        return machine_limits()


def _exit_status(raised: BaseException | None) -> int:
    """What Python itself would exit with."""
    while raised and raised.__context__ and not isinstance(raised, SystemExit):
        raised = raised.__context__  # our code may have wrapped it
    code = raised.code if isinstance(raised, SystemExit) else raised
    return code if isinstance(code, int) else int(code is not None)


class _Connection:
    """The pipes to the manager. A thread listens, so a call that hangs can still be located."""

    def __init__(self) -> None:
        self._in, self._out = _take_over(0, "rb"), _take_over(1, "wb")
        self._sending = threading.Lock()
        self.requests: SimpleQueue[bytes | None] = SimpleQueue()
        self.send(protocol.GREETING)
        threading.Thread(target=self._listen, daemon=True).start()

    def send(self, packet: bytes) -> None:
        with self._sending:
            protocol.send(self._out, packet)

    def _listen(self) -> None:
        locate, main = pickle.dumps(Locate()), threading.main_thread().ident
        assert main
        for message in protocol.received(self._in):
            if message == locate:
                frames = [
                    f'  File "{frame.f_code.co_filename}", line {line} in {frame.f_code.co_name}'
                    for frame, line in traceback.walk_stack(sys._current_frames()[main])
                ]
                self.send(protocol.packed(Location(frames[::-1])))
            else:
                self.requests.put(message)
        self.requests.put(None)


def _take_over(descriptor: int, mode: str) -> IO[bytes]:
    """Keep standard input or output for ourselves, and give the user's code the null device."""
    pipe = os.fdopen(os.dup(descriptor), mode)
    os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
    return pipe


def serve(folder: Path) -> None:
    if sys.platform == "win32":  # or a crash would wait for a click in a dialog
        import msvcrt

        msvcrt.SetErrorMode(msvcrt.SEM_FAILCRITICALERRORS | msvcrt.SEM_NOGPFAULTERRORBOX)
    connection = _Connection()
    with (folder / protocol.CRASH_FILE).open("wb") as crash:
        faulthandler.enable(crash, all_threads=False)
        service = _Service(Heartbeat(folder / protocol.HEARTBEAT_FILE))
        for message in iter(connection.requests.get, None):
            connection.send(service.reply_to(message))
    time.sleep(_SECONDS_FOR_THE_WATCHDOG)  # it finds the rungs' children through this process


if __name__ == "__main__":
    try:
        serve(Path(sys.argv.pop()))  # a ladder file may parse the arguments
    finally:
        os._exit(1)  # without waiting for the user's threads
